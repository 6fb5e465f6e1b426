/* Prints each kernel that the library asks for on a described GPU, with its OpenCL options:
 *
 *     ask_recipes main|tour|faulty COMPUTE_UNITS opencl VENDOR THREADS
 *     ask_recipes main|tour|faulty COMPUTE_UNITS vulkan subgroups|none
 *
 * On Vulkan the rest of the description is the first device's own, and each kernel is also built
 * there. The tour leaves files in the working folder. */
#include "backends/opencl/internal.h"
#include "hoard_words.kernel.h"
#include "main_paths.h"
#include "null_device.h"
#include "src/nn/product.h"
#include "tests/dry_backend.h"
#include "tests/tour/tour.h"
#include "use_double.kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPENCL_SHARED_BYTES = 65536, MOST_RECIPES = 4096, MOST_SUBMISSIONS = 200 };

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    exit(EXIT_FAILURE);
}

static bool is_new(const segue_recipe *recipe)
{
    static segue_recipe seen[MOST_RECIPES];
    static size_t count;
    for (size_t index = 0; index < count; index++)
        if (memcmp(&seen[index], recipe, sizeof *recipe) == 0)
            return false;
    if (count == MOST_RECIPES)
        fail("there are too many recipes");
    seen[count++] = *recipe;
    return true;
}

static void take_recipe(void *compiler, const segue_recipe *recipe)
{
    if (!is_new(recipe))
        return;
    opencl_options options;
    if (!segue_opencl_format_options(recipe, &options))
        fail("the options are too long");
    /* To the same stream as the driver's report, which follows. */
    fprintf(stderr, "recipe: %s %s\n", recipe->kernel->name, options.text);
    segue_device *device = compiler;
    if (!device)
        return;
    segue_pipeline *pipeline;
    if (device->backend->pipeline_create(device, recipe, (segue_blob){0}, &pipeline) != SEGUE_OK)
        fail(device->error->message);
    device->backend->pipeline_destroy(device, pipeline);
}

static segue_context *open_context(const dry_params *gpu)
{
    segue_context *context;
    segue_error error;
    if (dry_context_create(gpu, &context, &error) != SEGUE_OK)
        fail(error.message);
    return context;
}

static void ask_for_main_paths(const dry_params *gpu)
{
    segue_context *context = open_context(gpu);
    if (take_main_paths(context) != SEGUE_OK)
        fail(segue_context_error(context));
    segue_context_destroy(context);
}

/* A job may end early, since it reads zeros in place of its results. But none is past a limit. */
static void ask_for_job(dry_params gpu, const tour_job *job, segue_precision precision)
{
    gpu.most_submissions = MOST_SUBMISSIONS;
    tour_params params = {.context = open_context(&gpu), .folder = ".", .precision = precision};
    tour_result result = tour_run(job, params);
    if (result.status == SEGUE_PAST_LIMIT)
        fail(result.error.message);
    segue_context_destroy(params.context);
}

static void ask_for_tour(dry_params gpu)
{
    for (const tour_job *job = TOUR_JOBS; job->name; job++) {
        ask_for_job(gpu, job, SEGUE_FP32);
        if (job->has_precision)
            ask_for_job(gpu, job, SEGUE_MIXED);
    }
    gpu.tensor_core_verdict = NN_NO_TENSOR_CORES;
    segue_context *context = open_context(&gpu);
    segue_nn_tensor_cores(context);
    segue_context_destroy(context);
}

static void ask_for_faulty_kernels(const dry_params *gpu)
{
    segue_context *context = open_context(gpu);
    segue_work work = segue_work_begin(context);
    const segue_grid grid = {.threads = 64, .groups = {1}};
    launch_use_double(&work, grid, &(use_double_launch){0});
    launch_hoard_words(&work, grid,
                       &(hoard_words_launch){.PRIVATE_WORDS = 1024, .SHARED_WORDS = 64});
    launch_hoard_words(&work, grid,
                       &(hoard_words_launch){.PRIVATE_WORDS = 1, .SHARED_WORDS = 20000});
    if (segue_work_end(&work) != SEGUE_OK)
        fail(segue_context_error(context));
    segue_context_destroy(context);
}

static uint32_t number(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 0);
}

int main(int argc, char **argv)
{
    const bool opencl = argc == 6 && strcmp(argv[3], "opencl") == 0;
    if (!opencl && (argc != 5 || strcmp(argv[3], "vulkan") != 0))
        fail("expected WORKLOAD COMPUTE_UNITS and a description; see ask_recipes.c");
    dry_params gpu = {
        .kind = SEGUE_DEVICE_DISCRETE,
        .tensor_core_verdict = NN_UNLIKE_TILES, /* RDNA 3 repeats an operand in two lanes */
        .on_recipe = take_recipe,
    };
    segue_limits *limits = &gpu.limits;
    segue_error error;
    if (opencl) {
        *limits = (segue_limits){.threads = number(argv[5]),
                                 .shared_bytes = OPENCL_SHARED_BYTES,
                                 .vector_width = 1,
                                 .registers = segue_device_registers(gpu.kind, number(argv[4]))};
    } else {
        segue_device *device;
        if (open_null_device(&error, &device) != SEGUE_OK)
            fail(error.message);
        *limits = device->info.limits;
        gpu.user = device;
    }
    if (opencl || strcmp(argv[4], "none") == 0)
        limits->subgroup_size = limits->tensor_rows = limits->tensor_columns = 1;
    limits->compute_units = number(argv[2]);
    limits->binding_bytes = limits->buffer_bytes = (UINT64_C(1) << 32) - SEGUE_MAX_ALIGNMENT;
    limits->memory_bytes = UINT64_C(1) << 36;

    if (strcmp(argv[1], "main") == 0)
        ask_for_main_paths(&gpu);
    else if (strcmp(argv[1], "tour") == 0)
        ask_for_tour(gpu);
    else
        ask_for_faulty_kernels(&gpu);
    return EXIT_SUCCESS;
}
