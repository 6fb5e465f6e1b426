/* The mean of each sequence's rows. */
#include "launch.h"
#include "nn_pool.kernel.h"
#include "nn_pool_backward.kernel.h"
#include "src/nn/sequences.h"

#include <inttypes.h>

enum { X, EXTENTS };
enum { THREADS_PER_UNIT = 2048, MAX_LANE_ROWS = 4096 };
enum { SMALL_GPU_ROWS = 1 << 27 }; /* which a workgroup goes through inside a watchdog's limit */

#define EXTENT_FIELDS(node)                                                                        \
    .extents = segue_nn_read(work, (node)->inputs[EXTENTS]),                                       \
    .sequences = (node)->inputs[EXTENTS] ? (node)->rows : 0,                                       \
    .even_length = (node)->inputs[EXTENTS] ? 0 : (node)->inputs[X]->rows / most((node)->rows, 1)

/* As many as fill the device, while each still has two rows of a usual sequence. */
static uint32_t count_lanes(segue_work *work, const nn_node *node, uint64_t teams)
{
    uint64_t longest = *(const uint32_t *)node->settings;
    uint64_t filling = THREADS_PER_UNIT * work->device->limits.compute_units / teams;
    uint32_t lanes = segue_nn_team_lanes(work, between(filling, divide_up(longest, MAX_LANE_ROWS),
                                                       node->inputs[X]->rows / node->rows / 2));
    uint64_t limit = lanes * work->loop_budget;
    bool is_guessed = node->inputs[EXTENTS] && longest == node->inputs[X]->rows;
    if (segue_is_small_gpu(work->device) && !is_guessed)
        limit = least(limit, SMALL_GPU_ROWS);
    if (longest > limit)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "a sequence to pool may have %" PRIu64
                        " rows; the limit on this device is %" PRIu64,
                        longest, limit);
    return lanes;
}

static void forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read(work, node->inputs[X]);
    nn_matrix result = nn_result_matrix(work, node, NN_FULL | NN_HALF);
    uint64_t teams = (uint64_t)result.rows * nn_quads(result);
    uint32_t lanes = count_lanes(work, node, teams);
    launch_nn_pool(work, segue_nn_team_grid(work, teams, lanes, teams + x.bytes / 16),
                   &(nn_pool_launch){NN_MATRIX(result), EXTENT_FIELDS(node), .x = x,
                                     .x_form = nn_form(x, node->width, false), .lanes = lanes});
}

static void backward(segue_work *work, nn_node *node)
{
    segue_span gradient = segue_nn_read_gradient(work, node);
    nn_matrix result = nn_gradient_matrix(work, node->inputs[X], NN_ANY_TARGET);
    launch_nn_pool_backward(
        work, segue_nn_quad_grid(result),
        &(nn_pool_backward_launch){NN_MATRIX(result), EXTENT_FIELDS(node), .gradient = gradient,
                                   .gradient_form = nn_form(gradient, node->width, false)});
}

segue_value *segue_nn_pool(segue_graph *graph, segue_value *x, const segue_sequences *sequences)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    if (x->shape.rank != 2 && x->shape.rank != 3)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[B, T, W] or [N, W]");
    nn_extents extents;
    if (!segue_nn_find_extents(graph, nn_rows_shape(x->shape), sequences, "sequences", &extents))
        return NULL;
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x, extents.value},
                                                     .shape = SEGUE_SHAPE(extents.count, x->width),
                                                     NN_SETTINGS(extents.max_length)});
}
