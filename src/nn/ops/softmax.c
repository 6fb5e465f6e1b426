/* Softmax, its log, and cross-entropy. */
#include "axes.h"
#include "launch.h"
#include "nn_cross_entropy.kernel.h"
#include "nn_softmax.kernel.h"

#include <math.h>

enum {
    LEAST_QUADS = 4, /* for which a lane is worth having */
    LEAST_PART = 8,  /* quads a lane, for which a second launch is */
    MOST_PART = 256, /* quads a lane, which it sums one after another */
    TEAMS_PER_UNIT = 8,
};

/* How rows are shared out. Those that are few and long are cut into parts. */
typedef struct row_plan {
    uint32_t lanes, parts, part_quads;
    segue_span totals;
} row_plan;

static row_plan plan_rows(const segue_work *work, const segue_value *x)
{
    const uint64_t quads = most(HALF_PITCH(x->width) / 4, 1);
    const uint32_t lanes = segue_nn_team_lanes(work, divide_up(quads, LEAST_QUADS));
    uint64_t wanted = divide_up(TEAMS_PER_UNIT * work->device->limits.compute_units, x->rows);
    uint64_t size = between(divide_up(quads, wanted), lanes * LEAST_PART, lanes * MOST_PART);
    /* Each team reads the totals of all the row's parts. */
    size = round_up(most(size, (uint64_t)sqrt((double)quads)), lanes);
    return (row_plan){lanes, divide_up(quads, size), .part_quads = size};
}

static uint64_t totals_bytes(row_plan plan, const segue_value *x)
{
    return 2 * sizeof(float) * x->rows * plan.parts;
}

static segue_grid part_grid(const segue_work *work, row_plan plan, nn_matrix matrix)
{
    return segue_nn_team_grid(work, (uint64_t)matrix.rows * plan.parts, plan.lanes,
                              (uint64_t)matrix.rows * matrix.width);
}

#define ROW_PLAN(plan, scores, matrix)                                                             \
    NN_MATRIX(matrix), .lanes = (plan).lanes, .x = (scores), .part_totals = (plan).totals,         \
                       .x_form = nn_form(scores, (matrix).width, false), .parts = (plan).parts,    \
                       .part_quads = (plan).part_quads

/* With an empty target, it only leaves the parts' totals. */
static void launch_rows(segue_work *work, row_plan plan, uint32_t operation, segue_span x,
                        segue_span gradient, nn_matrix result)
{
    launch_nn_softmax(work, part_grid(work, plan, result),
                      &(nn_softmax_launch){
                          ROW_PLAN(plan, x, result),
                          .gradient = gradient,
                          .gradient_form = nn_form(gradient, result.width, false),
                          .operation = operation,
                          .only_totals = result.to.full.bytes == 0,
                      });
}

static void normalise(segue_work *work, const nn_node *node, uint32_t operation, segue_span x,
                      segue_span gradient, nn_matrix result)
{
    row_plan plan = plan_rows(work, node);
    if (plan.parts > 1) {
        plan.totals = segue_work_scratch(work, totals_bytes(plan, node), "the rows' totals");
        launch_rows(work, plan, operation, x, gradient,
                    (nn_matrix){.rows = node->rows, .width = node->width});
    }
    launch_rows(work, plan, operation, x, gradient, result);
}

static void softmax_forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read(work, node->inputs[0]);
    normalise(work, node, *(const bool *)node->settings ? LOG_SOFTMAX : SOFTMAX, x, (segue_span){0},
              nn_result_matrix(work, node, NN_FULL));
}

static void softmax_backward(segue_work *work, nn_node *node)
{
    segue_span result = segue_nn_read(work, node);
    segue_span gradient = segue_nn_read_gradient(work, node);
    normalise(work, node, *(const bool *)node->settings ? LOG_SOFTMAX_GRADIENT : SOFTMAX_GRADIENT,
              result, gradient, nn_gradient_matrix(work, node->inputs[0], NN_FULL | NN_ADDS));
}

static segue_value *add_softmax(segue_graph *graph, const char *call, segue_value *x, bool as_logs)
{
    static const nn_operation operation = {softmax_forward, softmax_backward};
    if (!segue_nn_begin(graph, call) || !segue_nn_check_rows(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    return segue_nn_add_node(
        graph, &(nn_definition){&operation, {x}, SEGUE_FLOAT32, x->shape, NN_SETTINGS(as_logs)});
}

segue_value *segue_nn_softmax(segue_graph *graph, segue_value *x)
{
    return add_softmax(graph, __func__, x, false);
}

segue_value *segue_nn_log_softmax(segue_graph *graph, segue_value *x)
{
    return add_softmax(graph, __func__, x, true);
}

static void cross_entropy_forward(segue_work *work, nn_node *node)
{
    static const char *const problems[] = {"is past the last column of the logits"};
    segue_value *logits = node->inputs[0];
    segue_span x = segue_nn_read(work, logits), targets = segue_nn_read(work, node->inputs[1]);
    row_plan plan = plan_rows(work, logits);
    plan.totals = segue_nn_save(work, node, 0, totals_bytes(plan, logits));
    if (plan.totals.bytes == 0)
        plan.totals = segue_work_scratch(work, totals_bytes(plan, logits), "the rows' totals");
    nn_matrix matrix = {.rows = logits->rows, .width = logits->width};
    launch_rows(work, plan, SOFTMAX, x, (segue_span){0}, matrix);

    matrix.to.full = segue_nn_write(work, node);
    plan.lanes = segue_nn_team_lanes(work, plan.parts);
    launch_nn_cross_entropy(
        work, segue_nn_team_grid(work, matrix.rows, plan.lanes, (uint64_t)matrix.rows * plan.parts),
        &(nn_cross_entropy_launch){
            ROW_PLAN(plan, x, matrix),
            .targets = targets,
            .site = segue_work_watch(work, "targets", node->shape, problems, 1),
        });
}

static void cross_entropy_backward(segue_work *work, nn_node *node)
{
    segue_value *logits = node->inputs[0];
    segue_span x = segue_nn_read(work, logits), targets = segue_nn_read(work, node->inputs[1]);
    segue_span gradient = segue_nn_read_gradient(work, node);
    row_plan plan = plan_rows(work, logits);
    plan.totals = segue_nn_load(work, node, 0);
    nn_matrix share = nn_gradient_matrix(work, logits, NN_ANY_TARGET);
    launch_nn_cross_entropy(work, part_grid(work, plan, share),
                            &(nn_cross_entropy_launch){ROW_PLAN(plan, x, share), .targets = targets,
                                                       .gradient = gradient, .backward = true});
}

segue_value *segue_nn_cross_entropy(segue_graph *graph, segue_value *logits, segue_value *targets)
{
    static const nn_operation operation = {cross_entropy_forward, cross_entropy_backward};
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_check_rows(graph, logits, "logits", SEGUE_FLOAT32) ||
        !segue_nn_check_indices(graph, targets, "targets", nn_rows_shape(logits->shape)))
        return NULL;
    if (logits->width == 0)
        return segue_nn_refuse_shape(graph, "logits", logits->shape, "a width of at least 1");
    return segue_nn_add_node(
        graph,
        &(nn_definition){&operation, {logits, targets}, SEGUE_FLOAT32, .shape = targets->shape});
}
