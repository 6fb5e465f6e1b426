"""Exact inference in a semi-Markov CRF. docs/semicrf.md defines the model."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, cast

import numpy as np
from numpy.typing import ArrayLike

from ._batch import A, Batch, BatchResults, Input, Output, Outputs
from .context import FLOAT32, INT32, Context, Tensor, choose_context
from .errors import BadArgumentError

BY_POSITION = ("emission", "start", "end")
TABLES = ("duration", "transition", "tail", "initial", "final")


@dataclass(frozen=True)
class Gradients(Generic[A]):
    """Each has the shape of the input of its name, or is None if it was not asked for."""

    emission: A | None = None
    duration: A | None = None
    transition: A | None = None
    tail: A | None = None
    start: A | None = None
    end: A | None = None
    initial: A | None = None
    final: A | None = None


@dataclass(frozen=True, kw_only=True)
class Marginals(Gradients[A]):
    """The gradients of log Z: probabilities by position, and the tables' expected counts."""

    log_z: A


@dataclass(frozen=True, kw_only=True)
class Loss(Gradients[A]):
    """Each sequence's negative log-likelihood, and the gradients of their weighted sum."""

    loss: A


@dataclass(frozen=True)
class Decoding(Generic[A]):
    score: A
    labels: A
    boundaries: A
    segments: A  # rows of sequence, begin, end and label; a tensor also has unused rows
    segment_count: A


@dataclass(frozen=True)
class Uncertainty(Generic[A]):
    log_z: A
    entropy: A
    boundaries: A
    boundary_entropy: A


@dataclass(frozen=True)
class Paths(Generic[A]):
    """n segmentations of each sequence. The first axis of each array numbers them."""

    scores: A
    labels: A
    boundaries: A


class SemiCRF(Generic[A]):
    """The distribution over the segmentations of a batch. The arguments are segue_semicrf's.

    `emission` is padded [B,T,C], packed [N,C] with `lengths`, one sequence [T,C], or a list of
    sequences; other arrays by position, results included, take the same form. If it is a Tensor,
    results are tensors too, and no call waits. `out` maps results' names to tensors to fill.
    """

    def __init__(
        self,
        emission: A | Sequence[ArrayLike],
        duration: Input,
        transition: Input,
        *,
        tail: Input | None = None,
        start: Input | None = None,
        end: Input | None = None,
        initial: Input | None = None,
        final: Input | None = None,
        lengths: Input | None = None,
        max_length: int | None = None,
        centre: bool = False,
        labels: Input | None = None,
        allowed: Input | None = None,
        boundaries: Input | None = None,
        working_bytes: int | None = None,
        sequential: bool = False,
        context: Context | None = None,
    ) -> None:
        self.context = context = choose_context(context, emission, duration, transition)
        self._batch = batch = Batch(context, "emission", emission, lengths)
        model: dict[str, Any] = {"emission": batch.data}
        for name, table in zip(TABLES, (duration, transition, tail, initial, final), strict=True):
            if table is not None or name in ("duration", "transition"):
                model[name] = context._upload(table, FLOAT32, name)
        model |= self._by_position(FLOAT32, start=start, end=end)
        self._scores = list(model)
        self._model = model | self._by_position(
            INT32, labels=labels, allowed=allowed, boundaries=boundaries
        )
        self._model |= {
            "lengths": batch.lengths,
            "max_length": max_length or batch.max_length,
            "centre": centre or None,
            "working_bytes": working_bytes,
            "sequential": sequential or None,
        }

    def _by_position(self, dtype: np.dtype[Any], **arrays: Input | None) -> dict[str, Tensor]:
        upload = self._batch.upload
        return {
            name: upload(name, each, dtype) for name, each in arrays.items() if each is not None
        }

    def _weights(self, weights: Input | None) -> Tensor | None:
        if weights is None:
            return None
        if self._batch.single and not isinstance(weights, Tensor):
            weights = np.reshape(weights, -1)
        return self.context._upload(weights, FLOAT32, "weights")

    def _gradients(
        self, results: BatchResults, names: Iterable[str] | None
    ) -> dict[str, Output] | None:
        gradients = {}
        for name in self._scores if names is None else [names] if isinstance(names, str) else names:
            if name in BY_POSITION:
                gradients[name] = results.by_position(name, FLOAT32, wide=True)
            elif name in TABLES:
                given = self._model.get(name)
                shape = self._batch.data.shape[-1:] if given is None else given.shape
                gradients[name] = results.add(name, shape)
            else:
                expected = ", ".join(BY_POSITION + TABLES)
                raise BadArgumentError(f"there is no gradient of {name!r}; expected {expected}")
        return gradients or None

    def _segmentation(self, labels: Input, boundaries: Input | None) -> Outputs:
        given = self._by_position(INT32, labels=labels, boundaries=boundaries)
        if boundaries is None:
            given["boundaries"] = self.context.zeros(self._batch.positions, INT32)
        return given

    def log_z(self, *, out: Outputs | None = None) -> A:
        """The log of the summed weight of each sequence's segmentations."""
        results = BatchResults(self._batch, out)
        return cast("A", results.run("semicrf_logz", self._model, results.total("log_z"))["log_z"])

    def marginals(
        self,
        of: Iterable[str] | None = None,
        *,
        weights: Input | None = None,
        out: Outputs | None = None,
    ) -> Marginals[A]:
        """`of` names the gradients to find: by default, those of the scores that were given."""
        results = BatchResults(self._batch, out)
        outputs = results.total("log_z"), self._gradients(results, of) or {}
        return Marginals(
            **results.run("semicrf_marginals", self._model, self._weights(weights), *outputs)
        )

    def decode(self, *, out: Outputs | None = None) -> Decoding[A]:
        """The best segmentation of each sequence."""
        results = BatchResults(self._batch, out)
        results.total("score")
        results.by_position("labels", INT32)
        results.by_position("boundaries", INT32)
        results.add("segment_count", (1,), INT32)
        room = (math.prod(self._batch.positions), 4)
        if results.on_device or results.given.keys() & {"segments", "segment_count"}:
            results.add("segments", room, INT32)
            return Decoding(**results.run("semicrf_decode", self._model, results.outputs))
        segments = self.context.zeros(room, INT32)
        found = results.run("semicrf_decode", self._model, results.outputs | {"segments": segments})
        found["segments"] = segments[: found["segment_count"][0]].numpy()
        return Decoding(**found)

    def score(
        self, labels: Input, boundaries: Input | None = None, *, out: Outputs | None = None
    ) -> A:
        """Of a given segmentation. Without `boundaries`, each run of a label is one segment."""
        results = BatchResults(self._batch, out)
        arguments = self._model, self._segmentation(labels, boundaries), results.total("score")
        return cast("A", results.run("semicrf_score", *arguments)["score"])

    def _loss(
        self,
        function: str,
        known: Outputs,
        weights: Input | None,
        gradients: Iterable[str] | None,
        out: Outputs | None,
    ) -> Loss[A]:
        results = BatchResults(self._batch, out)
        outputs = results.total("loss"), self._gradients(results, gradients)
        return Loss(**results.run(function, self._model, known, self._weights(weights), *outputs))

    def loss(
        self,
        labels: Input,
        boundaries: Input | None = None,
        *,
        weights: Input | None = None,
        gradients: Iterable[str] | None = None,
        out: Outputs | None = None,
    ) -> Loss[A]:
        """Of a segmentation, given as for `score`. `gradients` is as `of` in `marginals`."""
        known = self._segmentation(labels, boundaries)
        return self._loss("semicrf_loss", known, weights, gradients, out)

    def partial_loss(
        self,
        labels: Input | None = None,
        boundaries: Input | None = None,
        *,
        allowed: Input | None = None,
        weights: Input | None = None,
        gradients: Iterable[str] | None = None,
        out: Outputs | None = None,
    ) -> Loss[A]:
        """Of all the segmentations that fit what is known, as in segue_semicrf_constraints."""
        known = self._by_position(INT32, labels=labels, boundaries=boundaries, allowed=allowed)
        return self._loss("semicrf_partial_loss", known, weights, gradients, out)

    def entropy(self, *, out: Outputs | None = None) -> Uncertainty[A]:
        results = BatchResults(self._batch, out)
        for name in ("log_z", "entropy", "boundary_entropy"):
            results.total(name)
        results.by_position("boundaries", FLOAT32)
        return Uncertainty(**results.run("semicrf_entropy", self._model, results.outputs))

    def posteriors(
        self, segments: Input, count: Input | None = None, *, out: Outputs | None = None
    ) -> A:
        """The probability of each of the first `count` rows of sequence, begin, end and label."""
        rows = self.context._upload(segments, INT32, "segments")
        if count is not None and not isinstance(count, Tensor):
            count = self.context._upload(np.reshape(count, -1), INT32, "count")
        results = BatchResults(self._batch, out)
        arguments = self._model, rows, count, results.add("posteriors", rows.shape[:1])
        return cast("A", results.run("semicrf_posteriors", *arguments)["posteriors"])

    def _paths(self, count: int, out: Outputs | None) -> tuple[BatchResults, dict[str, Any]]:
        if operator.index(count) < 1:
            raise BadArgumentError(f"count is {count}; expected at least 1")
        results = BatchResults(self._batch, out)
        results.total("scores", count)
        results.by_position("labels", INT32, count)
        results.by_position("boundaries", INT32, count)
        return results, {"count": count, **results.outputs}

    def sample(self, count: int = 1, *, seed: int, out: Outputs | None = None) -> Paths[A]:
        """Independent draws. One seed always gives the same."""
        results, paths = self._paths(count, out)
        return Paths(**results.run("semicrf_sample", self._model, seed, None, paths))

    def n_best(self, count: int, *, out: Outputs | None = None) -> Paths[A]:
        """The best distinct segmentations, best first."""
        results, paths = self._paths(count, out)
        return Paths(**results.run("semicrf_n_best", self._model, paths))
