"""Fuzzes every parser. docs/testing.md says how."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import seeds

ROOT = seeds.TESTS.parent
LIMITS = ("-rss_limit_mb=1024", "-malloc_limit_mb=256", "-timeout=60")
NO_SEGMENTS = "forbids every segmentation"  # as it seems, where kernels write only zeros


@dataclass
class Target:
    """The words of `command` name one of library.c's readers, or begin with `segue`. There, @
    stands for `file`, which gets each input, and {} for the input itself."""

    file: str
    seeds: str  # patterns of seeds.py's files
    command: str
    runs: int = 200
    words: str = ""  # patterns of the sources whose strings make a dictionary


TABLES = "common/table.c common/rows.c "
GENOME = "segment/genome/*.c"
SIGNALS = TABLES + "segment/guesses.c segment/signals.c"
CRF = "segue crf loss problem --known known --out out"
ENCODE = "segue encode bert --tokens tokens.npy --out out.npy"
SCORE = "segue exit score --json --logits"
INSERTION = "tool-insertion_v1.safetensors"
TRAIN = "segue segment train --steps 1 --width 8 --layers 1 --durations 2 --out model --input"

TARGETS = {
    "npy": Target("input", "array*.npy", "npy", 20000, "../../src/io/npy_header.c"),
    "weights": Target("input", "pretrained-*", "weights", 3000, "../../src/io/safetensors_read.c"),
    "checkpoint": Target("input", "training-*", "checkpoint", 500),
    "insertion": Target("input", "insertion-*", "insertion"),
    "multi-exit": Target("input", "multi_exit-*", "multi_exit"),
    "segmenter": Target("input", "segment-* *.model", "segmenter"),
    "cascade": Target("input", "cascade-*", "cascade", 2000),
    "exit-policy": Target("input", "early_exit-*", "exit_policy", 2000),
    "hysteresis": Target("input", "hysteresis-*", "hysteresis", 1000),
    "stream": Target("input", "semicrf-*", "stream", 1000),
    "pal-state": Target("input", "pal-*", "pal_state", 1000),
    "device": Target("input", "device.option", "device_name", 2000),
    "config": Target(
        "bert/config.json", "*/config.json", "pretrained", 1000, "../../src/nn/pretrained/*.c"
    ),
    "shards": Target("shards/model.safetensors.index.json", "shards/*.json", "pretrained"),
    "gpt2": Target("gpt2/model.safetensors", "gpt2/model.safetensors", "pretrained"),
    "npz": Target("input.npz", "problem*.npz", "segue crf loss @ --out out"),
    **{
        f"crf-{name}": Target(f"problem/{name}.npy", f"problem/{name}.npy", CRF, 50)
        for name in ("emission", "duration", "lengths", "start", "segments")
    },
    "crf-known": Target("known/labels.npy", "known/*", CRF, 50),
    "pal-signal": Target(
        "input.npy",
        "signal.npy",
        "segue pal apply --signal @ --edges edges.npy --measure measure.npy --mode relay --out y",
        50,
    ),
    "tokens": Target("input.npy", "tokens.npy", "segue encode bert --tokens @ --out out.npy", 50),
    "token-types": Target("input.npy", "mask.npy", f"{ENCODE} --token-types @", 30),
    "token-lengths": Target("input.npy", "lengths.npy", f"{ENCODE} --lengths @", 30),
    "pixels": Target("input.npy", "pixels.npy", "segue encode vit --pixels @ --out out.npy", 30),
    "mask": Target(
        "input.npy",
        "mask.npy",
        "segue exit log multi_exit-multi_exit_v1.safetensors --tokens tokens.npy --mask @ --out y",
        50,
    ),
    "curves": Target(
        "input.csv",
        "curves*",
        "segue pal fit --data @ --curve 1 --cells 3 --out model --draw-loops loops.svg",
        words=TABLES + "pal/curves.c",
    ),
    "curves-predict": Target(
        "input.csv",
        "curves*",
        "segue pal predict hysteresis-hysteresis_v1.safetensors --data @ --x field --out out.csv",
    ),
    "cascade-problem": Target("input", "solve_*", "segue cascade solve @ --json --out policy"),
    "cascade-log": Target(
        "input.csv",
        "log_numbers.csv log_names.csv",
        "segue cascade replay @ --policy cascade-index_v1.safetensors",
        words=TABLES + "cascade/log.c",
    ),
    "cascade-array": Target(
        "input.npy", "log.npy", "segue cascade fit @ --policy index --lambda .5 --out policy", 50
    ),
    "cascade-notes": Target(
        "input", "cascade-no-recall cascade-*", "segue cascade replay log_names.csv --policy @"
    ),
    "exit-log": Target("input.csv", "exits*.csv", f"{SCORE} @", words=TABLES),
    "exit-array": Target(
        "input.npy", "logits.npy", f"{SCORE} @ --labels classes.npy --calibrate", 50
    ),
    "exit-shares": Target("input.csv", "shares.csv", f"{SCORE} @ --probabilities", 50),
    "exit-labels": Target("input.csv", "labels*.csv", f"{SCORE} exits.csv --labels @"),
    "lines": Target("input.txt", "lines.txt", f"segue insert score {INSERTION} --data @", 100),
    "smiles": Target("input.smi", "*.smi", "segue insert check @ --data @"),
    "stars": Target("input.txt", "stars.txt", "segue insert check @ --data @ --star", 100),
    "walks": Target("input", "walks.txt", "segue insert check @ --data @ --maze maze.txt", 100),
    "maze": Target(
        "input", "maze.txt", "segue insert check walks.txt --data walks.txt --maze @", 100
    ),
    "vocabulary": Target("input", INSERTION, "segue insert score @ --data lines.txt", 100),
    "text-model": Target("input", "tool-text_*", "segue segment eval @ --input text.conll", 100),
    "signal-model": Target(
        "input", "signal.model segment-*", "segue segment eval @ --input signal.csv", 100
    ),
    "conll": Target(
        "input.conll", "*.conll", "segue segment check @ --input @", 400, "segment/[st][ha]*.c"
    ),
    "conll-columns": Target(
        "input.conll",
        "*numbered*",
        "segue segment check @ --input @ --columns 2,3 --label-column 4",
        100,
    ),
    "conll-train": Target("input.txt", "*.conll", f"{TRAIN} @ --min-count 1", 50),
    "signal": Target("input.csv", "signal*.csv", "segue segment check @ --input @", 400, SIGNALS),
    "segments": Target("input.csv", "segments.csv", "segue segment check @ --input signal.csv"),
    "signal-train": Target("input.txt", "signal*.csv", f"{TRAIN} @", 50, SIGNALS),
    "fasta": Target(
        "input.fa", "tiny.fa", "segue segment check tiny.bed --input @ --annotation tiny.bed"
    ),
    "gff": Target(
        "input.gff3",
        "*.gff3",
        "segue segment check @ --input genome.fa --annotation @ --clip",
        400,
        GENOME,
    ),
    "bed": Target(
        "input.bed",
        "genes*.bed",
        "segue segment check @ --input genome.fa --annotation @",
        300,
        GENOME,
    ),
    "features": Target(
        "input.gff3",
        "genes.gff3",
        "segue segment check @ --input genome.fa --annotation @ --feature gene,CDS",
        100,
    ),
    "genes-train": Target("input.gff3", "*.gff3", f"{TRAIN} genome.fa --annotation @ --clip", 20),
    "region": Target(
        "input",
        "region.option",
        "segue segment eval signal.model --input signal.csv --track t.csv --region {}",
        50,
    ),
    "columns": Target(
        "input",
        "columns.option",
        "segue segment check signal.csv --input signal.csv --columns {}",
        50,
    ),
    "pattern": Target(
        "input", "pattern.option", f"segue insert sample {INSERTION} --pattern {{}}", 50
    ),
    "shape": Target("input", "shape.option", "segue bench semicrf --list --shape {}", 100),
    "size": Target("input", "size.option", "segue crf logz problem --out out --memory {}", 50),
    "list": Target("input", "list.option", f"{SCORE} exits.csv --temperatures {{}}", 50),
    "edge": Target(
        "input",
        "edge.option",
        "segue cascade fit log.npy --costs 1,4 --policy single --lambda .5 --out p --edge {}",
        50,
    ),
}


def dictionary(patterns):
    """The short strings in the parser's source. A child's comparisons cannot guide libFuzzer."""
    paths = [path for each in patterns.split() for path in (ROOT / "tools/segue").glob(each)]
    assert bool(paths) == bool(patterns), patterns
    code = "".join(re.sub("#include.*", "", path.read_text()) for path in sorted(paths))
    words = {*re.findall(r'"[\w#<>/.:-]{1,24}"', code), r'"\x0d"', r'"\x09"', r'"\""'}
    return "".join(f"{word}\n" for word in sorted(words))


def check_command(words, target, seed, folder):
    """If a command's options changed, its target would pass without reaching a parser."""
    shutil.copy(seed, folder / target.file)
    words = [seed.read_text() if word == "{}" else word for word in words]
    result = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0 or NO_SEGMENTS in result.stderr, (words, result.stderr)


def fuzz(name, options):
    """Returns whether no fault was found."""
    target, samples, folder = TARGETS[name], options.work / "seeds", options.work / name
    shutil.copytree(samples, folder, dirs_exist_ok=True)
    (folder / "corpus").mkdir(exist_ok=True)
    found = [sorted(samples.glob(pattern)) for pattern in target.seeds.split()]
    assert all(found), target.seeds
    paths = [path for each in found for path in each]
    for path in paths:
        shutil.copy(path, folder / "corpus" / f"{path.parent.name}-{path.name}")
    (folder / "words").write_text(dictionary(target.words))
    words = target.command.replace("@", target.file).split()
    if words[0] == "segue":
        check_command([options.fuzzer, *words], target, paths[0], folder)

    command = [str(options.fuzzer), target.file, *words, "--"]
    runs, longest = int(target.runs * options.times), max(path.stat().st_size for path in paths)
    flags = [f"-runs={runs}", f"-seed={options.seed}", "-reload=0", *LIMITS]
    flags += [f"-max_len={2 * longest + 512}", "-dict=words", "corpus"]
    result = subprocess.run(command + flags, cwd=folder, capture_output=True, check=False)
    log = result.stderr.decode(errors="replace")
    (folder / "log").write_text(log)
    if result.returncode == 0:
        edges = re.findall(r"DONE +cov: (\d+)", log)[-1]
        print(f"{name}: {runs} runs reached {edges} edges", flush=True)
        return True
    report = re.split(r"^(?:#\d+\s|INFO:).*\n", log, flags=re.M)[-1]
    ending = "\n".join(line[:200] for line in report.splitlines()[:20])
    again = f"cd {folder} && {' '.join(command)} INPUT"
    print(f"{name} FAILED\n{ending}\nIts folder has the log and the input: {again}", flush=True)
    return False


def write_seeds(options):
    def segue(command):
        words = [options.fuzzer, "segue", *command.split()]
        result = subprocess.run(words, capture_output=True, text=True, check=False, timeout=60)
        assert result.returncode == 0, result.stderr

    shutil.rmtree(options.work / "seeds", ignore_errors=True)
    (options.work / "seeds").mkdir(parents=True)
    os.chdir(options.work / "seeds")
    seeds.write(segue)


def main():
    def resolved(path):
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=resolved, help="the program, from a build with -Dfuzz=true")
    parser.add_argument(
        "work", type=resolved, help="a folder; a later run goes on from its corpora"
    )
    parser.add_argument("targets", nargs="*", help=f"by default all: {' '.join(TARGETS)}")
    parser.add_argument("--times", type=float, default=1, help="multiplies the numbers of runs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    write_seeds(options)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda name: fuzz(name, options), options.targets or TARGETS))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
