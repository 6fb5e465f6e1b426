/* From the scans' messages to marginals and expected counts, in parallel over time. */
#include "gradients.h"

#include "crf_add_counts.kernel.h"
#include "crf_positions.kernel.h"
#include "crf_segments.kernel.h"
#include "crf_transitions.kernel.h"

static uint32_t window_rows(const crf_weighing *weighing)
{
    return weighing->window.last - weighing->window.first;
}

static uint64_t fit_in_a_launch(double seconds_each)
{
    return between((uint64_t)(CRF_LAUNCH_SECONDS / seconds_each), 1, MAX_GROUPS);
}

/* kernels/crf_segments.kernel says what the passes are. */
static uint32_t pass_count(const crf_problem *problem)
{
    return problem->by_duration && problem->durations > 1 ? problem->labels + 2 : 1;
}

/* How many passes from `pass` on can share a launch, if no more than `limit`. */
static uint32_t passes_together(const crf_weighing *weighing, uint32_t pass, uint64_t limit)
{
    return pass == 0 ? 1 : between(limit, 1, segue_crf_dense_run(weighing->problem, weighing->dense, pass - 1));
}

static uint64_t most_pieces(const crf_problem *problem, const crf_sum_geometry *geometry, uint32_t passes)
{
    return least(fit_in_a_launch(geometry->piece_seconds * passes), (uint64_t)MAX_GROUPS * geometry->teams.count / problem->labels);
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
    launch_crf_segments(
        &problem->work, grid,
        &(crf_segments_launch){
            CRF_PIECES(problem, *pieces),
            .messages = weighing->messages,
            .emission = weighing->inputs.emission,
            .start = weighing->inputs.start,
            .end = weighing->inputs.end,
            .table = launch.first_pass ? segue_crf_dense_rows(problem, weighing->dense, MIRRORED, launch.first_pass - 1) : (segue_span){0},
            .results = launch.results,
            .extra = launch.extra,
            .piece_count = pieces->count,
            .input_row = weighing->inputs.first_row,
            .has_start = problem->given.start != NULL,
            .has_end = problem->given.end != NULL,
            .has_extra = launch.has_extra,
            .first_pass = launch.first_pass,
            .passes = launch.passes,
            .table_ages = weighing->dense->ages,
            CRF_TEAMS(geometry->teams),
            .LABELS = problem->labels,
            .DURATIONS = problem->durations,
            .COUNTS = launch.COUNTS,
            .DENSE = problem->by_duration,
            .HAS_TAIL = problem->has_tail,
        });
}

static void find_marginals(const crf_weighing *weighing, segue_span short_starts)
{
    crf_problem *problem = weighing->problem;
    crf_sum_geometry geometry = segue_crf_segments_geometry(problem, window_rows(weighing), false);
    uint64_t steps = least(geometry.piece_rows + 2 * (uint64_t)problem->durations, problem->max_length) + 8;
    /* A team runs its passes one after another, at about a microsecond a step. */
    uint64_t limit = least(problem->work.loop_budget / steps, fit_in_a_launch(1e-6 * (double)steps));
    for (uint32_t pass = 0, passes; pass < pass_count(problem); pass += passes) {
        passes = passes_together(weighing, pass, limit);
        crf_pieces pieces = segue_crf_pieces(problem, weighing->window, geometry.piece_rows);
        while (segue_crf_next_pieces(problem, &pieces, most_pieces(problem, &geometry, passes)))
            launch_segments(weighing, &geometry, &pieces, 1,
                            (crf_segments_launch){.results = weighing->marginals,
                                                  .extra = short_starts,
                                                  .has_extra = short_starts.bytes > 0,
                                                  .first_pass = pass,
                                                  .passes = passes});
    }
}

void segue_crf_weigh_positions(const crf_weighing *weighing)
{
    static const char *const problems[] = {
        "has scores around it that are too large for float32 to weigh against each other"};
    crf_problem *problem = weighing->problem;
    const segue_semicrf_gradients *gradients = weighing->gradients;
    segue_span starts = segue_crf_rows(gradients->start, weighing->window, problem->labels);
    find_marginals(weighing, problem->by_duration ? starts : (segue_span){0});

    uint32_t site = segue_work_watch(&problem->work, "emission", segue_crf_position_shape(problem), problems, 1);
    crf_pieces pieces = segue_crf_pieces(problem, weighing->window, between(2048 / problem->labels, 8, NORMALISED_ROWS));
    while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
        launch_crf_positions(&problem->work, segue_crf_grid(problem, pieces.count, 1, 1),
                             &(crf_positions_launch){
                                 CRF_PIECES(problem, pieces),
                                 .messages = weighing->messages,
                                 .marginals = weighing->marginals,
                                 .starts = starts,
                                 .ends = segue_crf_rows(gradients->end, weighing->window, problem->labels),
                                 .row_words = weighing->row_words,
                                 .labels = problem->labels,
                                 .input_row = weighing->inputs.first_row,
                                 .wants_starts = gradients->start != NULL,
                                 .wants_ends = gradients->end != NULL,
                                 .adds_to_starts = gradients->start && problem->by_duration,
                                 .has_path = weighing->has_path,
                                 .site = site,
                             });
}

/* `launch` describes the counts, which begin at `first_word`, and their place in `target`. */
static void add_counts(const crf_weighing *weighing, uint64_t first_word, crf_add_counts_launch launch, segue_tensor *target)
{
    crf_problem *problem = weighing->problem;
    segue_span whole = segue_tensor_span(target);
    uint64_t step = problem->work.device->limits.binding_bytes / 4 * 4;
    launch.counts = segue_span_slice(weighing->counts, 4 * first_word, weighing->counts.bytes);
    launch.labels = problem->labels;
    launch.width = divide_up(problem->threads, least(power_of_two_above(divide_up(launch.piece_count, 8)), 16));
    uint64_t entries = (uint64_t)launch.planes * launch.rows * problem->labels;
    for (uint64_t offset = 0; offset < whole.bytes; offset += step) {
        launch.target = segue_span_slice(whole, offset, step);
        launch.target_count = launch.target.bytes / 4;
        launch_crf_add_counts(&problem->work, segue_crf_grid(problem, least(divide_up(entries, launch.width), MAX_GROUPS), 1, 1), &launch);
        launch.target_first -= launch.target_count;
    }
}

static void add_segment_counts(const crf_weighing *weighing, uint32_t pieces, uint32_t pass, uint32_t passes)
{
    const crf_problem *problem = weighing->problem;
    const segue_semicrf_gradients *gradients = weighing->gradients;
    uint32_t labels = problem->labels, durations = problem->durations;
    uint32_t record = COUNT_ROWS(durations) * labels;
    crf_add_counts_launch all = {.rows = durations, .planes = 1, .piece_count = pieces * passes, .piece_stride = record, .row_stride = labels};
    add_counts(weighing, 0, all, gradients->duration);
    all.rows = 1;
    add_counts(weighing, (uint64_t)(durations + COUNT_TAIL) * labels, all, gradients->tail);
    add_counts(weighing, (uint64_t)(durations + COUNT_INITIAL) * labels, all, gradients->initial);
    add_counts(weighing, (uint64_t)(durations + COUNT_FINAL) * labels, all, gradients->final);
    if (pass > 0)
        add_counts(weighing, 0,
                   (crf_add_counts_launch){
                       .rows = durations - 1,
                       .planes = least(passes, labels + 1 - pass),
                       .plane_stride = record,
                       .piece_count = pieces,
                       .piece_stride = passes * record,
                       .target_first = (pass - 1) * labels,
                       .row_stride = labels * labels,
                   },
                   gradients->transition);
}

void segue_crf_count_segments(const crf_weighing *weighing)
{
    crf_problem *problem = weighing->problem;
    const segue_semicrf_gradients *wanted = weighing->gradients;
    if (!wanted->duration && !wanted->tail && !wanted->initial && !wanted->final &&
        !(wanted->transition && problem->by_duration))
        return;
    crf_sum_geometry geometry = segue_crf_segments_geometry(problem, window_rows(weighing), true);
    uint64_t records = weighing->counts.bytes / 4 / COUNT_ROWS(problem->durations) / problem->labels;
    records = least(records, 1U << 16); /* bounds the loop that adds them up */
    for (uint32_t pass = 0, passes; pass < pass_count(problem); pass += passes) {
        passes = passes_together(weighing, pass, least(records, fit_in_a_launch(geometry.piece_seconds)));
        crf_pieces pieces = segue_crf_pieces(problem, weighing->window, geometry.piece_rows);
        while (segue_crf_next_pieces(problem, &pieces, least(records / passes, most_pieces(problem, &geometry, passes)))) {
            launch_segments(weighing, &geometry, &pieces, passes,
                            (crf_segments_launch){.results = weighing->counts,
                                                  .extra = weighing->row_words,
                                                  .has_extra = weighing->has_path,
                                                  .first_pass = pass,
                                                  .passes = 1,
                                                  .COUNTS = true});
            add_segment_counts(weighing, pieces.count, pass, passes);
        }
    }
}

void segue_crf_count_transitions(const crf_weighing *weighing)
{
    crf_problem *problem = weighing->problem;
    if (!weighing->gradients->transition)
        return;
    uint32_t labels = problem->labels, age = problem->by_duration ? problem->durations - 1 : 0;
    crf_sum_geometry geometry = segue_crf_transitions_geometry(problem, window_rows(weighing));
    uint64_t limit = least(weighing->counts.bytes / 4 / labels / labels, fit_in_a_launch(geometry.piece_seconds));
    crf_pieces pieces = segue_crf_pieces(problem, weighing->window, geometry.piece_rows);
    while (segue_crf_next_pieces(problem, &pieces, limit)) {
        segue_grid grid = {geometry.teams.threads,
                           {pieces.count, divide_up(labels, geometry.teams.count)},
                           .seconds = geometry.piece_seconds * pieces.count};
        launch_crf_transitions(&problem->work, grid,
                               &(crf_transitions_launch){
                                   CRF_PIECES(problem, pieces),
                                   .messages = weighing->messages,
                                   .start = weighing->inputs.start,
                                   .end = weighing->inputs.end,
                                   .row_words = weighing->row_words,
                                   .counts = weighing->counts,
                                   .input_row = weighing->inputs.first_row,
                                   .has_start = problem->given.start != NULL,
                                   .has_end = problem->given.end != NULL,
                                   .has_path = weighing->has_path,
                                   .least_age = age,
                                   CRF_TEAMS(geometry.teams),
                                   .LABELS = labels,
                                   .BLOCK = geometry.block,
                               });
        add_counts(weighing, 0,
                   (crf_add_counts_launch){
                       .rows = labels,
                       .planes = 1,
                       .piece_count = pieces.count,
                       .piece_stride = labels * labels,
                       .target_first = age * labels * labels,
                       .row_stride = labels,
                   },
                   weighing->gradients->transition);
    }
}
