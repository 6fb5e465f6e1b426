#include "inputs.h"

#include "crf_centre.kernel.h"

uint32_t segue_crf_sum_parts(const crf_problem *problem)
{
    uint64_t mean_length = problem->rows / most(problem->sequences, 1);
    return between(mean_length / 2048, 1, 128);
}

/* Adds the window's values to the sums or, given somewhere to put them, centres them. */
static void centre_window(crf_problem *problem, const segue_tensor *values, segue_span sums,
                          crf_window window, const segue_span *centred)
{
    uint32_t labels = problem->labels, parts = segue_crf_sum_parts(problem);
    uint32_t width = least(power_of_two_above(labels), problem->threads);
    uint64_t step = (uint64_t)parts * (problem->threads / width) * 16384; /* bounds a thread's loop */
    for (uint64_t first = window.first; first < window.last; first += step) {
        crf_window rows = {first, least(first + step, window.last)};
        uint64_t row_bytes = UINT64_C(4) * labels;
        crf_pieces pieces = segue_crf_pieces(problem, rows, UINT32_MAX);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
            launch_crf_centre(
                &problem->work, segue_crf_grid(problem, pieces.count, parts, divide_up(labels, width)),
                &(crf_centre_launch){
                    CRF_PIECES(problem, pieces),
                    .emission = segue_crf_rows(problem->given.emission, rows, labels),
                    .values = segue_crf_rows(values, rows, labels),
                    .sums = sums,
                    .centred = centred ? segue_span_slice(*centred, (first - window.first) * row_bytes,
                                                          (rows.last - rows.first) * row_bytes)
                                       : (segue_span){0},
                    .labels = labels,
                    .width = width,
                    .applies = centred != NULL,
                });
    }
}

static void sum_by_label(crf_problem *problem, const segue_tensor *values)
{
    uint64_t bytes = UINT64_C(16) * problem->sequences * segue_crf_sum_parts(problem) * problem->labels;
    if (!problem->centre_sums.bytes)
        problem->centre_sums = segue_crf_bound_scratch(problem, bytes, "the emissions' means");
    segue_work_fill(&problem->work, problem->centre_sums, 0);
    crf_windows windows = segue_crf_windows(problem, (crf_row_needs){0});
    for (uint32_t i = 0; i < windows.count; ++i)
        centre_window(problem, values, problem->centre_sums, segue_crf_window(problem, &windows, i), NULL);
}

crf_inputs segue_crf_inputs(crf_problem *problem, crf_window window)
{
    const segue_semicrf *given = &problem->given;
    crf_inputs inputs = {
        .first_row = window.first,
        .emission = segue_crf_rows(given->emission, window, problem->labels),
        .start = segue_crf_rows(given->start, window, problem->labels),
        .end = segue_crf_rows(given->end, window, problem->labels),
    };
    if (!given->centre)
        return inputs;
    if (!problem->centre_sums.bytes)
        sum_by_label(problem, given->emission);
    if (!problem->centred.bytes) {
        uint64_t bytes = least(segue_tensor_bytes(given->emission), problem->work.device->limits.binding_bytes);
        problem->centred = segue_work_scratch(&problem->work, bytes, "the centred emissions");
    }
    inputs.emission = segue_span_slice(problem->centred, 0, inputs.emission.bytes);
    centre_window(problem, given->emission, problem->centre_sums, window, &inputs.emission);
    return inputs;
}

void segue_crf_centre_gradient(crf_problem *problem, segue_tensor *gradient)
{
    sum_by_label(problem, gradient);
    crf_windows windows = segue_crf_windows(problem, (crf_row_needs){0});
    for (uint32_t i = 0; i < windows.count; ++i) {
        crf_window window = segue_crf_window(problem, &windows, i);
        segue_span centred = segue_crf_rows(gradient, window, problem->labels);
        centre_window(problem, gradient, problem->centre_sums, window, &centred);
    }
}
