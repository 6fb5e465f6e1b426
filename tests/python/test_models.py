"""The trained models, and their files' way between Python and the tool."""

import gc
import itertools

import numpy as np
import pytest
import segue
import test_insert
import test_multi_exit
from harness import report
from harness import segue as tool
from numpy.testing import assert_allclose, assert_array_equal
from segue import early_exit, insertion, segmenter


def test_orders_and_slots():
    order = np.random.default_rng(0).permutation(9)
    slots = [1 + (order[:step] < order[step]).sum() for step in range(9)]
    assert_array_equal(insertion.slots_of(order), slots)
    assert_array_equal(insertion.order_of(slots), order)


@pytest.mark.slow
def test_the_insertion_process(one_context, tmp_path):
    targets, prompts = [[0, 1, 2], [2, 1]] * 8, [[0], [1]] * 8
    network = {"layers": 1, "width": 16}
    sizes = {"max_length": 6, "max_prompt": 2, "decoder": network, "posterior": network}
    model = segue.InsertionModel(targets, prompts, vocabulary=3, **sizes)
    trainer = model.trainer(targets, prompts, steps=150, batch=8, learning_rate=0.01)
    gc.collect()
    assert trainer.run().step == trainer.params.optimizer.steps == 150
    model.save(tmp_path / "model")
    model = segue.InsertionModel.load(tmp_path / "model")
    assert model.weights["decoder.tokens"].shape == (5, model.config.decoder.width)
    samples = model.generate(prompts=prompts[:2], temperature=0)
    assert [sample.tokens.tolist() for sample in samples] == targets[:2]
    [filled] = model.generate(prompts=[[1]], patterns=[[0, insertion.GAP]], min_insertions=1)
    assert (filled.tokens[0], filled.steps[0]) == (0, 0) and filled.steps[1] > 0
    by_tool = test_insert.score(tmp_path / "model", "0\t0 1 2\n1\t2 1\n")
    assert_allclose(model.score(targets[:2], prompts[:2]), by_tool, atol=1e-3)


@pytest.mark.slow
def test_a_network_with_several_exits(one_context, tmp_path):
    arrays, labels = test_multi_exit.votes(200)
    sequences = [row[:length] for row, length in zip(*arrays.values(), strict=True)]
    model = segue.MultiExit.load(test_multi_exit.STORED)
    logits = model.logits(sequences)
    policy = early_exit.Fitter(log := early_exit.Log(logits, labels), "confidence").fit(budget=0.7)
    served, replay = model.server(policy, like=sequences).predict(sequences), policy.replay(log)
    assert np.mean(served.answers == labels) == pytest.approx(replay.accuracy, abs=0.011)
    assert_array_equal(served.answers, logits[np.arange(200), served.exits].argmax(1))

    sizes = {name: getattr(model.info.body, name) for name in ("layers", "width", "heads")}
    fresh = segue.MultiExit(4, vocabulary=12, positions=9, depths=model.info.depths, **sizes)
    trainer = fresh.trainer(sequences, labels, steps=40, learning_rate=0.01)
    gc.collect()
    assert trainer.run(until=1).loss > 1.5 * trainer.run().loss
    fresh.save(tmp_path / "model")
    by_tool = test_multi_exit.log(tmp_path, tmp_path / "model", **arrays)
    assert_allclose(fresh.logits(sequences), by_tool, atol=1e-4)


def levels(count, seed):
    random = np.random.default_rng(seed)
    labels = [np.repeat(np.arange(12) % 3, random.integers(4, 9, 12)) for _ in range(count)]
    return [each + random.normal(scale=0.25, size=len(each)) for each in labels], labels


@pytest.mark.slow
def test_a_segmenter_learns_levels(one_context, tmp_path):
    records, labels = levels(20, seed=0)
    model = segue.Segmenter(records, labels, width=16, layers=1, durations=8)
    trainer = model.trainer(records, labels, steps=60, batch=512, learning_rate=0.02, dropout=0)
    del records, labels
    gc.collect()
    trainer.run()
    model.notes["made by"] = "a test"
    model.save(tmp_path / "model")
    model = segue.Segmenter.load(tmp_path / "model")
    assert model.notes == {"made by": "a test"} and model.config.labels == 3

    records, labels = levels(5, seed=1)
    predicted = model.predict([*records, []])
    assert not len(predicted.pop())
    found = np.concatenate([np.repeat(s["label"], s["end"] - s["begin"]) for s in predicted])
    accuracy = np.mean(found == np.concatenate(labels))
    assert 0.9 < accuracy == pytest.approx(segmenter.scores(labels, predicted).accuracy)
    for marginals, segments in zip(model.marginals(records), predicted, strict=True):
        assert_allclose(marginals.sum(1), 1, atol=1e-4)
        assert all(0 < p <= marginals[b:e, c].min() + 1e-4 for b, e, c, _, p in segments.tolist())
    with pytest.raises(segue.BadArgumentError, match=r"records\[0\] has shape \[9, 2\]"):
        model.predict([np.zeros((9, 2))])


@pytest.mark.slow
def test_the_tool_s_segmenter_works_here_and_again_there(one_context, tmp_path):
    [signal], [labels] = levels(1, seed=0)
    data = tmp_path / "signal.csv"
    data.write_text("level,label\n" + "".join(map("{},{}\n".format, signal, labels)))
    sizes = "--width=16", "--layers=1", "--durations=8", "--batch=512", "--steps=30"
    tool("segment", "train", "--input", data, "--out", tmp_path / "first", *sizes)
    model = segue.Segmenter.load(tmp_path / "first")
    model.save(tmp_path / "second")
    by_tool = report("segment", "eval", tmp_path / "second", "--input", data)
    found = segmenter.scores([labels], model.predict([signal]))
    assert (found.accuracy, found.ece) == pytest.approx(
        (by_tool["accuracy"], by_tool["ece"]), abs=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tokens", "dna"])
def test_a_segmenter_reads_tokens_and_letters(one_context, kind):
    labels = levels(10, seed=0)[1]
    records = labels if kind == "tokens" else ["".join("AcG"[i] for i in each) for each in labels]
    model = segue.Segmenter(records, labels, kind, width=16, layers=1, durations=8)
    model.trainer(records, labels, steps=60, batch=512, learning_rate=0.02).run()
    assert segmenter.scores(labels, model.predict(iter(records), posteriors=False)).segment_f1 > 0.9


@pytest.mark.parametrize(
    ("records", "segments", "kind", "cause"),
    [
        (np.zeros(3), [0, 0, 1], "values", "put a single one in a list"),
        ("ACGT", [0, 0, 1, 1], "dna", "put a single one in a list"),
        ([np.zeros(3)], [[0, 1]], "values", r"segments\[0\] has shape \[2\]; expected \[3\]"),
        ([np.zeros(3)], [[(0, 3)]], "values", r"expected \[1, 3\]"),
        ([np.zeros(3)], [[(0, 4, 1)]], "values", "segment"),
        ([np.zeros(3)], [], "values", "differ in number"),
        ([[0.5]], [[0]], "tokens", "is 0.5"),
        (["ACGT"], [[0, 0, 1, 1]], "DAN", "expected one of values, tokens, dna, genes"),
    ],
)
def test_bad_records(one_context, records, segments, kind, cause):
    with pytest.raises(ValueError, match=cause):
        segue.Segmenter(records, segments, kind)


def test_scores_of_segments_follow_their_definitions():
    def runs(labels):
        ends = itertools.accumulate(len(list(run)) for _, run in itertools.groupby(labels))
        return [(begin, end, labels[begin]) for begin, end in itertools.pairwise([0, *ends])]

    known, guess = np.random.default_rng(0).integers(3, size=(2, 500))
    found = segmenter.scores([known], [runs(guess)], background=0)
    actual, predicted = ({run for run in runs(each) if run[2]} for each in (known, guess))
    assert found.accuracy == pytest.approx(np.mean(known == guess))
    assert found.segments.precision == pytest.approx(len(actual & predicted) / len(predicted))
    assert found.segments_by_label[2].actual == sum(run[2] == 2 for run in actual)
    packed = np.array([(0, 2, 1, 0, 0.75)], [(name, "f8") for name in segmenter.SEGMENT.names])
    assert segmenter.scores([[1, 1]], [packed]).ece == pytest.approx(0.25)
    assert segmenter.scores([[1, 1, -1, 2]], [[1, 1, 0, 2]]).accuracy == 1
    with pytest.raises(segue.BadArgumentError, match="labels"):
        segmenter.scores([], [], background=10**9)
