"""Training by AdamW, with a schedule, clipping and checkpoints. See docs/training.md."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from ._binding import FilePath, Notes, ffi, lib, refuse_zeros, to_dataclass
from ._resource import Resource
from .graph import Graph, Value
from .weights import Weights

if TYPE_CHECKING:
    from typing_extensions import Unpack

# In C, 0 asks for the default of these, and SEGUE_NONE for 0.
MAY_BE_ZERO = {
    *("warm_up_steps", "final_share", "beta1", "beta2", "weight_decay", "clip"),
    "uniform_share",
}


class Optimizer(TypedDict, total=False):
    """The fields of segue_trainer_params. Leave one out for its default: 0 means 0, or none."""

    steps: int
    learning_rate: float
    warm_up_steps: int
    final_share: float
    beta1: float
    beta2: float
    epsilon: float
    weight_decay: float
    clip: float
    average_decay: float
    growth_steps: int
    settings: Notes


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    skipped: int
    loss: float
    gradient_norm: float
    learning_rate: float
    smooth_loss: float
    loss_scale: float
    seconds_left: float


def true_zeros(params: Mapping[str, Any], *also: str) -> dict[str, Any]:
    refuse_zeros(**{name: params.get(name) for name in ("steps", "learning_rate", "epsilon")})
    return {
        name: lib.SEGUE_NONE if (name in MAY_BE_ZERO or name in also) and value == 0 else value
        for name, value in params.items()
    }


class Training(Resource):
    """A training run, which can be stopped and continued."""

    _run: str

    def _source(self) -> dict[str, Any]:
        """The fields of segue_training_loop that supply the data."""
        return {}

    def run(
        self,
        *,
        report: Callable[[Progress], object] | None = None,
        until: int | None = None,
        checkpoint: FilePath | None = None,
        checkpoint_seconds: float | None = None,
    ) -> Progress:
        """Takes the remaining steps, or goes on until `until` have been taken.

        `report` is called about five times a second, and stops the run by returning False. An
        existing `checkpoint` is resumed, and it is written now and then and on any stop.
        """
        refuse_zeros(until=until, checkpoint_seconds=checkpoint_seconds)

        # Even with no `report`, this is where Python gets to see a Ctrl-C.
        def tell(user: object, progress: Any) -> bool:
            answer = report(to_dataclass(Progress, progress)) if report else None
            return answer is None or bool(answer)

        loop = self._source() | {
            "report": self._session.callback("segue_training_loop", "report", tell, False),
            "until": until,
            "checkpoint": checkpoint,
            "checkpoint_seconds": checkpoint_seconds,
        }
        progress = ffi.new("segue_training_progress *")
        self._call(self._run, loop, progress)
        return to_dataclass(Progress, progress)


class Trainer(Training, c_type="trainer"):
    """Trains the weights of a loss's graph. Several graphs may share them, each with a loss.

    `fill(step)` writes a step's data to the input tensors, and may return the graph to run.
    """

    _run = "trainer_run"

    def __init__(
        self,
        loss: Value,
        *other_losses: Value,
        fill: Callable[[int], Graph | None] | None = None,
        **optimizer: Unpack[Optimizer],
    ) -> None:
        self.weights = loss.graph.weights
        self._fill = fill
        with self.weights.context.lock:
            self._make(
                "trainer_create", self.weights, true_zeros(optimizer), parents=[self.weights]
            )
            for each in (loss, *other_losses):
                self._call("trainer_add_graph", each.graph, each)
                self._depend_on(each.graph)

    def _source(self) -> dict[str, Any]:
        if not (fill := self._fill):
            return {}

        def prepare(user: object, step: int, graph: Any, error: object) -> int:
            if isinstance(chosen := fill(step), Graph):
                graph[0] = chosen.pointer
            return 0

        failure = lib.SEGUE_BAD_ARGUMENT
        return {"fill": self._session.callback("segue_training_loop", "fill", prepare, failure)}

    def step(self, graph: Graph | None = None) -> None:
        """Queues a step on what the inputs of the graph, by default the first, hold now."""
        self._call("trainer_step", graph)

    def progress(self) -> Progress:
        """Waits for the queued steps."""
        progress = ffi.new("segue_training_progress *")
        self._call("trainer_progress", progress)
        return to_dataclass(Progress, progress)

    def average(self) -> Weights:
        """The moving average of the weights, or the weights themselves if none is kept."""
        with self._session.lock:
            return Weights._borrow(self.weights.context, self._call("trainer_average"), self)

    def save(self, path: FilePath) -> None:
        self._call("trainer_save", path)

    def load(self, path: FilePath) -> None:
        self._call("trainer_load", path)
