#!/usr/bin/env python3
"""Scores, decodes and gives marginals for one huge sequence under a cap on device memory.

Runs at a tenth of the length too, to show whether the time is linear, and prints a Markdown table.
The files take 96 bytes a position, in a temporary folder that is removed at the end.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from commands import CommandError, json_of
from numpy.typing import NDArray

DURATIONS, LABELS, TYPICAL_LENGTH = 200, 6, 100
TILE_ROWS = 1_000_003
TOLERANCE = 1e-4
OPERATIONS = {
    "logz": ["logz"],
    "decode": ["decode", "--no-posteriors"],
    "decode with posteriors": ["decode"],
    "marginals": ["marginals"],
}


def make_tile(seed: int) -> NDArray[np.float32]:
    """Noise, in which the label of each hidden segment scores a little more."""
    random = np.random.default_rng(seed)
    lengths = random.integers(TYPICAL_LENGTH // 2, TYPICAL_LENGTH * 3 // 2, TILE_ROWS // 50 + 1)
    labels = random.integers(1, LABELS, len(lengths)).cumsum() % LABELS
    tile = random.standard_normal((TILE_ROWS, LABELS), dtype=np.float32)
    tile[np.arange(TILE_ROWS), labels.repeat(lengths)[:TILE_ROWS]] += 1
    return tile


def make_problem(folder: Path, positions: int, seed: int) -> None:
    """Repeats one tile of emissions, which is as fast as the disk."""
    folder.mkdir()
    lengths = np.arange(1, DURATIONS + 1)
    duration = -0.5 * ((lengths - TYPICAL_LENGTH) / 30) ** 2
    duration -= np.logaddexp.reduce(duration)
    np.save(folder / "duration.npy", np.tile(duration[:, np.newaxis], LABELS))
    np.save(folder / "transition.npy", np.where(np.eye(LABELS), -np.inf, -np.log(LABELS - 1)))
    header = {"descr": np.dtype("f4").str, "fortran_order": False, "shape": (1, positions, LABELS)}
    tile = make_tile(seed)
    with (folder / "emission.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call]
        for first in range(0, positions, TILE_ROWS):
            tile[: positions - first].tofile(file)


def worst_row_sum(path: Path) -> float:
    """How far from 1 the label marginals of any position sum; NaN if any is NaN."""
    rows = np.load(path, mmap_mode="r")[0]
    ones = np.ones(LABELS, np.float32)
    blocks = (rows[first : first + TILE_ROWS] for first in range(0, len(rows), TILE_ROWS))
    return float(np.max([np.abs(block @ ones - 1).max() for block in blocks]))


def tiles_the_sequence(path: Path, positions: int) -> bool:
    """Whether each segment begins where the one before it ends, from 0 to the end."""
    _, begins, ends, _ = np.load(path).T
    return np.array_equal(np.append(begins, positions), np.append(0, ends))


def verify(operation: str, out: Path, positions: int, summary: Any) -> tuple[bool, str]:
    """Whether the outputs are sound, and a description of them."""
    if operation == "marginals":
        error = worst_row_sum(out / "emission.npy")
        return error <= TOLERANCE, f"rows sum to 1 within {error:.1e}"
    if operation == "decode":
        count = len(np.load(out / "segments.npy", mmap_mode="r"))
        return tiles_the_sequence(out / "segments.npy", positions), f"{count:,} segments"
    return summary["logz"][0] is not None, f"log Z {summary['logz'][0]}"


def measure(options: argparse.Namespace, problem: Path, positions: int, device: str) -> bool:
    """Prints a row for each operation. Returns whether all the outputs are sound."""
    all_sound = True
    for name, words in OPERATIONS.items():
        with tempfile.TemporaryDirectory(dir=problem.parent) as out:
            command = [options.tool, "crf", *words, problem, "--out", out, "--device", device]
            summary = json_of(*command, "--memory", options.memory, "--json", show_errors=True)
            sound, result = verify(words[0], Path(out), positions, summary)
        all_sound &= sound
        verdict = result if sound else f"WRONG: {result}"
        print(
            f"| {positions:,} | {device} | {name} | {summary['ms'] / 1000:.2f} "
            f"| {summary['ms'] * 1e6 / positions:.1f} | {summary['peak_device_bytes'] / 2**20:.0f} "
            f"| {summary['chunks']:,} | {summary['reruns']:,} | {verdict} |",
            flush=True,
        )
    return all_sound


def main() -> int:
    """Returns the exit status: 1 if a run fails or its outputs are unsound."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("folder", type=Path, help="an existing folder with room for the files")
    parser.add_argument("--positions", type=int, default=250_000_000, metavar="T")
    parser.add_argument("--memory", default="1GiB", metavar="SIZE")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--warm",
        action="store_true",
        help="run the shorter length twice, as the first runs build the kernels",
    )
    options = parser.parse_args()
    if options.positions < 10:
        parser.error("--positions must be at least 10")

    print("| T | device | op | s | ns a position | peak MiB | chunks | reruns | result |")
    print("| ---: | --- | --- | ---: | ---: | ---: | ---: | ---: | --- |")
    sound = True
    try:
        for positions in [options.positions // 10] * (1 + options.warm) + [options.positions]:
            with tempfile.TemporaryDirectory(dir=options.folder) as folder:
                problem = Path(folder) / "problem"
                make_problem(problem, positions, options.seed)
                for device in options.devices:
                    sound &= measure(options, problem, positions, device)
    except (CommandError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
