#include "src/core/context.h"

#include "backends/select.h"
#include "src/core/gemm.h"
#include "src/core/os.h"
#include "src/core/recorder.h"
#include "src/core/sizes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t lowered(uint64_t own, uint64_t asked)
{
    return asked ? least(own, asked) : own;
}

static void lower_limits(segue_limits *limits, const segue_limits *asked)
{
    limits->threads = (uint32_t)lowered(limits->threads, asked->threads);
    limits->shared_bytes = (uint32_t)lowered(limits->shared_bytes, asked->shared_bytes);
    limits->registers = (uint32_t)lowered(limits->registers, asked->registers);
    if (asked->compute_units)
        limits->compute_units = asked->compute_units;
    limits->memory_bytes = lowered(limits->memory_bytes, asked->memory_bytes);
    limits->buffer_bytes = lowered(limits->buffer_bytes, asked->buffer_bytes);
    limits->binding_bytes =
        least(lowered(limits->binding_bytes, asked->binding_bytes), limits->buffer_bytes);
    /* These are sizes that the hardware has, not bounds: anything less means doing without. */
    if (lowered(limits->subgroup_size, asked->subgroup_size) < limits->subgroup_size ||
        limits->threads < limits->subgroup_size)
        limits->subgroup_size = 1;
    if (lowered(limits->vector_width, asked->vector_width) < limits->vector_width)
        limits->vector_width = 1;
    if (lowered(limits->tensor_rows, asked->tensor_rows) < limits->tensor_rows ||
        lowered(limits->tensor_columns, asked->tensor_columns) < limits->tensor_columns ||
        limits->subgroup_size == 1)
        limits->tensor_rows = limits->tensor_columns = 1;
}

static segue_status set_up(segue_context *context, segue_device_source *source, const void *request,
                           const segue_context_params *params)
{
    context->tensors = (segue_link){&context->tensors, &context->tensors};
    context->recordings = (segue_link){&context->recordings, &context->recordings};
    context->log = params->log;
    context->progress = params->progress;
    context->user = params->user;
    if (!params->cache_folder)
        context->cache_folder = segue_os_default_cache_folder();
    else if (params->cache_folder[0] && !(context->cache_folder = strdup(params->cache_folder)))
        return segue_error_no_host_memory(&context->error);

    SEGUE_TRY(source(request, &context->error, &context->driver, &context->device));
    segue_device *device = context->device;
    context->info = device->info;
    lower_limits(&context->info.limits, &params->limits);

    context->pool.queue = &context->queue;
    context->pool.limits = &context->info.limits;
    context->pool.usage = &context->usage;
    SEGUE_TRY(segue_queue_open(&context->queue, device));
    SEGUE_TRY(segue_faults_open(&context->faults, &context->queue));
    SEGUE_TRY(segue_gemm_open(context, params->gemm));
    return device->backend->buffer_create(device, SEGUE_PLACEHOLDERS * SEGUE_MAX_ALIGNMENT, false,
                                          &context->placeholders);
}

segue_status segue_context_create_from(segue_device_source *source, const void *request,
                                       const segue_context_params *params, segue_context **created,
                                       segue_error *error)
{
    if (!created)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "context is NULL");
    *created = NULL;
    segue_context *context = calloc(1, sizeof *context);
    if (!context)
        return segue_error_no_host_memory(error);
    segue_status status =
        set_up(context, source, request, params ? params : &(segue_context_params){0});
    if (status == SEGUE_OK) {
        *created = context;
    } else {
        segue_error_set(error, status, "%s", context->error.message);
        segue_context_destroy(context);
    }
    return status;
}

segue_status segue_context_create(const segue_context_params *params, segue_context **context,
                                  segue_error *error)
{
    return segue_context_create_from(segue_select_device, params ? params->device : NULL, params,
                                     context, error);
}

void segue_context_destroy(segue_context *context)
{
    if (!context)
        return;
    segue_recorder_abandon(context);
    while (context->recordings.next != &context->recordings)
        segue_recording_destroy((segue_recording *)context->recordings.next);
    while (context->tensors.next != &context->tensors)
        segue_tensor_destroy((segue_tensor *)context->tensors.next);
    if (context->device) {
        const segue_backend *backend = context->device->backend;
        segue_queue_close(&context->queue);
        segue_pool_close(&context->pool);
        segue_pipelines_close(context);
        segue_faults_close(&context->faults);
        if (context->placeholders)
            backend->buffer_destroy(context->device, context->placeholders);
        if (context->gemm)
            context->gemm->close(context->device);
        backend->device_close(context->device);
        backend->driver_close(context->driver);
    }
    free(context->cache_folder);
    free(context);
}

const segue_device_info *segue_context_device(const segue_context *context)
{
    return context ? &context->info : NULL;
}

const char *segue_context_error(const segue_context *context)
{
    return context ? context->error.message : "context is NULL";
}

segue_error *segue_context_message(segue_context *context)
{
    return &context->error;
}

segue_usage segue_context_usage(const segue_context *context)
{
    return context ? context->usage : (segue_usage){0};
}

segue_status segue_context_check_not_recording(segue_context *context, const char *call)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (context->recorder)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "%s cannot be called while recording", call);
    return SEGUE_OK;
}

segue_status segue_wait(segue_context *context)
{
    SEGUE_TRY(segue_context_check_not_recording(context, __func__));
    return segue_faults_wait(&context->faults);
}

segue_status segue_submit(segue_context *context)
{
    SEGUE_TRY(segue_context_check_not_recording(context, __func__));
    return segue_queue_flush(&context->queue);
}

segue_status segue_measure_begin(segue_context *context)
{
    SEGUE_TRY(segue_context_check_not_recording(context, __func__));
    context->measuring = true;
    context->measured_bytes = 0;
    return SEGUE_OK;
}

segue_status segue_measure_end(segue_context *context, uint64_t *bytes)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (!context->measuring)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "segue_measure_end comes without segue_measure_begin");
    context->measuring = false;
    if (bytes)
        *bytes = context->measured_bytes;
    return SEGUE_OK;
}

segue_status segue_context_trim(segue_context *context)
{
    SEGUE_TRY(segue_context_check_not_recording(context, __func__));
    return segue_pool_trim(&context->pool);
}

int segue_context_try_tensor_cores(segue_context *context, int (*trial)(segue_context *))
{
    segue_limits *limits = &context->info.limits;
    if (limits->tensor_rows > 1 && context->tensor_core_verdict <= 0) {
        segue_mode mode = segue_swap_mode(context, (segue_mode){0});
        context->tensor_core_verdict = trial(context);
        segue_swap_mode(context, mode);
        if (!context->tensor_core_verdict) {
            segue_context_log(context, "the tensor cores failed a trial, and will not be used");
            limits->tensor_rows = limits->tensor_columns = 1;
        }
    }
    return context->tensor_core_verdict;
}

void segue_context_log(const segue_context *context, const char *format, ...)
{
    if (!context->log)
        return;
    char message[512];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    context->log(context->user, message);
}
