/* Which node may follow which, and at what cost. */
#ifndef SEGUE_CASCADE_GRAPH_H
#define SEGUE_CASCADE_GRAPH_H

#include "src/core/error.h"

#include <segue/cascade.h>
#include <stddef.h>

enum { MAX_NODES = SEGUE_CASCADE_MAX_NODES, NO_NODE = SEGUE_CASCADE_STOP };

/* Of costs and losses, so that no sum or product of them overflows. */
#define MAX_MAGNITUDE 1e100

static inline uint64_t node_bit(int32_t node)
{
    return UINT64_C(1) << node;
}

static inline int32_t parent_of(const segue_cascade_graph *graph, int32_t node)
{
    return graph->topology == SEGUE_TOPOLOGY_TREE ? graph->parents[node] : node - 1;
}

/* `from` is the node that ran last, or NO_NODE. */
static inline double step_cost(const segue_cascade_graph *graph, int32_t from, int32_t to)
{
    return graph->edge_costs && from != NO_NODE ? graph->edge_costs[from * graph->nodes + to]
                                                : graph->costs[to];
}

/* Fails unless the argument is there. */
#define REQUIRE(argument, error)                                                                   \
    do {                                                                                           \
        if (!(argument)) {                                                                         \
            segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", #argument);                   \
            return SEGUE_BAD_ARGUMENT;                                                             \
        }                                                                                          \
    } while (0)

segue_status segue_cascade_check_graph(const segue_cascade_graph *graph, segue_error *error);

/* The nodes whose parent is `node`, a bit for each. Those of NO_NODE are the roots. */
uint64_t segue_cascade_children(const segue_cascade_graph *graph, int32_t node);

/* Lists the nodes from a root down to `last`, and returns their number. */
int32_t segue_cascade_path(const segue_cascade_graph *graph, int32_t last, int32_t *path);

/* The least cost of getting each node's answer. `before`, unless NULL, gets the node that runs
 * before each on that way. */
void segue_cascade_reach(const segue_cascade_graph *graph, double *costs, int32_t *before);

/* A price is the loss that a unit of cost is worth: (1 - lambda) / lambda. This is the range over
 * which it can change a policy for the graph. */
typedef struct segue_prices {
    double high, low;
    double prohibitive; /* at which only cost counts */
    double dearest;     /* the cost of the dearest answer, or 1 if all are free */
} segue_prices;

segue_prices segue_cascade_prices(const segue_cascade_graph *graph);

/* Falls from the prohibitive price at 0 to the low one at 1. */
double segue_cascade_price_at(segue_prices prices, double position);

static inline double lambda_of(double price)
{
    return 1 / (1 + price);
}

#endif
