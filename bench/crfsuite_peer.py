#!/usr/bin/env python3
"""Trains CRFsuite (python-crfsuite) on a folder's train.conll, chooses its penalties on dev.conll
and scores test.conll, with `segue segment check`, in the tables of compare_segmenters.py.

It has the segmenter's features of each token. In place of an encoder, it also has the words and
shapes of two neighbours on each side.
"""

import argparse
import importlib
import itertools
import re
import tempfile
import time
from pathlib import Path

from commands import json_of
from compare_segmenters import Report, print_scores

PENALTIES = list(itertools.product((0.0, 0.05, 0.3), (0.001, 0.01, 0.1)))
NEIGHBOURS = (-2, -1, 1, 2)
SHAPE_LETTERS = 8

Sentence = list[list[str]]


def read_sentences(path: Path) -> list[Sentence]:
    """A token and its tag on each line."""
    rows = (line.split() for line in path.read_text(encoding="utf-8").split("\n"))
    return [list(group) for is_token, group in itertools.groupby(rows, bool) if is_token]


def kind_of(letter: str) -> str:
    """As in tools/segue/segment/spelling.c."""
    if letter.isalpha():
        return "X" if letter.isupper() else "x"
    return "9" if "0" <= letter <= "9" else letter if letter.isascii() else "~"


def spell(token: str) -> list[str]:
    """The word, its two shapes, and then its prefixes and suffixes."""
    word, shape = token.lower(), "".join(map(kind_of, token))
    brief = re.sub(r"(.)\1+", r"\1", shape)
    features = [f"word={word}", f"shape={shape[:SHAPE_LETTERS]}", f"brief={brief[:SHAPE_LETTERS]}"]
    features += [f"prefix={word[:n]}" for n in range(1, min(4, len(word)))]
    return features + [f"suffix={word[-n:]}" for n in range(1, min(5, len(word)))]


def features_of(sentence: Sentence) -> list[list[str]]:
    """For each token."""
    spelt = [spell(row[0]) for row in sentence]
    return [
        ["bias", *own]
        + [
            f"{step}:{feature}"
            for step in NEIGHBOURS
            for feature in (spelt[at + step][:3] if 0 <= at + step < len(spelt) else ["none"])
        ]
        for at, own in enumerate(spelt)
    ]


def score(tool: str, model: Path, data: Path) -> Report:
    """Of the model's tags for a file."""
    tagger = importlib.import_module("pycrfsuite").Tagger()
    tagger.open(str(model))
    predictions = model.with_suffix(".conll")
    with predictions.open("w", encoding="utf-8") as file:
        for sentence in read_sentences(data):
            for row, tag in zip(sentence, tagger.tag(features_of(sentence)), strict=True):
                print(row[0], tag, sep="\t", file=file)
            print(file=file)
    report: Report = json_of(tool, "segment", "check", predictions, "--input", data, "--json")
    return report


def main() -> None:
    """Runs the peer."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tool", default="build/release/tools/segue/segue")
    arguments = parser.parse_args()
    trainer = importlib.import_module("pycrfsuite").Trainer(verbose=False)
    for sentence in read_sentences(arguments.folder / "train.conll"):
        trainer.append(features_of(sentence), [row[-1] for row in sentence])
    with tempfile.TemporaryDirectory() as folder:
        trials: list[tuple[float, Path, float]] = []
        for c1, c2 in PENALTIES:
            model = Path(folder) / f"{len(trials)}.crfsuite"
            trainer.set_params(
                {"c1": c1, "c2": c2, "max_iterations": 100, "feature.possible_transitions": True}
            )
            began = time.perf_counter()
            trainer.train(str(model))
            seconds = time.perf_counter() - began
            f1 = score(arguments.tool, model, arguments.folder / "dev.conll")["segment_f1"]
            print(f"c1 {c1}, c2 {c2}: segment F1 {100 * f1:.1f} on dev", flush=True)
            trials.append((f1, model, seconds))
        _, model, seconds = max(trials)
        report = score(arguments.tool, model, arguments.folder / "test.conll")
    print()
    print_scores({"CRFsuite": [report | {"training_seconds": seconds}]})


if __name__ == "__main__":
    main()
