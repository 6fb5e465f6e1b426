"""Tensors, errors, lifetimes, threads and callbacks."""

import copy
import gc
import itertools
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import segue
from enumeration import solve
from harness import make_problem
from numpy.testing import assert_allclose, assert_array_equal

PROBLEM = make_problem()
LOG_Z = solve(PROBLEM)["logz"]["logz"]


def test_devices_are_listed_and_chosen(any_context):
    assert any_context.device in segue.devices()
    with pytest.raises(segue.NoDeviceError, match="vulkan:99"):
        segue.Context("vulkan:99")
    with segue.Context(any_context.device.id, limits={"threads": 128}) as lowered:
        assert lowered.device.limits.threads == 128
    with pytest.raises(TypeError, match="must be a Context, not str"):
        segue.Weights(context="auto")


def test_any_layout_and_type_reaches_the_device(any_context):
    values = np.arange(24).reshape(2, 3, 4)
    unaligned = np.frombuffer(b"?" + values.astype("f4").tobytes(), "f4", offset=1)
    layouts = [values.T, values[::-1, :, ::2], np.broadcast_to(values[0, 0], (2, 4)), values[:0]]
    for array, dtype in itertools.product(layouts, ["f2", ">f4", "f8", "u1", ">i8"]):
        found = any_context.tensor(array.astype(dtype, order="K")).numpy()
        assert found.dtype == ("f4" if "f" in dtype else "i4")
        assert_array_equal(found, array)
    assert_array_equal(any_context.tensor(unaligned), values.ravel())
    assert any_context.tensor(0.1, "f8").numpy()[()] == 0.1
    assert any_context.tensor(any_context.zeros(1), "f8").numpy().dtype == "f8"
    assert any_context.tensor([-1e300]).numpy()[0] == -np.inf


@pytest.mark.parametrize(
    ("data", "dtype", "cause"),
    [
        ([[1, 2**31]], "i4", r"data\[0, 1\] is 2147483648"),
        ([1, 1.5], "i4", r"data\[1\] is 1.5"),
        ([np.nan], "i4", "is nan"),
        ([1j], "f4", "complex"),
        (["1"], "f4", "real numbers"),
        ([1], "i8", "dtype is int64"),
        (np.ma.masked_less([1, 2], 2), None, "masked elements"),
        (np.zeros([1] * 7), "f4", "7 axes"),
    ],
)
def test_values_are_refused_rather_than_changed(one_context, data, dtype, cause):
    with pytest.raises(ValueError, match=cause):
        one_context.tensor(data, dtype)


def test_views_share_memory_and_outlive_their_base(any_context):
    base = any_context.zeros((4, 3), "i4")
    base[-1].write([1, 2, 3])
    base[:2].write(np.full((2, 3), 7.0))
    assert base.numpy().tolist() == [[7] * 3, [7] * 3, [0] * 3, [1, 2, 3]]
    view = base.view(2, offset=10)
    with pytest.raises(segue.BadArgumentError):
        base.view(3, offset=10)
    with pytest.raises(segue.BadArgumentError, match=r"\[3, 4\]; expected \[4, 3\]"):
        base.write(np.zeros((3, 4)))
    base.close()
    assert view.numpy().tolist() == [2, 3]
    with pytest.raises(segue.BadArgumentError, match="Tensor is closed"):
        base.numpy()
    with pytest.raises(TypeError, match="pickled or copied"):
        copy.copy(view)


def test_a_recording_replays_on_new_contents(any_context):
    emission = any_context.zeros(PROBLEM["emission"].shape)
    model = segue.SemiCRF(**PROBLEM | {"emission": emission})
    with any_context.record() as recording:
        log_z = model.log_z()
    emission.write(PROBLEM["emission"])
    recording.replay()
    any_context.submit()
    assert_allclose(log_z, LOG_Z, rtol=1e-5)
    with pytest.raises(segue.BadArgumentError, match="record"), any_context.record() as failed:
        log_z.numpy()
    with pytest.raises(segue.BadArgumentError, match="not finished"):
        failed.replay()
    assert_allclose(model.log_z(), LOG_Z, rtol=1e-5)
    assert any_context.measure(model.marginals) > 0


def test_hosted_arrays_and_their_callbacks(one_context, tmp_path):
    np.save(tmp_path / "emission.npy", PROBLEM["emission"].astype("f8"))
    heard = []
    with segue.Context(one_context.device.id, progress=lambda *told: heard.append(told)) as context:
        emission = context.hosted(np.load(tmp_path / "emission.npy", mmap_mode="r"))
        model = segue.SemiCRF(**PROBLEM | {"emission": emission})
        marginals = np.zeros(emission.shape)
        model.marginals("emission", out={"emission": context.hosted(marginals)})
        assert_allclose(marginals, solve(PROBLEM)["marginals"]["emission"], atol=1e-5)
        assert isinstance(heard[-1][0], str) and heard[-1][1] == heard[-1][2]
        too_narrow = context.hosted(np.zeros(emission.shape, "u1"), "f4")
        with pytest.raises(segue.BadValueError, match="which uint8 cannot hold"):
            model.marginals("emission", out={"emission": too_narrow})
        marginals.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            model.marginals("emission", out={"emission": context.hosted(marginals)})
        assert_allclose(model.log_z(), LOG_Z, rtol=1e-5)


def test_a_callback_can_raise_but_cannot_close(one_context):
    context = segue.Context(one_context.device.id, progress=lambda *told: context.close())
    model = segue.SemiCRF(**PROBLEM | {"emission": context.hosted(PROBLEM["emission"])})
    with pytest.raises(segue.BadArgumentError, match="during a callback"):
        model.log_z()
    context.close()


def make_family(device):
    context = segue.Context(device)
    weights = segue.Weights(context=context)
    graph = segue.Graph(weights)
    tensor = context.zeros(3)
    trainer = segue.Trainer((graph.parameter("w", [3]) * graph.input(tensor)).sum())
    return [context, weights, graph, tensor, trainer]


def test_closing_a_context_closes_all_that_came_from_it(any_context):
    context, weights, graph, tensor, trainer = make_family(any_context.device.id)
    context.close()
    for use in weights.__len__, graph.run, tensor.numpy, trainer.step, context.wait:
        with pytest.raises(segue.BadArgumentError, match="closed"):
            use()


def test_objects_die_before_what_they_depend_on(one_context):
    random = np.random.default_rng(0)
    for in_a_cycle in [False, True] * 3:
        family, died = make_family(one_context.device.id), []
        for handle, name in [(each._handle, type(each).__name__) for each in family]:
            handle.destroy = lambda p, real=handle.destroy, name=name, died=died: (
                died.append(name),
                real(p),
            )
        if in_a_cycle:
            for index in range(len(family)):
                family[index].family = family
            del family
            gc.collect()
        else:
            while family:
                del family[random.integers(len(family))]
        died.remove("Tensor")
        assert died == ["Trainer", "Graph", "Weights", "Context"]


def test_exit_and_fork_are_clean(any_context):
    script = f"""
import os, sys, segue
context = segue.Context({any_context.device.id!r})
graph, tensor = segue.Graph(context=context), context.tensor([1, 2])
if os.fork() == 0:
    for use in tensor.numpy, segue.Context, segue.devices:
        try:
            use()
        except segue.DeviceFailedError as error:
            print(error, flush=True)
    del tensor, graph, context
    os._exit(0)
os.wait()
print(tensor.numpy())
"""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert result.stdout.count("'spawn' method") == 3 and result.stdout.endswith("[1 2]\n")
    assert "Exception" not in result.stderr


@pytest.mark.parametrize("shared", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_eight_threads_get_their_own_results_and_errors(any_context, shared):
    def work(shift):
        context = any_context if shared else segue.Context(any_context.device.id)
        for _ in range(20):
            emission = PROBLEM["emission"] + shift
            model = segue.SemiCRF(**PROBLEM | {"emission": emission}, context=context)
            assert_allclose(model.log_z(), LOG_Z + shift * emission.shape[1], rtol=1e-5)
            emission[shift % 3, shift % 5, 0] = np.nan
            with pytest.raises(segue.BadValueError, match=rf"\[{shift % 3}, {shift % 5}, 0\]"):
                segue.SemiCRF(**PROBLEM | {"emission": emission}, context=context).log_z()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_other_threads_run_during_a_call():
    """With so long a switch interval, only a call that lets go of the GIL lets them."""
    random = np.random.default_rng(0)
    log = segue.cascade.Log(*random.integers(2, size=(3, 20000, 3)))
    ticks, done = [], threading.Event()

    def tick():
        while not done.is_set():
            ticks.append(None)
            time.sleep(0.0005)

    fitter = segue.cascade.Fitter(segue.cascade.Nodes([1, 2, 3]), log)
    thread, interval = threading.Thread(target=tick), sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        thread.start()
        before = len(ticks)
        fitter.fit(budget=2)
        assert len(ticks) > before
    finally:
        done.set()
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("cycles", [100, pytest.param(10000, marks=pytest.mark.slow)])
def test_cycles_leak_nothing(any_context, cycles):
    def run(count):
        for _ in range(count):
            model = segue.SemiCRF(**PROBLEM | {"emission": any_context.tensor(PROBLEM["emission"])})
            with any_context.record() as recording:
                log_z = model.log_z()
            recording.replay()
        assert_allclose(log_z, LOG_Z, rtol=1e-5)

    def held():
        gc.collect()
        any_context.trim()
        return any_context.usage.bytes_reserved, len(gc.get_objects())

    run(10)
    device_bytes, objects = held()
    run(cycles - 100 or 1)
    tracemalloc.start()
    run(100)
    found_bytes, found_objects = held()
    traced = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert found_bytes <= device_bytes
    assert found_objects < objects + 50 and traced < 10000
