"""A Semi-CRF's durations from a distribution of lengths. docs/durations.md defines them."""

from typing import Literal, NamedTuple

from torch import Tensor

from ._calls import Integers, floats, integers, untraced
from ._links import Output
from ._operation import Operation

Family = Literal["geometric", "negative_binomial", "poisson"]


class DurationTable(NamedTuple):
    """The Semi-CRF's scores of those names."""

    duration: Tensor  # [K,C]
    tail: Tensor  # [C]


@untraced
def duration_table(
    family: Family,
    rows: int,
    log_mean: Tensor,
    log_shape: Tensor | None = None,
    *,
    least_length: Integers | None = None,
    greatest_length: Integers | None = None,
    without_tail: bool = False,
) -> DurationTable:
    """The log-probabilities of lengths 1 to `rows`, and the tail beyond them, in float32.

    The arguments are those of segue_durations, each with a value for each label.
    """
    inputs = floats({"log_mean": log_mean, "log_shape": log_shape})
    inputs |= integers({"least_length": least_length, "greatest_length": greatest_length})
    outputs = {"duration": Output((rows, log_mean.numel())), "tail": Output((log_mean.numel(),))}
    settings = {"family": family, "without_tail": without_tail}
    operation = Operation("durations_table", "durations_backward", outputs, settings)
    return DurationTable(*operation(inputs))
