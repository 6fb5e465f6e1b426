"""`segue demo train`: learning, interrupts and checkpoints."""

import fcntl
import os
import re
import signal
import subprocess
import time

import pytest
from harness import DEVICES, command_line, report, segue

TRAIN = ("demo", "train", "--device", DEVICES[0])
STEPS = 60


def interrupt(arguments, number, is_ready):
    """Returns the messages. Their pipe starts full, so the run halts at its first report."""
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    line = command_line(*TRAIN, "--progress", "always", *arguments)
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=writer) as process:
        os.close(writer)
        with os.fdopen(reader) as messages:
            while process.poll() is None and not is_ready(messages):
                time.sleep(0.01)
            process.send_signal(number)
            text = messages.read().strip()
        assert (process.wait(), process.stdout.read()) == (-number, b""), text
    return text


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The report, the model and the last checkpoint."""
    out, checkpoint = (tmp_path_factory.mktemp("unbroken") / name for name in ("model", "saved"))
    result = report(*TRAIN, "--steps", STEPS, "--out", out, "--checkpoint", checkpoint)
    return result, out.read_bytes(), checkpoint.read_bytes()


def test_learns(unbroken):
    result = unbroken[0]
    assert (result["steps"], result["first_step"], result["skipped"]) == (STEPS, 0, 0)
    assert result["accuracy"] > 0.6  # the likeliest digit for each place gets 0.34


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["fp32", "mixed"])
def test_learns_by_default(precision):
    text = segue(*TRAIN, "--precision", precision).stdout
    assert float(re.search(r"accuracy +([\d.]+)%", text)[1]) > 95


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)]
)
def test_resumes_to_the_same_bits(tmp_path, unbroken, number):
    out = tmp_path / "model"
    arguments = ["--steps", STEPS, "--out", out]
    checkpoint = tmp_path / "model.checkpoint"
    messages = interrupt([*arguments, "--save-every", 1e-9], number, lambda _: checkpoint.exists())
    assert not out.exists()
    result = report(*TRAIN, *arguments)
    assert 0 < result["first_step"] < STEPS
    assert (result["loss"], out.read_bytes()) == (unbroken[0]["loss"], unbroken[1])
    assert not checkpoint.exists()
    if number == signal.SIGINT:
        assert f"stopped after {result['first_step']} of {STEPS} steps" in messages


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_shows_progress_and_saves_on_an_interrupt(tmp_path, number):
    checkpoint = tmp_path / "saved"

    def has_reported(messages):
        line = next(filter(str.strip, messages))
        return re.match(r"segue: train: step \d+, loss \d\.\d+ 0%", line)[0]

    arguments = ["--steps", 10**9, "--checkpoint", checkpoint]
    assert "the same command resumes" in interrupt(arguments, number, has_reported)
    assert list(tmp_path.iterdir()) == [checkpoint]


@pytest.mark.parametrize(
    ("arguments", "length", "words"),
    [
        (["--seed", 1], None, "seed is 0 there, and 1 here; to start afresh"),
        (["--rate", 0.5], None, "learning_rate is 0.01 there, and 0.5 here"),
        ([], -1, "is cut short"),
    ],
)
def test_refuses_and_keeps_an_unfit_checkpoint(tmp_path, unbroken, arguments, length, words):
    checkpoint = tmp_path / "saved"
    checkpoint.write_bytes(unbroken[2][:length])
    result = segue(*TRAIN, "--steps", STEPS, "--checkpoint", checkpoint, *arguments, status=1)
    assert words in result.stderr
    assert checkpoint.read_bytes() == unbroken[2][:length]


def test_divergence_leaves_nothing(tmp_path):
    result = segue(*TRAIN, "--rate", 1e30, "--out", tmp_path / "new/model", status=1)
    assert re.search(r"at step \d", result.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("--steps 0", 2, "--steps is 0"),
        ("--rate nan", 2, "--rate is 'nan'"),
        ("--save-every 1m", 2, "--save-every is '1m'"),
        ("--precision fp16", 2, "--precision is 'fp16'"),
        ("--out x --checkpoint x", 2, "expected two files"),
        ("--out .", 1, "it is a folder"),
        ("--out new/x --checkpoint new/./x", 2, "expected two files"),
        ("--out /dev/null/x", 1, "cannot write /dev/null/x"),
        ("--out new/x --checkpoint .", 1, "it is a folder"),
    ],
)
def test_bad_options(tmp_path, line, status, words):
    assert words in segue(*TRAIN, *line.split(), status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_folders_are_made_and_links_followed(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("new/models/model")
    segue(*TRAIN, "--steps", 1, "--out", link, "--checkpoint", tmp_path / "other/saved")
    assert link.is_symlink()
    assert (tmp_path / "new/models/model").is_file()
    assert (tmp_path / "other/saved").is_file()
    (tmp_path / "loop").symlink_to("loop")
    assert "symbolic links" in segue(*TRAIN, "--out", tmp_path / "loop", status=1).stderr


def test_example(device):
    output = subprocess.check_output([os.environ["SEGUE_TRAIN_EXAMPLE"], device], text=True)
    assert float(re.search(r"step 500: loss (.*)\n$", output)[1]) < 1e-3
