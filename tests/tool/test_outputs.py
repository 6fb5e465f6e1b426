"""Output appears whole or not at all, and never in place of an input."""

import resource
from pathlib import Path

import numpy as np
import pytest
from harness import C, make_problem, segue


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_folders_are_made(space):
    space.out = space.root / "several" / "new folders"
    assert list(space.save(make_problem()).results("logz")) == ["logz"]


def test_a_full_disk_leaves_earlier_results(space):
    limit = 2**21
    problem = make_problem() | {"emission": np.zeros((1024, 256, C), "f4")}
    assert problem["emission"].nbytes > limit
    space.save(problem).run("marginals")
    before = contents(space.out)
    result = space.save({"duration": problem["duration"] + 1}).run(
        "marginals",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "emission.npy: File too large" in result.stderr
    assert contents(space.out) == before


def test_an_obstacle_leaves_earlier_results(space):
    space.save(make_problem()).run("logz")
    (space.out / "end.npy").mkdir()
    before = contents(space.out)
    space.save({"duration": make_problem()["duration"] + 1})
    assert "end.npy: it is a folder" in space.run("marginals", status=1).stderr
    assert contents(space.out) == before


@pytest.mark.parametrize("spell", [str.lower, str.title])
def test_inputs_are_not_overwritten(space, spell):
    space.save({spell(name): array for name, array in make_problem().items()})
    space.out.symlink_to(space.problem)
    before = contents(space.problem)
    assert "would overwrite an input" in space.run("marginals", status=1).stderr
    assert contents(space.problem) == before


def test_results_may_sit_beside_the_inputs(space):
    space.out = space.problem
    best = space.save(make_problem()).results("decode")["score"]
    np.testing.assert_allclose(space.results("score")["score"], best, atol=1e-4)


def test_out_is_a_file(space):
    space.out.write_text("notes")
    assert "Not a directory" in space.save(make_problem()).run("logz", status=1).stderr


@pytest.mark.parametrize("arguments", [["--version"], ["demo", "--help"], ["devices", "--json"]])
def test_write_error_on_standard_output(arguments):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in segue(*arguments, status=1, stdout=full).stderr
