/* A submission is one primary command buffer and its fence. A batch is a secondary command buffer,
 * so replays and the commands around them share a single vkQueueSubmit. */
#include "backends/vulkan/internal.h"
#include "src/core/os.h"

#include <stdlib.h>

/* Sleeping and being woken costs tens of microseconds, which only longer work can hide. */
static const double POLL_SECONDS = 2e-3;

typedef struct vulkan_batch {
    segue_batch base;
    vulkan_encoder encoder;
} vulkan_batch;

static segue_status encode_batch(vulkan_device *device, vulkan_encoder *encoder,
                                 const segue_command *commands, uint32_t count)
{
    SEGUE_TRY(
        segue_vulkan_encoder_create(device, VK_COMMAND_BUFFER_LEVEL_SECONDARY, count, encoder));
    SEGUE_TRY(
        segue_vulkan_encoder_begin(device, encoder, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    for (uint32_t index = 0; index < count; index++)
        SEGUE_TRY(segue_vulkan_encoder_add(device, encoder, &commands[index]));
    return segue_vulkan_encoder_end(device, encoder);
}

segue_status segue_vulkan_batch_create(segue_device *base, const segue_command *commands,
                                       uint32_t count, segue_batch **created)
{
    vulkan_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return segue_error_no_host_memory(base->error);
    segue_status status = encode_batch((vulkan_device *)base, &batch->encoder, commands, count);
    if (status == SEGUE_OK)
        *created = &batch->base;
    else
        segue_vulkan_batch_destroy(base, &batch->base);
    return status;
}

void segue_vulkan_batch_destroy(segue_device *base, segue_batch *batch)
{
    segue_vulkan_encoder_destroy((vulkan_device *)base, &((vulkan_batch *)batch)->encoder);
    free(batch);
}

static vulkan_submission *next_submission(vulkan_device *device)
{
    return &device->submissions[device->submitted % SEGUE_MAX_SUBMISSIONS];
}

static segue_status start_encoding(vulkan_device *device)
{
    if (device->encoding)
        return SEGUE_OK;
    vulkan_encoder *encoder = &next_submission(device)->encoder;
    SEGUE_TRY(
        segue_vulkan_encoder_begin(device, encoder, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
    if (device->base.is_lent)
        segue_vulkan_encoder_add_full_barrier(device, encoder);
    device->encoding = true;
    return SEGUE_OK;
}

segue_status segue_vulkan_enqueue(segue_device *base, const segue_command *command)
{
    vulkan_device *device = (vulkan_device *)base;
    SEGUE_TRY(start_encoding(device));
    return segue_vulkan_encoder_add(device, &next_submission(device)->encoder, command);
}

segue_status segue_vulkan_enqueue_batch(segue_device *base, segue_batch *batch, bool barrier)
{
    vulkan_device *device = (vulkan_device *)base;
    SEGUE_TRY(start_encoding(device));
    vulkan_encoder *encoder = &next_submission(device)->encoder;
    if (barrier)
        segue_vulkan_encoder_add_barrier(device, encoder);
    segue_vulkan_encoder_add_secondary(device, encoder, &((vulkan_batch *)batch)->encoder);
    return SEGUE_OK;
}

/* A wait also holds back later submissions, and a signal also follows earlier ones. */
static segue_status send(vulkan_device *device, const vulkan_submission *submission)
{
    vulkan_moment wait = device->next_wait, signal = device->next_signal;
    device->next_wait = device->next_signal = (vulkan_moment){0};
    VkTimelineSemaphoreSubmitInfoKHR values = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO_KHR,
        .waitSemaphoreValueCount = wait.timeline != VK_NULL_HANDLE,
        .pWaitSemaphoreValues = &wait.value,
        .signalSemaphoreValueCount = signal.timeline != VK_NULL_HANDLE,
        .pSignalSemaphoreValues = &signal.value,
    };
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = wait.timeline || signal.timeline ? &values : NULL,
        .waitSemaphoreCount = values.waitSemaphoreValueCount,
        .pWaitSemaphores = &wait.timeline,
        .pWaitDstStageMask = &all,
        .commandBufferCount = 1,
        .pCommandBuffers = &submission->encoder.commands,
        .signalSemaphoreCount = values.signalSemaphoreValueCount,
        .pSignalSemaphores = &signal.timeline,
    };
    if (device->lock_queue)
        device->lock_queue(device->lock_user);
    segue_status status =
        VULKAN_CALL(device, vkQueueSubmit, device->queue, 1, &info, submission->fence);
    if (device->unlock_queue)
        device->unlock_queue(device->lock_user);
    return status;
}

segue_status segue_vulkan_submit(segue_device *base)
{
    vulkan_device *device = (vulkan_device *)base;
    vulkan_submission *submission = next_submission(device);
    SEGUE_TRY(start_encoding(device));
    device->encoding = false;
    if (base->is_lent)
        segue_vulkan_encoder_add_full_barrier(device, &submission->encoder);
    SEGUE_TRY(segue_vulkan_encoder_end(device, &submission->encoder));
    SEGUE_TRY(send(device, submission));
    device->submitted++;
    return SEGUE_OK;
}

static segue_status wait_for_fence(vulkan_device *device, VkFence fence)
{
    /* On a CPU, polling would take a processor from the work. */
    if (device->base.info.kind != SEGUE_DEVICE_CPU) {
        double deadline = segue_os_seconds() + POLL_SECONDS;
        do {
            VkResult result = device->vk.vkGetFenceStatus(device->handle, fence);
            if (result != VK_NOT_READY)
                return segue_vulkan_check(device->base.error, "vkGetFenceStatus", result);
        } while (segue_os_seconds() < deadline);
    }
    return VULKAN_CALL(device, vkWaitForFences, device->handle, 1, &fence, VK_TRUE, UINT64_MAX);
}

segue_status segue_vulkan_wait_oldest(segue_device *base)
{
    vulkan_device *device = (vulkan_device *)base;
    VkFence fence = device->submissions[device->waited++ % SEGUE_MAX_SUBMISSIONS].fence;
    SEGUE_TRY(wait_for_fence(device, fence));
    return VULKAN_CALL(device, vkResetFences, device->handle, 1, &fence);
}

segue_status segue_vulkan_finish(segue_device *base)
{
    vulkan_device *device = (vulkan_device *)base;
    bool has_work = device->encoding || device->next_wait.timeline;
    segue_status status = has_work ? segue_vulkan_submit(base) : SEGUE_OK;
    /* Even after a failure, nothing may still be running when its memory is freed. */
    while (device->waited < device->submitted) {
        segue_status waited = segue_vulkan_wait_oldest(base);
        if (waited != SEGUE_OK)
            status = waited;
    }
    return status;
}
