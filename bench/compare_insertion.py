#!/usr/bin/env python3
"""Times `segue bench insertion` beside the same model, objective and sampler in eager PyTorch.

Segue's time is a median, and PyTorch's the least of its runs. The speed-up is over PyTorch's
fastest type. With --model and --data, it instead checks that the two compute the same, and the
status is 1 if they do not.
"""

import argparse
import json
import math
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from commands import CommandError, json_of, output_of, run_bench
from insertion_peer import Model, Rows, Trainer, load_model, random_weights, torch
from tables import figure, print_cells, print_heading

Examples = tuple[list[list[int]], list[list[int]]]

EXAMPLES = 8192
TIMED_STEPS = 4  # between two waits for the device
TYPES = {"tf32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

EXACT_TOLERANCE = 1e-3  # in nats
ELBO_DRAWS, ELBO_ERRORS = 256, 5


def read_examples(path: Path, encode: Callable[[str], list[int]]) -> Examples:
    lines = [line.rpartition("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    return [encode(line[0]) for line in lines], [encode(line[2]) for line in lines]


def make_examples(tool: str, row: Any) -> Examples:
    """Of the same distribution as the benchmark's."""
    if row["model"]["max_prompt"]:
        with tempfile.TemporaryDirectory() as folder:
            output_of(tool, "insert", "task", "star-hard", f"--train={EXAMPLES}", "--out", folder)
            return read_examples(Path(folder) / "train.txt", lambda text: [*map(int, text.split())])
    random, most = np.random.default_rng(0), row["shape"][1]
    tokens = random.integers(row["model"]["vocabulary"], size=(EXAMPLES, most)).tolist()
    lengths = random.integers(most // 4, most + 1, size=EXAMPLES)
    return [[]] * EXAMPLES, [ids[:length] for ids, length in zip(tokens, lengths, strict=True)]


def least_ms(call: Callable[[], object], device: Any, budget_ms: int) -> float:
    """Of a first call, and of those that follow until the budget is spent."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < budget_ms:
        started = time.perf_counter()
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(1e3 * (time.perf_counter() - started))
    return min(times)


def batch_of(row: Any) -> int:
    """A step of Segue's takes as many sequences as fill its rows, so this is their mean."""
    return round(float(row["sequences_per_second"] * row["ms"]) / 1e3)


def time_peer(row: Any, prompts: Rows, targets: Rows, dtype: Any, budget_ms: int) -> float:
    batch, length = batch_of(row), row["shape"][1]
    device, trains = prompts.tokens.device, row["op"] == "train"
    # Sampling needs no master weights, so it is spared autocast's conversions.
    weights = {
        name: weight.to(device, torch.float32 if trains else dtype)
        for name, weight in random_weights(row["model"]).items()
    }
    assert sum(weight.numel() for weight in weights.values()) == row["model"]["parameters"]
    model = Model(row["model"], weights, dtype)
    if not trains:
        requests = prompts.take(np.arange(batch) % EXAMPLES)
        with torch.inference_mode():
            return least_ms(lambda: model.sample(requests, length, length), device, budget_ms)
    trainer = Trainer(model, prompts, targets, batch, row["draws"])

    def take_steps() -> None:
        for _ in range(TIMED_STEPS):
            trainer.step()

    return least_ms(take_steps, device, budget_ms) / TIMED_STEPS


def compare_speeds(options: argparse.Namespace) -> None:
    chosen = [f"--shape={shape}" for shape in options.shapes]
    rows = run_bench(options.segue, "insertion", options.device, *chosen)
    device = torch.device(options.peer)
    torch.set_float32_matmul_precision("high")
    # cuDNN's attention makes a new plan for each length, which costs far more than it saves.
    torch.backends.cuda.enable_cudnn_sdp(False)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    print(f"Segue on {rows[0]['device']}, {rows[0]['device_name']}", end="; ")
    print(f"PyTorch {torch.__version__} on {name}\n")
    columns = ["sequences", "Segue, ms", *(f"{kind}, ms" for kind in TYPES)]
    print_heading(["op", "shape", "B,T,L,W"], [*columns, "speed-up"])
    for row in rows:
        prompts, targets = (Rows.of(part, device) for part in make_examples(options.segue, row))
        times: list[float | None] = []
        for dtype in TYPES.values():
            try:
                times.append(time_peer(row, prompts, targets, dtype, options.budget))
            except RuntimeError as error:
                print(f"PyTorch failed in {dtype}: {error}", file=sys.stderr)
                times.append(None)
        best = min(filter(None, times), default=None)
        figures = map(figure, [row["ms"], *times, best and best / row["ms"]])
        labels = [row["op"], row["name"] or "", ",".join(map(str, row["shape"]))]
        print_cells([*labels, f"{batch_of(row):,}", *figures])


def peer_elbo(model: Model, prompt: list[int], target: list[int]) -> tuple[float, float]:
    """The mean over every step of ELBO_DRAWS draws, and its standard error."""
    prompts, targets = (Rows.of([ids], model.device) for ids in (prompt, target))
    steps = np.arange(len(target) + 1).repeat(ELBO_DRAWS)
    each = np.zeros_like(steps)
    scores = model.order_scores(prompts, targets).expand(len(steps), -1)
    terms, _ = model.draw_terms(prompts.take(each), targets.take(each), scores, steps)
    draws = terms.view(-1, ELBO_DRAWS).mean(0)
    return float(draws.mean()), float(draws.std()) / math.sqrt(ELBO_DRAWS)


def compare_results(options: argparse.Namespace) -> bool:
    def ask(command: str, *words: str | Path) -> Any:
        shared = ("--device", options.device, "--precision=fp32", "--json")
        return json_of(options.segue, "insert", command, options.model, *words, *shared)

    config, weights, notes = load_model(options.model)
    if notes["tokens"] != "spaces":
        sys.exit("the check reads only tokens that are separated by spaces")
    names = json.loads(notes["vocabulary"])
    exact = ask("score", "--data", options.data, "--exact")["scores"]
    prompts, targets = read_examples(options.data, lambda text: [*map(names.index, text.split())])
    device = torch.device(options.peer)
    model = Model(config, {name: w.to(device) for name, w in weights.items()}, torch.float32)
    examples = list(zip(prompts, targets, strict=True))

    gap = np.abs(np.subtract(exact, [model.exact_score(*example) for example in examples])).max()
    print(f"exact log-likelihoods of {len(exact)} lines: the largest gap is {gap:.1e} nats")
    agree = gap <= EXACT_TOLERANCE
    if config["order"] == "learned":
        elbos = ask("score", "--data", options.data, f"--draws={16 * ELBO_DRAWS}")["scores"]
        means, errors = np.transpose([peer_elbo(model, *example) for example in examples])
        gap = np.max(np.abs(means - elbos) / (errors + EXACT_TOLERANCE))
        print(f"ELBOs: the largest gap is {gap:.1f} standard errors")
        agree &= gap <= ELBO_ERRORS
    given = ("--prompts", options.data) if any(prompts) else (f"--count={len(prompts)}",)
    samples = ask("sample", "--greedy", *given)["samples"]
    own = model.sample(Rows.of(prompts, device), 0, config["max_length"], greedy=True)
    same = sum([names[token] for token in own[i]] == s["tokens"] for i, s in enumerate(samples))
    print(f"greedy samples: {same} of {len(samples)} are the same")
    return bool(agree and same == len(samples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segue", help="the path of the program")
    parser.add_argument("--device", default="auto", help="Segue's")
    parser.add_argument("--peer", default="cuda", help="PyTorch's device")
    parser.add_argument("--shapes", nargs="+", default=[], help="as `bench insertion` takes them")
    parser.add_argument("--budget", type=int, default=300, help="ms of PyTorch's timed runs")
    parser.add_argument("--model", type=Path, help="from `segue insert train`")
    parser.add_argument("--data", type=Path, help="a few short lines for it")
    options = parser.parse_args()
    if bool(options.model) != bool(options.data):
        parser.error("--model and --data go together")
    torch.manual_seed(0)
    if not options.model:
        compare_speeds(options)
    elif not compare_results(options):
        sys.exit("Segue and PyTorch disagree")


if __name__ == "__main__":
    try:
        main()
    except CommandError as error:
        sys.exit(str(error))
