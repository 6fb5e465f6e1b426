/* Functions of two arrays that broadcast. */
#include "fold.h"

static void forward(segue_work *work, nn_node *node)
{
    nn_mapping mapping = {*(const uint32_t *)node->settings, .scale = 1, .shape = node->shape};
    mapping.a = nn_read_operand(work, node->inputs[0]);
    mapping.b = nn_read_operand(work, node->inputs[1]);
    mapping.to.full = segue_nn_write(work, node);
    segue_nn_map(work, &mapping);
}

/* Maps to scratch, and returns that. */
static nn_operand mapped(segue_work *work, nn_mapping mapping)
{
    mapping.to.full = segue_work_scratch(work, sizeof(float) * segue_shape_elements(mapping.shape),
                                         "a gradient's terms");
    segue_nn_map(work, &mapping);
    return (nn_operand){mapping.to.full, mapping.shape};
}

/* Gives an input the share operation(gradient, other) * sign, summed where it was broadcast. */
static void give_share(segue_work *work, nn_node *node, segue_value *input, nn_mapping share)
{
    share.shape = node->shape;
    nn_target to = segue_nn_gradient_target(work, input, NN_FULL | NN_ADDS);
    if (nn_elements(input) == nn_elements(node)) {
        share.to = to;
        segue_nn_map(work, &share);
    } else if (share.operation == MAP_COPY) {
        segue_nn_sum_to_shape(work, share.a, share.scale, input->shape, to);
    } else {
        segue_nn_sum_to_shape(work, mapped(work, share), 1, input->shape, to);
    }
}

static void differentiate(segue_work *work, nn_node *node, int side)
{
    const uint32_t operation = *(const uint32_t *)node->settings;
    segue_value *input = node->inputs[side];
    bool negates = side == 1 && (operation == MAP_SUBTRACT || operation == MAP_DIVIDE);
    bool is_linear = operation == MAP_ADD || operation == MAP_SUBTRACT;
    if (is_linear && !negates && nn_elements(input) == nn_elements(node)) {
        segue_nn_pass_gradient(work, node, input);
        return;
    }
    nn_mapping share = {
        is_linear ? MAP_COPY : operation,
        .a = {segue_nn_read_gradient(work, node), node->shape},
        .scale = negates ? -1.0F : 1.0F,
    };
    if (!is_linear)
        share.b = nn_read_operand(work, node->inputs[operation == MAP_DIVIDE ? 1 : 1 - side]);
    /* The slope of a / b by b is -(a / b) / b. */
    if (operation == MAP_DIVIDE && side == 1)
        share.a =
            mapped(work, (nn_mapping){MAP_MULTIPLY, .a = share.a, .b = nn_read_operand(work, node),
                                      .scale = 1, .shape = node->shape});
    give_share(work, node, input, share);
}

static void backward(segue_work *work, nn_node *node)
{
    for (int side = 0; side < 2; side++)
        if (nn_needs_gradient(node->inputs[side]))
            differentiate(work, node, side);
}

static segue_value *add_arithmetic(segue_graph *graph, const char *call, segue_value *a,
                                   segue_value *b, uint32_t settings)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, call) || !segue_nn_check(graph, a, "a", SEGUE_FLOAT32) ||
        !segue_nn_check(graph, b, "b", SEGUE_FLOAT32))
        return NULL;
    segue_shape shape = a->shape.rank > b->shape.rank ? a->shape : b->shape;
    for (int back = 0; back < shape.rank; back++) {
        int64_t of_a = nn_size_from_end(a->shape, back), of_b = nn_size_from_end(b->shape, back);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return segue_nn_fail(
                graph, SEGUE_BAD_ARGUMENT, "a has shape %s and b %s, which do not broadcast",
                segue_shape_format(a->shape).text, segue_shape_format(b->shape).text);
        shape.size[shape.rank - 1 - back] = of_a == 1 ? of_b : of_a;
    }
    return segue_nn_add_node(
        graph, &(nn_definition){&operation, {a, b}, SEGUE_FLOAT32, shape, NN_SETTINGS(settings)});
}

segue_value *segue_nn_add(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_arithmetic(graph, __func__, a, b, MAP_ADD);
}

segue_value *segue_nn_subtract(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_arithmetic(graph, __func__, a, b, MAP_SUBTRACT);
}

segue_value *segue_nn_multiply(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_arithmetic(graph, __func__, a, b, MAP_MULTIPLY);
}

segue_value *segue_nn_divide(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_arithmetic(graph, __func__, a, b, MAP_DIVIDE);
}
