"""Bad input gets status 1, a message that names the cause, and no output."""

import os

import numpy as np
import pytest
from harness import B, C, K, T, make_problem


@pytest.mark.parametrize(
    ("name", "array", "words"),
    [
        ("emission", np.zeros(T), "emission.npy has shape [5]"),
        ("emission", np.zeros((B, T, C), complex), "type '<c16'"),
        ("emission", np.zeros((2**40, 0, C)), "B, the number of sequences, is"),
        ("emission", np.full((B, T, C), 1e39), "[0, 0, 0] is 1e+39, which is too large"),
        ("duration", np.zeros((K, C + 1)), "duration"),
        ("duration", np.zeros((16385, C)), "16384"),
        ("transition", np.zeros((K + 1, C, C)), "transition"),
        ("start", np.zeros((B, T - 1, C)), "start"),
        ("tail", np.float64(0), "tail"),
        ("lengths", np.array([1, 2]), "lengths.npy has shape [2]; expected [3]"),
        ("lengths", np.array([1, T + 1, 2]), "lengths[1] is 6"),
        ("lengths", np.array([1, 2, -1]), "lengths[2] is -1"),
        ("lengths", np.array([1, 2.5, 2]), "[1] is 2.5, which is not a whole number"),
        ("lengths", np.array([2**32 + 1, 1, 1]), "[0] is 4294967297"),
    ],
)
def test_bad_array(space, name, array, words):
    assert words in space.save(make_problem() | {name: array}).complaint("logz")


@pytest.mark.parametrize(
    ("operation", "name", "index", "value"),
    [
        ("logz", "emission", (2, 3, 1), np.nan),
        ("marginals", "transition", (1, 2), np.inf),
        ("decode", "end", (0, 4, 2), np.nan),
    ],
)
def test_bad_score(space, device, operation, name, index, value):
    problem = make_problem(full=True)
    problem[name][index] = value
    assert f"{name}{list(index)}" in space.save(problem).complaint(operation, "--device", device)


@pytest.mark.parametrize("operation", ["score", "sample"])
def test_limits_are_checked_before_anything_is_unpacked(space, operation):
    """Unpacking would fail for want of a temporary folder."""
    large = {"emission": np.zeros((1, 2**22, C), "f4"), "duration": np.zeros((16385, C))}
    space.problem = space.root / "problem.npz"
    np.savez(space.problem, **make_problem() | large)
    result = space.run(operation, env={"TMPDIR": str(space.root / "nowhere")}, status=1)
    assert "duration, is 16385; the limit is 16384" in result.stderr


def test_packed_lengths_past_the_rows(space):
    space.save(make_problem() | {"emission": np.zeros((T, C)), "lengths": np.array([3, 3])})
    assert "lengths[1] is 3; expected 0 to 2" in space.complaint("logz")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([[0, 0, T]], "expected [N, 4]"),
        ([[B, 0, T, 0]], "row 0 names sequence 3"),
        ([[0, 0, T, C]], "row 0 names label 3"),
        ([[0, 0, T + 1, 0]], "row 0 runs from 0 to 6"),
        ([[0, 2, 2, 0]], "row 0 runs from 2 to 2"),
        ([[0, 0, 3, 0], [0, 2, T, 1]], "row 1 overlaps an earlier row at position 2"),
        ([[0, 0, 2, 0], [0, 3, T, 1]], "position 2 of sequence 0"),
        ([[0, 0, T, 0], [2, 0, T, 0]], "position 0 of sequence 1"),
    ],
)
def test_bad_segments(space, rows, words):
    assert words in space.save(make_problem() | {"segments": np.array(rows)}).complaint("loss")


def test_posterior_of_a_segment_outside_its_sequence(space):
    space.save(make_problem() | {"segments": np.array([[0, 0, 1, 0], [0, 2, T + 1, 0]])})
    assert "segments[1" in space.complaint("posterior")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-1], "emission.npy: truncated"),
        (lambda data: data[:40], "emission.npy: truncated"),
        (lambda data: b"", "emission.npy is empty"),
        (lambda data: b"0.5,1.5,2.5\n", "emission.npy: not a .npy file"),
    ],
)
def test_damaged_file(space, damage, words):
    path = space.save(make_problem()).problem / "emission.npy"
    path.write_bytes(damage(path.read_bytes()))
    assert words in space.complaint("logz")


def test_damaged_npz(space):
    problem = make_problem()
    space.problem = space.root / "problem.npz"
    np.savez(space.problem, **problem)
    data = space.problem.read_bytes()
    space.problem.write_bytes(data.replace(problem["duration"].tobytes(), bytes(4 * K * C)))
    assert "duration.npy is corrupt" in space.complaint("logz")
    space.problem.write_bytes(data[:-30])
    assert "complete .npz" in space.complaint("logz")


def test_no_room_is_reserved_for_a_damaged_size_in_an_npz(space):
    space.problem = space.root / "problem.npz"
    np.savez_compressed(space.problem, **make_problem(), tail=np.zeros(C))
    data = bytearray(space.problem.read_bytes())
    size_at = data.rindex(b"PK\1\2") + 24  # in the directory's last entry
    data[size_at : size_at + 4] = (1 << 31).to_bytes(4, "little")
    space.problem.write_bytes(data)
    message = space.run("logz", status=1, env={"TMPDIR": "nowhere"}).stderr
    assert "tail.npy is corrupt" in message


def test_missing_files(space):
    space.save(make_problem())
    assert "has no segments.npy" in space.complaint("score")
    (space.problem / "duration.npy").unlink()
    assert "has no duration.npy" in space.complaint("logz")
    space.problem = space.root / "nowhere"
    assert "nowhere: No such file" in space.complaint("logz")


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("gone")])
def test_optional_array_that_is_no_file(space, make):
    make(space.save(make_problem()).problem / "tail.npy")
    assert "tail.npy" in space.complaint("logz")


def test_two_spellings_of_one_name(space):
    space.save(make_problem() | {"tail": np.zeros(C), "Tail": np.ones(C)})
    assert "holds both" in space.complaint("logz")
