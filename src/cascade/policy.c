#include "src/cascade/policy.h"

#include "src/cascade/fusion.h"

#include <stdlib.h>
#include <string.h>

const char *segue_cascade_kind_name(segue_cascade_kind kind)
{
    static const char *const NAMES[SEGUE_CASCADE_KINDS] = {
        "best", "single", "patience", "thresholds", "no-recall", "index", "agreement"};
    return (unsigned)kind < SEGUE_CASCADE_KINDS ? NAMES[kind] : NULL;
}

const segue_cascade_info *segue_cascade_describe(const segue_cascade *policy)
{
    return &policy->info;
}

segue_to_store segue_cascade_part(const segue_cascade *policy, segue_policy_part part)
{
    const segue_cascade_info *info = &policy->info;
    int64_t nodes = info->graph.nodes, bins = info->bins, groups = info->classes + 1;
    bool index = info->kind == SEGUE_CASCADE_INDEX, agrees = info->kind == SEGUE_CASCADE_AGREEMENT;
    bool chain = index || info->kind == SEGUE_CASCADE_NO_RECALL, routed = !chain && !agrees;
    segue_topology topology = info->graph.topology;
    const struct {
        bool held;
        segue_to_store array;
    } parts[PARTS] = {
        {true, {"costs", SEGUE_FLOAT64, SEGUE_SHAPE(nodes)}},
        {true, {"parents", SEGUE_INT32, SEGUE_SHAPE(nodes)}},
        {policy->has_edge_costs, {"edge_costs", SEGUE_FLOAT64, SEGUE_SHAPE(nodes, nodes)}},
        {true, {"order", SEGUE_INT32, SEGUE_SHAPE(nodes)}},
        {chain, {"losses", SEGUE_FLOAT64, SEGUE_SHAPE(bins)}},
        {index && topology != SEGUE_TOPOLOGY_SKIP,
         {"indices", SEGUE_FLOAT64, SEGUE_SHAPE(nodes, bins)}},
        {chain && !(index && topology == SEGUE_TOPOLOGY_TREE),
         {"moves", SEGUE_INT32, SEGUE_SHAPE(nodes, bins, bins)}},
        {info->fitted, {"cuts", SEGUE_FLOAT64, SEGUE_SHAPE(nodes, CELLS - 1)}},
        {info->fitted && chain, {"cell_bins", SEGUE_INT32, SEGUE_SHAPE(nodes, groups, CELLS)}},
        {routed, {"route", SEGUE_INT32, SEGUE_SHAPE(nodes)}},
        {routed, {"thresholds", SEGUE_FLOAT64, SEGUE_SHAPE(nodes)}},
        {agrees, {"cell_scores", SEGUE_FLOAT32, SEGUE_SHAPE(nodes, groups, CELLS)}},
        {agrees, {"stage_nodes", SEGUE_INT32, SEGUE_SHAPE(policy->stages)}},
        {agrees,
         {"stage_weights", SEGUE_FLOAT64, SEGUE_SHAPE(policy->stages, SIDES, SIDES, FEATURES)}},
        {agrees, {"stage_moves", SEGUE_INT32, SEGUE_SHAPE(policy->stages, bins)}},
    };
    return parts[part].held ? parts[part].array : (segue_to_store){0};
}

static size_t bytes_of(segue_to_store array)
{
    return (size_t)segue_shape_elements(array.shape) * segue_dtype_bytes(array.dtype);
}

void segue_cascade_fill(segue_cascade *policy, segue_policy_part part, const void *values)
{
    memcpy(policy->parts[part], values, bytes_of(segue_cascade_part(policy, part)));
}

static void copy_graph(segue_cascade *policy, const segue_cascade_graph *graph)
{
    double *edge_costs = policy->parts[PART_EDGE_COSTS];
    int32_t *parents = policy->parts[PART_PARENTS], *order = policy->parts[PART_ORDER];
    segue_cascade_fill(policy, PART_COSTS, graph->costs);
    for (int32_t node = 0; node < graph->nodes; node++) {
        parents[node] = parent_of(graph, node);
        order[node] = node;
        policy->children[node] = segue_cascade_children(graph, node);
        for (int32_t from = 0; edge_costs && from < node; from++)
            edge_costs[from * graph->nodes + node] = step_cost(graph, from, node);
    }
    policy->roots = segue_cascade_children(graph, NO_NODE);
}

static void show_parts(segue_cascade *policy)
{
    segue_cascade_info *info = &policy->info;
    info->graph.costs = policy->parts[PART_COSTS];
    info->graph.parents = policy->parts[PART_PARENTS];
    info->graph.edge_costs = policy->parts[PART_EDGE_COSTS];
    info->order = policy->parts[PART_ORDER];
    info->losses = policy->parts[PART_LOSSES];
    info->indices = policy->parts[PART_INDICES];
    info->moves = policy->parts[PART_MOVES];
    info->cells = info->fitted ? CELLS : 0;
    info->cuts = policy->parts[PART_CUTS];
    info->cell_bins = policy->parts[PART_CELL_BINS];
    info->route = policy->parts[PART_ROUTE];
    info->thresholds = policy->parts[PART_THRESHOLDS];
}

segue_status segue_cascade_create(const segue_cascade *plan, segue_cascade **policy,
                                  segue_error *error)
{
    segue_cascade *made = *policy = malloc(sizeof *made);
    if (!made)
        return segue_error_no_host_memory(error);
    *made = *plan;
    made->has_edge_costs = plan->info.graph.edge_costs != NULL;
    bool whole = true;
    for (segue_policy_part part = 0; part < PARTS; part++) {
        segue_to_store array = segue_cascade_part(made, part);
        made->parts[part] = array.name ? calloc(1, bytes_of(array)) : NULL;
        whole &= made->parts[part] || !array.name;
    }
    if (!whole)
        return segue_cascade_keep_if(segue_error_no_host_memory(error), policy);
    copy_graph(made, &plan->info.graph);
    show_parts(made);
    return SEGUE_OK;
}

void segue_cascade_destroy(segue_cascade *policy)
{
    for (int part = 0; policy && part < PARTS; part++)
        free(policy->parts[part]);
    free(policy);
}

segue_status segue_cascade_keep_if(segue_status status, segue_cascade **policy)
{
    if (status != SEGUE_OK) {
        segue_cascade_destroy(*policy);
        *policy = NULL;
    }
    return status;
}
