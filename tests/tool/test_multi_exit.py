import json
from pathlib import Path

import numpy as np
import pretrained
import pytest
from harness import report, segue
from pretrained import VOCABULARY, Model

STORED = Path(__file__).parent.parent / "multi_exit" / "multi_exit_v1.safetensors"


def save(folder, **arrays):
    """Returns the options that name the files."""
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return [word for name in arrays for word in (f"--{name}", folder / f"{name}.npy")]


def votes(count, seed=1):
    """The task of the stored model."""
    random = np.random.default_rng(seed)
    tokens, lengths = random.integers(12, size=(count, 9)), random.integers(10, size=count)
    rows = zip(tokens, lengths, strict=True)
    labels = [np.bincount(row[:length] % 4, minlength=4).argmax() for row, length in rows]
    return {"tokens": tokens, "lengths": lengths}, np.array(labels, int)


def log(folder, model, *options, **arrays):
    segue("exit", "log", model, *save(folder, **arrays), "--out", folder / "logits.npy", *options)
    return np.load(folder / "logits.npy")


def read_tensors(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    del header["__metadata__"]
    return {
        name: np.frombuffer(data[start:][slice(*item["data_offsets"])], "f4").reshape(item["shape"])
        for name, item in header.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_frozen_exits_match_float64(tmp_path, any_device, architecture, monkeypatch):
    body, model = Model(architecture), tmp_path / "model"
    body.save(tmp_path / "body")
    arrays = {"tokens": body.batch, "lengths": np.array([7, 1, 4])}
    data = [*save(tmp_path, **arrays, labels=[2, 0, 1]), "--device", any_device]
    segue(
        "exit",
        "train",
        "--from",
        tmp_path / "body",
        "--frozen",
        *data,
        "--steps=40",
        "--out",
        model,
    )
    logits, heads = log(tmp_path, model, "--device", any_device, **arrays), read_tensors(model)
    assert logits.argmax(2).T.tolist() == [[2, 0, 1]] * 2

    if not body.config.get("type_vocab_size"):  # an exit has a norm of its own
        norm = body.norm
        body.norm = lambda name, x, epsilon: x if name == "ln_f" else norm(name, x, epsilon)
    for index in range(2):
        monkeypatch.setattr(pretrained, "LAYERS", index + 1)
        head = {name[8:]: x for name, x in heads.items() if name.startswith(f"exits.{index}.")}
        for ids, length, found in zip(*arrays.values(), logits[:, index], strict=True):
            x = body.encode(ids[:length]).mean(0)
            if architecture == "gpt2":
                x = (x - x.mean()) / np.sqrt(x.var() + 1e-5) * head["norm.scale"] + head[
                    "norm.shift"
                ]
            np.testing.assert_allclose(found, head["weight"] @ x + head["bias"], atol=2e-4)


@pytest.mark.slow
def test_trains_a_new_model(tmp_path):
    arrays, labels = votes(300)
    sizes = ["--layers=3", "--width=16", "--heads=2", "--exits=1,3", "--batch=32", "--rate=0.01"]
    data = save(tmp_path, **arrays, labels=labels)
    summary = report("exit", "train", *data, *sizes, "--steps=60", "--out", tmp_path / "model")
    assert (summary["exits"], summary["classes"]) == (2, 4)
    assert not (tmp_path / "model.checkpoint").exists()
    arrays, labels = votes(200, seed=2)
    assert (labels == log(tmp_path, tmp_path / "model", **arrays).argmax(2).T).mean(1).min() > 0.6
    logging = ["exit", "log", tmp_path / "model", *save(tmp_path, **arrays)]
    assert "--costs 0.3333,1" in segue(*logging, "--out", tmp_path / "logits.npy").stderr


def test_logs_fits_and_predicts(tmp_path):
    arrays, labels = votes(200)
    logits = log(tmp_path, STORED, **arrays)
    assert (logits.shape, logits.dtype) == ((200, 3, 4), "f4")
    mask = np.arange(9) < arrays["lengths"][:, None]
    np.testing.assert_array_equal(log(tmp_path, STORED, tokens=arrays["tokens"], mask=mask), logits)

    policy = tmp_path / "policy"
    fitting = save(tmp_path, logits=logits, labels=logits[:, -1].argmax(1))
    segue("exit", "fit", *fitting, "--rule=confidence", "--lambda=0.9", "--out", policy)
    data = save(tmp_path, **arrays, labels=labels)
    summary = report("exit", "predict", STORED, *data, "--policy", policy, "--out", tmp_path)
    answers, exits = np.load(tmp_path / "answers.npy"), np.load(tmp_path / "exits.npy")
    np.testing.assert_array_equal(answers, logits.argmax(2)[np.arange(200), exits])
    assert summary["stops"] == np.bincount(exits, minlength=3).tolist()
    assert 1 / 3 < summary["layer_share"] == pytest.approx((exits.mean() + 1) / 3)
    assert summary["accuracy"] == pytest.approx((answers == labels).mean())

    full, early = report(
        "bench",
        "exit",
        "--model",
        STORED,
        *data,
        "--policy",
        policy,
        "--budget=0",
        "--precision=fp32",
    )
    assert (full["op"], full["stops"], early["stops"]) == ("full", [0, 0, 200], summary["stops"])
    assert (full["differing"], early["wrong"]) == (0, False)
    assert full["accuracy"] == pytest.approx((logits[:, -1].argmax(1) == labels).mean())


def test_a_policy_for_the_first_exits(tmp_path):
    arrays, _ = votes(200)
    logits, policy = log(tmp_path, STORED, **arrays), tmp_path / "policy"
    fitting = save(tmp_path, logits=logits[:, :2], labels=logits[:, 1].argmax(1))
    segue("exit", "fit", *fitting, "--rule=confidence", "--lambda=1", "--out", policy)
    data = save(tmp_path, **arrays)
    summary = report("exit", "predict", STORED, *data, "--policy", policy, "--out", tmp_path)
    assert summary["stops"][1] > summary["stops"][2] == 0
    np.testing.assert_array_equal(np.load(tmp_path / "answers.npy"), logits[:, 1].argmax(1))


def test_no_sequences(tmp_path):
    assert log(tmp_path, STORED, tokens=np.zeros((0, 4), int)).shape == (0, 3, 4)


@pytest.mark.slow
def test_bench_on_a_random_model():
    rows = report("bench", "exit", "--shape=4,64,128,4", "--budget=0", "--precision=fp32")
    assert [row["op"] for row in rows] == ["full", "even", "halving"]
    assert rows[0]["layer_share"] == 1 > rows[1]["layer_share"] > rows[2]["layer_share"] > 0.25
    assert not any(row["wrong"] for row in rows)


@pytest.mark.parametrize(
    ("arrays", "options", "status", "cause"),
    [
        ({"labels": [0]}, [], 1, "has 1 labels, but"),
        ({"labels": [0, -1]}, [], 1, "label 1 is -1"),
        ({}, ["--classes=2"], 1, "label 1 is 2"),
        ({}, ["--vocabulary=3"], 1, "sequence 1 has the id 3"),
        ({"tokens": np.zeros((0, 2)), "labels": []}, [], 1, "has no sequences"),
        ({}, ["--exits=1,,2"], 2, "--exits is '1,,2'"),
        (
            {},
            ["--exits=2,9"],
            2,
            "--exits is '2,9'; expected rising numbers from 1 to the model's 4",
        ),
        ({}, ["--exits=2,1"], 2, "--exits is '2,1'"),
        ({}, ["--frozen"], 2, "--frozen goes with --from"),
        ({}, ["--from=.", "--width=8"], 2, "its own sizes"),
    ],
)
def test_bad_training_input(tmp_path, arrays, options, status, cause):
    data = save(tmp_path, **{"tokens": [[0, 1], [2, 3]], "labels": [0, 2]} | arrays)
    result = segue("exit", "train", *data, *options, "--out", tmp_path / "model", status=status)
    assert cause in result.stderr
    assert not (tmp_path / "model").exists()


def test_bad_serving_input(tmp_path):
    def complaint(model, *options):
        return segue("exit", "predict", model, *options, "--out", tmp_path / "out", status=1).stderr

    assert "the model takes 0 to 11" in complaint(STORED, *save(tmp_path, tokens=[[VOCABULARY]]))
    data = save(tmp_path, tokens=[[1]])
    assert "multi-exit" in complaint(STORED, *data, "--policy", STORED)
    assert str(data[1]) in complaint(data[1], *data)
    assert not (tmp_path / "out").exists()


def test_a_model_with_nan_gives_no_answers(tmp_path):
    model = tmp_path / "model"
    model.write_bytes(STORED.read_bytes()[:-4] + np.float32("nan").tobytes())
    words = "exit", "predict", model, *save(tmp_path, **votes(3)[0]), "--out", tmp_path / "out"
    assert "holds NaN" in segue(*words, status=1).stderr
