/* The model of a device behind the choices of geometry. For GPUs it was fitted to an H100. */
#ifndef SEGUE_SEMICRF_GEOMETRY_COST_H
#define SEGUE_SEMICRF_GEOMETRY_COST_H

#include "../geometry.h"

enum { UNIT_REGISTERS = 65536, LAUNCH_CYCLES = 6000 };

/* Slow enough for small GPUs, since these only bound the time of a launch. A term is one entry of
 * a ring or of the transitions, on one compute unit. */
#define CYCLE_SECONDS 1e-9
#define TERM_SECONDS 5e-10

static inline const segue_limits *limits_of(const crf_problem *problem)
{
    return &problem->work.device->limits;
}

static inline bool is_cpu(const crf_problem *problem)
{
    return problem->work.device->kind == SEGUE_DEVICE_CPU;
}

static inline uint32_t widest_team(const segue_limits *limits)
{
    return power_of_two_below(least(limits->threads, 256));
}

/* The fewest lanes that leave each at most `each` of the items. */
static inline uint32_t lanes_for(const segue_limits *limits, uint32_t items, uint32_t each)
{
    return least(power_of_two_above(divide_up(items, each)), widest_team(limits));
}

/* Up to `wanted` teams in a workgroup. Where a team is a vector, one thread takes them in turn. */
crf_teams segue_crf_teams(const segue_limits *limits, uint32_t lanes, uint32_t wanted);

/* What one reduction over so many of a team's lanes costs, in shuffles. */
double segue_crf_exchanges(const segue_limits *limits, crf_teams teams, uint32_t lanes);

/* What a thread does in a step, for one turn. */
typedef struct crf_step_work {
    double instructions;
    double exchanges; /* on the critical path */
    double held_registers;
    double temporary_registers;
} crf_step_work;

typedef struct crf_step_cost {
    double latency;      /* in cycles */
    double instructions; /* of each warp */
    uint32_t warps;
    uint32_t resident; /* workgroups that a compute unit holds at once; 0 if one does not fit */
} crf_step_cost;

crf_step_cost segue_crf_step_cost(const crf_problem *problem, crf_teams teams, crf_step_work work);

/* Until all of so many workgroups have taken a step. */
double segue_crf_step_cycles(const crf_problem *problem, crf_step_cost cost, uint64_t workgroups);

/* The rows of each piece for a window to have about `wanted`. `whole` has one a sequence. */
uint64_t segue_crf_rows_for_pieces(const crf_problem *problem, const crf_pieces *whole,
                                   uint64_t wanted);

#endif
