"""The shared memory's bookkeeping, on a machine without CUDA.

The library's arenas are real. CUDA's side is host memory, copied across at each signal and wait.
"""

import contextlib
import os
from unittest import mock

import numpy as np
import pytest
import segue
import segue.torch as st
import torch
from problems import assert_near, gradients, operators, scores, segmentation
from segue.torch import _calls, _cuda, _links

CPU = torch.device("cpu")


class Memory(np.ndarray):
    def __new__(cls, driver, fd, size, dedicated):
        os.close(fd)
        return np.full(size, 255, np.uint8).view(cls)

    def close(self):
        self.fill(255)


class Context(segue.Context):
    """It is also the semaphore, and notes the turns that are taken."""

    def __init__(self):
        super().__init__("vulkan")
        self.turns = []

    def call(self, name, *arguments):
        if name in ("interop_wait", "interop_signal"):
            self.turns.append((name, *arguments))
        elif name != "interop_export_semaphore":
            return super().call(name, *arguments)


class Semaphore:
    def __init__(self, context):
        self.turns = context.turns

    def arenas(self):
        for arena in _calls._links[CPU]._memory._arenas.values():
            yield arena._tensor, arena._typed[torch.int32].numpy()

    def signal(self, value, stream):
        self.turns.append(("signal", value))
        for theirs, ours in self.arenas():
            theirs.write(ours)

    def wait(self, value, stream):
        self.turns.append(("wait", value))
        for theirs, ours in self.arenas():
            ours[:] = theirs.numpy()


@pytest.fixture
def shared(monkeypatch):
    """Gives a block in which CPU tensors take CUDA's way."""
    context = Context()
    monkeypatch.setattr(_cuda, "Driver", mock.Mock())
    monkeypatch.setattr(_cuda, "Memory", Memory)
    monkeypatch.setattr(_cuda, "Semaphore", lambda driver, fd: Semaphore(context))
    monkeypatch.setattr(_links, "LEAST_ARENA_BYTES", 256)
    monkeypatch.setattr(_links, "MOST_LAYOUTS", 4)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))
    monkeypatch.setattr(torch.cuda, "Event", mock.Mock())
    monkeypatch.setattr(torch.cuda, "current_stream", mock.Mock())
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    link = _links.CudaLink(context, CPU)
    link._memory._buffer_bytes = 4096
    with context:
        yield lambda: mock.patch.dict(_calls._links, {CPU: link})


def everything(length):
    model, heads = scores(length=length), operators()
    labels, boundaries = segmentation(length=length)
    model["start"] = model["start"].double()
    with torch.inference_mode():
        found = [st.semicrf_decode(**model), st.semicrf_marginals(**model)]
    found.append(st.semicrf_marginals(**model))
    for reduction in ("mean", "none"):
        loss = st.semicrf_loss(**model, labels=labels, boundaries=boundaries, reduction=reduction)
        found += [loss, gradients(loss.square().sum(), model)]
    return [*found, gradients(st.pal(**heads).square().sum(), heads)]


def test_results_outlive_arenas_that_grow_split_and_are_released(backend, shared):
    lengths = [2, 0, 11, 40, 3, 11]
    with shared():
        found = [everything(length) for length in lengths]
        assert len(_calls._links[CPU]._memory._arenas) > 1
        st.empty_cache()
        assert st.context().usage.bytes_reserved == 0
        found.append(everything(5))
    assert_near(found, [everything(length) for length in [*lengths, 5]])


def test_a_refused_call_leaves_neither_side_waiting(shared):
    with shared():
        with pytest.raises(segue.BadArgumentError, match="tail"):
            st.semicrf_log_z(**scores() | {"tail": torch.zeros(1)})
        st.semicrf_log_z(**scores())
        assert st.context().turns == [
            turn
            for n in (1, 3)
            for turn in [
                ("signal", n),
                ("interop_wait", n),
                ("interop_signal", n + 1),
                ("wait", n + 1),
            ]
        ]


@pytest.mark.parametrize("cause", ["no such GPU", "no import"])
def test_without_sharing_tensors_take_the_host_and_a_warning_tells_why(monkeypatch, cause):
    uuid = (
        segue.Context("vulkan").device.uuid
        if cause == "no import"
        else "1" * 8 + "-1111" * 4 + "1" * 8
    )
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: mock.Mock(uuid=uuid))
    monkeypatch.setattr(_cuda, "Driver", mock.Mock(side_effect=_cuda.DriverError(uuid)))
    with pytest.warns(UserWarning, match=f"through the host: .*{uuid}"):
        link = _calls._open_cuda(CPU, None, {})
    assert isinstance(link, _links.HostLink)


def test_a_call_that_runs_out_of_memory_is_tried_once_more(backend, shared, monkeypatch):
    expected = st.semicrf_log_z(**scores())
    failures = [segue.OutOfMemoryError("full")] * 3
    call = Context.call

    def fail(context, name, *arguments):
        if name == "semicrf_logz" and failures:
            raise failures.pop()
        return call(context, name, *arguments)

    monkeypatch.setattr(Context, "call", fail)
    with shared():
        with pytest.raises(segue.OutOfMemoryError):
            st.semicrf_log_z(**scores())
        assert_near(st.semicrf_log_z(**scores()), expected)
    assert not failures
