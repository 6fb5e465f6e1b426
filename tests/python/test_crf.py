import math

import numpy as np
import pytest
import segue
from enumeration import partial_loss, scored_paths, segment_posteriors, softmax, solve
from harness import B, C, K, T, make_problem
from numpy.testing import assert_allclose, assert_array_equal

FULL = make_problem(full=True)
EXPECTED = solve(FULL)
LENGTHS = FULL["lengths"]
USED = np.arange(T) < LENGTHS[:, None]


def expect(result, expected):
    for name, array in expected.items():
        found = getattr(result, {"logz": "log_z", "boundary": "boundaries"}.get(name, name))
        assert found.shape == array.shape, name
        assert_allclose(found, array, rtol=1e-4, atol=1e-4, err_msg=name)


def ragged(padded):
    return [rows[:length] for rows, length in zip(padded, LENGTHS, strict=True)]


def with_positions(change):
    return FULL | {name: change(FULL[name]) for name in ("emission", "start", "end")}


def test_each_call_matches_enumeration(context):
    model = segue.SemiCRF(**FULL)
    assert_allclose(model.log_z(), EXPECTED["logz"]["logz"], rtol=1e-5)
    expect(model.marginals(), EXPECTED["marginals"])
    best = model.decode()
    expect(best, {name: EXPECTED["decode"][name] for name in ("score", "segments")})
    assert_allclose(model.score(best.labels, best.boundaries), best.score, rtol=1e-5)
    expect(model.loss(best.labels, best.boundaries), EXPECTED["loss"])


@pytest.mark.slow
def test_uncertainty_and_alternatives(any_context):
    model = segue.SemiCRF(**FULL)
    expect(model.entropy(), EXPECTED["entropy"])
    posteriors = segment_posteriors(FULL)
    assert_allclose(model.posteriors(list(posteriors)), list(posteriors.values()), atol=1e-5)
    scores = scored_paths(FULL, 0)[1]
    best = model.n_best(4)
    assert_allclose(best.scores[:, 0], np.sort(scores)[:-5:-1], rtol=1e-5)
    assert_allclose(model.score(best.labels[3], best.boundaries[3])[0], best.scores[3, 0], 1e-5)
    samples = model.sample(4000, seed=2**63)
    assert_allclose(
        (samples.labels == 0).mean(0), EXPECTED["marginals"]["emission"][..., 0], atol=0.04
    )
    assert samples.scores[:, 0].mean() == pytest.approx(softmax(scores) @ scores, abs=0.2)
    listed = segue.SemiCRF(**with_positions(ragged) | {"lengths": None}).n_best(4)
    assert_array_equal(listed.labels[2], best.labels[:, 2, : LENGTHS[2]])


@pytest.mark.slow
def test_constraints_and_partial_labels(any_context):
    known = {"labels": np.full((B, T), -1), "allowed": np.ones((B, T, C), bool)}
    known["labels"][0, 1], known["allowed"][2, 2, 0] = 2, False
    known["boundaries"] = np.tile([0, 0, 1, -1, 0], (B, 1))
    expect(segue.SemiCRF(**FULL, **known).marginals(), solve(FULL, known)["marginals"])
    expect(segue.SemiCRF(**FULL).partial_loss(**known), partial_loss(FULL, known))


def test_every_form_of_batch(one_context):
    expected = EXPECTED["marginals"]
    packed = segue.SemiCRF(**with_positions(lambda array: array[USED])).marginals()
    expect(packed, {"emission": expected["emission"][USED], "tail": expected["tail"]})

    model = segue.SemiCRF(**with_positions(ragged) | {"lengths": None})
    for found, rows in zip(model.marginals().end, ragged(expected["end"]), strict=True):
        assert_allclose(found, rows, atol=1e-4)
    best = model.decode()
    assert_allclose(model.loss(best.labels, best.boundaries).loss, EXPECTED["loss"]["loss"], 1e-4)

    single = segue.SemiCRF(**with_positions(lambda array: array[0].tolist()) | {"lengths": None})
    doubled = single.marginals("emission", weights=2)
    expect(doubled, {"logz": expected["logz"][0], "emission": 2 * expected["emission"][0]})
    assert doubled.duration is None
    on_device = with_positions(lambda array: one_context.tensor(array[0]))
    expect(
        segue.SemiCRF(**on_device | {"lengths": None}).marginals(), {"logz": expected["logz"][:1]}
    )


def test_runs_of_a_label_are_segments_by_default(one_context):
    paths, scores = scored_paths(FULL, 0)
    found = segue.SemiCRF(**FULL).score(np.tile([1, 1, 0, 0, 0], (B, 1)))
    assert found[0] == pytest.approx(scores[paths.index([(0, 2, 1), (2, 5, 0)])], rel=1e-5)


def test_tensors_give_tensors_and_fill_those_given(one_context):
    model = segue.SemiCRF(**{name: one_context.tensor(array) for name, array in FULL.items()})
    total = one_context.zeros(B)
    result = model.marginals(out={"log_z": total})
    assert result.log_z is total and isinstance(result.tail, segue.Tensor)
    expect(result, EXPECTED["marginals"])
    best = model.decode()
    assert_array_equal(
        best.segments[: best.segment_count.numpy()[0]], EXPECTED["decode"]["segments"]
    )
    with pytest.raises(segue.BadArgumentError, match="out has 'logz'"):
        model.log_z(out={"logz": total})
    with pytest.raises(TypeError, match="must be a Tensor, not ndarray"):
        model.log_z(out={"log_z": np.zeros(B)})


@pytest.mark.parametrize(
    ("change", "kind", "cause"),
    [
        ({"transition": np.zeros((C, C + 1))}, segue.BadArgumentError, "transition"),
        ({"duration": None}, segue.BadArgumentError, "duration"),
        ({"emission": np.zeros(C)}, segue.BadArgumentError, "expected 2 or 3 axes"),
        ({"lengths": [T, 1.5, 0]}, segue.BadValueError, r"lengths\[1\] is 1.5"),
        ({"lengths": [T, T + 1, 0]}, segue.BadValueError, "lengths"),
        ({"duration": np.zeros((20000, C))}, segue.PastLimitError, "16384"),
        ({"working_bytes": -1}, segue.BadArgumentError, "working_bytes is -1"),
        ({"max_length": 2.5}, TypeError, "max_length"),
        (
            {"emission": ragged(FULL["emission"]), "lengths": None},
            segue.BadArgumentError,
            r"start\[1\] has shape \[5, 3\]; expected \[0, 3\]",
        ),
    ],
)
def test_bad_input_is_named(one_context, change, kind, cause):
    with pytest.raises(kind, match=cause):
        segue.SemiCRF(**FULL | change).log_z()


@pytest.mark.slow
def test_durations_and_their_gradients(any_context):
    def poisson(log_mean):
        return segue.Durations("poisson", log_mean=log_mean, without_tail=True)

    def reference(log_mean):
        logits = np.array([k * log_mean - math.lgamma(k + 1) for k in range(K)])
        return logits - np.logaddexp.reduce(logits)

    log_mean, weights = np.array([-1, 0, 1.0]), FULL["duration"]
    assert_allclose(poisson(log_mean).tables(K)["duration"], reference(log_mean), atol=1e-5)
    slope = (weights * (reference(log_mean + 1e-6) - reference(log_mean - 1e-6))).sum(0) / 2e-6
    assert_allclose(poisson(log_mean).backward(weights).log_mean, slope, atol=1e-4)
    tables = segue.Durations("geometric", log_mean=log_mean).tables(K)
    assert_allclose(tables["tail"], -np.log1p(np.exp(-log_mean)), atol=1e-5)
    assert_allclose(segue.Durations("uniform", labels=C).tables(K)["duration"], -math.log(K), 1e-5)


@pytest.mark.slow
def test_a_stream_matches_the_whole_sequence(any_context):
    tables = {name: FULL[name] for name in ("duration", "transition", "tail", "initial", "final")}
    stream = segue.Stream(**tables)
    for part in slice(0, 2), slice(2, 2), slice(2, T):
        stream.push(
            FULL["emission"][0, part], start=FULL["start"][0, part], end=FULL["end"][0, part]
        )
        stream = segue.Stream.restore(stream.save())
    assert stream.read().length == T
    assert stream.read().log_z == pytest.approx(EXPECTED["logz"]["logz"][0], rel=1e-5)
    last = EXPECTED["marginals"]["emission"][0, -1]
    assert_allclose(stream.probabilities(if_ended=True), last, atol=1e-5)
    assert stream.finish() == pytest.approx(EXPECTED["decode"]["score"][0], rel=1e-5)
    rows = EXPECTED["decode"]["segments"]
    assert_array_equal(stream.take(), rows[rows[:, 0] == 0, 1:])
    with pytest.raises(segue.BadFileError):
        segue.Stream.restore(b"not a stream")

    labels = np.arange(5000) % C
    long = segue.Stream(**tables)
    long.push(np.zeros((len(labels), C)), labels=labels)
    long.finish()
    assert_array_equal(long.take()[:, 2], labels)
