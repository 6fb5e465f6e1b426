#!/usr/bin/env python3
"""Trains gene models on some chromosomes and scores them on another, then times prediction from
file to file on a large generated input. Prints Markdown, a row as soon as it is measured.

The folder holds genome.fa and genes.gff3. A spread is the standard deviation over seeds. Options
after `--` go to `segue segment train`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from commands import CommandError, json_of, output_of
from compare_segmenters import VARIANTS, Report, print_calibration, print_scores, spread
from numpy.typing import NDArray
from tables import figure, print_cells, print_heading

MUTATION_RATE = 0.01
LINE = 80
CONTIG_LENGTHS = (1_000, 40_000)
PREDICTIONS = {
    "GFF3": ("out.gff3",),
    "BED, no posteriors": ("out.bed", "--no-posteriors"),
    "GFF3 and bedGraph": ("out.gff3", "--track", "out.bedgraph"),
}

Bases = NDArray[np.uint8]


def measure(arguments: argparse.Namespace, variant: str, seed: int, model: Path) -> Report:
    """Trains one model, and scores it. The training's time is that of its whole process."""
    genome = arguments.genome
    shared = ["--input", genome / "genome.fa", "--annotation", genome / "genes.gff3"]
    shared += ["--device", arguments.device, "--json"]
    options = [*arguments.options, *VARIANTS[variant], "--seed", str(seed), "--out", model]
    segment = [arguments.tool, "segment"]
    began = time.monotonic()
    trained = output_of(*segment, "train", *shared, "--records", arguments.train, *options)
    seconds = time.monotonic() - began
    scores: Report = json_of(*segment, "eval", model, *shared, "--records", arguments.test)
    print(
        f"{variant}, seed {seed}: accuracy {scores['accuracy']}, coding-exon F1",
        f"{scores['coding_exon_f1']}, trained in {seconds:.1f} s",
        file=sys.stderr,
    )
    return scores | {"training_seconds": seconds, "trained": json.loads(trained)}


def compare(arguments: argparse.Namespace, folder: Path) -> Path:
    """Returns the first model of the Semi-CRF, or else of the first variant."""
    variants = arguments.variant or list(VARIANTS)
    print(f"Trained on {arguments.train}, scored on {arguments.test}:\n")
    print_heading(["model"], ["accuracy, %", "coding-exon F1", "least F1", "training, s"])
    results = {}
    for name in variants:
        reports = results[name] = [
            measure(arguments, name, seed, folder / f"{name} {seed}")
            for seed in range(arguments.seeds)
        ]
        exons = [report["coding_exon_f1"] or 0 for report in reports]
        accuracy = spread([report["accuracy"] for report in reports], digits=2)
        seconds = spread([report["training_seconds"] for report in reports], 1)
        print_cells([name, accuracy, spread(exons, 1, 3), f"{min(exons):.3f}", seconds])
    shown = "Semi-CRF" if "Semi-CRF" in variants else variants[0]
    trained = results[shown][0]["trained"]
    print(f"\nOn {trained['device_name']}; {shown}: {trained['model']},")
    print(f"{trained['steps']} steps of {trained['batch']} positions\n")
    print_scores(results)
    print(f"\nCalibration of {shown}:\n")
    print_calibration(results[shown])
    print()
    return folder / f"{shown} 0"


def write_record(path: Path, name: str, bases: Bases) -> None:
    """Appends it, in lines."""
    whole = len(bases) - len(bases) % LINE
    lines = np.full((whole // LINE, LINE + 1), ord("\n"), np.uint8)
    lines[:, :LINE] = bases[:whole].reshape(-1, LINE)
    with path.open("ab") as file:
        file.writelines([f">{name}\n".encode(), lines.tobytes(), bases[whole:].tobytes(), b"\n"])


def write_inputs(fasta: Path, length: int, folder: Path) -> dict[str, Path]:
    """The genome, repeated with mutations: as one record, and cut into contigs."""
    random = np.random.default_rng(0)
    lines = [line for line in fasta.read_bytes().splitlines() if not line.startswith(b">")]
    bases = np.resize(np.frombuffer(b"".join(lines), np.uint8), length)
    places = random.integers(length, size=int(MUTATION_RATE * length))
    bases[places] = random.choice(np.frombuffer(b"ACGT", np.uint8), len(places))
    ends = np.geomspace(*CONTIG_LENGTHS, 1000).astype(int)
    ends = random.choice(ends, length // CONTIG_LENGTHS[0]).cumsum()
    contigs = np.split(bases, ends[ends < length])
    write_record(folder / "whole.fa", "whole", bases)
    for number, contig in enumerate(contigs):
        write_record(folder / "contigs.fa", f"contig{number}", contig)
    return {"one record": folder / "whole.fa", f"{len(contigs):,} contigs": folder / "contigs.fa"}


def time_process(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """Its seconds and its peak resident GiB. Linux never reports less than this script's own."""
    began = time.monotonic()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise CommandError(" ".join(map(str, command)) + " failed")
    return time.monotonic() - began, usage.ru_maxrss / 2**20


def time_predictions(arguments: argparse.Namespace, model: Path, folder: Path) -> None:
    """Whole processes, from their start to their end. The first run of each may compile kernels."""
    inputs = write_inputs(arguments.genome / "genome.fa", arguments.bases, folder)
    print(f"Prediction of {arguments.bases:,} bases:\n")
    print_heading(["input", "output"], ["first run, s", "best, s", "Mb/s", "peak memory, GiB"])
    for name, fasta in inputs.items():
        for output, options in PREDICTIONS.items():
            command = [arguments.tool, "segment", "predict", model, "--input", fasta]
            command += ["--device", arguments.device, "--out", *options]
            runs = [time_process(command, folder) for _ in range(arguments.runs)]
            best, peak = min(run[0] for run in runs), max(run[1] for run in runs)
            figures = (runs[0][0], best, arguments.bases / best / 1e6, peak)
            print_cells([name, output, *map(figure, figures)])


def main() -> None:
    """Runs both parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genome", type=Path, required=True, help="the folder")
    parser.add_argument("--tool", type=os.path.abspath, default="build/release/tools/segue/segue")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--train", default="Chr2,Chr3,Chr4,Chr5", help="records")
    parser.add_argument("--test", default="Chr1", help="records; tune on others")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    parser.add_argument("--model", type=os.path.abspath, help="only time this model's predictions")
    parser.add_argument("--bases", type=int, default=100_000_000, help="to predict; 0 for none")
    parser.add_argument("--runs", type=int, default=2, help="of each prediction")
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or compare(arguments, Path(folder))
        if arguments.bases:
            time_predictions(arguments, model, Path(folder))


if __name__ == "__main__":
    main()
