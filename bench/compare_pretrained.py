#!/usr/bin/env python3
"""Compares `segue encode` with the transformers library, in float32 on the CPU.

A MODEL is a folder, or a name on the Hugging Face Hub. With none, the four architectures are built
at full size with seeded weights, and nothing is downloaded. The error is the norm of the difference
over the norm of transformers' result, without padding. The exit status is 1 if one is too large.
"""

import argparse
import importlib
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import CommandError, json_of
from numpy.typing import NDArray
from tables import print_cells, print_heading

ARCHITECTURES = ("bert", "distilbert", "gpt2", "vit")
TOLERANCES = {"fp32": 1e-4, "mixed": 1e-2}
OPTIONS = {
    "input_ids": "--tokens",
    "attention_mask": "--mask",
    "token_type_ids": "--token-types",
    "pixel_values": "--pixels",
}
# Layers that add to the residual stream. Were they as strong as the others, every position would
# end with the same state, which would hide most mistakes.
OUTPUTS = ("output.dense", "out_lin", "lin2", "c_proj", "o_proj", "fc2")

Inputs = dict[str, NDArray[Any]]


@dataclass
class Subject:
    name: str
    model: Any
    folder: Path | None  # None until a seeded model is saved


@dataclass
class Outcome:
    cell: str
    passed: bool


def load(transformers: Any, torch: Any, name: str) -> Subject:
    folder = Path(name)
    if not folder.is_dir():
        files = ["config.json", "model.safetensors"]
        hub = importlib.import_module("huggingface_hub")
        folder = Path(hub.snapshot_download(name, allow_patterns=files))
    return Subject(name, transformers.AutoModel.from_pretrained(folder).to(torch.float32), folder)


def build(transformers: Any, torch: Any, architecture: str) -> Subject:
    """The default configurations are those of the base models. The weights are left unset."""
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(architecture))
    return Subject(f"{architecture}, seeded", model.to_empty(device="cpu"), None)


def seed_weights(torch: Any, model: Any, seed: int) -> None:
    """Unlike a new model's, these make attention uneven, and every bias and scale matter."""
    generator = torch.Generator().manual_seed(seed)
    for path, module in model.named_modules():
        for name, parameter in module.named_parameters(recurse=False):
            is_scale = isinstance(module, torch.nn.LayerNorm) and name == "weight"
            deviation = 0.1 if parameter.dim() == 1 else 0.008 if path.endswith(OUTPUTS) else 0.04
            parameter.data.normal_(float(is_scale), deviation, generator=generator)
    for name, buffer in model.named_buffers():
        buffer.copy_(torch.arange(buffer.shape[-1]) if name.endswith("position_ids") else 0)


def draw_inputs(config: Any, batch: int, length: int, seed: int) -> Inputs:
    random = np.random.default_rng(seed)
    if config.model_type == "vit":
        shape = (batch, config.num_channels, *np.broadcast_to(config.image_size, 2))
        return {"pixel_values": random.uniform(-1, 1, shape).astype(np.float32)}
    lengths = np.linspace(length, (length + 1) // 2, batch).astype(np.int64)
    inputs = {
        "input_ids": random.integers(config.vocab_size, size=(batch, length)),
        "attention_mask": (np.arange(length) < lengths[:, None]).astype(np.int64),
    }
    if config.model_type == "bert":
        inputs["token_type_ids"] = random.integers(config.type_vocab_size, size=(batch, length))
    return inputs


def encode(tool: str, arguments: list[str | Path], device: str, precision: str) -> NDArray[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "hidden.npy"
        options = ["--device", device, "--precision", precision, "--json"]
        summary = json_of(tool, "encode", *arguments, "--out", out, *options)
        if summary["precision"] != precision:
            raise CommandError(f"{device} has no tensor cores")
        return np.asarray(np.load(out), dtype=np.float64)


def compare(torch: Any, subject: Subject, options: argparse.Namespace) -> list[Outcome]:
    """One outcome for each device and precision."""
    inputs = draw_inputs(subject.model.config, options.batch, options.length, options.seed)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        if subject.folder is None:
            seed_weights(torch, subject.model, options.seed)
            subject.model.save_pretrained(scratch)
        arguments: list[str | Path] = [subject.folder or scratch]
        for name, array in inputs.items():
            np.save(Path(scratch) / name, array)
            arguments += [OPTIONS[name], Path(scratch) / f"{name}.npy"]
        runs = [
            (precision, pool.submit(encode, options.tool, arguments, device, precision))
            for device in options.devices
            for precision in options.precisions
        ]
        with torch.no_grad():
            tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
            expected = subject.model.eval()(**tensors).last_hidden_state.numpy()
        real = inputs.get("attention_mask", np.ones(expected.shape[:2])) == 1
        outcomes = []
        for precision, run in runs:
            try:
                difference = run.result()[real] - expected[real]
            except CommandError as failure:
                print(failure, file=sys.stderr)
                outcomes.append(Outcome("failed", False))
                continue
            error = float(np.linalg.norm(difference) / np.linalg.norm(expected[real]))
            passed = error <= TOLERANCES[precision]
            outcomes.append(Outcome(f"{error:.1e}" + ("" if passed else ", too large"), passed))
        return outcomes


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the segue executable")
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--devices", nargs="+", default=["auto"])
    parser.add_argument("--precisions", nargs="+", default=["fp32"], choices=TOLERANCES)
    parser.add_argument("--batch", type=int, default=2, help="sequences or images")
    parser.add_argument("--length", type=int, default=100, help="the others have down to half")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=4, help="models at once, and runs of each")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        torch, transformers = map(importlib.import_module, ("torch", "transformers"))
    except ImportError as error:
        sys.exit(f"{error}; pip install torch transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Making a model changes global settings, so only the rest is done in threads.
    subjects = [load(transformers, torch, name) for name in options.models]
    subjects = subjects or [build(transformers, torch, name) for name in ARCHITECTURES]
    columns = [f"{device}, {name}" for device in options.devices for name in options.precisions]
    print(f"transformers {transformers.__version__}, PyTorch {torch.__version__}\n")
    print_heading(["model"], columns)
    passed = True
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = pool.map(lambda subject: compare(torch, subject, options), subjects)
        for subject, row in zip(subjects, rows, strict=True):
            print_cells([subject.name, *(each.cell for each in row)])
            passed &= all(each.passed for each in row)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
