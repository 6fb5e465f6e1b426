"""Times flash-semicrf 0.2.0 on a CUDA device.

Triton compiles for many seconds for each shape, so each problem and precision gets a process and
all of them compile at once. They are then timed one by one, with the GPU otherwise idle. A crash or
a hang loses only that process's numbers.
"""

import importlib
import multiprocessing
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from commands import Arrays

PRECISIONS = ("float32", "float64")
MOST_REPEATS = 7
SECONDS_FOR_REPEATS = 0.5
SECONDS_FOR_TIMING = 60.0
SOFT_MASK = -1e4  # the peer has no exact -inf


@dataclass
class Measurement:
    """What one process found. An operation that failed has no time."""

    ms: dict[str, float] = field(default_factory=dict)
    logz: list[float] = field(default_factory=list)


def _operations(torch: Any, arrays: Arrays, precision: str) -> dict[str, Callable[[], Any]]:
    forward = importlib.import_module("flash_semicrf.streaming").semi_crf_streaming_forward

    def upload(values: Any, dtype: str = "float32") -> Any:
        return torch.tensor(values, dtype=getattr(torch, dtype), device="cuda", requires_grad=True)

    scores = {name: np.maximum(values, SOFT_MASK) for name, values in arrays.items()}
    batch, positions, _ = scores["emission"].shape
    prefix_sums = np.pad(scores["emission"].cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    inputs = {
        "cum_scores": upload(prefix_sums, precision),
        "transition": upload(scores["transition"]),
        "duration_bias": upload(scores["duration"]),
    }
    # Given only one of the two, the peer leaves Triton for a much slower path.
    if "start" in scores or "end" in scores:
        for name in ("start", "end"):
            inputs[f"proj_{name}"] = upload(scores.get(name, np.zeros_like(scores["emission"])))
    lengths = torch.full((batch,), positions, dtype=torch.long, device="cuda")

    def total(semiring: str) -> Any:
        return forward(**inputs, lengths=lengths, K=len(scores["duration"]), semiring=semiring)

    def inference(semiring: str) -> Any:
        with torch.no_grad():
            return total(semiring)

    return {
        "logz": lambda: inference("log"),
        "decode": lambda: inference("max"),
        "grad": lambda: torch.autograd.grad(total("log").sum(), list(inputs.values())),
    }


def _median_ms(torch: Any, operation: Callable[[], Any]) -> float:
    seconds: list[float] = []
    while len(seconds) < MOST_REPEATS and sum(seconds) < SECONDS_FOR_REPEATS:
        started = time.perf_counter()
        operation()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return 1e3 * statistics.median(seconds)


def _serve(parent: Connection, name: str, arrays: Arrays, precision: str, ops: list[str]) -> None:
    # The peer warns on every call once a second shape has used Triton's cache.
    warnings.filterwarnings("ignore", message="Triton cache may be stale")
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    operations = _operations(torch, arrays, precision)
    found = Measurement()
    compiled = []
    for op in ops:
        try:
            result = operations[op]()
            torch.cuda.synchronize()
        except Exception as error:  # noqa: BLE001 - Triton's errors share no narrower base
            print(f"flash-semicrf, {name}, {op}: {error}", file=sys.stderr)
            continue
        compiled.append(op)
        if op == "logz":
            found.logz = result.tolist()
    torch.cuda.empty_cache()

    parent.send("compiled")
    parent.recv()
    found.ms = {op: _median_ms(torch, operations[op]) for op in compiled}
    parent.send(found)


class Worker:
    """A process that starts compiling at once, and times its operations when asked."""

    def __init__(self, name: str, arrays: Arrays, precision: str, ops: Sequence[str]) -> None:
        self._name = f"{name}, {precision}"
        spawner = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawner.Pipe()
        self._process = spawner.Process(
            target=_serve, args=(theirs, self._name, arrays, precision, list(ops)), daemon=True
        )
        self._process.start()
        theirs.close()

    def await_compilation(self, deadline: float) -> None:
        """Gives the process up if it is not ready by `deadline`, on time.monotonic's clock."""
        self._receive(max(0.0, deadline - time.monotonic()))

    def measure(self) -> Measurement:
        """Times the operations, and ends the process."""
        if not self._process.is_alive():
            return Measurement()
        self._pipe.send("time")
        found = self._receive(SECONDS_FOR_TIMING)
        self._stop()
        return found if isinstance(found, Measurement) else Measurement()

    def _receive(self, seconds: float) -> object:
        try:
            if self._pipe.poll(seconds):
                return self._pipe.recv()
            cause = "took too long"
        except (EOFError, OSError):
            cause = "crashed"
        print(f"flash-semicrf, {self._name}: {cause}", file=sys.stderr)
        self._stop()
        return None

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()
