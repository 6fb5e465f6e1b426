#!/usr/bin/env python3
"""Times an MPAL layer beside PyTorch's causal attention kernel, as a Markdown table."""

import argparse

from commands import run_bench, shape_options
from tables import figure, print_cells, print_heading
from transformer_peer import FP16, HEAD_WIDTH, Peer

WIDTH, HEADS, LEVELS = 512, 64, 64


def main() -> None:
    """Reads the command line, and prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--lengths", nargs="+", type=int, default=[4096, 16384, 65536], metavar="T")
    parser.add_argument("--peer", default="cuda", help="PyTorch's device")
    parser.add_argument("--budget", type=int, default=60, metavar="MS", help="for each figure")
    options = parser.parse_args()

    shapes = shape_options((1, length, WIDTH, HEADS, LEVELS) for length in options.lengths)
    columns: dict[str, dict[tuple[int, str], float]] = {}
    for device in options.devices:
        rows = run_bench(
            options.tool, "pal", device, "--layer", f"--budget={options.budget}", *shapes
        )
        for row in rows:
            column = columns.setdefault(f"{device} {row['precision']}", {})
            column[row["shape"][1], row["op"]] = row["ms"]

    peer = Peer(options.peer, options.budget)
    print(f"Milliseconds, beside {peer.description}:\n")
    print_heading(["T", "op"], ["PyTorch fp16 attention", *columns])
    for op in ("infer", "train"):
        for length in options.lengths:
            theirs = peer.time("attention", (1, length, WIDTH // HEAD_WIDTH, HEAD_WIDTH), op, FP16)
            ours = (figure(column[length, op]) for column in columns.values())
            print_cells([f"{length:,}", op, figure(theirs), *ours])


if __name__ == "__main__":
    main()
