"""Samples and the n best segmentations, against enumeration."""

import collections

import numpy as np
import pytest
from enumeration import scored_paths, segment_posteriors
from harness import B, T, make_problem


def assert_scores_are_those_of_the_rows(problem, found):
    """Returns each segmentation, by its index and sequence."""
    assert (found["segments"].dtype, found["score"].dtype) == ("i4", "f8")
    rows = found["segments"].tolist()
    assert rows == sorted(rows)
    paths = collections.defaultdict(tuple)
    for index, b, *segment in rows:
        paths[index, b] += (tuple(segment),)
    for b in range(B):
        every, scores = scored_paths(problem, b)
        score_of = dict(zip(map(tuple, every), scores, strict=True))
        expected = [score_of.get(paths[i, b], -np.inf) for i in range(len(found["score"]))]
        exists = np.isfinite(found["score"][:, b])
        np.testing.assert_allclose(
            found["score"][exists, b], np.compress(exists, expected), atol=1e-4
        )
        assert not any(paths[i, b] for i in np.flatnonzero(~exists))
    return paths


def test_n_best(space, device):
    count = 6
    problem = make_problem(full=True) | {"lengths": np.array([T, 0, 1])}
    found = space.save(problem).results("nbest", "--count", count, "--device", device)
    paths = assert_scores_are_those_of_the_rows(problem, found)
    assert len({paths[rank, 0] for rank in range(count)}) == count
    for b in range(B):
        ranked = np.sort(np.append(scored_paths(problem, b)[1], [-np.inf] * count))[::-1]
        np.testing.assert_allclose(found["score"][:, b], ranked[:count], atol=1e-4)


def test_samples(space, device):
    count = 2000
    problem = make_problem(full=True)
    found = space.save(problem).results("sample", "--count", count, "--device", device)
    assert found["score"].shape == (count, B)
    assert_scores_are_those_of_the_rows(problem, found)
    seen = collections.Counter(map(tuple, found["segments"][:, 1:].tolist()))
    for segment, posterior in segment_posteriors(problem).items():
        assert seen[segment] / count == pytest.approx(posterior, abs=0.05)


def test_samples_follow_their_seed(space):
    space.save(make_problem(full=True))
    runs = [space.results("sample", "--count", 20, "--seed", seed) for seed in (1, 1, 2)]
    first, again, other = (run["segments"].tolist() for run in runs)
    assert first == again != other


@pytest.mark.parametrize("operation", ["sample", "nbest"])
def test_packed_batch_with_an_impossible_sequence(space, operation):
    problem = make_problem(full=True) | {"lengths": np.full(B, T)}
    problem["emission"][1, 2] = -np.inf
    space.save(problem)
    space.save({name: np.concatenate(problem[name]) for name in ("emission", "start", "end")})
    assert space.summary(operation, "--count", 6)["impossible"] == [1]
    assert_scores_are_those_of_the_rows(problem, space.load())


@pytest.mark.parametrize(
    ("operation", "count"), [("sample", 0), ("sample", 2**23), ("nbest", 1025)]
)
def test_bad_count(space, operation, count):
    result = space.save(make_problem()).run(operation, "--count", count, status=2)
    assert f"--count is {count}" in result.stderr
    assert not space.out.exists()
