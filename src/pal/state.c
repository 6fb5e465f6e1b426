#include "state.h"

#include "batch.h"
#include "pal_push.kernel.h"
#include "src/core/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_BYTES = ENTRY_WORDS * sizeof(uint32_t), MOST_ENTRIES = 1 << 29 };

static void check_range(segue_work *work, const char *name, int64_t value, int64_t low,
                        int64_t high)
{
    if (value < low || value > high)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "%s is %" PRId64 "; expected %" PRId64 " to %" PRId64, name, value, low,
                        high);
}

static void check_params(pal_call *call, const segue_pal_state_params *params,
                         segue_pal_state *state)
{
    segue_work *work = &call->work;
    pal_heads heads = segue_pal_check_heads(call, params->edges, params->measure, params->mode);
    segue_check_size(work, params->sequences, "sequences", SEGUE_PAL_MAX_POSITIONS);
    segue_check_size(work, params->depth, "depth", SEGUE_PAL_MAX_DEPTH);
    check_range(work, "sequences", params->sequences, 1, SEGUE_PAL_MAX_POSITIONS);
    check_range(work, "depth", params->depth, 0, SEGUE_PAL_MAX_DEPTH);
    if (work->status != SEGUE_OK)
        return;
    uint32_t usual_depth = heads.mode == SEGUE_PAL_RELAY ? heads.levels : SEGUE_PAL_DEFAULT_DEPTH;
    *state = (segue_pal_state){work->context, heads, params->sequences,
                               .depth = params->depth ? params->depth : usual_depth};
    uint64_t binding = pal_binding_bytes(call);
    segue_check_size(work, params->sequences * heads.count,
                     "at this depth and on this device, the number of stacks",
                     (int64_t)(least(binding / ENTRY_BYTES, MOST_ENTRIES) / state->depth));
    segue_check_size(work, heads.count, "at this L and on this device, a state's number of heads",
                     (int64_t)(binding / pal_table_bytes(&heads)));
}

static segue_status create_tensors(segue_pal_state *state)
{
    segue_context *context = state->context;
    int64_t sequences = state->sequences, heads = state->heads.count, levels = state->heads.levels;
    SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(heads, levels + 1), NULL,
                                  &state->edges));
    SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(heads, levels, levels), NULL,
                                  &state->measure));
    SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32,
                                  SEGUE_SHAPE(heads, TABLE_WORDS(state->heads.levels)), NULL,
                                  &state->tables));
    SEGUE_TRY(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(sequences, heads), NULL,
                                  &state->depths));
    return segue_tensor_create(context, SEGUE_INT32,
                               SEGUE_SHAPE(sequences, heads, state->depth, ENTRY_WORDS), NULL,
                               &state->stacks);
}

static void install_heads(pal_call *call, segue_pal_state *state)
{
    pal_heads *heads = &state->heads;
    segue_work_copy(&call->work, segue_tensor_span(state->edges), segue_tensor_span(heads->edges));
    segue_work_copy(&call->work, segue_tensor_span(state->measure),
                    segue_tensor_span(heads->measure));
    heads->edges = state->edges;
    heads->measure = state->measure;
    segue_pal_tabulate(call, heads, segue_pal_watch_heads(call, heads), 0, heads->count,
                       segue_tensor_span(state->tables));
}

segue_status segue_pal_state_create(segue_context *context, const segue_pal_state_params *params,
                                    segue_pal_state **state)
{
    if (state)
        *state = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_context_check_not_recording(context, "segue_pal_state_create"));
    pal_call call = {.work = segue_work_begin(context)};
    segue_work *work = &call.work;
    segue_require(work, params, "params");
    segue_require(work, state, "state");
    if (!params || !state)
        return segue_work_end(work);
    if (segue_work_is_measured(work))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "a state cannot be created while measuring");
    segue_pal_state *made = calloc(1, sizeof *made);
    if (!made) {
        work->status = segue_error_no_host_memory(segue_context_message(context));
        return segue_work_end(work);
    }
    check_params(&call, params, made);
    if (work->status == SEGUE_OK)
        work->status = create_tensors(made);
    if (work->status == SEGUE_OK)
        install_heads(&call, made);
    segue_status status = segue_work_end(work);
    if (status == SEGUE_OK)
        status = segue_wait(context);
    if (status == SEGUE_OK)
        *state = made;
    else
        segue_pal_state_destroy(made);
    return status;
}

void segue_pal_state_destroy(segue_pal_state *state)
{
    if (!state)
        return;
    segue_tensor_destroy(state->edges);
    segue_tensor_destroy(state->measure);
    segue_tensor_destroy(state->tables);
    segue_tensor_destroy(state->depths);
    segue_tensor_destroy(state->stacks);
    free(state);
}

segue_pal_state_info segue_pal_state_describe(const segue_pal_state *state)
{
    if (!state)
        return (segue_pal_state_info){0};
    return (segue_pal_state_info){state->sequences, state->heads.count, state->heads.levels,
                                  state->depth, state->heads.mode};
}

static void push(pal_call *call, const segue_pal_state *state, pal_batch *batch, segue_span samples,
                 segue_span outputs)
{
    static const char *const problems[] = {
        "is NaN",
        "would take its stack past the state's depth",
        ("is refused, since its stack met a NaN, the state's depth or a failed call, and has not "
         "been reset"),
    };
    /* A sample's searches take at most the first; a launch is kept short by the other two. */
    enum { SAMPLE_ITERATIONS = 128, LAUNCH_TIMES = 1 << 14, LAUNCH_SAMPLES = 1 << 26 };
    enum { SAMPLE_TURNS = 12 }; /* of them that wait for memory, as a rule */
    segue_work *work = &call->work;
    segue_pal_place_sequences(call, batch);
    uint32_t site = segue_work_watch(work, "signal", batch->shape, problems, COUNT_OF(problems));
    if (batch->form == FORM_PACKED)
        segue_work_fill(work, outputs, 0);
    uint64_t stacks = (uint64_t)batch->sequences * batch->heads;
    uint32_t times = between(LAUNCH_SAMPLES / stacks, 1,
                             least(work->loop_budget / SAMPLE_ITERATIONS, LAUNCH_TIMES));
    for (uint32_t first = 0; first < most(batch->longest, 1); first += times) {
        uint64_t count = least(batch->longest - first, times);
        segue_grid grid = pal_item_grid(call, stacks, 1, count * stacks);
        grid.seconds = SAMPLE_TURNS * SEGUE_TURN_SECONDS * (double)count;
        launch_pal_push(work, grid,
                        &(pal_push_launch){
                            PAL_BATCH(*batch),
                            PAL_TABLES(state->heads, segue_tensor_span(state->tables)),
                            .samples = samples,
                            .outputs = outputs,
                            .depths = segue_tensor_span(state->depths),
                            .stacks = segue_tensor_span(state->stacks),
                            .capacity = state->depth,
                            .first_time = first,
                            .end_time = first + times,
                            .has_outputs = outputs.bytes != 0,
                            .sample_site = site,
                            .length_site = batch->length_site,
                        });
    }
}

segue_status segue_pal_state_push(segue_pal_state *state, const segue_tensor *signal,
                                  const segue_tensor *lengths, segue_tensor *output)
{
    if (!state)
        return SEGUE_BAD_ARGUMENT;
    pal_call call = {.work = segue_work_begin(state->context)};
    pal_batch batch = segue_pal_check_batch(&call, signal, lengths, 0, state->heads.count);
    pal_check(&call, (segue_argument){"output", output, SEGUE_OUTPUT}, SEGUE_FLOAT32, batch.shape);
    if (batch.sequences != state->sequences)
        segue_work_fail(&call.work, SEGUE_BAD_ARGUMENT,
                        "the batch has %u sequences, but the state has %u", batch.sequences,
                        state->sequences);
    segue_check_size(&call.work, (int64_t)segue_tensor_span(signal).bytes,
                     "on this device, the size of one push in bytes",
                     (int64_t)pal_binding_bytes(&call));
    uint64_t launches = segue_context_usage(state->context).dispatches;
    if (call.work.status == SEGUE_OK)
        push(&call, state, &batch, segue_tensor_span(signal), segue_tensor_span(output));
    if (call.work.status != SEGUE_OK && segue_context_usage(state->context).dispatches > launches)
        segue_pal_state_spoil(state);
    return segue_work_end(&call.work);
}

static segue_span depths_of(const segue_pal_state *state, uint64_t first, uint64_t count)
{
    return segue_span_slice(segue_tensor_span(state->depths), first * sizeof(uint32_t),
                            count * sizeof(uint32_t));
}

/* Not by a fill: an upload needs no memory, and if it fails, so does all that comes after it. */
void segue_pal_state_spoil(segue_pal_state *state)
{
    uint32_t marks[1024];
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        marks[i] = SPOILED;
    segue_work work = segue_work_begin(state->context);
    segue_span depths = segue_tensor_span(state->depths);
    for (uint64_t done = 0; done < depths.bytes; done += sizeof marks)
        segue_work_write(&work, segue_span_slice(depths, done, sizeof marks), marks);
    segue_work_end(&work);
}

segue_status segue_pal_state_reset(segue_pal_state *state, int64_t first, int64_t count)
{
    if (!state)
        return SEGUE_BAD_ARGUMENT;
    segue_work work = segue_work_begin(state->context);
    uint64_t heads = state->heads.count;
    check_range(&work, "first", first, 0, state->sequences);
    if (work.status == SEGUE_OK)
        check_range(&work, "count", count, 0, state->sequences - first);
    segue_work_fill(&work, depths_of(state, first * heads, count * heads), 0);
    return segue_work_end(&work);
}

void segue_pal_read_depths(segue_work *work, const segue_pal_state *state, uint64_t first,
                           uint64_t count, uint32_t *depths)
{
    if (work->status == SEGUE_OK)
        work->status = segue_wait(work->context);
    segue_work_read(work, depths, depths_of(state, first, count));
    for (uint64_t i = 0; i < count; ++i)
        if (depths[i] == SPOILED)
            segue_work_fail(
                work, SEGUE_BAD_VALUE,
                "the stack of sequence %" PRIu64 " and head %" PRIu64
                " met a NaN, a failed call or the state's depth of %u, and has not been reset",
                (first + i) / state->heads.count, (first + i) % state->heads.count, state->depth);
}

void segue_pal_read_extrema(segue_work *work, const segue_pal_state *state, uint64_t first,
                            uint64_t count, const uint32_t *depths, float *extrema)
{
    /* Each read waits for the device, so small stacks come many at a time. */
    uint64_t stack_bytes = (uint64_t)state->depth * ENTRY_BYTES;
    uint64_t at_once = between(4 * MEBIBYTE / stack_bytes, 1, count);
    uint32_t *words = segue_work_host_scratch(work, at_once * stack_bytes);
    for (uint64_t done = 0; done < count && work->status == SEGUE_OK; done += at_once) {
        uint64_t last = least(count - done, at_once) - 1;
        segue_work_read(
            work, words,
            segue_span_slice(segue_tensor_span(state->stacks), (first + done) * stack_bytes,
                             last * stack_bytes + (uint64_t)depths[done + last] * ENTRY_BYTES));
        for (uint64_t stack = 0; stack <= last; ++stack)
            for (uint64_t i = 0; i < depths[done + stack]; ++i)
                memcpy(extrema++, &words[(stack * state->depth + i) * ENTRY_WORDS + ENTRY_VALUE],
                       sizeof *extrema);
    }
}

segue_status segue_pal_state_read(const segue_pal_state *state, int64_t sequence, int64_t head,
                                  float *extrema, size_t capacity, size_t *depth)
{
    if (depth)
        *depth = 0;
    if (!state)
        return SEGUE_BAD_ARGUMENT;
    segue_work work = segue_work_begin(state->context);
    segue_require(&work, depth, "depth");
    if (capacity > 0)
        segue_require(&work, extrema, "extrema");
    check_range(&work, "sequence", sequence, 0, state->sequences - 1);
    check_range(&work, "head", head, 0, state->heads.count - 1);
    if (depth && work.status == SEGUE_OK) {
        uint64_t stack = sequence * state->heads.count + head;
        uint32_t found = 0;
        segue_pal_read_depths(&work, state, stack, 1, &found);
        uint32_t wanted = least(found, capacity);
        segue_pal_read_extrema(&work, state, stack, 1, &wanted, extrema);
        *depth = work.status == SEGUE_OK ? found : 0;
    }
    return segue_work_end(&work);
}
