#!/usr/bin/env python3
"""Prepares Banking77 and a pretrained BERT for multi_exit.py.

DATA holds train.csv and test.csv, from github.com/PolyAI-LDN/task-specific-datasets. OUT gets the
folder `model`, and PART_tokens.npy, PART_lengths.npy and PART_labels.npy for the parts train, fit
and test. The fit rows are held out of train.csv. Each part is shuffled, as the files are sorted by
class. The model is in float16, and keeps only the tokens that occur, renumbered.

It needs huggingface_hub, safetensors and tokenizers 1.0 or later.
"""

import argparse
import csv
import importlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOKEN_TABLE = "embeddings.word_embeddings.weight"

Rows = list[tuple[list[int], str]]


def model_file(model: str, name: str) -> Path:
    if Path(model).is_dir():
        return Path(model) / name
    return Path(importlib.import_module("huggingface_hub").hf_hub_download(model, name))


def read_rows(path: Path, tokenizer: Any, random: np.random.Generator) -> Rows:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = [
            (tokenizer.encode(row["text"]).ids, row["category"]) for row in csv.DictReader(file)
        ]
    return [rows[index] for index in random.permutation(len(rows))]


def save_part(stem: Path, rows: Rows, used: NDArray[Any], classes: list[str]) -> None:
    lengths = np.array([len(ids) for ids, _ in rows], np.int16)
    tokens = np.zeros((len(rows), lengths.max()), np.uint16)
    for row, (ids, _) in zip(tokens, rows, strict=True):
        row[: len(ids)] = np.searchsorted(used, ids)
    np.save(f"{stem}_tokens.npy", tokens)
    np.save(f"{stem}_lengths.npy", lengths)
    np.save(f"{stem}_labels.npy", np.array([classes.index(name) for _, name in rows], np.int16))
    print(f"{stem.name}: {len(rows)} rows of {lengths.mean():.1f} tokens, at most {lengths.max()}")


def save_model(model: str, folder: Path, used: NDArray[Any]) -> None:
    safetensors = importlib.import_module("safetensors.numpy")
    tensors = {
        name: (array[used] if name.endswith(TOKEN_TABLE) else array).astype(np.float16)
        for name, array in safetensors.load_file(model_file(model, "model.safetensors")).items()
        if array.dtype.kind == "f" and "pooler." not in name
    }
    config = json.loads(model_file(model, "config.json").read_text())
    folder.mkdir(exist_ok=True)
    safetensors.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": len(used)}, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--fit-rows", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    tokenizers = importlib.import_module("tokenizers")
    settings = tokenizers.Tokenizer.from_file(str(model_file(arguments.model, "tokenizer.json")))
    settings.padding = None
    tokenizer = settings.compile()
    random = np.random.default_rng(arguments.seed)
    train = read_rows(arguments.data / "train.csv", tokenizer, random)
    test = read_rows(arguments.data / "test.csv", tokenizer, random)
    used = np.unique([token for ids, _ in train + test for token in ids])
    classes = sorted({name for _, name in train})

    arguments.out.mkdir(parents=True, exist_ok=True)
    parts = {"train": train[arguments.fit_rows :], "fit": train[: arguments.fit_rows], "test": test}
    for name, rows in parts.items():
        save_part(arguments.out / name, rows, used, classes)
    save_model(arguments.model, arguments.out / "model", used)


if __name__ == "__main__":
    main()
