"""Runs the programs that the benchmarks measure."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]
Shape = tuple[int, int, int, int]


class CommandError(Exception):
    """A program could not be started, or reported a failure."""


def output_of(*command: str | Path, show_errors: bool = False, timeout: float | None = None) -> str:
    """The command's standard output. With `show_errors`, its standard error is this program's."""
    stderr = None if show_errors else subprocess.PIPE
    try:
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=stderr, text=True, check=False, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CommandError(str(error)) from error
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise CommandError(
            f"{words} ended with {done.returncode}: {done.stderr or 'see above'}".strip()
        )
    return done.stdout


def json_of(*command: str | Path, show_errors: bool = False, timeout: float | None = None) -> Any:
    """The same, parsed."""
    return json.loads(output_of(*command, show_errors=show_errors, timeout=timeout))


def shape_options(shapes: Iterable[tuple[int, ...]]) -> list[str]:
    """As `segue bench` takes them."""
    return ["--shape=" + ",".join(map(str, shape)) for shape in shapes]


def run_bench(
    tool: str, part: str, device: str, *options: str, timeout: float | None = None
) -> Any:
    """The rows that `segue bench PART` reports."""
    words = [tool, "bench", part, *options, "--device", device, "--json"]
    return json_of(*words, timeout=timeout)


def load_arrays(folder: Path) -> Arrays:
    """Every .npy file in the folder, by name."""
    return {path.stem: np.load(path).astype(np.float64) for path in folder.glob("*.npy")}


def run_crf(tool: str, subcommand: str, problem: Path, device: str, *options: str) -> Arrays:
    """The outputs of `segue crf SUBCOMMAND`."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        output_of(tool, "crf", subcommand, problem, "--out", out, "--device", device, *options)
        return load_arrays(out)
