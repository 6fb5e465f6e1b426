"""What `segue crf` writes, against enumeration."""

import numpy as np
import pytest
from enumeration import segment_posteriors, solve
from harness import BY_POSITION, B, C, T, assert_matches, make_problem


def rearranged(arrays, change):
    return {name: change(array) if name in BY_POSITION else array for name, array in arrays.items()}


@pytest.mark.parametrize(
    ("full", "dense"),
    [(False, False), pytest.param(True, False, marks=pytest.mark.slow), (True, True)],
)
def test_padded_batch(space, device, full, dense):
    problem = make_problem(full, dense)
    space.check_every_operation(problem, solve(problem), "--device", device)


def test_packed_batch(space, device):
    problem = make_problem(full=True)
    inside = np.arange(T) < problem["lengths"][:, None]

    def pack(arrays):
        return rearranged(arrays, lambda array: array[inside])

    expected = {operation: pack(arrays) for operation, arrays in solve(problem).items()}
    space.check_every_operation(pack(problem), expected, "--device", device)


def test_lone_sequence(space):
    problem = rearranged(make_problem(), lambda array: array[:1])
    space.save(rearranged(problem, np.squeeze))
    assert_matches(space.results("marginals"), rearranged(solve(problem)["marginals"], np.squeeze))


def test_centre(space, device):
    problem = make_problem()
    space.save(problem)
    problem["emission"] -= problem["emission"].mean(axis=1, keepdims=True)
    assert_matches(space.results("logz", "--centre", "--device", device), solve(problem)["logz"])


def test_impossible_sequence_spares_the_others(space, device):
    problem = make_problem()
    problem["emission"][1, 2] = -np.inf
    space.check_every_operation(problem, solve(problem), "--device", device)
    complaints = space.run("logz", "--device", device).stderr
    assert complaints == "segue: sequence 1 has no valid segmentation\n"


def test_only_empty_sequences(space, device):
    problem = make_problem() | {"lengths": np.zeros(B, int)}
    space.check_every_operation(problem, solve(problem), "--device", device)


@pytest.mark.parametrize(("dtype", "filler"), [("f4", np.nan), ("f8", 1e300)])
def test_padding_may_hold_anything(space, dtype, filler):
    problem = make_problem(full=True)
    expected = solve(problem)["logz"]
    inside = np.arange(T)[:, None] < problem["lengths"][:, None, None]
    space.save(rearranged(problem, lambda array: np.where(inside, array.astype(dtype), filler)))
    assert_matches(space.results("logz"), expected)


def test_segments_in_any_order_from_another_file(space):
    problem = make_problem()
    expected = solve(problem)
    np.save(space.root / "gold.npy", expected["decode"]["segments"][::-1])
    found = space.save(problem).results("score", "--segments", space.root / "gold.npy")
    assert_matches(found, expected["score"])


def test_posteriors_of_any_segments(space):
    problem = make_problem()
    posteriors = segment_posteriors(problem)
    rows = np.random.default_rng(0).permutation([*posteriors, (1, 0, T, 0)])
    np.save(space.root / "asked.npy", rows)
    found = space.save(problem).results("posterior", "--segments", space.root / "asked.npy")
    np.testing.assert_allclose(
        found["posterior"], [posteriors[tuple(row)] for row in rows], atol=1e-4
    )


def test_segment_longer_than_the_model_allows(space):
    space.save(make_problem() | {"segments": np.array([[b, 0, T, C - 1] for b in range(B)])})
    assert "sequence 2 has a segmentation that the model forbids" in space.run("score").stderr
    assert (space.load()["score"] == -np.inf).all()


def test_json_summary(space):
    problem = make_problem()
    problem["emission"][1, 2] = -np.inf
    summary = space.save(problem).summary("decode", "--no-posteriors")
    scores = space.load()["score"]
    assert summary.pop("device")
    assert summary.pop("peak_device_bytes") > 0
    assert isinstance(summary.pop("ms"), float)
    assert summary == {
        "sequences": B,
        "positions": B * T,
        "score": [scores[0], None, scores[2]],
        "impossible": [1],
        "files": ["score.npy", "segments.npy"],
        "chunks": 0,
        "reruns": 0,
    }
