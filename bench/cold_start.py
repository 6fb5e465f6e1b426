#!/usr/bin/env python3
"""Times a new process to its first Semi-CRF result, with no kernel cache and with a warm one.

Drivers keep compiled kernels too, so their caches are moved to an empty folder along with Segue's.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from commands import CommandError, output_of
from tables import figure, print_cells, print_heading

CACHE_VARIABLES = (
    "XDG_CACHE_HOME",  # Segue, and the default of most drivers
    "POCL_CACHE_DIR",
    "MESA_SHADER_CACHE_DIR",
    "CUDA_CACHE_PATH",  # NVIDIA's OpenCL
    "__GL_SHADER_DISK_CACHE_PATH",  # NVIDIA's Vulkan
    "NEO_CACHE_DIR",  # Intel's OpenCL
    "AMD_COMGR_CACHE_DIR",
    "AMD_VK_PIPELINE_CACHE_PATH",
)
OPERATIONS = ("logz", "marginals", "decode")
COLD_TARGET, WARM_TARGET = 3.0, 1.0
FIRST_CALL = """
import sys
sys.path.insert(0, sys.argv[1])
import numpy, segue
segue.set_default_context(segue.Context(sys.argv[3]))
segue.SemiCRF(**numpy.load(sys.argv[2])).log_z()
"""

Command = list[str | Path]


@dataclass
class Start:
    cold: float
    warm: float
    kernels: int


def seconds_of(command: Command) -> float:
    start = time.perf_counter()
    output_of(*command, timeout=300)
    return time.perf_counter() - start


def measure(command: Command, warm_runs: int) -> Start:
    with tempfile.TemporaryDirectory() as caches:
        os.environ.update(dict.fromkeys(CACHE_VARIABLES, caches))
        cold = seconds_of(command)
        warm = statistics.median(seconds_of(command) for _ in range(warm_runs))
        return Start(cold, warm, len(list(Path(caches, "segue").glob("*.segue-kernel"))))


def save_problem(path: Path, shape: str) -> None:
    batch, length, durations, labels = map(int, shape.split(","))
    random = np.random.default_rng(0)
    np.savez(
        path,
        emission=random.standard_normal((batch, length, labels), np.float32),
        duration=random.standard_normal((durations, labels), np.float32) / 10,
        transition=random.standard_normal((labels, labels), np.float32) / 10,
    )


def commands_for(options: argparse.Namespace, device: str, problem: Path) -> dict[str, Command]:
    where: Command = [problem, "--out", problem.with_name("out"), "--device", device]
    commands: dict[str, Command] = {
        f"segue crf {operation}": [options.tool, "crf", operation, *where]
        for operation in options.op or OPERATIONS
    }
    if options.example:
        commands["C, decode"] = [options.example, device]
    if options.python:
        commands["Python, log Z"] = [
            sys.executable,
            "-c",
            FIRST_CALL,
            options.python,
            problem,
            device,
        ]
    return commands


def judged(seconds: float, target: float) -> str:
    return figure(seconds) + (" (over)" if seconds > target else "")


def print_row(device: str, title: str, command: Command, warm_runs: int) -> bool:
    """Whether the command ran."""
    try:
        start = measure(command, warm_runs)
    except CommandError as error:
        print(error, file=sys.stderr)
        print_cells([device, title, *[figure(None)] * 3])
        return False
    times = [judged(start.cold, COLD_TARGET), judged(start.warm, WARM_TARGET)]
    print_cells([device, title, str(start.kernels), *times])
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue program")
    parser.add_argument("--example", help="examples/segment, built; it has a problem of its own")
    parser.add_argument("--python", metavar="FOLDER", help="the folder that holds the package")
    parser.add_argument("--device", action="append", help="may be repeated; auto by default")
    parser.add_argument(
        "--op", choices=OPERATIONS, action="append", help="the tool's; all by default"
    )
    parser.add_argument("--shape", default="64,128,8,9", metavar="B,T,K,C")
    parser.add_argument("--warm-runs", type=int, default=3, help="their median is reported")
    options = parser.parse_args()

    print(f"Seconds; the targets are {COLD_TARGET:g} with no cache and {WARM_TARGET:g} warm.\n")
    print_heading(["device", "through"], ["kernels", "no cache", "warm"])
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.npz")
        save_problem(problem, options.shape)
        ran = [
            print_row(device, title, command, options.warm_runs)
            for device in options.device or ["auto"]
            for title, command in commands_for(options, device, problem).items()
        ]
    return 0 if all(ran) else 1


if __name__ == "__main__":
    sys.exit(main())
