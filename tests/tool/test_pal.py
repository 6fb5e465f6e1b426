import numpy as np
import pytest
from harness import report, segue

B, T, H, L = 3, 40, 2, 5


def make_arrays():
    random = np.random.default_rng(3)
    edges = np.sort(random.normal(size=(H, L + 1))).astype("f4")
    places = random.integers(0, L + 1, size=(B, T, H))
    signal = edges[np.arange(H), places].astype("f8")
    return {"signal": signal, "edges": edges, "measure": random.normal(size=(H, L, L))}


def switch_relays(signal, edges, measure):
    """On the edges, where both modes give this."""
    on = np.zeros((len(signal), H, L, L), bool)
    output = np.zeros(signal.shape)
    for t in range(signal.shape[1]):
        sample = signal[:, t, :, None, None]
        on = (sample >= edges[:, 1:, None]) | (on & (sample > edges[:, None, :-1]))
        output[:, t] = (on * np.tril(measure)).sum((2, 3))
    return output


def command(folder, arrays, mode="relay"):
    words = ["pal", "apply", "--mode", mode, "--out", folder / "out.npy"]
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
        words += [f"--{name}", folder / f"{name}.npy"]
    return words


def expect_output(folder, expected):
    found = np.load(folder / "out.npy")
    assert (found.dtype, found.shape) == ("f4", expected.shape)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("mode", ["relay", "density"])
def test_apply(tmp_path, device, mode):
    arrays = make_arrays()
    arrays["measure"] = np.asfortranarray(arrays["measure"])
    summary = report(*command(tmp_path, arrays, mode), "--device", device)
    assert (summary["mode"], summary["samples"]) == (mode, B * T * H)
    expect_output(tmp_path, switch_relays(**arrays))


def test_the_modes_differ_between_edges(tmp_path):
    arrays = {"signal": [[0.5]], "edges": [[0, 1]], "measure": [[[8]]]}
    for mode, output in ("relay", 0), ("density", 2):
        segue(*command(tmp_path, arrays, mode))
        expect_output(tmp_path, np.array([[output]]))


def test_ragged_batches(tmp_path):
    arrays = make_arrays()
    lengths = np.array([T, 0, 7])
    used = np.arange(T) < lengths[:, None]
    expected = switch_relays(**arrays) * used[..., None]
    arrays["signal"][~used] = np.nan
    segue(*command(tmp_path, arrays | {"lengths": lengths}))
    expect_output(tmp_path, expected)
    segue(*command(tmp_path, arrays | {"lengths": lengths, "signal": arrays["signal"][used]}))
    expect_output(tmp_path, expected[used])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"signal": np.array([[[0, 0], [0, np.nan]]])}, "signal[0, 1, 1] is NaN"),
        ({"signal": np.zeros(T)}, "expected [B, T, H]"),
        ({"signal": np.zeros((1, T, 3))}, "signal has shape [1, 40, 3]"),
        ({"edges": np.zeros((H, L + 1))}, "edges[0, 1] is not above"),
        ({"measure": np.zeros((H, L, L + 1))}, "expected [2, 5, 5]"),
        ({"lengths": np.array([1, T + 1, 1])}, "lengths[1] is more than T"),
    ],
)
def test_bad_input_leaves_no_output(tmp_path, change, cause):
    assert cause in segue(*command(tmp_path, make_arrays() | change), status=1).stderr
    assert not (tmp_path / "out.npy").exists()


def test_bad_usage(tmp_path):
    assert "relay" in segue(*command(tmp_path, make_arrays(), "soft"), status=2).stderr
    assert "B,T,H,L" in segue("bench", "pal", "--shape", "1,2,3", status=2).stderr


def test_bench():
    words = ["bench", "pal", "--shape", "2,50,3,4", "--budget", 0]
    rows = report(*words)
    assert len({(row["op"], row["mode"], row["signal"]) for row in rows}) == 2 * 2 * 4
    assert all(row["shape"] == [2, 50, 3, 4] and row["samples_per_second"] > 0 for row in rows)
    rows = report(*words, "--op", "push", "--mode", "density", "--signal", "damped")
    assert [row["op"] for row in rows] == ["push"]


def test_bench_of_a_layer():
    words = ["bench", "pal", "--layer", "--budget", 0, "--precision", "fp32", "--shape"]
    infer, train = report(*words, "2,7,16,3,5")
    assert (infer["op"], train["op"], train["shape"]) == ("infer", "train", [2, 7, 16, 3, 5])
    assert train["working_bytes"] > infer["working_bytes"] > 0
    assert "pal.levels is 2000" in segue(*words, "2,7,16,3,2000", status=1).stderr
