"""Every kernel compiles for AMD's and Intel's GPUs, and on AMD's the main paths do not spill."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from kernels import LIBRARY_KERNELS, spirv_variants
from toolchains import Clang, Ocloc, Radv

SHARED_BYTES = 65536

RDNA3, RDNA2, GCN5 = Radv("navi31", 96), Radv("navi21", 80), Radv("vega20", 60)
NO_SUBGROUPS = Radv("navi21", 80, "none")
AMD_OPENCL = Clang("gfx1030", 40)
ARC = Ocloc("dg2", 64)
VULKAN = [RDNA3, RDNA2, GCN5, NO_SUBGROUPS]

# Launched only with tensor cores, which in OpenCL means only on NVIDIA's GPUs.
UNUSED_VARIANTS = {("nn_try_tiles", frozenset()), ("nn_try_tiles", frozenset({"SUBGROUPS"}))}
OPENCL_KERNELS = set(LIBRARY_KERNELS) - {
    "nn_try_tiles",
    "nn_convert",
    "nn_rotary_octets",
    "nn_swiglu_octets",
}

# The rings of 24 labels and 1,000 durations are 188 KiB. A workgroup holds them only on RDNA, and
# only with more threads than OpenCL allows there.
LONG_RINGS = "-DLABELS=24u -DDURATIONS=1000u"
MAY_SPILL = {GCN5: [LONG_RINGS], AMD_OPENCL: [LONG_RINGS]}


def on_all_cores(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


@cache
def vulkan_outcomes():
    jobs = [(gpu, workload) for workload in ("main", "tour") for gpu in VULKAN]
    return dict(zip(jobs, on_all_cores(lambda job: job[0].compile(job[1]), jobs), strict=True))


def one_of_each_kernel(recipes):
    return list({recipe.kernel: recipe for recipe in recipes}.values())


@cache
def outcomes(gpu, workload):
    if gpu in VULKAN:
        return gpu.compile(workload) if workload == "faulty" else vulkan_outcomes()[gpu, workload]
    recipes = gpu.recipes(workload)
    if workload == "main" and gpu == ARC:  # it is the slowest compiler
        recipes = one_of_each_kernel(recipes)
    return on_all_cores(gpu.compile_one, recipes)


def failures(found):
    return [
        f"{outcome.recipe}: {outcome.complaint or f'{outcome.shared_bytes} shared bytes'}"
        for outcome in found
        if outcome.complaint or outcome.shared_bytes > SHARED_BYTES
    ]


def spills(found, allowed=()):
    return [
        f"{outcome.recipe}: {outcome.scratch_bytes} bytes"
        for outcome in found
        if outcome.scratch_bytes
        and not (
            outcome.recipe.kernel == "crf_scan"
            and any(shape in outcome.recipe.options for shape in allowed)
        )
    ]


def missing_variants(found):
    built = {
        (recipe.kernel, next(v for v in spirv_variants(recipe.kernel) if v <= recipe.features))
        for recipe in (outcome.recipe for outcome in found)
    }
    every = {(kernel, variant) for kernel in LIBRARY_KERNELS for variant in spirv_variants(kernel)}
    return every - built - UNUSED_VARIANTS


def missing_kernels(found):
    return OPENCL_KERNELS - {outcome.recipe.kernel for outcome in found}


def everything(*gpus):
    return [one for gpu in gpus for workload in ("main", "tour") for one in outcomes(gpu, workload)]


@pytest.mark.parametrize("gpu", [*VULKAN, AMD_OPENCL, ARC], ids=str)
def test_all_that_is_asked_for_compiles(gpu):
    found = failures(everything(gpu))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("gpu", [RDNA3, RDNA2, GCN5, AMD_OPENCL], ids=str)
def test_main_paths_do_not_spill(gpu):
    found = spills(outcomes(gpu, "main"), MAY_SPILL.get(gpu, ()))
    assert not found, "\n".join(found)


def test_every_spirv_variant_is_compiled():
    assert not missing_variants(everything(*VULKAN)), "a job in tests/tour/ must reach these"


@pytest.mark.parametrize("gpu", [AMD_OPENCL, ARC], ids=str)
def test_every_opencl_kernel_is_compiled(gpu):
    assert not missing_kernels(everything(gpu)), "a job in tests/tour/ must reach these"


def test_a_kernel_or_a_variant_that_is_left_out_is_noticed():
    assert ("nn_multiply", {"SUBGROUPS", "TENSOR_CORES"}) in [*missing_variants(everything(RDNA2))]
    assert ("crf_scan", frozenset()) in missing_variants(everything(RDNA3))
    assert "pal_push" in missing_kernels(outcomes(AMD_OPENCL, "main"))


@pytest.mark.parametrize("gpu", [RDNA3, AMD_OPENCL], ids=str)
def test_a_spill_is_noticed(gpu):
    (found,) = spills(outcomes(gpu, "faulty"), MAY_SPILL.get(gpu, ()))
    assert "PRIVATE_WORDS=1024u" in found


@pytest.mark.parametrize("gpu", [RDNA3, AMD_OPENCL], ids=str)
def test_too_much_shared_memory_is_noticed(gpu):
    assert any("SHARED_WORDS=20000u" in line for line in failures(outcomes(gpu, "faulty")))


@pytest.mark.parametrize("gpu", [AMD_OPENCL, ARC], ids=str)
def test_a_compiler_that_refuses_a_kernel_is_noticed(gpu):
    assert any(line.startswith("use_double") for line in failures(outcomes(gpu, "faulty")))
