"""One problem, saved in each way that NumPy can."""

import numpy as np
import pytest
from enumeration import solve
from harness import assert_matches, make_problem

# Small whole numbers, which every type holds exactly.
PROBLEM = {name: np.abs(array).round() for name, array in make_problem(full=True).items()}
EXPECTED = solve(PROBLEM)["logz"]
TYPES = ["f2", "f4", "f8", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


@pytest.mark.parametrize("first", range(0, len(TYPES), 4))
@pytest.mark.parametrize(("byte_order", "axis_order"), [("<", "F"), (">", "C")])
def test_types_and_orders(space, first, byte_order, axis_order):
    """Each array has a type of its own, so that a few runs try them all."""
    for number, (name, array) in enumerate(PROBLEM.items(), first):
        dtype = np.dtype(TYPES[number % len(TYPES)]).newbyteorder(byte_order)
        space.save({name: array.astype(dtype, order=axis_order)})
    assert_matches(space.results("logz"), EXPECTED)


def test_booleans(space):
    problem = PROBLEM | {"emission": PROBLEM["emission"] > 0}
    assert_matches(space.save(problem).results("logz"), solve(problem)["logz"])


def test_very_negative_float64_forbids(space):
    space.save(PROBLEM | {"initial": np.array([0, -1e300, 0])})
    expected = solve(PROBLEM | {"initial": np.array([0, -np.inf, 0])})["logz"]
    assert_matches(space.results("logz"), expected)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_versions(space, version):
    for name, array in PROBLEM.items():
        with (space.problem / f"{name}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version)
    assert_matches(space.results("logz"), EXPECTED)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(space, save):
    space.problem = space.root / "problem.npz"
    save(space.problem, **PROBLEM, names=np.array(["not", "numbers"]))
    assert_matches(space.results("logz"), EXPECTED)


def test_other_files_are_ignored(space):
    for name in ("notes.txt", "truth.npy", "segments.npy", "._emission.npy"):
        (space.problem / name).write_text("not an array")
    assert_matches(space.save(PROBLEM).results("logz"), EXPECTED)


def test_names_in_any_letter_case(space):
    space.save({name.title(): array for name, array in PROBLEM.items()})
    (space.problem / "Tail.npy").rename(space.problem / "TAIL.NPY")
    assert_matches(space.results("logz"), EXPECTED)


def test_a_name_that_is_nearly_right_is_pointed_out(space):
    space.save(make_problem() | {"length": np.array([1, 2, 3])})
    assert "length.npy is ignored; to use it, name it lengths.npy" in space.run("logz").stderr
    assert not space.save(PROBLEM).run("logz").stderr
