#!/usr/bin/env python3
"""Scores the SMILES of `segue insert sample` with RDKit (pip install rdkit).

An empty or unreadable line is invalid. Uniqueness is a share of the valid samples, and novelty of
the unique ones, both by canonical SMILES. With patterns, each has an equal run of the samples.
"""

import argparse
import importlib
import re
import statistics
import sys
from pathlib import Path
from typing import Any

from tables import print_cells, print_heading

chem: Any = importlib.import_module("rdkit.Chem")
Molecule = Any


def read_smiles(path: Path) -> list[str]:
    """The first word of each line."""
    return [(line.split() or [""])[0] for line in path.read_text("utf-8-sig").splitlines()]


def parse(smiles: str) -> Molecule:
    return chem.MolFromSmiles(smiles) if smiles else None


def print_share(title: str, part: int, whole: int) -> None:
    print_cells([title, f"{part:,} of {whole:,}", f"{100 * part / whole:.1f}%" if whole else ""])


def print_size(title: str, molecules: list[Molecule]) -> None:
    sizes = [molecule.GetNumHeavyAtoms() for molecule in molecules]
    print_cells([title, "", f"{statistics.fmean(sizes):.1f}" if sizes else ""])


def score_fragments(samples: list[str], molecules: list[Molecule], pieces: list[list[str]]) -> None:
    """A fragment's text may stay and yet mean other atoms, as when a ring's number is reused."""
    each = len(samples) // len(pieces)
    in_text = grown = checked = in_molecule = 0
    for number, fragments in enumerate(pieces):
        text = re.compile(".*".join(map(re.escape, fragments)))
        parts = [fragment for fragment in fragments if fragment]
        query = parse(".".join(parts)) if all(map(parse, parts)) else None
        for index in range(number * each, (number + 1) * each):
            sample, molecule = samples[index], molecules[index]
            in_text += bool(text.fullmatch(sample))
            grown += sample != "".join(fragments)
            if query is not None and molecule is not None:
                checked += 1
                is_joined = len(chem.GetMolFrags(molecule)) == 1
                in_molecule += is_joined and molecule.HasSubstructMatch(query)
    print_share("fragments whole and in order", in_text, len(samples))
    print_share("with something inserted", grown, len(samples))
    print_share("one molecule that holds its fragments, of the valid", in_molecule, checked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--train", type=Path, help="the training set, for novelty")
    given = parser.add_mutually_exclusive_group()
    given.add_argument("--pattern", help="this and the next two are as for the samples")
    given.add_argument("--patterns", type=Path)
    parser.add_argument("--gap", default="_")
    options = parser.parse_args()
    importlib.import_module("rdkit.RDLogger").DisableLog("rdApp.*")

    samples = read_smiles(options.samples)
    patterns = read_smiles(options.patterns) if options.patterns else []
    patterns += [options.pattern] if options.pattern else []
    if patterns and len(samples) % len(patterns):
        sys.exit(f"{len(samples)} samples cannot be shared among {len(patterns)} patterns")
    molecules = [parse(sample) for sample in samples]
    valid = [molecule for molecule in molecules if molecule is not None]
    unique = set(map(chem.MolToSmiles, valid))

    print_heading(["measure"], ["count", "value"])
    print_share("valid", len(valid), len(samples))
    print_share("unique", len(unique), len(valid))
    if options.train:
        known = [found for smiles in read_smiles(options.train) if (found := parse(smiles))]
        novel = unique - set(map(chem.MolToSmiles, known))
        print_share("novel", len(novel), len(unique))
        print_share("valid, unique and novel", len(novel), len(samples))
        print_size("mean heavy atoms in the training set", known)
    print_size("mean heavy atoms in the valid samples", valid)
    if patterns:
        pieces = [(pattern or options.gap).split(options.gap) for pattern in patterns]
        score_fragments(samples, molecules, pieces)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
