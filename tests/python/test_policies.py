"""Cascades and early exit, which need no device."""

import numpy as np
import pytest
import segue
import test_cascade
import test_exit
from harness import report
from numpy.testing import assert_allclose, assert_array_equal
from segue import cascade, early_exit

ROWS = test_cascade.make_log()[1]
LOG, NODES = cascade.Log(*ROWS.transpose(2, 0, 1)), cascade.Nodes([1, 3, 10])
LOGITS, LABELS = test_exit.make_log(300)
EXITS = early_exit.Log(LOGITS, LABELS)


def test_serving_a_cascade_agrees_with_its_replay(tmp_path):
    policy = cascade.Fitter(NODES, LOG).fit("index", budget=5)
    assert policy.trials["index"].meets_goal and policy.info.kind == "index"
    assert policy.info.indices.shape == (3, policy.info.bins)
    policy.save(tmp_path / "policy")
    policy, ran, right = cascade.Policy.load(tmp_path / "policy"), [], []
    for row in ROWS:
        request = policy.serve(lambda v, row=row: ran.append(v) or (int(row[v, 0]), row[v, 1]))
        assert request.prediction == row[request.node, 0]
        right.append(row[request.node, 2])
    replay, shares = policy.replay(LOG), np.bincount(ran, minlength=3) / len(ROWS)
    assert_allclose(replay.shares, shares)
    assert_allclose([replay.cost, replay.accuracy], [shares @ [1, 3, 10], np.mean(right)])
    data = test_cascade.write_csv(tmp_path / "log.csv", test_cascade.columns_of(ROWS))
    by_tool = report("cascade", "replay", data, "--policy", tmp_path / "policy")
    assert by_tool["accuracy"] == pytest.approx(replay.accuracy)


def test_frontiers_lie_below_the_oracle():
    singles = cascade.singles(NODES, LOG)
    assert_allclose([each.accuracy for each in singles], ROWS[..., 2].mean(0))
    best = cascade.oracle(NODES, LOG).accuracy.max()
    assert best == pytest.approx(ROWS[..., 2].max(1).mean())
    frontier = cascade.Fitter(NODES, LOG).frontier(LOG, "thresholds")
    assert singles[0].accuracy < frontier.accuracy.max() < best


def test_a_solved_cascade_has_the_least_objective():
    losses, first = np.array([0.1, 0.5, 0.9]), np.array([0.2, 0.3, 0.5])
    rows = np.array([[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.3, 0.3, 0.4]])
    policy = cascade.solve(cascade.Nodes([0.02, 0.1]), losses, [[first] * 3, rows])
    going_on = 0.1 + (rows * np.minimum.outer(losses, losses)).sum(1)
    assert policy.info.objective == pytest.approx(0.02 + first @ np.minimum(losses, going_on))


def test_bad_goals_and_sizes():
    fitter = cascade.Fitter(NODES, LOG)
    with pytest.raises(segue.BadArgumentError, match="exactly one"):
        fitter.fit(budget=2, accuracy=0.5)
    with pytest.raises(segue.BadValueError, match="accuracy"):
        fitter.fit("single", accuracy=0.9999)
    with pytest.raises(segue.BadArgumentError, match=r"predictions has shape \[600, 3\]"):
        cascade.Fitter(cascade.Nodes([1, 2, 3, 4]), LOG)
    with pytest.raises(segue.BadArgumentError, match="labels has shape"):
        early_exit.Log(LOGITS, LABELS[1:])


def test_scores_of_exits():
    right = LOGITS.argmax(2) == LABELS[:, None]
    assert_allclose(EXITS.scores(EXITS.calibrate()).accuracy, right.mean(0))
    assert_array_equal(EXITS.targets()[:, 0], right[:, 0] | ~right[:, 1:].any(1))
    assert EXITS.oracle().accuracy.max() == pytest.approx(right.any(1).mean())


def test_deciding_agrees_with_replay(tmp_path):
    fitter = early_exit.Fitter(EXITS, ["confidence", "t-tamer"])
    assert fitter.frontiers(EXITS).keys() >= {"confidence", "t_tamer"}
    fitter.fit("confidence", budget=0.6).save(tmp_path / "policy")
    policy, stops, answers = early_exit.Policy.load(tmp_path / "policy"), [], []
    assert policy.info.rule == "confidence"
    for sample in LOGITS:
        request = policy.start()
        stops.append(next(at for at, logits in enumerate(sample) if request.decide(logits)))
        answers.append(request.answer)
    assert_array_equal(answers, LOGITS[np.arange(len(stops)), stops].argmax(1))
    replay = policy.replay(EXITS)
    assert_allclose(replay.shares, np.bincount(stops, minlength=3) / len(stops))
    by_tool = report(
        "exit", "replay", "--policy", tmp_path / "policy", *test_exit.save(tmp_path, LOGITS, LABELS)
    )
    assert by_tool["accuracy"] == pytest.approx(np.mean(answers == LABELS))
