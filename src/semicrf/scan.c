#include "scan.h"

#include "crf_reach.kernel.h"
#include "scan_pass.h"

static uint64_t slot_bytes(const crf_scan *scan)
{
    return UINT64_C(4) * scan->slot_words;
}

static segue_span slot_in(const crf_scan *scan, segue_span slots, uint32_t index)
{
    return segue_span_slice(slots, index * slot_bytes(scan), slot_bytes(scan));
}

segue_span segue_crf_state_slot(const crf_scan *scan, uint32_t index)
{
    return slot_in(scan, scan->states, index);
}

static uint64_t kept_row_bytes(const crf_scan *scan)
{
    uint64_t cell_bytes = KEEPS_MESSAGES(scan->keep) ? 32 : scan->keep == KEEP_POINTERS ? 4 : 0;
    return cell_bytes * scan->problem->labels;
}

/* In each direction; there is always room for one. */
static uint64_t most_jobs(const crf_scan *scan)
{
    uint64_t usual = least(scan->problem->work.device->limits.binding_bytes, 64 * MEBIBYTE);
    uint64_t slots = segue_crf_allowance(scan->problem, usual, 8) / slot_bytes(scan);
    return between((most(slots, SLOT_OF_JOB(0, 0)) - SLOT_OF_JOB(0, 0)) / 2 / scan->ways, 1,
                   MAX_GROUPS);
}

/* With its ring in memory, a chunk needs two working slots besides its entry and its exit. */
static uint64_t jobs_for_a_chunk(const crf_problem *problem)
{
    return problem->by_duration ? 2 : 1;
}

static uint64_t most_chunks(const crf_scan *scan)
{
    const crf_problem *problem = scan->problem;
    return problem->given.options.sequential ? 0 : most_jobs(scan) / jobs_for_a_chunk(problem);
}

crf_scan_geometry segue_crf_choose_geometry(const crf_scan *scan, const crf_problem *problem,
                                            const crf_pieces *whole, uint64_t most_chunks)
{
    return problem->by_duration ? segue_crf_dense_geometry(problem, whole, scan->ways, most_chunks,
                                                           scan->dense.slab_targets)
                                : segue_crf_scan_geometry(problem, whole, scan->ways, most_chunks);
}

static crf_scan_geometry geometry_for_rows(const crf_scan *scan, uint32_t rows)
{
    crf_pieces whole = segue_crf_pieces(scan->problem, (crf_window){0, rows}, UINT32_MAX);
    return segue_crf_choose_geometry(scan, scan->problem, &whole, most_chunks(scan));
}

/* A chunk must fit a launch, and a window's chunks their slots, so a window of too many rows would
 * be scanned in sequence. Returns the rows of one that is not, or 0 if nothing is gained. */
static uint32_t rows_for_chunks(const crf_scan *scan)
{
    enum { SHORT_CHUNK = 256, LONG_SEQUENCE = 16384 };
    const crf_problem *problem = scan->problem;
    uint64_t chunks = most_chunks(scan);
    if (chunks < 4 || problem->max_length < LONG_SEQUENCE)
        return 0;
    uint64_t most_windows = least(problem->rows / (SHORT_CHUNK * chunks),
                                  segue_crf_allowance(problem, UINT64_MAX, 16) / slot_bytes(scan));
    if (most_windows < 2)
        return 0;
    crf_scan_geometry uncut = geometry_for_rows(scan, problem->rows);
    for (uint32_t windows = 2; !uncut.chunk_rows && windows <= most_windows; windows *= 2) {
        uint32_t rows = divide_up(problem->rows, windows);
        crf_scan_geometry cut = geometry_for_rows(scan, rows);
        /* Cut windows may need a second scan, and may meet one sequence more than this one. */
        if (cut.chunk_rows)
            return 2 * windows * cut.cycles < uncut.cycles ? rows / least(problem->sequences, 2)
                                                           : 0;
    }
    return 0;
}

/* Chooses the geometry, and takes the slots that its launches need. */
static void plan_launches(crf_scan *scan)
{
    crf_problem *problem = scan->problem;
    crf_scan_geometry *geometry = &scan->geometry;
    crf_pieces whole = segue_crf_pieces(problem, segue_crf_window(problem, 0), UINT32_MAX);
    *geometry = segue_crf_choose_geometry(scan, problem, &whole, most_chunks(scan));
    uint64_t jobs = 0;
    if (geometry->chunk_rows) {
        jobs = jobs_for_a_chunk(problem) * segue_crf_most_pieces(problem, geometry->chunk_rows);
        /* A second kernel has to be built, so it must be clearly faster. */
        crf_scan_geometry lone = segue_crf_choose_geometry(scan, problem, &whole, 0);
        bool faster = !lone.split && lone.lone_step_seconds < 0.85 * geometry->lone_step_seconds &&
                      (uint64_t)geometry->chunk_rows * lone.step_loops <= problem->work.loop_budget;
        scan->stretch_geometry = faster ? lone : *geometry;
    } else if (problem->by_duration || geometry->split || geometry->steps < whole.longest) {
        jobs = geometry->jobs = least(least(geometry->jobs, most_jobs(scan)),
                                      segue_crf_most_pieces(problem, UINT32_MAX));
    }
    uint64_t slots = jobs || problem->windows.cut ? SLOT_OF_JOB(jobs * scan->ways, 0) : 0;
    scan->states = segue_crf_bound_scratch(problem, slots * slot_bytes(scan), "the scan's rings");
}

static void find_reachable_labels(crf_problem *problem)
{
    uint64_t sweep_loops = divide_up(problem->labels, problem->threads) * problem->labels + 16;
    uint64_t sweeps = least(problem->work.loop_budget, 1U << 20) / sweep_loops;
    segue_grid grid = segue_crf_grid(problem, 2, 1, 0);
    grid.seconds += SEGUE_TURN_SECONDS * (double)(least(sweeps, problem->labels) * sweep_loops);
    launch_crf_reach(&problem->work, grid,
                     &(crf_reach_launch){
                         .model = problem->model,
                         .labels = problem->labels,
                         .sweeps = sweeps,
                     });
}

void segue_crf_lay_out_slots(crf_scan *scan)
{
    crf_problem *problem = scan->problem;
    if (problem->by_duration)
        segue_crf_load_dense(problem, scan->first_way, scan->ways, &scan->dense);
    uint32_t ring = problem->by_duration ? DENSE_ARRAYS * scan->dense.ages : problem->durations;
    scan->slot_words = RING_AT(problem->labels) + problem->labels * ring;
}

void segue_crf_scan_begin(crf_scan *scan, crf_problem *problem, uint32_t keep, crf_needs needs)
{
    bool mirrored_only = (keep & CRF_MIRRORED_ONLY) || TAKES_MAXIMA(keep);
    keep &= ~CRF_MIRRORED_ONLY;
    *scan = (crf_scan){
        .problem = problem,
        .keep = keep,
        .first_way = mirrored_only ? MIRRORED : FORWARD,
        .ways = keep == KEEP_MESSAGES && !mirrored_only ? 2 : 1,
    };
    if (!crf_ok(problem))
        return;
    segue_crf_lay_out_slots(scan);

    needs.bound_bytes = most(needs.bound_bytes, kept_row_bytes(scan));
    needs.row_bytes += kept_row_bytes(scan);
    needs.fixed_bytes += SLOT_OF_JOB(most_jobs(scan) * scan->ways, 0) * slot_bytes(scan);
    needs.checkpoint_bytes = keep == KEEP_NOTHING ? 0 : slot_bytes(scan);
    needs.margin = KEEPS_MESSAGES(keep) ? 2 * problem->durations : 0;
    uint32_t chunked_rows = rows_for_chunks(scan);
    if (chunked_rows)
        needs.most_rows = needs.most_rows ? least(needs.most_rows, chunked_rows) : chunked_rows;
    segue_crf_plan_windows(problem, needs);
    if (problem->windows.count == 0 || problem->sequences == 0)
        return;

    plan_launches(scan);
    scan->kept = segue_work_scratch(
        &problem->work, segue_crf_held_rows(problem) * kept_row_bytes(scan), "the scan's results");
    if (problem->windows.cut)
        scan->checkpoints = segue_work_scratch(
            &problem->work, needs.checkpoint_bytes * (problem->windows.count - 1),
            "the scan's checkpoints");
    if (scan->geometry.chunk_rows && !problem->by_duration &&
        (problem->given.initial || problem->given.final))
        find_reachable_labels(problem);
}

static void restore_checkpoint(const crf_scan *scan, uint32_t index)
{
    segue_work_copy(&scan->problem->work, segue_crf_state_slot(scan, SLOT_CARRIED_IN(MIRRORED)),
                    slot_in(scan, scan->checkpoints, index));
}

static void leave_checkpoints(const crf_scan *scan)
{
    crf_problem *problem = scan->problem;
    for (uint32_t index = problem->windows.count - 1; index > 0 && crf_ok(problem); --index) {
        crf_window window = segue_crf_window(problem, index);
        restore_checkpoint(scan, index);
        segue_crf_run_pass((crf_scan_pass){.scan = scan,
                                           .inputs = segue_crf_inputs(problem, window),
                                           .first_way = MIRRORED,
                                           .ways = 1},
                           window);
        segue_work_copy(&problem->work, slot_in(scan, scan->checkpoints, index - 1),
                        segue_crf_state_slot(scan, SLOT_CARRIED_OUT(MIRRORED)));
        segue_crf_progress(problem, "checkpoints", problem->windows.count - index + 1);
    }
}

/* Moves the margin from the end of what is kept to its start, in steps that do not overlap. */
static void keep_margin(const crf_scan *scan, crf_window margin)
{
    uint64_t offset = (margin.first - scan->inputs.first_row) * kept_row_bytes(scan);
    uint64_t bytes = (margin.last - margin.first) * kept_row_bytes(scan);
    for (uint64_t done = 0; offset > 0 && done < bytes; done += offset) {
        uint64_t step = least(offset, bytes - done);
        segue_work_copy(&scan->problem->work, segue_span_slice(scan->kept, done, step),
                        segue_span_slice(scan->kept, offset + done, step));
    }
}

bool segue_crf_scan_next(crf_scan *scan)
{
    crf_problem *problem = scan->problem;
    const crf_windows *windows = &problem->windows;
    uint32_t index = scan->windows_done;
    segue_crf_locate_sequences(problem);
    if (index == 0 && scan->checkpoints.bytes && !scan->reuses_checkpoints)
        leave_checkpoints(scan);
    segue_crf_progress(problem, "scan", index);
    if (index == windows->count || !crf_ok(problem)) {
        scan->windows_done = 0;
        return false;
    }

    crf_window window = segue_crf_window(problem, index);
    crf_window margin = {window.first - least(windows->margin, window.first), window.first};
    if (windows->cut && index > 0) {
        keep_margin(scan, margin);
        if (scan->first_way == FORWARD)
            segue_work_copy(&problem->work, segue_crf_state_slot(scan, SLOT_CARRIED_IN(FORWARD)),
                            segue_crf_state_slot(scan, SLOT_CARRIED_OUT(FORWARD)));
    }
    restore_checkpoint(scan, index);
    scan->inputs = segue_crf_inputs(problem, (crf_window){margin.first, window.last});
    segue_crf_run_pass((crf_scan_pass){.scan = scan,
                                       .inputs = scan->inputs,
                                       .kept = scan->kept,
                                       .first_way = scan->first_way,
                                       .ways = scan->ways},
                       window);

    scan->windows_done = index + 1;
    uint32_t lag =
        scan->windows_done < windows->count ? least(windows->margin / 2, window.last) : 0;
    scan->ready = (crf_window){index > 0 ? scan->ready.last : 0, window.last - lag};
    return true;
}

void segue_crf_scan_all(crf_scan *scan)
{
    while (segue_crf_scan_next(scan))
        continue;
}
