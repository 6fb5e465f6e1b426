#!/usr/bin/env python3
"""Runs `segue crf` on a problem folder with known labels, and prints a Markdown table.

truth.npy in the folder holds the label of each position. Totals are summed over the batch.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from commands import CommandError, run_crf
from numpy.typing import NDArray


def positions_in_use(problem: Path, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """False in padding. `shape` is [B,T], or [N] for a packed batch."""
    if not (problem / "lengths.npy").exists():
        return np.ones(shape, dtype=np.bool_)
    lengths = np.load(problem / "lengths.npy")
    ends = lengths.sum() if len(shape) == 1 else lengths[:, np.newaxis]
    return np.asarray(np.arange(shape[-1]) < ends)


def evaluate(tool: str, problem: Path, device: str) -> str:
    """The device's row of the table."""
    truth = np.load(problem / "truth.npy")
    logz = run_crf(tool, "logz", problem, device)["logz"].sum()
    best_score = run_crf(tool, "decode", problem, device, "--no-posteriors")["score"].sum()
    entropy = run_crf(tool, "entropy", problem, device)["entropy"].sum()
    marginals = run_crf(tool, "marginals", problem, device)
    segments = marginals["start"].sum()
    is_right = marginals["emission"].argmax(axis=-1) == truth
    share = is_right[positions_in_use(problem, truth.shape)].mean()
    totals = f"{logz:.2f} | {best_score:.2f} | {entropy:.2f}"
    return f"| {device} | {totals} | {segments:.1f} | {share:.2%} |"


def main() -> int:
    """Returns the exit status: 1 if any device failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("problem", type=Path, help="a problem folder that also has truth.npy")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    options = parser.parse_args()

    print("| device | log Z | best score | entropy | expected segments | likeliest label is true |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    status = 0
    for device in options.devices:
        try:
            print(evaluate(options.tool, options.problem, device), flush=True)
        except (CommandError, OSError) as error:
            print(error, file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
