#include "geometry.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static uint32_t TUNE(const char *n, uint32_t d)
{
    const char *v = getenv(n);
    return v ? (uint32_t)atoi(v) : d;
}

/* The model of a GPU's compute unit behind the choices below, fitted to an H100. */
enum {
    UNIT_REGISTERS = 65536,
    THREAD_REGISTERS = 255,
    UNIT_THREADS = 2048,
    UNIT_SCHEDULERS = 4,
    LAUNCH_CYCLES = 6000,
};
/* Slow enough for small GPUs, since these only bound the time of a launch. */
static const double CYCLE_SECONDS = 1e-9, TERM_SECONDS = 5e-10;

/* Float sums of more rows than this would lose too much. */
enum { MOST_SUMMED_ROWS = 2048 };

static bool is_cpu(const crf_problem *problem)
{
    return problem->work.device->kind == SEGUE_DEVICE_CPU;
}

/* Up to `wanted` teams in a workgroup. */
static crf_teams make_teams(const segue_limits *limits, uint32_t lanes, uint32_t wanted)
{
    if (limits->vector_width > 1)
        return (crf_teams){limits->vector_width, limits->vector_width, wanted, 1, wanted};
    uint32_t multiple = most(limits->subgroup_size, lanes);
    uint32_t threads =
        least(round_up((uint64_t)lanes * wanted, multiple), limits->threads / multiple * multiple);
    return (crf_teams){lanes, 1, 1, threads, threads / lanes};
}

static uint32_t widest_team(const segue_limits *limits)
{
    return power_of_two_below(least(limits->threads, 256));
}

/* The fewest lanes that leave each at most `each` of the items. */
static uint32_t lanes_for(const segue_limits *limits, uint32_t items, uint32_t each)
{
    return least(power_of_two_above(divide_up(items, each)), widest_team(limits));
}

typedef struct step_cost {
    double latency;    /* cycles for a job alone on its unit */
    double issue;      /* cycles of the unit that each job takes up */
    uint32_t resident; /* jobs that a unit holds at once; 0 if the ring does not fit */
} step_cost;

static step_cost cost_of_step(const crf_problem *problem, const crf_scan_geometry *geometry)
{
    const segue_limits *limits = &problem->work.device->limits;
    crf_teams teams = geometry->teams;
    double slots = (double)divide_up(problem->durations, teams.lanes);
    double sources = (double)divide_up(problem->labels, geometry->mix_lanes);
    double exchanges = 2 * log2(teams.lanes) + 3 * log2(geometry->mix_lanes);
    double subgroup_bits = log2(limits->subgroup_size);
    if (teams.pack == 1 && teams.lanes > limits->subgroup_size)
        exchanges += 3 * (1 + 2 * (log2(teams.lanes) - subgroup_bits) +
                          3 * fmax(log2(geometry->mix_lanes) - subgroup_bits, 0));
    double instructions =
        7 * slots + 11 * sources + 2 * exchanges + (problem->has_tail ? 150 : 100);

    if (is_cpu(problem)) {
        double cycles = (instructions + (teams.pack == 1 ? 20 * exchanges : 0)) *
                        (double)(teams.turns * divide_up(teams.threads, limits->subgroup_size));
        /* Longer unrolled loops take too long to compile, and larger arrays strain the stack. */
        bool fits =
            teams.pack > 1 ? (slots + sources) * teams.turns <= 16384 : slots + sources <= 96;
        return (step_cost){cycles, cycles, fits};
    }
    double registers = 2 * slots + 2 * sources + 40;
    double available = fmin(THREAD_REGISTERS, (double)UNIT_REGISTERS / teams.threads);
    double spilled = fmax(registers - available, 0);
    instructions += 12 * spilled;
    double warps = (double)divide_up(teams.threads, 32);
    double own = instructions * ceil(warps / UNIT_SCHEDULERS);
    uint32_t resident = (uint32_t)(UNIT_REGISTERS / ((registers + 24) * 32 * warps));
    return (step_cost){
        .latency = hypot(250 + 26 * exchanges + instructions, own),
        .issue = 1.2 * instructions * warps / UNIT_SCHEDULERS,
        .resident =
            spilled > available ? 0 : between(resident, 1, least(UNIT_THREADS / teams.threads, 16)),
    };
}

static double cycles_of_step(const crf_problem *problem, step_cost cost, uint64_t jobs)
{
    uint64_t per_unit = divide_up(jobs, problem->work.device->limits.compute_units);
    uint64_t together = least(per_unit, cost.resident);
    return (double)divide_up(per_unit, together) *
           hypot(cost.latency, cost.issue * (double)(together - 1) * 1.1);
}

/* Enough for the ring to fill with segments that began after the flat start, and to converge. */
static uint32_t run_up_for(const crf_problem *problem)
{
    return TUNE("RUNUP", problem->durations + 32 + problem->durations / 8);
}

/* Sets the chunks that suit this geometry best, and returns the cycles for the window. */
static double choose_chunks(const crf_problem *problem, const crf_pieces *pieces, uint32_t ways,
                            uint64_t most_chunks, crf_scan_geometry *geometry)
{
    step_cost cost = cost_of_step(problem, geometry);
    if (cost.resident == 0)
        return INFINITY;
    double best = pieces->longest * cycles_of_step(problem, cost, (uint64_t)pieces->total * ways);
    uint32_t run_up = run_up_for(problem), rows = pieces->window.last - pieces->window.first;
    uint32_t forced = TUNE("PER_UNIT", 99);
    if (forced != 99 && forced)
        best = 1e300;
    for (uint32_t per_unit = 1; per_unit <= (forced == 99 ? cost.resident : forced); ++per_unit) {
        if (forced != 99 && per_unit != forced)
            continue;
        uint64_t jobs = most(problem->work.device->limits.compute_units * per_unit / ways, 1);
        uint64_t chunk = problem->packed
                             ? divide_up(rows, jobs)
                             : divide_up(pieces->longest, most(jobs / pieces->total, 1));
        chunk = between(chunk, run_up / 2, 4 * (uint64_t)MOST_SUMMED_ROWS + run_up);
        if (chunk + run_up >= pieces->longest)
            continue;
        /* A window that cuts sequences may meet one more than the first does. */
        crf_pieces chunks = segue_crf_pieces(problem, pieces->window, chunk);
        uint64_t count = chunks.total;
        if (count + (problem->windows.cut && problem->sequences > 1 ? chunks.each : 0) >
            most_chunks)
            continue;
        double launches = 3 + 2 * fmin((double)pieces->longest / (double)chunk / 4, 16);
        /* The margin is for seams that break. */
        double cycles =
            1.15 * (double)(chunk + run_up) * cycles_of_step(problem, cost, count * ways) +
            launches * LAUNCH_CYCLES;
        if (cycles < best) {
            best = cycles;
            geometry->chunk_rows = chunk;
            geometry->run_up = run_up;
        }
    }
    return best;
}

/* The longest block of steps whose scores fit in shared memory, or 0. */
static uint32_t block_for(const crf_problem *problem, const crf_scan_geometry *geometry)
{
    uint64_t arrays = crf_has_boundaries(problem) ? 4 : 1;
    uint64_t fixed = 16 * round_up(problem->labels, geometry->mix_lanes) +
                     UINT64_C(4) * geometry->teams.threads + 64;
    uint64_t shared = problem->work.device->limits.shared_bytes;
    uint64_t steps = shared > fixed ? (shared - fixed) / (4 * arrays * geometry->teams.count) : 0;
    return least(steps, TUNE("BLOCK", geometry->teams.lanes < 4 ? 8 : 16));
}

static crf_scan_geometry split_geometry(const crf_problem *problem)
{
    const segue_limits *limits = &problem->work.device->limits;
    uint32_t items = most(problem->durations, problem->labels);
    uint32_t lanes = most(lanes_for(limits, items, 32),
                          least(lanes_for(limits, items, 8), limits->subgroup_size));
    crf_teams teams = make_teams(limits, lanes,
                                 limits->vector_width > 1 ? 8 : divide_up(problem->threads, lanes));
    uint32_t mix_lanes =
        teams.pack > 1 ? teams.lanes : least(lanes, lanes_for(limits, problem->labels, 8));
    return (crf_scan_geometry){.teams = teams, .mix_lanes = mix_lanes, .block = 1, .split = true};
}

static void bound_split_launches(const crf_problem *problem, crf_scan_geometry *geometry,
                                 double terms)
{
    double job_seconds = terms * TERM_SECONDS / problem->work.device->limits.compute_units;
    geometry->jobs = between((uint64_t)(CRF_LAUNCH_SECONDS / job_seconds), 1, MAX_GROUPS);
    geometry->steps = 1;
    geometry->step_seconds = job_seconds * (double)least(geometry->jobs, problem->sequences);
}

static void bound_launches(const crf_problem *problem, crf_scan_geometry *geometry,
                           double step_seconds, uint64_t step_loops)
{
    geometry->step_seconds = step_seconds;
    geometry->steps = between((uint64_t)(CRF_LAUNCH_SECONDS / step_seconds), 1,
                              least(problem->work.loop_budget / step_loops, 1U << 20));
}

crf_scan_geometry segue_crf_scan_geometry(const crf_problem *problem, const crf_pieces *pieces,
                                          uint32_t ways, uint64_t most_chunks)
{
    const segue_device_info *device = problem->work.device;
    const segue_limits *limits = &device->limits;
    crf_scan_geometry best = split_geometry(problem);
    double best_cycles = INFINITY;
    uint32_t widest = limits->vector_width > 1 ? limits->vector_width : widest_team(limits);
    for (uint32_t lanes = limits->vector_width; lanes <= widest; lanes *= 2) {
        for (uint32_t mix_lanes = limits->vector_width; mix_lanes <= lanes; mix_lanes *= 2) {
            if (TUNE("LANES", lanes) != lanes || TUNE("MIX", mix_lanes) != mix_lanes)
                continue;
            crf_scan_geometry tried = {make_teams(limits, lanes, problem->labels),
                                       .mix_lanes = mix_lanes};
            tried.block = block_for(problem, &tried);
            if (tried.teams.count < problem->labels || tried.block == 0)
                continue;
            double cycles = choose_chunks(problem, pieces, ways, most_chunks, &tried);
            if (cycles < best_cycles) {
                best = tried;
                best_cycles = cycles;
            }
        }
    }
    if (best.split) {
        bound_split_launches(problem, &best,
                             (double)ways * problem->labels *
                                 (problem->durations + problem->labels) * 4);
        return best;
    }
    step_cost cost = cost_of_step(problem, &best);
    best.jobs =
        least(UINT64_C(16) * device->limits.compute_units * most(cost.resident, 8), MAX_GROUPS);
    uint64_t jobs = best.chunk_rows ? (uint64_t)device->limits.compute_units * cost.resident
                                    : least(pieces->total, best.jobs) * ways;
    bound_launches(problem, &best, CYCLE_SECONDS * cost.latency, 2);
    best.lone_steps = best.steps;
    bound_launches(problem, &best, CYCLE_SECONDS * cycles_of_step(problem, cost, jobs), 2);
    if (TUNE("SHOW", 0))
        fprintf(stderr, "[L%u M%u T%u chunk %u runup %u res %u est %.3f ms] ", best.teams.lanes,
                best.mix_lanes, best.teams.threads, best.chunk_rows, best.run_up, cost.resident,
                best_cycles / 1.755e6);
    return best;
}

static bool dense_fits_one_group(const crf_problem *problem)
{
    return (uint64_t)problem->durations * problem->labels * problem->labels <=
           (is_cpu(problem) ? 1U << 20 : 1U << 16);
}

crf_teams segue_crf_dense_teams(const crf_problem *problem)
{
    const segue_limits *limits = &problem->work.device->limits;
    uint32_t ages = problem->durations + 1, targets = problem->labels + 1;
    /* Narrow enough that padding the ages to whole teams wastes little. */
    uint32_t lanes = least(power_of_two_above(ages), 32);
    while (lanes > 4 && round_up(ages, lanes) > ages + ages / 3)
        lanes /= 2;
    if (is_cpu(problem))
        lanes = least(lanes, limits->subgroup_size);
    /* A lane's loops run over ages * C / lanes terms. */
    lanes = most(lanes, lanes_for(limits, ages * problem->labels, 2048));
    if (!dense_fits_one_group(problem))
        return make_teams(limits, lanes,
                          limits->vector_width > 1 ? 8 : divide_up(problem->threads, lanes));
    return make_teams(limits, least(lanes, power_of_two_below(limits->threads / targets)), targets);
}

crf_scan_geometry segue_crf_dense_geometry(const crf_problem *problem, uint32_t targets)
{
    crf_scan_geometry geometry = {.teams = segue_crf_dense_teams(problem)};
    uint64_t lane_terms =
        divide_up(problem->durations + 1, geometry.teams.lanes) * (problem->labels + 4);
    double terms = 8.0 * problem->durations * problem->labels * problem->labels;
    geometry.split = least(geometry.teams.count, targets) <= problem->labels;
    if (geometry.split) {
        bound_split_launches(problem, &geometry, terms);
    } else {
        geometry.jobs = 8 * problem->work.device->limits.compute_units;
        bound_launches(problem, &geometry, 4e-6 + terms * TERM_SECONDS, 8 * lane_terms);
    }
    return geometry;
}

/* Pieces of at least `shortest` rows, but enough of them to fill the device. */
static uint32_t rows_to_fill(const crf_problem *problem, uint32_t rows, uint64_t piece_threads,
                             uint32_t shortest, uint32_t longest)
{
    uint64_t threads = (uint64_t)problem->work.device->limits.compute_units *
                       (is_cpu(problem) ? 32 : TUNE("FILL", 768));
    uint64_t wanted = between(rows * piece_threads / threads, shortest, longest);
    /* Even pieces, where the lengths are likely to be T. */
    return problem->stride > wanted ? divide_up(problem->stride, divide_up(problem->stride, wanted))
                                    : wanted;
}

crf_sum_geometry segue_crf_segments_geometry(const crf_problem *problem, uint32_t rows, bool counts)
{
    const segue_device_info *device = problem->work.device;
    uint32_t durations = problem->durations;
    uint32_t lanes = lanes_for(&device->limits, durations, 32);
    if (lanes < device->limits.subgroup_size && !is_cpu(problem))
        lanes = least(lanes_for(&device->limits, durations, TUNE("SLOTS", 16)),
                      device->limits.subgroup_size);
    crf_teams teams = make_teams(&device->limits, lanes,
                                 device->limits.vector_width > 1 ? 1 : divide_up(64, lanes));
    uint64_t piece_threads = (uint64_t)problem->labels * teams.lanes / teams.pack;
    uint32_t longest = counts ? MOST_SUMMED_ROWS : MOST_SUMMED_ROWS + durations;
    uint32_t piece_rows =
        rows_to_fill(problem, rows, piece_threads, between(durations / 2, 8, longest), longest);
    double steps = (double)least(piece_rows + 2 * (uint64_t)durations, problem->max_length);
    return (crf_sum_geometry){
        .teams = teams,
        .piece_rows = piece_rows,
        .piece_seconds = steps * (durations + 16) * problem->labels * TERM_SECONDS /
                         device->limits.compute_units,
    };
}

crf_sum_geometry segue_crf_transitions_geometry(const crf_problem *problem, uint32_t rows)
{
    const segue_device_info *device = problem->work.device;
    uint32_t labels = problem->labels, lanes = lanes_for(&device->limits, labels, 16);
    uint32_t wanted = device->limits.vector_width > 1 ? 64 : divide_up(256, lanes);
    crf_teams teams = make_teams(&device->limits, lanes, least(labels, wanted));
    uint64_t row_bytes = 8 * (round_up(labels, teams.lanes) + UINT64_C(2) * teams.count + 1);
    uint32_t piece_rows = rows_to_fill(
        problem, rows, most((uint64_t)labels * teams.lanes / teams.pack, teams.threads), 16,
        MOST_SUMMED_ROWS);
    return (crf_sum_geometry){
        .teams = teams,
        .piece_rows = piece_rows,
        .block = between(12288 / row_bytes, 1, 32),
        .piece_seconds = (double)piece_rows * labels * (labels + 16) * TERM_SECONDS /
                         device->limits.compute_units,
    };
}
