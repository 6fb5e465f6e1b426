"""Modules. They hold nothing but parameters, so they copy, save and distribute like any other."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from ..errors import BadArgumentError
from ..pal import Mode
from . import semicrf
from ._calls import Integers
from ._masks import without_padding
from .durations import Family, duration_table
from .preisach import pal
from .semicrf import BatchOptions, Decoding, Marginals, Reduction

if TYPE_CHECKING:
    from typing_extensions import Unpack

# As in segue_nn_pal_edges.
REACH = 3.0
EVEN_SHARE = 1 / 16


def _check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise BadArgumentError(f"{name} is {size}; expected at least 1")


def _parameter(*shape: int, present: bool = True) -> nn.Parameter | None:
    return nn.Parameter(torch.empty(shape)) if present else None


class SemiCRF(nn.Module):
    """The tables of a Semi-CRF with C `labels` and K `durations`. Calling it gives the loss.

    With `tail`, a segment may be longer than K. With a `family`, lengths follow that distribution
    instead of a free table. With `by_duration`, each length has its own transitions.
    """

    def __init__(
        self,
        labels: int,
        durations: int,
        *,
        tail: bool = False,
        family: Family | None = None,
        by_duration: bool = False,
        centre: bool = False,
    ) -> None:
        super().__init__()
        _check_sizes(labels=labels, durations=durations)
        self.labels, self.durations = labels, durations
        self.has_tail, self.family, self.centre = tail, family, centre
        self.transition = nn.Parameter(torch.empty([durations] * by_duration + [labels, labels]))
        self.initial = nn.Parameter(torch.empty(labels))
        self.final = nn.Parameter(torch.empty(labels))
        self.duration = _parameter(durations, labels, present=not family)
        self.tail = _parameter(labels, present=tail and not family)
        self.log_mean = _parameter(labels, present=bool(family))
        self.log_shape = _parameter(labels, present=family == "negative_binomial")
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Every table is 0, and a family's mean length is near the middle of its table."""
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        if self.log_mean is not None:
            nn.init.constant_(self.log_mean, math.log(self.durations / 2))

    def tables(self) -> dict[str, Any]:
        """The model, as keyword arguments for the semicrf functions."""
        duration: Tensor | None = self.duration
        tail: Tensor | None = self.tail
        if self.family and self.log_mean is not None:
            duration, tail = duration_table(
                self.family,
                self.durations,
                self.log_mean,
                self.log_shape,
                without_tail=not self.has_tail,
            )
        return {
            "duration": duration,
            "transition": self.transition,
            "tail": tail if self.has_tail else None,
            "initial": self.initial,
            "final": self.final,
            "centre": self.centre,
        }

    def forward(
        self,
        emission: Tensor,
        labels: Tensor | None,
        boundaries: Tensor | None = None,
        *,
        allowed: Tensor | None = None,
        partial: bool = False,
        reduction: Reduction = "mean",
        **batch: Unpack[BatchOptions],
    ) -> Tensor:
        """semicrf_loss, given labels and boundaries. Otherwise, or if `partial`, the partial loss.

        So with labels alone, a run of one label may be cut into segments in any way.
        """
        given = {"reduction": reduction, **self.tables(), **batch}
        if partial or labels is None or boundaries is None or allowed is not None:
            return semicrf.semicrf_partial_loss(
                emission, labels=labels, boundaries=boundaries, allowed=allowed, **given
            )
        return semicrf.semicrf_loss(emission, labels=labels, boundaries=boundaries, **given)

    def log_z(self, emission: Tensor, **batch: Unpack[BatchOptions]) -> Tensor:
        """semicrf_log_z under these tables."""
        return semicrf.semicrf_log_z(emission, **self.tables(), **batch)

    def marginals(self, emission: Tensor, **batch: Unpack[BatchOptions]) -> Marginals:
        """semicrf_marginals under these tables."""
        return semicrf.semicrf_marginals(emission, **self.tables(), **batch)

    def decode(self, emission: Tensor, **batch: Unpack[BatchOptions]) -> Decoding:
        """semicrf_decode under these tables."""
        return semicrf.semicrf_decode(emission, **self.tables(), **batch)

    def extra_repr(self) -> str:
        return f"{self.labels}, {self.durations}, tail={self.has_tail}, family={self.family!r}"


class PAL(nn.Module):
    """H Preisach operators of L `levels`, for a signal whose variance is near 1."""

    def __init__(self, heads: int, levels: int = 16, mode: Mode = "density") -> None:
        super().__init__()
        _check_sizes(heads=heads, levels=levels)
        self.heads, self.levels, self.mode = heads, levels, mode
        self.gaps = nn.Parameter(torch.empty(heads, levels))
        self.measure = nn.Parameter(torch.empty(heads, levels, levels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Even edges, and the measure of a dense layer over the relays."""
        nn.init.zeros_(self.gaps)
        nn.init.normal_(self.measure, std=math.comb(self.levels + 1, 2) ** -0.5)

    def edges(self) -> Tensor:
        """[H,L+1] from -3 to 3, which ascend strictly for any finite `gaps`."""
        shares = self.gaps.float().softmax(1) * (1 - EVEN_SHARE) + EVEN_SHARE / self.levels
        return nn.functional.pad(shares.cumsum(1), (1, 0)) * (2 * REACH) - REACH

    def forward(
        self,
        signal: Tensor,
        lengths: Integers | None = None,
        *,
        mask: Tensor | None = None,
        max_length: int | None = None,
    ) -> Tensor:
        """`pal` under these edges and this measure."""
        return pal(
            signal,
            self.edges(),
            self.measure,
            mode=self.mode,
            lengths=lengths,
            mask=mask,
            max_length=max_length,
        )

    def extra_repr(self) -> str:
        return f"{self.heads}, {self.levels}, mode={self.mode!r}"


class MPAL(nn.Module):
    """Projects to H signals, runs PAL and projects back. It takes causal attention's place."""

    def __init__(self, width: int, heads: int, levels: int = 16, mode: Mode = "density") -> None:
        super().__init__()
        _check_sizes(width=width)
        self.pal = PAL(heads, levels, mode)
        self.input = nn.Linear(width, heads)
        self.output = nn.Linear(heads, width)
        # Keeping the variance starts the signals well spread between the edges.
        nn.init.normal_(self.input.weight, std=width**-0.5)
        nn.init.zeros_(self.input.bias)

    def forward(
        self,
        x: Tensor,
        lengths: Integers | None = None,
        *,
        mask: Tensor | None = None,
        max_length: int | None = None,
    ) -> Tensor:
        """`x` is [B,T,W] or packed [N,W], and normalised."""
        signal = self.input(without_padding(x, lengths, mask))
        mixed: Tensor = self.output(self.pal(signal, lengths, mask=mask, max_length=max_length))
        return mixed
