"""Preisach attention as a function. docs/pal.md defines it."""

from torch import Tensor

from ..pal import Mode
from ._calls import Integers, floats, integers, length_bound, untraced
from ._links import Output
from ._masks import Mask
from ._operation import Operation


@untraced
def pal(
    signal: Tensor,
    edges: Tensor,
    measure: Tensor,
    *,
    mode: Mode = "density",
    lengths: Integers | None = None,
    mask: Tensor | None = None,
    max_length: int | None = None,
) -> Tensor:
    """The outputs of H heads, in the signal's shape and type, and 0 in padding.

    `signal` is padded [B,T,H] or packed [N,H], `edges` is [H,L+1], and `measure` is [H,L,L].
    """
    inputs = floats({"signal": signal, "edges": edges, "measure": measure})
    kept = None if mask is None else Mask(mask, lengths, signal.device)
    if kept:
        inputs["signal"], lengths = kept.gather("signal", signal), kept.lengths
    inputs |= integers({"lengths": lengths})
    settings = {"mode": mode, "max_length": length_bound(signal, inputs.get("lengths"), max_length)}
    operation = Operation("pal_apply", "pal_backward", {"output": Output(signal.shape)}, settings)
    output = operation(inputs)[0].to(signal.dtype)
    return kept.scatter(output) if kept else output
