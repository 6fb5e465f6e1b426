#include "weighing.h"

#include "crf_positions.kernel.h"
#include "crf_segments.kernel.h"
#include "crf_transitions.kernel.h"
#include "geometry/cost.h"

#include <math.h>

static uint64_t counts_bytes(const crf_problem *problem)
{
    uint64_t piece =
        UINT64_C(4) * problem->labels * most(COUNT_ROWS(problem->durations), problem->labels);
    uint64_t pieces = (problem->sequences + problem->rows / 8) *
                      (problem->by_duration ? problem->labels + UINT64_C(1) : 1);
    uint64_t usual = least(16 * MEBIBYTE, problem->work.device->limits.binding_bytes);
    return piece * between(segue_crf_allowance(problem, usual, 16) / most(piece, 1), 1, pieces);
}

void segue_crf_weighing_begin(crf_weighing *weighing, crf_problem *problem, crf_needs needs)
{
    const uint64_t word_bytes = UINT64_C(4) * ROW_WORDS;
    *weighing = (crf_weighing){.problem = problem};
    weighing->counts =
        segue_crf_bound_scratch(problem, counts_bytes(problem), "the expected counts");
    needs.row_bytes += word_bytes;
    segue_crf_scan_begin(&weighing->scan, problem, KEEP_MESSAGES, needs);
    weighing->row_words = segue_work_scratch(
        &problem->work, segue_crf_held_rows(problem) * word_bytes, "the rows' normalisers");
}

/* kernels/crf_segments.kernel says what the passes are. */
static uint32_t pass_count(const crf_problem *problem)
{
    return problem->by_duration && problem->durations > 1 ? problem->labels + 2 : 1;
}

/* How many passes from `pass` on can share a launch, if no more than `limit`. */
static uint32_t passes_together(const crf_weighing *weighing, uint32_t pass, uint64_t limit)
{
    return pass == 0
               ? 1
               : between(limit, 1,
                         segue_crf_dense_run(weighing->problem, &weighing->scan.dense, pass - 1));
}

static uint64_t most_pieces(const crf_problem *problem, const crf_sum_geometry *geometry,
                            uint32_t passes)
{
    return least(segue_work_fit_in_a_launch(&problem->work, geometry->piece_seconds * passes),
                 (uint64_t)MAX_GROUPS * geometry->teams.count / problem->labels);
}

/* `launch` comes with its outputs and passes, and `depth` is the number of workgroups along y. */
static void launch_segments(const crf_weighing *weighing, const crf_sum_geometry *geometry,
                            const crf_pieces *pieces, uint32_t depth, crf_segments_launch launch)
{
    crf_problem *problem = weighing->problem;
    uint64_t teams = (uint64_t)pieces->count * problem->labels;
    segue_grid grid = {geometry->teams.threads,
                       {divide_up(teams, geometry->teams.count), depth},
                       .seconds = geometry->piece_seconds * pieces->count * depth * launch.passes};
    launch_crf_segments(&problem->work, grid,
                        &(crf_segments_launch){
                            CRF_PIECES(problem, *pieces),
                            .messages = weighing->scan.kept,
                            CRF_INPUTS(weighing->scan.inputs),
                            .table = launch.first_pass
                                         ? segue_crf_dense_rows(problem, &weighing->scan.dense,
                                                                MIRRORED, launch.first_pass - 1)
                                         : (segue_span){0},
                            .results = launch.results,
                            .extra = launch.extra,
                            .piece_count = pieces->count,
                            .has_extra = launch.has_extra,
                            .first_pass = launch.first_pass,
                            .passes = launch.passes,
                            .table_ages = weighing->scan.dense.ages,
                            CRF_TEAMS(geometry->teams),
                            .LABELS = problem->labels,
                            .DURATIONS = problem->durations,
                            .SUM = launch.SUM,
                            .DENSE = problem->by_duration,
                            .HAS_TAIL = problem->has_tail,
                        });
}

static void find_marginals(const crf_weighing *weighing, segue_span marginals,
                           segue_span short_starts)
{
    crf_problem *problem = weighing->problem;
    crf_sum_geometry geometry =
        segue_crf_segments_geometry(problem, weighing->scan.ready, SUM_MARGINALS, UINT32_MAX);
    uint64_t steps =
        least(geometry.piece_rows + 2 * (uint64_t)problem->durations, problem->max_length) + 8;
    /* A team runs its passes one after another, at a microsecond a step unless K is large. */
    double pass_seconds = fmax(1e-6, TERM_SECONDS * problem->durations) * (double)steps;
    uint64_t limit = least(problem->work.loop_budget / steps,
                           segue_work_fit_in_a_launch(&problem->work, pass_seconds));
    for (uint32_t pass = 0, passes; pass < pass_count(problem); pass += passes) {
        passes = passes_together(weighing, pass, limit);
        crf_pieces pieces = segue_crf_pieces(problem, weighing->scan.ready, geometry.piece_rows);
        while (segue_crf_next_pieces(problem, &pieces, most_pieces(problem, &geometry, passes)))
            launch_segments(weighing, &geometry, &pieces, 1,
                            (crf_segments_launch){.results = marginals,
                                                  .extra = short_starts,
                                                  .has_extra = short_starts.bytes > 0,
                                                  .first_pass = pass,
                                                  .passes = passes});
    }
}

void segue_crf_weigh_positions(const crf_weighing *weighing, segue_span marginals,
                               segue_span starts, segue_span ends)
{
    static const char *const problems[] = {
        "has scores around it that are too large for float32 to weigh against each other"};
    crf_problem *problem = weighing->problem;

    find_marginals(weighing, marginals, problem->by_duration ? starts : (segue_span){0});

    uint32_t site = segue_work_watch(&problem->work, "emission", segue_crf_position_shape(problem),
                                     problems, 1);
    crf_pieces pieces = segue_crf_pieces(problem, weighing->scan.ready,
                                         between(2048 / problem->labels, 8, NORMALISED_ROWS));
    while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
        launch_crf_positions(&problem->work,
                             segue_crf_piece_grid(problem, &pieces, 1, 12 * crf_row_bytes(problem)),
                             &(crf_positions_launch){
                                 CRF_PIECES(problem, pieces),
                                 .messages = weighing->scan.kept,
                                 .emission = weighing->scan.inputs.emission,
                                 .marginals = marginals,
                                 .starts = starts,
                                 .ends = ends,
                                 .row_words = weighing->row_words,
                                 .labels = problem->labels,
                                 .input_row = weighing->scan.inputs.first_row,
                                 .wants_starts = starts.bytes > 0,
                                 .wants_ends = ends.bytes > 0,
                                 .adds_to_starts = starts.bytes > 0 && problem->by_duration,
                                 .has_path = weighing->has_path,
                                 .site = site,
                             });
}

void segue_crf_sum_segments(const crf_weighing *weighing, uint32_t sum, crf_take_counts *take,
                            const void *user)
{
    crf_problem *problem = weighing->problem;

    uint64_t records =
        weighing->counts.bytes / 4 / COUNT_ROWS(problem->durations) / problem->labels;
    records = least(records, 1U << 16); /* bounds the loop that adds them up */
    crf_sum_geometry geometry =
        segue_crf_segments_geometry(problem, weighing->scan.ready, sum, records);
    for (uint32_t pass = 0, passes; pass < pass_count(problem); pass += passes) {
        passes = passes_together(
            weighing, pass,
            least(records, segue_work_fit_in_a_launch(&problem->work, geometry.piece_seconds)));
        crf_pieces pieces = segue_crf_pieces(problem, weighing->scan.ready, geometry.piece_rows);
        while (segue_crf_next_pieces(
            problem, &pieces, least(records / passes, most_pieces(problem, &geometry, passes)))) {
            launch_segments(weighing, &geometry, &pieces, passes,
                            (crf_segments_launch){.results = weighing->counts,
                                                  .extra = weighing->row_words,
                                                  .has_extra = weighing->has_path,
                                                  .first_pass = pass,
                                                  .passes = 1,
                                                  .SUM = sum});
            take((crf_counted){weighing, &pieces, pass, passes, user});
        }
    }
}

void segue_crf_sum_transitions(const crf_weighing *weighing, uint32_t sum, crf_take_counts *take,
                               const void *user)
{
    crf_problem *problem = weighing->problem;

    uint32_t labels = problem->labels, age = problem->by_duration ? problem->durations - 1 : 0;
    crf_sum_geometry geometry = segue_crf_transitions_geometry(problem, weighing->scan.ready);
    uint64_t limit = least(weighing->counts.bytes / 4 / labels / labels,
                           segue_work_fit_in_a_launch(&problem->work, geometry.piece_seconds));
    crf_pieces pieces = segue_crf_pieces(problem, weighing->scan.ready, geometry.piece_rows);
    while (segue_crf_next_pieces(problem, &pieces, limit)) {
        segue_grid grid = {geometry.teams.threads,
                           {pieces.count, divide_up(labels, geometry.teams.count)},
                           .seconds = geometry.piece_seconds * pieces.count};
        launch_crf_transitions(&problem->work, grid,
                               &(crf_transitions_launch){
                                   CRF_PIECES(problem, pieces),
                                   .messages = weighing->scan.kept,
                                   CRF_BOUNDARY_INPUTS(weighing->scan.inputs),
                                   .emission = weighing->scan.inputs.emission,
                                   .row_words = weighing->row_words,
                                   .counts = weighing->counts,
                                   .has_path = weighing->has_path,
                                   .least_age = age,
                                   CRF_TEAMS(geometry.teams),
                                   .LABELS = labels,
                                   .BLOCK = geometry.block,
                                   .SUM = sum,
                               });
        take((crf_counted){weighing, &pieces, 0, 1, user});
    }
}
