"""The jobs that growth.py measures.

Each writes its inputs in the current folder, and returns command lines. The last one is measured.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

Lines = list[str]
random = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    prepare: Callable[[int], Lines]
    power: int = 1  # of the size, by which the job itself grows


def write(path: str, lines: Iterable[str]) -> None:
    Path(path).write_text("".join(line + "\n" for line in lines))


def save(**arrays: ArrayLike) -> None:
    for name, array in arrays.items():
        np.save(name, array)


def cascade(command: str, rows: int, models: int = 3, classes: int = 5) -> Lines:
    labels = random.integers(classes, size=(rows, 1))
    sure = random.random((rows, models))
    answers = (labels + (random.random((rows, models)) > sure)) % classes
    write(
        "log.csv",
        ["label," + ",".join(f"pred{m},conf{m},cost{m}" for m in range(models))]
        + [
            f"class{label}," + ",".join(f"class{a[m]},{s[m]:.4f},{m + 1}" for m in range(models))
            for label, a, s in zip(labels[:, 0], answers, sure, strict=True)
        ],
    )
    fit = "cascade fit log.csv --out policy --lambda 0.9"
    return {
        "fit": [fit],
        "eval": ["cascade eval log.csv --plot plot.svg"],
        "replay": [fit + " --policy single", "cascade replay log.csv --policy policy"],
    }[command]


def solve(nodes: int, losses: int) -> Lines:
    rows = [random.dirichlet(np.ones(losses), losses if node else 1) for node in range(nodes)]
    listed = [{"cost": 0.001, "transition": each.tolist()} for each in rows]
    problem = {"topology": "skip", "losses": random.random(losses).tolist(), "nodes": listed}
    write("problem.json", [json.dumps(problem)])
    return ["cascade solve problem.json"]


def exits(command: str, samples: int, count: int = 3, classes: int = 4, csv: bool = False) -> Lines:
    labels = random.integers(classes, size=samples)
    logits = random.normal(size=(samples, count, classes)).astype(np.float32)
    logits[np.arange(samples), :, labels] += 1
    if not csv:
        save(logits=logits, labels=labels)
        return [f"exit {command} --logits logits.npy --labels labels.npy"]
    write(
        "logits.csv",
        ["sample,exit,label," + ",".join(f"logit_{c}" for c in range(classes))]
        + [
            f"s{s},{e},{labels[s]}," + ",".join(map(str, logits[s, e]))
            for e in range(count)
            for s in range(samples)
        ],
    )
    return [f"exit {command} --logits logits.csv"]


def curves(count: int, points: int, predicts: bool = False) -> Lines:
    def rows(number: int) -> Lines:
        x = np.sin(np.linspace(0, 9, points)) * random.uniform(0.2, 1)
        return [f"{number},{value:.5f},{np.tanh(2 * value):.5f}" for value in x]

    write("curves.csv", ["curve,x,y"] + [row for number in range(count) for row in rows(number)])
    data = "--data curves.csv --x x --y y --curve curve --start low --draw-loops loops.svg"
    fit = f"pal fit --out model --cells 8 {data}"
    return [fit, f"pal predict model --out out.csv {data}"] if predicts else [fit]


def insertion(command: str, lines: int, vocabulary: int = 20, length: int = 4) -> Lines:
    tokens = random.permutation(lines * length).reshape(lines, length) % vocabulary
    write("lines.txt", (" ".join(f"t{token}" for token in line) for line in tokens))
    sizes = "--width 16 --layers 1 --heads 1 --hidden 16 --batch 4 --order uniform"
    train = f"insert train --data lines.txt --out model --steps 1 {sizes}"
    return {
        "train": [train],
        "score": [train, "insert score model --data lines.txt --draws 1"],
        "sample": [train, f"insert sample model --count {lines} --max-length 4 --json"],
        "check": ["insert check lines.txt --data lines.txt"],
    }[command]


def segment(command: str, data: str, out: str) -> Lines:
    train = f"segment train {data} --out model --steps 1 --width 8 --layers 1 --durations 4"
    train += " --batch 256"
    track = "track.bedgraph" if out.endswith("gff3") else "track.csv"
    return {
        "train": [train],
        "eval": [train, f"segment eval model {data} --out {out} --track {track} --plot plot.svg"],
        "check": [f"segment check {out} {data}"],
    }[command]


def genome(command: str, records: int, genes: int) -> Lines:
    """Each gene has two exons, and 300 bases to itself."""
    gene = "C" * 60 + "ATG" + "GCA" * 20 + "GT" + "A" * 56 + "AG" + "GCA" * 20 + "TAA" + "C" * 54
    write("genome.fa", (f">c{record}\n" + "\n".join([gene] * genes) for record in range(records)))
    parts = ("mRNA", 61, 246, "ID"), ("CDS", 61, 123, "Parent"), ("CDS", 184, 246, "Parent")
    write(
        "genes.gff3",
        (
            f"c{r}\t.\t{kind}\t{300 * g + first}\t{300 * g + last}\t.\t+\t0\t{key}=t{r}.{g}"
            for r in range(records)
            for g in range(genes)
            for kind, first, last, key in parts
        ),
    )
    out = "genes.gff3" if command == "check" else "out.gff3"
    return segment(command, "--input genome.fa --annotation genes.gff3", out)


def text(command: str, sentences: int, words: int = 8, labels: int = 3) -> Lines:
    def sentence() -> str:
        tokens = random.integers(sentences * words // 2, size=words)
        return "".join(f"w{t} " + (f"B-L{t % labels}\n" if t % 7 else "O\n") for t in tokens)

    write("text.conll", (sentence() for _ in range(sentences)))
    return segment(command, "--input text.conll", "text.conll" if command == "check" else "o.conll")


def signal(command: str, rows: int, columns: int = 2, each: int = 10**9) -> Lines:
    values = random.normal(size=(rows, columns)).round(2)
    write(
        "signal.csv",
        ["trial,label," + ",".join(f"x{column}" for column in range(columns))]
        + [f"r{r // each},l{r // 5 % 3}," + ",".join(map(str, values[r])) for r in range(rows)],
    )
    return segment(command, "--input signal.csv --record-column trial", "out.csv")


def encode(sequences: int, layers: int = 1) -> Lines:
    width = 16
    sizes = {"vocab_size": 50, "n_positions": 8, "n_embd": width, "n_layer": layers, "n_head": 1}
    shapes = {"wte.weight": [50, width], "wpe.weight": [8, width]}
    parts = {"ln_1": [1], "ln_2": [1], "attn.c_attn": [1, 3], "attn.c_proj": [1, 1]}
    parts |= {"mlp.c_fc": [1, 4], "mlp.c_proj": [4, 1]}
    named = {f"h.{layer}.{name}": part for layer in range(layers) for name, part in parts.items()}
    for name, part in (named | {"ln_f": [1]}).items():
        shapes[name + ".weight"] = [width * size for size in part]
        shapes[name + ".bias"] = [width * part[-1]]
    header, end = {}, 0
    for name, shape in shapes.items():
        begin, end = end, end + 4 * int(np.prod(shape))
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}
    head = json.dumps(header).encode()
    Path("model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + bytes(end))
    write("config.json", [json.dumps(sizes | {"model_type": "gpt2"})])
    save(ids=random.integers(50, size=(sequences, 8)))
    return ["encode . --tokens ids.npy --out hidden.npy"]


def crf(command: str, sequences: int, length: int) -> Lines:
    """A packed batch, with a segment to weigh at every position."""
    Path("problem").mkdir()
    sequence, begin = np.divmod(np.arange(sequences * length), length)
    arrays: dict[str, ArrayLike] = {
        "emission": random.normal(size=(sequences * length, 3)).astype(np.float32),
        "duration": np.zeros((3, 3)),
        "transition": np.zeros((3, 3)),
        "lengths": np.full(sequences, length),
        "segments": np.stack([sequence, begin, begin + 1, begin % 3], 1),
    }
    save(**{f"problem/{name}": array for name, array in arrays.items()})
    return [f"crf {command} problem --out out"]


def library(name: str) -> Callable[[int], Lines]:
    return lambda size: [f"library {name} {size}"]


CALIBRATED = "fit --out policy --lambda 0.9 --rule calibrated"
CASES = {
    case.name: case
    for case in (
        Case("cascade solve: nodes", 6, lambda n: solve(n, 32), power=2),
        Case("cascade solve: losses", 32, lambda n: solve(4, n), power=3),
        Case("cascade fit: rows", 2000, lambda n: cascade("fit", n)),
        Case("cascade fit: models", 3, lambda n: cascade("fit", 500, n), power=2),
        Case("cascade eval: rows", 1000, lambda n: cascade("eval", n)),
        Case("cascade replay: rows, classes", 5000, lambda n: cascade("replay", n, 2, n // 2)),
        Case("exit score: samples", 50000, lambda n: exits("score --calibrate", n)),
        Case("exit score: samples of a table", 5000, lambda n: exits("score", n, csv=True)),
        Case("exit score: classes of a table", 5000, lambda n: exits("score", 3, 2, n, csv=True)),
        Case("exit fit: samples", 10000, lambda n: exits(CALIBRATED, n)),
        Case("exit fit: exits", 6, lambda n: exits(CALIBRATED, 2000, n)),
        Case("exit eval: samples", 2000, lambda n: exits("eval --rule t-tamer --rule patience", n)),
        Case("pal fit: samples", 1000, lambda n: curves(10, n // 10)),
        Case("pal predict: curves", 500, lambda n: curves(n, 10, predicts=True)),
        Case("insert train: lines", 30000, lambda n: insertion("train", n)),
        Case("insert train: vocabulary", 10000, lambda n: insertion("train", n, n)),
        Case("insert score: lines", 500, lambda n: insertion("score", n)),
        Case("insert sample: samples", 500, lambda n: insertion("sample", n)),
        Case("insert check: lines, vocabulary", 20000, lambda n: insertion("check", n, n)),
        Case("segment check: contigs", 5000, lambda n: genome("check", n, 1)),
        Case("segment check: genes", 5000, lambda n: genome("check", 1, n)),
        Case("segment check: sentences", 5000, lambda n: text("check", n)),
        Case("segment check: words of a sentence", 40000, lambda n: text("check", 1, n)),
        Case("segment train: sentences", 2000, lambda n: text("train", n)),
        Case("segment train: labels", 8, lambda n: text("train", 100, labels=n), power=2),
        Case("segment train: columns", 400, lambda n: signal("train", 200, n)),
        Case("segment eval: contigs", 40, lambda n: genome("eval", n, 1)),
        Case("segment eval: genes", 40, lambda n: genome("eval", 1, n)),
        Case("segment eval: sentences", 1000, lambda n: text("eval", n)),
        Case("segment eval: rows", 10000, lambda n: signal("eval", n)),
        Case("segment eval: recordings", 2000, lambda n: signal("eval", 5 * n, each=5)),
        Case("encode: sequences", 1000, encode),
        Case("encode: layers", 100, lambda n: encode(1, n)),
        Case("crf decode: short sequences", 10000, lambda n: crf("decode", n, 4)),
        Case("crf posterior: segments", 50000, lambda n: crf("posterior", 1, n)),
        Case("a stream: pushes", 100, library("stream")),
        Case("a graph: nodes", 2000, library("chain")),
        Case("training: parameters", 1000, library("parameters")),
        Case("weights saved and loaded: tensors", 3000, library("tensors")),
    )
}
