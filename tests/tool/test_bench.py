"""`segue bench` as a whole: its cases, saved runs, comparisons and charts. No time is judged."""

import json
import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import DEVICES, NO_DRIVERS, C, K, command_line, pocl_device, report, segue

SAVED_V1 = Path(__file__).with_name("bench_run_v1.json")
SVG = "{http://www.w3.org/2000/svg}"


def row(ms=1.0, op="logz", device="vulkan:0", device_name="A", device_kind="gpu", **more):
    named = {"device": device, "device_name": device_name, "device_kind": device_kind}
    return {"part": "semicrf", "op": op, "shape": [1, 2, 3, 4], "ms": ms} | named | more


def write(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.fixture
def against(tmp_path):
    """The arguments that compare two lists of rows."""

    def arguments(present, saved):
        shown = write(tmp_path / "present.json", present)
        return "bench", "--show", shown, "--compare", write(tmp_path / "saved.json", saved)

    return arguments


def test_a_run_is_saved_drawn_and_compared(tmp_path):
    saved, chart = tmp_path / "run.json", tmp_path / "run.svg"
    parts = ["--part=durations", "--part=cascade", "--budget=0"]
    rows = report("bench", *parts, "--out", saved, "--svg", chart)
    (device,) = (each for each in report("devices") if each["selected"])
    assert {(each["part"], each["device"]) for each in rows} == {
        ("durations", device["id"]),
        ("cascade", "host"),
    }
    run = json.loads(saved.read_text())
    assert f"segue {run['version']}\n" == segue("--version").stdout
    assert [each["driver"] for each in run["devices"]] == [device["driver"], ""]
    assert [each["ms"] for each in run["results"]] == pytest.approx([e["ms"] for e in rows], 1e-4)
    assert "durations" in "".join(ElementTree.parse(chart).getroot().itertext())

    again = report("bench", "cascade", "--shape=small", "--budget=0", "--compare", saved)
    assert [each["saved"]["ms"] for each in again] == [each["ms"] for each in run["results"][2:]]


@pytest.mark.slow
def test_every_device_has_a_column():
    table = segue("bench", "--part=durations", "--budget=0", env={"SEGUE_DEVICE": ""}).stdout
    heading, *lines = (line.split() for line in table.split("\n\n")[1].splitlines())
    ids = [device["id"] for device in report("devices")]
    assert heading == ["part", "shape", "op", *ids]
    assert [line[3] for line in lines] == ["table", "backward"]
    assert all(float(cell) > 0 for line in lines for cell in line[-len(ids) :])


@pytest.mark.slow
def test_every_part_has_cases_that_its_command_accepts():
    notes = segue("bench", "--timeout=0.000001", status=1).stderr
    assert "took over 1e-06 s" in notes
    assert notes.endswith("nothing could be timed\n")
    cases = re.findall(r"not timed: (.*) on \w+:\d+: ", notes)
    parts = re.findall(r"^  bench ([a-z-]+) ", segue("--help").stdout, re.M)
    assert {case.split()[0] for case in cases} | {"cascade"} == set(parts)
    assert set(parts) <= set(re.findall(r"[a-z-]+", segue("bench", "--help").stdout))
    for case in cases:
        assert "no device" in segue("bench", *case.split(), status=1, env=NO_DRIVERS).stderr


@pytest.mark.slow
def test_a_failure_has_its_reason_and_the_rest_goes_on(tmp_path):
    broken = {"POCL_EXTRA_BUILD_FLAGS": "-no-such-flag", "XDG_CACHE_HOME": str(tmp_path)}
    words = ["--part=gemm", "--part=cascade", f"--device={pocl_device()}", "--budget=0"]
    table = segue("bench", *words, "--out", tmp_path / "run.json", env=broken).stdout
    run = json.loads((tmp_path / "run.json").read_text())
    assert {each["part"] for each in run["results"]} == {"cascade"}
    assert "cannot build kernel" in run["skipped"][0]["reason"]
    for each in run["skipped"]:
        assert f"Not timed: {each['reason']}\n" in table
        assert f"  {each['case']} on {each['device']}\n" in table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "shape", "operations"),
    [
        ("stream", [5, K, C], ["push"]),
        ("segmenter", [64, K, C, 8, 1], ["predict", "train"]),
        ("hysteresis", [200, 4], ["fit", "predict"]),
    ],
)
def test_a_part_gives_its_rows(part, shape, operations):
    rows = report("bench", part, "--shape", ",".join(map(str, shape)), "--budget=0")
    assert [(each["op"], each["shape"]) for each in rows] == [(op, shape) for op in operations]
    assert all(each["device"].startswith(DEVICES[-1]) and each["ms"] > 0 for each in rows)


def test_options_that_change_the_work_mark_the_rows():
    words = ["bench", "semicrf", f"--shape=1,9,{K},{C}", "--op=logz", "--budget=0"]
    assert report(*words, "--dense", "--count=2")[0]["options"] == "dense count=2"


def test_a_saved_run_of_version_1():
    table = segue("bench", "--show", SAVED_V1).stdout
    assert "vulkan:0, Made-up GPU (1.2)" in table
    assert re.search(r"semicrf +text 64,128,8,9 +logz +0.125\n", table)
    assert "no tensor cores\n  gemm --precision mixed on vulkan:0" in table
    assert "gemm" not in segue("bench", "--show", SAVED_V1, "--part=semicrf").stdout


def test_only_changes_beyond_the_noise_are_marked(against):
    times = {"a": 2.1, "b": 2.4, "c": 1.9, "d": 1.0, "e": 2.4}
    present = [row(ms, op, spread=0.06 * (op == "e")) for op, ms in times.items()]
    saved = [row(2, op, spread=0.06 * (op == "e")) for op in reversed(times)]
    found = [each["saved"] for each in report(*against(present, saved))]
    assert [each["ratio"] for each in found] == pytest.approx([ms / 2 for ms in times.values()])
    assert [each["change"] for each in found] == ["none", "slower", "none", "faster", "none"]
    table = segue(*against(present, saved)).stdout
    assert re.search(r" b +2.40 +1.20 slower\n.* c +1.90 +0.950\n", table)
    assert "1 slower, 1 faster and 3 within the noise" in table


def test_cases_on_one_side_are_listed(against):
    present = [row(1), row(2), row(options="dense"), row(shape=[9])]
    saved = [row(3), row(4), row(precision="mixed"), row(device="opencl:0")]
    rows = report(*against(present, saved))
    assert [each.get("saved", {}).get("ms") for each in rows] == [3, 4, None, None]
    _, here, there = segue(*against(present, saved)).stdout.split("\nOnly in ")
    assert re.findall(r"semicrf +(\S+) +(.*?) +vulkan:0", here) == [
        ("1,2,3,4", "logz dense"),
        ("9", "logz"),
    ]
    assert re.search(r"saved.json:\n  everything on opencl:0, A\n.* logz mixed +vulkan:0\n$", there)


@pytest.mark.parametrize(
    ("present", "saved", "partners"),
    [
        ("vulkan:0,A,gpu vulkan:1,B,gpu", "vulkan:0,B,gpu vulkan:1,A,gpu", [1, 0]),
        ("vulkan:0,A,gpu opencl:0,A,gpu", "opencl:1,X,gpu vulkan:2,X,gpu", [1, 0]),
        ("vulkan:0,A,gpu vulkan:1,B,cpu", "vulkan:0,X,cpu opencl:0,Y,gpu", [1, 0]),
        ("vulkan:0,A,gpu vulkan:1,B,cpu", "vulkan:0,X,gpu opencl:0,X,gpu", [0, None]),
        ("opencl:0,A,cpu host,H,cpu", "host,H,cpu vulkan:0,X,gpu", [1, 0]),
        ("opencl:0,A,cpu", "host,H,cpu", [None]),
    ],
)
def test_devices_are_paired_by_likeness(against, present, saved, partners):
    present, saved = (
        [row(1, "logz", *device.split(",")) for device in side.split()] for side in (present, saved)
    )
    found = [each.get("saved", {}).get("device") for each in report(*against(present, saved))]
    assert found == [None if place is None else saved[place]["device"] for place in partners]


def test_the_chart_has_a_logarithmic_axis_and_keeps_text_as_text(against, tmp_path):
    name = '<script>&"\x01</text>'
    present = [row(10.0**power, f"<{power}>", device_name=name) for power in (-2, 0, 2)]
    segue(*against(present, [row(100, "<0>")]), "--svg", tmp_path / "chart.svg")
    root = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert {each.tag for each in root.iter()} == {
        SVG + tag for tag in ["svg", "rect", "g", "path", "text"]
    }
    texts = {each.text for each in root.iter(SVG + "text")}
    assert {'vulkan:0, <script>&" </text>', "<-2>", "0.0100", "100"} <= texts
    marks = [each for each in root.iter(SVG + "path") if each.get("fill")][1:]  # after the legend's
    low, saved, middle, high = (float(each.get("d")[1:].split()[0]) for each in marks)
    assert low < middle == pytest.approx((low + high) / 2, abs=0.1)
    assert high == saved < float(root.get("width"))
    assert [each.get("fill") == "white" for each in marks] == [False, True, False, False]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("part,ms\n", "line 1"),
        ({"objective": 1}, 'no "format"'),
        ({"format": "segue-bench", "format_version": 2}, "format version 2"),
        ([], "has no results"),
        ([row()], "no results of cascade"),
        ([3], 'result 1 has no "op"'),
        ([row(), row(ms=0)], 'result 2 has no "ms"'),
        ([row(shape="1,2")], '"shape"'),
        ([row(device=None)], '"device"'),
        ([row(op="x" * 1001)], "over 1000 bytes"),
        ([row(part="cascade", device=f"opencl:{n}") for n in range(65)], "64 devices"),
    ],
)
def test_a_file_that_is_not_a_run_is_refused_before_timing(tmp_path, content, words):
    saved, out = write(tmp_path / "saved.json", content), write(tmp_path / "out.json", "old")
    options = ["--compare", saved, "--out", out, f"--budget={10**9}"]
    message = segue("bench", "cascade", *options, status=1).stderr
    assert words in message
    assert "saved.json" in message
    assert out.read_text() == "old"


def test_a_saved_run_is_not_overwritten_by_its_comparison(against, tmp_path):
    words = against([row(1)], [row(2)])
    assert "an input" in segue(*words, "--out", tmp_path / "saved.json", status=1).stderr
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_case_does_not_outlive_the_run(number):
    """The case's process inherits the pipe, which ends when the last of its holders does."""
    reading, writing = os.pipe()
    line = command_line("bench", "--part=cascade", "--budget=20000", f"--device={DEVICES[-1]}")
    with subprocess.Popen(line, stderr=subprocess.PIPE, pass_fds=[writing]) as run:
        os.close(writing)
        assert any(b"timing cascade" in note for note in run.stderr)
        time.sleep(0.1)
        run.send_signal(number)
    with os.fdopen(reading) as pipe:
        assert select.select([pipe], [], [], 10)[0]
