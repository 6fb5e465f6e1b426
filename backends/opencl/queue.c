/* Commands go straight to the queue, so the device starts while the host is still adding more.
 * OpenCL 1.2 has no command buffers: a batch is a stored list. */
#include "backends/opencl/internal.h"

#include <stdlib.h>
#include <string.h>

typedef struct opencl_batch {
    segue_batch base;
    uint32_t count;
    segue_command commands[];
} opencl_batch;

/* Every kernel's last parameter. */
typedef struct launch_arguments {
    cl_ulong offsets[SEGUE_MAX_BUFFERS];
    cl_uint words[SEGUE_MAX_ARGUMENTS];
} launch_arguments;

static segue_status launch(opencl_device *device, const segue_command *command)
{
    const opencl_pipeline *pipeline = (opencl_pipeline *)command->pipeline;
    uint32_t buffer_count = pipeline->base.kernel->buffer_count;
    launch_arguments arguments = {0};
    memcpy(arguments.words, command->arguments, sizeof arguments.words);
    for (uint32_t index = 0; index < buffer_count; index++) {
        cl_mem memory = opencl_memory(command->ranges[index]);
        arguments.offsets[index] = command->ranges[index].offset;
        SEGUE_TRY(
            OPENCL_CALL(device, clSetKernelArg, pipeline->kernel, index, sizeof(cl_mem), &memory));
    }
    SEGUE_TRY(OPENCL_CALL(device, clSetKernelArg, pipeline->kernel, buffer_count, sizeof arguments,
                          &arguments));
    size_t local[3] = {pipeline->threads, 1, 1};
    size_t global[3] = {local[0] * command->groups[0], command->groups[1], command->groups[2]};
    return OPENCL_CALL(device, clEnqueueNDRangeKernel, device->queue, pipeline->kernel, 3, NULL,
                       global, local, 0, NULL, NULL);
}

static segue_status copy(opencl_device *device, segue_range to, segue_range from)
{
    if (from.buffer->host)
        return OPENCL_CALL(device, clEnqueueWriteBuffer, device->queue, opencl_memory(to), CL_FALSE,
                           to.offset, to.bytes, (char *)from.buffer->host + from.offset, 0, NULL,
                           NULL);
    if (to.buffer->host)
        return OPENCL_CALL(device, clEnqueueReadBuffer, device->queue, opencl_memory(from),
                           CL_FALSE, from.offset, to.bytes, (char *)to.buffer->host + to.offset, 0,
                           NULL, NULL);
    return OPENCL_CALL(device, clEnqueueCopyBuffer, device->queue, opencl_memory(from),
                       opencl_memory(to), from.offset, to.offset, to.bytes, 0, NULL, NULL);
}

segue_status segue_opencl_enqueue(segue_device *base, const segue_command *command)
{
    opencl_device *device = (opencl_device *)base;
    if (command->kind == SEGUE_COMMAND_LAUNCH)
        return launch(device, command);
    if (command->kind == SEGUE_COMMAND_GEMM)
        return base->backend->gemm->enqueue(base, command);
    segue_range to = command->ranges[0];
    if (command->kind == SEGUE_COMMAND_COPY)
        return copy(device, to, command->ranges[1]);
    return OPENCL_CALL(device, clEnqueueFillBuffer, device->queue, opencl_memory(to),
                       command->arguments, sizeof(cl_uint), to.offset, to.bytes, 0, NULL, NULL);
}

segue_status segue_opencl_batch_create(segue_device *base, const segue_command *commands,
                                       uint32_t count, segue_batch **created)
{
    opencl_batch *batch = calloc(1, sizeof *batch + count * sizeof *commands);
    if (!batch)
        return segue_error_no_host_memory(base->error);
    batch->count = count;
    memcpy(batch->commands, commands, count * sizeof *commands);
    *created = &batch->base;
    return SEGUE_OK;
}

void segue_opencl_batch_destroy(segue_device *base, segue_batch *batch)
{
    (void)base;
    free(batch);
}

segue_status segue_opencl_enqueue_batch(segue_device *base, segue_batch *batch, bool barrier)
{
    (void)barrier;
    const opencl_batch *list = (opencl_batch *)batch;
    for (uint32_t index = 0; index < list->count; index++)
        SEGUE_TRY(segue_opencl_enqueue(base, &list->commands[index]));
    return SEGUE_OK;
}

segue_status segue_opencl_submit(segue_device *base)
{
    opencl_device *device = (opencl_device *)base;
    cl_event *end = &device->ends[device->submitted % SEGUE_MAX_SUBMISSIONS];
    SEGUE_TRY(OPENCL_CALL(device, clEnqueueMarkerWithWaitList, device->queue, 0, NULL, end));
    device->submitted++;
    return OPENCL_CALL(device, clFlush, device->queue);
}

static segue_status check_event(opencl_device *device, const cl_event *events, cl_uint index)
{
    cl_context owner = NULL;
    if (events[index])
        device->cl->clGetEventInfo(events[index], CL_EVENT_CONTEXT, sizeof(cl_context), &owner,
                                   NULL);
    if (owner != device->context)
        return segue_error_set(device->base.error, SEGUE_BAD_ARGUMENT,
                               "events[%u] is no event of the queue's OpenCL context", index);
    return SEGUE_OK;
}

segue_status segue_opencl_enqueue_wait(opencl_device *device, cl_uint count, const cl_event *events)
{
    for (cl_uint index = 0; index < count; index++)
        SEGUE_TRY(check_event(device, events, index));
    return OPENCL_CALL(device, clEnqueueBarrierWithWaitList, device->queue, count, events, NULL);
}

cl_event segue_opencl_retain_latest_end(opencl_device *device)
{
    cl_event end = device->ends[(device->submitted - 1) % SEGUE_MAX_SUBMISSIONS];
    device->cl->clRetainEvent(end);
    return end;
}

static cl_event take_oldest_end(opencl_device *device)
{
    return device->ends[device->waited++ % SEGUE_MAX_SUBMISSIONS];
}

segue_status segue_opencl_wait_oldest(segue_device *base)
{
    opencl_device *device = (opencl_device *)base;
    cl_event end = take_oldest_end(device);
    segue_status status = OPENCL_CALL(device, clWaitForEvents, 1, &end);
    device->cl->clReleaseEvent(end);
    return status;
}

segue_status segue_opencl_finish(segue_device *base)
{
    opencl_device *device = (opencl_device *)base;
    segue_status status = OPENCL_CALL(device, clFinish, device->queue);
    while (device->waited < device->submitted)
        device->cl->clReleaseEvent(take_oldest_end(device));
    return status;
}
