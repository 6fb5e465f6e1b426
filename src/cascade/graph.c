#include "src/cascade/graph.h"

#include <math.h>

const char *segue_topology_name(segue_topology topology)
{
    static const char *const NAMES[] = {"line", "tree", "skip"};
    return (unsigned)topology <= SEGUE_TOPOLOGY_SKIP ? NAMES[topology] : NULL;
}

static bool is_cost(double cost)
{
    return cost >= 0 && cost <= MAX_MAGNITUDE;
}

static bool is_own_ancestor(const segue_cascade_graph *graph, int32_t node)
{
    int32_t ancestor = node;
    for (int32_t steps = 0; steps < graph->nodes; steps++) {
        ancestor = graph->parents[ancestor];
        if (ancestor < 0 || ancestor >= graph->nodes || ancestor == node)
            break;
    }
    return ancestor == node;
}

static segue_status check_parents(const segue_cascade_graph *graph, segue_error *error)
{
    REQUIRE(graph->parents, error);
    for (int32_t node = 0; node < graph->nodes; node++)
        if (graph->parents[node] < NO_NODE || graph->parents[node] >= node)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "the parent of node %d is %d%s; expected an earlier node, or -1",
                                   node, graph->parents[node],
                                   is_own_ancestor(graph, node) ? ", which makes a cycle" : "");
    return SEGUE_OK;
}

static segue_status check_edges(const segue_cascade_graph *graph, segue_error *error)
{
    if (graph->topology != SEGUE_TOPOLOGY_SKIP)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "a %s was given costs for its edges; only skips have them",
                               segue_topology_name(graph->topology));
    for (int32_t to = 0; to < graph->nodes; to++)
        for (int32_t from = 0; from < to; from++)
            if (!is_cost(step_cost(graph, from, to)))
                return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                       "the cost of node %d after node %d is %g; expected 0 to %g",
                                       to, from, step_cost(graph, from, to), MAX_MAGNITUDE);
    return SEGUE_OK;
}

segue_status segue_cascade_check_graph(const segue_cascade_graph *graph, segue_error *error)
{
    REQUIRE(graph, error);
    if (!segue_topology_name(graph->topology))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "topology is %d; expected line, tree or skip", (int)graph->topology);
    if (graph->nodes < 1 || graph->nodes > MAX_NODES)
        return segue_error_set(error, graph->nodes < 1 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               "there are %d nodes; expected 1 to %d", graph->nodes, MAX_NODES);
    REQUIRE(graph->costs, error);
    for (int32_t node = 0; node < graph->nodes; node++)
        if (!is_cost(graph->costs[node]))
            return segue_error_set(
                error, SEGUE_BAD_ARGUMENT, "the cost of node %d is %g%s; expected 0 to %g", node,
                graph->costs[node], graph->costs[node] < 0 ? ", which is negative" : "",
                MAX_MAGNITUDE);
    if (graph->topology == SEGUE_TOPOLOGY_TREE)
        SEGUE_TRY(check_parents(graph, error));
    return graph->edge_costs ? check_edges(graph, error) : SEGUE_OK;
}

uint64_t segue_cascade_children(const segue_cascade_graph *graph, int32_t node)
{
    uint64_t children = 0;
    for (int32_t child = node + 1; child < graph->nodes; child++)
        children |= parent_of(graph, child) == node ? node_bit(child) : 0;
    return children;
}

int32_t segue_cascade_path(const segue_cascade_graph *graph, int32_t last, int32_t *path)
{
    int32_t length = 0;
    for (int32_t node = last; node != NO_NODE; node = parent_of(graph, node))
        length++;
    for (int32_t place = length, node = last; place-- > 0; node = parent_of(graph, node))
        path[place] = node;
    return length;
}

void segue_cascade_reach(const segue_cascade_graph *graph, double *costs, int32_t *before)
{
    bool skips = graph->topology == SEGUE_TOPOLOGY_SKIP;
    for (int32_t node = 0; node < graph->nodes; node++) {
        int32_t best = skips ? NO_NODE : parent_of(graph, node);
        costs[node] = graph->costs[node] + (best == NO_NODE ? 0 : costs[best]);
        for (int32_t from = 0; graph->edge_costs && from < node; from++)
            if (costs[from] + step_cost(graph, from, node) < costs[node]) {
                costs[node] = costs[from] + step_cost(graph, from, node);
                best = from;
            }
        if (before)
            before[node] = best;
    }
}

segue_prices segue_cascade_prices(const segue_cascade_graph *graph)
{
    double reach[MAX_NODES], dearest = 0;
    segue_cascade_reach(graph, reach, NULL);
    int32_t cheapest = 0;
    for (int32_t node = 0; node < graph->nodes; node++) {
        dearest = fmax(dearest, reach[node]);
        cheapest = reach[node] < reach[cheapest] ? node : cheapest;
    }
    if (dearest < 1 / MAX_MAGNITUDE)
        dearest = 1;
    /* No step up from the cheapest answer is worth more than a whole error. */
    double least_step = dearest;
    for (int32_t node = 0; node < graph->nodes; node++) {
        if (reach[node] > reach[cheapest])
            least_step = fmin(least_step, reach[node] - reach[cheapest]);
        if (node != cheapest && graph->costs[node] > 0)
            least_step = fmin(least_step, graph->costs[node]);
    }
    return (segue_prices){1 / fmax(least_step, 1e-6 * dearest), 3e-4 / dearest, 1e9 / dearest,
                          dearest};
}

double segue_cascade_price_at(segue_prices prices, double position)
{
    return position > 0 ? prices.high * pow(prices.low / prices.high, position)
                        : prices.prohibitive;
}
