#!/usr/bin/env python3
"""Checks that a shape that nobody tuned costs within twice its neighbour, for the same work.

Each random shape's neighbour has K and C rounded up to powers of two, and is shorter so that its
work, B T (K C + C C), is the same. Prints a Markdown table for each device.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from commands import CommandError, Shape, json_of, run_bench, shape_options

ALLOWED_RATIO = 2


def neighbour(shape: Shape) -> Shape:
    """The shape with K and C rounded up to powers of two, and T cut to keep the work."""
    batch, positions, durations, labels = shape
    more_durations, more_labels = 1 << (durations - 1).bit_length(), 1 << (labels - 1).bit_length()
    share = labels * (durations + labels) / (more_labels * (more_durations + more_labels))
    return batch, max(round(positions * share), 1), more_durations, more_labels


def time_shapes(
    options: argparse.Namespace, device: str, shapes: Sequence[Shape], budget_ms: int
) -> dict[tuple[Shape, str], float]:
    """Milliseconds by shape and operation, from one process."""
    arguments = [*shape_options(shapes), *(f"--op={op}" for op in options.ops)]
    rows = run_bench(options.tool, "semicrf", device, *arguments, f"--budget={budget_ms}")
    return {(tuple(row["shape"]), row["op"]): row["ms"] for row in rows}


def warm_kernel_cache(options: argparse.Namespace, device: str, shapes: Sequence[Shape]) -> None:
    """Runs the shapes in several processes at once, and ignores their times."""
    shares = [shapes[job :: options.jobs] for job in range(min(options.jobs, len(shapes)))]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda share: time_shapes(options, device, share, 0), shares))


def compare(options: argparse.Namespace, device: str, shapes: Sequence[Shape]) -> bool:
    """Prints the device's table. Returns whether every shape is within the allowed ratio."""
    distinct = list(dict.fromkeys([*shapes, *map(neighbour, shapes)]))
    if options.jobs > 1:
        warm_kernel_cache(options, device, distinct)
    times = time_shapes(options, device, distinct, options.budget)

    print(f"\n| B, T, K, C on {device} | op | ms | neighbour's T, K, C | its ms | ratio |")
    print("| --- | --- | ---: | --- | ---: | ---: |")
    ratios = []
    for shape in shapes:
        other = neighbour(shape)
        for op in options.ops:
            ratios.append(times[shape, op] / times[other, op])
            mark = "**" if ratios[-1] > ALLOWED_RATIO else ""
            print(
                f"| {', '.join(map(str, shape))} | {op} | {times[shape, op]:.3f} "
                f"| {', '.join(map(str, other[1:]))} | {times[other, op]:.3f} "
                f"| {mark}{ratios[-1]:.2f}{mark} |"
            )
    within = sum(ratio <= ALLOWED_RATIO for ratio in ratios)
    print(
        f"\n{within} of {len(ratios)} are within {ALLOWED_RATIO}; the worst is {max(ratios):.2f}.",
        flush=True,
    )
    return within == len(ratios)


def main() -> int:
    """Returns the exit status: 1 if a run fails or a shape costs too much."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--ops", nargs="+", default=["logz", "grad", "decode"], metavar="OP")
    parser.add_argument("--count", type=int, default=30, help="of random shapes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=50, metavar="MS", help="for each timing")
    parser.add_argument(
        "--jobs",
        type=int,
        default=os.cpu_count() or 1,
        help="processes that warm the kernel cache first; 1 skips that",
    )
    options = parser.parse_args()
    if options.count < 1:
        parser.error("--count must be at least 1")

    try:
        listing = ["--random", str(options.count), "--seed", str(options.seed), "--list", "--json"]
        shapes = list(map(tuple, json_of(options.tool, "bench", "semicrf", *listing)))
        verdicts = [compare(options, device, shapes) for device in options.devices]
    except CommandError as error:
        print(error, file=sys.stderr)
        return 1
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
