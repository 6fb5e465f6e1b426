"""A Semi-CRF's `duration` and `tail` from distributions of lengths. See docs/durations.md."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ._batch import Input, Outputs, Results
from .context import FLOAT32, INT32, Context, Tensor, choose_context
from .errors import BadArgumentError

Family = Literal["geometric", "negative_binomial", "poisson", "uniform", "table"]
TABLES = ("duration", "tail")


@dataclass(frozen=True)
class DurationGradients:
    log_mean: Any = None
    log_shape: Any = None
    table: Any = None


class Durations:
    """The arguments are those of segue_durations. If any is a Tensor, so are the results.

    `labels` is needed only if no array tells how many there are.
    """

    def __init__(
        self,
        family: Family,
        *,
        log_mean: Input | None = None,
        log_shape: Input | None = None,
        table: Input | None = None,
        least_length: Input | None = None,
        greatest_length: Input | None = None,
        without_tail: bool = False,
        labels: int | None = None,
        context: Context | None = None,
    ) -> None:
        parameters = {"log_mean": log_mean, "log_shape": log_shape, "table": table}
        given = parameters | {"least_length": least_length, "greatest_length": greatest_length}
        self.context = choose_context(context, *given.values())
        self._on_device = any(isinstance(each, Tensor) for each in given.values())
        arrays = {
            name: self.context._upload(each, FLOAT32 if name in parameters else INT32, name)
            for name, each in given.items()
            if each is not None
        }
        self._shapes = {name: arrays[name].shape for name in parameters if name in arrays}
        self._durations = {"family": family, "without_tail": without_tail, **arrays}
        self._has_tail = log_mean is not None and not without_tail
        widths = [each.shape[-1] for each in arrays.values() if each.shape]
        if labels is None and not widths:
            raise BadArgumentError("give `labels`, or a parameter with one value for each label")
        self._labels = widths[0] if labels is None else labels

    def tables(self, rows: int, *, out: Outputs | None = None) -> dict[str, Any]:
        """`duration` [rows,C] and, if there is one, `tail` [C], as SemiCRF's keywords."""
        results = Results(self.context, self._on_device, out)
        duration = results.add("duration", (rows, self._labels))
        tail = results.add("tail", (self._labels,)) if self._has_tail else None
        return results.run("durations_table", self._durations, duration, tail)

    def backward(
        self, duration: Input, tail: Input | None = None, *, out: Outputs | None = None
    ) -> DurationGradients:
        """The gradients of the parameters, from those of the two tables."""
        results = Results(self.context, self._on_device, out)
        gradients = {name: results.add(name, shape) for name, shape in self._shapes.items()}
        given = map(self.context._upload_all(FLOAT32, duration=duration, tail=tail).get, TABLES)
        return DurationGradients(
            **results.run("durations_backward", self._durations, *given, gradients)
        )
