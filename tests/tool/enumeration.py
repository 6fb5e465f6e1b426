"""The model's definition, applied to every segmentation in turn."""

import collections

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


def fits(known, b, segments):
    for begin, end, label in segments:
        inside = b, slice(begin, end)
        if "labels" in known and any(0 <= given != label for given in known["labels"][inside]):
            return False
        if "allowed" in known and not known["allowed"][inside][:, label].all():
            return False
        if "boundaries" in known:
            first, *rest = known["boundaries"][inside]
            if (begin > 0 and first < 0) or any(mark > 0 for mark in rest):
                return False
    return True


def scored_paths(problem, b, known=None):
    """Every segmentation of sequence b, and their scores."""
    length = problem["lengths"][b] if "lengths" in problem else problem["emission"].shape[1]
    paths = list(segmentations(0, length, length if "tail" in problem else K))
    scores = [
        sum(float(problem[name][at]) for name, at in terms(problem, b, path) if name in problem)
        if fits(known or {}, b, path)
        else -np.inf
        for path in paths
    ]
    return paths, np.array(scores, dtype=float)


def segment_posteriors(problem, known=None):
    """By (sequence, begin, end, label)."""
    posteriors = collections.Counter()
    for b in range(len(problem["emission"])):
        paths, scores = scored_paths(problem, b, known)
        if scores.max() > -np.inf:
            for path, probability in zip(paths, softmax(scores), strict=True):
                posteriors.update({(b, *segment): probability for segment in path})
    return posteriors


def softmax(scores):
    return np.exp(scores - np.logaddexp.reduce(scores))


def entropy_of(weights):
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log(shares)).sum()


def solve(problem, known=None):
    """What each of the tool's operations should write; those on segments are of the best path."""
    batch = len(problem["emission"])
    given = [name for name in problem if name != "lengths"]
    shapes = dict.fromkeys(["start", "end"], problem["emission"].shape)
    shapes |= {name: problem[name].shape for name in given}
    expected, observed = ({name: np.zeros(shapes[name]) for name in shapes} for _ in range(2))
    log_z, best, entropy, boundary_entropy = np.full((4, batch), -np.inf)
    rows = []
    for b in range(batch):
        paths, scores = scored_paths(problem, b, known)
        log_z[b], best[b] = np.logaddexp.reduce(scores), scores.max()
        if best[b] == -np.inf:
            continue
        for path, probability in zip(paths, softmax(scores), strict=True):
            count(expected, problem, b, path, probability)
        count(observed, problem, b, paths[scores.argmax()], 1)
        rows += [(b, *segment) for segment in paths[scores.argmax()]]
        entropy[b] = entropy_of(softmax(scores))
        boundary_entropy[b] = entropy_of(expected["start"][b].sum(axis=-1))
    loss = np.subtract(log_z, best, out=np.full(batch, np.inf), where=best > -np.inf)
    posteriors = segment_posteriors(problem, known)
    posterior = np.array([posteriors[row] for row in rows])
    return {
        "logz": {"logz": log_z},
        "marginals": {"logz": log_z, **expected},
        "decode": {
            "score": best,
            "segments": np.array(rows).reshape(-1, 4),
            "posterior": posterior,
        },
        "score": {"score": best},
        "loss": {"loss": loss} | {name: expected[name] - observed[name] for name in given},
        "entropy": {
            "entropy": entropy,
            "logz": log_z,
            "boundary_entropy": boundary_entropy,
            "boundary": expected["start"].sum(axis=-1),
        },
        "posterior": {"logz": log_z, "posterior": posterior},
    }


def partial_loss(problem, known):
    """For a problem with `start` and `end`."""
    free, fitting = solve(problem)["marginals"], solve(problem, known)["marginals"]
    return {"loss" if name == "logz" else name: free[name] - fitting[name] for name in free}
