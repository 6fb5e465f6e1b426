/* What a policy holds. One table of its arrays serves for allocating, saving and loading it. */
#ifndef SEGUE_CASCADE_POLICY_H
#define SEGUE_CASCADE_POLICY_H

#include "src/cascade/graph.h"
#include "src/io/safetensors.h"

enum { CELLS = 64, MAX_CLASSES = SEGUE_CASCADE_CLASSES, MAX_FITTED_BINS = 128, MAX_STAGES = 256 };

/* All but the last four are those of segue_cascade_info. */
typedef enum segue_policy_part {
    PART_COSTS,
    PART_PARENTS,
    PART_EDGE_COSTS,
    PART_ORDER,
    PART_LOSSES,
    PART_INDICES,
    PART_MOVES,
    PART_CUTS,
    PART_CELL_BINS,
    PART_ROUTE,
    PART_THRESHOLDS,
    PART_CELL_SCORES, /* [nodes, classes + 1, CELLS]: the log-odds that an answer is right */
    PART_STAGE_NODES, /* [stages]. A stage is a sequence of nodes that has run; this is its last */
    PART_STAGE_WEIGHTS, /* [stages] of segue_fusion */
    PART_STAGE_MOVES,   /* [stages, bins]: a later stage, or SEGUE_CASCADE_STOP */
    PARTS
} segue_policy_part;

/* Bins of equal width in log-odds. The surest come first, so that losses ascend. */
typedef struct segue_binning {
    double top, bins_per_unit;
} segue_binning;

static inline int32_t bin_of(segue_binning binning, int32_t bins, double score)
{
    double place = (binning.top - score) * binning.bins_per_unit;
    return place >= bins ? bins - 1 : place > 0 ? (int32_t)place : 0;
}

/* How many of `count` ascending values, at least 1, are at or below `value`. Each round makes seven
 * comparisons that do not wait for one another, and none is a branch. */
static inline int32_t count_up_to(const double *values, int32_t count, double value)
{
    int32_t begin = 0, stride = 1;
    while (8 * stride < count)
        stride *= 8;
    for (; stride > 0; stride /= 8) {
        int32_t passed = 0;
        for (int32_t at = begin + stride, i = 1; i < 8; i++, at += stride)
            passed += values[at < count ? at - 1 : count - 1] <= value;
        begin += passed * stride;
    }
    return values[count - 1] <= value ? count : begin;
}

/* Each of the first classes is a group, and all other predictions are one more. */
static inline int32_t group_of(int32_t classes, int32_t prediction)
{
    return (uint32_t)prediction < (uint32_t)classes ? prediction : classes;
}

/* Where a node's row for a prediction begins, in a table of cells. */
static inline size_t cell_row(int32_t classes, int32_t node, int32_t prediction)
{
    return ((size_t)node * (size_t)(classes + 1) + (size_t)group_of(classes, prediction)) * CELLS;
}

struct segue_cascade {
    segue_cascade_info info;
    bool has_edge_costs;
    int32_t stages, first_stage;
    segue_binning binning; /* of an agreement policy's scores */
    void *parts[PARTS];    /* NULL for those that its kind has no use for */
    uint64_t roots, children[MAX_NODES];
};

/* segue_cascade_next, as the policy's own tables number the nodes. */
static inline int32_t next_node(const segue_cascade *policy, const segue_cascade_run *run)
{
    return run->steps ? run->memory.next : policy->info.first;
}

/* The name is NULL if the policy has no such part. */
segue_to_store segue_cascade_part(const segue_cascade *policy, segue_policy_part part);

/* Makes a policy like `plan`, whose sizes and graph are set, with its other arrays zeroed. */
segue_status segue_cascade_create(const segue_cascade *plan, segue_cascade **policy,
                                  segue_error *error);

/* Returns `status`, and unless it is SEGUE_OK, destroys the policy and leaves NULL. */
segue_status segue_cascade_keep_if(segue_status status, segue_cascade **policy);

/* Copies `values` over the whole of a part. */
void segue_cascade_fill(segue_cascade *policy, segue_policy_part part, const void *values);

#endif
