/* A policy's file: its arrays, and two lists of scalars. */
#include "src/cascade/policy.h"

#include <math.h>

static const segue_file_format FORMAT = {"cascade", 1};

enum {
    KIND,
    TOPOLOGY,
    NODES,
    FITTED,
    FIRST,
    BINS,
    CLASSES,
    PATIENCE,
    STAGES,
    FIRST_STAGE,
    SETTINGS
};
enum { LAMBDA, OBJECTIVE, TOP, BINS_PER_UNIT, NUMBERS };

segue_status segue_cascade_save(const segue_cascade *policy, const char *path,
                                const segue_note *notes, segue_error *error)
{
    REQUIRE(policy, error);
    REQUIRE(path, error);
    const segue_cascade_info *info = &policy->info;
    const int32_t settings[SETTINGS] = {
        info->kind, info->graph.topology, info->graph.nodes, info->fitted,   info->first,
        info->bins, info->classes,        info->patience,    policy->stages, policy->first_stage};
    const double numbers[NUMBERS] = {info->lambda, info->objective, policy->binning.top,
                                     policy->binning.bins_per_unit};
    segue_to_store arrays[PARTS + 2] = {{"numbers", SEGUE_FLOAT64, SEGUE_SHAPE(NUMBERS)},
                                        {"settings", SEGUE_INT32, SEGUE_SHAPE(SETTINGS)}};
    const void *values[PARTS + 2] = {numbers, settings};
    size_t count = 2;
    for (segue_policy_part part = 0; part < PARTS; part++)
        if (policy->parts[part]) {
            arrays[count] = segue_cascade_part(policy, part);
            values[count++] = policy->parts[part];
        }
    return segue_safetensors_write(
        path,
        &(segue_safetensors_contents){FORMAT, notes, .tensors = arrays, .count = count,
                                      .fill = segue_safetensors_fill_from, .user = values},
        error);
}

static bool within(int32_t value, int32_t low, int32_t high)
{
    return value >= low && value <= high;
}

static bool settings_are_sound(const int32_t *settings)
{
    int32_t kind = settings[KIND];
    bool solvable = kind == SEGUE_CASCADE_INDEX || kind == SEGUE_CASCADE_NO_RECALL;
    return within(kind, SEGUE_CASCADE_SINGLE, SEGUE_CASCADE_KINDS - 1) &&
           within(settings[NODES], 1, MAX_NODES) && within(settings[FITTED], !solvable, 1) &&
           within(settings[FIRST], 0, settings[NODES] - 1) &&
           within(settings[BINS], 1, SEGUE_CASCADE_MAX_LOSSES) &&
           within(settings[CLASSES], 0, MAX_CLASSES) && within(settings[STAGES], 0, MAX_STAGES) &&
           (kind != SEGUE_CASCADE_AGREEMENT ||
            within(settings[FIRST_STAGE], 0, settings[STAGES] - 1));
}

/* Each of `count` states has `width` moves. They must lead forwards, or a run might never end. */
static bool lead_forwards(const int32_t *moves, int32_t count, int32_t width)
{
    for (int32_t i = 0; moves && i < count * width; i++)
        if (moves[i] != SEGUE_CASCADE_STOP && !within(moves[i], i / width + 1, count - 1))
            return false;
    return true;
}

static bool all_below(const int32_t *values, size_t count, int32_t limit)
{
    for (size_t i = 0; values && i < count; i++)
        if (!within(values[i], 0, limit - 1))
            return false;
    return true;
}

static bool lists_each_once(const int32_t *order, int32_t nodes)
{
    if (!all_below(order, (size_t)nodes, nodes))
        return false;
    uint64_t listed = 0;
    for (int32_t node = 0; node < nodes; node++)
        listed |= node_bit(order[node]);
    return __builtin_popcountll(listed) == nodes;
}

static bool holds_nan(const segue_cascade *policy, segue_policy_part part)
{
    segue_to_store array = segue_cascade_part(policy, part);
    int64_t count =
        array.name && array.dtype != SEGUE_INT32 ? segue_shape_elements(array.shape) : 0;
    for (int64_t i = 0; i < count; i++)
        if (array.dtype == SEGUE_FLOAT32 ? isnan(((const float *)policy->parts[part])[i])
                                         : isnan(((const double *)policy->parts[part])[i]))
            return true;
    return false;
}

static bool tables_are_sound(const segue_cascade *policy)
{
    const segue_cascade_info *info = &policy->info;
    int32_t nodes = info->graph.nodes;
    for (segue_policy_part part = 0; part < PARTS; part++)
        if (holds_nan(policy, part))
            return false;
    return (!info->indices || policy->roots & node_bit(info->first)) &&
           lists_each_once(info->order, nodes) &&
           lead_forwards(info->moves, nodes, info->bins * info->bins) &&
           lead_forwards(info->route, nodes, 1) &&
           lead_forwards(policy->parts[PART_STAGE_MOVES], policy->stages, info->bins) &&
           all_below(info->cell_bins, cell_row(info->classes, nodes, 0), info->bins) &&
           all_below(policy->parts[PART_STAGE_NODES], (size_t)policy->stages, nodes);
}

static segue_status read_part(const segue_safetensors *file, const segue_cascade *policy,
                              segue_policy_part part, void *values, segue_error *error)
{
    segue_to_store array = segue_cascade_part(policy, part);
    return array.name
               ? segue_safetensors_read(file, array.name, array.dtype, array.shape, values, error)
               : SEGUE_OK;
}

static segue_status read_plan(const segue_safetensors *file, const char *path, segue_cascade *plan,
                              segue_error *error)
{
    int32_t settings[SETTINGS];
    double numbers[NUMBERS];
    SEGUE_TRY(segue_safetensors_read(file, "settings", SEGUE_INT32, SEGUE_SHAPE(SETTINGS), settings,
                                     error));
    SEGUE_TRY(segue_safetensors_read(file, "numbers", SEGUE_FLOAT64, SEGUE_SHAPE(NUMBERS), numbers,
                                     error));
    if (!settings_are_sound(settings))
        return segue_error_set(error, SEGUE_BAD_FILE,
                               "%s is damaged: its settings are out of range", path);
    *plan = (segue_cascade){
        .info = {.kind = (segue_cascade_kind)settings[KIND],
                 .graph = {(segue_topology)settings[TOPOLOGY], .nodes = settings[NODES]},
                 .fitted = settings[FITTED],
                 .lambda = numbers[LAMBDA],
                 .objective = numbers[OBJECTIVE],
                 .first = settings[FIRST],
                 .bins = settings[BINS],
                 .classes = settings[CLASSES],
                 .patience = settings[PATIENCE]},
        .has_edge_costs = segue_safetensors_find(file, "edge_costs") != NULL,
        .stages = settings[STAGES],
        .first_stage = settings[FIRST_STAGE],
        .binning = {numbers[TOP], numbers[BINS_PER_UNIT]}};
    return SEGUE_OK;
}

static segue_status read_policy(const segue_safetensors *file, const char *path, void *made,
                                segue_error *error)
{
    segue_cascade **policy = made;
    segue_cascade plan = {0};
    double costs[MAX_NODES], edge_costs[MAX_NODES * MAX_NODES];
    int32_t parents[MAX_NODES];
    SEGUE_TRY(read_plan(file, path, &plan, error));
    SEGUE_TRY(read_part(file, &plan, PART_COSTS, costs, error));
    SEGUE_TRY(read_part(file, &plan, PART_PARENTS, parents, error));
    SEGUE_TRY(read_part(file, &plan, PART_EDGE_COSTS, edge_costs, error));
    plan.info.graph.costs = costs;
    plan.info.graph.parents = parents;
    plan.info.graph.edge_costs = plan.has_edge_costs ? edge_costs : NULL;
    segue_error problem;
    if (segue_cascade_check_graph(&plan.info.graph, &problem) != SEGUE_OK)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s is damaged: %s", path, problem.message);
    SEGUE_TRY(segue_cascade_create(&plan, policy, error));
    /* Without an order, the nodes keep their numbers. */
    for (segue_policy_part part = segue_safetensors_find(file, "order") ? PART_ORDER : PART_LOSSES;
         part < PARTS; part++)
        SEGUE_TRY(read_part(file, *policy, part, (*policy)->parts[part], error));
    if (!tables_are_sound(*policy))
        return segue_error_set(error, SEGUE_BAD_FILE,
                               "%s is damaged: its tables hold values out of range", path);
    return SEGUE_OK;
}

segue_status segue_cascade_load(const char *path, segue_cascade **policy, segue_note **notes,
                                segue_error *error)
{
    if (notes)
        *notes = NULL;
    REQUIRE(policy, error);
    *policy = NULL;
    segue_status status = segue_safetensors_load(path, FORMAT, read_policy, policy, notes, error);
    return segue_cascade_keep_if(status, policy);
}
