#include "backends/opencl/internal.h"
#include "src/embed/lending.h"

#include <segue/opencl.h>

static segue_status open_device(const void *request, segue_error *error, segue_driver **driver,
                                segue_device **device)
{
    cl_command_queue queue = *(const cl_command_queue *)request;
    if (!queue)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "queue is NULL");
    SEGUE_TRY(segue_opencl_driver_load(false, driver, error));
    segue_status status = segue_opencl_device_borrow(*driver, queue, error, device);
    if (status != SEGUE_OK)
        segue_opencl_driver_close(*driver);
    return status;
}

segue_status segue_opencl_context_create(cl_command_queue queue, const segue_context_params *params,
                                         segue_context **context, segue_error *error)
{
    return segue_lent_context_create(open_device, &queue, params, context, error);
}

typedef struct place {
    cl_mem buffer;
    uint64_t offset;
    segue_dtype dtype;
} place;

static segue_status take_buffer(segue_context *context, void *request, segue_span *span)
{
    const place *at = request;
    SEGUE_TRY(segue_lent_check_context(context, &segue_opencl_backend, "segue_opencl_wrap"));
    if (!at->buffer)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "buffer is NULL");
    opencl_device *device = (opencl_device *)context->device;
    opencl_region region;
    SEGUE_TRY(segue_opencl_buffer_locate(device, at->buffer, &region));
    SEGUE_TRY(segue_tensor_check_place(context, at->dtype, at->offset, span->bytes, region.bytes));
    if (span->bytes == 0)
        return SEGUE_OK;
    segue_buffer *buffer;
    SEGUE_TRY(segue_opencl_buffer_borrow(device, region.whole, &buffer));
    span->offset = region.offset + at->offset;
    return segue_pool_borrow(&context->pool, buffer, &span->block);
}

segue_status segue_opencl_wrap(segue_context *context, cl_mem buffer, size_t offset,
                               segue_dtype dtype, segue_shape shape, segue_tensor **tensor)
{
    return segue_tensor_create_from(take_buffer, &(place){buffer, offset, dtype}, context, dtype,
                                    shape, tensor);
}

static segue_status check_turn(segue_context *context, const char *call)
{
    SEGUE_TRY(segue_lent_check_context(context, &segue_opencl_backend, call));
    return segue_context_check_not_recording(context, call);
}

segue_status segue_opencl_wait(segue_context *context, cl_uint count, const cl_event *events)
{
    SEGUE_TRY(check_turn(context, __func__));
    if (count == 0)
        return SEGUE_OK;
    if (!events)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "events is NULL");
    return segue_opencl_enqueue_wait((opencl_device *)context->device, count, events);
}

segue_status segue_opencl_signal(segue_context *context, cl_event *event)
{
    if (event)
        *event = NULL;
    SEGUE_TRY(check_turn(context, __func__));
    if (!event)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "event is NULL");
    SEGUE_TRY(segue_queue_submit(&context->queue));
    *event = segue_opencl_retain_latest_end((opencl_device *)context->device);
    return SEGUE_OK;
}
