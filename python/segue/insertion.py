"""The Insertion Process, on sequences of token ids. See docs/insertion.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._binding import Array, FilePath, as_array, converter, copy_array, ffi, lib, pairs
from ._resource import Saved
from ._session import call
from .context import INT32, Context, choose_context
from .errors import BadArgumentError
from .graph import Precision
from .training import Optimizer, Training, true_zeros
from .weights import Weights

if TYPE_CHECKING:
    from typing_extensions import Unpack

GAP: int = lib.SEGUE_INSERTION_GAP
Sequences = Sequence[ArrayLike] | Array


@dataclass(frozen=True)
class Sample:
    tokens: Array
    steps: Array  # the one that inserted each token, from 1; 0 for a fixed token
    reached_limit: bool


def _tokens(name: str, sequences: Sequences) -> list[dict[str, Any]]:
    arrays = [as_array(each, INT32, f"{name}[{at}]", 1).copy() for at, each in enumerate(sequences)]
    return [{"ids": array, "length": len(array)} for array in arrays]


def _examples(field: str, sequences: Sequences, prompts: Sequences | None) -> list[dict[str, Any]]:
    bodies = _tokens(f"{field}s", sequences)
    heads = [None] * len(bodies) if prompts is None else _tokens("prompts", prompts)
    both = pairs(f"{field}s and prompts", bodies, heads)
    return [{"prompt": prompt, field: body} for _, body, prompt in both]


class InsertionTrainer(Training, c_type="insertion_trainer"):
    _run = "insertion_train"

    @property
    def params(self) -> SimpleNamespace:
        """segue_insertion_training_params, with the defaults filled in."""
        params: SimpleNamespace = self._describe("insertion_trainer_describe")
        return params


class InsertionModel(Saved, c_type="insertion_model", prefix="insertion"):
    """An untrained model. Sizes that are left out suit the training examples and the device.

    `sizes` are the other fields of segue_insertion_config, such as `max_length=40` or
    `decoder={"layers": 4, "width": 128}`.
    """

    def __init__(
        self,
        targets: Sequences,
        prompts: Sequences | None = None,
        *,
        vocabulary: int,
        order: Literal["learned", "uniform", "left_to_right"] = "learned",
        stop: Literal["policy", "classifier"] = "policy",
        seed: int = 0,
        context: Context | None = None,
        **sizes: Any,
    ) -> None:
        self.context = choose_context(context)
        given = {"vocabulary": vocabulary, "order": order, "stop": stop, **sizes}
        config = converter(ffi.typeof("segue_insertion_config *"))(given, "config", [])
        examples = _examples("target", targets, prompts)
        self.context.call("insertion_suggest", examples, len(examples), config)
        self._make("insertion_create", config, seed, parents=[self.context])

    @classmethod
    def load(cls, path: FilePath, *, context: Context | None = None) -> InsertionModel:
        model = cls._load(path, context := choose_context(context))
        model.context = context
        return model

    @property
    def config(self) -> SimpleNamespace:
        config: SimpleNamespace = self._describe("insertion_describe")
        return config

    @property
    def weights(self) -> Weights:
        with self.context.lock:
            return Weights._borrow(self.context, self._call("insertion_weights"), self)

    def trainer(
        self,
        targets: Sequences,
        prompts: Sequences | None = None,
        *,
        batch: int | None = None,
        draws: int | None = None,
        uniform_share: float | None = None,
        dropout: float = 0,
        precision: Precision = "fp32",
        seed: int = 0,
        **optimizer: Unpack[Optimizer],
    ) -> InsertionTrainer:
        """The options are those of segue_insertion_training_params."""
        params = {
            "batch": batch,
            "draws": draws,
            "uniform_share": uniform_share,
            "dropout": dropout,
            "precision": precision,
            "seed": seed,
            **optimizer,
        }
        examples, trainer = _examples("target", targets, prompts), InsertionTrainer()
        arguments = self, examples, len(examples), true_zeros(params)
        trainer._make("insertion_trainer_create", *arguments, parents=[self], keep=[])
        return trainer

    def score(
        self,
        targets: Sequences,
        prompts: Sequences | None = None,
        *,
        exact: bool = False,
        draws: int | None = None,
        seed: int = 0,
        precision: Precision = "fp32",
    ) -> Array:
        """log p(target | prompt) of each, in nats: the ELBO, or the sum over all orders."""
        # It is there for Python to see a Ctrl-C.
        report = self._session.callback(
            "segue_insertion_scoring_params", "report", lambda user, done: True, False
        )
        params = {"exact": exact, "draws": draws, "seed": seed, "precision": precision}
        examples, scores = _examples("target", targets, prompts), np.empty(len(targets))
        self._call("insertion_score", examples, len(examples), params | {"report": report}, scores)
        return scores

    def generate(
        self,
        count: int | None = None,
        *,
        prompts: Sequences | None = None,
        patterns: Sequences | None = None,
        temperature: float = 1,
        top_p: float = 1,
        max_length: int | None = None,
        min_insertions: int = 0,
        seed: int = 0,
        precision: Precision = "fp32",
    ) -> list[Sample]:
        """`count` free samples, or one for each prompt or pattern.

        A pattern has fixed tokens, and GAP wherever others may go. A temperature of 0 is greedy.
        """
        if patterns is None and prompts is not None:
            patterns = [[]] * len(prompts)
        if (patterns is None) == (count is None):
            raise BadArgumentError("give either `count`, or prompts or patterns")
        requests = None if patterns is None else _examples("pattern", patterns, prompts)
        samples: dict[int, Sample] = {}

        def receive(user: object, sample: Any) -> bool:
            length = sample.tokens.length
            arrays = copy_array(sample.tokens.ids, length), copy_array(sample.steps, length)
            samples[sample.index] = Sample(*arrays, sample.reached_limit)
            return True

        params = {
            "temperature": temperature,
            "top_p": top_p,
            "greedy": temperature == 0 or top_p == 0,
            "max_length": max_length,
            "min_insertions": min_insertions,
            "seed": seed,
            "precision": precision,
            "receive": self._session.callback(
                "segue_insertion_sampling_params", "receive", receive, False
            ),
        }
        self._call("insertion_generate", requests, count or len(requests or ()), params)
        return [samples[index] for index in range(len(samples))]


def _convert(function: str, name: str, values: ArrayLike) -> Array:
    given = as_array(values, INT32, name, 1)
    converted = np.empty_like(given)
    call(function, given, len(given), converted)
    return converted


def slots_of(order: ArrayLike) -> Array:
    """The slot, from 1, that each step of an order of positions inserts at."""
    return _convert("insertion_slots_of", "order", order)


def order_of(slots: ArrayLike) -> Array:
    return _convert("insertion_order_of", "slots", slots)
