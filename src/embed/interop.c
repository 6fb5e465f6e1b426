#include "src/core/tensor.h"

#include <inttypes.h>
#include <segue/interop.h>

static segue_status find_exporter(segue_context *context, const char *call,
                                  const segue_exporter **exporter)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    *exporter = context->device->backend->exporter;
    if (!*exporter)
        return segue_error_set(&context->error, SEGUE_NO_DEVICE,
                               "%s needs a Vulkan device; this one is %s", call, context->info.id);
    return SEGUE_OK;
}

static segue_status take_exported(segue_context *context, void *memory, segue_span *span)
{
    const segue_exporter *exporter;
    SEGUE_TRY(find_exporter(context, "segue_interop_export_tensor", &exporter));
    if (!memory)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "memory is NULL");
    if (span->bytes == 0)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "shape is empty, so there is no memory to export");
    return segue_pool_take_exported(&context->pool, span->bytes, memory, &span->block);
}

segue_status segue_interop_export_tensor(segue_context *context, segue_dtype dtype,
                                         segue_shape shape, segue_exported_memory *memory,
                                         segue_tensor **tensor)
{
    if (memory)
        *memory = (segue_exported_memory){.fd = -1};
    return segue_tensor_create_from(take_exported, memory, context, dtype, shape, tensor);
}

segue_status segue_interop_export_semaphore(segue_context *context, int *fd)
{
    if (fd)
        *fd = -1;
    const segue_exporter *exporter;
    SEGUE_TRY(find_exporter(context, __func__, &exporter));
    if (!fd)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT, "fd is NULL");
    SEGUE_TRY(exporter->export_timeline(context->device, fd));
    context->timeline.is_exported = true;
    return SEGUE_OK;
}

static segue_status check_turn(segue_context *context, const char *call,
                               const segue_exporter **exporter)
{
    SEGUE_TRY(find_exporter(context, call, exporter));
    SEGUE_TRY(segue_context_check_not_recording(context, call));
    if (!context->timeline.is_exported)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "%s comes before segue_interop_export_semaphore", call);
    return SEGUE_OK;
}

segue_status segue_interop_wait(segue_context *context, uint64_t value)
{
    const segue_exporter *exporter;
    SEGUE_TRY(check_turn(context, __func__, &exporter));
    SEGUE_TRY(segue_queue_reserve_wait(&context->queue));
    exporter->set_wait(context->device, value);
    if (value > context->timeline.value)
        context->timeline.value = value;
    return SEGUE_OK;
}

segue_status segue_interop_signal(segue_context *context, uint64_t value)
{
    const segue_exporter *exporter;
    SEGUE_TRY(check_turn(context, __func__, &exporter));
    if (value <= context->timeline.value)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "value is %" PRIu64 "; expected more than %" PRIu64
                               ", the highest so far",
                               value, context->timeline.value);
    context->timeline.value = value;
    exporter->set_signal(context->device, value);
    return segue_queue_submit(&context->queue);
}
