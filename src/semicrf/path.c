#include "path.h"

#include "crf_mark_path.kernel.h"
#include "crf_score_path.kernel.h"
#include "inputs.h"

void segue_crf_check_path(crf_problem *problem, const segue_semicrf_segmentation *path)
{
    segue_crf_require(problem, path, "segmentation");
    if (!path)
        return;
    segue_shape shape = segue_crf_position_shape(problem);
    segue_crf_require(problem, path->labels, "the segmentation's labels");
    segue_crf_require(problem, path->boundaries, "the segmentation's boundaries");
    segue_crf_check_input(problem, path->labels, "labels", SEGUE_INT32, shape);
    segue_crf_check_input(problem, path->boundaries, "boundaries", SEGUE_INT32, shape);
}

void segue_crf_mark_path(crf_problem *problem, const segue_semicrf_segmentation *path,
                         crf_window window, segue_span row_words)
{
    static const char *const problems[] = {"is not a label from 0 to C - 1"};
    uint32_t site = segue_work_watch(&problem->work, "labels", segue_crf_position_shape(problem), problems, 1);
    crf_window seen = {most(window.first, 1) - 1, least((uint64_t)window.last + problem->durations, problem->rows)};
    crf_pieces pieces = segue_crf_pieces(problem, window, 8 + problem->durations / 16);
    while (segue_crf_next_pieces(problem, &pieces, (uint64_t)MAX_GROUPS * problem->threads))
        launch_crf_mark_path(&problem->work, segue_crf_strided_grid(problem, pieces.count),
                             &(crf_mark_path_launch){
                                 CRF_PIECES(problem, pieces),
                                 .path_labels = segue_crf_rows(path->labels, seen, 1),
                                 .boundaries = segue_crf_rows(path->boundaries, seen, 1),
                                 .row_words = row_words,
                                 .piece_count = pieces.count,
                                 .labels = problem->labels,
                                 .durations = problem->durations,
                                 .input_row = seen.first,
                                 .site = site,
                             });
}

static void score_window(crf_problem *problem, crf_window window, segue_span row_words,
                         crf_path_scores scores)
{
    crf_inputs inputs = segue_crf_inputs(problem, window);
    segue_span table = problem->by_duration ? segue_tensor_span(problem->given.transition) : (segue_span){0};
    uint64_t step = problem->work.device->limits.binding_bytes / 4 * 4;
    for (uint64_t offset = 0; offset < most(table.bytes, 1); offset += step) {
        segue_span part = segue_span_slice(table, offset, step);
        crf_pieces pieces = segue_crf_pieces(problem, window, UINT32_MAX);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
            launch_crf_score_path(&problem->work, segue_crf_grid(problem, pieces.count, scores.parts, 1),
                                  &(crf_score_path_launch){
                                      CRF_PIECES(problem, pieces),
                                      .emission = inputs.emission,
                                      .start = inputs.start,
                                      .end = inputs.end,
                                      .transition = part,
                                      .row_words = row_words,
                                      .path_scores = scores.sums,
                                      .labels = problem->labels,
                                      .durations = problem->durations,
                                      .has_start = problem->given.start != NULL,
                                      .has_end = problem->given.end != NULL,
                                      .by_duration = problem->by_duration,
                                      .first_transition = offset / 4,
                                      .transition_count = part.bytes / 4,
                                      .unit = problem->unit,
                                  });
    }
}

crf_path_scores segue_crf_score_path(crf_problem *problem, const segue_semicrf_segmentation *path)
{
    crf_path_scores scores = {.parts = segue_crf_sum_parts(problem)};
    scores.sums = segue_crf_bound_scratch(problem, UINT64_C(8) * problem->sequences * scores.parts,
                                          "the segmentation's scores");
    segue_work_fill(&problem->work, scores.sums, 0);

    const uint64_t row_bytes = UINT64_C(4) * ROW_WORDS;
    uint64_t seen_rows = problem->work.device->limits.binding_bytes / 4;
    uint64_t margin = problem->durations + 1;
    crf_windows windows = segue_crf_windows(
        problem, (crf_row_needs){.bound_bytes = row_bytes,
                                 .working_bytes = row_bytes,
                                 .most_rows = between(seen_rows - least(margin, seen_rows), 1, 4 * MEBIBYTE / row_bytes)});
    segue_span row_words = segue_work_scratch(&problem->work, windows.rows * row_bytes, "the segmentation's rows");
    for (uint32_t i = 0; i < windows.count; ++i) {
        crf_window window = segue_crf_window(problem, &windows, i);
        segue_crf_mark_path(problem, path, window, row_words);
        score_window(problem, window, row_words, scores);
    }
    return scores;
}
