#include "cost.h"

#include <math.h>

enum {
    WARP = 32,
    THREAD_REGISTERS = 255,
    UNIT_THREADS = 2048,
    UNIT_WORKGROUPS = 16,
    UNIT_SCHEDULERS = 4,
    UNIT_CACHE_BYTES = 160000,
};

crf_teams segue_crf_teams(const segue_limits *limits, uint32_t lanes, uint32_t wanted)
{
    if (limits->vector_width > 1)
        return (crf_teams){limits->vector_width, limits->vector_width, wanted, 1, wanted};
    uint64_t multiple = most(limits->subgroup_size, lanes);
    uint32_t threads =
        least(round_up((uint64_t)lanes * wanted, multiple), round_down(limits->threads, multiple));
    return (crf_teams){lanes, 1, 1, threads, threads / lanes};
}

double segue_crf_exchanges(const segue_limits *limits, crf_teams teams, uint32_t lanes)
{
    /* Past a subgroup, an exchange takes two barriers. */
    bool shared = teams.pack == 1 && lanes > limits->subgroup_size;
    return __builtin_ctz(lanes) + (shared ? 4 * __builtin_ctz(lanes / limits->subgroup_size) : 0);
}

static crf_step_cost cost_on_cpu(const segue_limits *limits, crf_teams teams, crf_step_work work,
                                 double registers)
{
    double cycles = teams.turns *
                    (work.instructions + (teams.pack == 1 ? 20 * work.exchanges : 0)) *
                    (double)divide_up(teams.threads, limits->subgroup_size);
    /* Larger arrays would strain the stack. */
    return (crf_step_cost){cycles, cycles, UNIT_SCHEDULERS,
                           registers <= (teams.pack > 1 ? 40000 : 240)};
}

crf_step_cost segue_crf_step_cost(const crf_problem *problem, crf_teams teams, crf_step_work work)
{
    double registers = teams.turns * work.held_registers + work.temporary_registers;
    if (is_cpu(problem))
        return cost_on_cpu(limits_of(problem), teams, work, registers);
    uint32_t warps = divide_up(teams.threads, WARP), threads = WARP * warps;
    uint32_t room = limits_of(problem)->registers;
    double spilled = fmax(registers - fmin(room, (double)UNIT_REGISTERS / threads), 0);
    /* Other GPUs than NVIDIA's have no large cache close by to spill to. */
    double per_spill = room < THREAD_REGISTERS                    ? 24
                       : 4 * spilled * threads > UNIT_CACHE_BYTES ? 8
                                                                  : 4;
    double instructions =
        teams.turns * (work.instructions + 2 * work.exchanges) + spilled * per_spill;
    /* Compilers take some registers more than the count, where they have them. */
    uint64_t resident = (uint64_t)(UNIT_REGISTERS / ((registers + 32) * threads));
    return (crf_step_cost){
        .latency = 200 + 22 * teams.turns * work.exchanges + 1.2 * instructions,
        .instructions = instructions,
        .warps = warps,
        .resident = registers > 600
                        ? 0
                        : between(resident, 1, least(UNIT_THREADS / threads, UNIT_WORKGROUPS)),
    };
}

double segue_crf_step_cycles(const crf_problem *problem, crf_step_cost cost, uint64_t workgroups)
{
    uint64_t per_unit = most(divide_up(workgroups, limits_of(problem)->compute_units), 1);
    uint64_t together = between(per_unit, 1, cost.resident);
    double issue =
        1.3 * cost.instructions * (double)divide_up(together * cost.warps, UNIT_SCHEDULERS);
    return (double)divide_up(per_unit, together) *
           sqrt(cost.latency * cost.latency + issue * issue);
}

uint64_t segue_crf_rows_for_pieces(const crf_problem *problem, const crf_pieces *whole,
                                   uint64_t wanted)
{
    return problem->packed ? divide_up(whole->window.last - whole->window.first, most(wanted, 1))
                           : divide_up(whole->longest, most(wanted / most(whole->total, 1), 1));
}
