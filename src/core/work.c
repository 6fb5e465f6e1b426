#include "src/core/recorder.h"
#include "src/core/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a fill, a copy or a layer of workgroups moves in a few hundredths of a second. */
enum { BRIEF_BYTES = 256 << 20 };

typedef struct segue_host_block {
    struct segue_host_block *next;
    max_align_t data[];
} segue_host_block;

segue_work segue_work_begin(segue_context *context)
{
    uint64_t memory = context->info.limits.memory_bytes;
    return (segue_work){
        .context = context,
        .device = &context->info,
        .loop_budget = context->device->loop_budget,
        .launch_seconds = context->queue.launch_seconds,
        .scratch_limit = UINT64_MAX,
        .free_bytes = memory - least(context->usage.bytes_in_use, memory),
    };
}

static void return_blocks(segue_context *context, segue_block *list)
{
    if (context->recorder)
        segue_recorder_return_scratch(context->recorder, list);
    else
        segue_pool_release_list(&context->pool, list);
}

segue_status segue_work_end(segue_work *work)
{
    segue_context *context = work->context;
    uint64_t *peak =
        context->measuring ? &context->measured_bytes : &context->usage.peak_working_bytes;
    *peak = most(*peak, context->held_bytes + work->scratch_bytes);
    context->faults.call++;
    return_blocks(context, work->scratch);
    if (context->recorder && work->status != SEGUE_OK)
        segue_recorder_spoil(context->recorder, work->status);
    while (work->host_scratch) {
        segue_host_block *block = work->host_scratch;
        work->host_scratch = block->next;
        free(block);
    }
    work->scratch = NULL;
    work->scratch_bytes = 0;
    return work->status;
}

bool segue_work_is_measured(const segue_work *work)
{
    return work->context->measuring;
}

segue_mode segue_swap_mode(segue_context *context, segue_mode mode)
{
    segue_mode before = {context->recorder, context->measuring};
    context->recorder = mode.recorder;
    context->measuring = mode.measuring;
    return before;
}

void segue_work_fail(segue_work *work, segue_status status, const char *format, ...)
{
    if (work->status != SEGUE_OK)
        return;
    work->status = status;
    va_list values;
    va_start(values, format);
    vsnprintf(work->context->error.message, sizeof work->context->error.message, format, values);
    va_end(values);
}

/* A recording reuses a spare block of up to `largest` bytes. */
static segue_span take_memory(segue_work *work, uint64_t bytes, uint64_t largest,
                              const char *purpose)
{
    if (work->status != SEGUE_OK || bytes == 0)
        return (segue_span){0};
    segue_context *context = work->context;
    if (context->measuring)
        return (segue_span){.bytes = bytes};
    segue_block *block =
        context->recorder ? segue_recorder_take_scratch(context->recorder, bytes, largest) : NULL;
    if (!block)
        work->status = segue_pool_take(&context->pool, bytes, purpose, &block);
    return work->status == SEGUE_OK ? (segue_span){block, 0, bytes} : (segue_span){0};
}

segue_span segue_work_scratch(segue_work *work, uint64_t bytes, const char *purpose)
{
    if (bytes > work->scratch_limit - work->scratch_bytes)
        segue_work_fail(work, SEGUE_OUT_OF_MEMORY,
                        "%" PRIu64
                        " bytes for %s would take the working memory past its limit of %" PRIu64,
                        bytes, purpose, work->scratch_limit);
    segue_span span = take_memory(work, bytes, UINT64_MAX, purpose);
    if (span.block) {
        span.block->next = work->scratch;
        work->scratch = span.block;
    }
    work->scratch_bytes += span.bytes;
    return span;
}

segue_span segue_work_hold(segue_work *work, uint64_t bytes, const char *purpose)
{
    /* A small array that is held for long must not keep a large block from others. */
    segue_span span = take_memory(work, bytes, 2 * bytes + SEGUE_MAX_ALIGNMENT, purpose);
    work->context->held_bytes += span.bytes;
    return span;
}

void segue_release_held(segue_context *context, segue_span span)
{
    context->held_bytes -= span.bytes;
    if (span.block) {
        span.block->next = NULL;
        return_blocks(context, span.block);
    }
}

void *segue_work_host_scratch(segue_work *work, uint64_t bytes)
{
    if (work->status != SEGUE_OK)
        return NULL;
    segue_host_block *block = malloc(sizeof *block + bytes);
    if (!block) {
        work->status = segue_error_no_host_memory(&work->context->error);
        return NULL;
    }
    block->next = work->host_scratch;
    work->host_scratch = block;
    return block->data;
}

bool segue_work_is_recorded(const segue_work *work)
{
    return work->context->recorder != NULL;
}

segue_range segue_work_use_span(segue_work *work, segue_span span)
{
    if (span.offset % 4 || span.bytes % 4)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "%" PRIu64 " bytes at offset %" PRIu64 " are not whole 32-bit words",
                        span.bytes, span.offset);
    if (work->status == SEGUE_OK && work->context->recorder)
        work->status = segue_recorder_hold_block(work->context->recorder, span.block);
    return segue_span_range(span);
}

void segue_work_check_writable(segue_work *work, segue_span span)
{
    if (span.block && (span.block->range.buffer->restrictions & SEGUE_NO_KERNEL_WRITES))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "an output wraps a buffer that kernels may only read");
}

void segue_work_add_command(segue_work *work, segue_command *command, double seconds)
{
    segue_context *context = work->context;
    if (work->status == SEGUE_OK)
        work->status = context->recorder ? segue_recorder_add(context->recorder, command, seconds)
                                         : segue_queue_add(&context->queue, command, seconds);
}

/* A small GPU shares the host's memory. On a card, bandwidth grows with the compute units. */
static double seconds_to_move(const segue_work *work, uint64_t bytes)
{
    bool is_card = work->device->kind == SEGUE_DEVICE_DISCRETE;
    return (double)bytes / fmax(2e10, is_card ? 1e9 * work->device->limits.compute_units : 0);
}

uint32_t segue_count_layers(uint64_t groups, uint64_t bytes)
{
    return between(bytes / BRIEF_BYTES, most(divide_up(groups, MAX_GROUPS), 1),
                   least(groups, MAX_GROUPS));
}

uint64_t segue_work_fit_in_a_launch(const segue_work *work, double seconds_each)
{
    return (uint64_t)fmax(fmin(work->launch_seconds / seconds_each, MAX_GROUPS), 1);
}

/* Adds a fill, or a copy of `from`, in parts short enough for one submission. */
static void add_transfer(segue_work *work, segue_command command, segue_span to, segue_span from)
{
    if (work->context->measuring)
        return;
    for (uint64_t done = 0; done < to.bytes && work->status == SEGUE_OK; done += BRIEF_BYTES) {
        command.ranges[0] = segue_work_use_span(work, segue_span_slice(to, done, BRIEF_BYTES));
        if (command.kind == SEGUE_COMMAND_COPY)
            command.ranges[1] =
                segue_work_use_span(work, segue_span_slice(from, done, BRIEF_BYTES));
        segue_work_add_command(work, &command, seconds_to_move(work, 2 * command.ranges[0].bytes));
    }
}

void segue_work_fill(segue_work *work, segue_span span, uint32_t word)
{
    segue_command fill = {.kind = SEGUE_COMMAND_FILL, .arguments = {word}};
    add_transfer(work, fill, span, (segue_span){0});
}

void segue_work_copy(segue_work *work, segue_span to, segue_span from)
{
    if (to.bytes < from.bytes)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "cannot copy %" PRIu64 " bytes into %" PRIu64,
                        from.bytes, to.bytes);
    to = segue_span_slice(to, 0, from.bytes);
    if (segue_spans_overlap(to, from))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "cannot copy between spans that overlap");
    add_transfer(work, (segue_command){.kind = SEGUE_COMMAND_COPY}, to, from);
}

uint32_t segue_work_watch(segue_work *work, const char *name, segue_shape shape,
                          const char *const *problems, uint32_t count)
{
    segue_context *context = work->context;
    uint32_t first = 0;
    if (work->status == SEGUE_OK)
        work->status =
            segue_faults_reserve(&context->faults, (segue_watched){name, shape, work->first_index},
                                 problems, count, &first);
    for (uint32_t site = first; site < first + count && work->status == SEGUE_OK; site++) {
        if (context->recorder)
            work->status = segue_recorder_hold_site(context->recorder, site);
        else
            segue_faults_watch(&context->faults, site);
    }
    return first;
}

uint32_t segue_work_watch_scores(segue_work *work, const char *name, const segue_tensor *scores)
{
    static const char *const problems[] = {"is NaN", "is +inf",
                                           "is above 1e15, the largest score allowed"};
    return scores ? segue_work_watch(work, name, segue_tensor_shape(scores), problems,
                                     COUNT_OF(problems))
                  : 0;
}

static void check_grid(segue_work *work, const segue_kernel *kernel, segue_grid grid)
{
    const segue_limits *limits = &work->device->limits;
    if (grid.threads == 0 || grid.threads > limits->threads)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "kernel %s needs %u threads in a workgroup, but the limit is 1 to %u",
                        kernel->name, grid.threads, limits->threads);
    if ((kernel->features & SEGUE_FEATURE_SUBGROUPS) && !grid.no_subgroups &&
        grid.threads % limits->subgroup_size)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "kernel %s has %u threads, which do not fill subgroups of %u", kernel->name,
                        grid.threads, limits->subgroup_size);
    for (int axis = 0; axis < 3; axis++)
        if (grid.groups[axis] > MAX_GROUPS)
            segue_work_fail(work, SEGUE_PAST_LIMIT,
                            "kernel %s needs %u workgroups on axis %d, but the limit is %u",
                            kernel->name, grid.groups[axis], axis, MAX_GROUPS);
}

static segue_range bind(segue_work *work, const segue_kernel *kernel, uint32_t index,
                        segue_span span)
{
    segue_context *context = work->context;
    if ((int32_t)index == kernel->fault_buffer)
        return context->faults.record;
    if (span.bytes == 0) {
        uint64_t part = context->placeholders_used++ % SEGUE_PLACEHOLDERS;
        return (segue_range){context->placeholders, part * SEGUE_MAX_ALIGNMENT,
                             SEGUE_MAX_ALIGNMENT};
    }
    if (span.bytes > work->device->limits.binding_bytes)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "kernel %s needs %" PRIu64 " bytes in buffer %u, but a binding holds at "
                        "most %" PRIu64,
                        kernel->name, span.bytes, index, work->device->limits.binding_bytes);
    if (kernel->written_buffers >> index & 1)
        segue_work_check_writable(work, span);
    return segue_work_use_span(work, span);
}

static segue_pipeline *find_pipeline(segue_work *work, const segue_kernel *kernel, segue_grid grid,
                                     const uint32_t *constants)
{
    const segue_limits *limits = &work->device->limits;
    segue_recipe recipe = {kernel,
                           grid.threads,
                           grid.no_subgroups ? 1 : limits->subgroup_size,
                           grid.tensor_cores,
                           {0}};
    for (uint32_t index = 0; index < kernel->constant_count; index++)
        recipe.constants[index] = constants[index];
    segue_pipeline *pipeline = NULL;
    if (work->status == SEGUE_OK)
        work->status = segue_pipelines_find(work->context, &recipe, &pipeline);
    if (pipeline && pipeline->shared_bytes > limits->shared_bytes)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "kernel %s needs %" PRIu64 " bytes of shared memory, but the limit is %u",
                        kernel->name, pipeline->shared_bytes, limits->shared_bytes);
    return pipeline;
}

/* The workgroups that each launch takes on the kernel's axis: a whole number for each compute
 * unit, so that none waits for the others at the end. */
static uint32_t groups_in_a_part(const segue_work *work, const segue_kernel *kernel,
                                 const uint32_t groups[3], double seconds)
{
    uint32_t all = groups[kernel->cut_axis];
    if (!kernel->can_be_cut || seconds <= work->launch_seconds)
        return all;
    uint64_t across = (uint64_t)groups[0] * groups[1] * groups[2] / all;
    uint64_t filling = divide_up(work->device->limits.compute_units, across);
    uint64_t fitting = segue_work_fit_in_a_launch(work, seconds / all);
    return least(filling * power_of_two_below(fitting / filling), all);
}

static void add_launches(segue_work *work, const segue_kernel *kernel, segue_command command,
                         double seconds)
{
    segue_context *context = work->context;
    uint32_t all = command.groups[kernel->cut_axis];
    uint32_t each = groups_in_a_part(work, kernel, command.groups, seconds);
    for (uint32_t done = 0; done < all && work->status == SEGUE_OK; done += each) {
        uint32_t count = command.groups[kernel->cut_axis] = least(each, all - done);
        segue_work_add_command(work, &command, seconds * count / all);
        command.arguments[kernel->cut_argument] += count;
        if (work->status == SEGUE_OK && !context->recorder) {
            context->usage.dispatches++;
            context->faults.exposed |= kernel->fault_buffer >= 0;
        }
    }
}

void segue_work_launch(segue_work *work, const segue_kernel *kernel, segue_grid grid,
                       const segue_span *buffers, const uint32_t *arguments,
                       const uint32_t *constants)
{
    if (work->status != SEGUE_OK || grid.groups[0] == 0 || work->context->measuring)
        return;
    check_grid(work, kernel, grid);
    segue_command command = {.kind = SEGUE_COMMAND_LAUNCH};
    for (int axis = 0; axis < 3; axis++)
        command.groups[axis] = grid.groups[axis] ? grid.groups[axis] : 1;
    for (uint32_t index = 0; index < kernel->argument_count; index++)
        command.arguments[index] = arguments[index];
    for (uint32_t index = 0; index < kernel->buffer_count; index++)
        command.ranges[index] = bind(work, kernel, index, buffers[index]);
    command.pipeline = find_pipeline(work, kernel, grid, constants);
    add_launches(work, kernel, command, grid.seconds + seconds_to_move(work, grid.bytes));
}
