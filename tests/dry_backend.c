#include "dry_backend.h"

#include "src/core/context.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

typedef struct dry_device {
    segue_device base;
    segue_driver driver;
    dry_params params;
    const segue_buffer *fault_record;
    uint64_t submissions;
} dry_device;

typedef struct dry_pipeline {
    segue_pipeline base;
    segue_recipe recipe;
} dry_pipeline;

typedef struct dry_batch {
    segue_batch base;
    uint32_t count;
    segue_command commands[];
} dry_batch;

static const dry_params *params_of(const segue_device *device)
{
    return &((const dry_device *)device)->params;
}

static void driver_close(segue_driver *driver)
{
    free((char *)driver - offsetof(dry_device, driver));
}

static void device_close(segue_device *device)
{
    (void)device;
}

static segue_status buffer_create(segue_device *device, uint64_t bytes, bool staging,
                                  segue_buffer **buffer)
{
    *buffer = calloc(1, sizeof **buffer + (staging || params_of(device)->holds_data ? bytes : 0));
    if (!*buffer)
        return segue_error_no_host_memory(device->error);
    (*buffer)->host = staging ? *buffer + 1 : NULL;
    return SEGUE_OK;
}

static void buffer_destroy(segue_device *device, segue_buffer *buffer)
{
    (void)device;
    free(buffer);
}

static segue_status pipeline_create(segue_device *device, const segue_recipe *recipe,
                                    segue_blob saved, segue_pipeline **created)
{
    (void)saved;
    dry_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline)
        return segue_error_no_host_memory(device->error);
    *pipeline = (dry_pipeline){.base.kernel = recipe->kernel, .recipe = *recipe};
    *created = &pipeline->base;
    const dry_params *params = params_of(device);
    if (params->on_recipe)
        params->on_recipe(params->user, recipe);
    return SEGUE_OK;
}

static void pipeline_destroy(segue_device *device, segue_pipeline *pipeline)
{
    (void)device;
    free(pipeline);
}

static segue_status batch_create(segue_device *device, const segue_command *commands,
                                 uint32_t count, segue_batch **created)
{
    dry_batch *batch = malloc(sizeof *batch + count * sizeof *commands);
    if (!batch)
        return segue_error_no_host_memory(device->error);
    *batch = (dry_batch){.count = count};
    memcpy(batch->commands, commands, count * sizeof *commands);
    *created = &batch->base;
    return SEGUE_OK;
}

static void batch_destroy(segue_device *device, segue_batch *batch)
{
    (void)device;
    free(batch);
}

static char *data_of(segue_range range)
{
    return (char *)(range.buffer + 1) + range.offset;
}

static void write_zeros(const segue_command *launch)
{
    const segue_kernel *kernel = launch->pipeline->kernel;
    for (int i = 0; i < (int)kernel->buffer_count; i++)
        if (kernel->written_buffers >> i & 1 && i != kernel->fault_buffer)
            memset(data_of(launch->ranges[i]), 0, launch->ranges[i].bytes);
}

static void move_data(const segue_command *command)
{
    segue_range to = command->ranges[0];
    if (command->kind == SEGUE_COMMAND_COPY)
        memcpy(data_of(to), data_of(command->ranges[1]), to.bytes);
    else if (command->kind == SEGUE_COMMAND_FILL)
        wmemset((wchar_t *)data_of(to), (wchar_t)command->arguments[0], to.bytes / sizeof(wchar_t));
    else if (command->kind == SEGUE_COMMAND_LAUNCH)
        write_zeros(command);
}

static segue_status enqueue(segue_device *device, const segue_command *command)
{
    segue_range to = command->ranges[0];
    const dry_params *params = params_of(device);
    if (params->holds_data) {
        move_data(command);
    } else if (command->kind == SEGUE_COMMAND_COPY && to.buffer->host) {
        bool of_faults = command->ranges[1].buffer == ((dry_device *)device)->fault_record;
        memset((char *)to.buffer->host + to.offset, of_faults ? 0xff : 0, to.bytes);
    }
    const dry_pipeline *pipeline = (const dry_pipeline *)command->pipeline;
    if (params->on_command)
        params->on_command(params->user, command, pipeline ? &pipeline->recipe : NULL);
    return SEGUE_OK;
}

static segue_status enqueue_batch(segue_device *device, segue_batch *base, bool barrier)
{
    (void)barrier;
    const dry_batch *batch = (const dry_batch *)base;
    for (uint32_t index = 0; index < batch->count; index++)
        enqueue(device, &batch->commands[index]);
    return SEGUE_OK;
}

static segue_status submit(segue_device *device)
{
    const dry_params *params = params_of(device);
    if (++((dry_device *)device)->submissions == params->most_submissions)
        return segue_error_set(device->error, SEGUE_DEVICE_FAILED, "too many submissions");
    if (params->on_submit)
        params->on_submit(params->user);
    return SEGUE_OK;
}

static segue_status wait_oldest(segue_device *device)
{
    (void)device;
    return SEGUE_OK;
}

static const segue_backend dry_backend = {
    .name = "dry",
    .driver_close = driver_close,
    .device_close = device_close,
    .buffer_create = buffer_create,
    .buffer_destroy = buffer_destroy,
    .pipeline_create = pipeline_create,
    .pipeline_destroy = pipeline_destroy,
    .batch_create = batch_create,
    .batch_destroy = batch_destroy,
    .enqueue = enqueue,
    .enqueue_batch = enqueue_batch,
    .submit = submit,
    .wait_oldest = wait_oldest,
    .finish = submit,
};

static segue_status open_device(const void *request, segue_error *error, segue_driver **driver,
                                segue_device **opened)
{
    const dry_params *params = request;
    dry_device *device = malloc(sizeof *device);
    if (!device)
        return segue_error_no_host_memory(error);
    *device = (dry_device){
        .base =
            {.backend = &dry_backend,
             .error = error,
             .info = {.id = "dry", .name = "dry", .kind = params->kind, .limits = params->limits},
             .loop_budget = params->loop_budget ? params->loop_budget : UINT64_C(1) << 32},
        .driver.backend = &dry_backend,
        .params = *params,
    };
    if (!params->limits.registers)
        device->base.info.limits.registers = segue_device_registers(params->kind, 0);
    *driver = &device->driver;
    *opened = &device->base;
    return SEGUE_OK;
}

segue_status dry_context_create(const dry_params *params, segue_context **created,
                                segue_error *error)
{
    SEGUE_TRY(segue_context_create_from(
        open_device, params, &(segue_context_params){.cache_folder = ""}, created, error));
    segue_context *context = *created;
    ((dry_device *)context->device)->fault_record = context->faults.record.buffer;
    context->tensor_core_verdict = params->limits.tensor_rows > 1 ? params->tensor_core_verdict : 0;
    return SEGUE_OK;
}
