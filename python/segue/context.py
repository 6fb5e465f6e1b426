"""Devices, contexts, tensors and recordings."""

from __future__ import annotations

import math
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._binding import (
    Array,
    FilePath,
    as_array,
    ffi,
    from_c,
    lib,
    shaped,
    to_dataclass,
    to_shape,
    to_sizes,
)
from ._resource import Resource
from ._session import Session, call, claim_drivers, device_sessions
from .errors import BadArgumentError, Error

FLOAT32, INT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.float64)
DTYPES: dict[np.dtype[Any], int] = {
    FLOAT32: lib.SEGUE_FLOAT32,
    INT32: lib.SEGUE_INT32,
    FLOAT64: lib.SEGUE_FLOAT64,
}
TENSOR_OUTPUT = ffi.typeof("segue_tensor **")


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    driver: str
    kind: str
    limits: SimpleNamespace
    uuid: str


@dataclass(frozen=True)
class Usage:
    bytes_in_use: int
    bytes_reserved: int
    peak_bytes_reserved: int
    peak_working_bytes: int
    allocations: int
    kernels_built: int
    cache_hits: int
    dispatches: int


def devices() -> list[Device]:
    """The usable devices, the one that "auto" takes first."""
    claim_drivers()
    capacity, count = 0, ffi.new("size_t *", 16)
    while capacity < count[0]:
        capacity = count[0]
        found = ffi.new("segue_device_info[]", capacity)
        call("list_devices", found, capacity, count)
    return [to_dataclass(Device, found[index]) for index in range(count[0])]


def _known_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    known = np.dtype(dtype)
    if known not in DTYPES:
        raise BadArgumentError(f"dtype is {known}; expected float32, int32 or float64")
    return known


class Context(Resource, c_type="context"):
    """One device with one queue of work. Threads that share it take turns.

    `device` is "auto", "opencl", "vulkan", "opencl:N" or "vulkan:N". The other arguments are those
    of segue_context_params.
    """

    def __init__(
        self,
        device: str = "auto",
        *,
        cache_folder: FilePath | None = None,
        limits: Mapping[str, int] | None = None,
        log: Callable[[str], object] | None = None,
        progress: Callable[[str, int, int], object] | None = None,
        gemm: str = "auto",
    ) -> None:
        claim_drivers()
        session = Session()
        params = {"device": device, "cache_folder": cache_folder, "limits": limits, "gemm": gemm}

        def listen(field: str, listener: Callable[..., object]) -> Any:
            def tell(user: object, *arguments: object) -> None:
                listener(*map(from_c, arguments))

            return session.callback("segue_context_params", field, tell, None)

        listeners = {"log": log, "progress": progress}
        callbacks = {field: listen(field, each) for field, each in listeners.items() if each}
        self._own(session, session.call("context_create", params | callbacks), keep=callbacks)
        session.context = self._handle
        device_sessions.add(session)

    def call(self, name: str, *arguments: Any) -> Any:
        """Calls the C function segue_NAME, with its arguments converted as docs/python.md says."""
        return self._session.call(name, *arguments)

    @property
    def lock(self) -> threading.RLock:
        """Hold it to keep other threads' work from coming between several calls."""
        return self._session.lock

    @property
    def device(self) -> Device:
        with self.lock:
            return to_dataclass(Device, self.call("context_device"))

    @property
    def usage(self) -> Usage:
        return to_dataclass(Usage, self.call("context_usage"))

    def wait(self) -> None:
        """Waits for all queued work, and raises BadValueError if a kernel met a bad value."""
        self.call("wait")

    def submit(self) -> None:
        """Starts the queued work without waiting for it."""
        self.call("submit")

    def trim(self) -> None:
        """Waits, and hands free memory back to the driver."""
        self.call("context_trim")

    def _create(self, dtype: np.dtype[Any], shape: tuple[int, ...], data: Any) -> Tensor:
        # Every array of every call comes this way, so it does without the general conversions.
        session, created = self._session, ffi.new(TENSOR_OUTPUT)
        with session.lock:
            arguments = session.context_pointer(), DTYPES[dtype], to_shape(shape), data, created
            session.check(session.invoke(lib.segue_tensor_create, *arguments))
            return Tensor(self, created[0], dtype, shape)

    def _upload(self, value: Any, dtype: np.dtype[Any], name: str) -> Tensor:
        """A tensor is passed through, for the library to check."""
        if isinstance(value, Tensor):
            return value
        array = as_array(value, dtype, name)
        return self._create(dtype, array.shape, ffi.from_buffer(array))

    def _upload_all(self, dtype: np.dtype[Any], **arrays: Any) -> dict[str, Tensor]:
        """Leaves out those that are None."""
        given = {name: each for name, each in arrays.items() if each is not None}
        return {name: self._upload(each, dtype, name) for name, each in given.items()}

    def tensor(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """A copy on the device: by default float32 of floats, and int32 of the rest."""
        if isinstance(data, Tensor):
            data = data.numpy()
        if dtype is None:
            data = np.asanyarray(data)
            dtype = FLOAT32 if data.dtype.kind == "f" else INT32
        return self._upload(data, _known_dtype(dtype), "data")

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = FLOAT32) -> Tensor:
        sizes = to_sizes(shape)
        return self._create(_known_dtype(dtype), sizes, ffi.NULL)

    def hosted(self, array: Array, dtype: DTypeLike | None = None) -> Tensor:
        """A tensor that stays in a row-major array, such as a memory-mapped file.

        Operations that allow it move it through the device a part at a time.
        """
        if not (isinstance(array, np.ndarray) and array.flags.c_contiguous):
            raise BadArgumentError("only a contiguous array in row-major order can be hosted")
        known = _known_dtype(dtype or (FLOAT32 if array.dtype.kind == "f" else INT32))
        flat = array.reshape(-1)

        def read(user: object, first: int, count: int, to: Any, error: object) -> int:
            part = as_array(flat[first : first + count], known, f"the elements from {first} on")
            ffi.memmove(to, part, part.nbytes)
            return 0

        def write(user: object, first: int, count: int, data: Any, error: object) -> int:
            part = np.frombuffer(ffi.buffer(data, count * known.itemsize), known)
            flat[first : first + count] = as_array(part, flat.dtype, f"the results from {first} on")
            return 0

        store = {
            field: self._session.callback("segue_host_store", field, move, lib.SEGUE_BAD_VALUE)
            for field, move in {"read": read, "write": write}.items()
        }
        with self.lock:
            pointer = self.call("tensor_create_hosted", known.name, array.shape, store)
            return Tensor(self, pointer, known, array.shape, store)

    @contextmanager
    def record(self) -> Iterator[Recording]:
        """Operations on tensors inside the block are stored, for the recording's `replay`."""
        recording = Recording()
        with self.lock:
            self.call("recording_begin")
            try:
                yield recording
            except BaseException:
                with suppress(Error):
                    self.call("recording_destroy", self.call("recording_end"))
                raise
            recording._own(self._session, self.call("recording_end"), [self])

    def measure(self, work: Callable[[], object]) -> int:
        """The most working memory, in bytes, that one of `work`'s operations on tensors needs."""
        needed = ffi.new("uint64_t *")
        with self.lock:
            self.call("measure_begin")
            try:
                work()
            finally:
                self.call("measure_end", needed)
        return int(needed[0])


class Tensor(Resource, c_type="tensor"):
    """A dense row-major array on a device. A context's `tensor` and `zeros` make one."""

    def __init__(
        self,
        context: Context,
        pointer: Any,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        keep: object = None,
    ) -> None:
        """Takes over a C tensor. `keep` is held until that is destroyed."""
        self.context = context
        self.dtype = dtype
        self.shape = shape
        self._own(context._session, pointer, (context,), keep)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def numpy(self) -> Array:
        """Waits for queued work, and copies the contents out."""
        session, array = self._session, np.empty(self.shape, self.dtype)
        with session.lock:
            arguments = self.pointer, ffi.from_buffer(array), array.nbytes
            session.check(session.invoke(lib.segue_tensor_read, *arguments))
        return array

    def write(self, data: ArrayLike) -> None:
        """Replaces the contents, in order with the queued work."""
        array = shaped(data, self.dtype, "data", *self.shape)
        self._call("tensor_write", array, array.nbytes)

    def view(self, shape: int | Sequence[int], offset: int = 0) -> Tensor:
        """A tensor that shares this one's memory, from element `offset` on."""
        if operator.index(offset) < 0:
            raise BadArgumentError(f"offset is {offset}; expected at least 0")
        sizes = to_sizes(shape)
        with self._session.lock:
            pointer = self._view_pointer(int(offset) * self.dtype.itemsize, self.dtype, sizes)
            keep = self._handle and self._handle.keep
            return Tensor(self.context, pointer, self.dtype, sizes, keep)

    def _view_pointer(self, start: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        """The caller holds the lock, and owns the view."""
        session, created = self._session, ffi.new(TENSOR_OUTPUT)
        arguments = self.pointer, start, DTYPES[dtype], to_shape(shape), created
        session.check(session.invoke(lib.segue_tensor_view_as, *arguments))
        return created[0]

    def __getitem__(self, index: int | slice) -> Tensor:
        """A view of one row, or of a run of rows."""
        rows, rest = range(len(self))[index], self.shape[1:]
        if isinstance(rows, int):
            return self.view(rest, rows * math.prod(rest))
        if rows.step != 1:
            raise BadArgumentError(f"a view's step must be 1, not {rows.step}")
        return self.view((len(rows), *rest), rows.start * math.prod(rest))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor without axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise BadArgumentError("a tensor cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype})"


class Recording(Resource, c_type="recording"):
    """Work that can be queued again at little cost. It fixes its tensors, not their contents."""

    def replay(self) -> None:
        if self._handle is None:
            raise BadArgumentError("the recording was not finished")
        self._call("recording_replay")


_default: Context | None = None
_default_lock = threading.Lock()


def default_context() -> Context:
    """The context of calls that are given none. Unless one was set, it is made on "auto"."""
    global _default
    with _default_lock:
        if _default is None:
            _default = Context()
        return _default


def set_default_context(context: Context | str | None) -> None:
    """Takes a context, or a device's name; or None, to let go of the present one."""
    global _default
    if isinstance(context, str):
        context = Context(context)
    _default = None if context is None else choose_context(context)


def choose_context(context: Context | None, *arrays: object) -> Context:
    """The one given, or that of the first tensor, or the default."""
    if isinstance(context, Context):
        return context
    if context is not None:
        raise TypeError(f"context must be a Context, not {type(context).__name__}")
    for array in arrays:
        if isinstance(array, Tensor):
            return array.context
    return default_context()
