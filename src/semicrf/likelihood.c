/* The calls that sum over segmentations, or score a given one. */
#include "crf_check_rows.kernel.h"
#include "gradients.h"
#include "path.h"

segue_status segue_semicrf_logz(segue_context *context, const segue_semicrf *model,
                                segue_tensor *log_z)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_require(&problem.work, log_z, "log_z");
    segue_crf_check_totals(&problem, log_z, "log_z");
    segue_crf_load(&problem, NULL, BITS_PER_NAT);
    crf_scan scan;
    segue_crf_scan_begin(&scan, &problem, KEEP_NOTHING, (crf_needs){0});
    segue_crf_scan_all(&scan);
    segue_crf_write_scan_totals(&problem, FORWARD, log_z);
    return segue_work_end(&problem.work);
}

static void check_weighted(crf_problem *problem, const segue_tensor *weights,
                           const segue_tensor *totals, const char *totals_name,
                           const segue_semicrf_gradients *gradients)
{
    segue_crf_check(problem, weights, "weights", SEGUE_INPUT, SEGUE_FLOAT32,
                    segue_crf_sequence_shape(problem));
    segue_crf_check_totals(problem, totals, totals_name);
    segue_crf_check_gradients(problem, gradients);
}

segue_status segue_semicrf_marginals(segue_context *context, const segue_semicrf *model,
                                     const segue_tensor *weights, segue_tensor *log_z,
                                     const segue_semicrf_gradients *gradients)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_require(&problem.work, gradients, "gradients");
    check_weighted(&problem, weights, log_z, "log_z", gradients);
    segue_crf_load(&problem, weights, BITS_PER_NAT);
    if (crf_ok(&problem)) {
        crf_gradients sums;
        segue_crf_gradients_begin(&sums, &problem, gradients, 1);
        segue_crf_gradients_add(&sums, NULL);
        segue_crf_gradients_end(&sums);
    }
    segue_crf_write_scan_totals(&problem, FORWARD, log_z);
    return segue_work_end(&problem.work);
}

static void check_rows(crf_problem *problem, const segue_tensor *scores, uint32_t site)
{
    for (uint32_t i = 0; scores && i < problem->windows.count; ++i) {
        crf_window window = segue_crf_window(problem, i);
        crf_pieces pieces = segue_crf_pieces(problem, window, 4096 / problem->labels);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
            launch_crf_check_rows(&problem->work,
                                  segue_crf_piece_grid(problem, &pieces, 1, crf_row_bytes(problem)),
                                  &(crf_check_rows_launch){
                                      CRF_PIECES(problem, pieces),
                                      .scores = segue_crf_read_rows(problem, scores, window),
                                      .labels = problem->labels,
                                      .site = site,
                                  });
    }
}

/* A scan checks every score as it reads it; without one, a bad score off the path would pass. */
static void check_all_scores(crf_problem *problem)
{
    segue_crf_locate_sequences(problem);
    check_rows(problem, problem->given.emission, problem->emission_site);
    check_rows(problem, problem->given.start, problem->start_site);
    check_rows(problem, problem->given.end, problem->end_site);
    if (problem->by_duration && crf_ok(problem))
        segue_crf_check_dense(problem);
}

segue_status segue_semicrf_score(segue_context *context, const segue_semicrf *model,
                                 const segue_semicrf_segmentation *segmentation,
                                 segue_tensor *score)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_check_path(&problem, segmentation);
    segue_require(&problem.work, score, "score");
    segue_crf_check_totals(&problem, score, "score");
    segue_crf_load(&problem, NULL, 1.0F);
    crf_sums sums = segue_crf_sums(&problem, segue_crf_sum_parts(&problem));
    segue_crf_plan_windows(&problem, segue_crf_path_needs());
    check_all_scores(&problem);
    segue_crf_score_path(&problem, segmentation, (segue_span){0}, sums);
    segue_crf_write_sums(&problem, sums, false, score);
    return segue_work_end(&problem.work);
}

static void load_for_loss(crf_problem *problem, const segue_tensor *weights, segue_tensor *loss,
                          const segue_semicrf_gradients *gradients)
{
    check_weighted(problem, weights, loss, "loss", gradients);
    if (!gradients)
        segue_require(&problem->work, loss, "without gradients, loss");
    segue_crf_load(problem, weights, BITS_PER_NAT);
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
    load_for_loss(&problem, weights, loss, gradients);
    crf_sums scores = segue_crf_sums(&problem, segue_crf_sum_parts(&problem));
    if (gradients) {
        crf_gradients sums;
        segue_crf_gradients_begin(&sums, &problem, gradients, 1);
        segue_crf_score_path(&problem, segmentation, sums.weighing.row_words, scores);
        segue_crf_gradients_add(&sums, segmentation);
        segue_crf_gradients_end(&sums);
    } else {
        crf_scan scan;
        segue_crf_scan_begin(&scan, &problem, KEEP_NOTHING, segue_crf_path_needs());
        segue_crf_score_path(&problem, segmentation, (segue_span){0}, scores);
        segue_crf_scan_all(&scan);
    }
    segue_crf_write_sums(&problem, scores, true, loss);
    return segue_work_end(&problem.work);
}

segue_status segue_semicrf_partial_loss(segue_context *context, const segue_semicrf *model,
                                        const segue_semicrf_constraints *known,
                                        const segue_tensor *weights, segue_tensor *loss,
                                        const segue_semicrf_gradients *gradients)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_require(&problem.work, known, "known");
    segue_crf_check_constraints(&problem, known);
    load_for_loss(&problem, weights, loss, gradients);
    crf_sums fitting = segue_crf_sums(&problem, 1);
    crf_gradients sums;
    if (gradients)
        segue_crf_gradients_begin(&sums, &problem, gradients, 2);
    else
        segue_crf_scan_begin(&sums.weighing.scan, &problem, KEEP_NOTHING, (crf_needs){0});

    /* The constrained pass goes first, as it decides which sequences count. */
    for (int pass = 0; pass < 2; ++pass) {
        problem.known = pass == 0 ? known : NULL;
        segue_crf_turn_weights(&problem, pass == 0 ? (segue_span){0} : fitting.span);
        if (gradients)
            segue_crf_gradients_add(&sums, NULL);
        else
            segue_crf_scan_all(&sums.weighing.scan);
    }
    if (gradients)
        segue_crf_gradients_end(&sums);
    segue_crf_write_sums(&problem, fitting, true, loss);
    return segue_work_end(&problem.work);
}
