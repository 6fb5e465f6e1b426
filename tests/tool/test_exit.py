"""segue exit score, fit, eval and replay, on generated logits."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import report, segue

EXITS, CLASSES = 3, 4
HOST_RULES = ("--rule=confidence", "--rule=calibrated", "--rule=patience", "--rule=t-tamer")


def make_log(samples, seed=0):
    random = np.random.default_rng(seed)
    labels = np.sort(random.integers(CLASSES, size=samples))
    pace = random.lognormal(0, 0.5, (samples, 1, 1)) * np.arange(1, EXITS + 1)[:, None]
    logits = random.normal(size=(samples, EXITS, CLASSES)) + pace * np.eye(CLASSES)[labels, None]
    return np.round(4 * logits) / 4, labels


def save(folder, logits, labels, prefix=""):
    np.save(folder / f"{prefix}x.npy", logits)
    np.save(folder / f"{prefix}y.npy", labels)
    return f"--{prefix}logits={folder}/{prefix}x.npy", f"--{prefix}labels={folder}/{prefix}y.npy"


def softmax(logits):
    weights = np.exp(logits - logits.max(2, keepdims=True))
    return weights / np.sort(weights).sum(2, keepdims=True)


def table(logits, labels):
    rows = [["sample", "exit", "label", *(f"logit_{c}" for c in range(CLASSES))]]
    for sample, exit_ in np.ndindex(logits.shape[:2]):
        rows.append([f"s{sample}", 2 * exit_ + 2, labels[sample], *logits[sample, exit_]])
    return [list(map(str, row)) for row in rows]


def write(folder, rows, separator=",", start=""):
    (folder / "log.csv").write_text(start + "".join(separator.join(row) + "\r\n" for row in rows))
    return f"--logits={folder / 'log.csv'}"


def complaint(*arguments, status=1):
    return segue("exit", *arguments, status=status).stderr


def test_scores_follow_their_definitions(tmp_path):
    logits, labels = make_log(200)
    log = save(tmp_path, np.asfortranarray(logits.astype("f2")), labels.astype("u1"))
    found = report("exit", "score", *log)
    assert list(found) == ["accuracy", "ece", "eefp"]
    right, confidence = logits.argmax(2) == labels[:, None], softmax(logits).max(2)
    assert found["accuracy"] == pytest.approx(right.mean(0))
    for m in range(EXITS):
        gaps = np.bincount(np.ceil(15 * confidence[:, m]).astype(int), (confidence - right)[:, m])
        assert found["ece"][m] == pytest.approx(np.abs(gaps).sum() / 200)
        stop = right[:, m] | ~right[:, m + 1 :].any(1)
        signs = np.sign(confidence[stop, m, None] - confidence[~stop, m])
        assert found["eefp"][m] == (pytest.approx(signs.mean() / 2 + 0.5) if signs.size else None)
    assert segue("exit", "score", *log).stdout.split()[-1] == "-"


def test_calibration_undoes_overconfidence(tmp_path):
    logits, labels = make_log(500)
    plain = report("exit", "score", *save(tmp_path, logits, labels), "--calibrate")
    log = save(tmp_path, 8 * logits, labels)
    sharp = report("exit", "score", *log, "--calibrate")
    assert sharp["temperature"] == pytest.approx(8 * np.array(plain["temperature"]), rel=1e-4)
    given = "--temperatures=" + ",".join(map(repr, sharp["temperature"]))
    assert report("exit", "score", *log, given) == sharp
    assert report("exit", "score", *log)["ece"][0] > 3 * sharp["ece"][0]


def test_tables_and_probabilities_give_the_same_scores(tmp_path):
    logits, labels = make_log(40)
    log = save(tmp_path, logits, labels)
    expected = report("exit", "score", *log)
    header, *rows = table(logits, labels)
    shuffled = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]
    by_exit = sorted(rows, key=lambda row: row[1])
    (tmp_path / "labels.txt").write_text("\n".join(map(str, labels)))
    cases = [
        ([header, *rows], {}, ()),
        (
            [[*row[::-1], "7"] for row in shuffled],
            {"start": "logit_3,logit_2,Logit_1,LOGIT_0,Label,Exit,sample,top1\n"},
            (),
        ),
        (
            [[f.replace(".", ",") for f in row] for row in (header, *rows)],
            {"separator": ";", "start": "\ufeffRun 3\n\n"},
            (),
        ),
        (
            [row[1:2] + row[3:] for row in (header, *by_exit)],
            {},
            ("--labels", tmp_path / "labels.txt"),
        ),
    ]
    for lines, style, more in cases:
        found = report("exit", "score", write(tmp_path, lines, **style), *more)
        assert found["eefp"] == expected["eefp"]
        assert found["ece"] == pytest.approx(expected["ece"])

    log = save(tmp_path, softmax(logits), labels)
    assert report("exit", "score", *log, "--probabilities")["ece"] == pytest.approx(
        expected["ece"], abs=1e-6
    )
    assert "--probabilities" in segue("exit", "score", *log).stderr


def test_labels_find_their_samples(tmp_path):
    logits, labels = make_log(40)
    logits[:, 0, 1] = -np.inf
    arrays = save(tmp_path, logits, labels)
    header, *rows = ([row[0].lstrip("s"), row[1], *row[3:]] for row in table(logits, labels))
    header[0] = "sample"
    expected = report("exit", "score", *arrays)
    assert report("exit", "score", write(tmp_path, [header, *rows]), arrays[1]) == expected

    backwards = write(tmp_path, [header, *rows[::-1]])
    assert "may follow either" in complaint("score", backwards, arrays[1])
    named, lines = tmp_path / "labels.csv", [f"{i},{label}" for i, label in enumerate(labels)]
    named.write_text("\n".join(["sample,label", *lines, "77,0"]))
    assert report("exit", "score", backwards, "--labels", named)["eefp"] == expected["eefp"]
    for others, cause in [(lines[1:], "no label for the sample '0'"), ([*lines, "0,3"], "line 42")]:
        named.write_text("\n".join(["sample,label", *others]))
        assert cause in complaint("score", backwards, "--labels", named)
    named.write_text("\n".join(["sample", *map(str, labels)]))
    assert "'label' is missing" in complaint("score", backwards, "--labels", named)


@pytest.mark.parametrize(
    ("line", "column", "field", "cause"),
    [
        (0, 1, "layer", "'exit' is missing"),
        (0, 2, "class", "'label' is missing"),
        (0, 4, "logit_9", "class 1 is missing"),
        (0, 4, "logit_00", "two columns are of class 0"),
        (5, 4, "nan", "line 6, column 5"),
        (5, 2, "4", "line 6: the label is 4"),
        (5, 2, "3", "but the same sample has"),
        (5, 1, "2", "also on line 5"),
        (5, 0, "other", "has no row for exit 4"),
    ],
)
def test_bad_tables_are_refused(tmp_path, line, column, field, cause):
    rows = table(*make_log(20))
    rows[line][column] = field
    assert cause in complaint("score", write(tmp_path, rows))


def test_bad_arrays_and_options_are_refused(tmp_path):
    logits, labels = make_log(60)
    assert "[N, exits, classes]" in complaint("score", *save(tmp_path, logits[:, 0], labels))
    assert "59 labels" in complaint("score", *save(tmp_path, logits, labels[1:]))
    assert "y.npy: label 0 is -1" in complaint("score", *save(tmp_path, logits, labels - 1))
    spoiled = logits.copy()
    spoiled[7, 1, 2] = np.nan
    assert "x.npy: logits[7, 1, 2] is NaN" in complaint("eval", *save(tmp_path, spoiled, labels))

    log, out = save(tmp_path, logits, labels), ("--out", tmp_path / "policy", *HOST_RULES)
    assert "no distribution" in complaint("score", *log, "--probabilities")
    assert "too few samples" in complaint("eval", *log)
    assert "negative" in complaint("fit", *log, *out, "--budget=1", "--costs=-1,2,3")
    assert "cheapest" in complaint("fit", *log, *out, "--budget=0.1")
    assert "labels" in complaint("score", log[0], status=2)
    assert "one of --budget" in complaint("fit", *log, *out, status=2)
    assert "expected 3" in complaint("fit", *log, *out, "--budget=1", "--costs=1,2", status=2)
    other = save(tmp_path, logits[:, :2], labels, "test-")
    assert "2 exits" in complaint("eval", *log, *other)
    assert "too few" in complaint(
        "fit", *save(tmp_path, logits[:9], labels[:9]), *out, "--budget=1"
    )
    assert not (tmp_path / "policy").exists()


def test_a_saved_policy_keeps_its_budget(tmp_path):
    log, costs = save(tmp_path, *make_log(1000)), "--costs=10,15,40"
    fit = ("exit", "fit", *log, costs, "--budget=20", "--out", tmp_path / "policy", *HOST_RULES)
    fitted = report(*fit, env={"SEGUE_DEVICE": "none is needed"})
    trials = fitted.pop("cross_validation")
    assert len(trials) == 4
    assert fitted["policy"] == max(trials, key=lambda rule: trials[rule]["accuracy"])
    assert 17 < fitted["cost"] <= 20
    assert np.dot(fitted["stops"], [10, 15, 40]) == pytest.approx(fitted["cost"])
    replay = ("exit", "replay", *log, "--policy", tmp_path / "policy")
    assert report(*replay) == fitted
    assert report(*replay, "--costs=20,30,80")["cost"] == pytest.approx(2 * fitted["cost"])
    assert f"the {fitted['policy']} policy" in segue(*fit).stdout


def test_evaluation_is_on_other_rows(tmp_path):
    logits, labels = make_log(600)
    right = logits.argmax(2) == labels[:, None]
    log = (*save(tmp_path, logits, labels), *HOST_RULES)
    ordered = report("exit", "eval", *log, "--no-shuffle", "--hold-out=0.25", "--at=0.5")
    singles = ordered["frontiers"]["single"]["points"]
    assert [point["accuracy"] for point in singles] == pytest.approx(right[450:].mean(0))
    shuffled = report("exit", "eval", *log, "--hold-out=0.25", "--plot", tmp_path / "plot.svg")
    assert shuffled["frontiers"]["single"]["points"] != singles
    texts = set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert {"best", "t-tamer", "oracle", "exit 2"} <= texts
    assert "EEFP score" in segue("exit", "eval", *log).stdout

    parts = (
        *save(tmp_path, logits[:450], labels[:450]),
        *save(tmp_path, logits[450:], labels[450:], "test-"),
    )
    assert report("exit", "eval", *parts, *HOST_RULES, "--at=0.5") == ordered


@pytest.mark.slow
def test_every_rule_is_tried_by_default(tmp_path, any_device):
    log = save(tmp_path, *make_log(60))
    fitted = report(
        "exit", "fit", *log, "--lambda=0.8", "--out", tmp_path / "p", "--device", any_device
    )
    assert len(fitted["cross_validation"]) == 6


def test_bench(device):
    options = ("--shape=9,3,5", "--rule=t-tamer", "--budget=0", "--device", device)
    (row,) = report("bench", "exit-policy", *options)
    assert (row["rule"], row["shape"]) == ("t-tamer", [9, 3, 5])
    assert row["ms"] > 0
    assert row["host_ns"] > 0


def test_a_floor_that_only_a_single_exit_meets(tmp_path):
    """Recall prefers the first exit's sure answers, though the last gets all of those right."""
    random = np.random.default_rng(0)
    labels, easy = random.integers(4, size=400), np.arange(400)[:, None] < 200
    right = random.random((400, 1)) < np.where(easy, [0.95, 1], [0.3, 0.6])
    answers = (labels[:, None] + ~right) % 4
    np.save(tmp_path / "x.npy", np.eye(4)[answers] * np.where(easy, [5, 2], [1, 2])[..., None])
    np.save(tmp_path / "y.npy", labels)
    log, policy = ["--logits", tmp_path / "x.npy", "--labels", tmp_path / "y.npy"], tmp_path / "p"
    best, floor = right.mean(0).argmax(), right.mean(0).max()
    fit = ["exit", "fit", *log, "--rule=t-tamer", f"--accuracy={floor}", "--out", policy]
    assert f"always takes exit {best}" in segue(*fit).stderr
    assert json.loads(segue(*fit, "--json").stdout)["policy"] == "single"
    served = report("exit", "replay", *log, "--policy", policy)
    assert (served["accuracy"], served["stops"][best]) == (floor, 1)
