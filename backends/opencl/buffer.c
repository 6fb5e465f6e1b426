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

/* Leaves `value` as it was if the driver does not answer. */
#define QUERY(name, type, value)                                                                   \
    device->cl->clGetMemObjectInfo(memory, name, sizeof(type), &(value), NULL)

segue_status segue_opencl_buffer_locate(opencl_device *device, cl_mem memory, opencl_region *region)
{
    cl_context owner = NULL;
    cl_mem_object_type type = 0;
    QUERY(CL_MEM_CONTEXT, cl_context, owner);
    QUERY(CL_MEM_TYPE, cl_mem_object_type, type);
    if (owner != device->context || type != CL_MEM_OBJECT_BUFFER)
        return segue_error_set(device->base.error, SEGUE_BAD_ARGUMENT,
                               "buffer is no buffer of the queue's OpenCL context");
    cl_mem parent = NULL;
    QUERY(CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem, parent);
    *region = (opencl_region){.whole = parent ? parent : memory};
    QUERY(CL_MEM_OFFSET, size_t, region->offset);
    QUERY(CL_MEM_SIZE, size_t, region->bytes);
    return SEGUE_OK;
}

segue_status segue_opencl_buffer_borrow(opencl_device *device, cl_mem memory,
                                        segue_buffer **created)
{
    cl_mem_flags flags = 0;
    void *host = NULL;
    QUERY(CL_MEM_FLAGS, cl_mem_flags, flags);
    QUERY(CL_MEM_HOST_PTR, void *, host);
    if (flags & CL_MEM_WRITE_ONLY)
        return segue_error_set(device->base.error, SEGUE_BAD_ARGUMENT,
                               "buffer is CL_MEM_WRITE_ONLY, but kernels also read their outputs");
    if ((flags & CL_MEM_USE_HOST_PTR) && (uintptr_t)host % sizeof(cl_float4))
        return segue_error_set(device->base.error, SEGUE_BAD_ARGUMENT,
                               "buffer uses host memory at %p; expected a multiple of %zu", host,
                               sizeof(cl_float4));
    opencl_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return segue_error_no_host_memory(device->base.error);
    *buffer = (opencl_buffer){.base.lent_handle = (uintptr_t)memory, .memory = memory};
    if (flags & CL_MEM_READ_ONLY)
        buffer->base.restrictions |= SEGUE_NO_KERNEL_WRITES;
    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY))
        buffer->base.restrictions |= SEGUE_NO_HOST_READS;
    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY))
        buffer->base.restrictions |= SEGUE_NO_HOST_WRITES;
    device->cl->clRetainMemObject(memory);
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
