"""Agreement with torch-struct and pytorch-crf."""

import segue.torch as st
import torch
import torch_struct
import torchcrf
from problems import B, C, K, T, assert_near, gradients, in_float64, prefix_mask, scores


def test_torch_struct(device):
    """Its edge [b, s, n, c, p] is a segment of label c and length n from s on, after label p."""
    model = scores(device, full=False)
    exact = in_float64(model)
    sums = torch.nn.functional.pad(exact["emission"].cumsum(1), (0, 0, 1, 0))
    edges = torch.full((B, T, K + 1, C, C), -1e4, dtype=torch.float64)
    for n in range(1, K + 1):
        segments = sums[:, n:] - sums[:, :-n] + exact["duration"][n - 1]
        edges[:, : T + 1 - n, n] = segments[..., None] + exact["transition"].T

    # Its first segment follows any label.
    log_z = st.semicrf_log_z(**model, initial=model["transition"].logsumexp(0))
    expected = torch_struct.SemiMarkov().sum(edges)
    assert_near(log_z, expected)
    best = st.semicrf_decode(**model, initial=model["transition"].amax(0))
    assert_near(best.score, torch_struct.SemiMarkov(torch_struct.MaxSemiring).sum(edges))
    assert_near(gradients(log_z.sum(), model), gradients(expected.sum(), exact))


def test_pytorch_crf(device):
    torch.manual_seed(0)
    theirs, ours = torchcrf.CRF(C, batch_first=True), st.SemiCRF(C, 1)
    pairs = {
        ours.transition: theirs.transitions,
        ours.initial: theirs.start_transitions,
        ours.final: theirs.end_transitions,
    }
    for parameter, original in pairs.items():
        parameter.data.copy_(torch.nn.init.normal_(original))
    ours.to(device)
    theirs.to(device)
    emission = scores(device)["emission"]
    mask = prefix_mask([11, 1, 7, 4], device)
    tags = torch.randint(C, (B, T), device=device)

    expected = -theirs(emission, tags, mask, reduction="sum")
    wanted = torch.autograd.grad(expected, [emission, *pairs.values()])
    for boundaries in (None, mask):
        loss = ours(emission, tags, boundaries, mask=mask, reduction="sum")
        assert_near(loss, expected)
        assert_near(torch.autograd.grad(loss, [emission, *pairs]), wanted)
    labels = ours.decode(emission, mask=mask).labels
    assert [row[row >= 0].tolist() for row in labels] == theirs.decode(emission, mask)
