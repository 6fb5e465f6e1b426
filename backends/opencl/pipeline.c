/* Building kernels, from source or from a saved binary. */
#include "backends/opencl/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool segue_opencl_format_options(const segue_recipe *recipe, opencl_options *options)
{
    const size_t room = sizeof options->text;
    size_t length = (size_t)snprintf(options->text, room, "%s -DTHREADS=%uu -DSUBGROUP_SIZE=%uu%s",
                                     OPENCL_BUILD_OPTIONS, recipe->threads, recipe->subgroup_size,
                                     recipe->tensor_cores ? " -DHAS_TENSOR_CORES" : "");
    for (uint32_t index = 0; index < recipe->kernel->constant_count && length < room; index++)
        length += (size_t)snprintf(options->text + length, room - length, " -D%s=%uu",
                                   recipe->kernel->constant_names[index], recipe->constants[index]);
    return length < room;
}

static segue_status create_program(opencl_device *device, opencl_pipeline *pipeline,
                                   segue_blob saved)
{
    cl_int result;
    if (saved.data) {
        const unsigned char *binary = saved.data;
        pipeline->program = device->cl->clCreateProgramWithBinary(
            device->context, 1, &device->id, &saved.bytes, &binary, NULL, &result);
        return segue_opencl_check(device->base.error, "clCreateProgramWithBinary", result);
    }
    const char *source = pipeline->base.kernel->opencl_source;
    pipeline->program =
        device->cl->clCreateProgramWithSource(device->context, 1, &source, NULL, &result);
    return segue_opencl_check(device->base.error, "clCreateProgramWithSource", result);
}

static void append_build_log(opencl_device *device, cl_program program)
{
    size_t bytes = 0;
    device->cl->clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log && device->cl->clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes,
                                                 log, NULL) == CL_SUCCESS)
        segue_error_append(device->base.error, ": %s", log);
    free(log);
}

static bool is_pocl(const segue_device_info *info)
{
    return strstr(info->driver, "Portable Computing Language");
}

static segue_status build(opencl_device *device, opencl_pipeline *pipeline,
                          const segue_recipe *recipe, segue_blob saved)
{
    opencl_options options;
    if (!segue_opencl_format_options(recipe, &options))
        return segue_error_set(device->base.error, SEGUE_PAST_LIMIT,
                               "the names of its constants are too long");
    SEGUE_TRY(create_program(device, pipeline, saved));
    segue_status status = OPENCL_CALL(device, clBuildProgram, pipeline->program, 1, &device->id,
                                      options.text, NULL, NULL);
    if (status != SEGUE_OK) {
        /* Its log does not tell this cause. */
        if (is_pocl(&device->base.info))
            segue_error_append(device->base.error,
                               " (PoCL must be able to write its cache; POCL_CACHE_DIR moves it)");
        append_build_log(device, pipeline->program);
        return status;
    }
    cl_int result;
    pipeline->kernel = device->cl->clCreateKernel(pipeline->program, recipe->kernel->name, &result);
    SEGUE_TRY(segue_opencl_check(device->base.error, "clCreateKernel", result));

    /* NVIDIA's figures cannot be held against a kernel: this one counts bytes of the driver's own,
     * and CL_KERNEL_WORK_GROUP_SIZE says 256 of kernels that run with 1,024 threads. Its compiler
     * refuses what does not fit. */
    bool nvidia = device->base.info.limits.subgroup_size > 1;
    if (nvidia)
        return SEGUE_OK;
    return OPENCL_CALL(device, clGetKernelWorkGroupInfo, pipeline->kernel, device->id,
                       CL_KERNEL_LOCAL_MEM_SIZE, sizeof(cl_ulong), &pipeline->base.shared_bytes,
                       NULL);
}

/* PoCL compiles a kernel a second time to give its binary, which takes some eight times as long as
 * finding the kernel by its source in PoCL's own cache. So a first build saves only this stand-in,
 * and a later context, which shows that the kernel is reused, replaces a few with binaries. */
static const char STAND_IN[] = "in the driver's own cache";
enum { STAND_INS_PER_BINARY = 6 };

static bool is_stand_in(segue_blob saved)
{
    return saved.bytes == sizeof STAND_IN && memcmp(saved.data, STAND_IN, sizeof STAND_IN) == 0;
}

static bool compiles_to_save(const segue_device_info *info)
{
    return info->kind == SEGUE_DEVICE_CPU && is_pocl(info);
}

segue_status segue_opencl_pipeline_create(segue_device *base, const segue_recipe *recipe,
                                          segue_blob saved, segue_pipeline **created)
{
    opencl_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline)
        return segue_error_no_host_memory(base->error);
    *pipeline = (opencl_pipeline){.base.kernel = recipe->kernel, .threads = recipe->threads};
    opencl_device *device = (opencl_device *)base;
    if (is_stand_in(saved)) {
        pipeline->base.supersedes_saved = device->stand_ins++ % STAND_INS_PER_BINARY == 0;
        saved = (segue_blob){0};
    }
    segue_status status = build(device, pipeline, recipe, saved);
    if (status == SEGUE_OK)
        *created = &pipeline->base;
    else
        segue_opencl_pipeline_destroy(base, &pipeline->base);
    return status;
}

segue_blob segue_opencl_pipeline_save(segue_device *base, segue_pipeline *pipeline)
{
    if (compiles_to_save(&base->info) && !pipeline->supersedes_saved) {
        char *copy = malloc(sizeof STAND_IN);
        return copy ? (segue_blob){memcpy(copy, STAND_IN, sizeof STAND_IN), sizeof STAND_IN}
                    : (segue_blob){0};
    }
    const opencl_functions *cl = ((opencl_device *)base)->cl;
    cl_program program = ((opencl_pipeline *)pipeline)->program;
    segue_blob blob = {0};
    cl->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof blob.bytes, &blob.bytes, NULL);
    blob.data = blob.bytes ? malloc(blob.bytes) : NULL;
    if (blob.data && cl->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof blob.data,
                                          &blob.data, NULL) == CL_SUCCESS)
        return blob;
    free(blob.data);
    return (segue_blob){0};
}

void segue_opencl_pipeline_destroy(segue_device *base, segue_pipeline *pipeline)
{
    const opencl_functions *cl = ((opencl_device *)base)->cl;
    opencl_pipeline *own = (opencl_pipeline *)pipeline;
    if (own->kernel)
        cl->clReleaseKernel(own->kernel);
    if (own->program)
        cl->clReleaseProgram(own->program);
    free(own);
}
