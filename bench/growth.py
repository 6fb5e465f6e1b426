#!/usr/bin/env python3
"""Measures the CPU time and the peak memory of each command at a size, and at ten times that size.

Prints a Markdown table. It fails if a time grows over twice as fast as its job. The cases that call
the library need the package `segue`.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import CommandError
from growth_cases import CASES, Case
from tables import figure, print_cells, print_heading

# Shorter times are mostly the start of the program.
LEAST_SECONDS = 0.05


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def run(line: str, tool: str, folder: str) -> Cost:
    program, *words = line.split()
    if program == "library":
        command = [sys.executable, str(Path(__file__).resolve().with_name("growth_calls.py"))]
    else:
        command = [tool, program]
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [*command, *words], cwd=folder, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            raise CommandError(f"{line} ended with {process.returncode}: {errors.read()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_inputs(name: str, size: int, folder: str) -> list[str]:
    os.chdir(folder)
    return CASES[name].prepare(size)


def measure(case: Case, size: int, tool: str, runs: int) -> Cost:
    """The last run's cost; any before it fill the caches of kernels."""
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so this process must stay small.
        with multiprocessing.Pool(1) as pool:
            *setup, measured = pool.apply(write_inputs, (case.name, size, folder))
        return [run(line, tool, folder) for line in setup + [measured] * runs][-1]


def report(case: Case, tool: str, runs: int) -> bool:
    """Prints the case's row, and says whether it grows as its job does."""
    try:
        small, large = (measure(case, size, tool, runs) for size in (case.size, 10 * case.size))
    except CommandError as error:
        print(f"{case.name}: {error}", file=sys.stderr)
        return False
    growth = large.seconds / max(small.seconds, LEAST_SECONDS)
    figures = small.seconds, large.seconds, small.mebibytes, large.mebibytes
    print_cells([case.name, f"{case.size:,}", *map(figure, figures), f"{10**case.power:,}"])
    return growth <= 2.0 * 10.0**case.power


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the segue program")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--runs", type=int, default=2, help="of which the last counts")
    options = parser.parse_args()
    os.environ["SEGUE_DEVICE"] = options.device
    print_heading(["case"], ["n", "s at n", "s at 10n", "MiB at n", "MiB at 10n", "job grows by"])
    failed = [
        name
        for name, case in CASES.items()
        if re.search(options.only, name)
        and not report(case, str(options.tool.resolve()), options.runs)
    ]
    if failed:
        print("failed, or grew too fast: " + "; ".join(failed), file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
