"""Segue for NumPy. docs/python.md is the manual, and segue.torch has the modules for PyTorch."""

from . import cascade, early_exit, insertion, multi_exit, segmenter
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
from .durations import Durations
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
from .graph import Graph, Value
from .hysteresis import Hysteresis
from .insertion import InsertionModel
from .multi_exit import MultiExit
from .pal import PAL, PALMemory, PALState
from .pretrained import Pretrained
from .segmenter import Segmenter
from .semicrf import SemiCRF
from .stream import Stream
from .training import Progress, Trainer
from .weights import Weights

__version__: str = _from_c(_lib.segue_version())

__all__ = [
    "PAL",
    "BadArgumentError",
    "BadFileError",
    "BadValueError",
    "Context",
    "Device",
    "DeviceFailedError",
    "Durations",
    "Error",
    "Graph",
    "Hysteresis",
    "InsertionModel",
    "MultiExit",
    "NoDeviceError",
    "OutOfMemoryError",
    "PALMemory",
    "PALState",
    "PastLimitError",
    "Pretrained",
    "Progress",
    "Recording",
    "Segmenter",
    "SemiCRF",
    "Stream",
    "Tensor",
    "Trainer",
    "Value",
    "Weights",
    "cascade",
    "default_context",
    "devices",
    "early_exit",
    "insertion",
    "multi_exit",
    "segmenter",
    "set_default_context",
]
