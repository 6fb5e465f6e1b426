"""`segue selftest`. PoCL takes extra compiler flags, which here stand for a faulty driver."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import DEVICES, command_line, pocl_device, report, segue

SOURCES = Path(__file__).parents[2] / "src"
MIXED_KERNELS = {"nn_try_tiles", "nn_rotary_octets", "nn_swiglu_octets"}
FEW = ("--only", "nn, random")


def read_report(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.mark.slow
def test_every_kernel_is_checked(any_device):
    result = report("selftest", "--device", any_device)
    assert (result["passed"], result["failed"]) == (len(result["checks"]), 0)
    assert {check["case"] for check in result["skipped"]} <= {"nn, mixed"}
    built = {kernel for check in result["checks"] for kernel in check["kernels"]}
    unchecked = {path.stem for path in SOURCES.rglob("*.kernel")} - built
    assert unchecked == (MIXED_KERNELS if result["skipped"] else set())
    long = {check["op"]: check for check in result["checks"] if check["case"] == "semicrf long"}
    assert long["logz"]["chunks"] > 0 == long["sequential"]["chunks"]


def test_the_report(tmp_path):
    text = segue("selftest", "--only", "dropout", "--report", tmp_path / "report.json").stdout
    assert re.match(r"nn, random +dropout +ok, ", text)
    assert "\n1 passed, 0 failed, 0 skipped on " in text
    result = read_report(tmp_path)
    assert result["format"] == 1
    assert result["version"] in segue("--version").stdout
    assert result["system"]["release"] == os.uname().release
    assert os.uname().nodename not in result["system"].values()
    assert [device["driver"] for device in result["devices"]] == [
        device["driver"] for device in report("devices")
    ]
    assert result["device"].startswith(DEVICES[-1])
    (check,) = result["checks"]
    worst = check["worst"]
    error = abs(worst["found"] - worst["expected"]) / worst["tolerance"]
    assert 0 < error == pytest.approx(check["error"])


def test_a_missing_device_is_reported_too(tmp_path):
    words = "selftest", "--device", "opencl:99", "--report", tmp_path / "report.json"
    assert segue(*words, status=1).stderr.count("opencl:99") == 1
    result = read_report(tmp_path)
    assert "opencl:99" in result["failure"]
    assert (result["device"], result["checks"]) == (None, [])
    assert result["devices"]


def test_refusals_come_before_any_check(tmp_path):
    assert "no check has 'xyz'" in segue("selftest", "--only", "xyz", status=2).stderr
    assert "'cuda'" in segue("selftest", "--device", "cuda", status=2).stderr
    assert tmp_path.name in segue("selftest", "--report", tmp_path, status=1).stderr


def run_miscompiled(folder, flags):
    """Returns the text, and the report's checks by name."""
    device = pocl_device()
    if not device:
        pytest.skip("needs PoCL")
    home = folder / "Ann Onymous"
    home.mkdir()
    env = {"POCL_EXTRA_BUILD_FLAGS": flags, "HOME": str(home), "XDG_CACHE_HOME": str(home / "c")}
    words = "selftest", *FEW, "--device", device, "--report", folder / "report.json"
    result = subprocess.run(
        command_line(*words), env=os.environ | env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert not re.search(f"Onymous|{folder.name}", (folder / "report.json").read_text())
    found = read_report(folder)
    assert found["passed"] + found["failed"] == 4
    return result.stdout, {check["op"]: check for check in found["checks"]}


@pytest.mark.slow
def test_a_wrong_answer_is_reported(tmp_path):
    text, checks = run_miscompiled(tmp_path, "-D_cl_sqrt=_cl_rsqrt")
    assert [name for name, check in checks.items() if not check["ok"]] == ["initial weights"]
    assert checks["initial weights"]["error"] > 1
    assert re.search(r"initial weights +FAILED: counts below\[\d\] is \d+; expected ", text)


@pytest.mark.slow
def test_a_failed_build_is_reported_without_its_folders(tmp_path):
    text, checks = run_miscompiled(tmp_path, "-Dgumbel_quad=1")
    assert [name for name, check in checks.items() if not check["ok"]] == ["gumbel", "sample"]
    assert re.search(r"kernel nn_gumbel: .* \.\.\./\w+\.cl:\d+", checks["gumbel"]["message"])
    assert checks["gumbel"]["message"] in text
    assert "POCL_CACHE_DIR" in text


@pytest.mark.slow
def test_a_crash_ends_only_its_check(tmp_path):
    text, checks = run_miscompiled(tmp_path, "-Dif=__builtin_trap();if")
    for name, kernel in {"initial weights": "nn_initialise", "dropout": "nn_dropout"}.items():
        assert "crashed with signal" in checks[name]["message"]
        assert kernel in checks[name]["kernels"]
    assert re.search(r"initial weights +FAILED\n", text)
