"""Runs the programs that the benchmarks measure."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


class CommandError(Exception):
    """A program could not be started, or reported a failure."""


def output_of(*command: str | Path) -> str:
    """The command's standard output."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise CommandError(str(error)) from error
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise CommandError(f"{words} ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def load_arrays(folder: Path) -> Arrays:
    """Every .npy file in the folder, by name."""
    return {path.stem: np.load(path).astype(np.float64) for path in folder.glob("*.npy")}


def run_crf(tool: str, subcommand: str, problem: Path, device: str) -> Arrays:
    """The outputs of `segue crf SUBCOMMAND`."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        output_of(tool, "crf", subcommand, problem, "--out", out, "--device", device)
        return load_arrays(out)
