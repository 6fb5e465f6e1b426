"""Small versions of the files that each page's examples expect the reader to have."""

import gzip
from pathlib import Path
from unittest import mock

import genomes
import numpy as np
import test_cascade
import test_exit
import test_hysteresis
import test_multi_exit
import test_segment
from harness import B, T, Workspace, make_problem
from pretrained import LENGTH, Model


def save_arrays(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)


def save_genome():
    sequences, genes = genomes.make_genome(0, {"Chr1": 2, "Chr2": 4, "Chr3": 4})
    fasta = genomes.as_fasta(sequences)
    for name in ("genome.fa", "other.fa"):
        Path(name).write_text(fasta)
    Path("other.fa.gz").write_bytes(gzip.compress(fasta.encode()))
    Path("genes.gff3").write_text(genomes.as_gff3(genes))


def save_encoders():
    bert, vit = Model("bert"), Model("vit")
    bert.save(Path("bert"))
    vit.save(Path("vit"))
    save_arrays(ids=bert.batch, mask=np.arange(LENGTH) < [[7], [1], [4]], images=vit.batch)


def save_curves():
    curves = test_hysteresis.reversal_curves()[::4]
    for name in ("sample.forc", "curves.forc"):
        Path(name).write_text(test_hysteresis.forc_text(curves))
    np.savetxt("sweep.csv", curves[-1][0], header="field", comments="")


def save_molecules():
    for name in ("molecules.smi", "held_out.smi"):
        Path(name).write_text("c1ccccc1CC(=O)O\nCCO\nCC(=O)O\n")


def for_readme():
    for seed, name in enumerate(["log.csv", "new.csv"]):
        test_segment.write_signal(Path(name), seed)
    Workspace(Path()).save(make_problem())
    for save in (save_genome, save_encoders, save_curves, save_molecules):
        save()


def for_crf():
    Workspace(Path()).save(make_problem()).problem.rename("chromosome")
    return make_problem() | {"np": np, "labels": np.eye(B, T, dtype=int) - 1}


def for_pal():
    random = np.random.default_rng(0)
    save_arrays(u=random.normal(size=(9, 1)), e=[[-1, 0, 1]], m=random.normal(size=(1, 2, 2)))


def for_cascades():
    for name in ("log.csv", "new.csv"):
        test_cascade.write_csv(Path(name), test_cascade.columns_of(test_cascade.make_log()[1]))


def for_early_exit():
    for seed, prefix in enumerate(["", "new_"]):
        test_exit.save(Path(), *test_exit.make_log(200, seed), prefix)


def for_multi_exit():
    with mock.patch("pretrained.LAYERS", 6):
        Model("bert", num_hidden_layers=6).save(Path("all-MiniLM-L6-v2"))
    for seed, name in enumerate(["train", "fit", "new"]):
        arrays, labels = test_multi_exit.votes(100, seed)
        mask = np.arange(arrays["tokens"].shape[1]) < arrays["lengths"][:, None]
        save_arrays(**{name: arrays["tokens"], f"{name}_mask": mask, f"{name}_labels": labels})


# Each fills the working folder, and may return the variables that the page's Python takes as given.
INPUTS = {
    "README.md": for_readme,
    "cascade-files.md": for_cascades,
    "crf-files.md": for_crf,
    "early-exit-files.md": for_early_exit,
    "hysteresis.md": save_curves,
    "insertion-files.md": save_molecules,
    "multi-exit.md": for_multi_exit,
    "pal.md": for_pal,
    "pretrained.md": save_encoders,
    "segment-files.md": save_genome,
}
