/* Functions of one element. */
#include "map.h"

static void forward(segue_work *work, nn_node *node)
{
    nn_mapping mapping = *(const nn_mapping *)node->settings;
    mapping.a = nn_read_operand(work, node->inputs[0]);
    mapping.to.full = segue_nn_write(work, node);
    segue_nn_map(work, &mapping);
}

static void backward(segue_work *work, nn_node *node)
{
    segue_value *x = node->inputs[0];
    nn_mapping mapping = *(const nn_mapping *)node->settings;
    mapping.shift = 0;
    mapping.a = (nn_operand){segue_nn_read_gradient(work, node), node->shape};
    if (mapping.operation == MAP_EXP) {
        mapping.operation = MAP_MULTIPLY;
        mapping.b = nn_read_operand(work, node);
    } else if (mapping.operation == MAP_LOG) {
        mapping.operation = MAP_DIVIDE;
        mapping.b = nn_read_operand(work, x);
    } else if (mapping.operation == MAP_ACTIVATE) {
        mapping.operation = MAP_SLOPE;
        mapping.b = mapping.a;
        mapping.a = nn_read_operand(work, x);
    }
    mapping.to = segue_nn_gradient_target(work, x, NN_FULL | NN_ADDS);
    segue_nn_map(work, &mapping);
}

static segue_value *add_function(segue_graph *graph, const char *call, segue_value *x,
                                 nn_mapping mapping)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, call) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32) ||
        !segue_nn_check_activation(graph, mapping.activation))
        return NULL;
    mapping.shape = x->shape;
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x},
                                                     SEGUE_FLOAT32,
                                                     x->shape,
                                                     NN_SETTINGS(mapping),
                                                     .liveness = x->liveness});
}

segue_value *segue_nn_activate(segue_graph *graph, segue_value *x, segue_activation activation)
{
    return add_function(graph, __func__, x, (nn_mapping){MAP_ACTIVATE, activation, .scale = 1});
}

segue_value *segue_nn_exp(segue_graph *graph, segue_value *x)
{
    return add_function(graph, __func__, x, (nn_mapping){MAP_EXP, .scale = 1});
}

segue_value *segue_nn_log(segue_graph *graph, segue_value *x)
{
    return add_function(graph, __func__, x, (nn_mapping){MAP_LOG, .scale = 1});
}

segue_value *segue_nn_affine(segue_graph *graph, segue_value *x, float scale, float shift)
{
    return add_function(graph, __func__, x, (nn_mapping){MAP_COPY, .scale = scale, .shift = shift});
}

segue_value *segue_nn_cast(segue_graph *graph, segue_value *x, segue_dtype dtype)
{
    static const nn_operation operation = {forward, NULL};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", segue_value_dtype(x)))
        return NULL;
    if (dtype != SEGUE_FLOAT32 && dtype != SEGUE_INT32)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "dtype is %d; expected float32 or int32",
                             (int)dtype);
    if (dtype == x->dtype)
        return dtype == SEGUE_INT32 ? x : segue_nn_detach(graph, x);
    nn_mapping mapping = {MAP_CAST, .integers = x->dtype == SEGUE_INT32, .shape = x->shape};
    return segue_nn_add_node(
        graph, &(nn_definition){&operation, {x}, dtype, x->shape, NN_SETTINGS(mapping)});
}
