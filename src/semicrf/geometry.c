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
/* Short enough for one launch on any device, and for a broken seam to cost little. */
enum { LONGEST_CHUNK = 8192 };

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

/* What a workgroup's step costs. */
typedef struct step_cost {
    double latency;      /* cycles, alone on its compute unit */
    double instructions; /* of each warp */
    uint32_t warps;
    uint32_t resident; /* workgroups that a unit holds at once; 0 if one does not fit */
} step_cost;

/* `exchanges` counts those between lanes on the step's critical path. */
static step_cost cost_of(const crf_problem *problem, crf_teams teams, double instructions,
                         double exchanges, double registers)
{
    const segue_limits *limits = &problem->work.device->limits;
    if (is_cpu(problem)) {
        double cycles = (instructions + (teams.pack == 1 ? 20 * exchanges : 0)) *
                        (double)(teams.pack > 1 ? teams.turns
                                                : divide_up(teams.threads, limits->subgroup_size));
        /* Larger arrays would strain the stack. */
        bool fits = teams.pack > 1 ? registers * teams.turns <= 40000 : registers <= 240;
        return (step_cost){cycles, cycles, UNIT_SCHEDULERS, fits};
    }
    uint32_t warps = divide_up(teams.threads, 32);
    double available = fmin(THREAD_REGISTERS, (double)UNIT_REGISTERS / (32 * warps));
    double spilled = fmax(registers - available, 0);
    /* What spills is cheap while the unit's cache holds it. */
    instructions +=
        2 * exchanges + spilled * (spilled * 128 * warps > 160000 ? TUNE("SPILL", 8) : 4);
    uint32_t resident = (uint32_t)(UNIT_REGISTERS / ((registers + 32) * 32 * warps));
    return (step_cost){
        .latency = 200 + 22 * exchanges + 1.2 * instructions,
        .instructions = instructions,
        .warps = warps,
        .resident =
            registers > 600 ? 0 : between(resident, 1, least(UNIT_THREADS / (32 * warps), 16)),
    };
}

static double cycles_of_step(const crf_problem *problem, step_cost cost, uint64_t workgroups)
{
    uint64_t per_unit = most(divide_up(workgroups, problem->work.device->limits.compute_units), 1);
    uint64_t together = between(per_unit, 1, cost.resident);
    double issue =
        1.3 * cost.instructions * (double)divide_up(together * cost.warps, UNIT_SCHEDULERS);
    return (double)divide_up(per_unit, together) *
           sqrt(cost.latency * cost.latency + issue * issue);
}

static double bits_of(uint32_t power_of_two)
{
    return __builtin_ctz(power_of_two);
}

/* Of one reduction. Past a subgroup, each takes two barriers. */
static double exchanges_in(const segue_limits *limits, crf_teams teams, uint32_t lanes)
{
    bool shared = teams.pack == 1 && lanes > limits->subgroup_size;
    return bits_of(lanes) + (shared ? 4 * bits_of(lanes / limits->subgroup_size) : 0);
}

static step_cost cost_of_scan_step(const crf_problem *problem, const crf_scan_geometry *geometry)
{
    const segue_limits *limits = &problem->work.device->limits;
    crf_teams teams = geometry->teams;
    double slots = (double)divide_up(problem->durations, teams.lanes);
    double sources = (double)divide_up(problem->labels, geometry->mix_lanes);
    double exchanges = 2 * exchanges_in(limits, teams, teams.lanes) +
                       3 * exchanges_in(limits, teams, geometry->mix_lanes);
    double overhead = (problem->has_tail ? 150 : 90) + 100.0 / teams.lanes;
    double turns = teams.pack == 1 ? teams.turns : 1;
    double held = geometry->links_in_memory ? 0 : sources;
    /* Links that outgrow the unit's cache come from the one that all units share. */
    double per_source = !geometry->links_in_memory ? 11 : problem->labels <= 208 ? 14 : 20;
    step_cost cost =
        cost_of(problem, teams, turns * (7 * slots + per_source * sources + overhead),
                turns * exchanges, turns * (2 * slots + held) + 2 * fmin(sources, 16) + 36);
    /* Longer unrolled loops take too long to compile. */
    cost.resident = teams.pack == 1 && slots + held > 160 ? 0 : cost.resident;
    return cost;
}

/* Enough for the ring to fill with segments that began after the flat start, and to converge. */
static uint32_t run_up_for(const crf_problem *problem)
{
    return TUNE("RUNUP", problem->durations + 32 + problem->durations / 32);
}

/* Long segments and rare boundaries make a model slow to forget. */
static bool may_forget_slowly(const crf_problem *problem)
{
    return problem->has_tail || crf_has_boundaries(problem);
}

/* The rows of each piece, for the window to have about `wanted` but no more. */
static uint64_t rows_for_pieces(const crf_problem *problem, const crf_pieces *whole,
                                uint64_t wanted)
{
    return problem->packed ? divide_up(whole->window.last - whole->window.first, most(wanted, 1))
                           : divide_up(whole->longest, most(wanted / most(whole->total, 1), 1));
}

/* Sets the chunks that suit this geometry best, and returns the cycles for the window. */
static double choose_chunks(const crf_problem *problem, const crf_pieces *whole, uint32_t ways,
                            uint64_t most_chunks, crf_scan_geometry *geometry)
{
    step_cost cost = cost_of_scan_step(problem, geometry);
    if (cost.resident == 0)
        return INFINITY;
    double best = whole->longest * cycles_of_step(problem, cost, (uint64_t)whole->total * ways);
    uint32_t run_up = run_up_for(problem);
    double repairs = may_forget_slowly(problem) ? fmin(12.0 * run_up, whole->longest / 32.0) : 0;
    /* Where padded sequences are cut, a later window may meet two where the first has one. */
    uint32_t spread = problem->windows.cut && !problem->packed && problem->sequences > 1 ? 2 : 1;
    uint64_t launch_steps =
        least(problem->work.loop_budget / geometry->step_loops, LONGEST_CHUNK + 2 * run_up);
    uint32_t forced = TUNE("PER_UNIT", 99);
    if (forced != 99)
        best = 1e300;
    for (uint32_t per_unit = 1;
         per_unit <= (forced == 99 ? cost.resident : forced) && best > 20 * LAUNCH_CYCLES;
         ++per_unit) {
        if (forced != 99 && per_unit != forced)
            continue;
        uint64_t jobs =
            least((uint64_t)problem->work.device->limits.compute_units * per_unit / ways,
                  most_chunks / spread);
        uint64_t chunk = between(rows_for_pieces(problem, whole, jobs), run_up / 2,
                                 launch_steps - least(run_up, launch_steps));
        if (chunk + run_up >= least(whole->longest, launch_steps + 1))
            continue;
        crf_pieces chunks = segue_crf_pieces(problem, whole->window, chunk);
        if ((uint64_t)chunks.total * spread > most_chunks)
            continue;
        double launches = 3 + 2 * fmin((double)whole->longest / (double)chunk / 6, 8);
        double cycles = (double)(chunk + run_up) *
                            cycles_of_step(problem, cost, (uint64_t)chunks.total * ways) +
                        repairs * cost.latency + launches * LAUNCH_CYCLES;
        /* The margin is for seams that break. */
        if (1.15 * cycles < best) {
            best = 1.15 * cycles;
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

uint32_t segue_crf_steps_in_a_launch(const crf_problem *problem, double step_seconds,
                                     uint64_t step_loops)
{
    return between((uint64_t)(CRF_LAUNCH_SECONDS / step_seconds), 1,
                   least(problem->work.loop_budget / step_loops, 1U << 20));
}

static void bound_launches(const crf_problem *problem, crf_scan_geometry *geometry,
                           double step_seconds, uint64_t step_loops)
{
    geometry->step_seconds = step_seconds;
    geometry->steps = segue_crf_steps_in_a_launch(problem, step_seconds, step_loops);
}

crf_scan_geometry segue_crf_scan_geometry(const crf_problem *problem, const crf_pieces *pieces,
                                          uint32_t ways, uint64_t most_chunks)
{
    const segue_device_info *device = problem->work.device;
    const segue_limits *limits = &device->limits;
    crf_scan_geometry best = split_geometry(problem);
    double terms = (double)ways * problem->labels * (problem->durations + problem->labels);
    /* A launch a step, with every term going through memory. */
    double best_cycles =
        is_cpu(problem)
            ? INFINITY
            : pieces->longest * (2 * LAUNCH_CYCLES + terms * pieces->total / limits->compute_units +
                                 2.0 * problem->durations);
    if (TUNE("NOSPLIT", 0))
        best_cycles = INFINITY;
    uint64_t items = most(problem->durations, problem->labels);
    uint32_t widest = limits->vector_width > 1 ? limits->vector_width : widest_team(limits);
    for (uint32_t lanes = limits->vector_width;
         lanes <= widest && (lanes == limits->vector_width || lanes < 2 * items); lanes *= 2) {
        for (uint32_t mix_lanes = limits->vector_width;
             mix_lanes <= lanes &&
             (mix_lanes == limits->vector_width || mix_lanes < problem->labels);
             mix_lanes *= 2) {
            if (TUNE("LANES", lanes) != lanes || TUNE("MIX", mix_lanes) != mix_lanes)
                continue;
            crf_scan_geometry tried = {make_teams(limits, lanes, problem->labels),
                                       .mix_lanes = mix_lanes};
            if (tried.teams.count < problem->labels) {
                uint32_t turns = divide_up(problem->labels, tried.teams.count);
                tried.teams = make_teams(limits, lanes, divide_up(problem->labels, turns));
                tried.teams.turns = turns;
                tried.teams.count *= turns;
            }
            tried.links_in_memory =
                TUNE("LIM", tried.teams.pack == 1 && problem->labels > 64 &&
                                problem->labels * (problem->labels + 2 * problem->durations) >
                                    UNIT_REGISTERS * 5 / 8);
            tried.step_loops = 1 + tried.teams.turns * (tried.links_in_memory
                                                            ? 2 + divide_up(problem->labels,
                                                                            UINT64_C(8) * mix_lanes)
                                                            : 1);
            tried.block = block_for(problem, &tried);
            if (tried.block == 0 ||
                tried.teams.turns > (tried.teams.pack > 1 ? problem->labels : 8))
                continue;
            double cycles = choose_chunks(problem, pieces, ways, most_chunks, &tried);
            if (cycles < best_cycles) {
                best = tried;
                best_cycles = cycles;
            }
        }
    }
    if (best.split) {
        bound_split_launches(problem, &best, 4 * terms);
        return best;
    }
    step_cost cost = cost_of_scan_step(problem, &best);
    best.jobs =
        least(UINT64_C(16) * device->limits.compute_units * most(cost.resident, 8), MAX_GROUPS);
    uint64_t jobs =
        ways * (best.chunk_rows ? segue_crf_pieces(problem, pieces->window, best.chunk_rows).total
                                : least(pieces->total, best.jobs));
    best.lone_step_seconds = CYCLE_SECONDS * cost.latency;
    bound_launches(problem, &best, CYCLE_SECONDS * cycles_of_step(problem, cost, jobs),
                   best.step_loops);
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

/* Sets the pieces that suit these teams best, and returns the cycles for the window. Each piece
 * first fills its ring from K rows beyond it; for marginals it also weighs K rows before it. */
static double choose_segment_pieces(const crf_problem *problem, const crf_pieces *whole,
                                    uint32_t sum, uint64_t most_pieces, crf_sum_geometry *geometry)
{
    const segue_limits *limits = &problem->work.device->limits;
    crf_teams teams = geometry->teams;
    uint32_t durations = problem->durations;
    double slots = (double)divide_up(durations, teams.lanes), best = INFINITY;
    double exchanges = (sum == SUM_MARGINALS ? exchanges_in(limits, teams, teams.lanes) : 0) + 2;
    step_cost cost =
        cost_of(problem, teams, (sum == SUM_MARGINALS ? 7 : 6) * slots + 50 + 100.0 / teams.lanes,
                exchanges, 3 * slots + 40);
    cost.resident = most(cost.resident, teams.lanes == widest_team(limits) || teams.pack > 1);
    uint64_t longest = MOST_SUMMED_ROWS + (sum == SUM_MARGINALS ? durations : 0);
    uint32_t forced = TUNE("SEG_UNIT", 0);
    for (uint64_t per_unit = 1; per_unit <= (forced ? forced : cost.resident); ++per_unit) {
        if (forced && per_unit != forced)
            continue;
        uint64_t wanted =
            least(per_unit * limits->compute_units * teams.count / problem->labels, most_pieces);
        uint64_t rows = most(rows_for_pieces(problem, whole, wanted), 8);
        rows = divide_up(rows, divide_up(rows, longest));
        uint64_t count = segue_crf_pieces(problem, whole->window, rows).total;
        uint64_t steps = least(rows + (sum == SUM_MARGINALS ? 3 * durations / 2 : durations / 2),
                               problem->max_length);
        double cycles =
            (double)steps *
            cycles_of_step(problem, cost, divide_up(count * problem->labels, teams.count));
        if (cycles < best) {
            best = cycles;
            geometry->piece_rows = rows;
        }
    }
    return best;
}

crf_sum_geometry segue_crf_segments_geometry(const crf_problem *problem, crf_window window,
                                             uint32_t sum, uint64_t most_pieces)
{
    const segue_limits *limits = &problem->work.device->limits;
    crf_pieces whole = segue_crf_pieces(problem, window, UINT32_MAX);
    crf_sum_geometry best = {0};
    double best_cycles = INFINITY;
    uint32_t fewest = lanes_for(limits, problem->durations, 32);
    uint32_t widest = is_cpu(problem) ? fewest : lanes_for(limits, problem->durations, 6);
    if (TUNE("SEG_LANES", 0))
        fewest = widest = TUNE("SEG_LANES", 0);
    for (uint32_t lanes = fewest; lanes <= widest; lanes *= 2) {
        crf_sum_geometry tried = {
            .teams =
                make_teams(limits, lanes, limits->vector_width > 1 ? 1 : divide_up(64, lanes))};
        double cycles = choose_segment_pieces(problem, &whole, sum, most_pieces, &tried);
        if (cycles < best_cycles) {
            best = tried;
            best_cycles = cycles;
        }
    }
    if (TUNE("SHOW", 0) && window.first == 0)
        fprintf(stderr, "[seg L%u P%u est %.3f] ", best.teams.lanes, best.piece_rows,
                best_cycles / 1.755e6);
    double steps =
        (double)least(best.piece_rows + 2 * (uint64_t)problem->durations, problem->max_length);
    best.piece_seconds =
        steps * (problem->durations + 16) * problem->labels * TERM_SECONDS / limits->compute_units;
    return best;
}

crf_sum_geometry segue_crf_transitions_geometry(const crf_problem *problem, crf_window window)
{
    const segue_device_info *device = problem->work.device;
    uint32_t labels = problem->labels,
             lanes = most(lanes_for(&device->limits, labels, 16),
                          least(power_of_two_above(labels), power_of_two_below(64 / labels)));
    uint32_t wanted = device->limits.vector_width > 1 ? 64 : divide_up(256, lanes);
    crf_teams teams = make_teams(&device->limits, lanes, least(labels, wanted));
    uint64_t row_bytes = 8 * (round_up(labels, teams.lanes) + UINT64_C(2) * teams.count + 1);
    uint64_t piece_threads = divide_up(labels, teams.count) * teams.threads;
    uint64_t threads = (uint64_t)device->limits.compute_units *
                       (is_cpu(problem) ? 4 * piece_threads : TUNE("FILL", 1536));
    crf_pieces whole = segue_crf_pieces(problem, window, UINT32_MAX);
    uint32_t piece_rows =
        between(rows_for_pieces(problem, &whole, threads / piece_threads), 16, MOST_SUMMED_ROWS);
    return (crf_sum_geometry){
        .teams = teams,
        .piece_rows = piece_rows,
        .block =
            between(12288 / row_bytes, 1, between(UINT64_C(4) * teams.threads / labels, 4, 32)),
        .piece_seconds = (double)piece_rows * labels * (labels + 16) * TERM_SECONDS /
                         device->limits.compute_units,
    };
}
