#include "scan_pass.h"

#include "crf_dense_scan.kernel.h"
#include "crf_scan.kernel.h"
#include "crf_seams.kernel.h"
#include "crf_settle.kernel.h"

#include <math.h>

enum { LAUNCHES_WORTH_A_WAIT = 256 };

/* What one launch takes of each of its jobs; see kernels/jobs.inc. */
typedef struct crf_leg {
    const crf_scan_geometry *geometry;
    uint32_t first_step, step_count, parity;
    uint32_t chunked, round, run_up, spacing;
    double step_seconds;
} crf_leg;

/* The arguments that scan_inputs.inc and jobs.inc declare. */
#define SCAN_INPUTS(pass, problem, leg)                                                            \
    CRF_PIECES(problem, (pass)->pieces), CRF_INPUTS((pass)->inputs),                               \
        CRF_TEAMS((leg).geometry->teams),                                                          \
        .kept = (pass)->kept, .states = (pass)->scan->states, .keeping = (pass)->kept.bytes > 0,   \
        .emission_site = (problem)->emission_site, .start_site = (problem)->start_site,            \
        .end_site = (problem)->end_site, .first_way = (pass)->first_way,                           \
        .slot_words = (pass)->scan->slot_words, .LABELS = (problem)->labels,                       \
        .DURATIONS = (problem)->durations, .KEEP = (pass)->scan->keep,                             \
        .stream_part = (problem)->stream_part, .HAS_BOUNDARIES = crf_has_boundaries(problem),      \
        .first_step = (leg).first_step, .step_count = (leg).step_count, .chunked = (leg).chunked,  \
        .round = (leg).round, .run_up = (leg).run_up, .spacing = (leg).spacing,                    \
        .piece_count = (pass)->pieces.count

static segue_grid scan_grid(const crf_scan_pass *pass, crf_leg leg, uint32_t teams)
{
    const crf_pieces *pieces = &pass->pieces;
    uint32_t jobs = leg.spacing > 1 ? pieces->sequence_count * divide_up(pieces->each, leg.spacing)
                                    : pieces->count;
    return (segue_grid){
        leg.geometry->teams.threads,
        {jobs, divide_up(teams, leg.geometry->teams.count), pass->ways},
        .seconds = leg.step_seconds * (double)least(leg.step_count + leg.run_up, pieces->longest),
    };
}

static void scan_dense_leg(const crf_scan_pass *pass, crf_leg leg)
{
    crf_problem *problem = pass->scan->problem;
    const crf_dense_table *table = &pass->scan->dense;
    for (uint32_t target = 0; target <= problem->labels; target += table->slab_targets) {
        uint32_t targets = segue_crf_dense_run(problem, table, target);
        launch_crf_dense_scan(
            &problem->work, scan_grid(pass, leg, targets),
            &(crf_dense_scan_launch){
                SCAN_INPUTS(pass, problem, leg),
                .table = segue_crf_dense_rows(problem, table, pass->first_way, target),
                .first_target = target,
                .target_count = targets,
                .ways = pass->ways,
            });
    }
}

static void scan_leg(const crf_scan_pass *pass, crf_leg leg)
{
    crf_problem *problem = pass->scan->problem;
    if (problem->by_duration) {
        scan_dense_leg(pass, leg);
        return;
    }
    launch_crf_scan(&problem->work, scan_grid(pass, leg, problem->labels),
                    &(crf_scan_launch){
                        SCAN_INPUTS(pass, problem, leg),
                        .MIX_LANES = leg.geometry->mix_lanes,
                        .HAS_TAIL = problem->has_tail,
                        .SPLIT = leg.geometry->split,
                        .LINKS_IN_MEMORY = leg.geometry->links_in_memory,
                        .BLOCK = leg.geometry->block,
                        .phase = pass->phase,
                        .parity = leg.parity,
                    });
}

static void scan_in_sequence(crf_scan_pass *pass)
{
    crf_problem *problem = pass->scan->problem;
    const crf_scan_geometry *geometry = &pass->scan->geometry;
    uint32_t steps = pass->pieces.longest;
    if (divide_up(steps, geometry->steps) * divide_up(pass->pieces.total, geometry->jobs) >
        LAUNCHES_WORTH_A_WAIT)
        steps = least(steps, segue_crf_find_longest(problem));
    /* These two ways of scanning take one more step to add up the labels. */
    steps += geometry->split || problem->by_duration;
    while (segue_crf_next_pieces(problem, &pass->pieces, geometry->jobs)) {
        crf_leg leg = {geometry, .step_count = geometry->steps,
                       .step_seconds = geometry->step_seconds};
        for (; leg.first_step < steps && crf_ok(problem); leg.first_step += geometry->steps) {
            scan_leg(pass, leg);
            leg.parity ^= 1U;
        }
    }
}

static void check_seams(const crf_scan_pass *pass, uint32_t round, uint32_t stretch)
{
    crf_problem *problem = pass->scan->problem;
    segue_grid grid = segue_crf_grid(problem, pass->pieces.count, 1, pass->scan->states.bytes);
    grid.groups[2] = pass->ways;
    if (grid.threads > 1 && pass->scan->slot_words > 32 * grid.threads)
        grid.threads = power_of_two_below(least(problem->work.device->limits.threads, 1024));
    launch_crf_seams(&problem->work, grid,
                     &(crf_seams_launch){
                         CRF_PIECES(problem, pass->pieces),
                         .states = pass->scan->states,
                         .labels = problem->labels,
                         .durations = problem->durations,
                         .slot_words = pass->scan->slot_words,
                         .piece_count = pass->pieces.count,
                         .round = round,
                         .stretch = stretch,
                         .first_way = pass->first_way,
                         .dense_ages = pass->scan->dense.ages,
                     });
}

/* Checks the seams, and reruns each stretch of chunks from its first broken one. */
static void repair(const crf_scan_pass *pass, uint32_t round, uint32_t stretch)
{
    const crf_scan *scan = pass->scan;
    crf_problem *problem = scan->problem;
    check_seams(pass, round, stretch);

    bool few_jobs = (uint64_t)stretch * 4 * problem->work.device->limits.compute_units >=
                    (uint64_t)pass->pieces.count * pass->ways;
    const crf_scan_geometry *geometry =
        stretch > 1 && few_jobs ? &scan->stretch_geometry : &scan->geometry;
    double step_seconds = fmax(scan->geometry.step_seconds / stretch, geometry->lone_step_seconds);
    uint64_t chunk = pass->pieces.rows, steps = stretch * chunk;
    uint64_t per_launch = most(
        round_down(segue_crf_steps_in_a_launch(problem, step_seconds, geometry->step_loops), chunk),
        chunk);
    crf_leg leg = {geometry, .chunked = true, .round = round, .step_seconds = step_seconds};
    /* Idle workgroups between them would crowd the busy ones onto a few compute units. */
    leg.spacing = pass->pieces.each ? stretch : 1;
    for (uint64_t first = 0; first < steps; first += per_launch) {
        leg.first_step = first;
        leg.step_count = least(per_launch, steps - first);
        scan_leg(pass, leg);
    }
}

/* The host cannot know which seams will break without waiting, so it queues every round, and those
 * with nothing to do return at once. Each rerun lengthens a chunk's run-up by its predecessor.
 * Longer stretches then catch the slow cases, and the last round is the sequential scan. */
static void scan_in_chunks(crf_scan_pass *pass)
{
    crf_problem *problem = pass->scan->problem;
    const crf_scan_geometry *geometry = &pass->scan->geometry;
    crf_pieces *pieces = &pass->pieces;
    segue_crf_next_pieces(problem, pieces, pieces->total);
    scan_leg(pass, (crf_leg){geometry, .step_count = pieces->rows, .chunked = true,
                             .run_up = geometry->run_up, .step_seconds = geometry->step_seconds});

    uint32_t chunks = divide_up(pieces->longest, pieces->rows), round = 0;
    for (uint32_t i = 0;
         i < (geometry->forgets_slowly ? least(chunks / 6, 12) : least(chunks / 12, 2)); ++i)
        repair(pass, ++round, 1);
    /* Two lengths, so that the stretches end in different places. */
    for (uint32_t stretch = 4; stretch <= chunks / 12;
         stretch *= geometry->forgets_slowly ? 3 : 8) {
        repair(pass, ++round, stretch);
        repair(pass, ++round, stretch + 1);
    }
    repair(pass, ++round, chunks);

    bool has_messages = KEEPS_MESSAGES(pass->scan->keep) && pass->kept.bytes > 0;
    uint64_t parts = has_messages ? divide_up((uint64_t)pieces->rows * problem->labels,
                                              UINT64_C(16) * problem->threads)
                                  : 1;
    segue_grid grid =
        segue_crf_grid(problem, pieces->count, parts, has_messages ? 2 * pass->kept.bytes : 0);
    grid.groups[2] = pass->ways;
    launch_crf_settle(&problem->work, grid,
                      &(crf_settle_launch){
                          CRF_PIECES(problem, *pieces),
                          .states = pass->scan->states,
                          .messages = has_messages ? pass->kept : (segue_span){0},
                          .labels = problem->labels,
                          .durations = problem->durations,
                          .dense_ages = pass->scan->dense.ages,
                          .slot_words = pass->scan->slot_words,
                          .first_way = pass->first_way,
                          .piece_count = pieces->count,
                          .has_messages = has_messages,
                          .kept_row = pass->inputs.first_row,
                          .chunk_counts = segue_tensor_span(problem->given.options.chunk_counts),
                          .has_counts = problem->given.options.chunk_counts != NULL,
                      });
}

void segue_crf_run_pass(crf_scan_pass pass, crf_window window)
{
    uint32_t chunk_rows = pass.scan->geometry.chunk_rows;
    pass.pieces =
        segue_crf_pieces(pass.scan->problem, window, chunk_rows ? chunk_rows : UINT32_MAX);
    if (chunk_rows)
        scan_in_chunks(&pass);
    else
        scan_in_sequence(&pass);
}
