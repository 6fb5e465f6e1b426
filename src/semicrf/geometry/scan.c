/* The geometry of the two scan kernels. */
#include "cost.h"

#include <math.h>

enum {
    /* Short enough for one launch on any device, and for a broken seam to cost little. */
    LONGEST_CHUNK = 8192,
    MOST_TURNS = 8,
    /* Longer unrolled loops take too long to compile, and far sooner on lavapipe. */
    MOST_UNROLLED = 160,
    MOST_UNROLLED_ON_CPU = 48,
    RING_IN_MEMORY_CYCLES = 1500,
};

uint32_t segue_crf_steps_in_a_launch(const crf_problem *problem, double step_seconds,
                                     uint64_t step_loops)
{
    return between((uint64_t)(problem->work.launch_seconds / step_seconds), 1,
                   least(problem->work.loop_budget / step_loops, 1U << 20));
}

static crf_step_cost cost_of_dense_step(const crf_problem *problem, crf_teams teams)
{
    double sources = (double)divide_up(problem->durations + 1, teams.lanes) * problem->labels;
    crf_step_cost cost = segue_crf_step_cost(
        problem, teams,
        (crf_step_work){
            .instructions = 45 * sources + 250,
            .exchanges = 3 * segue_crf_exchanges(limits_of(problem), teams, teams.lanes),
            .temporary_registers = 64,
        });
    cost.latency += is_cpu(problem) ? 0 : RING_IN_MEMORY_CYCLES;
    return cost;
}

static crf_step_cost cost_of_step(const crf_problem *problem, const crf_scan_geometry *geometry)
{
    if (problem->by_duration)
        return cost_of_dense_step(problem, geometry->teams);
    const segue_limits *limits = limits_of(problem);
    crf_teams teams = geometry->teams;
    double slots = (double)divide_up(problem->durations, teams.lanes);
    double sources = (double)divide_up(problem->labels, geometry->mix_lanes);
    double held_links = geometry->links_in_memory ? 0 : sources;
    /* Links that outgrow a unit's own cache come from the one that all units share. */
    double per_source = !geometry->links_in_memory ? 11 : problem->labels <= 208 ? 14 : 20;
    crf_step_cost cost = segue_crf_step_cost(
        problem, teams,
        (crf_step_work){
            .instructions = 7 * slots + per_source * sources + (problem->has_tail ? 150 : 90) +
                            100.0 / teams.lanes,
            .exchanges = 2 * segue_crf_exchanges(limits, teams, teams.lanes) +
                         3 * segue_crf_exchanges(limits, teams, geometry->mix_lanes),
            .held_registers = 2 * slots + held_links,
            .temporary_registers = 2 * fmin(sources, 16) + 36,
        });
    uint32_t most_unrolled = is_cpu(problem) ? MOST_UNROLLED_ON_CPU : MOST_UNROLLED;
    if (teams.pack == 1 && slots + held_links > most_unrolled)
        cost.resident = 0;
    return cost;
}

/* Long segments and rare boundaries make a model slow to forget. */
static bool may_forget_slowly(const crf_problem *problem)
{
    return problem->has_tail || crf_has_boundaries(problem);
}

/* Sets the chunks that suit this geometry best, if any, and returns the cycles for the window. */
static double choose_chunks(const crf_problem *problem, const crf_pieces *whole, uint32_t ways,
                            uint64_t most_chunks, crf_scan_geometry *geometry)
{
    crf_step_cost cost = cost_of_step(problem, geometry);
    if (cost.resident == 0)
        return INFINITY;
    double best =
        whole->longest * segue_crf_step_cycles(problem, cost, (uint64_t)whole->total * ways);
    /* Enough for the ring to fill with segments that began after the flat start, and to converge.
     */
    uint64_t least_run_up = problem->durations + 32 + problem->durations / 32;
    double repair_steps =
        may_forget_slowly(problem) ? fmin(12.0 * (double)least_run_up, whole->longest / 32.0) : 0;
    double full_step = CYCLE_SECONDS * segue_crf_step_cycles(problem, cost,
                                                             (uint64_t)cost.resident *
                                                                 limits_of(problem)->compute_units);
    uint64_t launch_steps =
        least(segue_crf_steps_in_a_launch(problem, full_step, geometry->step_loops),
              LONGEST_CHUNK + 2 * least_run_up);
    /* Where padded sequences are cut, a later window may meet two where the first has one. */
    most_chunks /= problem->windows.cut && !problem->packed && problem->sequences > 1 ? 2 : 1;
    /* Each packed sequence may need a chunk more than its share of the rows. */
    uint64_t room = most_chunks - least(problem->packed ? whole->sequence_count : 0, most_chunks);

    uint64_t longest_chunk =
        least(launch_steps - least(least_run_up, launch_steps), launch_steps * 7 / 8);
    uint64_t shortest_chunk = between(longest_chunk, least_run_up / 8, least_run_up / 2);

    for (uint64_t per_unit = 1; per_unit <= cost.resident && best > 20 * LAUNCH_CYCLES;
         ++per_unit) {
        uint64_t wanted = least(per_unit * limits_of(problem)->compute_units / ways, room);
        uint64_t chunk = between(segue_crf_rows_for_pieces(problem, whole, wanted), shortest_chunk,
                                 longest_chunk);
        /* A broken seam costs a whole chunk, so a long chunk is worth a longer run-up. */
        uint64_t run_up = most(least_run_up, chunk / 8);
        if (may_forget_slowly(problem))
            run_up = most(run_up, least(least(chunk / 2, 3 * least_run_up),
                                        launch_steps - least(chunk, launch_steps)));
        if (chunk + run_up >= least(whole->longest, launch_steps + 1))
            continue;
        uint64_t chunks = segue_crf_pieces(problem, whole->window, chunk).total;
        double launches = 3 + 2 * fmin((double)whole->longest / (double)chunk / 6, 8);
        /* The margin is for seams that break. */
        double cycles =
            1.15 * ((double)(chunk + run_up) * segue_crf_step_cycles(problem, cost, chunks * ways) +
                    repair_steps * cost.latency + launches * LAUNCH_CYCLES);
        if (chunks <= most_chunks && cycles < best) {
            best = cycles;
            geometry->chunk_rows = chunk;
            geometry->run_up = run_up;
            geometry->forgets_slowly = may_forget_slowly(problem);
        }
    }
    return best;
}

/* The longest block of steps whose scores fit in shared memory, or 0. */
static uint32_t block_for(const crf_problem *problem, const crf_scan_geometry *geometry)
{
    uint64_t step_bytes = (crf_has_boundaries(problem) ? UINT64_C(16) : 8) * geometry->teams.count;
    uint64_t fixed = 16 * round_up(problem->labels, geometry->mix_lanes) +
                     UINT64_C(4) * geometry->teams.threads + 64;
    uint64_t shared = limits_of(problem)->shared_bytes;
    return least((shared - least(fixed, shared)) / most(step_bytes, 1),
                 geometry->teams.lanes < 4 ? 8 : 16);
}

/* All labels in one workgroup. `block` is 0 if they do not fit. */
static crf_scan_geometry in_one_workgroup(const crf_problem *problem, uint32_t lanes,
                                          uint32_t mix_lanes)
{
    const segue_limits *limits = limits_of(problem);
    uint32_t labels = problem->labels;
    crf_teams teams = segue_crf_teams(limits, lanes, labels);
    uint32_t turns = divide_up(labels, teams.count);
    if (turns > 1) {
        teams = segue_crf_teams(limits, lanes, divide_up(labels, turns));
        teams.turns = turns;
        teams.count *= turns;
    }
    crf_scan_geometry geometry = {
        .teams = teams,
        .mix_lanes = mix_lanes,
        .links_in_memory = teams.pack == 1 && labels > 64 &&
                           labels * (labels + 2 * problem->durations) > UNIT_REGISTERS * 5 / 8,
    };
    uint64_t turn_loops =
        geometry.links_in_memory ? 2 + divide_up(labels, UINT64_C(8) * mix_lanes) : 1;
    geometry.step_loops = 1 + (teams.turns > 1 ? 2 * teams.turns : 1) * turn_loops;
    geometry.block = turns <= MOST_TURNS ? block_for(problem, &geometry) : 0;
    return geometry;
}

/* Teams for a step a launch, with the labels spread over workgroups. */
static crf_teams split_teams(const crf_problem *problem, uint32_t lanes)
{
    const segue_limits *limits = limits_of(problem);
    return segue_crf_teams(limits, lanes,
                           limits->vector_width > 1 ? 8 : divide_up(problem->threads, lanes));
}

static crf_scan_geometry split_geometry(const crf_problem *problem, crf_teams teams, double terms)
{
    double job_seconds = terms * TERM_SECONDS / limits_of(problem)->compute_units;
    uint32_t jobs = segue_work_fit_in_a_launch(&problem->work, job_seconds);
    return (crf_scan_geometry){
        .teams = teams,
        .mix_lanes = teams.pack > 1
                         ? teams.lanes
                         : least(teams.lanes, lanes_for(limits_of(problem), problem->labels, 8)),
        .block = 1,
        .split = true,
        .jobs = jobs,
        .steps = 1,
        .step_seconds = job_seconds * (double)least(jobs, problem->sequences),
    };
}

static void bound_launches(const crf_problem *problem, const crf_pieces *whole, uint32_t ways,
                           crf_scan_geometry *geometry)
{
    crf_step_cost cost = cost_of_step(problem, geometry);
    geometry->jobs = least(
        UINT64_C(16) * limits_of(problem)->compute_units * most(cost.resident, 8), MAX_GROUPS);
    uint64_t jobs = geometry->chunk_rows
                        ? segue_crf_pieces(problem, whole->window, geometry->chunk_rows).total
                        : least(whole->total, geometry->jobs);
    geometry->lone_step_seconds = CYCLE_SECONDS * segue_crf_step_cycles(problem, cost, 1);
    geometry->step_seconds = CYCLE_SECONDS * segue_crf_step_cycles(problem, cost, jobs * ways);
    geometry->steps =
        segue_crf_steps_in_a_launch(problem, geometry->step_seconds, geometry->step_loops);
}

crf_scan_geometry segue_crf_scan_geometry(const crf_problem *problem, const crf_pieces *whole,
                                          uint32_t ways, uint64_t most_chunks)
{
    const segue_limits *limits = limits_of(problem);
    uint32_t items = most(problem->durations, problem->labels), narrowest = limits->vector_width;
    uint32_t widest = narrowest > 1 ? narrowest : lanes_for(limits, items, 1);
    double terms = (double)ways * problem->labels * (problem->durations + problem->labels);
    /* To beat: a launch a step, with every term going through memory. */
    double split_step =
        2 * LAUNCH_CYCLES + terms * whole->total / limits->compute_units + 2.0 * problem->durations;
    double best_cycles = is_cpu(problem) ? INFINITY : whole->longest * split_step;
    crf_scan_geometry best = {0};
    for (uint32_t lanes = narrowest; lanes <= widest; lanes *= 2) {
        for (uint32_t mix_lanes = narrowest;
             mix_lanes <= between(problem->labels - 1, narrowest, lanes); mix_lanes *= 2) {
            crf_scan_geometry tried = in_one_workgroup(problem, lanes, mix_lanes);
            double cycles =
                tried.block ? choose_chunks(problem, whole, ways, most_chunks, &tried) : INFINITY;
            if (cycles < best_cycles) {
                best = tried;
                best_cycles = cycles;
            }
        }
    }
    if (best.block == 0) {
        uint32_t lanes = between(limits->subgroup_size, lanes_for(limits, items, 32),
                                 lanes_for(limits, items, 8));
        best = split_geometry(problem, split_teams(problem, lanes), 4 * terms);
        best.cycles = best_cycles;
        return best;
    }
    best.cycles = best_cycles;
    bound_launches(problem, whole, ways, &best);
    return best;
}

crf_teams segue_crf_dense_teams(const crf_problem *problem)
{
    const segue_limits *limits = limits_of(problem);
    uint32_t ages = problem->durations + 1, labels = problem->labels;
    /* Narrow enough that padding the ages to whole teams wastes little. */
    uint32_t lanes = least(power_of_two_above(ages), is_cpu(problem) ? limits->subgroup_size : 32);
    while (lanes > 4 && round_up(ages, lanes) > ages + ages / 3)
        lanes /= 2;
    /* A lane's loops run over ages * C / lanes terms. */
    lanes = most(lanes, lanes_for(limits, ages * labels, 2048));
    if ((uint64_t)problem->durations * labels * labels > (is_cpu(problem) ? 1U << 20 : 1U << 16))
        return split_teams(problem, lanes);
    return segue_crf_teams(limits, least(lanes, power_of_two_below(limits->threads / (labels + 1))),
                           labels + 1);
}

crf_scan_geometry segue_crf_dense_geometry(const crf_problem *problem, const crf_pieces *whole,
                                           uint32_t ways, uint64_t most_chunks, uint32_t targets)
{
    crf_teams teams = segue_crf_dense_teams(problem);
    if (least(teams.count, targets) <= problem->labels)
        return split_geometry(problem, teams,
                              8.0 * problem->durations * problem->labels * problem->labels);
    crf_scan_geometry geometry = {
        .teams = teams,
        .step_loops = 2 * divide_up(problem->durations + 1, teams.lanes) * (problem->labels + 16),
    };
    geometry.cycles = choose_chunks(problem, whole, ways, most_chunks, &geometry);
    bound_launches(problem, whole, ways, &geometry);
    return geometry;
}
