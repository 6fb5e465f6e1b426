#include "path.h"

#include "crf_mark_path.kernel.h"
#include "crf_score_path.kernel.h"
#include "inputs.h"

/* Each thread that marks has a line of the cache to itself in every array. */
enum { SCATTERED_ROW_BYTES = 128, MARKED_ROWS = 1 << 23 /* in one launch */ };

void segue_crf_check_path(crf_problem *problem, const segue_semicrf_segmentation *path)
{
    segue_require(&problem->work, path, "segmentation");
    if (!path)
        return;
    segue_shape shape = segue_crf_position_shape(problem);
    segue_require(&problem->work, path->labels, "the segmentation's labels");
    segue_require(&problem->work, path->boundaries, "the segmentation's boundaries");
    segue_crf_check_by_position(problem, path->labels, "labels", SEGUE_INPUT, SEGUE_INT32, shape);
    segue_crf_check_by_position(problem, path->boundaries, "boundaries", SEGUE_INPUT, SEGUE_INT32,
                                shape);
}

void segue_crf_mark_path(crf_problem *problem, const segue_semicrf_segmentation *path,
                         crf_window window, segue_span row_words)
{
    static const char *const problems[] = {"is not a label from 0 to C - 1"};
    uint32_t site =
        segue_work_watch(&problem->work, "labels", segue_crf_position_shape(problem), problems, 1);
    crf_window seen = {most(window.first, 1) - 1,
                       least((uint64_t)window.last + problem->durations, problem->rows)};
    crf_pieces pieces = segue_crf_pieces(problem, window, 8 + problem->durations / 16);
    uint64_t limit =
        least((uint64_t)MAX_GROUPS * problem->threads, MARKED_ROWS / most(pieces.rows, 1));
    while (segue_crf_next_pieces(problem, &pieces, limit))
        launch_crf_mark_path(
            &problem->work,
            segue_crf_strided_grid(problem, pieces.count, SCATTERED_ROW_BYTES * pieces.rows),
            &(crf_mark_path_launch){
                CRF_PIECES(problem, pieces),
                .path_labels = segue_crf_read_rows(problem, path->labels, seen),
                .boundaries = segue_crf_read_rows(problem, path->boundaries, seen),
                .row_words = row_words,
                .piece_count = pieces.count,
                .labels = problem->labels,
                .durations = problem->durations,
                .input_row = seen.first,
                .site = site,
            });
}

static void score_window(crf_problem *problem, crf_window window, segue_span row_words,
                         crf_sums sums)
{
    crf_inputs inputs = segue_crf_inputs(problem, window);
    segue_span table =
        problem->by_duration ? segue_tensor_span(problem->given.transition) : (segue_span){0};
    uint64_t step = round_down(problem->work.device->limits.binding_bytes, 4);
    for (uint64_t offset = 0; offset < most(table.bytes, 1); offset += step) {
        segue_span part = segue_span_slice(table, offset, step);
        crf_pieces pieces = segue_crf_pieces(problem, window, UINT32_MAX);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
            launch_crf_score_path(
                &problem->work,
                segue_crf_piece_grid(problem, &pieces, sums.parts,
                                     least(2 * crf_row_bytes(problem), SCATTERED_ROW_BYTES) +
                                         sizeof(uint32_t) * ROW_WORDS),
                &(crf_score_path_launch){
                    CRF_PIECES(problem, pieces),
                    CRF_INPUTS(inputs),
                    .transition = part,
                    .row_words = row_words,
                    .path_scores = sums.span,
                    .labels = problem->labels,
                    .durations = problem->durations,

                    .by_duration = problem->by_duration,
                    .first_transition = offset / 4,
                    .transition_count = part.bytes / 4,
                    .unit = problem->unit,
                });
    }
}

crf_needs segue_crf_path_needs(void)
{
    return (crf_needs){.bound_bytes = UINT64_C(4) * ROW_WORDS,
                       .row_bytes = UINT64_C(4) * ROW_WORDS};
}

void segue_crf_score_path(crf_problem *problem, const segue_semicrf_segmentation *path,
                          segue_span row_words, crf_sums sums)
{
    segue_crf_locate_sequences(problem);
    if (!row_words.bytes)
        row_words = segue_work_scratch(&problem->work,
                                       problem->windows.rows * segue_crf_path_needs().row_bytes,
                                       "the segmentation's rows");
    uint64_t step = (uint64_t)sums.parts * problem->threads * 32768; /* bounds a thread's loop */
    for (uint32_t i = 0; i < problem->windows.count; ++i) {
        crf_window whole = segue_crf_window(problem, i);
        for (uint64_t first = whole.first; first < whole.last; first += step) {
            crf_window window = {first, least(first + step, whole.last)};
            segue_crf_mark_path(problem, path, window, row_words);
            score_window(problem, window, row_words, sums);
        }
        segue_crf_progress(problem, "segmentation", i + 1);
    }
}
