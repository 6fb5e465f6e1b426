"""A Semi-CRF over one sequence that arrives a part at a time. See docs/streams.md."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ._batch import Input
from ._binding import Array, ffi, struct_dtype, to_dataclass
from ._resource import Resource
from .context import FLOAT32, INT32, Context, choose_context

SEGMENT = struct_dtype("segue_stream_segment")
SEGMENTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Reading:
    """The totals are as if the sequence ended here."""

    length: int
    labels: int
    log_z: float
    best_score: float
    dead: bool


class Stream(Resource, c_type="stream"):
    """The tables are as in SemiCRF."""

    def __init__(
        self,
        duration: Input,
        transition: Input,
        *,
        tail: Input | None = None,
        initial: Input | None = None,
        final: Input | None = None,
        context: Context | None = None,
    ) -> None:
        self.context = context = choose_context(context, duration, transition)
        tables = context._upload_all(
            FLOAT32,
            duration=duration,
            transition=transition,
            tail=tail,
            initial=initial,
            final=final,
        )
        self._make("stream_create", tables, parents=[context])

    def push(
        self,
        emission: Input,
        *,
        start: Input | None = None,
        end: Input | None = None,
        labels: Input | None = None,
        allowed: Input | None = None,
        boundaries: Input | None = None,
    ) -> None:
        """The next positions. A push that fails leaves the stream as it was."""
        upload = self.context._upload_all
        scores = upload(FLOAT32, emission=emission, start=start, end=end)
        known = upload(INT32, labels=labels, allowed=allowed, boundaries=boundaries)
        self._call("stream_push", scores | known)

    def read(self) -> Reading:
        reading = ffi.new("segue_stream_reading *")
        self._call("stream_read", reading)
        return to_dataclass(Reading, reading)

    def probabilities(self, *, if_ended: bool = False) -> Array:
        """Of each label at the latest position: filtered, or given that the sequence ends there."""
        found = np.empty(self.read().labels, FLOAT32)
        outputs = (found, None) if if_ended else (None, found)
        self._call("stream_probabilities", len(found), *outputs)
        return found

    def take(self) -> Array:
        """The segments that have settled since the last call, as rows of begin, end and label."""
        parts, count = [], ffi.new("size_t *", SEGMENTS_AT_ONCE)
        with self.context.lock:
            while count[0] == SEGMENTS_AT_ONCE:
                part = np.empty(SEGMENTS_AT_ONCE, SEGMENT)
                room = ffi.from_buffer("segue_stream_segment[]", part)
                self._call("stream_take", room, len(part), count)
                parts.append(part[: count[0]])
        segments = np.concatenate(parts)
        return np.column_stack([segments["begin"], segments["end"], segments["label"]])

    def finish(self) -> float:
        """Ends the sequence, which settles the rest for `take`. Gives the best score."""
        score = ffi.new("double *")
        self._call("stream_finish", score)
        return float(score[0])

    def save(self) -> bytes:
        return self._saved_bytes("stream_save")

    @classmethod
    def restore(cls, data: bytes, *, context: Context | None = None) -> Stream:
        """On any device."""
        stream = cls.__new__(cls)
        stream.context = choose_context(context)
        stream._make("stream_restore", data, len(data), parents=[stream.context])
        return stream
