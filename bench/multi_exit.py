#!/usr/bin/env python3
"""Fine-tunes a multi-exit model, fits policies to it, and times them beside the full model.

DATA is what prepare_banking77.py wrote. A model is trained for each rate and early weight. Of those
whose last exit is within half a point of the best on the fit rows, the one with the best mean over
its exits is kept. The policies are fitted there too, and the times and accuracies are those of the
test rows. The policy `headline` is the cheapest that gives up at most 0.75 points on the fit rows.
OUT gets fit_logits.npy, test_logits.npy and results.json, each as soon as it is known. A step that
fails is reported and passed over. Kernels are built by many processes at once, and then each timing
has the device alone. The status is 1 if any served answers are not those of the logged logits.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from commands import CommandError, json_of
from tables import figure, print_cells, print_heading

PRECISIONS = ("fp32", "mixed")
# Last exits that are this close count as equally good.
LAST_EXIT_SLACK = 0.005
# What the headline policy may give up on the fit rows. The rest of the point that is allowed on the
# test rows is left for sampling error.
ALLOWED_LOSS = 0.0075
# The other policies' rules, and their shares of the layers.
BUDGETS = (
    ("best", 0.21),
    ("best", 0.23),
    ("best", 0.25),
    ("t-tamer", 0.23),
    ("eefp-history", 0.23),
)

Item = TypeVar("Item")


@dataclass
class Bench:
    options: list[str]
    precisions: Sequence[str]


class Experiment:
    def __init__(self, arguments: argparse.Namespace, work: Path) -> None:
        self.arguments = arguments
        self.work = work
        self.began = time.monotonic()
        self.pool = ThreadPoolExecutor(arguments.jobs)
        self.results: dict[str, Any] = {"failures": [], "seconds": {}, "timings": []}

    def seconds(self) -> float:
        return time.monotonic() - self.began

    def record(self, stage: str, **results: Any) -> None:
        self.results |= results
        self.results["seconds"][stage] = self.seconds()
        (self.arguments.out / "results.json").write_text(json.dumps(self.results, indent=1))
        print(f"{self.seconds():.1f} s: {stage}", file=sys.stderr, flush=True)

    def segue(self, *words: Any) -> Any:
        """The command's report, or None if it fails or the time is up."""
        left = self.arguments.seconds - self.seconds()
        try:
            if left <= 0:
                raise CommandError(f"no time was left for {words[:2]}")
            return json_of(self.arguments.segue, *map(str, words), "--json", timeout=left)
        except CommandError as error:
            self.results["failures"].append(str(error))
            print(str(error)[-300:], file=sys.stderr, flush=True)
            return None

    def each(self, call: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
        return list(self.pool.map(call, items))

    def part(self, name: str, *arrays: str) -> list[str]:
        return [
            f"--{array}={self.arguments.data / f'{name}_{array}.npy'}"
            for array in arrays or ("tokens", "lengths", "labels")
        ]

    def log(self, model: Path, part: str, device: str) -> list[float] | None:
        """Each exit's accuracy. The logits go beside the model."""
        out = model.with_suffix(f".{part}.npy")
        inputs = self.part(part, "tokens", "lengths")
        if not self.segue("exit", "log", model, *inputs, "--out", out, "--device", device):
            return None
        labels = np.load(self.arguments.data / f"{part}_labels.npy")
        return [float(share) for share in (labels == np.load(out).argmax(2).T).mean(1)]

    def train(self, index: int, rate: float, early_weight: float) -> dict[str, Any] | None:
        arguments = self.arguments
        device = arguments.devices[index % len(arguments.devices)]
        model = self.work / f"{index}.safetensors"
        summary = self.segue(
            *("exit", "train", "--from", arguments.data / "model", *self.part("train")),
            *("--steps", arguments.steps, "--rate", rate, "--precision=mixed", "--device", device),
            *("--out", model, "--progress=never", "--save-every=1e9"),
            f"--early-weight={early_weight}",
        )
        accuracy = summary and self.log(model, "fit", device)
        if not accuracy:
            return None
        name = f"rate {rate}, early weight {early_weight}"
        return {**summary, "name": name, "model": str(model), "fit_accuracy": accuracy}

    def fit(self, name: str, logits: Path, rule: str, goal: str) -> Any:
        labels = self.part("fit", "labels")
        out = ("--out", self.work / name, "--device", self.arguments.devices[0])
        return self.segue("exit", "fit", "--logits", logits, *labels, "--rule", rule, goal, *out)

    def bench(self, options: list[str], device: str, precision: str, budget: int) -> Any:
        rest = ("--device", device, "--precision", precision, "--budget", budget)
        return self.segue("bench", "exit", *options, *rest)

    def warm_up(self, benches: list[Bench]) -> Iterable[Any]:
        """Starts to build the kernels. Going through the result waits for that."""
        cases = [
            (bench.options, device, precision)
            for bench in benches
            for device, precision in itertools.product(self.arguments.devices, bench.precisions)
        ]
        return self.pool.map(lambda case: self.bench(case[0], case[1], case[2], 0), cases)

    def time(self, bench: Bench) -> None:
        precision = bench.precisions[0] if len(bench.precisions) == 1 else "both"
        for device in self.arguments.devices:
            self.results["timings"] += self.bench(bench.options, device, precision, 50) or []
            self.record(f"timed {bench.options[-1]} on {device}")


def fine_tune(experiment: Experiment) -> dict[str, Any]:
    settings = itertools.product(experiment.arguments.rates, experiment.arguments.early_weights)
    candidates = experiment.each(
        lambda item: experiment.train(item[0], *item[1]), enumerate(settings)
    )
    experiment.record("trained", candidates=candidates)
    trained: list[dict[str, Any]] = [found for found in candidates if found]
    if not trained:
        sys.exit("no model was trained")
    floor = max(found["fit_accuracy"][-1] for found in trained) - LAST_EXIT_SLACK
    good = [found for found in trained if found["fit_accuracy"][-1] >= floor]
    return max(good, key=lambda found: sum(found["fit_accuracy"]))


def log_and_fit(experiment: Experiment, chosen: dict[str, Any]) -> list[str]:
    """Returns the options that name the policies."""
    model, out = Path(chosen["model"]), experiment.arguments.out
    logits = Path(shutil.copy(model.with_suffix(".fit.npy"), out / "fit_logits.npy"))
    test_accuracy = experiment.pool.submit(experiment.log, model, "test", chosen["device"])
    floor = f"--accuracy={chosen['fit_accuracy'][-1] - ALLOWED_LOSS}"
    goals = {"headline": (logits, "best", floor)}
    goals |= {f"{rule}-{cost}": (logits, rule, f"--budget={cost}") for rule, cost in BUDGETS}
    fits = experiment.each(lambda name: experiment.fit(name, *goals[name]), goals)
    if test_accuracy.result():
        shutil.copy(model.with_suffix(".test.npy"), out / "test_logits.npy")
    policies = dict(zip(goals, fits, strict=True))
    experiment.record(
        "fitted", chosen=chosen, test_accuracy=test_accuracy.result(), policies=policies
    )
    return [f"--policy={experiment.work / name}" for name, fit in policies.items() if fit]


def prepare_trained(experiment: Experiment) -> Bench:
    chosen = fine_tune(experiment)
    options = ["--model", chosen["model"], *experiment.part("test")]
    options += [*log_and_fit(experiment, chosen), f"--batch={experiment.arguments.batch}"]
    return Bench(options, experiment.arguments.precisions)


def random_models(arguments: argparse.Namespace, shapes: list[str]) -> list[Bench]:
    options = [f"--shape={shape}" for shape in shapes]
    return [
        Bench([*options, f"--batches={count}"], arguments.random_precisions)
        for count in arguments.batches
        if shapes
    ]


def print_quality(results: dict[str, Any]) -> None:
    for candidate in filter(None, results["candidates"]):
        print(f"{candidate['name']}, fit rows: {np.round(candidate['fit_accuracy'], 4)}")
    for name, fit in results["policies"].items():
        if fit:
            outcome = f"cost {fit['cost']:.3f}, accuracy {fit['accuracy']:.4f}"
            print(f"{name}, fit rows: {fit['policy']}, {outcome}")
    accuracy = np.round(results["test_accuracy"] or [], 4)
    print(f"{results['chosen']['name']}, test rows: {accuracy}\n")


def print_timings(results: dict[str, Any]) -> None:
    titles = ["samples", "ms", "layers", "time", "accuracy", "differing"]
    print_heading(["shape", "device", "precision", "policy"], titles)
    for row in results["timings"]:
        policy = Path(row.get("policy", row["op"])).name
        labels = [",".join(map(str, row["shape"])), row["device"], row["precision"], policy]
        shares = [
            f"{row[key]:.4f}" if key in row else ""
            for key in ("layer_share", "time_share", "accuracy")
        ]
        differing = f"{row['differing']}{' WRONG' if row['wrong'] else ''}"
        print_cells([*labels, str(row["samples"]), figure(row["ms"]), *shares, differing])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("segue", metavar="SEGUE")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"])
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument(
        "--steps", type=int, default=1000, help="of 64 samples; 0 times only the random models"
    )
    parser.add_argument("--rates", nargs="+", type=float, default=[1.5e-4])
    parser.add_argument("--early-weights", nargs="+", type=float, default=[0.1, 0.2, 0.3])
    parser.add_argument("--batch", type=int, default=256, help="of the trained model")
    parser.add_argument(
        "--batches", nargs="+", type=int, default=[1, 8], help="in a call on a random model"
    )
    parser.add_argument("--random-precisions", nargs="+", choices=PRECISIONS, default=["mixed"])
    parser.add_argument(
        "--shapes", nargs="*", default=["short", "small", "bert"], help="of random models"
    )
    parser.add_argument("--jobs", type=int, default=16, help="processes at once")
    parser.add_argument("--seconds", type=float, default=3600, help="after which all stops")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        experiment = Experiment(arguments, Path(work))
        apart = [bench for shape in arguments.shapes for bench in random_models(arguments, [shape])]
        warming = experiment.warm_up(apart)
        trained = [prepare_trained(experiment)] if arguments.steps else []
        list(itertools.chain(experiment.warm_up(trained), warming))
        experiment.record("built the kernels")
        for bench in trained + random_models(arguments, arguments.shapes):
            experiment.time(bench)
    if trained:
        print_quality(experiment.results)
    print_timings(experiment.results)
    if any(row["wrong"] for row in experiment.results["timings"]):
        sys.exit("served answers differ from the logged logits' by more than rounding explains")


if __name__ == "__main__":
    main()
