/* Values that share another's memory. */
#include "src/nn/node.h"

#include <inttypes.h>

static void forward(segue_work *work, nn_node *node)
{
    (void)work;
    node->array = node->inputs[0]->array;
}

static void backward(segue_work *work, nn_node *node)
{
    segue_nn_pass_gradient(work, node, node->inputs[0]);
}

const nn_operation segue_nn_alias = {forward, backward};

segue_value *segue_nn_reshape(segue_graph *graph, segue_value *x, segue_shape shape)
{
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", segue_value_dtype(x)) ||
        !segue_nn_check_size(graph, shape, "the result"))
        return NULL;
    if (segue_shape_elements(shape) != segue_shape_elements(x->shape))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "shape is %s; expected %" PRId64 " elements, as x has",
                             segue_shape_format(shape).text, segue_shape_elements(x->shape));
    return segue_nn_add_node(graph,
                             &(nn_definition){&segue_nn_alias, {x}, x->dtype, .shape = shape});
}

segue_value *segue_nn_detach(segue_graph *graph, segue_value *x)
{
    static const nn_operation operation = {forward, NULL};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    return segue_nn_add_node(graph, &(nn_definition){&operation, {x}, .shape = x->shape});
}
