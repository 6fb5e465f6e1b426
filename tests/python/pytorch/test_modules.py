import copy
import io
import math
import os
import pickle
import socket
import subprocess
import sys

import pytest
import segue
import segue.torch as st
import tagger
import torch
from problems import HEADS, LEVELS, C, K, assert_near, scores, segmentation
from tagger import Tagger, batch


@pytest.mark.parametrize("options", [{"tail": True}, {"family": "poisson"}])
def test_training_moves_every_parameter_and_lowers_the_loss(device, options):
    model, data = Tagger(**options).to(device), batch(device)
    before = model(*data)
    assert all(gradient.any() for gradient in tagger.train(model, data))
    assert model(*data) < before


def test_copies_are_equal_and_independent(device):
    model, data = Tagger().to(device), batch(device)
    tagger.train(model, data)
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    file.seek(0)
    loaded = Tagger(seed=1).to(device)
    loaded.load_state_dict(torch.load(file))
    copies = [loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    loss = model(*data)
    tagger.train(model, data)
    assert all(other(*data) == loss for other in copies)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_and_half_precision_models(device, dtype):
    model, data = Tagger().to(device), batch(device)
    expected = model(*data)
    wanted = torch.autograd.grad(expected, list(model.parameters()))
    with torch.autocast(device, dtype):
        mixed = model(*data)
    half = copy.deepcopy(model).to(dtype)
    for loss, owner in [(mixed, model), (half(data[0].to(dtype), *data[1:]), half)]:
        assert loss.dtype == torch.float32
        assert_near(loss, expected, 2e-2)
        assert_near(torch.autograd.grad(loss, list(owner.parameters())), wanted, 0.1)


def test_labels_alone_may_run_longer_than_a_segment(device):
    crf = st.SemiCRF(C, K).to(device)
    emission = scores(device)["emission"]
    labels = torch.zeros_like(segmentation(device)[0])
    constrained = crf.log_z(emission, constraints=st.Constraints(labels))
    assert constrained.isfinite().all()
    assert_near(crf(emission, labels, reduction="none"), crf.log_z(emission) - constrained)
    assert_near(crf.marginals(emission).labels.sum(2), torch.ones(labels.shape))


@pytest.mark.parametrize("deviation", [1, 1000])
def test_edges_ascend_and_are_those_of_the_c_layers(backend, deviation):
    layer = st.PAL(HEADS, LEVELS).half()
    layer.gaps.data.normal_(0, deviation)
    graph = segue.Graph(context=st.context())
    expected = graph.output(graph.pal_edges(graph.input(layer.gaps.detach().numpy())))
    graph.run()
    assert (layer.edges().diff() > 0).all()
    assert_near(layer.edges(), torch.from_numpy(expected.numpy()), 1e-5)


def test_a_layer_never_reads_padding(device):
    layer = Tagger().mixer.to(device)
    x, _, _, lengths = batch(device)
    mask = (torch.arange(x.shape[1]) < lengths[:, None]).to(device)
    spoilt = x.where(mask[..., None], math.nan)

    def results(output):
        return output, torch.autograd.grad(output.square().sum(), list(layer.parameters()))

    expected = results(layer(x)[mask])
    assert_near(results(layer(spoilt, lengths)[mask]), expected)
    assert_near(results(layer(spoilt, mask=mask)[mask]), expected)
    assert_near(results(layer(torch.cat([x[mask], spoilt[1, -1:]]), lengths)[:-1]), expected)


def test_two_processes_get_the_gradients_of_one_on_the_joined_batch(device, backend, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    expected = tagger.train(Tagger().to(device), batch(device))
    subprocess.run(
        [*command, tagger.__file__, tmp_path, device, backend],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=300,
    )
    for rank in range(2):
        assert_near(torch.load(tmp_path / f"{rank}.pt"), expected)
