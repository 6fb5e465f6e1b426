#!/usr/bin/env python3
"""Checks segue.torch against flash-semicrf, and times the two from PyTorch on a CUDA device.

flash-semicrf has a non-commercial licence, so it is not a dependency: install it or put it on
PYTHONPATH. Without CUDA it runs in plain PyTorch, and only the check is made.
"""

import argparse
import dataclasses
import importlib
import itertools
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from compare_semicrf import CASES, Case, peer_arrays
from flash_peer import PRECISIONS, Worker
from tables import figure, print_cells, print_heading

torch = importlib.import_module("torch")
st = importlib.import_module("segue.torch")

# The peer's scan is sequential, and its work for a position only grows with the length.
PEER_POSITIONS = 300
TOLERANCE = 2e-4
SECONDS_FOR_REPEATS = 0.25
CHANGING_SHAPES = 8
COLUMNS = ("Segue", "speed-up", "deferred errors", "`none`", "ragged", "through the host")

Step = Callable[[], object]


def random_leaf(*shape: int, device: str, scale: float = 1.0, dtype: Any = None) -> Any:
    """Normal scores that take a gradient."""
    return (scale * torch.randn(shape, device=device)).to(dtype).requires_grad_()


def difference_from_peer(device: str, by_duration: bool) -> float:
    """The largest, in log Z, its gradients and the best score, for a ragged batch."""
    peer = importlib.import_module("flash_semicrf.streaming").semi_crf_streaming_forward
    batch, positions, durations, labels = 3, 50, 8, 5
    torch.manual_seed(0)
    emission, start, end = (random_leaf(batch, positions, labels, device=device) for _ in range(3))
    duration = random_leaf(durations, labels, device=device)
    transition = random_leaf(*[durations] * by_duration, labels, labels, device=device)
    leaves = [emission, start, end, duration, transition]
    lengths = torch.tensor([positions, 17, 31], device=device)
    weights = torch.tensor([1.0, -0.5, 2.0], device=device)

    # The peer lets the first segment follow any label. In `initial` that cannot vary by duration.
    links = transition.log_softmax(-2) if by_duration else transition
    sums = torch.nn.functional.pad(emission.double().cumsum(1), (0, 0, 1, 0))
    theirs = (sums, links, duration, lengths, durations)
    ours = {"start": start, "end": end, "lengths": lengths}
    initial = None if by_duration else links.logsumexp(0)
    totals = [
        st.semicrf_log_z(emission, duration, links, initial=initial, **ours),
        peer(*theirs, "log", start, end),
    ]
    found = [
        [total, *torch.autograd.grad((total * weights).sum(), leaves, retain_graph=True)]
        for total in totals
    ]
    if not by_duration:
        with torch.no_grad():
            best = st.semicrf_decode(emission, duration, links, initial=links.amax(0), **ours)
            found[0].append(best.score)
            found[1].append(peer(*theirs, "max", start, end))
    gaps = [(a - b).detach().abs().max() for a, b in zip(*found, strict=True)]
    return float(torch.stack(gaps).max())


def agrees_with_peer(device: str) -> bool:
    """Prints the differences."""
    agrees = True
    for by_duration, shape in enumerate(["[C,C]", "[K,C,C]"]):
        difference = difference_from_peer(device, bool(by_duration))
        agrees &= difference <= TOLERANCE
        print(f"With a transition {shape}, results differ by {difference:.1e}", file=sys.stderr)
    return agrees


def training_step(case: Case, reduction: str = "mean", share: float | None = None) -> Step:
    """Loss and backward. With `share`, in bfloat16 under a mask, on that share of the length."""
    batch, positions, durations, labels = case.shape
    options = {}
    if share:
        positions = round(share * positions)
        lengths = torch.linspace(positions, positions // 2, batch, device="cuda")
        options["mask"] = torch.arange(positions, device="cuda") < lengths[:, None]
    dtype = torch.bfloat16 if share else torch.float32
    leaves = [
        random_leaf(batch, positions, labels, device="cuda", dtype=dtype),
        random_leaf(durations, labels, device="cuda", scale=0.1),
        random_leaf(labels, labels, device="cuda", scale=0.1),
    ]
    segment = (torch.arange(positions, device="cuda") // (durations // 2)).repeat(batch, 1)
    tags = torch.randint(labels, (batch, positions), device="cuda").gather(1, segment)
    boundaries = segment.diff(prepend=segment[:, :1]).bool()

    def step() -> None:
        for leaf in leaves:
            leaf.grad = None
        loss = st.semicrf_loss(*leaves, tags, boundaries, reduction=reduction, **options)
        (loss.mean() if loss.dim() else loss).backward()

    return step


def median_ms(steps: Sequence[Step], scope: Callable[[], Any] = nullcontext) -> float:
    """Takes the steps in turn, each until the GPU is idle."""
    for step in steps:
        step()
    torch.cuda.synchronize()
    seconds: list[float] = []
    for step in itertools.cycle(steps):
        started = time.perf_counter()
        with scope():
            step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
        if len(seconds) >= CHANGING_SHAPES and sum(seconds) > SECONDS_FOR_REPEATS:
            break
    return 1e3 * sorted(seconds)[len(seconds) // 2]


def time_shared(case: Case) -> list[float]:
    """The times on shared memory, in the order of the columns."""
    step = training_step(case)
    shares = [1 - index / (4 * CHANGING_SHAPES) for index in range(CHANGING_SHAPES)]
    return [
        median_ms([step]),
        median_ms([step], st.deferred_errors),
        median_ms([training_step(case, "none")]),
        median_ms([training_step(case, share=share) for share in shares]),
    ]


def time_in_model() -> None:
    """Prints the time of a tagger's step, which shows what waiting for errors costs."""
    batch, positions, durations, labels = CASES[0].shape
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    encoder = torch.nn.Sequential(
        torch.nn.TransformerEncoder(layer, 4), torch.nn.Linear(512, labels)
    )
    encoder, crf = encoder.cuda(), st.SemiCRF(labels, durations).cuda()
    x = torch.randn(batch, positions, 512, device="cuda")
    tags = torch.randint(labels, (batch, positions), device="cuda")
    boundaries = torch.ones_like(tags, dtype=torch.bool)

    def with_softmax() -> None:
        torch.nn.functional.cross_entropy(encoder(x).flatten(0, 1), tags.flatten()).backward()

    def with_crf() -> None:
        crf(encoder(x), tags, boundaries).backward()

    times = [median_ms([with_softmax]), median_ms([with_crf])]
    times.append(median_ms([with_crf], st.deferred_errors))
    print_heading([], ["a tagger with cross-entropy", "with the Semi-CRF", "with deferred errors"])
    print_cells(list(map(figure, times)))
    print()


def shortened(case: Case) -> Case:
    """As the peer is timed."""
    batch, positions, durations, labels = case.shape
    shape = (batch, min(positions, PEER_POSITIONS), durations, labels)
    return dataclasses.replace(case, shape=shape)


def compare(cases: Sequence[Case], compile_seconds: float) -> bool:
    """Returns whether everything could be measured, and the two libraries agree."""
    deadline = time.monotonic() + compile_seconds
    workers = {
        case: [
            Worker(case.name, peer_arrays(shortened(case)), each, ["grad"]) for each in PRECISIONS
        ]
        for case in cases
    }
    complete = agrees_with_peer("cuda")
    for worker in itertools.chain(*workers.values()):
        worker.await_compilation(deadline)
    theirs = {case: [worker.measure().ms for worker in workers[case]] for case in cases}
    ours = {case: time_shared(case) for case in cases}
    time_in_model()
    st.use_device("opencl", "cuda")

    print_heading(["shape", "B, T, K, C"], ["flash-semicrf", *COLUMNS])
    for case in cases:
        scale = case.shape[1] / shortened(case).shape[1]
        peer_ms = min((scale * ms["grad"] for ms in theirs[case] if ms), default=None)
        complete &= peer_ms is not None
        ms, *others = *ours[case], median_ms([training_step(case)])
        figures = map(figure, [peer_ms, ms, peer_ms and peer_ms / ms, *others])
        print_cells([case.name + "*" * (scale > 1), ", ".join(map(str, case.shape)), *figures])
    print(f"\nMilliseconds. In rows marked *, the peer's is scaled from T = {PEER_POSITIONS}.")
    return complete


def main() -> int:
    """Returns the exit status: 1 if a figure is missing or the results disagree."""
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", choices=names, default=names)
    parser.add_argument(
        "--compile-seconds", type=float, default=150, help="how long to wait for Triton"
    )
    options = parser.parse_args()
    if not torch.cuda.is_available():
        return 0 if agrees_with_peer("cpu") else 1
    cases = [case for case in CASES if case.name in options.shapes]
    return 0 if compare(cases, options.compile_seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
