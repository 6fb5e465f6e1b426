#include "src/core/recorder.h"

#include <stdlib.h>

/* Something that the recording keeps alive. */
typedef union holding {
    segue_block *block;
    uint32_t site;
} holding;

typedef struct holdings {
    holding *items;
    size_t count, capacity;
} holdings;

struct segue_recording {
    segue_link link;
    segue_context *context;
    segue_batch *batches; /* in order; each fits in one submission */
    holdings blocks, sites;
    uint64_t launches;
    bool reports_faults;
};

struct segue_recorder {
    segue_recording *recording;
    segue_batch **last_link;
    segue_block *spare_scratch;
    segue_status status;
    segue_error failure;
    segue_hazards hazards;
    segue_load load; /* of the commands below, which are in no batch yet */
    segue_command commands[SEGUE_MAX_COMMANDS];
};

static segue_status hold(segue_context *context, holdings *list, holding item)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        holding *items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return segue_error_no_host_memory(&context->error);
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    return SEGUE_OK;
}

segue_status segue_recorder_hold_block(segue_recorder *recorder, segue_block *block)
{
    segue_context *context = recorder->recording->context;
    if (block->held_by != context->recordings_begun) {
        SEGUE_TRY(hold(context, &recorder->recording->blocks, (holding){.block = block}));
        block->held_by = context->recordings_begun;
        block->references++;
    }
    return SEGUE_OK;
}

segue_status segue_recorder_hold_site(segue_recorder *recorder, uint32_t site)
{
    segue_context *context = recorder->recording->context;
    SEGUE_TRY(hold(context, &recorder->recording->sites, (holding){.site = site}));
    context->faults.sites[site].recordings++;
    return SEGUE_OK;
}

segue_block *segue_recorder_take_scratch(segue_recorder *recorder, uint64_t bytes, uint64_t largest)
{
    segue_block **best = NULL;
    for (segue_block **link = &recorder->spare_scratch; *link; link = &(*link)->next)
        if ((*link)->range.bytes >= bytes && (!best || (*link)->range.bytes < (*best)->range.bytes))
            best = link;
    if (!best || (*best)->range.bytes > largest)
        return NULL;
    segue_block *block = *best;
    *best = block->next;
    return block;
}

void segue_recorder_return_scratch(segue_recorder *recorder, segue_block *list)
{
    segue_block **end = &list;
    while (*end)
        end = &(*end)->next;
    *end = recorder->spare_scratch;
    recorder->spare_scratch = list;
}

static segue_status close_batch(segue_recorder *recorder)
{
    if (recorder->load.commands == 0)
        return SEGUE_OK;
    segue_device *device = recorder->recording->context->device;
    segue_batch *batch;
    SEGUE_TRY(
        device->backend->batch_create(device, recorder->commands, recorder->load.commands, &batch));
    *batch =
        (segue_batch){.command_count = recorder->load.commands, .seconds = recorder->load.seconds};
    *recorder->last_link = batch;
    recorder->last_link = &batch->next;
    recorder->load = (segue_load){0};
    segue_hazards_clear(&recorder->hazards); /* the queue puts a barrier between batches */
    return SEGUE_OK;
}

segue_status segue_recorder_add(segue_recorder *recorder, segue_command *command, double seconds)
{
    if (!segue_load_fits(&recorder->recording->context->queue, recorder->load,
                         (segue_load){1, seconds}))
        SEGUE_TRY(close_batch(recorder));
    command->barrier = segue_hazards_add(&recorder->hazards, command);
    recorder->commands[recorder->load.commands++] = *command;
    recorder->load.seconds += seconds;
    if (command->kind == SEGUE_COMMAND_LAUNCH) {
        recorder->recording->launches++;
        recorder->recording->reports_faults |= command->pipeline->kernel->fault_buffer >= 0;
    }
    return SEGUE_OK;
}

void segue_recorder_spoil(segue_recorder *recorder, segue_status status)
{
    if (recorder->status == SEGUE_OK) {
        recorder->status = status;
        recorder->failure = recorder->recording->context->error;
    }
}

static segue_recording *stop_recording(segue_context *context)
{
    segue_recording *recording = context->recorder->recording;
    segue_pool_release_list(&context->pool, context->recorder->spare_scratch);
    free(context->recorder);
    context->recorder = NULL;
    return recording;
}

void segue_recorder_abandon(segue_context *context)
{
    if (context->recorder)
        segue_recording_destroy(stop_recording(context));
}

static segue_status check_not_measuring(segue_context *context, const char *call)
{
    return context->measuring ? segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                                                "%s cannot be called while measuring", call)
                              : SEGUE_OK;
}

segue_status segue_recording_begin(segue_context *context)
{
    SEGUE_TRY(segue_context_check_not_recording(context, __func__));
    SEGUE_TRY(check_not_measuring(context, __func__));
    segue_recording *recording = calloc(1, sizeof *recording);
    segue_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recording || !recorder) {
        free(recording);
        free(recorder);
        return segue_error_no_host_memory(&context->error);
    }
    recording->context = context;
    segue_link_insert(&context->recordings, &recording->link);
    recorder->recording = recording;
    recorder->last_link = &recording->batches;
    context->recorder = recorder;
    context->recordings_begun++;
    return SEGUE_OK;
}

segue_status segue_recording_end(segue_context *context, segue_recording **recording)
{
    if (recording)
        *recording = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_recorder *recorder = context->recorder;
    if (!recorder)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "segue_recording_end was called without segue_recording_begin");
    segue_status status;
    if (!recording)
        status = segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "recording is NULL");
    else if (recorder->status != SEGUE_OK)
        status = segue_error_set(&context->error, recorder->status,
                                 "a recorded operation failed: %s", recorder->failure.message);
    else
        status = close_batch(recorder);

    if (recording && status == SEGUE_OK)
        *recording = stop_recording(context);
    else
        segue_recorder_abandon(context);
    return status;
}

segue_status segue_recording_replay(segue_recording *recording)
{
    if (!recording)
        return SEGUE_BAD_ARGUMENT;
    segue_context *context = recording->context;
    SEGUE_TRY(check_not_measuring(context, __func__));
    segue_status status = segue_context_check_not_recording(context, __func__);
    if (status != SEGUE_OK) {
        segue_recorder_spoil(context->recorder, status);
        return status;
    }
    for (size_t index = 0; index < recording->sites.count; index++)
        segue_faults_watch(&context->faults, recording->sites.items[index].site);
    context->faults.exposed |= recording->reports_faults;
    for (segue_batch *batch = recording->batches; batch; batch = batch->next)
        SEGUE_TRY(segue_queue_add_batch(&context->queue, batch));
    context->usage.dispatches += recording->launches;
    return SEGUE_OK;
}

void segue_recording_destroy(segue_recording *recording)
{
    if (!recording)
        return;
    segue_context *context = recording->context;
    while (recording->batches) {
        segue_batch *batch = recording->batches;
        recording->batches = batch->next;
        segue_queue_discard_batch(&context->queue, batch);
    }
    for (size_t index = 0; index < recording->blocks.count; index++)
        segue_pool_release(&context->pool, recording->blocks.items[index].block);
    for (size_t index = 0; index < recording->sites.count; index++)
        context->faults.sites[recording->sites.items[index].site].recordings--;
    segue_link_remove(&recording->link);
    free(recording->blocks.items);
    free(recording->sites.items);
    free(recording);
}
