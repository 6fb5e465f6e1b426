#!/usr/bin/env python3
"""Compares a linear chain (K = 1) with the Semi-CRF on the same encoder, with and without centring,
and shows whether the segments' posteriors are calibrated, in Markdown.

The data is a folder with train.conll, dev.conll and test.conll, such as WNUT 17's, or else a
generated signal with a rare label. A spread is the standard deviation over seeds. Options after
`--` go to `segue segment train`.
"""

import argparse
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from commands import json_of
from tables import print_cells, print_heading

VARIANTS = {
    "K = 1": ["--durations", "1"],
    "Semi-CRF": [],
    "K = 1, centred": ["--durations", "1", "--centre"],
    "Semi-CRF, centred": ["--centre"],
}
MEASURES = ("segment_f1", "segment_precision", "segment_recall", "boundary_f1", "macro_f1")
HEADINGS = ("segment F1", "precision", "recall", "boundary F1", "macro F1")

# A label's mean in two channels, under noise of deviation 1; its typical length; and its share of
# the draws for the next segment.
SIGNAL = {
    "idle": ((0.0, 0.0), 60, 0.42),
    "load": ((2.0, 0.0), 30, 0.32),
    "coast": ((0.8, 1.8), 20, 0.23),
    "fault": ((1.0, -1.5), 10, 0.03),
}
SIGNAL_ROWS = {"train": 100_000, "dev": 200_000, "test": 200_000}

Report = dict[str, Any]


def write_signal(path: Path, rows: int, seed: int) -> None:
    """The rare label has about 1% of the rows."""
    random = np.random.default_rng(seed)
    lines, label = ["x,y,label"], ""
    while len(lines) <= rows:
        others = [name for name in SIGNAL if name != label]
        shares = np.array([SIGNAL[name][2] for name in others])
        label = others[random.choice(len(others), p=shares / shares.sum())]
        mean, typical, _ = SIGNAL[label]
        length = round(typical * random.uniform(0.8, 1.2))
        lines += [f"{x:.3f},{y:.3f},{label}" for x, y in random.normal(mean, size=(length, 2))]
    path.write_text("\n".join(lines[: rows + 1]) + "\n")


def spread(values: Sequence[float | None], scale: float = 100, digits: int = 1) -> str:
    """A share that is undefined, as nothing was predicted, counts as 0."""
    numbers = scale * np.array([value or 0 for value in values])
    deviation = f" ± {numbers.std(ddof=1):.{digits}f}" if len(numbers) > 1 else ""
    return f"{numbers.mean():.{digits}f}{deviation}"


def print_scores(results: dict[str, list[Report]]) -> None:
    """Overall, and then each label's segment F1, from the commonest label to the rarest."""
    print_heading(["model"], [*HEADINGS, "ECE", "training, s"])
    for name, reports in results.items():
        cells = [spread([report[key] for report in reports]) for key in MEASURES]
        for key, scale, digits in (("ece", 1, 3), ("training_seconds", 1, 1)):
            values = [report[key] for report in reports if key in report]
            cells.append(spread(values, scale, digits) if values else "")
        print_cells([name, *cells])
    first = next(iter(results.values()))[0]
    counts = {label: scores["segments"] for label, scores in first["by_label"].items()}
    labels = sorted(counts.keys() - {first["background"]}, key=lambda label: -counts[label])
    print()
    print_heading(["model"], [f"{label} ({counts[label]})" for label in labels])
    for name, reports in results.items():
        cells = [spread([r["by_label"][label]["segment_f1"] for r in reports]) for label in labels]
        print_cells([name, *cells])


def print_calibration(reports: Sequence[Report]) -> None:
    """Pools the seeds, and each two neighbouring bins."""
    print_heading(["posterior"], ["segments", "mean posterior", "share right"])
    for first in range(0, len(reports[0]["calibration"]), 2):
        bins = [b for report in reports for b in report["calibration"][first : first + 2]]
        count = sum(b["segments"] for b in bins)
        sums = [sum(b["segments"] * (b[key] or 0) for b in bins) for key in ("posterior", "right")]
        means = [f"{total / count:.3f}" if count else "" for total in sums]
        print_cells([f"{bins[0]['from']:.1f} to {bins[-1]['to']:.1f}", f"{count:,}", *means])


def measure(arguments: argparse.Namespace, files: dict[str, Path], name: str, seed: int) -> Report:
    """Trains one model, and scores it."""
    shared = ["--device", arguments.device, "--json"]
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.safetensors"
        options = [*arguments.options, *VARIANTS[name], "--seed", str(seed), *shared]
        train = [arguments.tool, "segment", "train", "--input", files["train"], "--out", model]
        trained = json_of(*train, *options)
        evaluate = [arguments.tool, "segment", "eval", model, "--input", files[arguments.part]]
        scores: Report = json_of(*evaluate, *shared)
    return scores | {"training_seconds": trained["seconds"], "trained": trained}


def compare(arguments: argparse.Namespace, files: dict[str, Path]) -> None:
    """Prints all the tables."""
    with ThreadPoolExecutor(arguments.jobs) as pool:
        pending = {
            name: [pool.submit(measure, arguments, files, name, s) for s in range(arguments.seeds)]
            for name in arguments.variant or VARIANTS
        }
    results = {name: [run.result() for run in runs] for name, runs in pending.items()}
    shown = "Semi-CRF" if "Semi-CRF" in results else next(iter(results))
    trained = results[shown][0]["trained"]
    print(f"{arguments.part} part, on {trained['device_name']}; {shown}: {trained['model']},")
    print(f"{trained['steps']} steps of {trained['batch']} positions\n")
    print_scores(results)
    print(f"\nCalibration of {shown}:\n")
    print_calibration(results[shown])


def main() -> None:
    """Runs the comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/release/tools/segue/segue")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--text", type=Path, help="the folder; without it, the generated signal")
    parser.add_argument("--part", choices=("dev", "test"), default="test", help="tune on dev")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="trainings that run side by side")
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_args()
    if arguments.text:
        compare(arguments, {part: arguments.text / f"{part}.conll" for part in SIGNAL_ROWS})
        return
    with tempfile.TemporaryDirectory() as folder:
        files = {part: Path(folder) / f"{part}.csv" for part in SIGNAL_ROWS}
        for seed, (part, rows) in enumerate(SIGNAL_ROWS.items()):
            write_signal(files[part], rows, seed)
        compare(arguments, files)


if __name__ == "__main__":
    main()
