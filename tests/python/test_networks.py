import os
import signal
import threading

import numpy as np
import pytest
import segue
from numpy.testing import assert_allclose, assert_array_equal
from pretrained import BATCH, HEADS, LENGTH, WIDTH, Model, attend
from segue._session import find_function
from segue.graph import OPERATIONS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(BATCH, LENGTH, WIDTH))


def evaluate(value):
    output = value.graph.output(value)
    value.graph.run()
    return output.numpy()


def test_every_public_function_can_be_called():
    for name in segue._declarations.PARAMETERS:
        find_function(name)
    assert {"linear", "layer_dense", "transformer_stack", "insertion_elbo"} < OPERATIONS.keys()
    for name in OPERATIONS.values():
        assert find_function(name).inputs[0][1].cname == "struct segue_graph *"


def test_arithmetic_and_its_gradient(context):
    graph = segue.Graph()
    x = graph.input(X)
    y = (1 - np.arange(WIDTH) * x) * x
    graph.differentiate(y, np.full(X.shape, 2))
    gradient = graph.gradient(x)
    assert_allclose(evaluate(y), (1 - np.arange(WIDTH) * X) * X, atol=1e-4)
    assert_allclose(gradient, 2 - 4 * np.arange(WIDTH) * X, atol=1e-4)


@pytest.mark.parametrize(
    ("add", "kind", "cause"),
    [
        (lambda g, x: g.attention(x, head=2), TypeError, "'head'; expected causal, heads"),
        (lambda g, x: g.exp(x, base=2), TypeError, "unexpected argument 'base'"),
        (lambda g, x: g.top_k(x), TypeError, "missing its argument 'k'"),
        (lambda g, x: g.exp(X), TypeError, "x must be a value, not ndarray"),
        (lambda g, x: g.activate(x, "gleu"), ValueError, "expected one of identity, relu"),
        (lambda g, x: g.linear(x, x), segue.BadArgumentError, "weight"),
        (lambda g, x: x + segue.Graph().input(X), segue.BadArgumentError, "graph"),
        (lambda g, x: g.transformer_block("b", x, mixer=lambda *_: 1 / 0), ZeroDivisionError, ""),
        (lambda g, x: g.conv(x), AttributeError, "conv"),
    ],
)
def test_a_mistake_is_raised_where_it_is_made(one_context, add, kind, cause):
    graph = segue.Graph()
    with pytest.raises(kind, match=cause or None):
        add(graph, graph.input(X))


def test_weights_are_a_mapping_with_a_file(one_context, tmp_path):
    weights, loaded = segue.Weights(), segue.Weights()
    weights["é"], weights["b"] = X.T, 3
    weights.save(tmp_path / "weights", {"from": "a test"})
    assert loaded.load(tmp_path / "weights")["from"] == "a test"
    assert sorted(loaded) == ["b", "é"] and loaded.get("c") is None and loaded["b"] == 3
    assert_array_equal(loaded["é"], X.T.astype("f4"))


@pytest.mark.slow
def test_keywords_fill_nested_structs(one_context):
    graph, x = segue.Graph(), RANDOM.normal(size=(BATCH, LENGTH, 3 * WIDTH))
    lengths = graph.input([7, 1, 4])
    found = evaluate(graph.attention(graph.input(x), heads=HEADS, causal=True, lengths=lengths))
    assert_allclose(found[2, :4], attend(*np.split(x[2, :4], 3, 1), causal=True), atol=1e-4)
    assert not found[2, 4:].any()


@pytest.mark.slow
def test_operations_with_several_results(one_context):
    graph = segue.Graph()
    rows, lengths = graph.compact(graph.input(X[0]), graph.input([3, 4]), graph.input([1, 0]))
    targets = {"tokens": graph.input([[5, 6, 7]]), "lengths": graph.input([3])}
    prefix = graph.insertion_cut(targets, graph.input([[2, 0, 1]]), graph.input([2]))
    log_q = graph.insertion_log_prefix(graph.insertion_scores(targets, "uniform"), prefix)
    outputs = [graph.output(value) for value in (lengths, prefix.partial, log_q)]
    assert_allclose(evaluate(rows)[:4], X[0, 3:], rtol=1e-6)
    assert [each.numpy().tolist() for each in outputs[:2]] == [[0, 4], [[5, 7, -1]]]
    assert_allclose(outputs[2], [-np.log(6)], rtol=1e-5)


@pytest.mark.slow
def test_a_mixer_and_a_pal_memory(one_context):
    graph = segue.Graph()
    graph.weights["b.mlp.down.weight"] = np.zeros((4 * WIDTH, WIDTH))
    mixed = graph.transformer_block("b", graph.input(X), mixer=lambda name, x: 2 * x)
    normed = (X - X.mean(2, keepdims=True)) / np.sqrt(X.var(2, keepdims=True) + 1e-5)
    assert_allclose(evaluate(mixed), X + 2 * normed, atol=1e-4)

    def run(x, memory):
        graph = segue.Graph(weights)
        options = {"heads": 2, "memory": memory, "no_positions": True}
        return evaluate(graph.pal_transformer("net", graph.input(x), 1, **options))

    weights, memory, restored = segue.Weights(), segue.PALMemory(), segue.PALMemory()
    whole = run(X, None)
    run(X[:, :4], memory)
    restored.restore("net.0.mix", memory["net.0.mix"].save())
    assert restored["net.0.mix"].heads == 2
    assert_allclose(run(X[:, 4:], restored), whole[:, 4:], atol=1e-4)


def make_trainer(target, **options):
    graph = segue.Graph(training=True)
    miss = graph.parameter("w", [2, 2], mean=1) - graph.input(target)
    return segue.Trainer((miss * miss).sum(), **options)


@pytest.mark.slow
def test_training_matches_adam_and_resumes(context, tmp_path):
    """With zeros that mean 0, and not the library's defaults."""
    targets, target = RANDOM.normal(size=(20, 2, 2)), context.zeros((2, 2))
    expected, mean, square = np.ones((2, 2)), 0, 0
    for step, each in enumerate(targets, 1):
        gradient = 2 * (expected - each)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected = expected - 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    options = {"steps": 20, "learning_rate": 0.1, "final_share": 1, "warm_up_steps": 0}
    options |= {"clip": 0, "weight_decay": 0, "fill": lambda step: target.write(targets[step])}
    assert make_trainer(target, **options).run(until=7, checkpoint=tmp_path / "at").step == 7
    trainer, reports = make_trainer(target, **options), []
    assert trainer.run(checkpoint=tmp_path / "at", report=reports.append).step == 20
    assert reports[0].step == 7
    assert_allclose(trainer.average()["w"], expected, atol=1e-4)


@pytest.mark.slow
def test_exceptions_and_interrupts_stop_training(one_context, tmp_path):
    target = one_context.zeros((2, 2))
    trainer = make_trainer(target, fill=lambda step: [None] * (1 // (5 - step)))
    with pytest.raises(ZeroDivisionError):
        trainer.run()
    assert trainer.progress().step == 5

    with pytest.raises(segue.BadArgumentError, match="learning_rate is 0"):
        make_trainer(target, learning_rate=0)

    trainer = make_trainer(target, steps=10**9)
    assert trainer.run(report=lambda progress: False).step == 0
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        trainer.run(checkpoint=tmp_path / "at")
    signal.signal(signal.SIGINT, previous)
    resumed = make_trainer(target, steps=10**9)
    resumed.load(tmp_path / "at")
    assert resumed.progress().step == trainer.progress().step


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["bert", "vit"])
def test_pretrained_encoders(one_context, tmp_path, architecture):
    reference = Model(architecture)
    reference.save(tmp_path)
    model = segue.Pretrained(tmp_path)
    assert (model.config.architecture, model.config.width) == (architecture, WIDTH)
    if architecture == "vit":
        assert_allclose(model.encode_images(reference.batch), reference.expected, atol=1e-4)
        return
    sequences = [reference.batch[0], reference.batch[1, :2].tolist(), []]
    found = model.encode(sequences, [[2] * len(each) for each in sequences])
    assert_allclose(found[1], reference.bert(sequences[1], 2), atol=1e-4)
    assert [len(each) for each in found] == [LENGTH, 2, 0]
