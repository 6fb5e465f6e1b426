#include "src/core/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static segue_status measure(segue_context *context, segue_dtype dtype, segue_shape shape,
                            uint64_t *bytes)
{
    segue_error *error = &context->error;
    if (segue_dtype_bytes(dtype) == 0)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "dtype is %d, which is no segue_dtype",
                               (int)dtype);
    if (shape.rank < 0 || shape.rank > SEGUE_MAX_RANK)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "shape has rank %d; expected 0 to %d",
                               shape.rank, SEGUE_MAX_RANK);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.size[axis] < 0)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT, "shape %s has a negative size",
                                   segue_shape_format(shape).text);
    int64_t elements = segue_shape_elements(shape);
    if (elements < 0 || (uint64_t)elements > SIZE_MAX / segue_dtype_bytes(dtype))
        return segue_error_set(error, SEGUE_PAST_LIMIT, "the size of shape %s overflows",
                               segue_shape_format(shape).text);
    *bytes = (uint64_t)elements * segue_dtype_bytes(dtype);
    return SEGUE_OK;
}

/* Takes over a reference to the span's block, even if it fails. */
static segue_status wrap(segue_context *context, segue_dtype dtype, segue_shape shape,
                         segue_span span, segue_tensor **tensor)
{
    *tensor = malloc(sizeof **tensor);
    if (!*tensor) {
        segue_pool_release(&context->pool, span.block);
        return segue_error_no_host_memory(&context->error);
    }
    for (int axis = shape.rank; axis < SEGUE_MAX_RANK; axis++)
        shape.size[axis] = 0;
    **tensor = (segue_tensor){.context = context, .dtype = dtype, .shape = shape, .span = span};
    segue_link_insert(&context->tensors, &(*tensor)->link);
    return SEGUE_OK;
}

/* A tensor made during a recording or a measurement gets its contents once, now, and not on each
 * replay. */
static segue_status initialise(segue_context *context, segue_span span, const void *data)
{
    if (data)
        return segue_queue_upload(&context->queue, segue_span_range(span), data);
    segue_mode mode = segue_swap_mode(context, (segue_mode){0});
    segue_work work = segue_work_begin(context);
    segue_work_fill(&work, span, 0);
    segue_status status = segue_work_end(&work);
    segue_swap_mode(context, mode);
    return status;
}

static segue_status check_creation(segue_context *context, segue_tensor **tensor)
{
    if (tensor)
        *tensor = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    return tensor ? SEGUE_OK
                  : segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "tensor is NULL");
}

segue_status segue_tensor_create(segue_context *context, segue_dtype dtype, segue_shape shape,
                                 const void *data, segue_tensor **tensor)
{
    SEGUE_TRY(check_creation(context, tensor));
    segue_span span = {0};
    SEGUE_TRY(measure(context, dtype, shape, &span.bytes));
    if (span.bytes > 0) {
        char purpose[sizeof(segue_shape_text) + 32];
        snprintf(purpose, sizeof purpose, "a tensor of shape %s", segue_shape_format(shape).text);
        SEGUE_TRY(segue_pool_take(&context->pool, span.bytes, purpose, &span.block));
    }
    segue_status status = initialise(context, span, data);
    if (status != SEGUE_OK) {
        segue_pool_release(&context->pool, span.block);
        return status;
    }
    return wrap(context, dtype, shape, span, tensor);
}

segue_status segue_tensor_create_from(segue_memory_source *source, void *request,
                                      segue_context *context, segue_dtype dtype, segue_shape shape,
                                      segue_tensor **tensor)
{
    SEGUE_TRY(check_creation(context, tensor));
    segue_span span = {0};
    SEGUE_TRY(measure(context, dtype, shape, &span.bytes));
    SEGUE_TRY(segue_pool_check_size(&context->pool, span.bytes, "the tensor"));
    /* Nothing fails after the source, whose work may be hard to undo. */
    SEGUE_TRY(wrap(context, dtype, shape, (segue_span){0}, tensor));
    segue_status status = source(context, request, &span);
    if (status == SEGUE_OK) {
        (*tensor)->span = span;
    } else {
        segue_tensor_destroy(*tensor);
        *tensor = NULL;
    }
    return status;
}

segue_status segue_tensor_create_hosted(segue_context *context, segue_dtype dtype,
                                        segue_shape shape, segue_host_store store,
                                        segue_tensor **tensor)
{
    SEGUE_TRY(check_creation(context, tensor));
    uint64_t bytes = 0;
    SEGUE_TRY(measure(context, dtype, shape, &bytes));
    SEGUE_TRY(wrap(context, dtype, shape, (segue_span){0}, tensor));
    (*tensor)->is_hosted = true;
    (*tensor)->store = store;
    return SEGUE_OK;
}

static segue_status check_on_device(const segue_tensor *tensor, const char *call)
{
    return tensor->is_hosted
               ? segue_error_set(&tensor->context->error, SEGUE_BAD_ARGUMENT,
                                 "%s needs a tensor on the device, but this one is hosted", call)
               : SEGUE_OK;
}

static segue_status check_view(segue_tensor *base, segue_tensor **view, const char *call)
{
    if (view)
        *view = NULL;
    if (!base)
        return SEGUE_BAD_ARGUMENT;
    if (!view)
        return segue_error_set(&base->context->error, SEGUE_BAD_ARGUMENT, "view is NULL");
    return check_on_device(base, call);
}

segue_status segue_tensor_check_place(segue_context *context, segue_dtype dtype, uint64_t offset,
                                      uint64_t bytes, uint64_t capacity)
{
    if (offset % segue_dtype_bytes(dtype))
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "offset is %" PRIu64 "; expected a multiple of %zu, the size of %s",
                               offset, segue_dtype_bytes(dtype), segue_dtype_name(dtype));
    if (offset > capacity || bytes > capacity - offset)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "a tensor of %" PRIu64 " bytes at offset %" PRIu64
                               " does not fit in the %" PRIu64 " bytes there are",
                               bytes, offset, capacity);
    return SEGUE_OK;
}

segue_status segue_tensor_view_as(segue_tensor *base, uint64_t byte_offset, segue_dtype dtype,
                                  segue_shape shape, segue_tensor **view)
{
    SEGUE_TRY(check_view(base, view, __func__));
    segue_context *context = base->context;
    uint64_t bytes = 0;
    SEGUE_TRY(measure(context, dtype, shape, &bytes));
    SEGUE_TRY(segue_tensor_check_place(context, dtype, byte_offset, bytes, base->span.bytes));
    if (base->span.offset % segue_dtype_bytes(dtype))
        return segue_error_set(
            &context->error, SEGUE_BAD_ARGUMENT,
            "base begins at byte %" PRIu64 " of its memory; %s needs a multiple of %zu",
            base->span.offset, segue_dtype_name(dtype), segue_dtype_bytes(dtype));
    segue_span span = segue_span_slice(base->span, byte_offset, bytes);
    if (span.block)
        span.block->references++;
    return wrap(context, dtype, shape, span, view);
}

segue_status segue_tensor_view(segue_tensor *base, int64_t offset, segue_shape shape,
                               segue_tensor **view)
{
    SEGUE_TRY(check_view(base, view, __func__));
    segue_context *context = base->context;
    uint64_t bytes = 0;
    SEGUE_TRY(measure(context, base->dtype, shape, &bytes));
    int64_t available = segue_shape_elements(base->shape);
    if (offset < 0 || offset > available - segue_shape_elements(shape))
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "a view of shape %s at offset %" PRId64
                               " does not fit in a tensor of %" PRId64 " elements",
                               segue_shape_format(shape).text, offset, available);
    return segue_tensor_view_as(base, (uint64_t)offset * segue_dtype_bytes(base->dtype),
                                base->dtype, shape, view);
}

segue_tensor *segue_work_tensor(segue_work *work, segue_span span, segue_dtype dtype,
                                segue_shape shape)
{
    segue_tensor *tensor = segue_work_host_scratch(work, sizeof *tensor);
    if (tensor)
        *tensor =
            (segue_tensor){.context = work->context, .dtype = dtype, .shape = shape, .span = span};
    return tensor;
}

void segue_tensor_destroy(segue_tensor *tensor)
{
    if (!tensor)
        return;
    segue_pool_release(&tensor->context->pool, tensor->span.block);
    segue_link_remove(&tensor->link);
    free(tensor);
}

static segue_status check_transfer(const segue_tensor *tensor, const void *data, size_t bytes,
                                   const char *call)
{
    if (!tensor)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = &tensor->context->error;
    SEGUE_TRY(segue_context_check_not_recording(tensor->context, call));
    SEGUE_TRY(check_on_device(tensor, call));
    if (bytes != tensor->span.bytes)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "bytes is %zu, but the tensor of shape %s holds %" PRIu64, bytes,
                               segue_shape_format(tensor->shape).text, tensor->span.bytes);
    if (!data && bytes > 0)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "data is NULL");
    return SEGUE_OK;
}

segue_status segue_tensor_write(segue_tensor *tensor, const void *data, size_t bytes)
{
    SEGUE_TRY(check_transfer(tensor, data, bytes, __func__));
    return segue_queue_upload(&tensor->context->queue, segue_span_range(tensor->span), data);
}

segue_status segue_tensor_read(const segue_tensor *tensor, void *data, size_t bytes)
{
    SEGUE_TRY(check_transfer(tensor, data, bytes, __func__));
    /* The copy is queued first, to share the submission of the work that it follows. */
    SEGUE_TRY(segue_queue_download(&tensor->context->queue, data, segue_span_range(tensor->span)));
    return segue_wait(tensor->context);
}

segue_dtype segue_tensor_dtype(const segue_tensor *tensor)
{
    return tensor ? tensor->dtype : SEGUE_FLOAT32;
}

segue_shape segue_tensor_shape(const segue_tensor *tensor)
{
    return tensor ? tensor->shape : (segue_shape){0};
}

size_t segue_tensor_bytes(const segue_tensor *tensor)
{
    return tensor ? (size_t)segue_shape_elements(tensor->shape) * segue_dtype_bytes(tensor->dtype)
                  : 0;
}

bool segue_tensor_is_hosted(const segue_tensor *tensor)
{
    return tensor && tensor->is_hosted;
}

segue_span segue_tensor_span(const segue_tensor *tensor)
{
    return tensor ? tensor->span : (segue_span){0};
}

segue_context *segue_tensor_context(const segue_tensor *tensor)
{
    return tensor ? tensor->context : NULL;
}
