"""The two ways between PyTorch's tensors and a context: through the host, and shared with CUDA."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .. import errors
from .._binding import ffi
from ..context import FLOAT32, FLOAT64, INT32, Context
from ..context import Tensor as DeviceTensor
from . import _cuda

NUMPY_TYPES: dict[torch.dtype, np.dtype[Any]] = {
    torch.float32: FLOAT32,
    torch.int32: INT32,
    torch.float64: FLOAT64,
}
TYPE_NAMES = {dtype: kind.name for dtype, kind in NUMPY_TYPES.items()}
ALIGNMENT = 256
LEAST_ARENA_BYTES = 8 << 20
MOST_LAYOUTS = 256
# Enough for an arena and the working memory of the calls that fit it.
WORKING_FACTOR, WORKING_BYTES = 6, 256 << 20

Shape = tuple[int, ...]
Arrays = tuple[tuple[Shape, torch.dtype], ...]


class Output(NamedTuple):
    """What a call is to write."""

    shape: Shape
    dtype: torch.dtype = torch.float32


def _copy(name: str, output: Tensor) -> Tensor:
    return output.clone()


class Call(NamedTuple):
    """One of the library's functions, on PyTorch's tensors."""

    function: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Output]
    # Makes the function's arguments from the library's inputs and outputs, and may change both.
    arguments: Callable[[dict[str, Any], dict[str, Any]], Iterable[Any]]
    # Makes a new tensor from an output. It is queued while the kernels run, so it costs no time.
    result: Callable[[str, Tensor], Tensor] = _copy


def _taken_as(tensor: Tensor) -> torch.dtype:
    return torch.float32 if tensor.is_floating_point() else torch.int32


class HostLink:
    """Copies through the host's memory, so it suits any device on either side."""

    def __init__(self, context: Context, device: torch.device) -> None:
        self.context = context
        self._device = device

    def run(self, call: Call, deferred: Callable[[], bool]) -> dict[str, Tensor]:
        """Reading the outputs waits in any case."""
        context = self.context
        inputs = {
            name: context.tensor(tensor.to("cpu", _taken_as(tensor)).numpy(force=True))
            for name, tensor in call.inputs.items()
        }
        outputs = {
            name: context.zeros(shape, NUMPY_TYPES[dtype])
            for name, (shape, dtype) in call.outputs.items()
        }
        with context.lock:
            context.call(call.function, *call.arguments(inputs, dict(outputs)))
            arrays = {name: output.numpy() for name, output in outputs.items()}
        return {
            name: call.result(name, torch.from_numpy(array).to(self._device))
            for name, array in arrays.items()
        }

    def trim(self) -> None:
        self.context.trim()

    def close(self) -> None:
        self.context.close()


class Arena:
    """Memory that the library exported and CUDA imported."""

    def __init__(
        self, context: Context, driver: _cuda.Driver, device: torch.device, size: int
    ) -> None:
        self.size = size
        exported = ffi.new("segue_exported_memory *")
        shape = (size // INT32.itemsize,)
        pointer = context.call("interop_export_tensor", "int32", shape, exported)
        self._tensor = DeviceTensor(context, pointer, INT32, shape)
        self._memory = _cuda.Memory(driver, exported.fd, exported.bytes, exported.dedicated)
        # A tensor that was made in inference mode could not be written outside it.
        with torch.inference_mode(False), torch.cuda.device(device):
            whole = torch.as_tensor(self._memory, device=device)[:size]
            self._typed = {dtype: whole.view(dtype) for dtype in NUMPY_TYPES}

    def cut(self, offset: int, shape: Shape, dtype: torch.dtype) -> tuple[Tensor, DeviceTensor]:
        """Each side's view from that byte on."""
        context, kind = self._tensor.context, NUMPY_TYPES[dtype]
        pointer = context.call("tensor_view_as", self._tensor, offset, TYPE_NAMES[dtype], shape)
        view = DeviceTensor(context, pointer, kind, shape)
        first = offset // dtype.itemsize
        return self._typed[dtype][first : first + math.prod(shape)].view(shape), view

    def close(self) -> None:
        self._memory.close()
        self._tensor.close()


def _make_room(device: torch.device, size: int) -> None:
    """PyTorch holds on to memory that it has finished with."""
    if torch.cuda.mem_get_info(device)[0] < size:
        torch.cuda.empty_cache()


class Layout(NamedTuple):
    """A call's inputs and then its outputs, as each side sees them in the arenas."""

    tensors: list[Tensor]
    views: list[DeviceTensor]


class SharedMemory:
    """Arenas that grow to hold the largest call. One serves, unless no buffer is that large."""

    def __init__(self, context: Context, driver: _cuda.Driver, device: torch.device) -> None:
        self._context, self._driver, self._device = context, driver, device
        self._buffer_bytes = context.device.limits.buffer_bytes // ALIGNMENT * ALIGNMENT
        self._arenas: dict[int, Arena] = {}
        self._layouts: dict[Arrays, Layout] = {}
        # Recorded after CUDA's latest use of the arenas, which follows the library's.
        self.free = torch.cuda.Event()  # type: ignore[no-untyped-call]
        self._reserve(0, 0)

    def lay_out(self, arrays: Arrays) -> Layout:
        """It is valid until the next is asked for."""
        if known := self._layouts.get(arrays):
            return known
        places = []
        index = used = 0
        for shape, dtype in arrays:
            size = math.prod(shape) * dtype.itemsize
            if used and used + size > self._buffer_bytes:
                self._reserve(index, used)
                index, used = index + 1, 0
            places.append((index, (used, shape, dtype)))
            used += -(-size // ALIGNMENT) * ALIGNMENT
        self._reserve(index, used)

        if len(self._layouts) == MOST_LAYOUTS:
            del self._layouts[next(iter(self._layouts))]
        cuts = [self._arenas[index].cut(*place) for index, place in places]
        layout = Layout([tensor for tensor, _ in cuts], [view for _, view in cuts])
        self._layouts[arrays] = layout
        return layout

    def release(self) -> None:
        for index in list(self._arenas):
            self._release(index)

    def _reserve(self, index: int, size: int) -> None:
        if index in self._arenas:
            if size <= self._arenas[index].size:
                return
            self._release(index)
        # Exporting is slow, so batches that keep growing should seldom need it.
        roomy = max(size // ALIGNMENT * 5 // 4 * ALIGNMENT, LEAST_ARENA_BYTES)
        size = max(size, min(roomy, self._buffer_bytes))
        _make_room(self._device, WORKING_FACTOR * size + WORKING_BYTES)
        self._arenas[index] = Arena(self._context, self._driver, self._device, size)

    def _release(self, index: int) -> None:
        self.free.synchronize()
        self._layouts.clear()
        self._arenas.pop(index).close()


class CudaLink:
    """PyTorch copies into and out of shared memory, and a semaphore gives each side its turn.

    No result stays there, so every call has all of it, whatever its shapes and its stream.
    """

    def __init__(self, context: Context, device: torch.device) -> None:
        self.context = context
        self._device = device
        self._turn = 0
        self._latest_stream = 0
        driver = _cuda.Driver(device.index)
        fd = ffi.new("int *")
        context.call("interop_export_semaphore", fd)
        self._semaphore = _cuda.Semaphore(driver, fd[0])
        try:
            self._memory = SharedMemory(context, driver, device)
        except BaseException:
            self._semaphore.close()
            raise

    def run(self, call: Call, deferred: Callable[[], bool]) -> dict[str, Tensor]:
        """If errors are `deferred` once the call is queued, they are left for the next wait."""
        with self.context.lock, torch.no_grad():
            try:
                results = self._queue(call)
            except errors.OutOfMemoryError:
                torch.cuda.empty_cache()
                # NVIDIA's Vulkan goes on refusing a size that failed until it has freed something.
                self.context.zeros(1).close()
                self.context.trim()
                results = self._queue(call)
            if not deferred():
                self.context.wait()
        return results

    def trim(self) -> None:
        with self.context.lock:
            self._memory.release()
            self.context.trim()

    def close(self) -> None:
        with self.context.lock:
            self.trim()
            self._semaphore.close()
            self.context.close()

    def _queue(self, call: Call) -> dict[str, Tensor]:
        given = [(tensor.shape, _taken_as(tensor)) for tensor in call.inputs.values()]
        tensors, views = self._memory.lay_out((*given, *call.outputs.values()))
        stream = torch.cuda.current_stream(self._device)
        handle = stream.cuda_stream
        if handle != self._latest_stream:
            stream.wait_event(self._memory.free)
            self._latest_stream = handle
        try:
            self._copy_in(tensors, call.inputs.values())
            inputs = dict(zip(call.inputs, views, strict=False))
            outputs = dict(zip(call.outputs, views[len(given) :], strict=True))
            self._take_turn(handle, call.function, call.arguments(inputs, outputs))
            written = zip(call.outputs, tensors[len(given) :], strict=True)
            return {name: call.result(name, tensor) for name, tensor in written}
        finally:
            self._memory.free.record(stream)

    @staticmethod
    def _copy_in(targets: list[Tensor], sources: Iterable[Tensor]) -> None:
        """A short call's time goes mostly on launches, so the float32 inputs share one."""
        together: tuple[list[Tensor], list[Tensor]] = [], []
        for target, source in zip(targets, sources, strict=False):
            if source.dtype == torch.float32:
                together[0].append(target)
                together[1].append(source)
            else:
                target.copy_(source, non_blocking=True)
        if together[0]:
            torch._foreach_copy_(*together)

    def _take_turn(self, stream: int, function: str, arguments: Iterable[Any]) -> None:
        """Each signal is queued before its wait, so no exception can leave a side waiting."""
        self._turn += 2
        self._semaphore.signal(self._turn - 1, stream)
        self.context.call("interop_wait", self._turn - 1)
        try:
            self.context.call(function, *arguments)
        finally:
            self.context.call("interop_signal", self._turn)
            self._semaphore.wait(self._turn, stream)
