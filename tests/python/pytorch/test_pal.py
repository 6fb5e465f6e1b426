import math

import pytest
import segue
import segue.torch as st
import torch
from problems import (
    LENGTHS,
    assert_finite_differences,
    assert_near,
    gradients,
    in_float64,
    operators,
    prefix_mask,
    reference_relays,
)


def test_relay_mode_matches_explicit_relays(device):
    model = operators(device)
    exact = in_float64(model)
    output, expected = st.pal(**model, mode="relay"), reference_relays(**exact)
    assert_near(output, expected)
    assert_near(gradients(output.square().sum(), model), gradients(expected.square().sum(), exact))


def test_density_mode_matches_finite_differences(device):
    model = {name: x.double() for name, x in operators(device).items()}
    assert_finite_differences(
        lambda **given: st.pal(**given).square().sum(), model, step=5e-4, tolerance=2e-2
    )


def test_ragged_layouts_agree_and_never_read_padding(device):
    model, prefix = operators(device), prefix_mask(device=device)
    expected = st.pal(**model)[prefix]
    wanted = gradients(expected.square().sum(), model)
    for mask, batch in [(prefix, {"lengths": LENGTHS}), (prefix.flip(1), {"mask": prefix.flip(1)})]:
        signal = torch.full_like(model["signal"], math.nan)
        signal[mask] = model["signal"][prefix]
        output = st.pal(**model | {"signal": signal}, **batch)
        assert_near(output[mask], expected)
        assert not output[~mask].any()
        assert_near(gradients(output.square().sum(), model), wanted)
    packed = st.pal(**model | {"signal": model["signal"][prefix]}, lengths=LENGTHS)
    assert_near(packed, expected)
    assert_near(gradients(packed.square().sum(), model), wanted)


def test_half_precision_keeps_its_type(device):
    model = operators(device)
    signal = model["signal"].detach().bfloat16().requires_grad_()
    output = st.pal(**model | {"signal": signal})
    assert torch.equal(output, st.pal(**model | {"signal": signal.float()}).bfloat16())
    output.sum().backward()
    assert (signal.grad.dtype, model["edges"].grad.dtype) == (torch.bfloat16, torch.float32)


def test_bad_input_is_named(device):
    model = operators(device)
    with pytest.raises(segue.BadValueError, match=r"edges\[0, "):
        st.pal(**model | {"edges": model["edges"].flip(1)})
    with pytest.raises(segue.BadArgumentError, match="measure"):
        st.pal(**model | {"measure": model["measure"][:, 1:]})
    with pytest.raises(ValueError, match="mode"):
        st.pal(**model, mode="smooth")
