#!/usr/bin/env python3
"""Fine-tunes a multi-exit model, fits policies to it, and times them beside the full model.

DATA is what prepare_banking77.py wrote. The learning rate and the policies are chosen on the fit
rows, and the times and accuracies are those of the test rows. OUT gets fit_logits.npy,
test_logits.npy and results.json, each as soon as it is known. A step that fails is reported and
passed over. Kernels are built by many processes at once, and then each timing has the device alone.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from commands import CommandError, output_of
from tables import figure, print_cells, print_heading

PRECISIONS = ("fp32", "mixed")
RULES = ("best", "confidence", "eefp-history", "t-tamer")
# Policies are also fitted to the first so many exits, so that the later layers are never launched.
FEWER_EXITS = (2, 3)
# The accuracy that a policy may give up on the fit rows. It is half of the point that is allowed on
# the test rows, as the fit rows' own sampling error is about as large.
ALLOWED_LOSS = 0.005

Item = TypeVar("Item")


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
            return json.loads(
                output_of(self.arguments.segue, *map(str, words), "--json", timeout=left)
            )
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

    def train(self, index: int) -> dict[str, Any] | None:
        arguments = self.arguments
        rate, device = arguments.rates[index], arguments.devices[index % len(arguments.devices)]
        model = self.work / f"{index}.safetensors"
        summary = self.segue(
            *("exit", "train", "--from", arguments.data / "model", *self.part("train")),
            *("--steps", arguments.steps, "--rate", rate, "--precision=mixed", "--device", device),
            *("--out", model, "--progress=never", "--save-every=1e9"),
        )
        accuracy = summary and self.log(model, "fit", device)
        if not accuracy:
            return None
        return {**summary, "rate": rate, "model": str(model), "fit_accuracy": accuracy}

    def fit(self, name: str, logits: Path, rule: str, goal: str) -> Any:
        labels = self.part("fit", "labels")
        out = ("--out", self.work / name, "--device", self.arguments.devices[0])
        return self.segue("exit", "fit", "--logits", logits, *labels, "--rule", rule, goal, *out)

    def bench(self, options: list[str], device: str, precision: str, budget: int) -> Any:
        rest = ("--device", device, "--precision", precision, "--budget", budget)
        return self.segue("bench", "exit", *options, *rest)

    def warm_up(self, benches: list[list[str]]) -> Iterable[Any]:
        """Starts to build the kernels. Going through the result waits for that."""
        cases = itertools.product(benches, self.arguments.devices, self.arguments.precisions)
        return self.pool.map(lambda case: self.bench(case[0], case[1], case[2], 0), cases)

    def time(self, options: list[str]) -> None:
        precisions = self.arguments.precisions
        for device in self.arguments.devices:
            rows = self.bench(
                options, device, precisions[0] if len(precisions) == 1 else "both", 50
            )
            self.results["timings"] += rows or []
            self.record(f"timed {options[-1]} on {device}")


def fine_tune(experiment: Experiment) -> dict[str, Any]:
    candidates = experiment.each(experiment.train, range(len(experiment.arguments.rates)))
    experiment.record("trained", candidates=candidates)
    if not any(candidates):
        sys.exit("no model was trained")
    return max(filter(None, candidates), key=lambda found: float(np.mean(found["fit_accuracy"])))


def log_and_fit(experiment: Experiment, chosen: dict[str, Any]) -> list[str]:
    """Returns the options that name the policies."""
    model, out = Path(chosen["model"]), experiment.arguments.out
    logits = Path(shutil.copy(model.with_suffix(".fit.npy"), out / "fit_logits.npy"))
    test_accuracy = experiment.pool.submit(experiment.log, model, "test", chosen["device"])
    floor = f"--accuracy={chosen['fit_accuracy'][-1] - ALLOWED_LOSS}"
    goals = {rule: (logits, rule, floor) for rule in RULES}
    goals["budget-0.25"] = (logits, "best", "--budget=0.25")
    goals["budget-0.5"] = (logits, "confidence", "--budget=0.5")
    for count in FEWER_EXITS:
        goals[f"first-{count}"] = (experiment.work / f"first-{count}.npy", "best", "--lambda=0.95")
        np.save(goals[f"first-{count}"][0], np.load(logits)[:, :count])
    fits = experiment.each(lambda name: experiment.fit(name, *goals[name]), goals)
    if test_accuracy.result():
        shutil.copy(model.with_suffix(".test.npy"), out / "test_logits.npy")
    policies = dict(zip(goals, fits, strict=True))
    experiment.record(
        "fitted", chosen=chosen, test_accuracy=test_accuracy.result(), policies=policies
    )
    return [f"--policy={experiment.work / name}" for name, fit in policies.items() if fit]


def print_results(results: dict[str, Any]) -> None:
    for candidate in filter(None, results["candidates"]):
        print(f"rate {candidate['rate']}, fit rows: {np.round(candidate['fit_accuracy'], 4)}")
    for name, fit in results["policies"].items():
        if fit:
            print(f"{name}, fit rows: {fit['policy']}, accuracy {fit['accuracy']:.4f}")
    accuracy = np.round(results["test_accuracy"] or [], 4)
    print(f"rate {results['chosen']['rate']}, test rows: {accuracy}\n")
    print_heading(["shape", "device", "precision", "policy"], ["ms", "layers", "time", "accuracy"])
    for row in results["timings"]:
        policy = Path(row.get("policy", row["op"])).name
        labels = [",".join(map(str, row["shape"])), row["device"], row["precision"], policy]
        shares = [
            f"{row[key]:.3f}" if key in row else ""
            for key in ("layer_share", "time_share", "accuracy")
        ]
        print_cells([*labels, figure(row["ms"]), *shares])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("segue", metavar="SEGUE")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"])
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--steps", type=int, default=1600, help="of 64 samples")
    parser.add_argument("--rates", nargs="+", type=float, default=[3e-4, 7e-4])
    parser.add_argument("--batches", nargs="+", type=int, default=[256, 3080])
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
        random_models = [[f"--shape={shape}"] for shape in arguments.shapes]
        warming = experiment.warm_up(random_models)
        chosen = fine_tune(experiment)
        trained = [
            "--model",
            chosen["model"],
            *experiment.part("test"),
            *log_and_fit(experiment, chosen),
        ]
        benches = [[*trained, f"--batch={batch}"] for batch in arguments.batches]
        list(itertools.chain(experiment.warm_up(benches), warming))
        experiment.record("built the kernels")
        together = [word for options in random_models for word in options]
        for options in [benches[0], *([together] if together else []), *benches[1:]]:
            experiment.time(options)
    print_results(experiment.results)


if __name__ == "__main__":
    main()
