#include "spy.h"

#include "src/core/context.h"
#include "support.h"

static spy *spy_of(const segue_device *device)
{
    return (spy *)device->backend;
}

static segue_status buffer_create(segue_device *device, uint64_t bytes, bool staging,
                                  segue_buffer **buffer)
{
    spy *seen = spy_of(device);
    if (seen->allocations_to_refuse == 0)
        return seen->real->buffer_create(device, bytes, staging, buffer);
    seen->allocations_to_refuse--;
    return segue_error_set(device->error, SEGUE_OUT_OF_MEMORY, "the spy has no room");
}

static segue_status pipeline_create(segue_device *device, const segue_recipe *recipe,
                                    segue_blob saved, segue_pipeline **pipeline)
{
    if (saved.data && spy_of(device)->refuses_saved_pipelines)
        return segue_error_set(device->error, SEGUE_DEVICE_FAILED, "the spy dislikes the binary");
    return spy_of(device)->real->pipeline_create(device, recipe, saved, pipeline);
}

static segue_status enqueue(segue_device *device, const segue_command *command)
{
    spy_of(device)->barriers += command->barrier;
    return spy_of(device)->real->enqueue(device, command);
}

static segue_status enqueue_batch(segue_device *device, segue_batch *batch, bool barrier)
{
    spy_of(device)->barriers += barrier;
    return spy_of(device)->real->enqueue_batch(device, batch, barrier);
}

static segue_status submit(segue_device *device)
{
    spy *seen = spy_of(device);
    seen->submits++;
    if (++seen->in_flight > seen->most_in_flight)
        seen->most_in_flight = seen->in_flight;
    return seen->real->submit(device);
}

static segue_status wait_oldest(segue_device *device)
{
    spy *seen = spy_of(device);
    seen->waits++;
    seen->in_flight--;
    return seen->real->wait_oldest(device);
}

static segue_status finish(segue_device *device)
{
    spy *seen = spy_of(device);
    seen->waits++;
    seen->in_flight = 0;
    SEGUE_TRY(seen->real->finish(device));
    if (seen->device_lost)
        return segue_error_set(device->error, SEGUE_DEVICE_FAILED, "the spy pulled the plug");
    return SEGUE_OK;
}

spy *spy_on(segue_context *context)
{
    static spy seen;
    OK(segue_wait(context));
    const segue_backend *real = context->driver->backend;
    seen = (spy){.table = *real, .real = real};
    seen.table.buffer_create = buffer_create;
    seen.table.pipeline_create = pipeline_create;
    seen.table.enqueue = enqueue;
    seen.table.enqueue_batch = enqueue_batch;
    seen.table.submit = submit;
    seen.table.wait_oldest = wait_oldest;
    seen.table.finish = finish;
    context->device->backend = &seen.table;
    return &seen;
}
