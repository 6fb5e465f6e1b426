#!/usr/bin/env python3
"""Trains one small transformer with Segue and with PyTorch, and compares their losses.

The model is causal and pre-norm, and learns a second-order Markov source. Both sides start from the
same weights, see the same batches, and use AdamW with clipping, warm-up and cosine decay. The
reference is PyTorch in float64 on the CPU. A longer run then compares Segue's precisions.
The status is 1 if a run strays by more than its tolerance.
"""

import argparse
import importlib
import json
import math
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from commands import Arrays, CommandError, output_of
from numpy.typing import NDArray
from tables import print_cells, print_heading

# As in train_transformer.c.
BATCH, LENGTH, VOCABULARY, WIDTH, BLOCKS, HEADS = 8, 32, 16, 64, 2, 2
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.1

STEPS = 100
TOLERANCE = {"fp32": 1e-4, "mixed": 1e-2}  # of each step's loss, relative
LONG_TOLERANCE = 1e-2  # of the mean loss over the last tenth of the longer run


def make_weights(random: np.random.Generator) -> Arrays:
    """By Segue's names, with values that float32 holds exactly."""
    weights = {
        "table": random.normal(0, 0.5, (VOCABULARY, WIDTH)),
        "positions": random.normal(0, 0.5, (LENGTH, WIDTH)),
    }
    layers = {"head": (WIDTH, VOCABULARY)}
    norms = ["norm"]
    for block in (f"block.{index}" for index in range(BLOCKS)):
        norms += [f"{block}.mix_norm", f"{block}.mlp_norm"]
        layers[f"{block}.mix.qkv"] = (WIDTH, 3 * WIDTH)
        layers[f"{block}.mix.out"] = (WIDTH, WIDTH)
        layers[f"{block}.mlp.up"] = (WIDTH, 4 * WIDTH)
        layers[f"{block}.mlp.down"] = (4 * WIDTH, WIDTH)
    for name, (rows, columns) in layers.items():
        weights[f"{name}.weight"] = random.normal(0, rows**-0.5, (rows, columns))
        weights[f"{name}.bias"] = np.zeros(columns)
    for name in norms:
        weights |= {f"{name}.scale": np.ones(WIDTH), f"{name}.shift": np.zeros(WIDTH)}
    return {name: values.astype(np.float32).astype(np.float64) for name, values in weights.items()}


def make_tokens(random: np.random.Generator, steps: int) -> NDArray[np.int32]:
    """[steps, 2, B, T]: the inputs, and the tokens that follow them."""
    last, earlier = random.normal(0, 1.5, (2, VOCABULARY, VOCABULARY))
    text = random.integers(VOCABULARY, size=(steps, BATCH, LENGTH + 1))
    for at in range(2, LENGTH + 1):
        logits = last[text[..., at - 1]] + earlier[text[..., at - 2]]
        text[..., at] = np.argmax(logits + random.gumbel(size=logits.shape), axis=-1)
    return np.stack([text[..., :-1], text[..., 1:]], axis=1).astype(np.int32)


def peer_loss(torch: Any, weights: dict[str, Any], inputs: Any, targets: Any) -> Any:
    functional = torch.nn.functional

    def dense(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(name: str, x: Any) -> Any:
        return functional.layer_norm(x, [WIDTH], weights[f"{name}.scale"], weights[f"{name}.shift"])

    x = weights["table"][inputs] + weights["positions"]
    for block in (f"block.{index}" for index in range(BLOCKS)):
        qkv = dense(f"{block}.mix.qkv", norm(f"{block}.mix_norm", x))
        heads = qkv.view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + dense(f"{block}.mix.out", mixed.transpose(1, 2).flatten(2))
        hidden = functional.gelu(dense(f"{block}.mlp.up", norm(f"{block}.mlp_norm", x)))
        x = x + dense(f"{block}.mlp.down", hidden)
    return functional.cross_entropy(dense("head", norm("norm", x)).flatten(0, 1), targets.flatten())


def share_of_peak(step: int) -> float:
    """Segue's default schedule."""
    warm_up = STEPS // 20
    if step < warm_up:
        return (step + 1) / warm_up
    return 0.1 + 0.9 * (1 + math.cos(math.pi * (step - warm_up) / (STEPS - warm_up))) / 2


def train_peer(torch: Any, initial: Arrays, tokens: NDArray[np.int32], dtype: Any) -> list[float]:
    weights = {
        name: torch.tensor(values, dtype=dtype, requires_grad=True)
        for name, values in initial.items()
    }
    groups = [
        {"params": [w for w in weights.values() if w.dim() > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [w for w in weights.values() if w.dim() == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_peak)
    losses = []
    for inputs, targets in torch.tensor(tokens[:STEPS], dtype=torch.long):
        loss = peer_loss(torch, weights, inputs, targets)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return losses


def worst_gap(losses: list[float], reference: list[float]) -> float:
    return float(np.max(np.abs(np.divide(losses, reference) - 1)))


def final_loss(losses: list[float]) -> float:
    return float(np.mean(losses[-math.ceil(len(losses) / 10) :]))


def loss_cells(losses: list[float]) -> list[str]:
    return [f"{losses[step]:.6f}" for step in (0, STEPS // 2 - 1, STEPS - 1)]


def print_runs(outputs: dict[tuple[str, str], str], reference: list[float]) -> bool:
    """Whether all are within their tolerances."""
    passed = True
    finals: dict[str, float] = {}
    for (device, asked), output in outputs.items():
        short, long = map(json.loads, output.splitlines())
        precision, gap = short["precision"], worst_gap(short["losses"], reference)
        final = final_loss(long["losses"])
        passed &= gap <= TOLERANCE[precision]
        passed &= abs(final / finals.setdefault(device, final) - 1) <= LONG_TOLERANCE
        cells = [
            f"Segue, {device}",
            precision if precision == asked else f"{precision} (no tensor cores)",
            *loss_cells(short["losses"]),
            f"{gap:.1e}",
            f"{final:.4f}",
            str(short["skipped"] + long["skipped"]),
        ]
        print_cells(cells)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of the built train_transformer")
    parser.add_argument("--devices", nargs="+", default=["vulkan", "opencl"])
    parser.add_argument("--precisions", nargs="+", choices=TOLERANCE, default=list(TOLERANCE))
    parser.add_argument("--long-steps", type=int, default=1000, help="of the longer run")
    options = parser.parse_args()

    random = np.random.default_rng(0)
    initial, tokens = make_weights(random), make_tokens(random, max(STEPS, options.long_steps))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        for name, values in initial.items():
            values.astype(np.float32).tofile(Path(folder) / name)
        tokens.tofile(Path(folder) / "tokens")
        lengths = str(STEPS), str(options.long_steps)
        runs = {
            (device, kind): pool.submit(output_of, options.program, device, kind, folder, *lengths)
            for device in options.devices
            for kind in options.precisions
        }
        torch = importlib.import_module("torch")
        torch.set_num_threads(1)
        reference = train_peer(torch, initial, tokens, torch.float64)
        single = train_peer(torch, initial, tokens, torch.float32)
        outputs = {key: run.result() for key, run in runs.items()}

    columns = ["trainer", "precision", "loss 1", f"loss {STEPS // 2}", f"loss {STEPS}"]
    columns += ["largest relative gap", f"final loss of {options.long_steps} steps", "skipped"]
    print_heading(columns, [])
    peer = f"PyTorch {torch.__version__}, CPU"
    print_cells([peer, "float64", *loss_cells(reference), "", "", ""])
    print_cells([peer, "fp32", *loss_cells(single), f"{worst_gap(single, reference):.1e}", "", ""])
    if not print_runs(outputs, reference):
        sys.exit("a run is outside its tolerance")


if __name__ == "__main__":
    try:
        main()
    except (CommandError, ImportError) as error:
        sys.exit(str(error))
