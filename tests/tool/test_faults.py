"""Each way of writing meets a full disk, signals, a lost device and a device with no memory."""

import json
import os
import resource
import shutil
import signal
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import test_cascade
import test_hysteresis
import test_multi_exit
import test_segment
from harness import C, command_line, failing_vulkan, make_problem

pytestmark = pytest.mark.slow
OLD = b"the earlier output"
HOST_ONLY = {
    "text": "insert task maze-perfect --train 40 --test 4 --out out",
    "policy": "cascade solve ../cascade.json --out out/policy",
}
ON_A_DEVICE = {
    "arrays": "crf marginals ../problem.npz --out out",
    "array": "exit log ../exits --tokens ../tokens.npy --out out/logits.npy",
    "model and drawing": "pal fit --data ../curves.forc --out out/model --draw-loops out/loops.svg",
    "trained model": "demo train --steps 1 --out out/model",
    "segments": "segment predict ../tagger --input ../text.conll --out out/tagged.conll",
}
COMMANDS = HOST_ONLY | ON_A_DEVICE


def files_of_at_most(limit):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))


class Command:
    """One whose outputs are all there already."""

    def __init__(self, folder, line):
        self.folder, self.line, self.out = folder, line, folder / "out"
        self.out.mkdir(parents=True)
        assert self.start().returncode == 0
        self.new = self.contents()
        self.old = dict.fromkeys(self.new, OLD)

    def start(self, variables=None, **options):
        return subprocess.run(
            command_line(*self.line.split()),
            cwd=self.folder,
            env=os.environ | {"SEGUE_DEVICE": "vulkan"} | (variables or {}),
            text=True,
            timeout=300,
            check=False,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def run(self, variables=None, **options):
        shutil.rmtree(self.out)
        self.out.mkdir()
        for name in self.old:
            (self.out / name).write_bytes(OLD)
        return self.start(variables, **options)

    def contents(self):
        """Without the checkpoint, which is meant to outlast a failure."""
        paths = (path for path in self.out.iterdir() if path.suffix != ".checkpoint")
        return {path.name: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    np.savez(folder / "problem.npz", **make_problem())
    np.save(folder / "tokens.npy", test_multi_exit.votes(4)[0]["tokens"])
    (folder / "cascade.json").write_text(json.dumps(test_cascade.make_problem()))
    curves = test_hysteresis.reversal_curves()[:8]
    (folder / "curves.forc").write_text(test_hysteresis.forc_text(curves))
    (folder / "text.conll").write_text("Ann\nsaw\nRome\n\n" * 500)
    shutil.copy(test_multi_exit.STORED, folder / "exits")
    shutil.copy(test_segment.SAVED_MODEL, folder / "tagger")
    return folder


@cache
def command_named(inputs, name):
    return Command(inputs / name, COMMANDS[name])


@pytest.fixture(params=COMMANDS)
def command(request, inputs):
    return command_named(inputs, request.param)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_full_disk(command, share):
    limit = int(share * (max(map(len, command.new.values())) - 1))
    result = command.run(preexec_fn=files_of_at_most(limit))
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    assert "cannot write" in result.stderr
    assert "File too large" in result.stderr
    assert command.contents() == command.old


def test_a_full_standard_output(command):
    with Path("/dev/full").open("w") as full:
        result = command.run(stdout=full)
    assert result.returncode == 1
    assert "standard output: No space left" in result.stderr
    assert command.contents() == command.new


@pytest.mark.parametrize("is_caught", [True, False])
def test_a_signal(command, is_caught):
    moments = ["mkdtemp 1", "pwrite64 2", "fsync 1", "rename 1"]
    if "train" in command.line.split():
        moments = ["fsync 1", "rename 1", "fsync 3", "rename 2"]
    for index, moment in enumerate(moments):
        number = [signal.SIGINT, signal.SIGTERM][index % 2] if is_caught else signal.SIGKILL
        shim = Path(os.environ["SEGUE_SHIMS"], "libinterrupting.so")
        result = command.run(
            {"LD_PRELOAD": str(shim), "SEGUE_SHIM_SIGNAL": f"{moment} {number:d}"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert result.returncode in (0, -number), result.stderr
        assert result.returncode or moment != "rename 1"  # which every command reaches
        found = command.contents()
        if is_caught:
            assert found in (command.old, command.new), moment
        assert all(found[name] in (OLD, new) for name, new in command.new.items()), moment


@pytest.mark.parametrize("command", ON_A_DEVICE, indirect=True)
@pytest.mark.parametrize(
    ("variable", "first", "cause"),
    [("LOSS", 1, "VK_ERROR_DEVICE_LOST"), ("SHORTAGE", 3, "VK_ERROR_OUT_OF_DEVICE_MEMORY")],
)
def test_a_failing_device(command, variable, first, cause):
    """At ever later moments, until the command gets through."""
    moment = first
    while (result := command.run(failing_vulkan(variable, moment))).returncode:
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        assert cause in result.stderr
        assert command.contents() == command.old
        moment *= 2
    assert moment > first
    assert command.contents() == command.new


def test_no_room_for_a_mapped_copy(space):
    """A compressed input is unpacked into a mapped file, where a full disk would be a SIGBUS."""
    problem = make_problem() | {"emission": np.zeros((1, 2**22, C), "f4")}
    np.savez_compressed(space.root / "large.npz", **problem)
    space.problem = space.root / "large.npz"
    result = space.run("logz", status=1, preexec_fn=files_of_at_most(2**20))
    assert "File too large; set TMPDIR" in result.stderr
