#!/usr/bin/env python3
"""Compares the rules of early exit on logs of logits, and ECE with the EEFP score, in Markdown.

Temperatures, meta-classifiers and thresholds come from the fit log, and every figure from the test
log. A spread is the standard deviation over random halves of both logs, each fitted anew.
"""

import argparse
import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import json_of
from numpy.typing import NDArray
from tables import print_cells, print_heading

SHARES = (0.25, 0.5, 0.75)
RULES = ("confidence", "calibrated", "eefp-current", "eefp-history", "t-tamer", "patience", "best")
# Of the calibrated temperatures.
FACTORS = {
    "calibrated": 1.0,
    "overconfident, T/2": 0.5,
    "overconfident, T/4": 0.25,
    "underconfident, 2T": 2.0,
}
MEASURES = ("ECE", "EEFP score", "tuned thresholds", "one threshold")

Floats = NDArray[np.float64]


@dataclass
class Log:
    """Logits [N, exits, classes] and labels [N]."""

    logits: Floats
    labels: NDArray[np.int64]

    def resampled(self, random: np.random.Generator) -> "Log":
        """Half of the rows. That varies about the whole as a bootstrap would, but repeats no row,
        which would then be in two folds."""
        rows = random.permutation(len(self.labels))[: len(self.labels) // 2]
        return Log(self.logits[rows], self.labels[rows])

    def cooled(self, temperatures: Floats) -> "Log":
        """With each exit's logits divided by its temperature."""
        return Log(self.logits / temperatures[:, None], self.labels)


@dataclass
class Tool:
    """Runs `segue exit` on logs in memory."""

    path: str
    device: str
    folder: Path
    costs: Floats

    def save(self, log: Log, prefix: str = "") -> list[str]:
        """The options that name the log."""
        options = []
        for name, array in ("logits", log.logits.astype(np.float32)), ("labels", log.labels):
            path = self.folder / f"{prefix}{name}.npy"
            np.save(path, array)
            options.append(f"--{prefix}{name}={path}")
        return options

    def score(self, log: Log, *options: str) -> Any:
        """The report of `exit score`."""
        return json_of(self.path, "exit", "score", *self.save(log), *options, "--json")

    def temperatures(self, log: Log) -> Floats:
        """Those that calibrate the log."""
        return np.array(self.score(log, "--calibrate")["temperature"])

    def evaluate(self, fit: Log, test: Log, shares: Sequence[float], *options: str) -> Any:
        """The report of `exit eval`, at shares of the full cost."""
        words = [*self.save(fit), *self.save(test, "test-"), *options]
        words += [f"--at={share * self.costs[-1]}" for share in shares]
        words += ["--costs=" + ",".join(map(str, self.costs)), "--device", self.device]
        return json_of(self.path, "exit", "eval", *words, "--json")


def accuracies(report: Any, rule: str) -> Floats:
    """In percent, at the report's budgets; NaN where no policy is so cheap."""
    shares = np.array(report["frontiers"][rule]["accuracy_at_budgets"], dtype=float)
    return np.array(100 * shares)


def one_threshold(log: Log, costs: Floats, shares: Sequence[float]) -> Floats:
    """The accuracy in percent when all exits share a threshold, swept to meet each budget."""
    gaps = np.sort(log.logits - log.logits.max(2, keepdims=True))
    doubts = np.exp(gaps[..., :-1]).sum(2)
    right = log.logits.argmax(2) == log.labels[:, None]
    points = []
    for bound in [-1, *np.quantile(doubts[:, :-1], np.linspace(0, 1, 400))]:
        stops = doubts <= bound
        stops[:, -1] = True
        exits = stops.argmax(1)
        points.append((costs[exits].mean(), right[np.arange(len(exits)), exits].mean()))
    spent, accuracy = np.array(points[::-1]).T
    return np.array(100 * np.interp(np.array(shares) * costs[-1], spent, accuracy, left=np.nan))


def cell(value: float | None, digits: int) -> str:
    """A dash stands for what is undefined."""
    return "-" if value is None or np.isnan(value) else f"{value:.{digits}f}"


def print_exits(tool: Tool, fit: Log, test: Log, report: Any) -> None:
    """A column for each exit."""
    temperatures = tool.temperatures(fit)
    raw, calibrated = tool.score(test), tool.score(test.cooled(temperatures))
    rows = {
        "accuracy, %": (100 * np.array(raw["accuracy"]), 2),
        "temperature": (temperatures, 2),
        "ECE": (raw["ece"], 3),
        "ECE, calibrated": (calibrated["ece"], 3),
        "EEFP score": (raw["eefp"], 3),
        "EEFP score, calibrated": (calibrated["eefp"], 3),
    }
    for rule in "eefp-current", "eefp-history":
        rows[f"EEFP score, `{rule}`"] = report["eefp"].get(rule, [None] * len(temperatures)), 3
    print_heading(["exit"], [str(number) for number in range(len(temperatures))])
    for name, (values, digits) in rows.items():
        print_cells([name, *(cell(value, digits) for value in values)])


def cost_within_a_point(report: Any, rule: str) -> float | None:
    """The cheapest of a rule's policies that loses at most a point, in percent of the full cost."""
    full = report["frontiers"]["single"]["points"][-1]
    points = report["frontiers"][rule]["points"]
    costs = [point["cost"] for point in points if point["accuracy"] >= full["accuracy"] - 0.01]
    return 100 * min(costs) / full["cost"] if costs else None


def print_rules(report: Any, resamples: list[Any]) -> None:
    """A row for each rule, with the spread of its difference from plain confidence."""
    columns = [f"accuracy at {share:.0%} of the cost" for share in SHARES]
    print_heading(["rule"], [*columns, "least cost within a point of the last exit, %"])
    for rule in (*RULES, "single", "oracle"):
        cells = [cell(value, 2) for value in accuracies(report, rule)]
        if resamples and rule in RULES[1:]:
            gains = [accuracies(other, rule) - accuracies(other, RULES[0]) for other in resamples]
            spreads = np.std(gains, axis=0, ddof=1)
            cells = [f"{a} ± {cell(b, 2)}" for a, b in zip(cells, spreads, strict=True)]
        print_cells([f"`{rule}`", *cells, cell(cost_within_a_point(report, rule), 1)])


def measure_variants(tool: Tool, fit: Log, test: Log) -> Floats:
    """The MEASURES of the exits under each of the FACTORS."""
    shares = list(np.linspace(max(SHARES[0], tool.costs[0] / tool.costs[-1]), SHARES[-1], 11))
    calibrated, rows = tool.temperatures(fit), []
    for factor in FACTORS.values():
        cooled_fit, cooled = fit.cooled(factor * calibrated), test.cooled(factor * calibrated)
        scores = tool.score(cooled)
        report = tool.evaluate(cooled_fit, cooled, shares, "--rule=confidence")
        columns = (scores["ece"][:-1], scores["eefp"][:-1], accuracies(report, "confidence"))
        means = [np.nanmean(np.array(column, dtype=float)) for column in columns]
        rows.append([*means, np.nanmean(one_threshold(cooled, tool.costs, shares))])
    return np.array(rows)


def print_variants(measured: Floats, resamples: list[Floats]) -> None:
    """The variants' differences from the calibrated exits, and how often the rankings agree."""
    spreads = np.std([other - other[0] for other in resamples], axis=0, ddof=1)
    print_heading(["exits"], MEASURES)
    for number, name in enumerate(FACTORS):
        cells = [cell(value, 3 if i < 2 else 2) for i, value in enumerate(measured[number])]
        if number:
            cells = [
                f"{a} ± {cell(spreads[number, i], 3 if i < 2 else 2)}" for i, a in enumerate(cells)
            ]
        print_cells([name, *cells])

    pairs = list(itertools.combinations(range(len(FACTORS)), 2))
    print(f"\nOf the {len(pairs)} pairs of rows, those that a score orders as the frontier does:\n")
    print_heading(["score"], MEASURES[2:])
    for score, sign in (0, -1), (1, 1):
        cells = []
        for frontier in 2, 3:
            agreed = [
                sum(sign * (m[a] - m[b])[score] * (m[a] - m[b])[frontier] > 0 for a, b in pairs)
                for m in (measured, *resamples)
            ]
            cells.append(f"{agreed[0]} (resampled: {np.mean(agreed[1:]):.1f})")
        print_cells([MEASURES[score], *cells])


def parse_arguments() -> argparse.Namespace:
    """Reads the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    for part in "fit", "test":
        parser.add_argument(
            f"--{part}", nargs=2, required=True, metavar=("LOGITS", "LABELS"), help=".npy files"
        )
    parser.add_argument("--costs", nargs="+", type=float, help="to reach each exit")
    parser.add_argument("--resamples", type=int, default=10, help="at least 2")
    parser.add_argument("--plot", metavar="SVG", help="draw the frontiers")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    if options.resamples < 2:
        parser.error("--resamples must be at least 2")
    return options


def main() -> None:
    """Prints the tables."""
    options = parse_arguments()
    fit, test = (
        Log(np.load(logits).astype(np.float64), np.load(labels).astype(np.int64))
        for logits, labels in (options.fit, options.test)
    )
    exits = fit.logits.shape[1]
    costs = np.array(options.costs or np.arange(1, exits + 1) / exits)
    random = np.random.default_rng(0)
    draws = [(fit.resampled(random), test.resampled(random)) for _ in range(options.resamples)]
    with tempfile.TemporaryDirectory() as folder:
        tool = Tool(options.tool, options.device, Path(folder), costs)
        report = tool.evaluate(
            fit, test, SHARES, *([f"--plot={options.plot}"] * bool(options.plot))
        )
        print(f"Fitted to {len(fit.labels):,} samples and tested on {len(test.labels):,}.\n")
        print_exits(tool, fit, test, report)
        print("\nAccuracy in %, ± the spread of the difference from `confidence`:\n")
        print_rules(report, [tool.evaluate(*draw, SHARES) for draw in draws])
        print(
            "\nThe mean ECE and EEFP score of all exits but the last, and the mean accuracy from "
            f"{SHARES[0]:.0%} to {SHARES[-1]:.0%} of the cost under confidence, ± the spread of "
            "the difference from the first row:\n"
        )
        measured = measure_variants(tool, fit, test)
        print_variants(measured, [measure_variants(tool, *draw) for draw in draws])


if __name__ == "__main__":
    main()
