"""The model's definition, applied to every segmentation in turn."""

import numpy as np
from harness import C, K


def segmentations(begin, length, longest):
    if begin == length:
        yield []
    for end in range(begin + 1, min(length, begin + longest) + 1):
        for rest in segmentations(end, length, longest):
            for label in range(C):
                yield [(begin, end, label), *rest]


def terms(problem, b, segments):
    """Each (array, index) whose score the segmentation gains, as often as it does."""
    for i, (begin, end, label) in enumerate(segments):
        age = min(end - begin, K) - 1
        yield from (("emission", (b, t, label)) for t in range(begin, end))
        yield from [("tail", label)] * (end - begin - K)
        yield "duration", (age, label)
        yield "start", (b, begin, label)
        yield "end", (b, end - 1, label)
        if i == 0:
            yield "initial", label
        else:
            yield "transition", (age, segments[i - 1][2], label)[-problem["transition"].ndim :]
        if i == len(segments) - 1:
            yield "final", label


def count(counts, problem, b, segments, weight):
    for name, index in terms(problem, b, segments):
        if name in counts:
            counts[name][index] += weight


def solve(problem):
    """What each of the tool's operations should write; score and loss are of the best path."""
    batch, width, _ = problem["emission"].shape
    given = [name for name in problem if name != "lengths"]
    shapes = dict.fromkeys(["start", "end"], problem["emission"].shape)
    shapes |= {name: problem[name].shape for name in given}
    expected, observed = ({name: np.zeros(shapes[name]) for name in shapes} for _ in range(2))
    log_z, best, rows = np.zeros(batch), np.zeros(batch), []
    for b, length in enumerate(problem.get("lengths", [width] * batch)):
        paths = list(segmentations(0, length, length if "tail" in problem else K))
        scores = np.array(
            [
                sum(
                    float(problem[name][at])
                    for name, at in terms(problem, b, path)
                    if name in given
                )
                for path in paths
            ],
            dtype=float,
        )
        log_z[b], best[b] = np.logaddexp.reduce(scores), scores.max()
        if best[b] == -np.inf:
            continue
        for path, probability in zip(paths, np.exp(scores - log_z[b]), strict=True):
            count(expected, problem, b, path, probability)
        count(observed, problem, b, paths[scores.argmax()], 1)
        rows += [(b, *segment) for segment in paths[scores.argmax()]]
    loss = np.subtract(log_z, best, out=np.full(batch, np.inf), where=best > -np.inf)
    return {
        "logz": {"logz": log_z},
        "marginals": {"logz": log_z, **expected},
        "decode": {"score": best, "segments": np.array(rows).reshape(-1, 4)},
        "score": {"score": best},
        "loss": {"loss": loss} | {name: expected[name] - observed[name] for name in given},
    }


def assert_matches(found, expected):
    assert found.keys() == expected.keys()
    types = {"logz": "f8", "score": "f8", "loss": "f8", "segments": "i4"}
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (types.get(name, "f4"), array.shape), name
        np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-4, err_msg=name)
