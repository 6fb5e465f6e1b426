"""A failing device and a full disk are exceptions, after which Python goes on."""

import os
import resource
import subprocess
import sys

import numpy as np
import pytest
import segue
from harness import failing_vulkan

PROGRAM = """
import numpy as np, segue
with segue.Context("vulkan") as context:
    tensor = context.tensor(np.ones(3, "f4"))
    for attempt in range(2):
        try:
            context.tensor(np.ones(10**6, "f4")).numpy()
        except segue.Error as error:
            print(type(error).__name__)
    del tensor
print(segue.Context("opencl").tensor(np.ones(3, "f4")).numpy().sum())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "moment", "error"),
    [("LOSS", 1, "DeviceFailedError"), ("SHORTAGE", 5, "OutOfMemoryError")],
)
def test_a_failing_device(variable, moment, error):
    env = os.environ | failing_vulkan(variable, moment)
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=env, timeout=60)
    assert output.decode().split() == [error, error, "3.0"]


def test_a_failed_save_leaves_what_was_there(one_context, tmp_path):
    weights = segue.Weights(context=one_context)
    weights["w"] = np.zeros(1000)
    weights.save(tmp_path / "weights")
    weights["w"] = np.ones(1000)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, usual[1]))
    try:
        with pytest.raises(OSError, match="weights: File too large"):
            weights.save(tmp_path / "weights")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert list(tmp_path.iterdir()) == [tmp_path / "weights"]
    weights.load(tmp_path / "weights")
    assert not weights["w"].any()

    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="pipe: it is not a regular file"):
        weights.save(tmp_path / "pipe")


def test_child_processes_inherit_the_whole_list_of_opencl_drivers(tmp_path):
    (tmp_path / "cutting.icd").write_text(f"{os.environ['SEGUE_SHIMS']}/libcutting_driver.so\n")
    # CUDA's loader puts no slash between this folder and its files.
    drivers = {"OCL_ICD_VENDORS": f"{tmp_path}/", "OCL_ICD_FILENAMES": "first.so:second.so"}
    program = "import os, segue; segue.devices(); os.system('echo $OCL_ICD_FILENAMES')"
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | drivers, capture_output=True, check=True
    )
    assert b"the list is now first.so\n" in done.stderr
    assert done.stdout == b"first.so:second.so\n"
