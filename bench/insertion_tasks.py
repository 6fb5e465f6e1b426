#!/usr/bin/env python3
"""Trains insertion models on generated planning tasks, and prints a row for each run.

A run is one argument: a task's name, then options of `segue insert train`, such as
"star-easy --seconds 60". Those of `segue insert task` that size the data may be among them. The
training's log goes to standard error. A failed run does not stop the others; the status is then 1.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from commands import CommandError, json_of, output_of
from tables import figure, print_cells, print_heading

TASK_OPTIONS = ("--size", "--min-subgoals", "--max-subgoals", "--train", "--test")
COLUMNS = (
    "layers x width",
    "batch",
    "steps",
    "passes",
    "training, s",
    "with set-up, s",
    "loss",
    "exact match, %",
    "token accuracy, %",
    "edit distance",
    "right paths, %",
)


def split_options(words: list[str]) -> tuple[list[str], list[str]]:
    """Those of the task, and those of the training."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for option in TASK_OPTIONS:
        parser.add_argument(option, dest=option)
    known, rest = parser.parse_known_args(words)
    return [f"{option}={value}" for option, value in vars(known).items() if value], rest


def measure(options: argparse.Namespace, run: str, folder: Path) -> list[str]:
    name, *words = shlex.split(run)
    of_task, of_training = split_options([*shlex.split(options.every), *words])
    insert, shared = (options.segue, "insert"), ("--device", options.device, "--json")
    model = folder / "model.safetensors"
    output_of(*insert, "task", name, "--out", folder, *of_task)
    train = (*insert, "train", "--data", folder / "train.txt", "--out", model, *shared)
    trained = json_of(*train, *of_training, show_errors=True)
    checker = ["--star"] if name.startswith("star") else ["--maze", str(folder / "maze.txt")]
    evaluate = (*insert, "eval", model, "--data", folder / "test.txt", *shared)
    marks = json_of(*evaluate, *checker, show_errors=True)
    return [
        "{layers} x {width}".format(**trained["model"]["decoder"]),
        str(trained["batch"]),
        f"{trained['steps']:,}",
        figure(trained["examples_seen"] / trained["lines"]),
        f"{trained['seconds']:.1f}",
        f"{trained['total_seconds']:.1f}",
        figure(trained["loss"]),
        f"{100 * marks['exact_match']:.2f}",
        f"{100 * marks['token_accuracy']:.2f}",
        f"{marks['edit_distance']:.3f}",
        f"{100 * marks['right_paths']:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segue", help="the path of the program")
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--every", default="", help="options that come before each run's own")
    parser.add_argument("--keep", type=Path, help="gets each run's data and model, in 1, 2, ...")
    options = parser.parse_intermixed_args()

    failures = 0
    print_heading(["run"], COLUMNS)
    for number, run in enumerate(options.runs, 1):
        print(f"run {number}: {run}", file=sys.stderr, flush=True)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                cells = measure(options, run, (options.keep or Path(scratch)) / str(number))
        except (CommandError, ValueError, argparse.ArgumentError) as error:
            print(error, file=sys.stderr, flush=True)
            cells = [figure(None)] + [""] * (len(COLUMNS) - 1)
            failures += 1
        print_cells([run, *cells])
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
