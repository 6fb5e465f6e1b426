"""A model's parameters: named float32 arrays on a device."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._binding import Array, FilePath, Notes, as_array, ffi, from_c
from ._resource import Resource
from .context import FLOAT32, Context, choose_context


class Weights(Resource, Mapping[str, Array], c_type="weights"):
    """Reading an item copies it to the host. A new one's values depend on `seed` and its name."""

    def __init__(self, seed: int = 0, *, context: Context | None = None) -> None:
        self.context = choose_context(context)
        self._make("weights_create", seed, parents=[self.context])

    @classmethod
    def _borrow(cls, context: Context, pointer: Any, owner: Resource) -> Weights:
        weights = cls.__new__(cls)
        weights.context = context
        return weights._own(context._session, pointer, [owner], borrowed=True)

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __len__(self) -> int:
        return int(self._call("weights_count"))

    def __iter__(self) -> Iterator[str]:
        with self.context.lock:
            return iter([from_c(self._call("weights_name", index)) for index in range(len(self))])

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._call("weights_find", name, None))

    def __getitem__(self, name: str) -> Array:
        shape = ffi.new("segue_shape *")
        if not self._call("weights_find", name, shape):
            raise KeyError(name)
        values = np.empty(from_c(shape), FLOAT32)
        self._call("weights_read", name, values, values.nbytes)
        return values

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        """Adds a parameter, or replaces one of the same shape."""
        array = as_array(values, FLOAT32, name)
        self._call("weights_write", name, array.shape, array)

    def freeze(self, prefix: str = "", frozen: bool = True) -> None:
        """Keeps the parameters whose names begin so from training, in graphs given a loss later."""
        self._call("weights_freeze", prefix, frozen)

    def scale_rate(self, prefix: str, factor: float) -> None:
        """Multiplies their learning rate, in trainers made later."""
        self._call("weights_scale_rate", prefix, factor)

    def save(self, path: FilePath, notes: Notes | None = None) -> None:
        self._call("weights_save", path, notes)

    def load(self, path: FilePath) -> dict[str, str]:
        """Adds or replaces the file's parameters, and gives its notes."""
        notes: dict[str, str] = self._call("weights_load", path)
        return notes
