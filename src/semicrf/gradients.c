#include "gradients.h"

#include "centring.h"
#include "crf_add_counts.kernel.h"
#include "path.h"

void segue_crf_check_gradients(crf_problem *problem, const segue_semicrf_gradients *outputs)
{
    if (!outputs || !crf_ok(problem))
        return;
    const segue_semicrf *given = &problem->given;
    const segue_dtype real = SEGUE_FLOAT32;
    segue_shape by_cell = segue_crf_cell_shape(problem), by_label = SEGUE_SHAPE(problem->labels);
    segue_crf_check_by_position(problem, outputs->emission, "the gradient of emission",
                                SEGUE_OUTPUT, real, by_cell);
    segue_crf_check_by_position(problem, outputs->start, "the gradient of start", SEGUE_OUTPUT,
                                real, by_cell);
    segue_crf_check_by_position(problem, outputs->end, "the gradient of end", SEGUE_OUTPUT, real,
                                by_cell);
    segue_crf_check(problem, outputs->duration, "the gradient of duration", SEGUE_OUTPUT, real,
                    segue_tensor_shape(given->duration));
    segue_crf_check(problem, outputs->transition, "the gradient of transition", SEGUE_OUTPUT, real,
                    segue_tensor_shape(given->transition));
    segue_crf_check(problem, outputs->tail, "the gradient of tail", SEGUE_OUTPUT, real, by_label);
    segue_crf_check(problem, outputs->initial, "the gradient of initial", SEGUE_OUTPUT, real,
                    by_label);
    segue_crf_check(problem, outputs->final, "the gradient of final", SEGUE_OUTPUT, real, by_label);
}

/* `launch` describes the counts, which begin at `first_word`, and their place in `target`. */
static void add_counts(crf_problem *problem, crf_add_counts_launch launch, uint64_t first_word,
                       segue_span target)
{
    uint64_t step = round_down(problem->work.device->limits.binding_bytes, 4);
    launch.counts = segue_span_slice(launch.counts, 4 * first_word, launch.counts.bytes);
    launch.labels = problem->labels;
    uint64_t entries = (uint64_t)launch.planes * launch.rows * problem->labels;
    /* Threads share an entry's pieces only as far as there are too few entries to go round. */
    uint64_t depth = least(divide_up(launch.piece_count, 8), divide_up(65536, entries));
    launch.width = divide_up(problem->threads, power_of_two_above(depth));
    segue_grid grid = segue_crf_grid(problem, least(divide_up(entries, launch.width), MAX_GROUPS),
                                     1, sizeof(float) * entries * (launch.piece_count + 2));
    for (uint64_t offset = 0; offset < target.bytes; offset += step) {
        launch.target = segue_span_slice(target, offset, step);
        launch.target_count = launch.target.bytes / 4;
        launch_crf_add_counts(&problem->work, grid, &launch);
        launch.target_first -= launch.target_count;
    }
}

/* Pieces of [rows][C] that lie `stride` words apart, to be added to consecutive rows. */
static crf_add_counts_launch plain_counts(const crf_problem *problem, segue_span counts,
                                          uint32_t rows, uint32_t pieces, uint32_t stride)
{
    return (crf_add_counts_launch){.counts = counts,
                                   .rows = rows,
                                   .planes = 1,
                                   .piece_count = pieces,
                                   .piece_stride = stride,
                                   .row_stride = problem->labels};
}

static void add_segment_counts(crf_counted counted)
{
    crf_problem *problem = counted.weighing->problem;
    const segue_semicrf_gradients *outputs = counted.user;
    uint64_t labels = problem->labels, durations = problem->durations;
    uint32_t record = COUNT_ROWS(durations) * labels;
    crf_add_counts_launch all = plain_counts(problem, counted.weighing->counts, durations,
                                             counted.pieces->count * counted.passes, record);
    add_counts(problem, all, 0, segue_tensor_span(outputs->duration));
    all.rows = 1;
    add_counts(problem, all, (durations + COUNT_TAIL) * labels, segue_tensor_span(outputs->tail));
    add_counts(problem, all, (durations + COUNT_INITIAL) * labels,
               segue_tensor_span(outputs->initial));
    add_counts(problem, all, (durations + COUNT_FINAL) * labels, segue_tensor_span(outputs->final));
    if (counted.first_pass > 0)
        add_counts(problem,
                   (crf_add_counts_launch){
                       .counts = all.counts,
                       .rows = durations - 1,
                       .planes = least(counted.passes, labels + 1 - counted.first_pass),
                       .plane_stride = record,
                       .piece_count = counted.pieces->count,
                       .piece_stride = counted.passes * record,
                       .target_first = (counted.first_pass - 1) * labels,
                       .row_stride = labels * labels,
                   },
                   0, segue_tensor_span(outputs->transition));
}

static void add_transition_counts(crf_counted counted)
{
    crf_problem *problem = counted.weighing->problem;
    uint32_t pairs = problem->labels * problem->labels;
    crf_add_counts_launch launch = plain_counts(problem, counted.weighing->counts, problem->labels,
                                                counted.pieces->count, pairs);
    launch.target_first = problem->by_duration ? (problem->durations - 1) * pairs : 0;
    add_counts(problem, launch, 0, segue_tensor_span(counted.user));
}

enum { BY_POSITION = 3 };

static segue_tensor *by_position(const segue_semicrf_gradients *outputs, size_t index)
{
    segue_tensor *tensors[BY_POSITION] = {outputs->emission, outputs->start, outputs->end};
    return tensors[index];
}

void segue_crf_gradients_begin(crf_gradients *gradients, crf_problem *problem,
                               const segue_semicrf_gradients *outputs, uint32_t passes)
{
    /* The label marginals are needed in any case, for the normalisers. */
    uint64_t spare_bytes[BY_POSITION], all_spares = 0;
    for (size_t i = 0; i < BY_POSITION; ++i) {
        bool needed = by_position(outputs, i) ? passes > 1 : i == 0;
        spare_bytes[i] = needed ? UINT64_C(4) * problem->labels : 0;
        all_spares += spare_bytes[i];
    }
    *gradients = (crf_gradients){.outputs = outputs};
    segue_crf_weighing_begin(&gradients->weighing, problem, (crf_needs){.row_bytes = all_spares});
    for (size_t i = 0; i < BY_POSITION; ++i)
        gradients->spare[i] = segue_work_scratch(
            &problem->work, segue_crf_held_rows(problem) * spare_bytes[i], "the marginals");

    const segue_tensor *tables[] = {outputs->duration, outputs->transition, outputs->tail,
                                    outputs->initial, outputs->final};
    for (size_t i = 0; i < COUNT_OF(tables); ++i)
        segue_work_fill(&problem->work, segue_tensor_span(tables[i]), 0);
}

/* The first pass writes the outputs, and a later one adds to them. */
static void put_positions(const crf_gradients *gradients)
{
    crf_problem *problem = gradients->weighing.problem;
    crf_window window = gradients->weighing.scan.ready;
    bool adds = gradients->passes_done > 0;
    segue_span rows[BY_POSITION];
    for (size_t i = 0; i < BY_POSITION; ++i) {
        segue_tensor *output = by_position(gradients->outputs, i);
        rows[i] =
            output && !adds ? segue_crf_open_rows(problem, output, window, 0) : gradients->spare[i];
        if (output && adds && problem->given.lengths)
            segue_work_fill(&problem->work, rows[i], 0);
    }
    segue_crf_weigh_positions(&gradients->weighing, rows[0], rows[1], rows[2]);
    for (size_t i = 0; i < BY_POSITION; ++i) {
        segue_tensor *output = by_position(gradients->outputs, i);
        if (adds)
            add_counts(problem, plain_counts(problem, rows[i], window.last - window.first, 1, 0), 0,
                       segue_crf_read_rows(problem, output, window));
        segue_crf_close_rows(problem, output, window);
    }
}

void segue_crf_gradients_add(crf_gradients *gradients, const segue_semicrf_segmentation *path)
{
    crf_weighing *weighing = &gradients->weighing;
    const segue_semicrf_gradients *outputs = gradients->outputs;
    bool needs_segments = outputs->duration || outputs->tail || outputs->initial ||
                          outputs->final || (outputs->transition && weighing->problem->by_duration);
    weighing->has_path = path != NULL;
    while (segue_crf_scan_next(&weighing->scan)) {
        if (path)
            segue_crf_mark_path(weighing->problem, path, weighing->scan.ready, weighing->row_words);
        put_positions(gradients);
        if (needs_segments)
            segue_crf_sum_segments(weighing, SUM_COUNTS, add_segment_counts, outputs);
        if (outputs->transition)
            segue_crf_sum_transitions(weighing, SUM_COUNTS, add_transition_counts,
                                      outputs->transition);
    }
    gradients->passes_done += 1;
}

void segue_crf_gradients_end(crf_gradients *gradients)
{
    crf_problem *problem = gradients->weighing.problem;
    /* Computed emissions are not trained, so their caller wants the probabilities themselves. */
    if (problem->given.centre && gradients->outputs->emission &&
        !segue_tensor_is_computed(problem->given.emission))
        segue_crf_centre_gradient(problem, gradients->outputs->emission);
}
