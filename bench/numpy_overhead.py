"""What a NumPy call adds to the C call and its copies.

The baseline writes to tensors that exist already, calls the library and reads the results, through
bare function pointers with their arguments prepared. The two take turns.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import segue
from segue._binding import converter, ffi, lib

Arrays = dict[str, Any]
SHAPES = {"tiny": (1, 8, 3, 3), "text": (64, 128, 8, 9)}


def bare(
    context: segue.Context,
    function: str,
    inputs: Arrays,
    outputs: Arrays,
    arrange: Callable[[Arrays, Arrays], list[Any]],
) -> Callable[[], None]:
    sources, targets = (
        {name: context.tensor(array, array.dtype) for name, array in arrays.items()}
        for arrays in (inputs, outputs)
    )
    keep: list[Any] = [sources, targets]
    address = getattr(lib, f"segue_{function}")
    given = zip(ffi.typeof(address).args[1:], arrange(sources, targets), strict=True)
    arguments = [ffi.NULL if each is None else converter(c)(each, "", keep) for c, each in given]
    steps = [
        *((lib.segue_tensor_write, transfer(sources[name], inputs[name])) for name in inputs),
        (address, (context.pointer, *arguments)),
        *((lib.segue_tensor_read, transfer(targets[name], outputs[name])) for name in outputs),
    ]

    def run() -> None:
        for step, values in steps:
            if step(*values):
                raise RuntimeError(f"{function} failed, with {keep}")

    return run


def transfer(tensor: segue.Tensor, array: Any) -> tuple[Any, ...]:
    return tensor.pointer, ffi.from_buffer(array), array.nbytes


def compare(title: str, calls: list[Callable[[], object]], seconds: float) -> None:
    times: list[list[float]] = [[] for _ in calls]
    for call in calls * 3:
        call()
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    in_c, in_numpy = 1000 * np.median(times, axis=1)
    print(f"| {title} | {in_c:.3f} | {in_numpy:.3f} | {in_numpy - in_c:.3f} |", flush=True)


def compare_shape(context: segue.Context, shape: str, seconds: float) -> None:
    batch, length, durations, labels = SHAPES[shape]
    random = np.random.default_rng(0)
    scores: Arrays = {
        "emission": random.standard_normal((batch, length, labels), np.float32),
        "duration": random.standard_normal((durations, labels), np.float32) / 10,
        "transition": random.standard_normal((labels, labels), np.float32) / 10,
    }
    total = {"log_z": np.empty(batch)}
    in_c = bare(context, "semicrf_logz", scores, total, lambda i, o: [i, o["log_z"]])
    compare(f"{shape}, log Z", [in_c, lambda: segue.SemiCRF(**scores).log_z()], seconds)

    outputs = total | {name: np.empty_like(array) for name, array in scores.items()}
    in_c = bare(
        context,
        "semicrf_marginals",
        scores,
        outputs,
        lambda i, o: [i, None, o["log_z"], {name: o[name] for name in scores}],
    )
    compare(f"{shape}, marginals", [in_c, lambda: segue.SemiCRF(**scores).marginals()], seconds)

    signal = scores["emission"]
    edges = np.tile(np.linspace(-3, 3, 17, dtype=np.float32), (labels, 1))
    measure = np.ones((labels, 16, 16), np.float32)
    inputs = {"signal": signal, "edges": edges, "measure": measure}
    outputs = {"output": np.empty_like(signal)}
    in_c = bare(context, "pal_apply", inputs, outputs, lambda i, o: [i, o["output"]])
    compare(f"{shape}, PAL", [in_c, lambda: segue.PAL(edges, measure)(signal)], seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--shape", choices=SHAPES, action="append")
    parser.add_argument("--seconds", type=float, default=0.4, help="for each row")
    options = parser.parse_args()
    context = segue.Context(options.device)
    segue.set_default_context(context)
    print(f"{context.device.id}, {context.device.name}; median ms\n")
    print("| call | C | NumPy | added |\n| --- | --- | --- | --- |")
    for shape in options.shape or SHAPES:
        compare_shape(context, shape, options.seconds)


if __name__ == "__main__":
    main()
