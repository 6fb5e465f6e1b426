"""Reading genomes. `segment check` compares what is read with the expected labels, in plain BED."""

import gzip
import itertools
import random
import re

import pytest
from genomes import (
    Gene,
    as_bed12,
    as_fasta,
    as_gff3,
    as_gtf,
    as_labels,
    gff_row,
    make_genome,
    row,
)
from harness import report, segue

SEQUENCES, GENES = make_genome(1, {"Chr1": 12, "Chr2": 8})
FASTA, GFF3, LABELS = as_fasta(SEQUENCES), as_gff3(GENES), as_labels(GENES)
GTF = as_gtf(GENES)
BLANK = ">s\n" + "C" * 1000


@pytest.fixture
def command(tmp_path):
    def save(name, content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    def make(annotation, *options, name="a.gff3", fasta=FASTA, expected=LABELS):
        fasta_name = "g.fa.gz" if name.endswith(".gz") else "g.fa"
        files = "--input", save(fasta_name, fasta), "--annotation", save(name, annotation)
        return "segment", "check", save("expected.bed", expected), *files, *options

    return make


@pytest.fixture
def expect(command):
    def check(*arguments, unknown=0, **files):
        scores = report(*command(*arguments, **files))
        assert (scores["accuracy"], scores["segment_f1"]) == (1, 1)
        assert scores["positions"] - scores["known_positions"] == unknown
        return scores

    return check


@pytest.fixture
def complaint(command):
    return lambda *arguments, **files: segue(*command(*arguments, **files), status=1).stderr


def cds(attributes, *parts, strand="+"):
    return "".join(gff_row("s", "CDS", *part, strand, attributes) for part in parts)


def labels(*parts, strand="+"):
    return as_labels([Gene("s", strand, parts)])


def shuffled(text):
    lines = text.splitlines(keepends=True)
    return "".join(random.Random(0).sample(lines, len(lines)))


ANNOTATIONS = {
    "a.gff3": GFF3,
    "shuffled.GFF": shuffled(GFF3),
    "with_sequences.gff3": f"{GFF3}##FASTA\n{FASTA}",
    "spaces.gff3": GFF3.replace("\t", "  "),
    "a.gff3.bgz": gzip.compress(GFF3.encode()),
    "a.gtf": GTF,
    "ncbi.gtf": re.sub(r'"t\d+"', '"unknown_transcript_1"', GTF),
    "ucsc.gtf": re.sub(r'"g\d+"', '"one_symbol"', GTF),
    "genemark.gtf": re.sub(r"(Chr\d)", r"\1 of a test", GTF),
    "jgi.gff": re.sub(r'gene_id ("g\d+").*', r"name \1; proteinId 7", GTF),
    "groups.gff": re.sub(r'gene_id "(g\d+)".*', r"\1", GTF),
    "pseudogene.gff3": GFF3 + gff_row("Chr1", "CDS", 0, 60, "+", "ID=x;Parent=y;pseudo=true"),
    "pasted.gtf": GTF.replace(" ", "\N{NO-BREAK SPACE}"),
    "without_stops.gtf": as_gtf(GENES, stop_rows=False),
    "a.bed": as_bed12(GENES) + row("Chr1", 0, 90, "noncoding", 0, ".", 0, 0, 0, 1, 90, 0),
}


@pytest.mark.parametrize("name", ANNOTATIONS)
def test_each_format_gives_the_same_genes(expect, name):
    scores = expect(ANNOTATIONS[name], name=name)
    assert scores["coding_exon_f1"] == 1
    exons = sum(scores["by_label"][f"coding{strand}"]["segments"] for strand in "+-")
    assert exons == sum(len(gene.parts) for gene in GENES)


def test_files_as_people_save_them(expect):
    def saved(text, line_end):
        """In several members, as bgzip writes, one of which ends within a line's end."""
        data = ("\ufeff" + text.replace("\n", line_end)).encode()
        cut = data.index(b"\r", 200) + 1
        return gzip.compress(data[:cut]) + gzip.compress(data[cut:])

    untidy = {
        name: "nRy" + bases[3:].lower().replace("t", "u") for name, bases in SEQUENCES.items()
    }
    fasta = "\n; a > comment\n" + as_fasta(untidy).replace("\n", " \n\n").replace(">C", "> C")
    gtf = "#!comment\n\n" + as_gtf(GENES, stop_rows=False).rstrip()
    for line_end in ("\r\n", "\r"):
        expect(saved(gtf, line_end), name="a.gtf.gz", fasta=saved(fasta, line_end))


def test_lines_longer_than_a_block(expect):
    annotation = cds("Note=" + "x" * 300_000 + ";Parent=t", (10, 40), (399_000, 399_030))
    expect(annotation, fasta=">s\n" + "C" * 400_000, expected=labels((10, 40), (399_000, 399_030)))


def test_blocks_that_line_ends_shorten(expect):
    fasta = "\ufeff>s\r\n" + ("C" * 60 + "\r\n") * 10_000 + ">t\r\nC"
    scores = expect(cds("ID=a", (10, 40)), fasta=fasta, expected=labels((10, 40)))
    assert (scores["records"], scores["positions"]) == (2, 600_001)


def test_the_longest_isoform_counts_or_else_the_first(expect):
    rows = "".join(gff_row("s", "mRNA", 0, 999, "+", f"ID={name};Parent=g") for name in "abc")
    rows += cds("Parent=a", (320, 350)) + cds("Parent=c,b", (100, 130))
    rows += cds("Parent=c", (300, 330)) + cds("Parent=b", (200, 230))
    expect(rows, fasta=BLANK, expected=labels((100, 130), (300, 330)))


def test_no_intron_joins_trans_spliced_parts(expect):
    rows = cds("ID=a;Parent=g;exception=trans-splicing", (100, 190), (800, 890))
    expected = labels((100, 190)) + labels((400, 430)) + labels((800, 890))
    expect(rows + cds("ID=b", (400, 430)), fasta=BLANK, expected=expected)


def test_isoforms_are_known_by_their_sites(expect):
    rows = cds("Parent=a", (100, 130), (200, 290)) + cds("Parent=b", (100, 130), (400, 430))
    expect(rows, fasta=BLANK, expected=labels((100, 130), (200, 290)))


def test_one_mrna_may_have_several_cds_or_an_id_on_each_row(expect):
    rows = cds("ID=x;Parent=a", (160, 190), (200, 290)) + cds(
        "ID=y;Parent=a", (100, 190), (200, 260)
    )
    rows += cds("ID=1;Parent=b", (500, 530)) + cds("ID=2;Parent=b", (600, 630))
    expected = labels((100, 190), (200, 260)) + labels((500, 530), (600, 630))
    expect(rows, fasta=BLANK, expected=expected)


def test_the_rest_of_an_overlapped_gene_is_unknown(command, expect):
    rows = cds("ID=short", (290, 350), strand="-") + cds("ID=long", (100, 130), (200, 299))
    rows += cds("ID=touching", (70, 100))
    files = {"fasta": BLANK, "expected": labels((70, 100)) + labels((100, 130), (200, 299))}
    expect(rows, unknown=51, **files)
    assert "overlapping longer ones: 1" in segue(*command(rows, **files)).stderr


def test_genes_cut_by_an_end(expect, complaint):
    rows = gff_row("s", "intron", 0, 50, "+", "Parent=a") + cds("Parent=a", (50, 80))
    expected = row("s", 0, 50, "intron+") + labels((50, 80))
    expect(rows, fasta=BLANK, expected=expected)
    for last, label in (((1100, 1130), "intron-"), ((990, 1020), "coding-")):
        cut = rows + cds("Parent=b", (900, 930), last, strand="-")
        ending = labels((900, 930), strand="-") + row("s", 930, 1000, "intron-")
        files = {"fasta": BLANK, "expected": expected + ending + row("s", 990, 1000, label)}
        assert f"a.gff3, line 4: the end, {last[1]}, is past that of s" in complaint(cut, **files)
        expect(cut, "--clip", **files)
        expect(cut + gff_row("s", "region", 0, 1000, "+", "Is_circular=true"), **files)


def test_a_gene_across_a_circles_origin(expect):
    rows = gff_row("s", "region", 0, 1000, "+", "Is_circular=true") + cds("ID=b", (400, 430))
    rows += cds("ID=a", (800, 830), (910, 1000), (0, 60), (100, 130))
    expected = labels((0, 60), (100, 130)) + labels((400, 430)) + labels((800, 830), (910, 1000))
    expect(rows, fasta=BLANK, expected=expected)


def test_a_record_within_an_intron(expect):
    rows = GFF3 + gff_row("s", "intron", 0, 1000, "-", "Parent=a")
    expect(rows, fasta=FASTA + BLANK, expected=LABELS + row("s", 0, 1000, "intron-"))


@pytest.mark.parametrize("seed", range(4))
def test_the_later_of_overlapping_labels_wins(expect, seed):
    draw = random.Random(seed)
    stretches = [
        (begin, begin + 2 * draw.randint(1, 60) + 1, draw.choice(["a b", "c", "d"]))
        for begin in draw.sample(range(0, 860, 2), 25)
    ]
    painted = ["background"] * 1000
    for begin, end, label in sorted(stretches):
        painted[begin:end] = [label] * (end - begin)
    runs = [list(run) for _, run in itertools.groupby(range(1000), painted.__getitem__)]
    expected = "".join(row("s", run[0], run[-1] + 1, painted[run[0]]) for run in runs)
    files = {"fasta": BLANK, "expected": expected}
    assert "coding_exon_f1" not in expect(
        "".join(row("s", *stretch) for stretch in stretches), name="a.bed", **files
    )
    gff = "".join(gff_row("s", kind.replace(" ", "%20"), *span) for *span, kind in stretches)
    expect(gff + gff_row("s", "region", 0, 1000), "--feature", "a b,c,d", **files)


def test_rows_without_names_and_rows_that_touch(expect):
    rows = "chrom start end\ns 10 20\ns 20 30\ns 25 40\ns 50 50\n"
    expected = row("s", 10, 20, "feature") + row("s", 20, 40, "feature")
    scores = expect(rows, name="a.bed", fasta=BLANK, expected=expected)
    assert scores["by_label"]["feature"]["segments"] == 2


def test_an_annotation_of_more_than_the_fasta(expect, complaint):
    fasta = as_fasta({"Chr1": SEQUENCES["Chr1"]})
    line = GFF3[: GFF3.index("Chr2")].count("\n") + 1
    message = complaint(GFF3, fasta=fasta)
    assert f"a.gff3, line {line}: " in message
    assert "no sequence 'Chr2'" in message
    expect(GFF3, "--clip", fasta=fasta)
    expect(GFF3, "--records", "Chr1", fasta=fasta)
    expect(GFF3, "--records", "Chr1, Chr2")


def test_a_record_without_rows_is_empty_only_if_short(expect):
    expect(GFF3, fasta=FASTA + ">empty\n>short\n" + "A" * 900)
    expect(GFF3, fasta=FASTA + ">long\n" + "A" * 90_000, unknown=90_000)


@pytest.mark.parametrize("name", ["chr2", "2"])
def test_names_that_nearly_match(complaint, name):
    assert f"'{name}', but has 'Chr2'" in complaint(GFF3.replace("Chr2", name), "--clip")


def test_names_that_do_not_match_at_all(complaint):
    assert "line 2: " in complaint(GFF3.replace("Chr", "NC_"), "--clip")


BED12 = ["s", 10, 100, "g", 0, "+", 20, 90, 0, 2, "30,30", "0,60"]


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.gff3", "s\ttest\tCDS\t1\t9\n", "9 columns, but this one has 5"),
        ("a.gff3", gff_row("s", "CDS", 0, "1e3"), "the end is '1e3'"),
        ("a.gff3", gff_row("s", "CDS", 0, "9" * 30), "the end is '999"),
        ("a.gff3", gff_row("s", "CDS", -1, 9), "counts from 1"),
        ("a.gff3", gff_row("s", "gene", 20, 9), "before the start"),
        ("a.gtf", gff_row("s", "CDS", 0, 9, "."), "strand"),
        ("a.bed", row("s", 1, 9), "expected 12 columns"),
        ("a.bed", row("s", -1, *BED12[2:]), "the start is '-1'"),
        ("a.bed", row(*BED12[:7], 101, *BED12[8:]), "thick"),
        ("a.bed", row(*BED12[:9], 3, *BED12[10:]), "is missing"),
        ("a.bed", row(*BED12[:9], 1, *BED12[10:]), "more blocks"),
        ("a.bed", row(*BED12[:11], "0,61"), "block 2 goes past"),
    ],
)
def test_malformed_rows(complaint, name, bad, cause):
    good = row(*BED12) if name == "a.bed" else cds("ID=a", (10, 40))
    message = complaint(f"# note\r\n{good}{bad}", name=name, fasta=BLANK)
    assert f"{name}, line 3: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("fasta", "cause"),
    [
        (">s\nACGT\n>t\nAC\n>s again\nA\n", "g.fa, line 5: line 1 has the name 's' too"),
        (">s\nACGT\n>\nAC\n", "g.fa, line 3: the header has no name"),
        (">s\nACGT\n>t\nAC\nMKLV\n", "g.fa, line 5: 'L' in column 3"),
        (">s\nACGT\n+\nIIII\n", "g.fa, line 3: '+'"),
        (">s\nACGT\n@t\nACGT\n", "g.fa, line 3: '@'"),
        ("\nACGT\n", "g.fa, line 2: expected a FASTA header"),
        ("\n\n", "has no sequence"),
        (">s\nACGT\n".encode("utf-16"), "zero byte"),
        (gzip.compress(FASTA.encode())[:-100], "g.fa: unexpected end of file"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_malformed_sequences(complaint, fasta, cause):
    assert cause in complaint(cds("ID=a", (0, 3)), fasta=fasta)


def test_annotations_without_what_is_needed(complaint):
    assert "no coding gene" in complaint(gff_row("Chr1", "tRNA", 0, 70))
    assert "no row of the kind 'repeat'" in complaint(GFF3, "--feature", "gene,repeat")
    assert "must end in" in complaint(GFF3, name="a.gbk")
    assert "'peak', but genes are needed" in complaint(GFF3, expected=row("Chr1", 0, 9, "peak"))
    peaks = "".join(row("Chr1", n, n + 1, f"peak{n}") for n in range(300))
    assert "keep the first three columns" in complaint(peaks, name="a.bed")
