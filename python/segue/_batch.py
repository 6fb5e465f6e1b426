"""Takes a batch in any of its forms to the device, and gives results back in the same form."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._binding import Array, as_array, ffi, lib, unpack
from .context import FLOAT32, FLOAT64, INT32, Context, Tensor
from .errors import BadArgumentError

# What a call gives: arrays for arrays, and tensors for tensors.
A = TypeVar("A", Array, Tensor)
Input = ArrayLike | Tensor
Outputs = Mapping[str, Tensor]
SHARED_BYTES = 1 << 20
ALIGNMENT = 256


class Output:
    """Stands for a tensor in a call's arguments, until all the outputs are given memory."""

    _c_type = Tensor._c_type
    pointer: Any

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape = shape
        self.dtype = dtype


class Results:
    """A call's outputs by name. Tensors that the caller gave in `out` are used, and not read."""

    def __init__(self, context: Context, on_device: bool, out: Outputs | None) -> None:
        self.context = context
        self.on_device = on_device
        self.given = out or {}
        self.outputs: dict[str, Output] = {}

    def add(self, name: str, shape: tuple[int, ...], dtype: np.dtype[Any] = FLOAT32) -> Output:
        self.outputs[name] = Output(shape, dtype)
        return self.outputs[name]

    def arrange(self, name: str, array: Array) -> Any:
        return array

    def run(self, function: str, *arguments: Any) -> dict[str, Any]:
        if unknown := self.given.keys() - self.outputs.keys():
            raise BadArgumentError(f"out has {min(unknown)!r}; expected {', '.join(self.outputs)}")
        new = {name: each for name, each in self.outputs.items() if name not in self.given}
        starts = [0]
        for each in new.values():
            size = math.prod(each.shape) * each.dtype.itemsize
            starts.append(starts[-1] + size + -size % ALIGNMENT)
        # One turn at the lock, so that a bad value is reported to the thread that gave it.
        with self.context.lock:
            for name, tensor in self.given.items():
                if not isinstance(tensor, Tensor):
                    raise TypeError(f"out[{name!r}] must be a Tensor, not {type(tensor).__name__}")
                self.outputs[name].pointer = tensor.pointer
            if not self.on_device and len(new) > 1 and 0 < starts[-1] <= SHARED_BYTES:
                arrays = self._run_sharing(list(new.values()), starts, function, arguments)
                return dict(zip(new, map(self.arrange, new, arrays), strict=True), **self.given)
            tensors = {}
            for name, each in new.items():
                tensors[name] = self.context._create(each.dtype, each.shape, ffi.NULL)
                each.pointer = tensors[name].pointer
            self.context.call(function, *arguments)
            if self.on_device:
                return {**tensors, **self.given}
            if not new:
                self.context.wait()
            found = {name: self.arrange(name, each.numpy()) for name, each in tensors.items()}
            return {**found, **self.given}

    def _run_sharing(
        self, outputs: list[Output], starts: list[int], function: str, arguments: tuple[Any, ...]
    ) -> list[Array]:
        """Each read is a wait, so small outputs share one tensor.

        Its views stay C's, as a Tensor for each would be a fifth of a short call's overhead.
        """
        shared = self.context._create(INT32, (starts.pop() // INT32.itemsize,), ffi.NULL)
        views = []
        try:
            for each, start in zip(outputs, starts, strict=True):
                each.pointer = shared._view_pointer(start, each.dtype, each.shape)
                views.append(each.pointer)
            self.context.call(function, *arguments)
        finally:
            for view in views:
                lib.segue_tensor_destroy(view)
        data, places = shared.numpy(), zip(outputs, starts, strict=True)
        return [np.ndarray(each.shape, each.dtype, data, start) for each, start in places]


class Batch:
    """Padded [B,T,W]; packed [N,W] with lengths; one sequence [T,W]; or a list of sequences."""

    def __init__(self, context: Context, name: str, data: Any, lengths: Input | None) -> None:
        self.context = context
        self.on_device = isinstance(data, Tensor)
        self.max_length: int | None = None
        self.ragged: list[int] | None = None
        if lengths is None and isinstance(data, list | tuple) and data and np.ndim(data[0]) == 2:
            lengths = self.ragged = [len(sequence) for sequence in data]
            self.max_length = max(self.ragged)
        self.data = self.upload(name, data, FLOAT32)
        if self.data.ndim not in (2, 3):
            raise BadArgumentError(
                f"{name} has shape {list(self.data.shape)}; expected 2 or 3 axes"
            )
        self.single = self.data.ndim == 2 and lengths is None
        if self.single:
            lengths = self.data.shape[:1]
        elif self.data.ndim == 2 and not (self.ragged or isinstance(lengths, Tensor | None)):
            self.max_length = int(as_array(lengths, INT32, "lengths").max(initial=0))
        self.lengths = None if lengths is None else context._upload(lengths, INT32, "lengths")
        self.positions = self.data.shape[:-1]
        self.count = self.positions[0] if self.lengths is None else self.lengths.size

    def upload(self, name: str, value: Any, dtype: np.dtype[Any]) -> Tensor:
        """For an array by position."""
        if self.ragged and not isinstance(value, Tensor):
            value = self._pack(name, value, dtype, self.ragged)
        return self.context._upload(value, dtype, name)

    @staticmethod
    def _pack(name: str, sequences: Any, dtype: np.dtype[Any], lengths: list[int]) -> Array:
        if len(sequences) != len(lengths):
            raise BadArgumentError(
                f"{name} has {len(sequences)} sequences; expected {len(lengths)}"
            )
        parts = [as_array(each, dtype, f"{name}[{index}]") for index, each in enumerate(sequences)]
        for index, (part, length) in enumerate(zip(parts, lengths, strict=True)):
            if part.shape != (expected := (length, *parts[0].shape[1:])):
                raise BadArgumentError(
                    f"{name}[{index}] has shape {list(part.shape)}; expected {list(expected)}"
                )
        return np.concatenate(parts)


class BatchResults(Results):
    def __init__(self, batch: Batch, out: Outputs | None) -> None:
        super().__init__(batch.context, batch.on_device, out)
        self.batch = batch
        self.sequence_axes: dict[str, int] = {}
        self.position_axes: dict[str, int] = {}

    def total(self, name: str, *before: int) -> Output:
        self.sequence_axes[name] = len(before)
        return self.add(name, (*before, self.batch.count), FLOAT64)

    def by_position(self, name: str, dtype: Any, *before: int, wide: bool = False) -> Output:
        self.position_axes[name] = len(before)
        shape = self.batch.data.shape if wide else self.batch.positions
        return self.add(name, (*before, *shape), dtype)

    def arrange(self, name: str, array: Array) -> Any:
        if self.batch.single and name in self.sequence_axes:
            return array.take(0, self.sequence_axes[name])
        if self.batch.ragged and name in self.position_axes:
            return unpack(array, self.batch.ragged, self.position_axes[name])
        return array
