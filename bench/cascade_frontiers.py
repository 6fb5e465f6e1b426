"""Held-out frontiers of the cascade policies on FrugalML's logs of commercial services.

DATA holds costs.csv (dataset, model, api, usd_per_10k) and a log NAME.csv for each data set. Every
third row served to design the policies and choose their priors, so those are never held out: each
shuffle holds out half of all the rows, drawn from the other two thirds.
"""

import argparse
import csv
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import CommandError, json_of
from numpy.typing import NDArray
from tables import print_cells, print_heading

POLICIES = ("best", "agreement", "index", "no-recall", "thresholds", "patience", "oracle")
PLAIN_INDEX = "index, classes ignored"
FITTED = ("best", "index", "thresholds")
SHARES = np.arange(1, 41) / 20  # of the best single model's cost
SHOWN = (0.1, 0.25, 0.5, 0.75, 1.0, 2.0)


@dataclass
class Shuffle:
    """Accuracies are in points above the best single model's, on the held-out rows."""

    singles: NDArray[np.float64]
    best_model: int
    curves: dict[str, NDArray[np.float64]]
    fitted: dict[str, tuple[float, float]]  # for half its cost: the share spent, and the accuracy
    kept: str


def cascade(tool: str, *words: str | Path) -> Any:
    """The report of `segue cascade ...`."""
    return json_of(tool, "cascade", *words, "--json")


def write_split(lines: list[str], seed: int, folder: Path) -> None:
    """Writes fit.csv, test.csv, and both.csv with the one after the other."""
    header, rows = lines[0], np.array(lines[1:])
    order = np.random.default_rng(seed).permutation(len(rows))
    test = order[order % 3 != 0][: (len(rows) + 1) // 2]
    fit = order[~np.isin(order, test)]
    for name, chosen in {"fit": fit, "test": test, "both": np.r_[fit, test]}.items():
        (folder / f"{name}.csv").write_text("\n".join([header, *rows[chosen]]))


def measure(tool: str, costs: list[float], folder: Path) -> Shuffle:
    """Evaluates one split."""
    priced = "--costs=" + ",".join(map(str, costs))
    evaluate = ["eval", str(folder / "both.csv"), priced, "--no-shuffle"]
    best = cascade(tool, *evaluate)["best_model"]
    evaluate += [f"--at={share * costs[best]}" for share in SHARES]
    frontiers = cascade(tool, *evaluate)["frontiers"]
    frontiers[PLAIN_INDEX] = cascade(tool, *evaluate, "--ignore-classes")["frontiers"]["index"]
    singles = 100 * np.array([point["accuracy"] for point in frontiers.pop("single")["points"]])
    curves = {
        name: 100 * np.array(frontier["accuracy_at_budgets"]) - singles[best]
        for name, frontier in frontiers.items()
    }
    fitted, kinds = {}, {}
    for name in FITTED:
        goal = [f"--budget={costs[best] / 2}", f"--policy={name}", f"--out={folder / 'policy'}"]
        cascade(tool, "fit", folder / "fit.csv", priced, *goal)
        served = cascade(tool, "replay", folder / "test.csv", "--policy", folder / "policy")
        fitted[name] = (served["cost"] / costs[best], 100 * served["accuracy"] - singles[best])
        kinds[name] = served["policy"]
    return Shuffle(singles, best, curves, fitted, kinds["best"])


def print_frontiers(shuffles: list[Shuffle]) -> None:
    """The mean curves, and where the index policy is furthest behind the thresholds."""
    means = {
        name: np.mean([shuffle.curves[name] for shuffle in shuffles], axis=0)
        for name in (*POLICIES, PLAIN_INDEX)
    }
    print_heading(["policy"], [*(f"{share:.0%}" for share in SHOWN), "mean"])
    for name, curve in means.items():
        shown = [*np.interp(SHOWN, SHARES, curve), curve.mean()]
        print_cells([name, *(f"{value:+.2f}" for value in shown)])
    print()
    for name in ("best", "index"):
        lead = means[name] - means["thresholds"]
        print(
            f"{name} is behind thresholds at {np.sum(lead < 0)} of {len(SHARES)} costs; its least "
            f"lead is {lead.min():+.2f}, at {SHARES[lead.argmin()]:.0%}"
        )


def print_fitted(shuffles: list[Shuffle]) -> None:
    """The policies that `fit` makes for half the best model's cost."""
    for name in FITTED:
        spent, accuracy = np.array([shuffle.fitted[name] for shuffle in shuffles]).T
        print(
            f"fit --policy {name} for 50%: spent {spent.mean():.1%}, accuracy "
            f"{accuracy.mean():+.2f} ({accuracy.min():+.2f} to {accuracy.max():+.2f})"
        )
    kept = [shuffle.kept for shuffle in shuffles]
    print("kept: " + ", ".join(f"{name} {kept.count(name)}" for name in sorted(set(kept))))


def main() -> None:
    """Prints a section for each data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue program")
    parser.add_argument("data", type=Path)
    parser.add_argument("--shuffles", type=int, default=10)
    options = parser.parse_args()
    with (options.data / "costs.csv").open() as file:
        services = list(csv.DictReader(file))
    for dataset in dict.fromkeys(service["dataset"] for service in services):
        models = [service for service in services if service["dataset"] == dataset]
        costs = [float(model["usd_per_10k"]) for model in models]
        lines = (options.data / f"{dataset}.csv").read_text().splitlines()
        shuffles = []
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(options.shuffles):
                write_split(lines, seed, Path(folder))
                shuffles.append(measure(options.tool, costs, Path(folder)))
        print(f"\n{dataset}, {len(lines) - 1} rows")
        accuracies = np.mean([shuffle.singles for shuffle in shuffles], axis=0)
        for number, (model, accuracy) in enumerate(zip(models, accuracies, strict=True)):
            wins = sum(shuffle.best_model == number for shuffle in shuffles)
            print(f"{model['api']}: cost {costs[number]:g}, {accuracy:.2f}%, best in {wins}")
        print()
        print_frontiers(shuffles)
        print_fitted(shuffles)


if __name__ == "__main__":
    try:
        main()
    except (CommandError, OSError) as error:
        sys.exit(str(error))
