/* A segmentation is a chain of choices: of a length, given a start, and of a label, given an end.
 * Its entropy is the sum of theirs, each weighted by how likely it is to come up. No term is
 * negative and none holds a score, so large scores and long sequences cost no accuracy. */
#include "crf_add_entropy.kernel.h"
#include "crf_boundaries.kernel.h"
#include "crf_end_entropies.kernel.h"
#include "model.h"
#include "weighing.h"

#include <segue/uncertainty.h>

static void add_entropy(crf_counted counted)
{
    crf_problem *problem = counted.weighing->problem;
    const crf_sums *sums = counted.user;
    launch_crf_add_entropy(
        &problem->work,
        segue_crf_grid(problem, counted.pieces->count, 1,
                       crf_row_bytes(problem) * counted.pieces->count * counted.passes),
        &(crf_add_entropy_launch){
            CRF_PIECES(problem, *counted.pieces),
            .terms = counted.weighing->counts,
            .sums = sums->span,
            .width = counted.passes * problem->labels,
        });
}

static void sum_boundaries(crf_problem *problem, crf_window window, segue_span starts,
                           segue_tensor *output, crf_sums sums)
{
    uint32_t labels = problem->labels, parts = sums.parts / 2;
    segue_span boundaries = segue_crf_open_rows(problem, output, window, 0);
    uint64_t step = (uint64_t)parts * problem->threads *
                    (least(problem->work.loop_budget, 1U << 18) / (labels + 2) - 16);
    for (uint64_t first = window.first; first < window.last; first += step) {
        uint64_t done = first - window.first;
        crf_pieces pieces = segue_crf_pieces(
            problem, (crf_window){first, least(first + step, window.last)}, UINT32_MAX);
        while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
            launch_crf_boundaries(
                &problem->work,
                segue_crf_piece_grid(problem, &pieces, parts, 4 * crf_row_bytes(problem)),
                &(crf_boundaries_launch){
                    CRF_PIECES(problem, pieces),
                    .starts = segue_span_slice(starts, 4 * done * labels, starts.bytes),
                    .boundaries = segue_span_slice(boundaries, 4 * done, boundaries.bytes),
                    .sums = sums.span,
                    .labels = labels,
                    .wants_boundaries = output != NULL,
                });
    }
    segue_crf_close_rows(problem, output, window);
}

static void find_entropies(crf_problem *problem, const segue_semicrf_uncertainty *outputs)
{
    segue_work *work = &problem->work;
    segue_crf_check_totals(problem, outputs->log_z, "log_z");
    segue_crf_check_totals(problem, outputs->entropy, "entropy");
    segue_crf_check_totals(problem, outputs->boundary_entropy, "boundary_entropy");
    segue_crf_check_by_position(problem, outputs->boundaries, "boundaries", SEGUE_OUTPUT,
                                SEGUE_FLOAT32, segue_crf_position_shape(problem));
    segue_crf_load(problem, NULL, BITS_PER_NAT);
    crf_sums entropies = segue_crf_sums(problem, 1),
             boundary_entropies = segue_crf_sums(problem, 1);
    crf_sums boundary_sums = segue_crf_sums(problem, 2 * segue_crf_sum_parts(problem));

    uint64_t cell_bytes = UINT64_C(4) * problem->labels;
    uint64_t start_bytes = outputs->boundaries || outputs->boundary_entropy ? cell_bytes : 0;
    crf_weighing weighing;
    segue_crf_weighing_begin(&weighing, problem,
                             (crf_needs){.row_bytes = cell_bytes + start_bytes});
    segue_span marginals =
        segue_work_scratch(work, segue_crf_held_rows(problem) * cell_bytes, "the marginals");
    segue_span starts =
        segue_work_scratch(work, segue_crf_held_rows(problem) * start_bytes, "the marginals");
    while (segue_crf_scan_next(&weighing.scan)) {
        segue_crf_weigh_positions(&weighing, marginals, starts, (segue_span){0});
        segue_crf_sum_segments(&weighing, SUM_ENTROPY, add_entropy, &entropies);
        segue_crf_sum_transitions(&weighing, SUM_ENTROPY, add_entropy, &entropies);
        if (start_bytes)
            sum_boundaries(problem, weighing.scan.ready, starts, outputs->boundaries,
                           boundary_sums);
    }

    launch_crf_end_entropies(work, segue_crf_sequence_grid(problem, problem->sequences),
                             &(crf_end_entropies_launch){
                                 .boundary_sums = boundary_sums.span,
                                 .entropies = entropies.span,
                                 .boundary_entropies = boundary_entropies.span,
                                 .sequence_count = problem->sequences,
                                 .parts = boundary_sums.parts / 2,
                             });
    segue_crf_write_scan_totals(problem, FORWARD, outputs->log_z);
    segue_crf_write_sums(problem, entropies, false, outputs->entropy);
    segue_crf_write_sums(problem, boundary_entropies, false, outputs->boundary_entropy);
}

segue_status segue_semicrf_entropy(segue_context *context, const segue_semicrf *model,
                                   const segue_semicrf_uncertainty *uncertainty)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_require(&problem.work, uncertainty, "uncertainty");
    if (uncertainty)
        find_entropies(&problem, uncertainty);
    return segue_work_end(&problem.work);
}
