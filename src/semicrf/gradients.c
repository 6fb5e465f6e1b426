#include "gradients.h"

#include "path.h"

void segue_crf_check_gradients(crf_problem *problem, const segue_semicrf_gradients *gradients)
{
    if (!crf_ok(problem))
        return;
    const segue_semicrf *given = &problem->given;
    segue_shape by_position = segue_tensor_shape(given->emission);
    segue_shape by_label = SEGUE_SHAPE(problem->labels);
    const struct {
        const segue_tensor *tensor;
        const char *name;
        segue_shape shape;
    } outputs[] = {
        {gradients->emission, "the gradient of emission", by_position},
        {gradients->duration, "the gradient of duration", segue_tensor_shape(given->duration)},
        {gradients->transition, "the gradient of transition", segue_tensor_shape(given->transition)},
        {gradients->tail, "the gradient of tail", by_label},
        {gradients->start, "the gradient of start", by_position},
        {gradients->end, "the gradient of end", by_position},
        {gradients->initial, "the gradient of initial", by_label},
        {gradients->final, "the gradient of final", by_label},
    };
    for (size_t i = 0; i < COUNT_OF(outputs); ++i)
        segue_crf_check_output(problem, outputs[i].tensor, outputs[i].name, SEGUE_FLOAT32, outputs[i].shape);
}

/* The tables are added to, and no kernel visits padding. */
static void clear(crf_problem *problem, const segue_semicrf_gradients *gradients)
{
    const segue_tensor *tables[] = {gradients->duration, gradients->transition, gradients->tail,
                                    gradients->initial, gradients->final};
    const segue_tensor *by_position[] = {gradients->emission, gradients->start, gradients->end};
    for (size_t i = 0; i < COUNT_OF(tables); ++i)
        segue_work_fill(&problem->work, segue_tensor_span(tables[i]), 0);
    for (size_t i = 0; problem->given.lengths && i < COUNT_OF(by_position); ++i)
        segue_work_fill(&problem->work, segue_tensor_span(by_position[i]), 0);
}

/* Moves `bytes` from `offset` to the start, in steps that do not overlap. */
static void move_to_front(segue_work *work, segue_span span, uint64_t offset, uint64_t bytes)
{
    for (uint64_t done = 0; offset > 0 && done < bytes; done += offset) {
        uint64_t step = least(offset, bytes - done);
        segue_work_copy(work, segue_span_slice(span, done, step), segue_span_slice(span, offset + done, step));
    }
}

static uint64_t counts_bytes(const crf_problem *problem)
{
    uint64_t piece = UINT64_C(4) * problem->labels * most(COUNT_ROWS(problem->durations), problem->labels);
    uint64_t pieces = (problem->sequences + problem->rows / 8) * (problem->by_duration ? problem->labels + UINT64_C(1) : 1);
    uint64_t budget = least(8 * MEBIBYTE, problem->work.device->limits.binding_bytes);
    return piece * between(budget / piece, 1, pieces);
}

/* A row can be weighed once the scans have passed K rows beyond it. So where sequences are cut,
 * the weighing lags K rows behind the scans, and each window keeps 2K rows of the one before. */
void segue_crf_find_gradients(crf_problem *problem, const segue_semicrf_segmentation *path,
                              const segue_semicrf_gradients *gradients)
{
    segue_work *work = &problem->work;
    const uint64_t message_bytes = UINT64_C(32) * problem->labels, word_bytes = UINT64_C(4) * ROW_WORDS;
    const uint64_t marginal_bytes = gradients->emission ? 0 : UINT64_C(4) * problem->labels;
    crf_windows windows = segue_crf_windows(
        problem, (crf_row_needs){.bound_bytes = message_bytes,
                                 .working_bytes = message_bytes + word_bytes + marginal_bytes,
                                 .margin = 2 * problem->durations});
    crf_scan scan;
    clear(problem, gradients);
    segue_crf_scan_begin(&scan, problem, KEEP_MESSAGES, windows);
    uint64_t rows = least((uint64_t)windows.rows + windows.margin, problem->rows);
    crf_weighing weighing = {
        .problem = problem,
        .dense = &scan.dense,
        .gradients = gradients,
        .has_path = path != NULL,
        .messages = segue_work_scratch(work, rows * message_bytes, "the scans' messages"),
        .marginals = segue_work_scratch(work, rows * marginal_bytes, "the marginals"),
        .row_words = segue_work_scratch(work, rows * word_bytes, "the rows' normalisers"),
        .counts = segue_crf_bound_scratch(problem, counts_bytes(problem), "the expected counts"),
    };

    for (uint32_t i = 0; i < windows.count && crf_ok(problem); ++i) {
        crf_window scanned = segue_crf_window(problem, &windows, i);
        crf_window held = {scanned.first - least(windows.margin, scanned.first), scanned.last};
        move_to_front(work, weighing.messages, (held.first - weighing.inputs.first_row) * message_bytes,
                      (scanned.first - held.first) * message_bytes);
        weighing.inputs = segue_crf_inputs(problem, held);
        segue_crf_scan_window(&scan, i, &weighing.inputs, weighing.messages);

        uint32_t lag = i + 1 < windows.count ? least(windows.margin / 2, scanned.last) : 0;
        weighing.window = (crf_window){weighing.window.last, scanned.last - lag};
        if (gradients->emission)
            weighing.marginals = segue_crf_rows(gradients->emission, weighing.window, problem->labels);
        if (path)
            segue_crf_mark_path(problem, path, weighing.window, weighing.row_words);
        segue_crf_weigh_positions(&weighing);
        segue_crf_count_segments(&weighing);
        segue_crf_count_transitions(&weighing);
    }
    if (problem->given.centre && gradients->emission)
        segue_crf_centre_gradient(problem, gradients->emission);
}
