/* Device memory, and pinned host memory for staging. */
#include "backends/opencl/internal.h"

#include <stdlib.h>

/* A staging buffer stays mapped and is only ever used through its host address, which is how
 * drivers recognise pinned memory. */
static segue_status map(opencl_device *device, opencl_buffer *buffer, uint64_t bytes)
{
    cl_int result;
    buffer->base.host = device->cl->clEnqueueMapBuffer(device->queue, buffer->memory, CL_TRUE,
                                                       CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                       NULL, NULL, &result);
    return segue_opencl_check(device->base.error, "clEnqueueMapBuffer", result);
}

/* Drivers allocate on first use. A failure must come now, while the pool can still make room. */
static segue_status commit(opencl_device *device, opencl_buffer *buffer)
{
    cl_uint zero = 0;
    return OPENCL_CALL(device, clEnqueueFillBuffer, device->queue, buffer->memory, &zero,
                       sizeof zero, 0, sizeof zero, 0, NULL, NULL);
}

segue_status segue_opencl_buffer_create(segue_device *base, uint64_t bytes, bool staging,
                                        segue_buffer **created)
{
    opencl_device *device = (opencl_device *)base;
    opencl_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return segue_error_no_host_memory(base->error);
    /* A CPU driver allocates host memory at once, and so reports a failure here. */
    bool on_host = staging || base->info.kind == SEGUE_DEVICE_CPU;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int result;
    buffer->memory = device->cl->clCreateBuffer(device->context, flags, bytes, NULL, &result);
    segue_status status = segue_opencl_check(base->error, "clCreateBuffer", result);
    if (status == SEGUE_OK)
        status = staging ? map(device, buffer, bytes) : commit(device, buffer);
    if (status != SEGUE_OK) {
        segue_opencl_buffer_destroy(base, &buffer->base);
        /* Drivers disagree about which code means that there is no room. */
        return SEGUE_OUT_OF_MEMORY;
    }
    *created = &buffer->base;
    return SEGUE_OK;
}

void segue_opencl_buffer_destroy(segue_device *base, segue_buffer *buffer)
{
    opencl_device *device = (opencl_device *)base;
    cl_mem memory = ((opencl_buffer *)buffer)->memory;
    if (buffer->host) {
        device->cl->clEnqueueUnmapMemObject(device->queue, memory, buffer->host, 0, NULL, NULL);
        device->cl->clFinish(device->queue);
    }
    if (memory)
        device->cl->clReleaseMemObject(memory);
    free(buffer);
}
