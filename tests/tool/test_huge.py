"""Problems that outgrow the device's memory: the cap, progress and interrupts."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import DEVICES, C, command_line, make_problem

LENGTHS = np.array([70_000, 0, 33_333])
CAP = ["--memory", "1MiB"]


def long_problem(dtype="f4"):
    """Its emissions alone outgrow the cap. Its scores add exactly, so rounding breaks no tie."""
    inside = np.arange(LENGTHS.max()) < LENGTHS[:, None]
    emission = np.random.default_rng(2).normal(size=(*inside.shape, C))
    scores = make_problem() | {"emission": emission}
    problem = {name: (array * 1024).round().astype(dtype) / 1024 for name, array in scores.items()}
    problem["emission"][~inside] = np.finfo(dtype).max
    return problem | {"lengths": LENGTHS}


def assert_cap_changes_nothing(space, operation, *arguments):
    free = space.summary(operation, *arguments)
    expected = space.load()
    capped = space.summary(operation, *arguments, *CAP)
    assert 0 < capped["peak_device_bytes"] <= 2**20 < free["peak_device_bytes"]
    for name, found in space.load().items():
        np.testing.assert_allclose(found, expected[name], rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("operation", ["decode", "marginals"])
def test_a_cap_changes_no_result(space, operation):
    assert_cap_changes_nothing(space.save(long_problem("f8")), operation)


@pytest.mark.slow
@pytest.mark.parametrize("line", ["logz", "decode", "marginals --centre", "entropy", "loss"])
def test_a_cap_changes_no_constrained_result(space, device, line):
    labels = np.random.default_rng(3).integers(-9, C, (len(LENGTHS), LENGTHS.max()), "i1")
    known = space.save(long_problem()).save_known({"labels": labels})
    assert_cap_changes_nothing(space, *line.split(), *known, "--device", device)


@pytest.mark.slow
def test_arrays_too_large_for_host_memory_go_through_tmpdir(space):
    problem = make_problem() | {"emission": np.zeros((1, 1_500_000, C))}
    expected = space.save(problem).results("logz")["logz"]
    space.problem = space.root / "problem.npz"
    np.savez_compressed(space.problem, **problem)
    spill = space.root / "spill"
    assert "set TMPDIR" in space.run("logz", env={"TMPDIR": str(spill)}, status=1).stderr
    spill.mkdir()
    space.run("logz", env={"TMPDIR": str(spill)})
    assert space.load()["logz"] == expected
    assert not list(spill.glob("segue-*"))


def test_a_cap_that_is_too_low(space):
    assert "out of memory" in space.save(long_problem()).complaint("marginals", "--memory", "4kB")


def test_sequential_scans_no_chunks(space):
    """Chunks pay only where there are more cores than sequences."""
    problem, longest = long_problem(), [LENGTHS.argmax()]
    problem |= {name: problem[name][longest] for name in ("emission", "lengths")}
    chunked = space.save(problem).summary("logz")
    sequential = space.summary("logz", "--sequential")
    assert sequential["chunks"] == 0
    assert (chunked["chunks"] > 0) == (os.cpu_count() > 1)
    assert sequential["logz"] == pytest.approx(chunked["logz"], rel=1e-6)


def test_progress_as_lines(space):
    lines = space.save(long_problem()).run("logz", *CAP, "--progress=always").stderr
    assert re.fullmatch(r"(segue: logz: scan \d+%(, \d+:\d\d left)?\n)+", lines)
    assert space.run("logz", *CAP, "--progress=never").stderr == ""


def test_progress_on_a_terminal(space):
    screen, terminal = pty.openpty()
    space.save(long_problem()).run("logz", *CAP, "--progress=always", stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(screen, 4096):
            shown += part
    os.close(screen)
    assert re.search(rb"\rlogz: scan +\[#+-+\] +\d+%", shown)
    assert shown.endswith(b"\r\x1b[K")


@contextlib.contextmanager
def full_pipe():
    """A process that writes to it is held up there."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    yield reader, writer
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing(space, interrupt):
    space.save(long_problem())
    arguments = ["crf", "marginals", space.problem, "--out", space.out / "new", *CAP]
    with full_pipe() as (_, stderr):
        process = subprocess.Popen(
            command_line(*arguments, "--progress=always", "--device", DEVICES[-1]),
            stderr=stderr,
            preexec_fn=lambda: signal.signal(interrupt, signal.SIG_DFL),
        )
        while process.poll() is None and not list(space.out.glob("new/.segue-*/end.npy")):
            time.sleep(0.01)
        process.send_signal(interrupt)
        assert process.wait(timeout=300) == -interrupt
    assert not space.out.exists()


@pytest.mark.parametrize("kept", [0, 1])
def test_an_input_that_changes_during_the_run(space, kept):
    emission = space.save(long_problem()).problem / "emission.npy"
    arguments = ["crf", "logz", space.problem, "--out", space.out, *CAP, "--progress=always"]
    with full_pipe() as (reader, stderr):
        process = subprocess.Popen(command_line(*arguments, "--device", DEVICES[-1]), stderr=stderr)
        while process.poll() is None and not space.out.exists():
            time.sleep(0.01)
        emission.write_bytes(bytes(kept * emission.stat().st_size))
        said = os.read(reader, 2**20)
        assert process.wait(timeout=300) == 1
        os.write(stderr, b"\n")
        said += os.read(reader, 2**20)
    assert b"emission.npy changed while it was being read" in said
    assert not space.out.exists()
