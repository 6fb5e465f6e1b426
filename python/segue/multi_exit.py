"""A transformer with several exits, over sequences of token ids. See docs/multi-exit.md."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._binding import Array, FilePath, as_array, lib, pack, refuse_zeros, shaped
from ._resource import Resource, Saved
from .context import FLOAT32, INT32, Context, choose_context
from .early_exit import Policy
from .graph import Precision
from .training import Optimizer, Training, true_zeros
from .weights import Weights

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Predictions:
    answers: Array
    exits: Array  # at which each sample stopped


def _samples(sequences: Iterable[ArrayLike]) -> dict[str, Any]:
    tokens, lengths = pack("sequences", sequences, INT32)
    return {"count": len(lengths), "lengths": lengths, "tokens": tokens}


class Course(Resource, c_type="multi_exit_course"):
    """The batches and the graph of a MultiExitTrainer."""


class MultiExitTrainer(Training, c_type="trainer"):
    _run = "trainer_run"

    def __init__(
        self,
        model: MultiExit,
        samples: dict[str, Any],
        course: dict[str, Any],
        optimizer: Optimizer,
    ) -> None:
        weights, self._course = model.weights, Course()
        with model.context.lock:
            self._make("trainer_create", weights, true_zeros(optimizer), parents=[weights])
            arguments = model, samples, course, self
            self._course._make("multi_exit_course_create", *arguments, parents=[model], keep=[])
            self._depend_on(self._course)

    def _source(self) -> dict[str, Any]:
        return {"fill": lib.segue_multi_exit_fill, "user": self._course.pointer}


class Server(Resource, c_type="multi_exit_server"):
    """MultiExit.server makes one."""

    def predict(self, sequences: Iterable[ArrayLike]) -> Predictions:
        samples = _samples(sequences)
        answers, exits = np.empty((2, samples["count"]), INT32)
        self._call("multi_exit_predict", samples, answers, exits)
        return Predictions(answers, exits)


class MultiExit(Saved, c_type="multi_exit"):
    """Puts untrained exits on the pretrained body in `folder`, or on a new one.

    A new one needs the `sizes` vocabulary, positions, layers, width and heads. `depths` tells how
    many layers come before each exit; by default one follows every layer.
    """

    def __init__(
        self,
        classes: int,
        folder: FilePath | None = None,
        *,
        depths: ArrayLike = (),
        seed: int = 0,
        context: Context | None = None,
        **sizes: int,
    ) -> None:
        self.context = choose_context(context)
        exits = len(as_array(depths, np.int64, "depths", 1))
        params: dict[str, Any] = {"classes": classes, "folder": folder, "seed": seed, **sizes}
        params |= {"depths": depths if exits else None, "exits": exits}
        self._make("multi_exit_create", params, parents=[self.context])

    @classmethod
    def load(cls, path: FilePath, *, context: Context | None = None) -> MultiExit:
        model = cls._load(path, context := choose_context(context))
        model.context = context
        return model

    @property
    def info(self) -> SimpleNamespace:
        """Its `body`, `classes`, `exits` and `depths`."""
        info: SimpleNamespace = self._describe("multi_exit_describe")
        del info.depths[info.exits :]
        return info

    @property
    def weights(self) -> Weights:
        with self.context.lock:
            return Weights._borrow(self.context, self._call("multi_exit_describe").weights, self)

    def trainer(
        self,
        sequences: Iterable[ArrayLike],
        labels: ArrayLike,
        *,
        batch: int | None = None,
        frozen: bool = False,
        early_weight: float | None = None,
        precision: Precision = "fp32",
        seed: int = 0,
        **optimizer: Unpack[Optimizer],
    ) -> MultiExitTrainer:
        """The options are those of segue_multi_exit_course_params."""
        refuse_zeros(early_weight=early_weight)
        samples = _samples(sequences)
        samples["labels"] = shaped(labels, INT32, "labels", samples["count"]).copy()
        course = {
            "batch": batch,
            "frozen": frozen,
            "early_weight": early_weight,
            "precision": precision,
            "seed": seed,
        }
        return MultiExitTrainer(self, samples, course, optimizer)

    def logits(
        self,
        sequences: Iterable[ArrayLike],
        *,
        batch: int | None = None,
        precision: Precision = "fp32",
    ) -> Array:
        """Of every exit, [samples, exits, classes], as early_exit.Log takes them."""
        samples, info = _samples(sequences), self.info
        logits = np.empty((samples["count"], info.exits, info.classes), FLOAT32)
        self._call("multi_exit_log", samples, {"batch": batch, "precision": precision}, logits)
        return logits

    def server(
        self,
        policy: Policy | None = None,
        *,
        like: Iterable[ArrayLike] | None = None,
        batch: int | None = None,
        precision: Precision = "fp32",
    ) -> Server:
        """Without a policy, the last exit answers. `like` are samples like those to come."""
        batching = {"batch": batch, "precision": precision}
        samples = {"like": None if like is None else _samples(like)}
        server = Server()
        server._make("multi_exit_server_create", self, policy, batching | samples, parents=[self])
        return server
