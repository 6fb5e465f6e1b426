"""Each C fragment compiles, without a warning, as the body of a function."""

import shutil
import subprocess
import sys

import pytest
from manual import ROOT, examples_in

# The names that fragments use without declaring them: on any page, and on each.
EVERYWHERE = """
#include <segue/segue.h>
#include <stdio.h>
segue_context *context;
segue_error error;
segue_weights *weights;
segue_graph *graph;
uint64_t seed;
int64_t count, B, T, C;
"""
ON_PAGE = {
    "README.md": """
        segue_tensor *emission, *duration, *transition, *log_z, *marginals;
        float *probabilities;
        size_t bytes;""",
    "architecture.md": """
        #include "twice.kernel.h"
        segue_work work;
        segue_grid grid;
        segue_span from, to;""",
    "cascades.md": """
        int64_t rows;
        int32_t *predictions;
        double *confidences;
        bool *correct;
        segue_cascade *policy;
        void *request, reply(int32_t);
        struct answer { int32_t class; double confidence; } call_model(int32_t, void *);""",
    "durations.md": """
        segue_tensor *log_mean, *log_shape, *least, *duration, *tail, *loss;
        segue_tensor *d_duration, *d_tail, *d_mean, *d_shape;
        segue_semicrf model;
        segue_semicrf_segmentation gold;""",
    "early-exit.md": """
        int64_t samples, exits, classes;
        int32_t *labels;
        segue_exit_policy *policy;
        void *model;
        float *logits, *run_next_exit(void *);
        segue_value *add_layers_and_head(segue_graph *, int64_t);""",
    "embedding.md": """
        #define CL_TARGET_OPENCL_VERSION 120
        segue_tensor *emission;
        segue_semicrf model;
        segue_semicrf_decoding best;
        size_t offset;""",
    "embedding.md, Vulkan": """
        #include <segue/vulkan.h>
        VkInstance instance;
        VkPhysicalDevice physical_device;
        VkDeviceCreateInfo info;
        VkDevice device;
        VkQueue queue;
        VkBuffer buffer;
        VkSemaphore timeline;
        segue_vulkan_advice advice;""",
    "embedding.md, OpenCL": """
        #include <segue/opencl.h>
        cl_command_queue queue;
        cl_mem buffer;
        cl_event written, found;""",
    "hysteresis.md": """
        double *field, *moment, *predicted;
        int64_t length, other_count;
        segue_record *others;""",
    "insertion.md": """
        segue_insertion_example *examples;
        segue_insertion_model *model;
        segue_insertion_trainer *trainer;
        bool print(void *, const segue_insertion_sample *);
        segue_insertion_targets targets;
        segue_value *learned, *keys, *steps, *location, *content;""",
    "multi-exit.md": """
        char *folder;
        int32_t *lengths, *tokens, *labels, *answers, *exits;
        segue_multi_exit *model;
        segue_multi_exit_samples typical, samples;
        segue_exit_policy *policy;""",
    "nn.md": """
        segue_tensor *tokens, *targets, *lengths, *losses;
        segue_value *x, *decide(segue_graph *, segue_value *);""",
    "pal-layers.md": """
        segue_tensor *lengths, *position, *token, *hidden;
        segue_value *x, *table;
        segue_graph *step;
        segue_pal_transformer_params params;""",
    "pal.md": """
        segue_tensor *u, *e, *m, *y, *du, *de, *dm, *dy, *next;
        segue_pal_mode mode;
        segue_pal_state *state;
        int64_t sequence, head;
        size_t capacity, depth;
        float *extrema;""",
    "pretrained.md": "segue_tensor *ids, *hidden;",
    "segmenter.md": """
        segue_segmenter_record *records, *unseen;
        segue_segmenter *model;
        segue_segmenter_trainer *trainer;
        bool print(void *, int64_t, const segue_segment *, int64_t);""",
    "training.md": """
        segue_trainer *trainer;
        segue_value *loss;
        segue_training_fill fill;
        bool report(void *, const segue_training_progress *);
        void *user;
        char *path;""",
}
KERNELS = [example for example in examples_in("c") if "HELPER void run()" in example.text]


def surroundings_of(example):
    """A key's second part is a heading that the example must be under."""
    above = example.page.read_text(encoding="utf-8").splitlines()[: example.line]
    heading = [line for line in above if line.startswith("#")][-1].lstrip("# ")
    keys = example.page.name, f"{example.page.name}, {heading}"
    return EVERYWHERE + "\n".join(ON_PAGE.get(key, "") for key in keys)


@pytest.fixture(scope="module")
def built_kernel(tmp_path_factory):
    """The folder with the header of the manual's one kernel."""
    (example,), folder = KERNELS, tmp_path_factory.mktemp("kernel")
    (folder / "twice.kernel").write_text(example.text)
    options = ["--name=twice", "--folder=.", "--opencl", "--glslc", shutil.which("glslc")]
    command = [sys.executable, "-B", ROOT / "tools" / "build_kernel.py", "twice.kernel", *options]
    subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("example", [x for x in examples_in("c") if x not in KERNELS], ids=str)
def test_compiles(example, built_kernel):
    source = (
        f"{surroundings_of(example)}\nint fragment(void) {{\n"
        f'#line {example.line} "{example.page}"\n{example.text}return 0; }}\n'
    )
    warnings = ["-Wall", "-Wpedantic", "-Werror", "-Wno-unused-variable"]
    includes = [f"-I{folder}" for folder in (ROOT, ROOT / "include", built_kernel)]
    command = ["cc", "-std=c11", "-fsyntax-only", *warnings, *includes, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
