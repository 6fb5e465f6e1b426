/* The path for devices without VK_KHR_push_descriptor, and the reading of result codes. */
#include "backends/vulkan/internal.h"
#include "src/core/context.h"
#include "support.h"

#include <string.h>

static segue_status open_without_push_descriptors(const void *request, segue_error *error,
                                                  segue_driver **driver, segue_device **device)
{
    (void)request;
    SEGUE_TRY(segue_vulkan_backend.driver_open(driver, error));
    cr_assert_gt((*driver)->device_count, 0);
    ((vulkan_driver *)*driver)->traits[0].push_descriptors = false;
    return segue_vulkan_backend.device_open(*driver, 0, error, device);
}

Test(vulkan, descriptor_pools_serve_queued_and_recorded_work)
{
    segue_context *context;
    segue_error error = {{0}};
    segue_status status =
        segue_context_create_from(open_without_push_descriptors, NULL, NULL, &context, &error);
    cr_assert_eq(status, SEGUE_OK, "%s", error.message);
    segue_tensor *tensor = view_of(ramp(context, 20, 0), 3, 10);

    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(check_range(zeros(context, 5), "words"));
    OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));

    /* Enough to fill every submission's pool, and to come back to the first. */
    enum { CALLS = (SEGUE_MAX_SUBMISSIONS + 1) * SEGUE_MAX_COMMANDS / 2 };
    OK(segue_recording_replay(recording));
    for (int call = 0; call < CALLS; call++)
        OK(add_two(tensor));
    OK(segue_recording_replay(recording));
    expect_words(tensor, 3 + 2 * (CALLS + 2), 1);
    segue_context_destroy(context);
}

static VkResult planned_result;
static PFN_vkWaitForFences real_wait;

/* For any function, since the caller clears its arguments away. */
static VkResult refuse(void)
{
    return planned_result;
}

/* The work must be over, as it is on a lost device. */
static VkResult refuse_status(VkDevice device, VkFence fence)
{
    real_wait(device, 1, &fence, VK_TRUE, UINT64_MAX);
    return planned_result;
}

static VkResult refuse_wait(VkDevice device, uint32_t count, const VkFence *fence, VkBool32 all,
                            uint64_t timeout)
{
    (void)count, (void)all, (void)timeout;
    return refuse_status(device, *fence);
}

static void expect_status_for(const char *name, size_t offset, VkResult result,
                              segue_status expected)
{
    segue_context *context;
    cr_assert_eq(
        segue_context_create_from(open_without_push_descriptors, NULL, NULL, &context, NULL),
        SEGUE_OK);
    vulkan_device *device = (vulkan_device *)context->device, before = *device;
    planned_result = result;
    real_wait = device->vk.vkWaitForFences;
    PFN_vkVoidFunction stand_in = (PFN_vkVoidFunction)refuse;
    memcpy((char *)&device->vk + offset, &stand_in, sizeof stand_in);
    if (device->vk.vkWaitForFences != real_wait) {
        device->vk.vkWaitForFences = refuse_wait;
        device->vk.vkGetFenceStatus = refuse_status;
        name = "Fence";
    }
    FAILS(use_everything(context), expected, name);
    device->vk = before.vk;
    if (expected == SEGUE_OUT_OF_MEMORY)
        OK(use_everything(context));
    segue_context_destroy(context);
}

Test(slow_vulkan, result_codes_become_the_right_statuses)
{
#define CALL(name, is_fatal)                                                                       \
    {                                                                                              \
#name, offsetof(vulkan_device, vk.name) - offsetof(vulkan_device, vk), is_fatal            \
    }
    static const struct {
        const char *name;
        size_t offset;
        bool is_fatal; /* since queued work may be gone */
    } CALLS[] = {
        CALL(vkCreateBuffer, false),           CALL(vkAllocateMemory, false),
        CALL(vkBindBufferMemory, false),       CALL(vkCreatePipelineCache, false),
        CALL(vkCreateShaderModule, false),     CALL(vkCreateComputePipelines, false),
        CALL(vkAllocateCommandBuffers, false), CALL(vkCreateDescriptorPool, false),
        CALL(vkAllocateDescriptorSets, false), CALL(vkBeginCommandBuffer, false),
        CALL(vkEndCommandBuffer, false),       CALL(vkQueueSubmit, true),
        CALL(vkWaitForFences, true),           CALL(vkResetFences, true),
    };
    for (size_t i = 0; i < COUNT_OF(CALLS); i++) {
        expect_status_for(CALLS[i].name, CALLS[i].offset, VK_ERROR_DEVICE_LOST,
                          SEGUE_DEVICE_FAILED);
        expect_status_for(CALLS[i].name, CALLS[i].offset,
                          i % 2 ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_ERROR_OUT_OF_HOST_MEMORY,
                          CALLS[i].is_fatal ? SEGUE_DEVICE_FAILED : SEGUE_OUT_OF_MEMORY);
    }
}
