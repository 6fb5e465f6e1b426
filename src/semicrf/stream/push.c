/* A push runs the sequential scan forward twice, for sums and for maxima, a window at a time.
 *
 * Nothing that affects rounding may depend on where the input was cut. So the kernels and their
 * geometry follow from the tables alone, and the weights are rebased at fixed positions. */
#include "src/core/error.h"
#include "src/semicrf/model.h"
#include "src/semicrf/scan_pass.h"
#include "survivors.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    REBASE_ROWS = 8192,
    MOST_WINDOW_CELLS = 1 << 17, /* each takes a node of the tree until the window is done */
};

typedef struct pushing {
    segue_stream *stream;
    crf_problem problem;
    crf_scan scans[SCAN_COUNT];
    segue_span models[SCAN_COUNT]; /* the tables in each scan's units */
    stream_slot slot;
    uint32_t *pointers;
} pushing;

static crf_scan_geometry fixed_geometry(const crf_scan *scan)
{
    crf_problem nominal = *scan->problem;
    nominal.rows = nominal.stride = nominal.max_length = REBASE_ROWS;
    crf_pieces whole = segue_crf_pieces(&nominal, (crf_window){0, REBASE_ROWS}, UINT32_MAX);
    return segue_crf_choose_geometry(scan, &nominal, &whole, 0);
}

static void prepare_scan(pushing *push, stream_scan kind)
{
    crf_problem *problem = &push->problem;
    crf_scan *scan = &push->scans[kind];
    *scan = (crf_scan){.problem = problem,
                       .keep = kind == SUMS ? KEEP_NOTHING : KEEP_POINTERS,
                       .first_way = FORWARD,
                       .ways = 1};
    segue_crf_load(problem, NULL, segue_stream_unit(kind));
    if (!crf_ok(problem))
        return;
    push->models[kind] = problem->model;
    segue_crf_lay_out_slots(scan);
    scan->geometry = fixed_geometry(scan);
    scan->states = segue_crf_bound_scratch(
        problem, UINT64_C(4) * scan->slot_words * SLOT_OF_JOB(1, 0), "the scan's rings");
}

static void prepare(pushing *push)
{
    crf_problem *problem = &push->problem;
    /* One kernel must serve the pushes with boundary scores or constraints and those without. */
    problem->has_breaks = true;
    prepare_scan(push, SUMS);
    prepare_scan(push, MAXIMA);
    uint64_t row_bytes = sizeof *push->pointers * problem->labels;
    segue_crf_plan_windows(
        problem, (crf_needs){.bound_bytes = row_bytes,
                             .row_bytes = row_bytes,
                             .most_rows = least(MOST_WINDOW_CELLS / problem->labels, REBASE_ROWS)});
    if (!crf_ok(problem))
        return;
    crf_scan *maxima = &push->scans[MAXIMA];
    uint64_t pointer_bytes = problem->windows.rows * row_bytes;
    maxima->kept = segue_work_scratch(&problem->work, pointer_bytes, "the scan's results");
    push->pointers = malloc(pointer_bytes);
    push->slot = (stream_slot){push->stream->sizes, maxima->dense.ages,
                               malloc(maxima->slot_words * sizeof(float)), maxima->slot_words};
    if (!push->pointers || !push->slot.words)
        segue_stream_out_of_memory(&problem->work);
}

static void queue_scan(pushing *push, stream_scan kind, crf_window window, crf_inputs inputs)
{
    const stream_state *draft = &push->stream->draft;
    const crf_scan *scan = &push->scans[kind];
    segue_stream_fill_slot(push->slot, &draft->weights[kind]);
    segue_work_write(&push->problem.work, segue_crf_state_slot(scan, SLOT_CARRIED_IN(FORWARD)),
                     push->slot.words);
    push->problem.model = push->models[kind];
    segue_crf_run_pass((crf_scan_pass){.scan = scan,
                                       .inputs = inputs,
                                       .kept = scan->kept,
                                       .first_way = FORWARD,
                                       .ways = 1,
                                       .phase = draft->length % REBASE_ROWS},
                       window);
}

static void fetch_weights(pushing *push, stream_scan kind)
{
    segue_work_read(&push->problem.work, push->slot.words,
                    segue_crf_state_slot(&push->scans[kind], SLOT_CARRIED_OUT(FORWARD)));
    segue_stream_read_slot(push->slot, &push->stream->draft.weights[kind]);
}

static void scan_window(pushing *push, crf_window window)
{
    segue_stream *stream = push->stream;
    segue_work *work = &push->problem.work;
    uint32_t rows = window.last - window.first;
    crf_inputs inputs = segue_crf_inputs(&push->problem, window);
    queue_scan(push, SUMS, window, inputs);
    queue_scan(push, MAXIMA, window, inputs);
    segue_work_read(work, push->pointers,
                    segue_span_slice(push->scans[MAXIMA].kept, 0,
                                     sizeof *push->pointers * rows * stream->sizes.labels));
    fetch_weights(push, SUMS);
    fetch_weights(push, MAXIMA);
    if (work->status != SEGUE_OK || segue_work_is_measured(work))
        return;
    if (!segue_stream_follow_pointers(stream, push->pointers, rows, push->slot))
        segue_stream_out_of_memory(work);

    stream->draft.length += rows;
    if (stream->draft.length % REBASE_ROWS == 0)
        for (stream_scan kind = 0; kind < SCAN_COUNT; ++kind)
            segue_stream_rebase(&stream->draft.weights[kind], stream->sizes);
}

static void scan_windows(pushing *push)
{
    crf_problem *problem = &push->problem;
    crf_window window = {0, 0};
    while (window.last < problem->rows && crf_ok(problem)) {
        uint64_t position = push->stream->state.length + window.last;
        uint64_t rows = least(problem->windows.rows, REBASE_ROWS - position % REBASE_ROWS);
        window = (crf_window){window.last, least(window.last + rows, problem->rows)};
        scan_window(push, window);
        if (problem->hosted_row_bytes)
            segue_work_progress(&problem->work, "scan", window.last, problem->rows);
    }
}

static void begin_draft(segue_stream *stream)
{
    stream->draft.length = stream->state.length;
    for (stream_scan kind = 0; kind < SCAN_COUNT; ++kind)
        segue_stream_copy_weights(&stream->draft.weights[kind], &stream->state.weights[kind],
                                  stream->sizes);
    for (size_t i = 0; i < hypothesis_count(stream->sizes); ++i)
        stream->draft.nodes[i] = segue_tree_hold(&stream->tree, stream->state.nodes[i]);
}

static void end_draft(segue_stream *stream, bool keep)
{
    if (keep) {
        stream_state former = stream->state;
        stream->state = stream->draft;
        stream->draft = former;
    }
    segue_tree_release(&stream->tree, stream->draft.nodes, hypothesis_count(stream->sizes));
}

static segue_status check_push(const segue_stream *stream, const segue_stream_scores *scores)
{
    SEGUE_TRY(segue_stream_require(stream->context, scores, "scores"));
    segue_work work = segue_work_begin(stream->context);
    segue_shape shape = segue_tensor_shape(scores->emission);
    if (stream->finished)
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "the stream is finished, so it takes no scores");
    segue_require(&work, scores->emission, "emission");
    if (shape.rank != 2 || shape.size[1] != stream->sizes.labels)
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT,
                        "emission has shape %s; expected [n, %" PRIu32 "]",
                        segue_shape_format(shape).text, stream->sizes.labels);
    if (shape.size[0] > INT64_MAX - stream->state.length)
        segue_work_fail(&work, SEGUE_PAST_LIMIT, "a stream holds fewer than 2^63 positions");
    return segue_work_end(&work);
}

segue_status segue_stream_push(segue_stream *stream, const segue_stream_scores *scores)
{
    if (!stream)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(check_push(stream, scores));
    segue_semicrf model = segue_stream_model(segue_stream_table_tensors(&stream->tables), *scores);
    pushing push = {.stream = stream};
    crf_problem *problem = &push.problem;
    segue_crf_begin_part(problem, stream->context, &model,
                         stream->state.length > 0 ? LATER_PART : FIRST_PART);
    problem->work.first_index = stream->state.length;

    begin_draft(stream);
    if (crf_ok(problem) && problem->rows > 0) {
        prepare(&push);
        scan_windows(&push);
    }
    free(push.pointers);
    free(push.slot.words);
    bool measured = segue_work_is_measured(&problem->work);
    segue_status status = segue_work_end(&problem->work);
    /* Also after a failure, or this push's bad values would be blamed on the next. */
    segue_status waited = segue_wait(stream->context);
    status = waited != SEGUE_OK ? waited : status;
    end_draft(stream, status == SEGUE_OK && !measured);
    return status;
}
