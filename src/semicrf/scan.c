#include "scan.h"

#include "crf_dense_scan.kernel.h"
#include "crf_reach.kernel.h"
#include "crf_scan.kernel.h"
#include "crf_seams.kernel.h"
#include "crf_settle.kernel.h"

/* One window, in some of the scan's directions. */
typedef struct scan_pass {
    const crf_scan *scan;
    crf_pieces pieces;
    const crf_inputs *inputs;
    segue_span kept;
    uint32_t first_way, ways;
} scan_pass;

/* The arguments that scan_inputs.inc declares, but for the steps. */
#define SCAN_INPUTS(pass, problem)                                                                 \
    CRF_PIECES(problem, (pass)->pieces),                                                           \
        .emission = (pass)->inputs->emission, .start = (pass)->inputs->start,                      \
        .end = (pass)->inputs->end, .kept = (pass)->kept, .states = (pass)->scan->states,          \
        .input_row = (pass)->inputs->first_row, .keeping = (pass)->kept.bytes > 0,                 \
        .emission_site = (problem)->emission_site, .start_site = (problem)->start_site,            \
        .end_site = (problem)->end_site, .first_way = (pass)->first_way,                           \
        .slot_words = (pass)->scan->slot_words, CRF_TEAMS((pass)->scan->geometry.teams), .LABELS = (problem)->labels,                    \
        .DURATIONS = (problem)->durations, .KEEP = (pass)->scan->keep,                             \
        .has_start = (problem)->given.start != NULL, .has_end = (problem)->given.end != NULL, \
 .HAS_BOUNDARIES = (problem)->given.start || (problem)->given.end

static segue_grid scan_grid(const scan_pass *pass, uint32_t teams, uint32_t steps)
{
    const crf_scan_geometry *geometry = &pass->scan->geometry;
    return (segue_grid){
        geometry->teams.threads,
        {pass->pieces.count, divide_up(teams, geometry->teams.count), pass->ways},
        .seconds = geometry->step_seconds * (double)least(steps, pass->pieces.longest),
    };
}

static crf_scan_launch scan_launch(const scan_pass *pass)
{
    const crf_problem *problem = pass->scan->problem;
    const crf_scan_geometry *geometry = &pass->scan->geometry;
    return (crf_scan_launch){
        SCAN_INPUTS(pass, problem),    .MIX_LANES = geometry->mix_lanes,
        .HAS_TAIL = problem->has_tail, .SPLIT = geometry->split,
        .BLOCK = geometry->block,
    };
}

static void scan_dense_steps(const scan_pass *pass, uint32_t first_step, uint32_t steps)
{
    crf_problem *problem = pass->scan->problem;
    const crf_dense_table *table = &pass->scan->dense;
    for (uint32_t target = 0; target <= problem->labels; target += table->slab_targets) {
        uint32_t targets = segue_crf_dense_run(problem, table, target);
        launch_crf_dense_scan(&problem->work, scan_grid(pass, targets, steps),
                              &(crf_dense_scan_launch){
                                  SCAN_INPUTS(pass, problem),
                                  .table = segue_crf_dense_rows(problem, table, pass->first_way, target),
                                  .first_step = first_step,
                                  .step_count = steps,
                                  .first_target = target,
                                  .target_count = targets,
                              });
    }
}

static void scan_in_sequence(scan_pass *pass)
{
    crf_problem *problem = pass->scan->problem;
    const crf_scan_geometry *geometry = &pass->scan->geometry;
    /* These two ways of scanning take one more step to add up the labels. */
    uint32_t steps = pass->pieces.longest + (geometry->split || problem->by_duration);
    while (segue_crf_next_pieces(problem, &pass->pieces, geometry->jobs)) {
        crf_scan_launch launch = scan_launch(pass);
        launch.step_count = geometry->steps;
        for (; launch.first_step < steps && crf_ok(problem); launch.first_step += geometry->steps) {
            if (problem->by_duration)
                scan_dense_steps(pass, launch.first_step, geometry->steps);
            else
                launch_crf_scan(&problem->work, scan_grid(pass, problem->labels, geometry->steps), &launch);
            launch.parity ^= 1U;
        }
    }
}

/* Checks the seams, and reruns each stretch of chunks from its first broken one. */
static void repair(const scan_pass *pass, crf_scan_launch *launch, uint32_t stretch)
{
    crf_problem *problem = pass->scan->problem;
    const crf_pieces *pieces = &pass->pieces;
    launch->round += 1;
    launch->stretch = stretch;
    launch_crf_seams(&problem->work, segue_crf_grid(problem, pieces->count, 1, pass->ways),
                     &(crf_seams_launch){
                         CRF_PIECES(problem, *pieces),
                         .states = pass->scan->states,
                         .labels = problem->labels,
                         .durations = problem->durations,
                         .slot_words = pass->scan->slot_words,
                         .round = launch->round,
                         .stretch = stretch,
                     });
    uint64_t steps = (uint64_t)stretch * pieces->rows;
    uint64_t per_launch = most(pass->scan->geometry.steps / pieces->rows, 1) * pieces->rows;
    for (uint64_t first = 0; first < steps; first += per_launch) {
        launch->first_step = first;
        launch->step_count = least(per_launch, steps - first);
        launch_crf_scan(&problem->work, scan_grid(pass, problem->labels, launch->step_count), launch);
    }
}

/* The host cannot know which seams will break without waiting, so it queues every round, and those
 * with nothing to do return at once. Each rerun lengthens a chunk's run-up by its predecessor.
 * Longer stretches then catch the slow cases, and the last round is the sequential scan. */
static void scan_in_chunks(scan_pass *pass)
{
    crf_problem *problem = pass->scan->problem;
    const crf_scan_geometry *geometry = &pass->scan->geometry;
    crf_pieces *pieces = &pass->pieces;
    segue_crf_next_pieces(problem, pieces, pieces->total);
    crf_scan_launch launch = scan_launch(pass);
    launch.chunked = true;
    launch.run_up = geometry->run_up;
 launch.step_count = pieces->rows;
    launch_crf_scan(&problem->work, scan_grid(pass, problem->labels, pieces->rows + launch.run_up), &launch);

    uint32_t chunks = divide_up(pieces->longest, pieces->rows);
    for (uint32_t i = 0; i < least(chunks / 4, 8); ++i)
        repair(pass, &launch, 1);
    for (uint32_t stretch = 3; stretch <= chunks / 12; stretch *= 3) {
        repair(pass, &launch, stretch);
        repair(pass, &launch, stretch + 1);
    }
    repair(pass, &launch, chunks);

    bool has_messages = pass->scan->keep == KEEP_MESSAGES && launch.keeping;
    uint64_t parts = has_messages ? divide_up((uint64_t)pieces->rows * problem->labels, UINT64_C(16) * problem->threads) : 1;
    launch_crf_settle(&problem->work, segue_crf_grid(problem, pieces->count, parts, pass->ways),
                      &(crf_settle_launch){
                          CRF_PIECES(problem, *pieces),
                          .states = pass->scan->states,
                          .messages = has_messages ? pass->kept : (segue_span){0},
                          .labels = problem->labels,
                          .slot_words = pass->scan->slot_words,
                          .first_way = pass->first_way,
                          .has_messages = has_messages,
                          .kept_row = launch.input_row,
                      });
}

static void scan_pass_over(scan_pass pass, uint32_t index)
{
    const crf_scan *scan = pass.scan;
    crf_window window = segue_crf_window(scan->problem, &scan->windows, index);
    uint32_t chunk_rows = scan->geometry.chunk_rows;
    pass.pieces = segue_crf_pieces(scan->problem, window, chunk_rows ? chunk_rows : UINT32_MAX);
    if (chunk_rows)
        scan_in_chunks(&pass);
    else
        scan_in_sequence(&pass);
}

static segue_span slot_in(const crf_scan *scan, segue_span slots, uint32_t index)
{
    uint64_t bytes = UINT64_C(4) * scan->slot_words;
    return segue_span_slice(slots, index * bytes, bytes);
}

static void restore_checkpoint(const crf_scan *scan, uint32_t index)
{
    if (index + 1 < scan->windows.count)
        segue_work_copy(&scan->problem->work, slot_in(scan, scan->states, SLOT_CARRIED_IN(MIRRORED)),
                        slot_in(scan, scan->checkpoints, index));
}

static void leave_checkpoints(crf_scan *scan)
{
    crf_problem *problem = scan->problem;
    scan->checkpoints = segue_work_scratch(&problem->work, UINT64_C(4) * scan->slot_words * (scan->windows.count - 1),
                                           "the scan's checkpoints");
    for (uint32_t index = scan->windows.count - 1; index > 0 && crf_ok(problem); --index) {
        crf_inputs inputs = segue_crf_inputs(problem, segue_crf_window(problem, &scan->windows, index));
        restore_checkpoint(scan, index);
        scan_pass_over((scan_pass){.scan = scan, .inputs = &inputs, .first_way = MIRRORED, .ways = 1}, index);
        segue_work_copy(&problem->work, slot_in(scan, scan->checkpoints, index - 1),
                        slot_in(scan, scan->states, SLOT_CARRIED_OUT(MIRRORED)));
    }
}

/* Chooses the geometry, and takes the slots that its launches need. */
static void plan(crf_scan *scan)
{
    crf_problem *problem = scan->problem;
    crf_scan_geometry *geometry = &scan->geometry;
    uint32_t ring = problem->by_duration ? DENSE_ARRAYS * scan->dense.ages : problem->durations;
    scan->slot_words = RING_AT(problem->labels) + problem->labels * ring;

    uint64_t slot_bytes = UINT64_C(4) * scan->slot_words;
    uint64_t budget = least(problem->work.device->limits.binding_bytes, 64 * MEBIBYTE);
    uint64_t most_jobs = (most(budget / slot_bytes, SLOT_OF_JOB(0, 0)) - SLOT_OF_JOB(0, 0)) / 2 / scan->ways;
    crf_window first = segue_crf_window(problem, &scan->windows, 0);
    crf_pieces whole = segue_crf_pieces(problem, first, UINT32_MAX);
    /* A later window may meet one sequence more than the first. */
    uint32_t spread = scan->windows.cut && !problem->packed ? 2 : 1;
    *geometry = problem->by_duration ? segue_crf_dense_geometry(problem, scan->dense.slab_targets)
                                     : segue_crf_scan_geometry(problem, &whole, scan->ways, least(most_jobs, MAX_GROUPS) / spread);
    uint64_t jobs = 0;
    if (geometry->chunk_rows) {
        jobs = segue_crf_most_pieces(problem, &scan->windows, geometry->chunk_rows);
    } else if (problem->by_duration || geometry->split || geometry->steps < whole.longest) {
        jobs = geometry->jobs = between(most_jobs, 1, least(geometry->jobs, (uint64_t)whole.total * spread));
    }
    uint64_t slots = jobs || scan->windows.cut ? SLOT_OF_JOB(jobs * scan->ways, 0) : 0;
    scan->states = segue_crf_bound_scratch(problem, slots * slot_bytes, "the scan's rings");
}

void segue_crf_scan_begin(crf_scan *scan, crf_problem *problem, uint32_t keep, crf_windows windows)
{
    *scan = (crf_scan){
        .problem = problem,
        .windows = windows,
        .keep = keep,
        .first_way = keep == KEEP_POINTERS ? MIRRORED : FORWARD,
        .ways = keep == KEEP_MESSAGES ? 2 : 1,
    };
    if (problem->by_duration && crf_ok(problem))
        segue_crf_load_dense(problem, scan->first_way, scan->ways, &scan->dense);
    if (windows.count == 0 || !crf_ok(problem))
        return;
    plan(scan);
    if (scan->geometry.chunk_rows && (problem->given.initial || problem->given.final))
        launch_crf_reach(&problem->work, segue_crf_grid(problem, 2, 1, 1),
                         &(crf_reach_launch){
                             .model = problem->model,
                             .labels = problem->labels,
                             .sweeps = 32768 / (divide_up(problem->labels, problem->threads) * problem->labels + 16),
                         });
    if (windows.cut && keep != KEEP_NOTHING)
        leave_checkpoints(scan);
}

void segue_crf_scan_window(crf_scan *scan, uint32_t index, const crf_inputs *inputs, segue_span kept)
{
    if (!crf_ok(scan->problem))
        return;
    if (scan->windows.cut && scan->first_way == FORWARD && index > 0)
        segue_work_copy(&scan->problem->work, slot_in(scan, scan->states, SLOT_CARRIED_IN(FORWARD)),
                        slot_in(scan, scan->states, SLOT_CARRIED_OUT(FORWARD)));
    if (scan->checkpoints.bytes)
        restore_checkpoint(scan, index);
    scan_pass_over((scan_pass){.scan = scan, .inputs = inputs, .kept = kept, .first_way = scan->first_way, .ways = scan->ways}, index);
}

void segue_crf_scan_for_totals(crf_problem *problem)
{
    crf_scan scan;
    segue_crf_scan_begin(&scan, problem, KEEP_NOTHING, segue_crf_windows(problem, (crf_row_needs){0}));
    for (uint32_t i = 0; i < scan.windows.count; ++i) {
        crf_inputs inputs = segue_crf_inputs(problem, segue_crf_window(problem, &scan.windows, i));
        segue_crf_scan_window(&scan, i, &inputs, (segue_span){0});
    }
}
