"""Segue for NumPy. docs/python.md is the manual, and segue.torch has the modules for PyTorch."""

from ._binding import from_c as _from_c
from ._binding import lib as _lib
from .context import (
    Context,
    Device,
    Recording,
    Tensor,
    default_context,
    devices,
    set_default_context,
)
from .errors import (
    BadArgumentError,
    BadFileError,
    BadValueError,
    DeviceFailedError,
    Error,
    NoDeviceError,
    OutOfMemoryError,
    PastLimitError,
)
from .pal import PAL, PALState
from .semicrf import SemiCRF

__version__: str = _from_c(_lib.segue_version())

__all__ = [
    "PAL",
    "BadArgumentError",
    "BadFileError",
    "BadValueError",
    "Context",
    "Device",
    "DeviceFailedError",
    "Error",
    "NoDeviceError",
    "OutOfMemoryError",
    "PALState",
    "PastLimitError",
    "Recording",
    "SemiCRF",
    "Tensor",
    "default_context",
    "devices",
    "set_default_context",
]
