"""Running the tool. Every problem has the same K and C, as each new pair compiles kernels."""

import json
import os
import shutil
import subprocess

import numpy as np

DEVICES = os.environ.get("SEGUE_TEST_DEVICES", "opencl,vulkan").split(",")
NO_DRIVERS = dict.fromkeys(
    ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "VK_ICD_FILENAMES", "VK_DRIVER_FILES"], "/nonexistent"
)
B, T, K, C = 3, 5, 3, 3
SHAPES = {
    "emission": (B, T, C),
    "duration": (K, C),
    "transition": (C, C),
    "tail": (C,),
    "start": (B, T, C),
    "end": (B, T, C),
    "initial": (C,),
    "final": (C,),
}
TOTALS = ("logz", "score", "loss", "entropy", "boundary_entropy")
BY_POSITION = ("emission", "start", "end", "boundary")


def failing_vulkan(variable, moment):
    """The environment of a process whose device fails. Drivers may need the rest of the path."""
    folders = [os.environ["SEGUE_SHIMS"], os.environ.get("LD_LIBRARY_PATH")]
    path = os.pathsep.join(filter(None, folders))
    return {"LD_LIBRARY_PATH": path, f"SEGUE_SHIM_{variable}": str(moment)}


def command_line(*arguments):
    return [os.environ["SEGUE_TOOL"], *map(str, arguments)]


def segue(*arguments, status=0, env=None, **options):
    """What does not depend on the backend runs on the last device only."""
    result = subprocess.run(
        command_line(*arguments),
        env=os.environ | {"SEGUE_DEVICE": DEVICES[-1]} | (env or {}),
        text=True,
        timeout=300,
        check=False,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )
    assert result.returncode == status, result.stderr
    assert status == 0 or not result.stdout
    return result


def report(*arguments, **options):
    return json.loads(segue(*arguments, "--json", **options).stdout)


def pocl_device():
    """Its id, or None. `opencl` alone would pick a GPU."""
    return next((each["id"] for each in report("devices") if "Portable" in each["driver"]), None)


def make_problem(full=False, dense=False):
    random = np.random.default_rng(1)
    shapes = dict(list(SHAPES.items())[: None if full else 3])
    if dense:
        shapes["transition"] = (K, C, C)
    problem = {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    if full:
        problem["lengths"] = np.array([T, 0, T - 1])
    return problem


def assert_matches(found, expected):
    assert found.keys() == expected.keys()
    types = dict.fromkeys(TOTALS, "f8") | {"segments": "i4"}
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (types.get(name, "f4"), array.shape), name
        np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-4, err_msg=name)


class Workspace:
    """A problem's folder and a folder for results."""

    def __init__(self, root):
        self.root = root
        self.problem = root / "problem"
        self.out = root / "out"
        self.problem.mkdir()

    def save(self, problem):
        for name, array in problem.items():
            np.save(self.problem / f"{name}.npy", array)
        return self

    def save_known(self, known):
        """Returns the option that names the file."""
        np.savez(self.root / "known.npz", **known)
        return "--known", self.root / "known.npz"

    def run(self, operation, *arguments, **options):
        return segue("crf", operation, self.problem, "--out", self.out, *arguments, **options)

    def results(self, operation, *arguments):
        self.run(operation, *arguments)
        return self.load()

    def summary(self, operation, *arguments):
        return json.loads(self.run(operation, *arguments, "--json").stdout)

    def check_every_operation(self, problem, expected, *arguments):
        self.save(problem)
        for operation, arrays in expected.items():
            assert_matches(self.results(operation, *arguments), arrays)
            if operation == "decode":
                shutil.copy(self.out / "segments.npy", self.problem)
            shutil.rmtree(self.out)

    def load(self):
        return {path.stem: np.load(path) for path in self.out.iterdir()}

    def complaint(self, operation, *arguments):
        message = self.run(operation, *arguments, status=1).stderr
        assert not self.out.exists()
        return message
