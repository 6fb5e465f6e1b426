"""Identifying a Preisach model from measured input and output. See docs/hysteresis.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._binding import (
    Array,
    FilePath,
    as_array,
    copy_array,
    ffi,
    lib,
    pairs,
    refuse_zeros,
    shaped,
    unpack,
)
from ._session import call
from .context import FLOAT64, Context, choose_context

Start = Literal["low", "high", "demagnetised"]


def _is_one_record(values: Any) -> bool:
    return not len(values) or np.ndim(next(iter(values))) == 0


def _records(inputs: Any, start: Start | Sequence[Start]) -> list[dict[str, Any]]:
    inputs = [inputs] if _is_one_record(inputs) else inputs
    starts = [start] * len(inputs) if isinstance(start, str) else start
    records = []
    for index, values, each_start in pairs("inputs and starts", inputs, starts):
        array = as_array(values, FLOAT64, f"inputs[{index}]", 1)
        records.append({"input": array, "length": len(array), "start": each_start})
    return records


@dataclass
class Hysteresis:
    """`offset` plus one PAL head in density mode, with `edges` [L+1] and `measure` [L,L].

    Inputs and outputs are one record, or a list of records. `start` tells what the input did
    before them, for all records or for each.
    """

    edges: Array
    measure: Array
    offset: float = 0.0
    smoothing: float | None = None  # the weight that fitting used
    notes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def _take(cls, model: Any, **rest: Any) -> Hysteresis:
        try:
            edges = copy_array(model.edges, model.cells + 1)
            measure = copy_array(model.measure, model.cells, model.cells)
            return cls(edges, measure, model.offset, **rest)
        finally:
            lib.segue_hysteresis_free(model)

    def _struct(self) -> dict[str, Any]:
        cells = len(as_array(self.edges, FLOAT64, "edges", 1)) - 1
        measure = shaped(self.measure, FLOAT64, "measure", cells, cells)
        return {"cells": cells, "edges": self.edges, "measure": measure, "offset": self.offset}

    @classmethod
    def fit(
        cls,
        inputs: ArrayLike,
        outputs: ArrayLike,
        *,
        start: Start | Sequence[Start] = "low",
        cells: int | None = None,
        edges: ArrayLike | None = None,
        non_negative: bool = False,
        smoothing: float | None = None,
        context: Context | None = None,
    ) -> Hysteresis:
        """By least squares. The options are those of segue_hysteresis_params."""
        refuse_zeros(smoothing=smoothing)
        records = _records(inputs, start)
        measured: Any = [outputs] if _is_one_record(inputs) else outputs
        for index, record, values in pairs("inputs and outputs", records, measured):
            record["output"] = shaped(values, FLOAT64, f"outputs[{index}]", record["length"])
        if edges is not None:
            cells = cells or max(np.size(edges) - 1, 1)
            edges = shaped(edges, FLOAT64, "edges", cells + 1)
        params = {
            "cells": cells,
            "edges": edges,
            "non_negative": non_negative,
            "smoothing": smoothing,
        }
        model, used = ffi.new("segue_hysteresis *"), ffi.new("double *")
        choose_context(context).call("hysteresis_fit", records, len(records), params, model, used)
        return cls._take(model, smoothing=used[0])

    def predict(
        self,
        inputs: ArrayLike,
        *,
        start: Start | Sequence[Start] = "low",
        context: Context | None = None,
    ) -> Any:
        """An array for one record, or a list of them."""
        records = _records(inputs, start)
        lengths = [record["length"] for record in records]
        output = np.empty(sum(lengths))
        arguments = self._struct(), records, len(records), output
        choose_context(context).call("hysteresis_predict", *arguments)
        return output if _is_one_record(inputs) else unpack(output, lengths)

    def save(self, path: FilePath) -> None:
        call("hysteresis_save", self._struct(), path, self.notes)

    @classmethod
    def load(cls, path: FilePath) -> Hysteresis:
        model = ffi.new("segue_hysteresis *")
        return cls._take(model, notes=call("hysteresis_load", path, model))
