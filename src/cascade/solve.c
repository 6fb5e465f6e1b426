#include "src/cascade/solve.h"

#include <math.h>
#include <stdlib.h>

static const double SUM_TOLERANCE = 1e-6;

int segue_cascade_compare(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

segue_status segue_cascade_plan(segue_cascade *policy, const double *transitions, segue_terms terms,
                                segue_error *error)
{
    return policy->info.indices
               ? segue_cascade_plan_indices(policy, transitions, terms.price, error)
               : segue_cascade_plan_moves(policy, transitions, terms, error);
}

static segue_status check_problem(const segue_cascade_problem *problem, segue_error *error)
{
    REQUIRE(problem, error);
    SEGUE_TRY(segue_cascade_check_graph(&problem->graph, error));
    int32_t count = problem->loss_count;
    if (count < 1 || count > SEGUE_CASCADE_MAX_LOSSES)
        return segue_error_set(error, count < 1 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               "there are %d losses; expected 1 to %d", count,
                               SEGUE_CASCADE_MAX_LOSSES);
    REQUIRE(problem->losses, error);
    REQUIRE(problem->transitions, error);
    for (int32_t i = 0; i < count; i++)
        if (!(fabs(problem->losses[i]) <= MAX_MAGNITUDE))
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "losses[%d] is %g; expected a number within %g of 0", i,
                                   problem->losses[i], MAX_MAGNITUDE);
    return SEGUE_OK;
}

/* `ranks` gets each loss's place in ascending order. */
static void sort_losses(const segue_cascade_problem *problem, double *sorted, size_t *ranks)
{
    const double *losses = problem->losses;
    for (int32_t i = 0; i < problem->loss_count; i++) {
        ranks[i] = 0;
        for (int32_t j = 0; j < problem->loss_count; j++)
            ranks[i] += losses[j] < losses[i] || (losses[j] == losses[i] && j < i);
        sorted[ranks[i]] = losses[i];
    }
}

static segue_status copy_row(const segue_cascade_problem *problem, int32_t node, size_t row,
                             const size_t *ranks, double *copy, segue_error *error)
{
    size_t count = (size_t)problem->loss_count;
    const double *given = problem->transitions + ((size_t)node * count + row) * count;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(given[i] >= 0))
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "row %zu of node %d's transition is no distribution: element "
                                   "%zu is %g; expected a probability",
                                   row, node, i, given[i]);
        sum += given[i];
    }
    if (!(fabs(sum - 1) <= SUM_TOLERANCE))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "row %zu of node %d's transition is no distribution: its sum is "
                               "%.9g; expected 1",
                               row, node, sum);
    for (size_t i = 0; i < count; i++)
        copy[ranks[i]] = given[i] / sum;
    return SEGUE_OK;
}

static segue_status solve_sorted(const segue_cascade_problem *problem, double *transitions,
                                 segue_cascade *policy, segue_error *error)
{
    size_t count = (size_t)problem->loss_count, ranks[SEGUE_CASCADE_MAX_LOSSES];
    sort_losses(problem, policy->parts[PART_LOSSES], ranks);
    for (int32_t node = 0; node < problem->graph.nodes; node++) {
        bool root = parent_of(&problem->graph, node) == NO_NODE;
        for (size_t row = 0; row < (root ? 1 : count); row++)
            SEGUE_TRY(copy_row(
                problem, node, row, ranks,
                transitions + ((size_t)node * count + (root ? 0 : ranks[row])) * count, error));
    }
    return segue_cascade_plan(policy, transitions, (segue_terms){1, .first = NO_NODE}, error);
}

segue_status segue_cascade_solve(const segue_cascade_problem *problem, segue_cascade **policy,
                                 segue_error *error)
{
    REQUIRE(policy, error);
    *policy = NULL;
    SEGUE_TRY(check_problem(problem, error));
    segue_cascade plan = {
        .info = {.kind = problem->no_recall ? SEGUE_CASCADE_NO_RECALL : SEGUE_CASCADE_INDEX,
                 .graph = problem->graph,
                 .lambda = NAN,
                 .bins = problem->loss_count}};
    SEGUE_TRY(segue_cascade_create(&plan, policy, error));
    size_t count = (size_t)problem->loss_count;
    double *transitions = calloc((size_t)problem->graph.nodes * count * count, sizeof(double));
    segue_status status = transitions ? solve_sorted(problem, transitions, *policy, error)
                                      : segue_error_no_host_memory(error);
    free(transitions);
    return segue_cascade_keep_if(status, policy);
}
