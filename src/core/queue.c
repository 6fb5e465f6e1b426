#include "src/core/queue.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/core/work.h"

#include <string.h>

/* For each submission: enough to hide a GPU's cost of submitting, or to stay in a CPU's cache. */
enum { GPU_STAGING_BYTES = 2 << 20, CPU_STAGING_BYTES = 256 << 10 };

/* A desktop's watchdog ends a submission after about 2 s. The estimates take each compute unit to
 * be like a card's, and those of an integrated GPU may be four times as slow, or fewer than
 * guessed. */
static const double LAUNCH_SECONDS = 0.2, SMALL_GPU_LAUNCH_SECONDS = 0.05;

bool segue_load_fits(const segue_queue *queue, segue_load load, segue_load more)
{
    /* Brief commands, such as the copies that end a wait, are not worth a submission. */
    bool brief = more.seconds == 0;
    return load.commands == 0 ||
           (load.commands + more.commands <= SEGUE_MAX_COMMANDS &&
            (brief || load.seconds + more.seconds <= queue->launch_seconds / 2));
}

static segue_submission *filling(segue_queue *queue)
{
    return &queue->submissions[queue->submitted % SEGUE_MAX_SUBMISSIONS];
}

static void *host_address(segue_range range)
{
    return (char *)range.buffer->host + range.offset;
}

static bool is_lost(const segue_queue *queue)
{
    return queue->loss.message[0] != '\0';
}

static segue_status check_not_lost(segue_queue *queue)
{
    if (!is_lost(queue))
        return SEGUE_OK;
    return segue_error_set(queue->device->error, SEGUE_DEVICE_FAILED,
                           "the device can run nothing more on this context: %s",
                           queue->loss.message);
}

/* When queued work may have been dropped, no later result can be trusted. */
static segue_status lose_on_failure(segue_queue *queue, segue_status status)
{
    if (status != SEGUE_OK)
        queue->loss = *queue->device->error;
    return check_not_lost(queue);
}

static void destroy_discarded(segue_queue *queue)
{
    for (segue_batch **link = &queue->discarded_batches; *link;) {
        segue_batch *batch = *link;
        if (batch->needed_until <= queue->finished) {
            *link = batch->next;
            queue->device->backend->batch_destroy(queue->device, batch);
        } else {
            link = &batch->next;
        }
    }
    for (segue_buffer **link = &queue->discarded_buffers; *link;) {
        segue_buffer *buffer = *link;
        if (buffer->needed_until <= queue->finished) {
            *link = buffer->next;
            queue->device->backend->buffer_destroy(queue->device, buffer);
        } else {
            link = &buffer->next;
        }
    }
}

/* Call once the device is known to have finished it. */
static void retire_oldest(segue_queue *queue)
{
    segue_submission *oldest = &queue->submissions[queue->finished++ % SEGUE_MAX_SUBMISSIONS];
    for (uint32_t index = 0; index < oldest->download_count; index++) {
        segue_download download = oldest->downloads[index];
        memcpy(download.to, host_address(download.from), download.from.bytes);
    }
    *oldest = (segue_submission){0};
    destroy_discarded(queue);
}

segue_status segue_queue_submit(segue_queue *queue)
{
    SEGUE_TRY(check_not_lost(queue));
    segue_device *device = queue->device;
    SEGUE_TRY(lose_on_failure(queue, device->backend->submit(device)));
    queue->submitted++;
    if (queue->submitted - queue->finished == SEGUE_MAX_SUBMISSIONS) {
        SEGUE_TRY(lose_on_failure(queue, device->backend->wait_oldest(device)));
        retire_oldest(queue);
    }
    return SEGUE_OK;
}

static bool has_unsubmitted(segue_queue *queue)
{
    return filling(queue)->load.commands > 0 || filling(queue)->waits;
}

segue_status segue_queue_flush(segue_queue *queue)
{
    return has_unsubmitted(queue) ? segue_queue_submit(queue) : check_not_lost(queue);
}

segue_status segue_queue_reserve_wait(segue_queue *queue)
{
    SEGUE_TRY(filling(queue)->waits ? segue_queue_submit(queue) : check_not_lost(queue));
    filling(queue)->waits = true;
    return SEGUE_OK;
}

/* Finds room for the load in the submission being filled, or else in the next. */
static segue_status reserve(segue_queue *queue, segue_load load, uint64_t staged_bytes,
                            uint32_t downloads)
{
    SEGUE_TRY(check_not_lost(queue));
    segue_submission *submission = filling(queue);
    if (!segue_load_fits(queue, submission->load, load) ||
        submission->staged_bytes + staged_bytes > queue->staging_bytes ||
        submission->download_count + downloads > COUNT_OF(submission->downloads))
        return segue_queue_submit(queue);
    return SEGUE_OK;
}

static void charge(segue_queue *queue, segue_load load)
{
    filling(queue)->load.commands += load.commands;
    filling(queue)->load.seconds += load.seconds;
}

static segue_status enqueue(segue_queue *queue, segue_command *command, double seconds)
{
    command->barrier = segue_hazards_add(&queue->hazards, command);
    charge(queue, (segue_load){1, seconds});
    segue_status status = queue->device->backend->enqueue(queue->device, command);
    if (status != SEGUE_OK)
        segue_hazards_add_unknown(&queue->hazards); /* its barrier may have been refused with it */
    return status;
}

segue_status segue_queue_add(segue_queue *queue, segue_command *command, double seconds)
{
    SEGUE_TRY(reserve(queue, (segue_load){1, seconds}, 0, 0));
    return enqueue(queue, command, seconds);
}

segue_status segue_queue_add_batch(segue_queue *queue, segue_batch *batch)
{
    segue_load load = {batch->command_count, batch->seconds};
    SEGUE_TRY(reserve(queue, load, 0, 0));
    charge(queue, load);
    batch->needed_until = queue->submitted + 1;
    bool barrier = segue_hazards_add_unknown(&queue->hazards);
    /* A part of it may run, which would leave a training step half taken. */
    return lose_on_failure(queue,
                           queue->device->backend->enqueue_batch(queue->device, batch, barrier));
}

void segue_queue_discard_batch(segue_queue *queue, segue_batch *batch)
{
    if (batch->needed_until <= queue->finished) {
        queue->device->backend->batch_destroy(queue->device, batch);
    } else {
        batch->next = queue->discarded_batches;
        queue->discarded_batches = batch;
    }
}

void segue_queue_discard_buffer(segue_queue *queue, segue_buffer *buffer)
{
    buffer->needed_until = queue->submitted + has_unsubmitted(queue);
    buffer->next = queue->discarded_buffers;
    queue->discarded_buffers = buffer;
    destroy_discarded(queue);
}

/* Moves `device` to `host_to` or from `host_from`, a staging part at a time. The device copies one
 * part while the host copies another. */
static segue_status transfer(segue_queue *queue, segue_range device, char *host_to,
                             const char *host_from)
{
    unsigned forbidding = host_to ? SEGUE_NO_HOST_READS : SEGUE_NO_HOST_WRITES;
    if (device.bytes > 0 && (device.buffer->restrictions & forbidding))
        return segue_error_set(queue->device->error, SEGUE_BAD_ARGUMENT,
                               "the tensor wraps a buffer that the host may not %s",
                               host_to ? "read" : "write");
    for (uint64_t done = 0; done < device.bytes; done += queue->staging_bytes) {
        uint64_t bytes = least(device.bytes - done, queue->staging_bytes);
        SEGUE_TRY(reserve(queue, (segue_load){.commands = 1}, bytes, host_to != NULL));
        segue_submission *submission = filling(queue);
        uint64_t start = (uint64_t)(submission - queue->submissions) * queue->staging_bytes;
        segue_range staged = {queue->staging, start + submission->staged_bytes, bytes};
        segue_range part = {device.buffer, device.offset + done, bytes};
        submission->staged_bytes += round_up(bytes, SEGUE_MAX_ALIGNMENT);

        if (host_to)
            submission->downloads[submission->download_count++] =
                (segue_download){host_to + done, staged};
        if (host_from)
            memcpy(host_address(staged), host_from + done, bytes);
        segue_command copy = {
            .kind = SEGUE_COMMAND_COPY,
            .ranges = {host_to ? staged : part, host_to ? part : staged},
        };
        SEGUE_TRY(lose_on_failure(queue, enqueue(queue, &copy, 0)));
    }
    return SEGUE_OK;
}

segue_status segue_queue_upload(segue_queue *queue, segue_range to, const void *from)
{
    return transfer(queue, to, NULL, from);
}

segue_status segue_queue_download(segue_queue *queue, void *to, segue_range from)
{
    return transfer(queue, from, to, NULL);
}

segue_status segue_queue_finish(segue_queue *queue)
{
    SEGUE_TRY(check_not_lost(queue));
    SEGUE_TRY(lose_on_failure(queue, queue->device->backend->finish(queue->device)));
    queue->submitted++;
    while (queue->finished < queue->submitted)
        retire_oldest(queue);
    segue_hazards_clear(&queue->hazards);
    return SEGUE_OK;
}

segue_status segue_queue_open(segue_queue *queue, segue_device *device)
{
    bool cpu = device->info.kind == SEGUE_DEVICE_CPU;
    *queue = (segue_queue){
        .device = device,
        .staging_bytes = cpu ? CPU_STAGING_BYTES : GPU_STAGING_BYTES,
        .launch_seconds =
            segue_is_small_gpu(&device->info) ? SMALL_GPU_LAUNCH_SECONDS : LAUNCH_SECONDS,
    };
    return device->backend->buffer_create(device, SEGUE_MAX_SUBMISSIONS * queue->staging_bytes,
                                          true, &queue->staging);
}

void segue_queue_close(segue_queue *queue)
{
    if (!queue->staging)
        return;
    queue->device->backend->finish(queue->device);
    queue->finished = UINT64_MAX;
    destroy_discarded(queue);
    queue->device->backend->buffer_destroy(queue->device, queue->staging);
}
