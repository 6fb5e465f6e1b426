"""Segue's Semi-CRF and Preisach attention for PyTorch. docs/torch.md is the manual."""

from ._calls import context, deferred_errors, empty_cache, use_device
from .durations import DurationTable, duration_table
from .modules import MPAL, PAL, SemiCRF
from .preisach import pal
from .semicrf import (
    Constraints,
    Decoding,
    Marginals,
    semicrf_decode,
    semicrf_log_z,
    semicrf_loss,
    semicrf_marginals,
    semicrf_partial_loss,
)

__all__ = [
    "MPAL",
    "PAL",
    "Constraints",
    "Decoding",
    "DurationTable",
    "Marginals",
    "SemiCRF",
    "context",
    "deferred_errors",
    "duration_table",
    "empty_cache",
    "pal",
    "semicrf_decode",
    "semicrf_log_z",
    "semicrf_loss",
    "semicrf_marginals",
    "semicrf_partial_loss",
    "use_device",
]
