#!/usr/bin/env python3
"""Times Segue's matrix product, transformer and causal attention beside PyTorch's.

Prints a Markdown table for each, a row at a time. A case that fails is marked, and the rest go on.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from commands import CommandError, run_bench, shape_options
from tables import figure, print_cells, print_heading
from transformer_peer import FP16, FP16_GRAPH, FP32, Mode, Peer, Sizes

PRECISIONS = ("fp32", "mixed")

Rows = dict[tuple[Sizes, str], dict[str, Any]]


def teraflops(sizes: Sizes, ms: float) -> float:
    """Of a matrix product."""
    rows, columns, depth = sizes
    return 2 * rows * columns * depth / ms / 1e9


@dataclass(frozen=True)
class Part:
    """A part of `segue bench`, and its table."""

    name: str
    caption: str
    axes: str
    shapes: Sequence[Sizes]
    tiny_shape: Sizes
    ops: Sequence[str] = ("infer", "train")
    modes: Sequence[Mode] = (FP32, FP16)
    options: Sequence[str] = ()
    score: Callable[[Sizes, float], float] = lambda _, ms: ms
    shows_memory: bool = False


PARTS = (
    Part(
        "gemm",
        "Matrix product, TFLOP/s",
        "M, N, K",
        [(4096, 4096, 4096), (4096, 3072, 768), (128, 768, 3072), (4099, 1001, 777)],
        (96, 80, 72),
        ops=["gemm"],
        score=teraflops,
    ),
    Part(
        "transformer",
        "Transformer encoder, ms",
        "layers, width, B, T",
        [(12, 768, 1, 128), (6, 256, 64, 64), (12, 768, 32, 128), (4, 512, 1, 8192)],
        (2, 128, 2, 32),
        modes=[FP32, FP16, FP16_GRAPH],
    ),
    Part(
        "attention",
        "Causal attention, ms, with Segue's working memory",
        "B, T, heads, head width",
        [(1, 4096, 8, 64), (1, 16384, 8, 64), (1, 65536, 8, 64)],
        (1, 96, 2, 64),
        options=["--causal"],
        shows_memory=True,
    ),
)


@dataclass(frozen=True)
class Column:
    """Segue on one device, in one precision."""

    tool: str
    device: str
    precision: str
    timeout: float

    def time(self, part: Part, shapes: Sequence[Sizes], budget_ms: int) -> Rows:
        """Opening a device is slow, so shapes get a process each only once they fail together."""
        options = [*part.options, *shape_options(shapes), f"--precision={self.precision}"]
        options.append(f"--budget={budget_ms}")
        try:
            rows = run_bench(self.tool, part.name, self.device, *options, timeout=self.timeout)
            return {(tuple(row["shape"]), row["op"]): row for row in rows}
        except CommandError as error:
            print(error, file=sys.stderr)
            if isinstance(error.__cause__, subprocess.TimeoutExpired):
                return {}
        found: Rows = {}
        for shape in shapes if len(shapes) > 1 else ():
            found |= self.time(part, [shape], budget_ms)
        return found

    def cell(self, part: Part, row: dict[str, Any] | None) -> str:
        """Says so where the device fell back to another precision."""
        if row is None:
            return figure(None)
        text = figure(part.score(row["shape"], row["ms"]))
        if part.shows_memory:
            text += f" ({figure(row['working_bytes'] / 2**20)} MiB)"
        return text if row["precision"] == self.precision else f"{text} in {row['precision']}"


def time_peer(peer: Peer, part: Part, sizes: Sizes, op: str, mode: Mode) -> float | None:
    """The figure for the table, or None if PyTorch fails."""
    try:
        return part.score(sizes, peer.time(part.name, sizes, op, mode))
    except RuntimeError as error:
        print(f"PyTorch, {part.name} {sizes}, {op}, {mode.title}: {error}", file=sys.stderr)
        return None


def compare(part: Part, columns: Sequence[Column], peer: Peer | None, budget_ms: int) -> bool:
    """Prints the part's table, and returns whether it is complete."""
    modes = [mode for mode in part.modes if peer and (peer.on_gpu or not mode.captured)]
    print(f"\n{part.caption}:\n")
    print_heading(
        [part.axes, "op"],
        [f"PyTorch {mode.title}" for mode in modes]
        + [f"{column.device} {column.precision}" for column in columns],
    )
    ours = {column: column.time(part, part.shapes, budget_ms) for column in columns}
    complete = True
    for sizes in part.shapes:
        for op in part.ops:
            cells = [figure(time_peer(peer, part, sizes, op, mode)) for mode in modes if peer]
            cells += [column.cell(part, rows.get((sizes, op))) for column, rows in ours.items()]
            print_cells([", ".join(map(str, sizes)), op, *cells])
            complete &= figure(None) not in cells
    return complete


def parse_options() -> argparse.Namespace:
    """Reads the command line."""
    names = [part.name for part in PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--parts", nargs="+", choices=names, default=names)
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--peer", default="cuda", help="PyTorch's device, or 'none'")
    parser.add_argument("--budget", type=int, default=60, metavar="MS", help="for each figure")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each run of segue")
    parser.add_argument("--tiny", action="store_true", help="one small shape a part, as for a CPU")
    return parser.parse_args()


def main() -> int:
    """Returns the exit status: 1 if a figure is missing."""
    options = parse_options()
    parts = [part for part in PARTS if part.name in options.parts]
    if options.tiny:
        parts = [replace(part, shapes=[part.tiny_shape]) for part in parts]
    columns = [
        Column(options.tool, device, precision, options.timeout)
        for precision in options.precisions
        for device in options.devices
    ]

    # Kernels are built into the cache, all at once, while PyTorch starts. Attention's are the same
    # at any length.
    with ThreadPoolExecutor(len(parts) * len(columns)) as pool:
        for part in parts:
            shapes = part.shapes[:1] if part.name == "attention" else part.shapes
            for column in columns:
                pool.submit(column.time, part, shapes, 0)
        peer = None if options.peer == "none" else Peer(options.peer, options.budget)
    if peer:
        print(peer.description)
    tables = [compare(part, columns, peer, options.budget) for part in parts]
    return 0 if all(tables) else 1


if __name__ == "__main__":
    sys.exit(main())
