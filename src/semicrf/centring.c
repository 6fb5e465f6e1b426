#include "centring.h"

#include "crf_centre.kernel.h"
#include "pieces.h"

/* Adds the window's values to the sums or, given somewhere to put them, centres them. */
static void centre_window(crf_problem *problem, segue_span values, crf_window window,
                          segue_span centred)
{
    uint32_t labels = problem->labels, parts = segue_crf_sum_parts(problem);
    uint32_t width = least(power_of_two_above(labels), problem->threads);
    segue_span emission = segue_crf_read_rows(problem, problem->given.emission, window);
    uint64_t step =
        (uint64_t)parts * (problem->threads / width) * 16384; /* bounds a thread's loop */
    for (uint64_t first = window.first; first < window.last; first += step) {
        uint64_t offset = (first - window.first) * labels * 4;
        crf_pieces pieces = segue_crf_pieces(
            problem, (crf_window){first, least(first + step, window.last)}, UINT32_MAX);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS)) {
            segue_grid grid =
                segue_crf_piece_grid(problem, &pieces, parts, 3 * crf_row_bytes(problem));
            grid.groups[2] = divide_up(labels, width);
            launch_crf_centre(&problem->work, grid,
                              &(crf_centre_launch){
                                  CRF_PIECES(problem, pieces),
                                  .emission = segue_span_slice(emission, offset, emission.bytes),
                                  .values = segue_span_slice(values, offset, values.bytes),
                                  .sums = problem->centre_sums,
                                  .centred = segue_span_slice(centred, offset, centred.bytes),
                                  .labels = labels,
                                  .width = width,
                                  .applies = centred.bytes > 0,
                              });
        }
    }
}

static void sum_by_label(crf_problem *problem, const segue_tensor *values)
{
    segue_work_fill(&problem->work, problem->centre_sums, 0);
    for (uint32_t i = 0; i < problem->windows.count; ++i) {
        crf_window window = segue_crf_window(problem, i);
        centre_window(problem, segue_crf_read_rows(problem, values, window), window,
                      (segue_span){0});
        segue_crf_progress(problem, "means", i + 1);
    }
}

void segue_crf_find_means(crf_problem *problem)
{
    if (!problem->has_means)
        sum_by_label(problem, problem->given.emission);
    problem->has_means = true;
}

void segue_crf_centre_emissions(crf_problem *problem, crf_window window, segue_span centred)
{
    centre_window(problem, segue_crf_read_rows(problem, problem->given.emission, window), window,
                  centred);
}

void segue_crf_centre_gradient(crf_problem *problem, segue_tensor *gradient)
{
    sum_by_label(problem, gradient);
    problem->has_means = false;
    for (uint32_t i = 0; i < problem->windows.count; ++i) {
        crf_window window = segue_crf_window(problem, i);
        segue_span rows = segue_crf_read_rows(problem, gradient, window);
        centre_window(problem, rows, window, rows);
        segue_crf_close_rows(problem, gradient, window);
        segue_crf_progress(problem, "centring", i + 1);
    }
}
