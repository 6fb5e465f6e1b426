#!/usr/bin/env python3
"""Times the same untuned problems through C, Python and the tool, and prints a Markdown table.

C is `segue bench`, and `tensors` is Python on tensors: both have their inputs on the device. NumPy
copies its arrays in and out. The tool is a whole process, from files to files, with a warm kernel
cache.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import segue
from commands import output_of, run_bench, shape_options
from tables import figure, print_cells, print_heading

Sizes = tuple[int, int, int, int]
SEMICRF_SHAPES = [(3, 70, 5, 4), (3, 7001, 37, 17), (5, 300_007, 37, 17)]
PAL_SHAPES = [(3, 70, 5, 13), (7, 300_007, 12, 45)]
# The names in `segue bench`, in Python and in `segue crf`.
SEMICRF_CALLS = [("logz", "log_z", "logz"), ("grad", "marginals", "marginals"), ("decode",) * 3]


def median_ms(call: Callable[[], object], seconds: float) -> float:
    """Of at least three calls, after one that is not timed."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Comparison:
    """The rows of one device."""

    def __init__(self, options: argparse.Namespace, device: str, folder: Path) -> None:
        self.tool, self.seconds = options.tool, options.seconds
        self.context = segue.Context(device)
        # By its number, so that the tool cannot choose another.
        self.device, self.folder = self.context.device.id, folder
        self.random = np.random.default_rng(0)

    def save(self, arrays: dict[str, Any]) -> None:
        """Writes the tool's inputs."""
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)

    def print_row(
        self, bench: list[str], sizes: Sizes, call: Callable[[Any], object], batch: Any, *words: Any
    ) -> None:
        """`call` takes the batch as an array or a tensor, and `words` are the tool's command."""
        part, op, *options = bench
        options += [f"--op={op}", f"--budget={self.seconds * 1000:.0f}", *shape_options([sizes])]
        tensor = self.context.tensor(batch)

        def on_tensor() -> None:
            call(tensor)
            self.context.wait()

        times = [
            run_bench(self.tool, part, self.device, *options)[0]["ms"],
            median_ms(on_tensor, self.seconds),
            median_ms(partial(call, batch), self.seconds),
            median_ms(partial(output_of, self.tool, *words, "--device", self.device), 0),
        ]
        shape = ", ".join(map(str, sizes))
        print_cells([self.device, f"{part} {op}", shape, *map(figure, times)])

    def semicrf(self, sizes: Sizes) -> None:
        """Prints a row for each call."""
        batch, length, durations, labels = sizes
        emission = self.random.standard_normal((batch, length, labels), np.float32)
        tables = {
            "duration": self.random.standard_normal((durations, labels), np.float32) / 10,
            "transition": self.random.standard_normal((labels, labels), np.float32) / 10,
        }
        self.save({"emission": emission, **tables})
        on_device: dict[str, Any] = {name: self.context.tensor(x) for name, x in tables.items()}

        def call(method: str, scores: Any) -> object:
            return getattr(segue.SemiCRF(scores, **on_device), method)()

        for op, method, command in SEMICRF_CALLS:
            words = ["crf", command, self.folder, "--out", self.folder / command]
            self.print_row(["semicrf", op], sizes, partial(call, method), emission, *words)

    def pal(self, sizes: Sizes) -> None:
        """Prints the row of the forward scan."""
        batch, length, heads, levels = sizes
        arrays = {
            "signal": self.random.standard_normal((batch, length, heads), np.float32),
            "edges": np.tile(np.linspace(-3, 3, levels + 1, dtype=np.float32), (heads, 1)),
            "measure": self.random.random((heads, levels, levels), np.float32),
        }
        self.save(arrays)
        files = [f"--{name}={self.folder / name}.npy" for name in arrays]
        words = ["pal", "apply", *files, "--mode=density", "--out", self.folder / "y.npy"]
        scan = segue.PAL(arrays["edges"], arrays["measure"], mode="density", context=self.context)
        bench = ["pal", "forward", "--signal=noise", "--mode=density"]
        self.print_row(bench, sizes, scan, arrays["signal"], *words)


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue command")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"], metavar="DEVICE")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each timing")
    parser.add_argument("--small", action="store_true", help="only the smallest shapes")
    options = parser.parse_args()
    count = 1 if options.small else None
    print_heading(["device", "call", "shape"], ["C", "tensors", "NumPy", "the tool"])
    for device in options.devices:
        with tempfile.TemporaryDirectory() as folder:
            comparison = Comparison(options, device, Path(folder))
            for sizes in SEMICRF_SHAPES[:count]:
                comparison.semicrf(sizes)
            for sizes in PAL_SHAPES[:count]:
                comparison.pal(sizes)


if __name__ == "__main__":
    main()
