/* Running totals along the rows. */
#include "axes.h"
#include "launch.h"
#include "nn_running.kernel.h"

enum { LANE_ENTRIES = 4 };

typedef struct running {
    uint32_t operation, reversed;
} running;

static void launch(segue_work *work, const nn_node *node, nn_running_launch rows)
{
    rows.rows = node->rows;
    rows.width = node->width;
    rows.lanes = segue_nn_team_lanes(work, divide_up(node->width, LANE_ENTRIES));
    launch_nn_running(work, segue_nn_team_grid(work, rows.rows, rows.lanes, nn_elements(node)),
                      &rows);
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

static segue_value *add_running(segue_graph *graph, const char *call, segue_value *x,
                                running settings)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, call) || !segue_nn_check_team_rows(graph, x, "x"))
        return NULL;
    return segue_nn_add_node(
        graph, &(nn_definition){&operation, {x}, SEGUE_FLOAT32, x->shape, NN_SETTINGS(settings)});
}

segue_value *segue_nn_running_sum(segue_graph *graph, segue_value *x, bool reversed)
{
    return add_running(graph, __func__, x, (running){RUNNING_SUM, reversed});
}

segue_value *segue_nn_running_log_sum(segue_graph *graph, segue_value *x, bool reversed)
{
    return add_running(graph, __func__, x, (running){RUNNING_LOG_SUM, reversed});
}
