"""Which of several models to run next, and when to stop. See docs/cascades.md.

Everything is on the host, and needs no device.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._binding import (
    Array,
    FilePath,
    as_array,
    copy_array,
    enum_values,
    ffi,
    from_c,
    lib,
    shaped,
    to_dataclass,
)
from ._resource import Resource, Saved
from ._session import Session, call
from .context import FLOAT64, INT32
from .errors import BadArgumentError

F = TypeVar("F", bound="Fitted")
Kind = Literal["best", "single", "patience", "thresholds", "no_recall", "index", "agreement"]


@dataclass(frozen=True)
class Nodes:
    """The models, with the fields of segue_cascade_graph."""

    costs: ArrayLike
    topology: Literal["line", "tree", "skip"] = "line"
    parents: ArrayLike | None = None
    edge_costs: ArrayLike | None = None

    def __len__(self) -> int:
        return len(as_array(self.costs, FLOAT64, "costs", 1))

    def _struct(self) -> dict[str, Any]:
        count = len(self)
        graph = {"topology": self.topology, "nodes": count, "costs": self.costs}
        if self.parents is not None:
            graph["parents"] = shaped(self.parents, INT32, "parents", count)
        if self.edge_costs is not None:
            graph["edge_costs"] = shaped(self.edge_costs, FLOAT64, "edge_costs", count, count)
        return graph


@dataclass(frozen=True)
class Log:
    """What every node returned for each request. The arrays are [rows, nodes]."""

    predictions: ArrayLike
    confidences: ArrayLike
    correct: ArrayLike
    costs: ArrayLike | None = None

    def _struct(self, nodes: int) -> dict[str, Any]:
        rows = len(as_array(self.predictions, INT32, "predictions", 2))
        types: dict[str, Any] = {
            "predictions": INT32,
            "confidences": FLOAT64,
            "correct": bool,
            "costs": FLOAT64,
        }
        return {"rows": rows} | {
            name: shaped(array, types[name], name, rows, nodes)
            for name, array in vars(self).items()
            if array is not None
        }


@dataclass(frozen=True)
class Outcome:
    """Means over the rows of a log."""

    cost: float
    accuracy: float


@dataclass(frozen=True)
class Replay(Outcome):
    shares: Array  # of the rows: that each node ran for, or that stopped at each exit


@dataclass(frozen=True)
class Trial(Outcome):
    """In cross-validation."""

    meets_goal: bool


@dataclass(frozen=True)
class Frontier:
    """One point for each lambda, which ascend."""

    lambdas: Array
    cost: Array
    accuracy: Array


def new_points() -> Any:
    return ffi.new("segue_cascade_point[]", lib.SEGUE_CASCADE_POINTS)


def read_frontier(points: Any) -> Frontier:
    rows = [(getattr(at, "lambda"), at.outcome.cost, at.outcome.accuracy) for at in points]
    return Frontier(*np.array(rows).T)


def read_goal(
    budget: float | None, accuracy: float | None, lambda_: float | None
) -> dict[str, Any]:
    aims = {"budget": budget, "accuracy": accuracy, "lambda": lambda_}
    goals = [{"aim": aim, "value": value} for aim, value in aims.items() if value is not None]
    if len(goals) != 1:
        raise BadArgumentError("give exactly one of budget, accuracy and lambda_")
    return goals[0]


def read_trials(trials: Any, enum: str) -> dict[str, Trial]:
    return {
        name: Trial(trial.outcome.cost, trial.outcome.accuracy, trial.meets_goal)
        for name, index in enum_values(ffi.typeof(enum)).items()
        if (trial := trials[index]).tried
    }


class Fitted(Saved):
    """What the policies of cascades and of early exit share."""

    @cached_property
    def trials(self) -> dict[str, Trial]:
        """How each kind or rule did, if the policy was just fitted."""
        return {}

    @classmethod
    def load(cls: type[F], path: FilePath) -> F:
        return cls._load(path)


class Request:
    """One request on its way through a policy."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._run = ffi.new("segue_cascade_run *")

    def next(self) -> int | None:
        """The node to run, or None to stop."""
        node: int = lib.segue_cascade_next(self._policy.pointer, self._run)
        return None if node == lib.SEGUE_CASCADE_STOP else node

    def observe(self, prediction: int, value: float) -> None:
        """What that node returned: with its confidence, or for a solved policy its loss."""
        lib.segue_cascade_observe(self._policy.pointer, self._run, prediction, value)

    @property
    def prediction(self) -> int:
        """The answer to give."""
        return int(self._run.prediction)

    @property
    def node(self) -> int:
        """Whose answer that is."""
        return int(self._run.node)


class Policy(Fitted, c_type="cascade"):
    """It never changes, so threads may share it. Fitter.fit, solve and Policy.load make one."""

    @cached_property
    def info(self) -> SimpleNamespace:
        """The fields of segue_cascade_info. An array that the policy lacks is None."""
        with self._session.lock:
            struct = self._call("cascade_describe")
            info: SimpleNamespace = from_c(struct)
            nodes = info.graph.nodes
            shapes = {
                **dict.fromkeys(["order", "route", "thresholds"], (nodes,)),
                "losses": (info.bins,),
                "indices": (nodes, info.bins),
                "moves": (nodes, info.bins, info.bins),
                "cuts": (nodes, info.cells - 1),
                "cell_bins": (nodes, info.classes + 1, info.cells),
            }
            for name, shape in shapes.items():
                pointer = getattr(struct, name)
                setattr(info, name, copy_array(pointer, *shape) if pointer else None)
        return info

    def start(self) -> Request:
        return Request(self)

    def serve(self, run: Callable[[int], tuple[int, float]]) -> Request:
        """Finishes a request, for which `run(node)` gives that model's prediction and value."""
        request = self.start()
        while (node := request.next()) is not None:
            request.observe(*run(node))
        return request

    def replay(self, log: Log) -> Replay:
        """Serves every row of a log, which is best kept out of fitting."""
        outcome, runs = ffi.new("segue_cascade_outcome *"), np.empty(self.info.graph.nodes)
        self._call("cascade_replay", log._struct(len(runs)), outcome, runs)
        return Replay(outcome.cost, outcome.accuracy, runs)


class Fitter(Resource, c_type="cascade_fitter"):
    """Learns from a log, and then makes policies for any goal. See segue_cascade_params."""

    def __init__(
        self,
        nodes: Nodes,
        log: Log,
        *,
        bins: int | None = None,
        ignore_classes: bool = False,
        seed: int = 0,
        any_order: bool = False,
    ) -> None:
        self._nodes = len(nodes)
        params = {
            "bins": bins,
            "ignore_classes": ignore_classes,
            "seed": seed,
            "any_order": any_order,
        }
        arguments = nodes._struct(), log._struct(self._nodes), params
        self._own(Session(), call("cascade_fitter_create", *arguments))

    def fit(
        self,
        kind: Kind = "best",
        *,
        budget: float | None = None,
        accuracy: float | None = None,
        lambda_: float | None = None,
    ) -> Policy:
        """For a mean cost, an accuracy, or the least lambda * errors + (1 - lambda) * cost."""
        goal = {"kind": kind} | read_goal(budget, accuracy, lambda_)
        trials = ffi.new("segue_cascade_trial[]", lib.SEGUE_CASCADE_KINDS)
        policy = Policy()._own(Session(), self._call("cascade_fit", goal, trials))
        policy.trials = read_trials(trials, "segue_cascade_kind")
        return policy

    def frontier(self, held_out: Log, kind: Kind = "best") -> Frontier:
        self._call("cascade_frontier", kind, held_out._struct(self._nodes), points := new_points())
        return read_frontier(points)


def solve(
    nodes: Nodes, losses: ArrayLike, transitions: ArrayLike, *, no_recall: bool = False
) -> Policy:
    """The best policy for a known model, with `losses` [K] and `transitions` [nodes, K, K]."""
    count = len(as_array(losses, FLOAT64, "losses", 1))
    problem = {
        "graph": nodes._struct(),
        "loss_count": count,
        "losses": losses,
        "transitions": shaped(transitions, FLOAT64, "transitions", len(nodes), count, count),
        "no_recall": no_recall,
    }
    return Policy()._own(Session(), call("cascade_solve", problem))


def oracle(nodes: Nodes, log: Log) -> Frontier:
    """The frontier of one who knows which nodes are right."""
    call("cascade_oracle", nodes._struct(), log._struct(len(nodes)), points := new_points())
    return read_frontier(points)


def singles(nodes: Nodes, log: Log) -> list[Outcome]:
    """Each node's own accuracy, and the least cost of getting its answer."""
    outcomes = ffi.new("segue_cascade_outcome[]", len(nodes))
    call("cascade_singles", nodes._struct(), log._struct(len(nodes)), outcomes)
    return [to_dataclass(Outcome, outcome) for outcome in outcomes]
