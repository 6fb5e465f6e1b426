/* Policies as tables, by backward induction. After node i gave the loss r, with x the least so far,
 *
 *     V(i, r, x) = min(x, min over j of cost(i, j) + E[V(j, R_j, min(x, R_j)) | R_i = r]),
 *
 * where j is a child of i or, with skips, any later node. Without recall x is always r. */
#include "src/cascade/product.h"
#include "src/cascade/solve.h"

#include <math.h>
#include <stdlib.h>

struct induction {
    segue_cascade *policy;
    const double *transitions;
    segue_terms terms;
    size_t bins, width; /* the values of x: all the bins, or without recall only one */
    double *values;     /* V: [nodes, bins, width] */
    double *expected, *spare;
};

/* Takes the move from `from` to `to` wherever `expected` makes it the best so far. */
static void offer(struct induction *work, int32_t from, int32_t to)
{
    segue_cascade_info *info = &work->policy->info;
    double cost = work->terms.price * step_cost(&info->graph, from, to);
    if (from == NO_NODE) {
        double objective = cost + work->expected[work->width - 1];
        if (may_begin(work->terms, to) && objective <= info->objective) {
            info->objective = objective;
            info->first = to;
        }
        return;
    }
    int32_t *moves = work->policy->parts[PART_MOVES];
    size_t states = work->bins * work->width, copies = work->bins / work->width;
    for (size_t i = 0, state = (size_t)from * states; i < states; i++, state++)
        if (improves(cost + work->expected[i], work->values[state])) {
            work->values[state] = cost + work->expected[i];
            for (size_t copy = 0; copy < copies; copy++)
                moves[state * copies + copy] = to;
        }
}

/* Offers a node whose V is final to those that may run before it. Each step back along the chain
 * applies one transition, which is cheaper than multiplying them together first. */
static void pass_back(struct induction *work, int32_t to)
{
    const segue_cascade_graph *graph = &work->policy->info.graph;
    size_t bins = work->bins, width = work->width;
    const double *values = work->values + (size_t)to * bins * width;
    for (size_t bin = 0; bin < bins; bin++)
        for (size_t least = 0; least < width; least++)
            work->expected[bin * width + least] = values[bin * width + (least < bin ? least : bin)];
    int32_t node = to;
    do {
        const double *transition = work->transitions + (size_t)node * bins * bins;
        double *later = work->expected;
        work->expected = work->spare;
        work->spare = later;
        node = graph->parents[node];
        segue_cascade_multiply(work->expected, transition, later, node == NO_NODE ? 1 : bins, bins,
                               width);
        offer(work, node, to);
    } while (graph->topology == SEGUE_TOPOLOGY_SKIP && node != NO_NODE);
}

segue_status segue_cascade_plan_moves(segue_cascade *policy, const double *transitions,
                                      segue_terms terms, segue_error *error)
{
    segue_cascade_info *info = &policy->info;
    bool recall = info->kind == SEGUE_CASCADE_INDEX;
    size_t bins = (size_t)info->bins, nodes = (size_t)info->graph.nodes, width = recall ? bins : 1;
    size_t states = bins * width;
    double *values = calloc((nodes + 2) * states, sizeof *values);
    if (!values)
        return segue_error_no_host_memory(error);
    struct induction work = {policy,
                             transitions,
                             terms,
                             bins,
                             width,
                             values,
                             values + nodes * states,
                             values + (nodes + 1) * states};
    for (size_t state = 0; state < nodes * states; state++)
        values[state] = info->losses[state % bins];
    int32_t *moves = policy->parts[PART_MOVES];
    for (size_t i = 0; i < nodes * bins * bins; i++)
        moves[i] = NO_NODE;
    info->objective = INFINITY;
    for (int32_t node = info->graph.nodes; node-- > 0;)
        pass_back(&work, node);
    free(values);
    return SEGUE_OK;
}
