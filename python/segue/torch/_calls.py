"""Chooses the context for each of PyTorch's devices, and runs calls there."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from .. import errors
from ..context import Context, default_context
from ._cuda import DriverError
from ._links import Call, CudaLink, HostLink

Link = CudaLink | HostLink
Integers = Tensor | Sequence[int]
F = TypeVar("F", bound=Callable[..., Any])
INT32 = torch.iinfo(torch.int32)
REFUSALS = errors.NoDeviceError, errors.DeviceFailedError, DriverError, OSError

_lock = threading.RLock()
_links: dict[torch.device, Link] = {}
# For the whole process, since PyTorch runs a backward pass on a thread of its own.
_deferrals = 0


def untraced(function: F) -> F:
    """Makes torch.compile call the function as it is."""
    return cast("F", torch.compiler.disable(function))  # type: ignore[no-untyped-call]


def _with_index(device: torch.device | str) -> torch.device:
    return torch.empty(0, device=device).device


def _open_cuda(device: torch.device, name: str | None, options: dict[str, Any]) -> Link:
    uuid = str(torch.cuda.get_device_properties(device).uuid)
    if name not in (None, "vulkan", "opencl"):
        opened = Context(name, **options)
    elif name:
        opened = Context(f"{name}:{uuid}", **options)
    else:
        try:
            opened = Context(f"vulkan:{uuid}", **options)
        except REFUSALS as error:
            with suppress(*REFUSALS):
                return _fall_back(Context(f"opencl:{uuid}", **options), device, error)
            return _fall_back(Context(**options), device, error)
    if not opened.device.id.startswith("vulkan") or opened.device.uuid != uuid:
        return HostLink(opened, device)
    try:
        return CudaLink(opened, device)
    except REFUSALS as error:
        return _fall_back(opened, device, error)


def _fall_back(opened: Context, device: torch.device, cause: Exception) -> Link:
    where = f"{opened.device.id} ({opened.device.name})"
    warnings.warn(f"tensors on {device} reach {where} through the host: {cause}", stacklevel=1)
    return HostLink(opened, device)


def use_device(name: str | None, device: torch.device | str = "cpu", **options: Any) -> None:
    """Serves tensors on PyTorch's `device` from a new segue.Context(name, **options).

    For CUDA, "vulkan" and "opencl" mean the same GPU under that API. None makes the usual choice.
    """
    device = _with_index(device)
    with _lock:
        replaced = _links.get(device)
        if device.type == "cuda":
            _links[device] = _open_cuda(device, name, options)
        else:
            _links[device] = HostLink(Context(name or "auto", **options), device)
    if replaced:
        try:
            replaced.context.wait()
        finally:
            replaced.close()


def _link(device: torch.device) -> Link:
    with _lock:
        if device.type == "cuda" and device not in _links:
            use_device(None, device)
        return _links.get(device) or HostLink(default_context(), device)


def context(device: torch.device | str = "cpu") -> Context:
    """The context that serves tensors on `device`, which tells its `device` and its `usage`."""
    return _link(_with_index(device)).context


def empty_cache() -> None:
    """Gives back the memory that is kept between calls, as torch.cuda.empty_cache does."""
    for link in list(_links.values()):
        link.trim()


@contextmanager
def deferred_errors() -> Iterator[None]:
    """Calls on CUDA tensors return without waiting, and the block's end raises any bad value.

    The results of a call that met one are not to be used. It holds for every thread.
    """
    global _deferrals
    with _lock:
        _deferrals += 1
    try:
        yield
    finally:
        with _lock:
            _deferrals -= 1
        with ExitStack() as waits:
            for link in list(_links.values()):
                waits.callback(link.context.wait)


@untraced
def run(device: torch.device, call: Call, deferrable: bool = True) -> dict[str, Tensor]:
    """The call's outputs, as new tensors on `device`."""
    if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        raise errors.BadArgumentError("Segue's calls cannot be captured in a CUDA graph")
    return _link(device).run(call, lambda: deferrable and _deferrals > 0)


def floats(given: Mapping[str, object]) -> dict[str, Tensor]:
    """Those that are not None. The first is required, and all must be on its device."""
    first = next(iter(given))
    found: dict[str, Tensor] = {}
    for name, value in given.items():
        if value is None and name != first:
            continue
        if not isinstance(value, Tensor) or not value.is_floating_point():
            kind = value.dtype if isinstance(value, Tensor) else type(value).__name__
            raise TypeError(f"{name} must be a tensor of floats, not {kind}")
        found[name] = value
        if value.device != found[first].device:
            raise errors.BadArgumentError(
                f"{name} is on {value.device}, but {first} is on {found[first].device}"
            )
    return found


def integers(given: Mapping[str, Integers | None]) -> dict[str, Tensor]:
    """Those that are not None, on any device, with values that int32 holds."""
    found = {}
    for name, value in given.items():
        if value is None:
            continue
        tensor = value if isinstance(value, Tensor) else torch.tensor(value, device="cpu")
        if tensor.is_complex() or (tensor.is_floating_point() and tensor.numel()):
            raise TypeError(f"{name} must hold integers or booleans, not {tensor.dtype}")
        # A value that wrapped round could pass the library's checks.
        fits = tensor.dtype in (torch.bool, torch.int32)
        found[name] = tensor if fits else tensor.long().clamp(INT32.min, INT32.max)
    return found


def length_bound(rows: Tensor, lengths: Tensor | None, given: int | None) -> int | None:
    """`max_length`, which saves work in a packed batch, wherever it can be had without a wait."""
    if given is None and rows.dim() == 2 and lengths is not None and lengths.is_cpu:
        return min(max(int(lengths.max()), 0), len(rows)) if lengths.numel() else None
    return given


def refuse_second_derivatives() -> None:
    """For a backward pass, whose result would otherwise be taken for a constant."""
    if torch.is_grad_enabled():
        raise NotImplementedError("Segue has no second derivatives, which create_graph asks for")
