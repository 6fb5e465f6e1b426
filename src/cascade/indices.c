/* Dynamic indices on lines and trees, by contraction from the leaves. With R a node's loss,
 *
 *     W = min(R, K of each child),   E[max(index - W, 0) | the parent's loss] = cost,
 *     K = max(index, W),             the optimum = E[min of K over the roots].
 *
 * The children are independent given R. W takes only the values of losses and of descendants'
 * indices, so its distribution is kept exactly, as a step function. */
#include "src/cascade/product.h"
#include "src/cascade/solve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LOSSES = SEGUE_CASCADE_MAX_LOSSES, BATCH = 64 };

/* The distribution of a node's W for each of its parent's losses. */
struct contracted {
    size_t rows, steps;
    double *values; /* [steps], ascending */
    double *below;  /* [steps, rows]: P(W <= value) */
    double *indices;
    size_t passed; /* the values that the parent's sweep has reached */
};

struct contraction {
    const segue_cascade_info *info;
    struct contracted nodes[MAX_NODES];
    double *columns; /* one node's transition, transposed */
    double *masses;  /* [BATCH, bins]: P(W = value), given the node's own loss */
    double *values;  /* room for those of any sweep */
};

/* Lists, in order, the first `losses` losses and every value that a child's K takes. */
static size_t list_values(struct contraction *work, uint64_t children, size_t losses)
{
    size_t count = losses;
    memcpy(work->values, work->info->losses, losses * sizeof(double));
    for (; children; children &= children - 1) {
        const struct contracted *child = &work->nodes[__builtin_ctzll(children)];
        for (size_t step = 0; step < child->steps; step++)
            work->values[count++] = child->values[step];
        for (size_t row = 0; row < child->rows; row++)
            work->values[count++] = child->indices[row];
    }
    qsort(work->values, count, sizeof(double), segue_cascade_compare);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (work->values[i] != work->values[distinct - 1])
            work->values[distinct++] = work->values[i];
    return distinct;
}

/* Multiplies `above`, for each of the parent's losses, by P(K > value) of every child. The values
 * of successive calls ascend. */
static void outlast(struct contraction *work, uint64_t children, double value, double *above)
{
    for (; children; children &= children - 1) {
        struct contracted *child = &work->nodes[__builtin_ctzll(children)];
        while (child->passed < child->steps && child->values[child->passed] <= value)
            child->passed++;
        if (child->passed == 0)
            continue;
        const double *below = child->below + (child->passed - 1) * child->rows;
        for (size_t row = 0; row < child->rows; row++)
            above[row] *= 1 - below[row] * (value >= child->indices[row]);
    }
}

/* Turns the masses of the last `count` steps into their rows of `below`. */
static void accumulate(const struct contraction *work, struct contracted *node, size_t count)
{
    size_t first = node->steps - count, rows = node->rows;
    double *below = node->below;
    segue_cascade_multiply(below + first * rows, work->masses, work->columns, count,
                           (size_t)work->info->bins, rows);
    for (size_t i = (first ? first : 1) * rows; i < node->steps * rows; i++)
        below[i] += below[i - rows];
}

static void sweep(struct contraction *work, struct contracted *node, uint64_t children,
                  size_t count)
{
    size_t bins = (size_t)work->info->bins;
    const double *losses = work->info->losses;
    double before[MAX_LOSSES], above[MAX_LOSSES];
    for (size_t bin = 0; bin < bins; bin++)
        before[bin] = 1;
    for (size_t i = 0; i < count && work->values[i] <= losses[bins - 1]; i++) {
        double value = work->values[i], *masses = work->masses + node->steps % BATCH * bins;
        for (size_t bin = 0; bin < bins; bin++)
            above[bin] = losses[bin] > value ? 1.0 : 0.0;
        outlast(work, children, value, above);
        if (memcmp(above, before, bins * sizeof(double)) == 0)
            continue;
        for (size_t bin = 0; bin < bins; bin++) {
            masses[bin] = before[bin] - above[bin];
            before[bin] = above[bin];
        }
        node->values[node->steps++] = value;
        if (node->steps % BATCH == 0)
            accumulate(work, node, BATCH);
    }
    accumulate(work, node, node->steps % BATCH);
}

/* E[max(x - W, 0)] is the integral of P(W <= t) up to x. At no cost the index is the least W. */
static double find_index(const struct contracted *node, size_t row, double cost)
{
    for (size_t step = 0;; step++) {
        double below = node->below[step * node->rows + row];
        double gain = step + 1 < node->steps ? below * (node->values[step + 1] - node->values[step])
                                             : INFINITY;
        if (gain > cost)
            return node->values[step] + cost / below;
        cost -= gain;
    }
}

static void release(struct contracted *node)
{
    free(node->values);
    node->values = NULL;
}

static bool contract(struct contraction *work, segue_cascade *policy, int32_t number,
                     const double *transition, double price)
{
    const segue_cascade_graph *graph = &work->info->graph;
    struct contracted *node = &work->nodes[number];
    uint64_t children = policy->children[number];
    size_t bins = (size_t)work->info->bins, count = list_values(work, children, bins);
    node->rows = graph->parents[number] == NO_NODE ? 1 : bins;
    node->indices = (double *)policy->parts[PART_INDICES] + (size_t)number * bins;
    node->values = malloc(count * (node->rows + 1) * sizeof(double));
    if (!node->values)
        return false;
    node->below = node->values + count;
    for (size_t row = 0; row < node->rows; row++)
        for (size_t bin = 0; bin < bins; bin++)
            work->columns[bin * node->rows + row] = transition[row * bins + bin];
    sweep(work, node, children, count);
    for (size_t row = 0; row < bins; row++)
        node->indices[row] = row < node->rows ? find_index(node, row, price * graph->costs[number])
                                              : node->indices[0];
    for (; children; children &= children - 1)
        release(&work->nodes[__builtin_ctzll(children)]);
    return true;
}

static void conclude(struct contraction *work, segue_cascade *policy)
{
    segue_cascade_info *info = &policy->info;
    size_t count = list_values(work, policy->roots, 0);
    double before = 1;
    info->objective = 0;
    for (size_t i = 0; i < count; i++) {
        double above = i + 1 < count;
        outlast(work, policy->roots, work->values[i], &above);
        info->objective += work->values[i] * (before - above);
        before = above;
    }
    info->first = 0;
    for (int32_t node = 1; node < info->graph.nodes; node++)
        if (policy->roots & node_bit(node) &&
            work->nodes[node].indices[0] < work->nodes[info->first].indices[0])
            info->first = node;
}

static void tabulate_line(const segue_cascade_info *info, int32_t *moves)
{
    for (int32_t next = 1; next <= info->graph.nodes; next++)
        for (int32_t bin = 0; bin < info->bins; bin++)
            for (int32_t least = 0; least < info->bins; least++)
                *moves++ = next < info->graph.nodes &&
                                   info->losses[least] > info->indices[next * info->bins + bin]
                               ? next
                               : NO_NODE;
}

segue_status segue_cascade_plan_indices(segue_cascade *policy, const double *transitions,
                                        double price, segue_error *error)
{
    const segue_cascade_info *info = &policy->info;
    size_t bins = (size_t)info->bins, nodes = (size_t)info->graph.nodes;
    /* A node brings its indices and at most one more copy of the losses. */
    struct contraction work = {
        info, .columns = malloc((bins + BATCH + 2 * nodes + 1) * bins * sizeof(double))};
    bool whole = work.columns != NULL;
    work.masses = whole ? work.columns + bins * bins : NULL;
    work.values = whole ? work.masses + BATCH * bins : NULL;
    for (size_t node = nodes; whole && node-- > 0;)
        whole = contract(&work, policy, (int32_t)node, transitions + node * bins * bins, price);
    if (whole)
        conclude(&work, policy);
    if (whole && info->moves)
        tabulate_line(info, policy->parts[PART_MOVES]);
    for (size_t node = 0; node < nodes; node++)
        release(&work.nodes[node]);
    free(work.columns);
    return whole ? SEGUE_OK : segue_error_no_host_memory(error);
}
