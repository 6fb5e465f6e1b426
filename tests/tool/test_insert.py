"""`insert train`, `sample`, `score` and `eval`. The quick tests share one barely trained model."""

import json
import math
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import DEVICES, command_line, report, segue

DATA = "p\ta b <&>\nq q\tb\n\né a\n"
TINY = ["--layers", 1, "--width", 16, "--batch", 4, "--max-length", 6, "--max-prompt", 2]


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def train(folder, text, *options, name="data"):
    model = folder / "model"
    data = write(folder / name, text)
    return model, report("insert", "train", "--data", data, "--out", model, *options)


def sample(model, *options):
    return segue("insert", "sample", model, *options).stdout.split("\n")[:-1]


def score(model, text, *options):
    data = write(model.parent / "scored", text)
    lines = segue("insert", "score", model, "--data", data, *options).stdout.splitlines()
    return list(map(float, lines))


def with_notes(model, path, **notes):
    """A copy in which these notes are replaced, or removed if None."""
    data = model.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    header["__metadata__"] = {k: v for k, v in (header["__metadata__"] | notes).items() if v}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data[end:])
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("insert")
    return train(folder, DATA, *TINY, "--order", "uniform", "--steps", 2, "--rate", 1e-6)


@pytest.fixture
def model(trained):
    return trained[0]


def test_report_of_training(trained):
    model, result = trained
    config = result["model"]
    assert (result["steps"], result["lines"], result["batch"]) == (2, 4, 4)
    assert (config["vocabulary"], config["max_length"], config["order"]) == (6, 6, "uniform")
    assert (config["decoder"]["layers"], config["decoder"]["width"]) == (1, 16)
    assert result["examples_seen"] >= 2
    assert result["loss"] > 0
    assert not list(model.parent.glob("*.checkpoint"))


def test_samples_as_text_and_as_json(model):
    options = ("--count", 40, "--prompt", "p", "--max-length", 2)
    result = report("insert", "sample", model, *options)
    printed = segue("insert", "sample", model, *options)
    assert printed.stdout == "".join(" ".join(s["tokens"]) + "\n" for s in result["samples"])
    assert {len(s["tokens"]) for s in result["samples"]} == {0, 1, 2}
    assert all(sorted(s["steps"]) == [1, 2][: len(s["tokens"])] for s in result["samples"])
    assert result["reached_limit"] == sum(s["reached_limit"] for s in result["samples"]) > 0
    assert (
        f"{result['reached_limit']} of 40 samples reached the length limit of 2" in printed.stderr
    )
    assert segue("insert", "sample", model, *options, "--seed", 1).stdout != printed.stdout


def test_prompts_of_a_file_of_examples(model, tmp_path):
    """As a prompt, the second line would be too long."""
    examples = write(tmp_path / "examples", "p\ta\na a a\nq\t\n")
    prompts = write(tmp_path / "prompts", "p\t\n\nq\n")
    assert sample(model, "--prompts", examples) == sample(model, "--prompts", prompts)


def test_infilling_in_the_order_of_requests(model, tmp_path):
    patterns = write(tmp_path / "patterns", "a b ? é\n? <&>\n")
    lines = sample(model, "--patterns", patterns, "--gap", "?", "--count", 8, "--min-insertions", 1)
    assert len(lines) == 16
    assert all(re.fullmatch("a b .+ é", line) for line in lines[:8])
    assert all(re.fullmatch(".+ <&>", line) for line in lines[8:])


def test_views_of_the_order(model, tmp_path):
    options = ("--pattern", "_ <&> _", "--min-insertions", 4)
    (built,) = report("insert", "sample", model, *options)["samples"]
    *rows, end = sample(model, *options, "--show-order", "--draw-order", tmp_path / "order.svg")
    assert end.strip() == ("limit" if built["reached_limit"] else "stop")
    assert len(rows) == len(built["tokens"])
    pairs = list(zip(built["tokens"], built["steps"], strict=True))
    for step, row in enumerate(rows):
        shown = " ".join(token if at <= step else " " * len(token) for token, at in pairs)
        assert row == f"{step:5}  {shown}".rstrip()
    texts = [text.text for text in ElementTree.parse(tmp_path / "order.svg").findall("{*}text")]
    expected = [text for token, at in pairs for text in (token, str(at)) if text != "0"]
    assert texts[1 : 1 + len(expected)] == expected


def test_one_score_a_line(model):
    """The location head starts at 0, so each move has the same probability."""
    tokens = ["p", "a", "b", "<&>", "q", "é"]
    empty, *singles = score(model, "\n" + "\n".join(tokens), "--exact")
    assert math.exp(empty) == pytest.approx(1 / 2, abs=1e-3)
    assert sum(map(math.exp, singles)) == pytest.approx(1 / 2 / 3, abs=1e-3)
    assert len(set(singles)) == len(tokens)
    again = segue("insert", "score", model, "--data", model.parent / "scored", "--exact")
    assert "line 1: a blank line is an empty sequence (1 of 7)" in again.stderr


def test_notes(model, tmp_path):
    options = ("--pattern", "a _", "--min-insertions", 1)
    (line,) = sample(model, *options)
    numbered = with_notes(model, tmp_path / "numbered", vocabulary=None, tokens=None)
    (numbers,) = sample(numbered, "--pattern", "1 _", *options[2:])
    assert [["p", "a", "b", "<&>", "q", "é"][int(n)] for n in numbers.split()] == line.split()
    smiles = with_notes(
        model, tmp_path / "smiles", tokens="smiles", vocabulary='["C","Cl","*","[Na+]","(",")"]'
    )
    assert re.fullmatch(r"\*Cl.*\[Na\+]", sample(smiles, "--pattern", "*Cl_[Na+]")[0])
    for notes in ({"vocabulary": '["a"]'}, {"vocabulary": json.dumps(["a"] * 6)}, {"tokens": "x"}):
        damaged = with_notes(model, tmp_path / "damaged", **notes)
        assert "damaged: its note" in segue("insert", "sample", damaged, status=1).stderr


def test_a_model_of_version_1_still_does_what_it_learned(tmp_path):
    """Never regenerate the file: it stands for what users have saved."""
    model = tmp_path / "model"
    model.write_bytes((Path(__file__).parent / "insertion_v1.safetensors").read_bytes())
    text = "one\tun é\ntwo\tdeux é é\none two\tun deux\nnone\t\n"
    answers = sample(model, "--prompts", write(tmp_path / "data", text), "--greedy")
    assert answers == [line.split("\t")[1] for line in text.splitlines()]
    for elbo, exact in zip(score(model, text), score(model, text, "--exact"), strict=True):
        assert -0.1 < elbo < exact + 1e-5 < 1e-4


def test_a_model_of_nan_gives_no_scores(model, tmp_path):
    data = model.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    damaged = tmp_path / "damaged"
    damaged.write_bytes(data[:end].ljust(len(data), b"\xff"))
    words = ("score", damaged, "--data", write(tmp_path / "data", "a"), "--exact")
    assert "weights are damaged" in segue("insert", *words, status=1).stderr


@pytest.mark.parametrize(
    ("line", "text", "status", "words"),
    [
        ("train --data FILE --out OUT", "", 1, "line 1: the file is empty"),
        ("train --data FILE --out OUT --max-length 2", "a\na a a", 1, "line 2: the sequence is"),
        ("train --data FILE --out OUT --max-prompt 1", "a\na a\ta", 1, "line 2: the prompt is too"),
        ("train --data FILE --out OUT", "a b\na\t", 1, "line 2: a tab ends a prompt"),
        ("train --data FILE --out FILE", "a b", 1, "would overwrite an input"),
        ("train --data FILE --out OUT --seconds 1 --steps 1", "a", 2, "--seconds cannot"),
        ("train --data FILE --out OUT --order any", "a", 2, "--order is 'any'"),
        ("train --data FILE --out OUT --dropout 1", "a", 2, "--dropout is '1'"),
        ("score MODEL --data FILE", "a\n\na z", 1, "line 3: unknown token 'z'"),
        ("score MODEL --data FILE", "a\n" + "a " * 7, 1, "line 2: the sequence is too long"),
        ("score MODEL --data FILE", "", 1, "line 1: the file is empty"),
        ("eval MODEL --data FILE", "p p p\ta", 1, "line 1: the prompt is too long"),
        ("sample MODEL --prompts FILE", "p\t\nz", 1, "line 2: unknown token 'z'"),
        ("sample MODEL --prompt z", "", 1, "--prompt: unknown token 'z'"),
        ("sample MODEL --patterns FILE", "a _\na b", 1, "line 2: the pattern has no gap"),
        ("sample MODEL --patterns FILE --max-length 1", "a _ a", 1, "line 1: the sequence is too"),
        ("sample MODEL --pattern a --gap a", "", 1, "choose another with --gap"),
        ("sample MODEL --max-length 7", "", 2, "--max-length is 7; expected 1 to 6"),
        ("sample MODEL --top-p 1.5", "", 2, "--top-p is '1.5'"),
        ("sample MODEL --temperature -1", "", 2, "--temperature is '-1'"),
        ("sample MODEL --prompt p --count 99999999999", "", 2, "--count is"),
        ("sample FILE", "a b c d e f g h", 1, "file"),
    ],
)
def test_refusals(model, tmp_path, line, text, status, words):
    paths = {"MODEL": model, "FILE": write(tmp_path / "file", text), "OUT": tmp_path / "out"}
    arguments = [paths.get(word, word) for word in line.split()]
    assert words in segue("insert", *arguments, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.slow
def test_a_toy_file_is_learned_with_the_defaults(tmp_path):
    shares = {"a b c": 0.5, "c a": 0.25, "b b a c": 0.125, "": 0.125}
    text = "".join(f"{line}\n" * int(8 * share) for line, share in shares.items())
    model, _ = train(tmp_path, text, "--device", DEVICES[0])
    counts = Counter(sample(model, "--count", 1000))
    assert {line: counts[line] / 1000 for line in shares} == pytest.approx(shares, abs=0.07)
    lines = "".join(f"{line}\n" for line in shares)
    exact, elbos = score(model, lines, "--exact"), score(model, lines, "--draws", 200)
    assert list(map(math.exp, exact)) == pytest.approx(list(shares.values()), abs=0.05)
    assert all(total - 0.5 < elbo < total + 0.05 for total, elbo in zip(exact, elbos, strict=True))


@pytest.mark.slow
def test_answers_follow_their_prompts(tmp_path, any_device):
    text = "a j j b a b\ta j j b\nj a a b j b\tj a a b\na b a b\ta b\n"
    device = ("--device", any_device)
    options = ("--layers", 1, "--width", 32, "--batch", 6, "--order", "left-to-right")
    model, _ = train(tmp_path, text, *options, "--steps", 150, "--rate", 0.01, *device)
    answers = [line.split("\t")[1] for line in text.splitlines() for _ in range(2)]
    given = ("--prompts", tmp_path / "data", "--count", 2, "--temperature", 0)
    assert sample(model, *given, *device) == answers
    evaluate = ("insert", "eval", model, "--data", tmp_path / "data", "--star", *device)
    marks = report(*evaluate)
    assert (marks["exact_match"], marks["right_paths"], marks["edit_distance"]) == (1, 1, 0)
    cut = report(*evaluate, "--max-length", 2)
    assert (cut["exact_match"], cut["reached_limit"]) == (1 / 3, 2)


@pytest.mark.slow
def test_seconds_choose_the_steps(tmp_path):
    data = write(tmp_path / "data", DATA)
    words = ("insert", "train", "--data", data, "--out", tmp_path / "model", *TINY, "--json")
    result = segue(*words, "--seconds", 1)
    steps = int(re.search(r"(\d+) steps fit in 1 s", result.stderr)[1])
    assert 1 <= json.loads(result.stdout)["steps"] <= steps
    assert "line 3: a blank line is an empty sequence (1 of 4)" in result.stderr


@pytest.mark.slow
def test_a_timed_run_resumes_after_an_interrupt(tmp_path):
    data = write(tmp_path / "data", DATA)
    words = ("insert", "train", "--data", data, "--out", tmp_path / "model", *TINY, "--json")
    words += ("--device", DEVICES[0], "--progress", "always")
    timed = command_line(*words, "--seconds", 3)
    with subprocess.Popen(timed, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("segue: step "))
        process.send_signal(signal.SIGINT)
        taken, steps = re.search(
            r"after (\d+) steps; --steps (\d+)", process.stderr.read()
        ).groups()
    resumed = json.loads(segue(*words, "--steps", steps).stdout)
    assert (resumed["first_step"], resumed["steps"]) == (int(taken), int(steps))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model"]


@pytest.mark.slow
def test_a_checkpoint_is_resumed(tmp_path):
    options = (*TINY, "--steps", 4, "--checkpoint", tmp_path / "checkpoint")
    model, first = train(tmp_path, DATA, *options)
    saved = model.read_bytes()
    _, second = train(tmp_path, DATA, *options)
    assert (first["first_step"], second["first_step"]) == (0, 4)
    assert model.read_bytes() == saved


@pytest.mark.slow
def test_bench():
    rows = report("bench", "insertion", "--shape", "4,3,1,16", "--budget", 0)
    assert [row["op"] for row in rows] == ["train", "sample"]
    assert rows[1]["tokens_per_second"] * rows[1]["ms"] / 1000 == pytest.approx(4 * 3)
