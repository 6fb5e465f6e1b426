"""Masks, in terms of the lengths that the library takes."""

import torch
from torch import Tensor

from ..errors import BadArgumentError
from ._calls import Integers


def _as_mask(mask: Tensor, device: torch.device) -> Tensor:
    # In an attention mask that is added to the scores, 0 keeps a position: the opposite.
    if isinstance(mask, Tensor) and mask.is_floating_point():
        raise TypeError(f"mask is {mask.dtype}; expected booleans or integers, 1 to keep")
    kept = torch.as_tensor(mask, dtype=torch.bool, device=device)
    if kept.dim() != 2:
        raise BadArgumentError(f"mask has shape {list(kept.shape)}; expected [B, T]")
    return kept


def without_padding(x: Tensor, lengths: Integers | None, mask: Tensor | None) -> Tensor:
    """Zeroes the padding of [B,T,W] or [N,W]. A batch that does not fit is left to be refused."""
    if mask is not None:
        kept = _as_mask(mask, x.device)
    elif lengths is not None and x.dim() > 1:
        counts = torch.as_tensor(lengths, device=x.device)
        ends = counts.sum() if x.dim() == 2 else counts[..., None]
        kept = torch.arange(x.shape[-2], device=x.device) < ends
    else:
        return x
    return x.where(kept[..., None], 0) if kept.shape == x.shape[:-1] else x


class Mask:
    """Moves each sequence's kept positions to its front, and back.

    Doing so for every mask makes left padding and holes right, and needs no wait to look for them.
    """

    def __init__(self, mask: Tensor, lengths: object, device: torch.device) -> None:
        if lengths is not None:
            raise BadArgumentError("give lengths or mask, not both")
        kept = _as_mask(mask, device)
        self.lengths = kept.sum(1, dtype=torch.int32)
        # The original position of each gathered one.
        self.places = kept.view(torch.uint8).argsort(dim=1, descending=True, stable=True)

    def gather(self, name: str, values: Tensor) -> Tensor:
        """An input by position, with the masked positions last."""
        if values.shape[:2] != self.places.shape:
            raise BadArgumentError(
                f"{name} has shape {list(values.shape)}, but mask has {list(self.places.shape)}"
            )
        return values.to(self.places.device).gather(1, self._index(values))

    def scatter(self, values: Tensor) -> Tensor:
        """An output by position, in the original order."""
        return torch.empty_like(values).scatter_(1, self._index(values), values)

    def _index(self, values: Tensor) -> Tensor:
        if values.dim() == 2:
            return self.places
        return self.places.view(self.places.shape + (1,) * (values.dim() - 2)).expand_as(values)
