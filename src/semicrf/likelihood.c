/* The calls that sum over segmentations, or score a given one. */
#include "crf_check_rows.kernel.h"
#include "gradients.h"
#include "path.h"

segue_status segue_semicrf_logz(segue_context *context, const segue_semicrf *model, segue_tensor *log_z)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_require(&problem, log_z, "log_z");
    segue_crf_check_totals(&problem, log_z, "log_z");
    segue_crf_load(&problem, NULL, BITS_PER_NAT);
    segue_crf_scan_for_totals(&problem);
    segue_crf_write_scan_totals(&problem, FORWARD, log_z);
    return segue_work_end(&problem.work);
}

segue_status segue_semicrf_marginals(segue_context *context, const segue_semicrf *model,
                                     const segue_tensor *weights, segue_tensor *log_z,
                                     const segue_semicrf_gradients *gradients)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_require(&problem, gradients, "gradients");
    segue_crf_check_input(&problem, weights, "weights", SEGUE_FLOAT32, segue_crf_sequence_shape(&problem));
    segue_crf_check_totals(&problem, log_z, "log_z");
    segue_crf_check_gradients(&problem, gradients);
    segue_crf_load(&problem, weights, BITS_PER_NAT);
    if (crf_ok(&problem))
        segue_crf_find_gradients(&problem, NULL, gradients);
    segue_crf_write_scan_totals(&problem, FORWARD, log_z);
    return segue_work_end(&problem.work);
}

static void check_rows(crf_problem *problem, const segue_tensor *scores, uint32_t site)
{
    crf_windows windows = segue_crf_windows(problem, (crf_row_needs){0});
    for (uint32_t i = 0; scores && i < windows.count; ++i) {
        crf_window window = segue_crf_window(problem, &windows, i);
        crf_pieces pieces = segue_crf_pieces(problem, window, 4096 / problem->labels);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
            launch_crf_check_rows(&problem->work, segue_crf_grid(problem, pieces.count, 1, 1),
                                  &(crf_check_rows_launch){
                                      CRF_PIECES(problem, pieces),
                                      .scores = segue_crf_rows(scores, window, problem->labels),
                                      .labels = problem->labels,
                                      .site = site,
                                  });
    }
}

/* A scan checks every score as it reads it; without one, a bad score off the path would pass. */
static void check_all_scores(crf_problem *problem)
{
    check_rows(problem, problem->given.emission, problem->emission_site);
    check_rows(problem, problem->given.start, problem->start_site);
    check_rows(problem, problem->given.end, problem->end_site);
    if (problem->by_duration && crf_ok(problem))
        segue_crf_check_dense(problem);
}

segue_status segue_semicrf_score(segue_context *context, const segue_semicrf *model,
                                 const segue_semicrf_segmentation *segmentation, segue_tensor *score)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_check_path(&problem, segmentation);
    segue_crf_require(&problem, score, "score");
    segue_crf_check_totals(&problem, score, "score");
    segue_crf_load(&problem, NULL, 1.0F);
    check_all_scores(&problem);
    segue_crf_write_path_totals(&problem, segue_crf_score_path(&problem, segmentation), false, score);
    return segue_work_end(&problem.work);
}

segue_status segue_semicrf_loss(segue_context *context, const segue_semicrf *model,
                                const segue_semicrf_segmentation *segmentation,
                                const segue_tensor *weights, segue_tensor *loss,
                                const segue_semicrf_gradients *gradients)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_check_path(&problem, segmentation);
    segue_crf_check_input(&problem, weights, "weights", SEGUE_FLOAT32, segue_crf_sequence_shape(&problem));
    segue_crf_check_totals(&problem, loss, "loss");
    if (gradients)
        segue_crf_check_gradients(&problem, gradients);
    else
        segue_crf_require(&problem, loss, "without gradients, loss");
    segue_crf_load(&problem, weights, BITS_PER_NAT);
    crf_path_scores scores = segue_crf_score_path(&problem, segmentation);
    if (gradients && crf_ok(&problem))
        segue_crf_find_gradients(&problem, segmentation, gradients);
    else
        segue_crf_scan_for_totals(&problem);
    segue_crf_write_path_totals(&problem, scores, true, loss);
    return segue_work_end(&problem.work);
}
