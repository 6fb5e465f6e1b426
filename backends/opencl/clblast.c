/* CLBlast as the backend's matrix product. It is opened at run time, so it may be missing. */
#include "backends/opencl/internal.h"
#include "src/core/os.h"

#include <clblast_c.h>
#include <stdlib.h>

typedef struct opencl_clblast {
    void *library;
    __typeof__(CLBlastSgemmWithTempBuffer) *multiply;
    __typeof__(CLBlastSGemmTempBufferSize) *temporary_size;
    __typeof__(CLBlastClearCache) *clear_cache;
    uint64_t alignment; /* of a sub-buffer, in bytes */
    bool used;
} opencl_clblast;

/* CLBlast is tuned for many GPUs. On the others, and on CPUs, the library's own kernel is faster.
 */
static bool is_preferred(const segue_device *device)
{
    bool nvidia = device->info.limits.subgroup_size > 1;
    return device->info.kind != SEGUE_DEVICE_CPU && !nvidia;
}

static void close_library(segue_device *base)
{
    opencl_device *device = (opencl_device *)base;
    /* CLBlast's global cache of programs would keep the context alive, and can only be emptied
     * whole. That is safe for its other users, who hold what they are running and build again. */
    if (device->clblast->used)
        device->clblast->clear_cache();
    segue_os_loader_close(device->clblast->library);
    free(device->clblast);
    device->clblast = NULL;
}

static segue_status open_library(segue_device *base)
{
    opencl_device *device = (opencl_device *)base;
    cl_uint bits;
    SEGUE_TRY(OPENCL_CALL(device, clGetDeviceInfo, device->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN,
                          sizeof bits, &bits, NULL));
    opencl_clblast *clblast = device->clblast = calloc(1, sizeof *clblast);
    if (!clblast)
        return segue_error_no_host_memory(base->error);
    clblast->alignment = most(bits / 8, sizeof(float));
    clblast->library = segue_os_loader_open(SEGUE_CLBLAST_LOADER);
#define FIND(name) (__typeof__(name) *)segue_os_loader_find(clblast->library, #name)
    if (clblast->library) {
        clblast->multiply = FIND(CLBlastSgemmWithTempBuffer);
        clblast->temporary_size = FIND(CLBlastSGemmTempBufferSize);
        clblast->clear_cache = FIND(CLBlastClearCache);
    }
#undef FIND
    if (clblast->multiply && clblast->temporary_size && clblast->clear_cache)
        return SEGUE_OK;
    close_library(base);
    return segue_error_set(base->error, SEGUE_NO_DEVICE, "%s is missing or too old",
                           segue_os_loader_name(SEGUE_CLBLAST_LOADER));
}

/* CLBlast's status codes extend OpenCL's. */
static segue_status check(opencl_device *device, CLBlastStatusCode result)
{
    return segue_opencl_check(device->base.error, "CLBlast", result);
}

static CLBlastTranspose transpose(bool transposed)
{
    return transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

static size_t right_pitch(segue_gemm gemm)
{
    return gemm.right_transposed ? gemm.depth : gemm.columns;
}

static segue_status scratch_bytes(segue_device *base, segue_gemm gemm, uint64_t *bytes)
{
    opencl_device *device = (opencl_device *)base;
    /* The most that it can need: it copies any matrix that does not begin its buffer. */
    const size_t offset = 1;
    size_t size = 0;
    SEGUE_TRY(check(device, device->clblast->temporary_size(
                                CLBlastLayoutRowMajor, transpose(gemm.left_transposed),
                                transpose(gemm.right_transposed), gemm.rows, gemm.columns,
                                gemm.depth, offset, gemm.left_pitch, offset, right_pitch(gemm),
                                offset, gemm.columns, &device->queue, &size)));
    *bytes = size + 2 * device->clblast->alignment;
    return SEGUE_OK;
}

/* CLBlast takes no offset into its temporary buffer. */
static segue_status cut_out(opencl_device *device, segue_range range, cl_mem *part)
{
    uint64_t begin = round_up(range.offset, device->clblast->alignment);
    cl_buffer_region region = {begin, range.offset + range.bytes - begin};
    cl_int result;
    *part = device->cl->clCreateSubBuffer(opencl_memory(range), 0, CL_BUFFER_CREATE_TYPE_REGION,
                                          &region, &result);
    return segue_opencl_check(device->base.error, "clCreateSubBuffer", result);
}

static segue_status enqueue(segue_device *base, const segue_command *command)
{
    opencl_device *device = (opencl_device *)base;
    segue_gemm gemm = command->gemm;
    segue_range result = command->ranges[0], left = command->ranges[2], right = command->ranges[3];
    cl_mem temporary;
    SEGUE_TRY(cut_out(device, command->ranges[1], &temporary));
    device->clblast->used = true;
    CLBlastStatusCode status = device->clblast->multiply(
        CLBlastLayoutRowMajor, transpose(gemm.left_transposed), transpose(gemm.right_transposed),
        gemm.rows, gemm.columns, gemm.depth, 1, opencl_memory(left), left.offset / sizeof(float),
        gemm.left_pitch, opencl_memory(right), right.offset / sizeof(float), right_pitch(gemm), 0,
        opencl_memory(result), result.offset / sizeof(float), gemm.columns, &device->queue, NULL,
        temporary);
    device->cl->clReleaseMemObject(temporary);
    return check(device, status);
}

const segue_gemm_library segue_opencl_clblast = {
    .is_preferred = is_preferred,
    .open = open_library,
    .close = close_library,
    .scratch_bytes = scratch_bytes,
    .enqueue = enqueue,
};
