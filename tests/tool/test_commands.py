"""Usage, the choice of device, and the commands other than `crf`."""

import os
import re
import subprocess

import pytest
from harness import DEVICES, NO_DRIVERS, B, C, K, T, make_problem, report, segue

SHAPE = f"{B},{T},{K},{C}"
BENCH = ("bench", "semicrf", "--budget", 0)


def test_every_command_has_help():
    commands = re.findall(r"^  (\w+(?: \w+)?)  +[A-Z]", segue("--help").stdout, re.M)
    assert {"devices", "crf marginals", "bench semicrf"} <= set(commands)
    for command in commands:
        text = segue(*command.split(), "--help").stdout
        assert text.startswith(f"Usage: segue {command} ")
        assert "--device" in text or command in ("insert task", "insert check")
    assert "crf decode" in segue("crf", "--help").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "command is missing"),
        ("crf", "command is missing"),
        ("crf viterbi", "'viterbi'"),
        ("crf logz --out x", "PROBLEM is missing"),
        ("crf logz x", "--out DIR is missing"),
        ("crf logz x --out", "--out needs a value"),
        ("crf logz x --out=", "--out needs a value"),
        ("crf logz x y --out z", "unexpected argument 'y'"),
        ("crf logz x --out z --segments y", "'--segments'"),
        ("crf logz x --out z --memory 0", "--memory is '0'"),
        ("crf logz x --out z --memory -1G", "--memory is '-1G'"),
        ("crf logz x --out z --memory 1Gb/s", "--memory is"),
        ("crf logz x --out z --memory nan", "--memory is"),
        ("crf logz x --out z --memory 99999999T", "--memory is"),
        ("crf logz x --out z --progress often", "--progress is 'often'"),
        ("bench semicrf --random 99999999999", "--random is"),
        ("devices -xy", "'-xy'"),
        ("demo --seed -1", "--seed is '-1'"),
        ("demo --seed 99999999999999999999", "--seed is"),
        ("demo --steps 0", "--steps is 0"),
        ("demo --device cuda", "cuda"),
        ("bench semicrf --op train", "--op is 'train'"),
        ("bench semicrf --shape 1,2,3", "--shape is"),
        ("bench semicrf --shape 1,2,3,4,5", "--shape is"),
        ("bench semicrf --shape 1,0,3,4", "--shape is"),
    ],
)
def test_bad_usage(line, words):
    assert words in segue(*line.split(), status=2).stderr


def test_options_in_any_order_and_over_the_environment(space, any_device):
    space.save(make_problem())
    arguments = ["crf", "logz", f"--out={space.out}", "--device", any_device, space.problem]
    assert report(*arguments, env={"SEGUE_DEVICE": "vulkan:99"})["device"].startswith(any_device)


def test_devices(any_device):
    devices = report("devices", env={"SEGUE_DEVICE": any_device})
    assert [entry["auto"] for entry in devices] == [True] + [False] * (len(devices) - 1)
    (selected,) = (entry for entry in devices if entry["selected"])
    assert selected["id"].startswith(any_device)
    assert selected["name"] in segue("devices").stdout


def test_no_such_device():
    assert "opencl:99" in segue("selftest", "--device", "opencl:99", status=1).stderr


@pytest.mark.parametrize("command", ["devices", "demo"])
def test_no_drivers(command):
    assert "device" in segue(command, "--device", "auto", status=1, env=NO_DRIVERS).stderr


def test_bench(device):
    rows = report(*BENCH, "--shape", SHAPE, "--device", device)
    assert [row["op"] for row in rows] == ["logz", "grad", "decode"]
    for row in rows:
        assert row["shape"] == [B, T, K, C]
        assert row["device"].startswith(device)
        assert isinstance(row["ms"], float)


def test_bench_of_shapes_and_a_problem(space):
    shapes = ["--shape", f"1,9,{K},{C}", "--shape", f"2,4,{K},{C}", "--dense", "--full-model"]
    space.save(make_problem(full=True))
    rows = report(*BENCH, *shapes, "--problem", space.problem, "--op", "logz")
    assert [row["shape"] for row in rows] == [[1, 9, K, C], [2, 4, K, C], [B, T, K, C]]


@pytest.mark.slow
def test_bench_of_the_other_operations():
    names = ["loss", "entropy", "posteriors", "sample", "nbest"]
    rows = report(*BENCH, "--shape", SHAPE, "--count", 2, *(f"--op={name}" for name in names))
    assert [row["op"] for row in rows] == names


def test_bench_of_the_ways_to_scan():
    def counts(*options):
        (row,) = report(*BENCH, "--shape", f"1,70000,{K},{C}", "--op", "logz", *options)
        return row["chunks"], row["reruns"]

    assert counts("--sequential") == (0, 0)
    assert counts("--never-forgets")[1] > counts()[1]


def bench_graphs(part, *options):
    return report("bench", part, "--budget", 0, *options)


def test_bench_gemm(device):
    rows = bench_graphs("gemm", "--shape", "75,48,45", "--shape", "75,48,90", "--device", device)
    assert [row["shape"][2] for row in rows if row["precision"] == "fp32"] == [45, 90]
    for row in rows:
        assert (row["op"], row["shape"][:2]) == ("gemm", [75, 48])
        assert row["device"].startswith(device)
        assert row["tflops"] * 1e9 * row["ms"] == pytest.approx(2 * 75 * 48 * row["shape"][2])
    assert "75,48,45 " in segue("bench", "gemm", "--budget", 0, "--shape", "75,48,45").stdout


@pytest.mark.slow
def test_bench_attention_needs_memory_linear_in_the_length():
    shapes = [f"--shape=1,{length},2,24" for length in (128, 512)]
    short, long = bench_graphs("attention", *shapes, "--causal", "--op=train", "--precision=fp32")
    assert 0 < short["working_bytes"] < long["working_bytes"] <= 4.1 * short["working_bytes"]


@pytest.mark.slow
def test_bench_transformer():
    infer, train = bench_graphs("transformer", "--shape", "2,64,2,9", "--precision", "fp32")
    assert (infer["op"], train["op"], train["shape"]) == ("infer", "train", [2, 64, 2, 9])
    assert 0 < infer["working_bytes"] < train["working_bytes"]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("gemm --shape 4,4", 2, "expected M,N,K"),
        (f"gemm --shape 4,4,{2**31}", 2, "expected M,N,K"),
        ("gemm --precision half", 2, "expected fp32, mixed or both"),
        ("gemm --gemm cublas", 2, "expected auto, own or clblast"),
        ("transformer --op decode", 2, "expected infer or train"),
        ("transformer --shape 1,65,1,1", 2, "multiple of 64"),
        (f"transformer --shape 1,64,{2**30},{2**30}", 1, "shape"),
        ("attention --shape 1,4,1,257", 1, "at most 256"),
    ],
)
def test_bench_of_bad_graphs(line, status, words):
    assert words in segue("bench", *line.split(), status=status).stderr


def test_random_shapes_follow_their_seed():
    shapes = [report(*BENCH, "--random", 30, "--list", "--seed", seed) for seed in (1, 1, 2)]
    assert shapes[0] == shapes[1] != shapes[2]
    assert len({tuple(shape) for shape in shapes[0]}) == 30
    assert all(k <= min(t, 1000) and c <= 128 for _, t, k, c in shapes[0])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"bench semicrf --shape {2**40},{2**40},{K},{C}", "B, the number of sequences, is"),
        ("bench semicrf --shape 1,100000,20000,1000", "duration, is 20000"),
        ("bench semicrf --shape 1,9,100,1000 --dense", "transition, is 100000000"),
        (f"demo --steps {2**30}", "the size of emission is"),
    ],
)
def test_generated_problem_past_the_limits(line, words):
    assert words in segue(*line.split(), status=1).stderr


def test_demo_beats_guessing_and_follows_its_seed():
    runs = [report("demo", "--steps", 20000, "--seed", seed) for seed in (1, 1, 2)]
    assert runs[0]["per_position_accuracy"] < 0.7 < 0.9 < runs[0]["accuracy"]
    assert runs[0]["accuracy"] == runs[1]["accuracy"] != runs[2]["accuracy"]
    text = segue("demo", "--steps", 20000, "--seed", 1).stdout
    assert f"{runs[0]['accuracy']:.2%}" in text
    assert DEVICES[-1] in text


def test_example(device):
    output = subprocess.check_output([os.environ["SEGUE_EXAMPLE"], device], text=True)
    assert output == "[0, 5) quiet\n[5, 9) loud\n[9, 12) quiet\n"


def test_stream_example(device):
    output = subprocess.check_output([os.environ["SEGUE_STREAM_EXAMPLE"], device], text=True)
    stretches = re.findall(r"^\[.*", output, re.M)
    assert stretches == ["[0, 6) quiet", "[6, 13) loud", "[13, 20) quiet", "[20, 24) loud"]
    assert output.index(stretches[0]) < output.index("after 24 samples")
