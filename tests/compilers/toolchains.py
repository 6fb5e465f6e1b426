"""Running AMD's and Intel's compilers on the recipes that the library asks for."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from kernels import BUILD, opencl_file

# Where tools/test has unpacked Mesa and ocloc.
UNPACKED = Path(os.environ["SEGUE_COMPILERS"])
(LIBRARIES,) = UNPACKED.glob("usr/lib/*-linux-gnu")
AMD, INTEL = 0x1002, 0x8086
RADV_STATISTICS = re.compile(r"Compute Shader:\n\*+ SHADER STATS \*+[^*]*\*+")
# Conditions on a kernel's constants are meant. Spills are held against AMD's compilers alone.
HARMLESS = re.compile(r"with constant operand|regs and spilled around")


@dataclass(frozen=True)
class Recipe:
    kernel: str
    options: str

    def __str__(self):
        return " ".join([self.kernel, *re.findall(r"-D(\S+)", self.options)])

    @property
    def features(self):
        available = {"SUBGROUPS"} if "-DSUBGROUP_SIZE=1u" not in self.options else set()
        return available | ({"TENSOR_CORES"} if "-DHAS_TENSOR_CORES" in self.options else set())


@dataclass(frozen=True)
class Outcome:
    """What became of a recipe. `complaint` holds errors and warnings."""

    recipe: Recipe
    complaint: str = ""
    shared_bytes: int = 0
    scratch_bytes: int = 0  # of private memory, for spilled registers and for arrays


def run(*command, **environment):
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "LD_LIBRARY_PATH": str(LIBRARIES), **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )


def figure(name, report):
    return int(re.search(rf"{name}: +(\d+)", report)[1])


def ask(*arguments, **environment):
    """Each recipe, with whatever the driver said of it."""
    result = run(BUILD / "tests/compilers/ask_recipes", *map(str, arguments), **environment)
    assert result.returncode == 0, result.stdout[-3000:]
    _, *parts = re.split(r"^recipe: (\w+) (.*)\n", result.stdout, flags=re.M)
    # The library silences warnings, which are wanted here.
    return {
        Recipe(kernel, options.replace(" -w ", " ")): report
        for kernel, options, report in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }


@dataclass(frozen=True)
class Radv:
    """Mesa's Vulkan driver for AMD, which also describes the GPU."""

    family: str
    units: int
    subgroups: str = "subgroups"

    def compile(self, workload):
        (driver,) = UNPACKED.glob("usr/share/vulkan/icd.d/radeon_icd*.json")
        reports = ask(
            *(workload, self.units, "vulkan", self.subgroups),
            VK_ICD_FILENAMES=str(driver),
            RADV_FORCE_FAMILY=self.family,
            RADV_DEBUG="shaderstats",
            MESA_SHADER_CACHE_DISABLE="true",
        )
        return [
            Outcome(
                recipe,
                complaint=RADV_STATISTICS.sub("", report).strip(),
                shared_bytes=figure("LDS size", report),
                scratch_bytes=figure("Scratch size", report) or 4 * figure("Spilled VGPRs", report),
            )
            for recipe, report in reports.items()
        ]


@dataclass(frozen=True)
class Clang:
    """LLVM's compiler for AMD, with ROCm's built-in functions."""

    processor: str
    units: int

    def recipes(self, workload):
        return list(ask(workload, self.units, "opencl", AMD, 256))

    def compile_one(self, recipe):
        result = run(
            *("clang-15", "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={self.processor}"),
            f"--rocm-device-lib-path=/usr/lib/{LIBRARIES.name}/amdgcn/bitcode",
            *("-O3", "-Werror", "-Wno-constant-logical-operand"),
            *("-Xclang", "-cl-ext=-cl_khr_fp64", *recipe.options.split()),
            *("-S", opencl_file(recipe.kernel), "-o", "-"),
        )
        if result.returncode:
            return Outcome(recipe, complaint=result.stdout[-3000:] or "it crashed")
        return Outcome(
            recipe,
            shared_bytes=figure(r"\.group_segment_fixed_size", result.stdout),
            scratch_bytes=figure(r"\.private_segment_fixed_size", result.stdout),
        )


@dataclass(frozen=True)
class Ocloc:
    """Intel's OpenCL compiler."""

    device: str
    units: int

    def recipes(self, workload):
        return list(ask(workload, self.units, "opencl", INTEL, 512))

    def compile_one(self, recipe):
        result = run(
            *(UNPACKED / "usr/bin/ocloc", "compile", "-device", self.device),
            *("-file", opencl_file(recipe.kernel), "-options", recipe.options),
        )
        if result.returncode:
            return Outcome(recipe, complaint=result.stdout[-3000:] or "it crashed")
        warnings = re.findall(r"warning:.*", result.stdout)
        return Outcome(recipe, "\n".join(text for text in warnings if not HARMLESS.search(text)))
