/* The backend's table, and its reading of result codes. */
#include "backends/vulkan/internal.h"

static const char *result_name(VkResult result)
{
    switch (result) {
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code;
        NAME(VK_ERROR_OUT_OF_HOST_MEMORY)
        NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY)
        NAME(VK_ERROR_INITIALIZATION_FAILED)
        NAME(VK_ERROR_DEVICE_LOST)
        NAME(VK_ERROR_MEMORY_MAP_FAILED)
        NAME(VK_ERROR_LAYER_NOT_PRESENT)
        NAME(VK_ERROR_INCOMPATIBLE_DRIVER)
        NAME(VK_ERROR_TOO_MANY_OBJECTS)
#undef NAME
    default:
        return "an error";
    }
}

segue_status segue_vulkan_check(segue_error *error, const char *call, VkResult result)
{
    if (result == VK_SUCCESS)
        return SEGUE_OK;
    bool no_memory = result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                     result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                     result == VK_ERROR_TOO_MANY_OBJECTS || result == VK_ERROR_MEMORY_MAP_FAILED;
    return segue_error_set(error, no_memory ? SEGUE_OUT_OF_MEMORY : SEGUE_DEVICE_FAILED,
                           "%s returned %s (%d)", call, result_name(result), result);
}

const segue_backend segue_vulkan_backend = {
    .name = "vulkan",
    .driver_open = segue_vulkan_driver_open,
    .driver_close = segue_vulkan_driver_close,
    .device_open = segue_vulkan_device_open,
    .device_close = segue_vulkan_device_close,
    .buffer_create = segue_vulkan_buffer_create,
    .buffer_destroy = segue_vulkan_buffer_destroy,
    .pipeline_create = segue_vulkan_pipeline_create,
    .pipeline_save = segue_vulkan_pipeline_save,
    .pipeline_destroy = segue_vulkan_pipeline_destroy,
    .batch_create = segue_vulkan_batch_create,
    .batch_destroy = segue_vulkan_batch_destroy,
    .enqueue = segue_vulkan_enqueue,
    .enqueue_batch = segue_vulkan_enqueue_batch,
    .submit = segue_vulkan_submit,
    .wait_oldest = segue_vulkan_wait_oldest,
    .finish = segue_vulkan_finish,
    .exporter = &segue_vulkan_exporter,
};
