"""When to leave a classifier that has several exits. See docs/early-exit.md."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._binding import Array, as_array, converter, enum_values, ffi, lib, shaped
from ._resource import Resource
from ._session import Session, call
from .cascade import Fitted, Frontier, Replay, new_points, read_frontier, read_goal, read_trials
from .context import FLOAT32, FLOAT64, INT32, Context, choose_context

Rule = Literal[
    "best", "confidence", "calibrated", "patience", "eefp_current", "eefp_history", "t_tamer"
]
RULE = ffi.typeof("segue_exit_rule")
TRAINED_RULES = {lib.SEGUE_EXIT_BEST, lib.SEGUE_EXIT_EEFP_CURRENT, lib.SEGUE_EXIT_EEFP_HISTORY}


@dataclass(frozen=True)
class Scores:
    """Of each exit."""

    accuracy: Array
    ece: Array
    eefp: Array


@dataclass(frozen=True)
class RuleFrontier(Frontier):
    eefp: Array  # at each exit, of what the rule's thresholds are set on


class Log:
    """`logits` [samples, exits, classes] and `labels`. `costs` [exits] is that of reaching each."""

    def __init__(
        self, logits: ArrayLike, labels: ArrayLike, costs: ArrayLike | None = None
    ) -> None:
        array = as_array(logits, FLOAT32, "logits", 3)
        self.samples, self.exits, self.classes = array.shape
        self._struct = {
            **vars(self),
            "logits": array,
            "labels": shaped(labels, INT32, "labels", self.samples),
            "costs": None if costs is None else shaped(costs, FLOAT64, "costs", self.exits),
        }

    def targets(self) -> Array:
        """Whether to stop, [samples, exits]: the exit is right, or no later one is."""
        call("exit_targets", self._struct, targets := np.empty((self.samples, self.exits), bool))
        return targets

    def scores(self, temperatures: ArrayLike | None = None) -> Scores:
        if temperatures is not None:
            temperatures = shaped(temperatures, FLOAT64, "temperatures", self.exits)
        scores = ffi.new("segue_exit_scores[]", self.exits)
        call("exit_score", self._struct, temperatures, scores)
        return Scores(*np.array([(each.accuracy, each.ece, each.eefp) for each in scores]).T)

    def calibrate(self) -> Array:
        """The temperature of each exit under which the labels are likeliest."""
        call("exit_calibrate", self._struct, temperatures := np.empty(self.exits))
        return temperatures

    def oracle(self) -> Frontier:
        """The frontier of one who knows which exits are right."""
        call("exit_oracle", self._struct, points := new_points())
        return read_frontier(points)


class Request:
    """One sample on its way through the exits."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._state = ffi.new("segue_exit_state *")

    def decide(self, logits: ArrayLike) -> bool:
        """Takes the next exit's logits, and tells whether to stop."""
        row = ffi.from_buffer(
            "float[]", shaped(logits, FLOAT32, "logits", self._policy.info.classes)
        )
        return bool(lib.segue_exit_decide(self._policy.pointer, self._state, row))

    @property
    def answer(self) -> int:
        """The class to return on stopping here."""
        return int(self._state.answer)


class Policy(Fitted, c_type="exit_policy"):
    """It never changes, so threads may share it. Fitter.fit and Policy.load make one."""

    @cached_property
    def info(self) -> SimpleNamespace:
        """Its `rule`, `exits` and `classes`."""
        info: SimpleNamespace = self._describe("exit_policy_describe")
        return info

    def start(self) -> Request:
        return Request(self)

    def replay(self, log: Log) -> Replay:
        """Serves every sample of a log, which is best kept out of fitting."""
        outcome, stops = ffi.new("segue_cascade_outcome *"), np.empty(log.exits)
        self._call("exit_replay", log._struct, outcome, stops)
        return Replay(outcome.cost, outcome.accuracy, stops)


class Fitter(Resource, c_type="exit_fitter"):
    """Learns `rules`, by default all, from a log, and then makes policies for any goal.

    Only the EEFP rules need a device. `top` and `hidden` are as in segue_exit_params.
    """

    def __init__(
        self,
        log: Log,
        rules: Rule | Iterable[Rule] = "best",
        *,
        top: int | None = None,
        hidden: int | None = None,
        seed: int = 0,
        context: Context | None = None,
    ) -> None:
        names = [rules] if isinstance(rules, str) else rules
        chosen = {converter(RULE)(name, "rule", []) for name in names} or {lib.SEGUE_EXIT_BEST}
        params: dict[str, Any] = {"top": top, "hidden": hidden, "seed": seed}
        params["rules"] = sum(1 << rule for rule in chosen)
        create = choose_context(context).call if chosen & TRAINED_RULES else call
        self._own(Session(), create("exit_fitter_create", log._struct, params))

    def fit(
        self,
        rule: Rule = "best",
        *,
        budget: float | None = None,
        accuracy: float | None = None,
        lambda_: float | None = None,
    ) -> Policy:
        """For a mean cost, an accuracy, or the least lambda * errors + (1 - lambda) * cost."""
        goal = {"rule": rule} | read_goal(budget, accuracy, lambda_)
        trials = ffi.new("segue_cascade_trial[]", lib.SEGUE_EXIT_RULES)
        policy = Policy()._own(Session(), self._call("exit_fit", goal, trials))
        policy.trials = read_trials(trials, "segue_exit_rule")
        return policy

    def frontiers(self, held_out: Log) -> dict[str, RuleFrontier]:
        found = ffi.new("segue_exit_frontier[]", lib.SEGUE_EXIT_RULES)
        self._call("exit_frontiers", held_out._struct, found)
        return {
            name: RuleFrontier(
                **vars(read_frontier(each.points)),
                eefp=np.array(list(each.eefp[0 : held_out.exits])),
            )
            for name, index in enum_values(RULE).items()
            if (each := found[index]).tried
        }
