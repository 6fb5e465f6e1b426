/* Functions of two or three arrays that broadcast. */
#include "fold.h"

static void forward(segue_work *work, nn_node *node)
{
    nn_mapping mapping = {*(const uint32_t *)node->settings, .scale = 1, .shape = node->shape};
    mapping.a = nn_read_operand(work, node->inputs[0]);
    mapping.b = nn_read_operand(work, node->inputs[1]);
    if (node->inputs[2])
        mapping.c = nn_read_operand(work, node->inputs[2]);
    mapping.integers = node->inputs[0]->dtype == SEGUE_INT32;
    mapping.to.full = segue_nn_write(work, node);
    segue_nn_map(work, &mapping);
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
        segue_nn_sum_to_shape(work, segue_nn_map_to_scratch(work, share), 1, input->shape, to);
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
        share.a = segue_nn_map_to_scratch(work, (nn_mapping){MAP_MULTIPLY, .a = share.a,
                                                             .b = nn_read_operand(work, node),
                                                             .scale = 1, .shape = node->shape});
    give_share(work, node, input, share);
}

static void differentiate_choice(segue_work *work, nn_node *node, int side)
{
    nn_mapping share = {MAP_WHERE, .c = nn_read_operand(work, node->inputs[2])};
    *(side ? &share.b : &share.a) = (nn_operand){segue_nn_read_gradient(work, node), node->shape};
    give_share(work, node, node->inputs[side], share);
}

static void backward(segue_work *work, nn_node *node)
{
    for (int side = 0; side < 2; side++)
        if (nn_needs_gradient(node->inputs[side]))
            (node->inputs[2] ? differentiate_choice : differentiate)(work, node, side);
}

static segue_value *add_mapping(segue_graph *graph, const char *call, uint32_t settings,
                                segue_value *a, segue_value *b, segue_value *condition)
{
    static const nn_operation operation = {forward, backward};
    const segue_dtype type = settings == MAP_DIVIDE ? SEGUE_FLOAT32 : segue_value_dtype(a);
    segue_shape shape = segue_value_shape(a);
    if (!segue_nn_begin(graph, call) || !segue_nn_check(graph, a, "a", type) ||
        !segue_nn_check(graph, b, "b", type) || !segue_nn_broadcast(graph, "a", &shape, "b", b))
        return NULL;
    if (settings == MAP_WHERE &&
        !(segue_nn_check(graph, condition, "condition", SEGUE_INT32) &&
          segue_nn_broadcast(graph, "a with b", &shape, "condition", condition)))
        return NULL;
    const segue_dtype result = settings >= MAP_LESS ? SEGUE_INT32 : type;
    const segue_value *like = a->liveness.extents ? a : b;
    const bool keeps_rows =
        !condition && shape.rank == like->shape.rank && shape.size[0] == like->rows;
    return segue_nn_add_node(
        graph, &(nn_definition){&operation,
                                {a, b, condition},
                                result,
                                shape,
                                NN_SETTINGS(settings),
                                .liveness = keeps_rows ? like->liveness : (nn_liveness){0}});
}

segue_value *segue_nn_add(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_mapping(graph, __func__, MAP_ADD, a, b, NULL);
}

segue_value *segue_nn_subtract(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_mapping(graph, __func__, MAP_SUBTRACT, a, b, NULL);
}

segue_value *segue_nn_multiply(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_mapping(graph, __func__, MAP_MULTIPLY, a, b, NULL);
}

segue_value *segue_nn_divide(segue_graph *graph, segue_value *a, segue_value *b)
{
    return add_mapping(graph, __func__, MAP_DIVIDE, a, b, NULL);
}

segue_value *segue_nn_compare(segue_graph *graph, segue_value *a, segue_relation relation,
                              segue_value *b)
{
    if (segue_nn_begin(graph, __func__) && (unsigned)relation > SEGUE_EQUAL)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "relation is %d, which is no segue_relation",
                      (int)relation);
    return add_mapping(graph, __func__, MAP_LESS + relation, a, b, NULL);
}

segue_value *segue_nn_where(segue_graph *graph, segue_value *condition, segue_value *a,
                            segue_value *b)
{
    return add_mapping(graph, __func__, MAP_WHERE, a, b, condition);
}
