"""What `segment predict` writes for genomes. Training builds many kernels, so these are slow."""

import itertools
import re
from collections import defaultdict
from urllib.parse import unquote

import numpy as np
import pytest
from genomes import STOPS, as_fasta, as_gff3, make_genome, reverse_complement, row
from harness import DEVICES, report, segue
from test_insert import with_notes

pytestmark = pytest.mark.slow

DEVICE = ["--device", DEVICES[0]]
SMALL = ["--width", 16, "--layers", 1, "--batch", 4096, "--steps", 30, *DEVICE]
ODD_NAME = "a;b=c%41,é"


def train(folder, sequences, name, annotation):
    (folder / "train.fa").write_text(as_fasta(sequences))
    (folder / name).write_text(annotation, encoding="utf-8")
    files = "--input", folder / "train.fa", "--annotation", folder / name
    report("segment", "train", *files, "--out", folder / "model", *SMALL)


def predict(folder, out, *options):
    """Returns the rows, after checking that they can be read as an annotation."""
    model = folder / "model", "--input", folder / "test.fa", *DEVICE
    report("segment", "predict", *model, "--out", folder / out, *options)
    scores = report("segment", "eval", *model, "--annotation", folder / out, "--no-posteriors")
    assert (scores["accuracy"], scores["segment_f1"]) == (1, 1)
    return rows_of(folder / out)


def rows_of(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


@pytest.fixture(scope="module")
def gene_model(tmp_path_factory):
    """Its test has whole genes, and contigs that are cut from them anywhere."""
    folder = tmp_path_factory.mktemp("genes")
    sequences, genes = make_genome(1, {"train": 60})
    train(folder, sequences, "train.gff3", as_gff3(genes))
    sequences, genes = make_genome(2, {ODD_NAME: 12})
    whole = sequences[ODD_NAME]
    sequences |= {f"from{at}": whole[at : at + 700] for at in range(0, len(whole), 211)}
    sequences |= {"empty": "", "one": "A", "gap": "N" * 300}
    (folder / "test.fa").write_text(as_fasta(sequences), encoding="utf-8")
    return folder, sequences, genes


def test_genes_translate(gene_model):
    folder, sequences, genes = gene_model
    rows, parts, mrnas = predict(folder, "out.gff3"), defaultdict(list), {}
    for name, _, kind, start, end, score, strand, phase, attributes in rows:
        names = dict(item.split("=") for item in attributes.split(";"))
        if kind == "mRNA":
            mrnas[names["ID"]] = sequences[unquote(name)], strand, int(start), int(end), names
        elif kind == "CDS":
            assert 0 <= float(score) <= 1
            parts[names["Parent"]].append((int(start) - 1, int(end), int(phase)))
    for name, (bases, strand, start, end, names) in mrnas.items():
        cut = ["start_range" in names, "end_range" in names]
        assert cut == [start == 1, end == len(bases)]
        assert ("partial" in names) == any(cut)
        if strand == "-":
            parts[name].reverse()
            cut.reverse()
        coding = "N" * (-parts[name][0][2] % 3) if parts[name] else ""
        for begin, stop, phase in parts[name]:
            assert phase == -len(coding) % 3
            coding += bases[begin:stop] if strand == "+" else reverse_complement(bases[begin:stop])
        codons = re.findall("...", coding)
        assert not set(codons[:-1]) & set(STOPS)
        assert cut[0] or coding.startswith("ATG")
        assert cut[1] or (len(coding) % 3 == 0 and codons[-1] in STOPS)
    assert any(fields[2:4] == ["intron", "1"] for fields in rows)
    found = [sorted(part[:2] for part in listed) for listed in parts.values()]
    assert sum(gene.parts in found for gene in genes) >= len(genes) / 2


def test_bed_and_bedgraph(gene_model):
    folder, sequences, _ = gene_model
    segments = predict(folder, "out.bed", "--track", folder / "out.bedgraph")
    track = rows_of(folder / "out.bedgraph")
    for rows in (segments, track):
        ends = dict.fromkeys(sequences, 0)
        for name, begin, end, *_ in rows:
            assert ends[name] == int(begin) < int(end)
            ends[name] = int(end)
        assert ends == {name: len(bases) for name, bases in sequences.items()}
    assert all((a[0], a[3]) != (b[0], b[3]) for a, b in itertools.pairwise(track))
    in_gene = {name: np.zeros(len(bases)) for name, bases in sequences.items()}
    for name, begin, end, value in track:
        in_gene[name][int(begin) : int(end)] = float(value)
    # Each of a segment's positions has its label with at least the segment's probability.
    for name, begin, end, label, score, strand in segments:
        assert strand == ("." if label == "intergenic" else label[-1])
        values = in_gene[name][int(begin) : int(end)]
        assert (1 - values if strand == "." else values).min() >= int(score) / 1000 - 0.002
    assert max(int(fields[4]) for fields in segments) > 500


def test_a_model_without_the_tools_note(gene_model):
    folder = gene_model[0]
    bare = with_notes(folder / "model", folder / "bare", files=None)
    for model in (folder / "model", bare):
        files = "--input", folder / "test.fa", "--out", model.with_suffix(".gff3")
        report("segment", "predict", model, *files, "--no-posteriors", *DEVICE)
    assert rows_of(folder / "bare.gff3") == rows_of(folder / "model.gff3") != []


def test_an_unread_annotation_is_not_overwritten(gene_model):
    words = "predict", "model", "--input", "train.fa", "--annotation", "train.gff3"
    result = segue("segment", *words, "--out", "train.gff3", *DEVICE, status=1, cwd=gene_model[0])
    assert "would overwrite an input" in result.stderr


def test_labels_of_the_users_own(tmp_path):
    random, label = np.random.default_rng(0), "GC rich;é"
    bases = "".join("".join(random.choice(list(kind), 150)) for kind in ["ATATGC", "GCGCAT"] * 20)
    rows = "".join(row("s", at, at + 150, label) for at in range(150, len(bases), 300))
    train(tmp_path, {"s": bases}, "train.bed", rows)
    (tmp_path / "test.fa").write_text(as_fasta({"t": bases[:1500]}))
    rows = predict(tmp_path, "out.gff3", "--no-posteriors")
    assert {(fields[2], fields[5]) for fields in rows} == {("GC%20rich%3B%C3%A9", ".")}
    assert {fields[3] for fields in predict(tmp_path, "out.bed")} == {"background", label}
    with_notes(tmp_path / "model", tmp_path / "model", files=None)
    assert {fields[3] for fields in predict(tmp_path, "out.bed")} == {"0", "1"}
    assert {fields[2] for fields in predict(tmp_path, "out.gff3")} == {"1"}
