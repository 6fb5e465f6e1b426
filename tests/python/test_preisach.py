import numpy as np
import pytest
import segue
from numpy.testing import assert_allclose, assert_array_equal
from test_hysteresis import respond, reversal_curves
from test_pal import B, L, make_arrays, switch_relays

ARRAYS = make_arrays()
SIGNAL, EDGES, MEASURE = ARRAYS.values()
OUTPUT = switch_relays(**ARRAYS)


def test_the_scan_matches_explicit_relays(context):
    heads = segue.PAL(EDGES, MEASURE, "relay")
    assert_allclose(heads(SIGNAL), OUTPUT, atol=1e-5)
    assert_allclose(heads(SIGNAL[1]), OUTPUT[1], atol=1e-5)
    assert_allclose(heads([SIGNAL[0, :7], SIGNAL[1, :0], SIGNAL[2]])[2], OUTPUT[2], atol=1e-5)
    assert_allclose(heads(context.tensor(SIGNAL)).numpy(), OUTPUT, atol=1e-5)
    with pytest.raises(segue.BadArgumentError, match="'soft'; expected one of density, relay"):
        segue.PAL(EDGES, MEASURE, "soft")(SIGNAL)


@pytest.mark.slow
def test_gradients(any_context):
    weights = np.random.default_rng(0).normal(size=SIGNAL.shape)
    found = segue.PAL(EDGES, MEASURE).backward(SIGNAL, weights, gradients="measure")
    for place in np.ndindex(MEASURE.shape):
        unit = np.zeros(MEASURE.shape)
        unit[place] = 1
        expected = (weights * switch_relays(SIGNAL, EDGES, unit)).sum()
        assert found.measure[place] == pytest.approx(expected, abs=1e-4)
    assert found.signal is None
    # Rising from 0, the one cell gives 8 * x^2.
    rising = segue.PAL([[0, 1]], [[[8]]]).backward([[0.25]], [[1]])
    assert_allclose(rising.signal, [[4]], rtol=1e-5)


@pytest.mark.slow
def test_a_state_goes_on_where_it_was_saved(any_context):
    state = segue.PAL(EDGES, MEASURE, "relay").state(B)
    first = state.push(SIGNAL[:, :13])
    state = segue.PALState.restore(state.save())
    assert_allclose(np.hstack([first, state.push(SIGNAL[:, 13:])]), OUTPUT, atol=1e-5)
    state.reset()
    state.push(np.tile(EDGES.T[[L, 1, L - 1]], (B, 1, 1)))
    assert_array_equal(state.stack(2, 1), EDGES[1, [L, 1, L - 1]])


@pytest.mark.slow
def test_a_fitted_model_predicts_a_new_loop(any_context, tmp_path):
    model = segue.Hysteresis.fit(*zip(*reversal_curves(), strict=True), start="high")
    model.notes["unit"] = "µT"
    model.save(tmp_path / "model")
    model = segue.Hysteresis.load(tmp_path / "model")
    fields = 6e4 * np.sin(np.arange(200) / 9) * np.linspace(1, 0.2, 200)
    assert_allclose(model.predict(fields), respond(fields, False), atol=5e-11)
    assert_allclose(model.predict([[], fields], start="high")[1], respond(fields, True), atol=5e-11)
    assert model.notes == {"unit": "µT"}


def test_hysteresis_checks_the_sizes_that_c_cannot(one_context):
    with pytest.raises(segue.BadArgumentError, match=r"outputs\[0\] has shape \[2\]"):
        segue.Hysteresis.fit([1, 2, 3], [1, 2])
    with pytest.raises(segue.BadArgumentError, match="inputs and outputs differ"):
        segue.Hysteresis.fit([[1, 2], [3]], [[1, 2]])
    with pytest.raises(segue.BadArgumentError, match="measure has shape"):
        segue.Hysteresis(np.arange(5), np.eye(3)).predict([1])
    with pytest.raises(OSError, match="no-such-model"):
        segue.Hysteresis.load("no-such-model")
