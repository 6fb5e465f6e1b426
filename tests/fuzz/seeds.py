"""Small, sound files of every kind that Segue reads."""

import gzip
import json
import shutil
import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "tool"))

import genomes  # noqa: E402
import pretrained  # noqa: E402

RULES = ("confidence", "calibrated", "patience")
KINDS = ("single", "patience", "thresholds", "no-recall")


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(), *rows])


def save(files):
    for name, contents in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        if name.endswith(".npy"):
            np.save(name, contents)
        else:
            Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def arrays(random):
    problem = {
        "emission": random.normal(size=(2, 5, 3)),
        "duration": random.normal(size=(2, 3)).astype("f4"),
        "transition": np.zeros((3, 3), "f2"),
        "lengths": np.array([5, 3]),
        "start": np.zeros((2, 5, 3), "f4"),
        "segments": np.array(
            [[0, 0, 2, 1], [0, 2, 4, 0], [0, 4, 5, 2], [1, 0, 2, 0], [1, 2, 3, 1]]
        ),
    }
    np.savez("problem.npz", **problem)
    np.savez_compressed("problem_compressed.npz", **problem)
    types = ("<f2", ">f4", "<f8", "i1", ">i2", "<u4", ">i8", "<u8", "?")
    values = np.arange(24).reshape(2, 3, 4)
    return {
        **{f"problem/{name}.npy": array for name, array in problem.items()},
        **{f"array{i}.npy": values.astype(kind, order="CF"[i % 2]) for i, kind in enumerate(types)},
        "known/labels.npy": np.full((2, 5), -1),
        "signal.npy": random.normal(size=(2, 5, 2)),
        "edges.npy": np.tile(np.linspace(-1, 1, 4), (2, 1)),
        "measure.npy": np.ones((2, 3, 3)),
        "tokens.npy": random.integers(12, size=(3, 7)),
        "lengths.npy": np.array([7, 0, 3]),
        "pixels.npy": np.zeros((1, *pretrained.IMAGE), "f4"),
        "mask.npy": np.tri(3, 7, 3, dtype=int),
    }


def curves():
    rows = [(n, x / 4, round(np.tanh(x / 4 + n), 3)) for n in range(3) for x in range(-3, 4)]
    plain = table("curve field moment", rows)
    points = "".join(f"{x:+E},{y:+E}\n" for _, x, y in rows[:4])
    return {
        "curves.csv": plain,
        "curves_untidy.csv": "Sample 7\n\n" + plain.replace(",", ";").replace(".", ","),
        "curves_spaced.csv": "# " + table("field moment", [row[1:] for row in rows], " "),
        "curves_units.csv": ("curve\tfield\tmoment\n" + table("- T A", rows, "\t")).encode(
            "utf-16"
        ),
        "curves.csv.gz": gzip.compress(plain.encode(), mtime=0),
        "curves.frc": "MicroMag 2900/3900 Data File\nFirst-order reversal curves\n\n"
        + f"+2.0E+05,+7.0E-09\n\n{points}\n" * 2
        + "MicroMag 2900/3900 Data File ends\n",
    }


def cascades(random):
    first = {"cost": 0.1, "parent": -1, "transition": [[0.5, 0.5]]}
    later = [{"cost": 0.2, "parent": n, "transition": [[1, 0], [0.25, 0.75]]} for n in (0, 1)]
    problem = {"losses": [0, 1], "nodes": [first, *later]}
    edges = {"edge_costs": [[0, 0.1, None], [0, 0, 0.3], [0, 0, 0]]}
    answers, sureness = random.integers(2, size=(60, 2)), random.random((60, 2)).round(2)
    log = np.stack([answers, sureness, answers == 1, np.tile([1, 4], (60, 1))], axis=2)
    names = [("cat", "dog")[a] for a in answers.flat]
    rows = list(
        zip(names[::2], sureness[:, 0], names[1::2], sureness[:, 1], ["dog"] * 60, strict=True)
    )
    header = "pred0 conf0 correct0 cost0 pred1 conf1 correct1 cost1"
    return {
        "solve_line.json": json.dumps(problem | {"topology": "line"}, indent=0),
        "solve_tree.json": json.dumps(problem | {"topology": "tree"}, indent=0),
        "solve_skip.json": json.dumps(problem | {"topology": "skip"} | edges, indent=0),
        "log.npy": log,
        "log_numbers.csv": table(header, log.reshape(60, 8)[:6]),
        "log_names.csv": table("pred_1 conf_1 pred_2 conf_2 label", rows[:6]),
        "long_log.csv": table("pred0 conf0 pred1 conf1 label", rows),
    }


def exits(random):
    logits, labels = random.normal(size=(60, 3, 4)).round(1), random.integers(4, size=60)
    rows = [(n, exit, labels[n], *logits[n, exit]) for n in range(3) for exit in range(3)]
    return {
        "logits.npy": logits.astype("f4"),
        "classes.npy": labels,
        "exits.csv": table("sample exit label logit_0 logit_1 logit_2 logit_3", rows),
        "exits_unnamed.csv": table("Exit label p0 p1 p2 p3", [row[1:] for row in rows], "\t"),
        "shares.csv": "exit,label,p0,p1\n0,1,0.25,0.75\n1,1,0,1\n",
        "labels.csv": table("sample label", [(n, labels[n]) for n in (2, 0, 1)]),
        "labels_bare.csv": "1\n0\n3\n",
    }


def lines():
    return {
        "lines.txt": "un\tone two\ndeux é\ttwo\n\nnone none one\n",
        "molecules.smi": "smiles name\nCC(=O)Cl acid\nc1cc[nH]c1%12Br\n",
        "stars.txt": "1 2 2 3 4 2 1 3\t1 2 2 3\n0 1 1 5 0 5\t0 1 1 5\n",
        "maze.txt": "#####\n#...#\n#.#.#\n#...#\n#####\n",
        "walks.txt": "1,1 3,3\t1,1 1,2 1,3 2,3 3,3\n3,1 1,1\t3,1 2,1 1,1\n",
        "pattern.option": "one _ two _",
    }


def segments():
    sequences, genes = genomes.make_genome(1, {"chr1": 2, "chr2": 1})
    rows = [
        ("ab"[n // 8], n % 8 / 2, n * 7 % 5 / 4, n * 3 % 7, ("rest", "walk", "run")[n // 3 % 3])
        for n in range(16)
    ]
    tagged = "New B-place\nYork I-place\nis O\n\nAnn B-person\nleft O\n"
    unusual = genomes.gff_row("chr2", "region", 0, 90, "+", "ID=r;Is_circular=true")
    unusual += genomes.gff_row("chr2", "intron", 0, 20, "-", "Parent=x")
    unusual += genomes.gff_row("chr2", "CDS", 20, 50, "-", "Parent=x;ID=a;pseudo=false")
    unusual += genomes.gff_row("chr2", "CDS", 26, 59, "-", "Parent=x;ID=b")
    return {
        "genome.fa": genomes.as_fasta(sequences),
        "tiny.fa": "; two\r\n>chr1 one\r\nACGTN acgt\r\nRY\r\n>chr2\r\nGGATCC\r\n",
        "tiny.bed": "chr1\t1\t5\tpeak\n",
        "genes.gff3": genomes.as_gff3(genes),
        "genes_gtf.gff3": genomes.as_gtf(genes),
        "genes_unusual.gff3": genomes.as_gtf(genes, stop_rows=False) + unusual,
        "genes.bed": genomes.as_bed12(genes),
        "genes_labels.bed": genomes.as_labels(genes),
        "signal.csv": table("subject time x y label", rows),
        "signal_bare.csv": "".join(f"{x} {y} {label}\n" for _, _, x, y, label in rows),
        "signal_predicted.csv": table("id t x y state pred", [(*r, r[-1]) for r in rows], ";"),
        "segments.csv": "record,begin,end,label\nb,0,8,run\na,0,3,rest\na,3,8,'=walk\n",
        "text.conll": tagged,
        "text_bioes.conll": "-DOCSTART- O\n\n" + tagged.replace("I-", "E-").replace("B-pe", "S-pe"),
        "text_numbered.conll": "# one\nid\tword\tpos\ttag\n1\tNew\tN\tB-place\n2\tYork\tN\t_\n",
        "region.option": "a:1-1,000",
        "columns.option": "x,4",
        "shape.option": "2,100,8,4",
        "size.option": "1.5GiB",
        "list.option": "0.2,0.5,1",
        "edge.option": "0,1,0.5",
        "device.option": "opencl:00112233-4455-6677-8899-aabbccddeeff",
    }


def models(segue):
    for path in TESTS.rglob("*_v1*"):
        shutil.copy(path, f"{path.parent.name}-{path.name}")
    for architecture in pretrained.CONFIGS:
        pretrained.Model(architecture).save(Path(architecture), "F16")
    pretrained.Model("bert").save(Path("shards"), "BF16", shards=2)
    for kind in KINDS:
        segue(
            f"cascade fit long_log.csv --costs 1,4 --lambda .9 --policy {kind} --out cascade-{kind}"
        )
    for topology in ("tree", "skip"):
        segue(f"cascade solve solve_{topology}.json --out cascade-{topology}")
    for rule in RULES:
        log = "--logits logits.npy --labels classes.npy"
        segue(f"exit fit {log} --lambda .9 --rule {rule} --out early_exit-{rule}")
    small = "--steps 1 --width 8 --layers 1 --durations 2"
    segue(f"segment train --input signal.csv {small} --out signal.model")
    segue(f"segment train --input genome.fa --annotation genes.gff3 {small} --out genome.model")


def write(segue):
    """Writes them all in the current folder. `segue` runs a command of the tool there."""
    random = np.random.default_rng(1)
    save(arrays(random) | curves() | cascades(random) | exits(random) | lines() | segments())
    models(segue)
