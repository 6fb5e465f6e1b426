#include "launch.h"
#include "nn_dropout.kernel.h"

static void drop(segue_work *work, const nn_node *node, segue_span x, nn_matrix result)
{
    const float rate = *(const float *)node->settings;
    launch_nn_dropout(work, segue_nn_quad_grid(result),
                      &(nn_dropout_launch){
                          NN_MATRIX(result),
                          .x = x,
                          .state = segue_nn_random_state(node),
                          .x_form = nn_form(x, result.width, false),
                          .node = node->index,
                          .threshold = (uint32_t)(rate * 0x1p32),
                          .scale = 1 / (1 - rate),
                      });
}

static void forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read(work, node->inputs[0]);
    segue_span residual = segue_nn_read(work, node->inputs[1]);
    nn_matrix result = nn_result_matrix(work, node, NN_ANY_TARGET);
    result.to.addend = residual;
    drop(work, node, x, result);
}

static void backward(segue_work *work, nn_node *node)
{
    if (nn_needs_gradient(node->inputs[0])) {
        segue_span gradient = segue_nn_read_gradient(work, node);
        drop(work, node, gradient, nn_gradient_matrix(work, node->inputs[0], NN_ANY_TARGET));
    }
    segue_nn_pass_gradient(work, node, node->inputs[1]);
}

segue_value *segue_nn_dropout(segue_graph *graph, segue_value *x, float rate, segue_value *residual)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32) ||
        !segue_nn_check_optional(graph, residual, "residual", SEGUE_FLOAT32, x->shape))
        return NULL;
    if (!(rate >= 0 && rate < 1))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "rate is %g; expected 0 or more, below 1",
                             rate);
    if (rate == 0 || !segue_nn_is_training(graph))
        return residual ? segue_nn_add(graph, x, residual) : x;
    return segue_nn_add_node(
        graph,
        &(nn_definition){&operation, {x, residual}, SEGUE_FLOAT32, x->shape, NN_SETTINGS(rate)});
}
