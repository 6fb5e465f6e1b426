#include "backends/vulkan/internal.h"
#include "src/embed/lending.h"

#include <inttypes.h>

static segue_status open_gpu(const segue_vulkan_gpu *gpu, segue_error *error, segue_driver **driver)
{
    if (!gpu->instance || !gpu->physical_device)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "gpu.%s is NULL",
                               gpu->instance ? "physical_device" : "instance");
    return segue_vulkan_driver_borrow(gpu, driver, error);
}

segue_status segue_vulkan_advise(const segue_vulkan_gpu *gpu, void *next,
                                 segue_vulkan_advice *advice, segue_error *error)
{
    if (!gpu || !advice)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", gpu ? "advice" : "gpu");
    segue_driver *driver = NULL;
    SEGUE_TRY(open_gpu(gpu, error, &driver));
    segue_vulkan_make_advice(&driver->devices->limits, ((vulkan_driver *)driver)->traits, next,
                             advice);
    segue_vulkan_driver_close(driver);
    return SEGUE_OK;
}

static segue_status open_device(const void *request, segue_error *error, segue_driver **driver,
                                segue_device **device)
{
    const segue_vulkan_device *lent = request;
    const char *missing = !lent           ? "device"
                          : !lent->device ? "device.device"
                          : !lent->queue  ? "device.queue"
                                          : NULL;
    if (missing)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", missing);
    if (!lent->lock_queue != !lent->unlock_queue)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "only one of lock_queue and unlock_queue is given");
    SEGUE_TRY(open_gpu(&lent->gpu, error, driver));
    segue_status status = segue_vulkan_device_borrow(*driver, lent, error, device);
    if (status != SEGUE_OK)
        segue_vulkan_driver_close(*driver);
    return status;
}

segue_status segue_vulkan_context_create(const segue_vulkan_device *device,
                                         const segue_context_params *params,
                                         segue_context **context, segue_error *error)
{
    return segue_lent_context_create(open_device, device, params, context, error);
}

typedef struct place {
    VkBuffer buffer;
    uint64_t offset;
    segue_dtype dtype;
} place;

static segue_status take_buffer(segue_context *context, void *request, segue_span *span)
{
    const place *at = request;
    SEGUE_TRY(segue_lent_check_context(context, &segue_vulkan_backend, "segue_vulkan_wrap"));
    if (!at->buffer)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "buffer is NULL");
    vulkan_device *device = (vulkan_device *)context->device;
    SEGUE_TRY(segue_tensor_check_place(context, at->dtype, at->offset, span->bytes,
                                       segue_vulkan_buffer_extent(device, at->buffer)));
    if (span->bytes == 0)
        return SEGUE_OK;
    segue_buffer *buffer;
    SEGUE_TRY(segue_vulkan_buffer_borrow(device, at->buffer, &buffer));
    span->offset = at->offset;
    return segue_pool_borrow(&context->pool, buffer, &span->block);
}

segue_status segue_vulkan_wrap(segue_context *context, VkBuffer buffer, VkDeviceSize offset,
                               segue_dtype dtype, segue_shape shape, segue_tensor **tensor)
{
    return segue_tensor_create_from(take_buffer, &(place){buffer, offset, dtype}, context, dtype,
                                    shape, tensor);
}

static segue_status check_timeline(segue_context *context, VkSemaphore timeline, const char *call)
{
    SEGUE_TRY(segue_lent_check_context(context, &segue_vulkan_backend, call));
    SEGUE_TRY(segue_context_check_not_recording(context, call));
    if (!((vulkan_device *)context->device)->traits.timelines)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "%s needs the timelineSemaphore feature, which create_info did not "
                               "enable",
                               call);
    return timeline ? SEGUE_OK
                    : segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "timeline is NULL");
}

segue_status segue_vulkan_wait(segue_context *context, VkSemaphore timeline, uint64_t value)
{
    SEGUE_TRY(check_timeline(context, timeline, __func__));
    SEGUE_TRY(segue_queue_reserve_wait(&context->queue));
    ((vulkan_device *)context->device)->next_wait = (vulkan_moment){timeline, value};
    return SEGUE_OK;
}

segue_status segue_vulkan_signal(segue_context *context, VkSemaphore timeline, uint64_t value)
{
    SEGUE_TRY(check_timeline(context, timeline, __func__));
    vulkan_device *device = (vulkan_device *)context->device;
    if (device->next_wait.timeline == timeline && value <= device->next_wait.value)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "value is %" PRIu64 "; expected more than %" PRIu64
                               ", which the work waits for",
                               value, device->next_wait.value);
    device->next_signal = (vulkan_moment){timeline, value};
    return segue_queue_submit(&context->queue);
}
