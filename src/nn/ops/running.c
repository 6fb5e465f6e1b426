/* Running totals along rows, and along sequences. */
#include "axes.h"
#include "launch.h"
#include "nn_running.kernel.h"
#include "src/nn/sequences.h"

enum { LANE_ENTRIES = 4, MAX_LANE_ENTRIES = 4096 };

typedef struct running {
    uint32_t operation, reversed;
    uint32_t sequences, stride, longest; /* a row is a sequence of stride 1 */
} running;

static void launch(segue_work *work, const nn_node *node, nn_running_launch rows)
{
    const running *settings = node->settings;
    const uint32_t mean_length =
        nn_elements(node) / settings->stride / most(settings->sequences, 1);
    rows.extents = segue_nn_read(work, node->inputs[1]);
    rows.sequences = node->inputs[1] ? settings->sequences : 0;
    rows.even_length = node->inputs[1] ? 0 : mean_length;
    rows.stride = settings->stride;
    rows.lines = settings->sequences * settings->stride;
    rows.lanes = segue_nn_team_lanes(work, most(divide_up(mean_length, LANE_ENTRIES),
                                                divide_up(settings->longest, MAX_LANE_ENTRIES)));
    if (node->inputs[1] && !segue_nn_live(work, node).last_extent.bytes)
        segue_work_fill(work, rows.result, 0); /* no team goes through the padding */
    /* Down a column, each element comes with a line of the cache. */
    const uint64_t accesses = least(settings->stride, 8) * nn_elements(node);
    launch_nn_running(work, segue_nn_team_grid(work, rows.lines, rows.lanes, accesses), &rows);
}

static void forward(segue_work *work, nn_node *node)
{
    const running *settings = node->settings;
    nn_running_launch rows = {.operation = settings->operation, .reversed = settings->reversed};
    rows.x = segue_nn_read(work, node->inputs[0]);
    rows.result = segue_nn_write(work, node);
    launch(work, node, rows);
}

static void backward(segue_work *work, nn_node *node)
{
    const running *settings = node->settings;
    nn_running_launch rows = {.operation = RUNNING_SUM, .reversed = !settings->reversed};
    if (settings->operation == RUNNING_SUM) {
        rows.x = segue_nn_read_gradient(work, node);
    } else {
        rows.operation = RUNNING_LOG_SUM_GRADIENT;
        rows.x = segue_nn_read(work, node->inputs[0]);
        rows.y = segue_nn_read(work, node);
        rows.gradient = segue_nn_read_gradient(work, node);
    }
    rows.result = segue_nn_write_gradient(work, node->inputs[0]);
    launch(work, node, rows);
}

static const nn_operation OPERATION = {forward, backward};

static segue_value *add_running(segue_graph *graph, const char *call, segue_value *x,
                                uint32_t operation, bool reversed)
{
    if (!segue_nn_begin(graph, call) || !segue_nn_check_team_rows(graph, x, "x"))
        return NULL;
    running settings = {operation, reversed, x->rows, 1, x->width};
    return segue_nn_add_node(
        graph, &(nn_definition){&OPERATION, {x}, SEGUE_FLOAT32, x->shape, NN_SETTINGS(settings)});
}

segue_value *segue_nn_running_sum(segue_graph *graph, segue_value *x, bool reversed)
{
    return add_running(graph, __func__, x, RUNNING_SUM, reversed);
}

segue_value *segue_nn_running_log_sum(segue_graph *graph, segue_value *x, bool reversed)
{
    return add_running(graph, __func__, x, RUNNING_LOG_SUM, reversed);
}

segue_value *segue_nn_accumulate(segue_graph *graph, segue_value *x,
                                 const segue_sequences *sequences, bool reversed)
{
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    if (x->shape.rank != 2 && x->shape.rank != 3)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[B, T, W] or [N, W]");
    nn_extents extents;
    if (!segue_nn_find_extents(graph, nn_rows_shape(x->shape), sequences, "sequences", &extents) ||
        !segue_nn_check_size(graph, SEGUE_SHAPE(extents.count, x->width), "the sequences' columns"))
        return NULL;
    if (extents.max_length > SEGUE_NN_MAX_TEAM_WIDTH)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT,
                             "a sequence may have %u rows; the limit is %d", extents.max_length,
                             SEGUE_NN_MAX_TEAM_WIDTH);
    running settings = {RUNNING_SUM, reversed, extents.count, x->width, extents.max_length};
    return segue_nn_add_node(graph,
                             &(nn_definition){&OPERATION,
                                              {x, extents.value},
                                              SEGUE_FLOAT32,
                                              x->shape,
                                              NN_SETTINGS(settings),
                                              .liveness = x->liveness.extents == extents.value
                                                              ? x->liveness
                                                              : (nn_liveness){0}});
}
