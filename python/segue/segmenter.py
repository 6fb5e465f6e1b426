"""An encoder and a Semi-CRF, trained end to end on labelled records. See docs/segmenter.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._binding import (
    Array,
    FilePath,
    as_array,
    converter,
    ffi,
    from_c,
    lib,
    pairs,
    shaped,
    struct_dtype,
)
from ._resource import Saved
from ._session import call
from .context import FLOAT32, INT32, Context, choose_context
from .errors import BadArgumentError
from .training import Optimizer, Training, true_zeros

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Its fields are begin, end, label, phase and posterior.
SEGMENT = struct_dtype("segue_segment")
Kind = Literal["values", "tokens", "dna", "genes"]
Records = Sequence[ArrayLike] | Array


@dataclass(frozen=True)
class Matches:
    predicted: int
    actual: int
    right: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    accuracy: float
    boundary_f1: float
    segment_f1: float
    macro_f1: float
    ece: float
    segments: Matches
    segments_by_label: list[Matches]


def _has_fields(array: object) -> bool:
    """Only the names count, as a copy of a SEGMENT array may have lost its padding."""
    return isinstance(array, np.ndarray) and array.dtype.names == SEGMENT.names


def _segments(name: str, known: ArrayLike) -> Array:
    """From an array of SEGMENT, rows of begin, end and label, or each position's label."""
    if _has_fields(known):
        return np.asarray(known).astype(SEGMENT).reshape(-1)
    rows = as_array(known, np.int64, name)
    if rows.ndim == 1:
        begins = np.flatnonzero(np.diff(rows, prepend=rows[:1] - 1))
        ends = np.append(begins, len(rows))[1:]
        rows = np.column_stack([begins, ends, rows[begins]])[rows[begins] >= 0]
    rows = shaped(rows, np.int64, name, *rows.shape[:1], 3)
    segments = np.zeros(len(rows), SEGMENT)
    segments["begin"], segments["end"] = rows[:, :2].T
    segments["label"] = as_array(rows[:, 2], INT32, f"the labels of {name}")
    return segments


def _as_known(segments: Array) -> dict[str, Any]:
    data = ffi.from_buffer("segue_segment[]", segments)
    return {"segments": data, "segment_count": len(segments)}


def _data(name: str, record: Any, kind: str, columns: int | None) -> Any:
    if kind in ("dna", "genes"):
        if not isinstance(record, str | bytes | bytearray):
            raise TypeError(f"{name} must be letters, not {type(record).__name__}")
        return record.encode("ascii", "replace") if isinstance(record, str) else bytes(record)
    array = as_array(record, FLOAT32 if kind == "values" else INT32, name)
    if array.ndim == 1:
        array = array.reshape(-1, 1 if len(array) else columns or 1)
    if array.ndim != 2 or array.shape[1] != (columns or array.shape[1]):
        expected = f"[length, {columns or 'columns'}]"
        raise BadArgumentError(f"{name} has shape {list(array.shape)}; expected {expected}")
    return array


def _records(
    data: Records, known: Records | None, kind: str, columns: int | None
) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = []
    for index, each in enumerate(data):
        if isinstance(data, str | bytes) or isinstance(each, Number):
            raise BadArgumentError("expected a list of records; put a single one in a list")
        values = _data(f"records[{index}]", each, kind, columns)
        if isinstance(values, np.ndarray):
            columns = values.shape[1]
        records.append({"length": len(values), "data": values})
    if known is not None:
        for index, record, each in pairs("records and segments", records, list(known)):
            name = f"segments[{index}]"
            if np.ndim(each) == 1 and len(each) and not _has_fields(each):
                shaped(each, INT32, name, record["length"])
            record |= _as_known(_segments(name, each))
    return records


class SegmenterTrainer(Training, c_type="segmenter_trainer"):
    _run = "segmenter_train"

    @property
    def info(self) -> SimpleNamespace:
        """segue_segmenter_training_info."""
        info: SimpleNamespace = self._describe("segmenter_trainer_describe")
        return info


class Segmenter(Saved, c_type="segmenter"):
    """An untrained model that suits these training records.

    A record is an array [length, columns] or [length] of values or tokens, or a string of DNA. Its
    segments are rows of begin, end and label; or a label for each position, negative if unknown.
    `labels` and `vocabulary` by default just cover the records. `config` takes the other fields of
    segue_segmenter_config, such as `durations` and `encoder`.
    """

    def __init__(
        self,
        records: Records,
        segments: Records,
        input: Kind = "values",
        *,
        labels: int | None = None,
        vocabulary: int | None = None,
        seed: int = 0,
        context: Context | None = None,
        **config: Any,
    ) -> None:
        self.context = choose_context(context)
        ctype = ffi.typeof("segue_segmenter_input")
        input = from_c(converter(ctype)(input, "input", []), ctype)
        given = _records(records, segments, input, None)
        if input in ("values", "tokens") and given:
            config["columns"] = given[0]["data"].shape[1]
        if labels is None and input != "genes":
            known = (np.frombuffer(ffi.buffer(each["segments"]), SEGMENT) for each in given)
            labels = 1 + max((each["label"].max(initial=0) for each in known), default=0)
        if vocabulary is None and input == "tokens":
            vocabulary = 1 + max((each["data"].max(initial=0) for each in given), default=0)
        config |= {"input": input, "labels": labels, "vocabulary": vocabulary}
        self._make("segmenter_create", config, given, len(given), seed, parents=[self.context])

    @classmethod
    def load(cls, path: FilePath, *, context: Context | None = None) -> Segmenter:
        model = cls._load(path, context := choose_context(context))
        model.context = context
        return model

    @property
    def config(self) -> SimpleNamespace:
        """With the defaults filled in."""
        config: SimpleNamespace = self._describe("segmenter_describe")
        return config

    def _records(self, records: Records, segments: Records | None = None) -> list[dict[str, Any]]:
        config = self.config
        return _records(records, segments, config.input, config.columns)

    def trainer(
        self,
        records: Records,
        segments: Records,
        *,
        batch: int | None = None,
        dropout: float | None = None,
        seed: int = 0,
        **optimizer: Unpack[Optimizer],
    ) -> SegmenterTrainer:
        """The records are not copied, and must not change while the trainer is in use."""
        params = true_zeros({"batch": batch, "dropout": dropout, **optimizer}, "dropout")
        given, trainer = self._records(records, segments), SegmenterTrainer()
        arguments = self, given, len(given), params | {"seed": seed}
        trainer._make("segmenter_trainer_create", *arguments, parents=[self], keep=[given])
        return trainer

    def _predict(self, records: list[dict[str, Any]], **params: Any) -> list[Array]:
        found: list[Array] = []

        def receive(user: object, record: int, segments: Any, count: int) -> bool:
            found.append(np.empty(count, SEGMENT))
            ffi.memmove(ffi.from_buffer(found[-1]), segments, found[-1].nbytes)
            return True

        struct = "segue_segmenter_prediction_params"
        params["receive"] = self._session.callback(struct, "receive", receive, False)
        self._call("segmenter_predict", records, len(records), params)
        return found

    def predict(self, records: Records, *, posteriors: bool = True) -> list[Array]:
        """Each record's best segmentation, as an array of SEGMENT. Give many records at once."""
        return self._predict(self._records(records), no_posteriors=not posteriors)

    def marginals(self, records: Records) -> list[Array]:
        """The probability of each label at each position, [length, labels], for each record."""
        given, labels = self._records(records), self.config.labels
        found = [np.empty((record["length"], labels), FLOAT32) for record in given]
        requests = [{"end": len(each), "marginals": each} for each in found]
        self._predict(given, no_posteriors=True, requests=requests)
        return found


def _matches(counts: Any) -> Matches:
    shares = lib.segue_precision_of(counts), lib.segue_recall_of(counts), lib.segue_f1_of(counts)
    return Matches(counts.predicted, counts.actual, counts.right, *shares)


def scores(known: Records, predicted: Records, *, background: int | None = None) -> Scores:
    """How well each record's predicted segments agree with the known ones.

    Both take any form that Segmenter does. The segments of the label `background` are not sought.
    """
    both = [
        (_segments(f"known[{index}]", truth), _segments(f"predicted[{index}]", guess))
        for index, truth, guess in pairs("known and predicted", list(known), list(predicted))
    ]
    seen = [each["label"].max(initial=0) for pair in both for each in pair]
    tally = ffi.new("segue_segment_tally *")
    tally.labels = 1 + max([*seen, background or 0])
    tally.background = lib.SEGUE_NONE if background is None else background
    tally.has_posteriors = any(guess["posterior"].any() for _, guess in both)
    # Adding checks the labels, which must be done even for no records.
    for truth, guess in both or [(np.empty(0, SEGMENT),) * 2]:
        length = max(each["end"].max(initial=0) for each in (truth, guess))
        record = {"length": length} | _as_known(truth)
        call("segment_tally_add", tally, record, *_as_known(guess).values())
    totals = lib.segue_segment_tally_scores(tally)
    shares = {name: share for name, share in vars(from_c(totals)).items() if type(share) is float}
    by_label = [_matches(counts) for counts in tally.segments[0 : tally.labels]]
    return Scores(**shares, segments=_matches(totals.segments), segments_by_label=by_label)
