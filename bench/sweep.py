#!/usr/bin/env python3
"""Times shapes that nobody tuned, for every part, against what the tuned shapes lead one to expect.

A family's first shape is a small tuned one, and its second a large tuned one. A shape is expected
to take the small one's time, and its work at the large one's rate. Its gap is its time over that.
Prints a Markdown table.
"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

from commands import CommandError, run_bench, shape_options
from tables import figure, print_cells, print_heading

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Family:
    """Shapes of one part of `segue bench`, with the arithmetic that a shape needs."""

    part: str
    options: str
    work: Callable[..., float]
    shapes: str

    def sizes(self) -> list[Sizes]:
        """The two tuned shapes, then the others."""
        return [tuple(map(int, shape.split(","))) for shape in self.shapes.split()]


def scan_work(batch: int, length: int, durations: int, labels: int) -> float:
    """Moving a score costs about as much as 32 entries of a ring."""
    return batch * length * labels * (durations + labels + 32)


def product_work(rows: int, columns: int, depth: int) -> float:
    """Moving an element costs about as much as 100 multiply-adds."""
    return rows * columns * depth + 100 * (rows * columns + rows * depth + columns * depth)


FAMILIES = {
    "semicrf": Family(
        "semicrf",
        "",
        scan_work,
        "64,128,8,9 64,1000,100,24 1,50,5,3 1,1000,100,24 3,7001,37,17 20000,20,4,5 4096,64,16,17 "
        "1,5000000,1,2 256,2000,3,50 32,512,1,300 8,500,8,1000 2,3000,600,90 4,2000,200,256 "
        "1,200000,5000,4 1,100000,16000,3 1,600000,600,90",
    ),
    "paths": Family(
        "semicrf",
        "--op=sample --op=nbest",
        scan_work,
        "64,128,8,9 64,1000,100,24 1,50,5,3 3,7001,37,17 4096,64,16,17 32,512,1,300",
    ),
    "dense": Family(
        "semicrf",
        "--dense",
        lambda batch, length, durations, labels: batch * length * durations * labels**2,
        "64,128,8,9 32,300,30,39 16,200,12,17 1,20000,20,7 2000,30,5,11",
    ),
    "gemm": Family(
        "gemm",
        "",
        product_work,
        "128,768,3072 4096,4096,4096 1,4096,4096 7,50257,768 100000,10,64 64,64,100000 "
        "1000,1000,1000 513,2049,1025 3001,3001,3001",
    ),
    "attention": Family(
        "attention",
        "",
        lambda batch, length, heads, width: batch * length * heads * width * (length + 200),
        "1,128,12,64 1,4096,8,64 1024,32,4,32 32,50,16,16 64,197,12,64 8,1000,12,80 2,3000,5,48 "
        "1,10000,2,128",
    ),
    "transformer": Family(
        "transformer",
        "",
        lambda layers, width, batch, length: (
            layers * batch * length * width * (6 * width + length + 1000)
        ),
        "4,768,1,128 4,768,32,128 4,64,1,5 4,192,7,333 4,320,512,17 4,768,8,197 4,1024,4,777",
    ),
    "pal": Family(
        "pal",
        "--signal=noise --mode=density",
        lambda batch, length, heads, levels: heads * (batch * length + levels**2),
        "64,256,64,64 16,16384,64,64 1,100,1,64 3,70001,7,13 100000,50,3,8 500,300,200,20 "
        "1,1000000,5,1000 2,500,3000,32",
    ),
}


def time_family(
    tool: str, family: Family, device: str, shapes: Sequence[Sizes], budget_ms: int
) -> dict[tuple[str, Sizes], float]:
    """Milliseconds by operation and shape, from one process."""
    options = [*family.options.split(), *shape_options(shapes), f"--budget={budget_ms}"]
    return {
        (f"{row['op']} {row.get('precision', '')}".strip(), tuple(row["shape"])): row["ms"]
        for row in run_bench(tool, family.part, device, *options)
    }


def warm_kernel_cache(options: argparse.Namespace) -> None:
    """Runs the shapes in several processes at once, and ignores their times and failures."""
    with ThreadPoolExecutor(options.jobs) as pool:
        for name, device in product(options.families, options.devices):
            for shape in FAMILIES[name].sizes():
                pool.submit(time_family, options.tool, FAMILIES[name], device, [shape], 0)


def print_family(options: argparse.Namespace, name: str) -> None:
    """Prints a row for each operation and shape."""
    family = FAMILIES[name]
    small, large, *_ = shapes = family.sizes()
    runs = [
        time_family(options.tool, family, device, shapes, options.budget)
        for device in options.devices
    ]
    for op, shape in runs[0]:
        share = family.work(*shape) / family.work(*large)
        cells = []
        for times in runs:
            expected = times[op, small] + share * times[op, large]
            cells += [figure(times[op, shape]), f"{times[op, shape] / expected:.1f}"]
        print_cells([name, ", ".join(map(str, shape)), op, *cells])


def main() -> int:
    """Returns the exit status: 1 if a run fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--families", nargs="+", default=list(FAMILIES), choices=FAMILIES)
    parser.add_argument("--budget", type=int, default=20, metavar="MS", help="for each timing")
    parser.add_argument(
        "--jobs",
        type=int,
        default=os.cpu_count() or 1,
        help="processes that warm the kernel cache first; 1 skips that",
    )
    options = parser.parse_args()
    if options.jobs > 1:
        warm_kernel_cache(options)
    figures = [title for device in options.devices for title in (f"{device}, ms", "gap")]
    print_heading(["family", "shape", "op"], figures)
    status = 0
    for name in options.families:
        try:
            print_family(options, name)
        except CommandError as error:
            print(error, file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
