#!/usr/bin/env python3
"""Times Segue's Semi-CRF beside flash-semicrf, or beside one thread of plain C.

Prints a Markdown table, a row at a time. flash-semicrf needs a CUDA device, PyTorch and Triton; it
has a non-commercial licence, so it is not a dependency: install it or put it on PYTHONPATH.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from commands import Arrays, CommandError, Shape, json_of, load_arrays, run_bench, run_crf
from flash_peer import PRECISIONS, Worker
from tables import figure, print_cells, print_heading

OPS = ("logz", "grad", "decode")
SCORE_NAMES = ("emission", "duration", "transition", "start", "end")
PEER_POSITIONS = 1600
SEQUENTIAL = ", sequential"
FOOTNOTE = f"""
Milliseconds, with the speed-up in brackets. flash-semicrf is timed on float32 or float64 input,
whichever is faster, without tails or a traceback. Its scan is sequential, so rows marked * were
timed on {PEER_POSITIONS:,} positions and scaled; for `grad` with a large K, that favours it."""

Times = dict[str, float]


@dataclass(frozen=True)
class Case:
    """Random scores of a shape B, T, K, C, or a problem folder of that shape."""

    name: str
    shape: Shape
    problem: Path | None = None

    @property
    def shape_text(self) -> str:
        """As the programs take it."""
        return ",".join(map(str, self.shape))

    @property
    def peer_positions(self) -> int:
        """The length on which flash-semicrf is timed."""
        return min(self.shape[1], PEER_POSITIONS)


CASES = (
    Case("text", (64, 128, 8, 9)),
    Case("speech", (32, 300, 30, 39)),
    Case("batch", (64, 1000, 100, 24)),
    Case("wide", (16, 1000, 16, 128)),
    Case("genome", (1, 1_000_000, 200, 6)),
    Case("long", (4, 100_000, 1000, 24)),
)
AGREEMENT_CASE = Case("agreement", (3, 50, 8, 5))


@dataclass
class Row:
    """One operation on one case. A time that could not be measured is left out."""

    name: str
    shape: Shape
    op: str
    peer_ms: float | None
    peer_scaled: bool
    ms: Times
    speed_up: Times = field(init=False)

    def __post_init__(self) -> None:
        self.speed_up = {name: self.peer_ms / ms for name, ms in self.ms.items() if self.peer_ms}


def case_of_problem(folder: Path) -> Case:
    """Reads the shape from the folder's arrays."""
    batch, positions, labels = np.load(folder / "emission.npy", mmap_mode="r").shape
    durations = len(np.load(folder / "duration.npy"))
    return Case(folder.resolve().name, (batch, positions, durations, labels), folder)


def peer_arrays(case: Case) -> Arrays:
    """The case's scores, cut to the length on which flash-semicrf is timed."""
    batch, _, durations, labels = case.shape
    if case.problem:
        return {
            name: values if name in ("duration", "transition") else values[:, : case.peer_positions]
            for name, values in load_arrays(case.problem).items()
            if name in SCORE_NAMES
        }
    random = np.random.default_rng(0)
    return {
        "emission": random.standard_normal((batch, case.peer_positions, labels)),
        "duration": 0.1 * random.standard_normal((durations, labels)),
        "transition": 0.1 * random.standard_normal((labels, labels)),
    }


class Report:
    """Prints each row, and rewrites the JSON file, as soon as there is something new."""

    def __init__(self, peer: str, devices: Sequence[str], json_path: Path | None) -> None:
        self.complete = True
        self._peer, self._columns, self._json_path = peer, columns_of(devices), json_path
        self._rows: list[Row] = []
        print_heading(["shape", "B, T, K, C", "op"], [peer, *self._columns])

    def add(self, row: Row) -> None:
        """Reports a row."""
        self._rows.append(row)
        self.complete &= len(row.speed_up) == len(self._columns)
        cells = [row.name + "*" * row.peer_scaled, ", ".join(map(str, row.shape)), row.op]
        cells.append(figure(row.peer_ms))
        for column in self._columns:
            ratio = row.speed_up.get(column)
            speed_up = f" ({figure(ratio)}\N{MULTIPLICATION SIGN})" if ratio else ""
            cells.append(figure(row.ms.get(column)) + speed_up)
        print_cells(cells)
        if self._json_path:
            rows = [{"peer": self._peer, **asdict(row)} for row in self._rows]
            self._json_path.write_text(json.dumps(rows, indent=1) + "\n")


def columns_of(devices: Sequence[str]) -> list[str]:
    """Each device with its default scan, then each with the sequential one."""
    return [*devices, *(device + SEQUENTIAL for device in devices)]


def time_segue(tool: str, case: Case, column: str, ops: Sequence[str]) -> Times:
    """Milliseconds by operation; none if the tool fails."""
    device = column.removesuffix(SEQUENTIAL)
    options = ["--problem", str(case.problem)] if case.problem else ["--shape", case.shape_text]
    options += [f"--op={op}" for op in ops]
    if column != device:
        options.append("--sequential")
    try:
        entries = run_bench(tool, "semicrf", device, *options)
    except CommandError as error:
        print(error, file=sys.stderr)
        return {}
    return {entry["op"]: entry["ms"] for entry in entries}


def time_devices(options: argparse.Namespace, case: Case, ops: Sequence[str]) -> dict[str, Times]:
    """Milliseconds by operation and column."""
    columns = columns_of(options.devices)
    times = {column: time_segue(options.tool, case, column, ops) for column in columns}
    return {op: {column: ms[op] for column, ms in times.items() if op in ms} for op in ops}


def compare_with_baseline(options: argparse.Namespace, cases: Sequence[Case]) -> bool:
    """Returns whether everything could be measured."""
    report = Report("plain C", options.devices, options.json)
    for case in cases:
        try:
            baseline_ms = json_of(options.baseline, case.shape_text)["ms"]
        except CommandError as error:
            print(error, file=sys.stderr)
            baseline_ms = None
        ours = time_devices(options, case, ["logz"])
        report.add(Row(case.name, case.shape, "logz", baseline_ms, False, ours["logz"]))
    return report.complete


def agrees_with_peer(tool: str, device: str, peer_logz: Sequence[float]) -> bool:
    """The peer lets the first segment follow any label, which `initial` expresses."""
    arrays = peer_arrays(AGREEMENT_CASE)
    arrays["initial"] = np.logaddexp.reduce(arrays["transition"], axis=0)
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            np.save(Path(folder) / f"{name}.npy", values)
        try:
            logz = run_crf(tool, "logz", Path(folder), device)["logz"]
        except CommandError as error:
            print(error, file=sys.stderr)
            return False
    agrees = len(peer_logz) == len(logz) and np.allclose(logz, peer_logz, rtol=1e-6, atol=2e-4)
    verdict = "agrees with" if agrees else "DIFFERS from"
    print(f"log Z on {device}, {logz.tolist()}, {verdict} the peer's, {peer_logz}", file=sys.stderr)
    return agrees


def compare_with_flash(options: argparse.Namespace, cases: Sequence[Case]) -> bool:
    """Returns whether everything could be measured, and the two libraries agree."""
    deadline = time.monotonic() + options.compile_seconds
    witness = Worker(AGREEMENT_CASE.name, peer_arrays(AGREEMENT_CASE), "float64", ["logz"])
    workers = {
        case: [Worker(case.name, peer_arrays(case), precision, OPS) for precision in PRECISIONS]
        for case in cases
    }
    for worker in [witness, *(worker for pair in workers.values() for worker in pair)]:
        worker.await_compilation(deadline)

    peer_logz = witness.measure().logz
    agreements = [agrees_with_peer(options.tool, device, peer_logz) for device in options.devices]

    report = Report("flash-semicrf", options.devices, options.json)
    for case in cases:
        theirs = [worker.measure().ms for worker in workers[case]]
        ours = time_devices(options, case, OPS)
        scale = case.shape[1] / case.peer_positions
        for op in OPS:
            peer_ms = min((scale * ms[op] for ms in theirs if op in ms), default=None)
            report.add(Row(case.name, case.shape, op, peer_ms, scale > 1, ours[op]))
    print(FOOTNOTE)
    return report.complete and all(agreements)


def main() -> int:
    """Returns the exit status: 1 if a figure is missing or the results disagree."""
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--shapes", nargs="*", choices=names, default=names)
    parser.add_argument("--problem", type=Path, help="also time this problem folder")
    parser.add_argument("--baseline", help="compare with this semicrf_baseline program")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows here")
    parser.add_argument(
        "--compile-seconds", type=float, default=150, help="how long to wait for Triton"
    )
    options = parser.parse_args()

    cases = [case for case in CASES if case.name in options.shapes]
    if options.problem:
        try:
            cases.append(case_of_problem(options.problem))
        except (OSError, ValueError) as error:
            parser.error(f"--problem: {error}")
    compare = compare_with_baseline if options.baseline else compare_with_flash
    return 0 if compare(options, cases) else 1


if __name__ == "__main__":
    sys.exit(main())
