"""Preisach attention: hysteresis operators over sequences. docs/pal.md defines them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from ._batch import A, Batch, BatchResults, Input, Outputs
from ._binding import Array, ffi
from ._resource import Resource
from .context import FLOAT32, Context, choose_context
from .errors import BadArgumentError

Mode = Literal["density", "relay"]


@dataclass(frozen=True)
class PALGradients(Generic[A]):
    signal: A | None = None
    edges: A | None = None
    measure: A | None = None


class PAL:
    """H heads, with `edges` [H,L+1] and `measure` [H,L,L].

    A signal is padded [B,T,H], packed [N,H] with `lengths`, one sequence [T,H], or a list of
    sequences. Results take the same form; if it is a Tensor they are too, and no call waits.
    """

    def __init__(
        self,
        edges: Input,
        measure: Input,
        mode: Mode = "density",
        *,
        context: Context | None = None,
    ) -> None:
        self.context = context = choose_context(context, edges, measure)
        self._heads: dict[str, Any] = {
            "edges": context._upload(edges, FLOAT32, "edges"),
            "measure": context._upload(measure, FLOAT32, "measure"),
            "mode": mode,
        }

    def _problem(self, batch: Batch, max_length: int | None) -> dict[str, Any]:
        bound = max_length or batch.max_length
        return self._heads | {"signal": batch.data, "lengths": batch.lengths, "max_length": bound}

    def __call__(
        self,
        signal: A | Sequence[ArrayLike],
        lengths: Input | None = None,
        *,
        max_length: int | None = None,
        out: Outputs | None = None,
    ) -> A:
        """The heads' outputs, from empty stacks."""
        batch = Batch(self.context, "signal", signal, lengths)
        results = BatchResults(batch, out)
        output = results.by_position("output", FLOAT32, wide=True)
        return cast(
            "A", results.run("pal_apply", self._problem(batch, max_length), output)["output"]
        )

    def backward(
        self,
        signal: A | Sequence[ArrayLike],
        output_gradient: Input,
        lengths: Input | None = None,
        *,
        max_length: int | None = None,
        gradients: Iterable[str] = ("signal", "edges", "measure"),
        out: Outputs | None = None,
    ) -> PALGradients[A]:
        """The gradients of the sum of output_gradient * output."""
        batch = Batch(self.context, "signal", signal, lengths)
        results = BatchResults(batch, out)
        for name in [gradients] if isinstance(gradients, str) else gradients:
            if name == "signal":
                results.by_position(name, FLOAT32, wide=True)
            elif name in ("edges", "measure"):
                results.add(name, self._heads[name].shape)
            else:
                raise BadArgumentError(
                    f"there is no gradient of {name!r}; expected signal, edges, measure"
                )
        given = batch.upload("output_gradient", output_gradient, FLOAT32)
        problem = self._problem(batch, max_length)
        return PALGradients(**results.run("pal_backward", problem, given, results.outputs))

    def state(self, sequences: int = 1, *, depth: int | None = None) -> PALState:
        """Empty stacks for signals that arrive a part at a time, with a copy of these heads."""
        params = self._heads | {"sequences": sequences, "depth": depth}
        with self.context.lock:
            return PALState(self.context, self.context.call("pal_state_create", params))


class PALState(Resource, c_type="pal_state"):
    """The extremum stacks of a batch's heads. PAL.state and PALState.restore make one."""

    def __init__(self, context: Context, pointer: Any, owner: Resource | None = None) -> None:
        self.context = context
        self._own(context._session, pointer, [owner or context], borrowed=owner is not None)
        info = self._describe("pal_state_describe")
        self.sequences: int = info.sequences
        self.heads: int = info.heads
        self.depth: int = info.depth

    def push(
        self,
        signal: A | Sequence[ArrayLike],
        lengths: Input | None = None,
        *,
        out: Outputs | None = None,
    ) -> A:
        """The outputs for the next samples."""
        batch = Batch(self.context, "signal", signal, lengths)
        results = BatchResults(batch, out)
        output = results.by_position("output", FLOAT32, wide=True)
        arguments = self, batch.data, batch.lengths, output
        return cast("A", results.run("pal_state_push", *arguments)["output"])

    def reset(self, first: int = 0, count: int | None = None) -> None:
        """Empties the stacks of `count` sequences, by default all, from `first` on."""
        self._call("pal_state_reset", first, self.sequences - first if count is None else count)

    def stack(self, sequence: int = 0, head: int = 0) -> Array:
        """The extrema, oldest first."""
        extrema, depth = np.empty(self.depth, FLOAT32), ffi.new("size_t *")
        self._call("pal_state_read", sequence, head, extrema, len(extrema), depth)
        return extrema[: depth[0]].copy()

    def save(self) -> bytes:
        return self._saved_bytes("pal_state_save")

    @staticmethod
    def restore(data: bytes, *, depth: int = 0, context: Context | None = None) -> PALState:
        """On any device. `depth` replaces the saved one, unless it is 0."""
        context = choose_context(context)
        with context.lock:
            return PALState(context, context.call("pal_state_restore", data, len(data), depth))


class PALMemory(Resource, c_type="pal_memory"):
    """The states of a model's PAL layers, by their names. See docs/pal-layers.md."""

    def __init__(self, *, depth: int = 0, context: Context | None = None) -> None:
        self.context = choose_context(context)
        self._make("pal_memory_create", depth, parents=[self.context])

    def reset(self, first: int, count: int) -> None:
        """Empties the stacks of `count` sequences from `first` on, in every layer."""
        self._call("pal_memory_reset", first, count)

    def __getitem__(self, layer: str) -> PALState:
        with self.context.lock:
            if not (pointer := self._call("pal_memory_find", layer)):
                raise KeyError(layer)
            return PALState(self.context, pointer, self)

    def restore(self, layer: str, data: bytes, *, depth: int = 0) -> None:
        """Gives what PALState.save made to a layer that has no state yet."""
        with self.context.lock:
            state = PALState.restore(data, depth=depth, context=self.context)
            self._call("pal_memory_adopt", layer, state)
            assert state._handle
            state._handle.destroy = None  # it is the memory's now
