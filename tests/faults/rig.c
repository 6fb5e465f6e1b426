#include "rig.h"

#include "backends/select.h"
#include "injector.h"
#include "src/core/context.h"
#include "tests/devices.h"

#include <string.h>

enum { MAX_PIPELINES = 1024, TAPE_BYTES = 1 << 20 };

static struct {
    segue_backend table;
    const segue_backend *real;
    segue_driver *driver;
    segue_device *device;
    segue_pipeline_entry pipelines[MAX_PIPELINES];
    size_t pipeline_count;
    rig_mode mode;
    char tape[TAPE_BYTES];
    size_t tape_position;
} rig;

static segue_status ask(segue_device *device, request what)
{
    if (!is_refused(what))
        return SEGUE_OK;
    return injected.fault == LOST_DEVICE
               ? segue_error_set(device->error, SEGUE_DEVICE_FAILED, RIG_LOSS)
               : segue_error_set(device->error, SEGUE_OUT_OF_MEMORY, RIG_SHORTAGE);
}

/* A real buffer or batch holds host memory, so the injector already counts it. */
static segue_status buffer_create(segue_device *device, uint64_t bytes, bool staging,
                                  segue_buffer **buffer)
{
    SEGUE_TRY(ask(device, DEVICE_OBJECT));
    return rig.real->buffer_create(device, bytes, staging, buffer);
}

static segue_status batch_create(segue_device *device, const segue_command *commands,
                                 uint32_t count, segue_batch **batch)
{
    SEGUE_TRY(ask(device, DEVICE_OBJECT));
    return rig.real->batch_create(device, commands, count, batch);
}

static segue_status build_once(const segue_recipe *recipe, segue_pipeline **pipeline)
{
    segue_pipeline_entry *entry = rig.pipelines;
    while (entry->pipeline && memcmp(&entry->recipe, recipe, sizeof *recipe) != 0)
        entry++;
    if (!entry->pipeline) {
        cr_assert_lt(++rig.pipeline_count, MAX_PIPELINES);
        injection outer = injected;
        injected = (injection){0};
        segue_status status =
            rig.real->pipeline_create(rig.device, recipe, (segue_blob){0}, &entry->pipeline);
        injected = outer;
        SEGUE_TRY(status);
        entry->recipe = *recipe;
    }
    *pipeline = entry->pipeline;
    return SEGUE_OK;
}

static segue_status pipeline_create(segue_device *device, const segue_recipe *recipe,
                                    segue_blob saved, segue_pipeline **pipeline)
{
    (void)saved;
    SEGUE_TRY(ask(device, DEVICE_OBJECT));
    SEGUE_TRY(build_once(recipe, pipeline));
    injected.held++;
    return SEGUE_OK;
}

static void pipeline_destroy(segue_device *device, segue_pipeline *pipeline)
{
    (void)device, (void)pipeline;
    injected.held--;
}

/* A failing call may wait once more than it did on the tape. It then finds no bad value. */
static segue_status use_tape(segue_device *device, segue_range download)
{
    char *host = (char *)download.buffer->host + download.offset;
    char *size = rig.tape + rig.tape_position, *data = size + sizeof download.bytes;
    if (rig.tape_position + sizeof download.bytes + download.bytes > TAPE_BYTES)
        cr_assert_fail("the tape is too short");
    if (rig.mode == RIG_TAPING) {
        SEGUE_TRY(rig.real->finish(device));
        memcpy(size, &download.bytes, sizeof download.bytes);
        memcpy(data, host, download.bytes);
    } else if (memcmp(size, &download.bytes, sizeof download.bytes) == 0) {
        memcpy(host, data, download.bytes);
    } else {
        memset(host, 0xff, download.bytes);
    }
    rig.tape_position += sizeof download.bytes + download.bytes;
    return SEGUE_OK;
}

static segue_status enqueue(segue_device *device, const segue_command *command)
{
    SEGUE_TRY(ask(device, COMMAND));
    if (rig.mode != RIG_PLAYING)
        SEGUE_TRY(rig.real->enqueue(device, command));
    bool downloads = command->kind == SEGUE_COMMAND_COPY && command->ranges[0].buffer->host;
    return downloads && rig.mode != RIG_LIVE ? use_tape(device, command->ranges[0]) : SEGUE_OK;
}

/* OpenCL may have started a part of a batch that it fails to queue, so these act, and then fail. */
static segue_status enqueue_batch(segue_device *device, segue_batch *batch, bool barrier)
{
    if (rig.mode != RIG_PLAYING)
        SEGUE_TRY(rig.real->enqueue_batch(device, batch, barrier));
    return ask(device, SUBMISSION);
}

static segue_status finish(segue_device *device)
{
    SEGUE_TRY(rig.real->finish(device));
    return ask(device, SUBMISSION);
}

static void device_close(segue_device *device)
{
    (void)device;
    injected.held--;
}

static void driver_close(segue_driver *driver)
{
    (void)driver;
}

void rig_open(const char *device)
{
    static segue_error error;
    memset(&rig, 0, sizeof rig);
    cr_assert_eq(segue_select_device(device, &error, &rig.driver, &rig.device), SEGUE_OK, "%s",
                 error.message);
    rig.real = rig.device->backend;
    rig.table = *rig.real;
    rig.table.buffer_create = buffer_create;
    rig.table.batch_create = batch_create;
    rig.table.pipeline_create = pipeline_create;
    rig.table.pipeline_destroy = pipeline_destroy;
    rig.table.enqueue = enqueue;
    rig.table.enqueue_batch = enqueue_batch;
    rig.table.submit = rig.table.wait_oldest = rig.table.finish = finish;
    rig.table.device_close = device_close;
    rig.table.driver_close = driver_close;
    rig.device->backend = &rig.table;
}

void rig_close(void)
{
    for (size_t i = 0; i < rig.pipeline_count; i++)
        rig.real->pipeline_destroy(rig.device, rig.pipelines[i].pipeline);
    rig.real->device_close(rig.device);
    rig.real->driver_close(rig.driver);
}

static segue_status lend(const void *nothing, segue_error *error, segue_driver **driver,
                         segue_device **device)
{
    (void)nothing;
    injected.held++;
    rig.device->error = error;
    *driver = rig.driver;
    *device = rig.device;
    return SEGUE_OK;
}

segue_status rig_create_context(rig_mode mode, segue_context **context, segue_error *error)
{
    rig.mode = mode;
    rig.tape_position = 0;
    segue_context_params params = {
        .cache_folder = "", .limits = {MANY_UNITS}, .gemm = SEGUE_GEMM_OWN};
    return segue_context_create_from(lend, NULL, &params, context, error);
}
