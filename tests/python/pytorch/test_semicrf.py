import math

import pytest
import segue
import segue.torch as st
import torch
from problems import (
    LENGTHS,
    B,
    C,
    K,
    T,
    assert_finite_differences,
    assert_near,
    gradients,
    in_float64,
    leaves,
    prefix_mask,
    reference_total,
    scores,
    segmentation,
)

WEIGHTS = torch.tensor([0.5, -2.0, 3.0, 1.0])
BY_POSITION = ("emission", "start", "end")


def reduced(totals, reduction):
    return totals if reduction == "none" else getattr(totals, reduction)()


def assert_matches(value, model, expected, exact):
    weights = WEIGHTS if value.dim() else torch.tensor(-1.5)
    assert_near(value, expected)
    assert_near(
        gradients((value * weights.to(value)).sum(), model),
        gradients((expected * weights).sum(), exact),
    )


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_totals_and_gradients_match_the_recurrence(device, reduction):
    model = scores(device)
    labels, boundaries = segmentation(device)
    partial = labels.where(torch.arange(T, device=device) % 3 > 0, -100)
    given = {"lengths": LENGTHS, "reduction": reduction, **model}
    for value, known in [
        (st.semicrf_log_z(**given), None),
        (st.semicrf_loss(labels=labels, boundaries=boundaries, **given), (labels, boundaries)),
        (st.semicrf_partial_loss(labels=partial, **given), (partial,)),
    ]:
        exact = in_float64(model)
        expected = reference_total(exact, LENGTHS)
        if known:
            expected = expected - reference_total(exact, LENGTHS, *known)
        assert value.device == model["emission"].device
        assert_matches(value, model, reduced(expected, reduction), exact)


def test_gradients_match_finite_differences(device):
    labels, boundaries = segmentation(device)

    def loss(**model):
        losses = st.semicrf_loss(
            **model, labels=labels, boundaries=boundaries, centre=True, reduction="none"
        )
        return (losses * WEIGHTS.to(device)).sum()

    model = {name: x.double() for name, x in scores(device).items()}
    assert_finite_differences(loss, model, step=1e-2, tolerance=5e-3)


def test_a_transition_by_duration_can_repeat_one_table(device):
    model = scores(device, full=False)
    expected = st.semicrf_log_z(**model)
    found = st.semicrf_log_z(**model | {"transition": model["transition"].expand(K, C, C)})
    assert_near(
        (found, gradients(found.sum(), model)), (expected, gradients(expected.sum(), model))
    )
    assert st.SemiCRF(C, K, by_duration=True).transition.shape == (K, C, C)


def test_marginals_are_the_gradients_of_log_z(device):
    model = scores(device)
    found = st.semicrf_marginals(**model, lengths=LENGTHS)
    exact = in_float64(model)
    log_z = reference_total(exact, LENGTHS)
    expected = gradients(log_z.sum(), exact)
    assert_near(tuple(found), (log_z, *(expected[name] for name in BY_POSITION)))
    assert not found.labels.requires_grad


def test_decoding_gives_the_best_segmentation(device):
    model = scores(device)
    best = st.semicrf_decode(**model, lengths=LENGTHS)
    exact = in_float64(model)
    assert_near(best.score, reference_total(exact, LENGTHS, add=torch.amax))
    assert_near(best.score, reference_total(exact, LENGTHS, best.labels, best.boundaries))
    labels, boundaries = torch.full((B, T), -1), torch.zeros(B, T, dtype=torch.bool)
    for sequence, begin, end, label in best.segments.tolist():
        labels[sequence, begin:end], boundaries[sequence, begin] = label, True
    torch.testing.assert_close((best.labels.cpu(), best.boundaries.cpu()), (labels, boundaries))


def test_constraints_restrict_every_call(device):
    model = scores(device)
    labels, _ = segmentation(device)
    allowed = torch.nn.functional.one_hot(labels, C).bool()
    expected = reference_total(in_float64(model), [T] * B, labels)
    assert_near(st.semicrf_log_z(**model, constraints=st.Constraints(allowed=allowed)), expected)
    best = st.semicrf_decode(**model, constraints=st.Constraints(labels=labels))
    assert torch.equal(best.labels, labels)


def spread(values, mask, filling):
    """Puts each sequence's first positions where the mask keeps them, and `filling` elsewhere."""
    result = torch.full_like(values, filling)
    result[mask] = values.detach()[prefix_mask(mask.sum(1).tolist(), values.device)]
    return result.requires_grad_(values.requires_grad)


@pytest.mark.parametrize("layout", ["lengths", "right", "left", "holes", "packed"])
def test_ragged_layouts_agree_and_never_read_padding(device, layout):
    clean, prefix = scores(device), prefix_mask(device=device)
    labels, boundaries = segmentation(device)
    expected = st.semicrf_loss(**clean, labels=labels, boundaries=boundaries, lengths=LENGTHS)
    best = st.semicrf_decode(**clean, lengths=LENGTHS)

    mask = {"left": prefix.flip(1), "holes": prefix[:, torch.arange(T) * 3 % T]}.get(layout, prefix)
    batch = {"lengths": prefix.sum(1)} if layout in ("lengths", "packed") else {"mask": mask.long()}

    def lay_out(values, filling):
        return values[prefix] if layout == "packed" else spread(values, mask, filling)

    model = clean | {name: lay_out(clean[name], math.nan) for name in BY_POSITION}
    path = {"labels": lay_out(labels, -100), "boundaries": lay_out(boundaries, True)}
    loss = st.semicrf_loss(**model, **path, **batch)
    assert_near(loss, expected)
    wanted = gradients(expected, clean)
    wanted |= {name: lay_out(wanted[name], 0) for name in BY_POSITION}
    assert_near(gradients(loss, model), wanted)

    found = st.semicrf_decode(**model, **batch)
    assert torch.equal(found.labels, lay_out(best.labels, -1))
    marginals = st.semicrf_marginals(**clean, lengths=LENGTHS).labels
    assert_near(st.semicrf_marginals(**model, **batch).labels, lay_out(marginals, 0))
    for ours, theirs in zip(found.segments.tolist(), best.segments.tolist(), strict=True):
        sequence, begin, end, label = theirs
        places = mask[sequence].nonzero().flatten().tolist()
        assert ours == [sequence, places[begin], places[end - 1] + 1, label]


@pytest.mark.parametrize("shape", [(0, T), (B, 0)])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_an_empty_batch_has_no_gradient(device, shape, reduction):
    model = scores(device, batch=shape[0], length=shape[1])
    log_z = st.semicrf_log_z(**model, reduction=reduction)
    assert not log_z.any()
    assert not any(gradient.any() for gradient in gradients(log_z.sum(), model).values())
    assert st.semicrf_decode(**model).segments.shape == (0, 4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("reduction", ["none", "sum"])
def test_other_precisions_and_strides(device, dtype, reduction):
    model = {name: x.detach().to(dtype) for name, x in scores(device).items()}
    model["emission"] = model["emission"].transpose(0, 2).contiguous().transpose(0, 2)
    model = {name: x.requires_grad_() for name, x in model.items()}
    exact = in_float64(model)
    log_z = st.semicrf_log_z(**model, reduction=reduction)
    expected = reduced(reference_total(exact, [T] * B), reduction)
    assert log_z.dtype == torch.promote_types(dtype, torch.float32)
    assert_near(log_z, expected)
    found = gradients(log_z.sum(), model)
    assert {gradient.dtype for gradient in found.values()} == {dtype}
    assert_near(found, gradients(expected.sum(), exact), max(torch.finfo(dtype).eps, 2e-4))


def test_a_forbidden_sequence_spoils_no_other(device):
    model = scores(device, full=False)
    labels, boundaries = segmentation(device)
    labels, boundaries = labels.clone(), boundaries.clone()
    labels[0], boundaries[0] = 1, False
    losses = st.semicrf_loss(**model, labels=labels, boundaries=boundaries, reduction="none")
    assert losses.isinf().tolist() == [True, False, False, False]
    found = gradients(losses.sum(), model)
    assert not found["emission"][0].any()
    assert all(gradient.isfinite().all() and gradient.any() for gradient in found.values())


@pytest.mark.parametrize("weight", [0.0, math.inf, math.nan])
def test_extreme_weights_pass_through_as_a_gradient_scaler_needs(device, weight):
    model = scores(device)
    found = gradients((st.semicrf_log_z(**model) * weight).sum(), model)["transition"]
    assert not found.any() if weight == 0 else not found.isfinite().any()


@pytest.mark.parametrize(
    ("family", "names"),
    [("geometric", ["log_mean"]), ("negative_binomial", ["log_mean", "log_shape"])],
)
def test_duration_tables_have_true_gradients(device, family, names):
    parameters = leaves(dict.fromkeys(names, (C,)), device)
    table = st.duration_table(family, K, **parameters)
    beyond = table.duration[-1].exp() / (-table.tail).expm1()
    assert_near(table.duration.exp().sum(0) + beyond, torch.ones(C))

    def total(**given):
        duration, tail = st.duration_table(family, K, **given)
        return duration[0].sum() * 10 + tail.square().sum()

    assert_finite_differences(total, parameters, step=3e-3, tolerance=1e-2)


def test_bad_values_are_raised_by_their_own_call(device):
    model = scores(device)
    labels, boundaries = segmentation(device)
    spoilt = model["emission"].detach().clone()
    spoilt[2, 5, 1] = math.nan
    for call in (st.semicrf_log_z, st.semicrf_decode, st.semicrf_marginals):
        with pytest.raises(segue.BadValueError, match=r"emission\[2, 5, 1\]"):
            call(**model | {"emission": spoilt})
    for label in (C, 2**32):
        with pytest.raises(segue.BadValueError, match=r"labels\[0, 0\]"):
            st.semicrf_loss(**model, labels=torch.full_like(labels, label), boundaries=boundaries)
    with pytest.raises(segue.BadValueError, match=r"lengths\[1\]"):
        st.semicrf_log_z(**model, lengths=[1, T + 1, 1, 1])
    assert_near(st.semicrf_log_z(**model), reference_total(in_float64(model), [T] * B))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"transition": torch.zeros(C, C + 1)}, segue.BadArgumentError, "transition"),
        ({"emission": torch.zeros(C), "start": None}, segue.BadArgumentError, "emission"),
        ({"duration": None}, segue.BadArgumentError, "duration"),
        ({"emission": [1.0]}, TypeError, "emission"),
        ({"tail": torch.zeros(C, dtype=torch.int64)}, TypeError, "tail"),
        ({"lengths": torch.ones(B)}, TypeError, "lengths"),
        ({"lengths": LENGTHS, "mask": prefix_mask()}, ValueError, "not both"),
        ({"mask": prefix_mask()[:, 1:]}, ValueError, "mask"),
        ({"mask": prefix_mask().float().log()}, TypeError, "mask"),
        ({"reduction": "max"}, ValueError, "reduction"),
        ({"length": LENGTHS}, TypeError, "length"),
    ],
)
def test_bad_arguments_are_named(device, change, error, message):
    change = {name: x.to(device) if torch.is_tensor(x) else x for name, x in change.items()}
    with pytest.raises(error, match=message):
        st.semicrf_log_z(**scores(device) | change)
    assert st.semicrf_log_z(**scores(device)).isfinite().all()
