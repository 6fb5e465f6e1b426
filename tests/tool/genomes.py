"""Generated genomes, and their genes in each format. Coordinates count from 0, ends exclusive."""

import itertools
from dataclasses import dataclass

import numpy as np

STOPS = ("TAA", "TAG", "TGA")
CODONS = ("GCT", "GAA", "AAG", "GAT", "CTC", "TTC", "GGA", "CCA", "TCC", "AAC")


@dataclass
class Gene:
    record: str
    strand: str
    parts: list  # coding, with the stop codon, from left to right


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def make_genome(seed, genes_in_each):
    """Returns the sequences by name, and the genes."""
    random = np.random.default_rng(seed)

    def noise(least, most, letters="ACGT"):
        return "".join(random.choice(list(letters), random.integers(least, most)))

    sequences, genes = {}, []
    for record, count in genes_in_each.items():
        bases = noise(100, 200)
        for _ in range(count):
            coding = "".join(["ATG", *random.choice(CODONS, 100), random.choice(STOPS)])
            cuts = random.choice([60, 121, 182, 240], random.integers(4), replace=False)
            edges = [0, *sorted(cuts), len(coding)]
            pieces = []
            for begin, end in itertools.pairwise(edges):
                pieces += [f"GTAAG{noise(50, 80, 'ATTTC')}TGCAG", coding[begin:end]]
            strand, pieces = random.choice(["+", "-"]), pieces[1:]
            if strand == "-":
                pieces = [reverse_complement(piece) for piece in reversed(pieces)]
            ends = list(itertools.accumulate(map(len, pieces), initial=len(bases)))
            genes.append(Gene(record, strand, list(zip(ends[::2], ends[1::2], strict=True))))
            bases += "".join(pieces) + noise(100, 300)
        sequences[record] = bases
    return sequences, genes


def as_fasta(sequences):
    return "".join(
        f">{name} of a test\n" + "".join(f"{s[at : at + 70]}\n" for at in range(0, len(s), 70))
        for name, s in sequences.items()
    )


def row(*fields):
    return "\t".join(map(str, fields)) + "\n"


def gff_row(record, kind, begin, end, strand="+", attributes="."):
    return row(record, "test", kind, begin + 1, end, ".", strand, ".", attributes)


def without_stop_codon(gene):
    """Returns the parts, and the codon."""
    (first, first_end), (last, end) = gene.parts[0], gene.parts[-1]
    if gene.strand == "+":
        return [*gene.parts[:-1], (last, end - 3)], (end - 3, end)
    return [(first + 3, first_end), *gene.parts[1:]], (first, first + 3)


def as_gff3(genes):
    text = "##gff-version 3\n"
    for n, gene in enumerate(genes):
        span = gene.parts[0][0] - 20, gene.parts[-1][1] + 20, gene.strand
        text += gff_row(gene.record, "gene", *span, f"ID=g{n}")
        text += gff_row(gene.record, "mRNA", *span, f"ID=t%2C{n};Parent=g{n}")
        text += gff_row(gene.record, "protein", *span, f"ID=p{n};Derives_from=t%2c{n}")
        for part in gene.parts:
            text += gff_row(gene.record, "CDS", *part, gene.strand, f"Parent=t%2C{n},p{n};")
    return text


def as_gtf(genes, stop_rows=True):
    text = ""
    for n, gene in enumerate(genes):
        names = f'gene_id "g{n}"; note "a; transcript_id b"; transcript_id "t{n}";'
        parts, stop = without_stop_codon(gene)
        text += "".join(gff_row(gene.record, "CDS", *part, gene.strand, names) for part in parts)
        text += gff_row(gene.record, "stop_codon", *stop, gene.strand, names) * stop_rows
    return text


def as_bed12(genes):
    """Each gene gets a block of UTR, and its last block is longer than the coding part."""
    text = 'track name="genes"\n'
    for n, gene in enumerate(genes):
        thick = gene.parts[0][0], gene.parts[-1][1]
        begin, end = thick[0] - 50, thick[1] + 20
        blocks = [(begin, begin + 10), *gene.parts[:-1], (gene.parts[-1][0], end)]
        sizes = "".join(f"{right - left}," for left, right in blocks)
        starts = ",".join(str(left - begin) for left, _ in blocks)
        fields = begin, end, f"g{n}", 0, gene.strand, *thick, 0, len(blocks), sizes, starts
        text += row(gene.record, *fields)
    return text


def as_labels(genes):
    """BED with the names of the gene labels."""
    text = ""
    for gene in genes:
        edges = [edge for part in gene.parts for edge in part]
        for begin, end, kind in zip(edges, edges[1:], itertools.cycle(["coding", "intron"])):
            text += row(gene.record, begin, end, kind + gene.strand)
    return text
