"""Calls in the orders, threads, streams and modes in which PyTorch makes them."""

import contextlib
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import segue
import segue.torch as st
import torch
from problems import B, T, assert_near, gradients, in_float64, operators, reference_total, scores
from torch.utils.checkpoint import checkpoint

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no CUDA")
either_way = pytest.mark.parametrize("waiting", [contextlib.nullcontext, st.deferred_errors])


def step(model, reduction="sum"):
    total = st.semicrf_log_z(**model, reduction=reduction).sum()
    return total, gradients(total, model)


@either_way
@pytest.mark.parametrize("reduction", ["none", "sum"])
def test_many_forwards_before_their_backwards(device, waiting, reduction):
    models = [scores(device, length=T - seed, seed=seed) for seed in range(10)]
    expected = [step(model, reduction)[1] for model in models]
    with waiting():
        totals = [st.semicrf_log_z(**model, reduction=reduction).sum() for model in models]
        for total in totals:
            total.backward(retain_graph=True)
            st.pal(**operators(device)).sum().backward()
        sum(totals).backward()
    for model, wanted in zip(models, expected, strict=True):
        assert_near({name: x.grad / 2 for name, x in model.items()}, wanted)


def test_an_input_changed_before_it_is_read_again_is_an_error(device):
    model = scores(device)
    log_z = st.semicrf_log_z(**model)
    with torch.no_grad():
        model["emission"] += 1
    with pytest.raises(RuntimeError, match="inplace"):
        log_z.sum().backward()


def test_second_derivatives_are_refused(device):
    model, heads = scores(device), operators(device)
    for value, leaf in [
        (st.semicrf_log_z(**model), model["end"]),
        (st.pal(**heads), heads["edges"]),
    ]:
        with pytest.raises(NotImplementedError, match="second derivatives"):
            torch.autograd.grad(value.sum(), leaf, create_graph=True)


def test_inference_checkpoints_and_compilation(device):
    model = scores(device)
    st.empty_cache()
    with torch.inference_mode():
        inferred = st.semicrf_log_z(**model, reduction="sum")
    expected, wanted = step(model)
    assert_near(inferred, expected)

    def total(model):
        return st.semicrf_log_z(**model).sum()

    assert_near(gradients(checkpoint(total, model, use_reentrant=False), model), wanted)
    assert_near(gradients(torch.compile(total, backend="aot_eager")(model), model), wanted)


def test_threads_get_their_own_results_and_errors(device):
    models = [scores(device, seed=seed) for seed in range(4)]
    expected = [step(model, "none") for model in models]
    spoilt = models[0] | {"tail": models[0]["tail"] * math.nan}

    def work(index):
        with torch.cuda.stream(torch.cuda.Stream() if device == "cuda" else None):
            for _ in range(10):
                assert_near(step(models[index], "none"), expected[index])
                if index == 0:
                    with pytest.raises(segue.BadValueError, match="tail"):
                        step(spoilt)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_deferred_error_is_raised_once(device):
    model = scores(device)
    with pytest.raises(segue.BadValueError, match="final"), st.deferred_errors():
        step(model | {"final": model["final"] * math.nan})
        step(model)
    assert step(model)[0].isfinite()


def test_changing_shapes_settle_in_bounded_memory(device):
    def run_all():
        for length in range(1, 40):
            step(scores(device, batch=1 + length * 7 % 5, length=length))
        usage = st.context(device).usage
        return usage.bytes_reserved, usage.bytes_in_use, usage.allocations, usage.kernels_built

    first = run_all()
    assert run_all() == first
    st.empty_cache()
    assert st.context(device).usage.bytes_reserved == 0


@needs_cuda
def test_cuda_tensors_share_memory_with_vulkan(backend):
    """Memory that is in use between calls is the shared arena."""
    step(scores("cuda"))
    assert (st.context("cuda").usage.bytes_in_use > 0) == backend.startswith("vulkan")


@needs_cuda
@either_way
def test_calls_keep_their_place_in_busy_streams(backend, waiting):
    models = [scores("cuda", seed=seed) for seed in range(8)]
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    delay = torch.randn(4096, 4096, device="cuda")
    torch.cuda.synchronize()
    found = []
    with waiting():
        for index, model in enumerate(models):
            with torch.cuda.stream(streams[index % 2]):
                late = model["emission"] + 0 * (delay @ delay)[0, 0]
                total = st.semicrf_log_z(**model | {"emission": late}).sum()
                found.append((total, gradients(total, model)))
    torch.cuda.synchronize()
    for model, ours in zip(models, found, strict=True):
        exact = in_float64(model)
        total = reference_total(exact, [T] * B).sum()
        assert_near(ours, (total, gradients(total, exact)))


@needs_cuda
def test_shared_memory_grows_and_outgrows_one_buffer(backend):
    st.use_device(backend, "cuda", limits={"buffer_bytes": 24 << 20})
    for length in (1000, 150_000, 250_000, 1000):
        model = scores("cuda", length=length)
        on_host = {name: x.detach().cpu().requires_grad_() for name, x in model.items()}
        assert_near(step(model), step(on_host))
    st.use_device(backend, "cuda")


@needs_cuda
def test_capture_in_a_cuda_graph_is_refused(backend):
    model = scores("cuda")
    step(model)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        doubled = {name: 2 * x.detach() for name, x in model.items()}
        with pytest.raises(segue.BadArgumentError, match="CUDA graph"):
            st.semicrf_log_z(**doubled)


@needs_cuda
def test_tables_left_on_the_host_are_named(backend):
    with pytest.raises(segue.BadArgumentError, match="duration is on cpu"):
        st.semicrf_log_z(**scores("cuda") | {"duration": scores()["duration"]})
