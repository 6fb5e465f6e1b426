#include "map.h"

#include "nn_map.kernel.h"

/* A result's axes, the last first, with neighbours that broadcast alike merged into one. */
typedef struct layout {
    uint32_t sizes[SEGUE_MAX_RANK];
    uint32_t a_axes, b_axes, c_axes; /* a bit for each that the operand has */
} layout;

static layout merge_axes(const nn_mapping *mapping)
{
    layout merged = {.sizes = {1, 1, 1, 1, 1, 1}};
    int axis = -1;
    for (int back = 0; back < mapping->shape.rank; back++) {
        int64_t size = nn_size_from_end(mapping->shape, back);
        if (size == 1)
            continue;
        uint32_t in_a = nn_size_from_end(mapping->a.shape, back) == size;
        uint32_t in_b = nn_size_from_end(mapping->b.shape, back) == size;
        uint32_t in_c = nn_size_from_end(mapping->c.shape, back) == size;
        if (axis < 0 || in_a != merged.a_axes >> axis || in_b != merged.b_axes >> axis ||
            in_c != merged.c_axes >> axis)
            axis++;
        merged.sizes[axis] *= size;
        merged.a_axes |= in_a << axis;
        merged.b_axes |= in_b << axis;
        merged.c_axes |= in_c << axis;
    }
    return merged;
}

static uint32_t operand_form(nn_operand operand, uint32_t axes, uint32_t width)
{
    if (operand.span.bytes == 0)
        return NO_FORM;
    return axes & 1 ? nn_form(operand.span, width, false) : FORM_SPREAD;
}

void segue_nn_map(segue_work *work, const nn_mapping *mapping)
{
    uint32_t elements = segue_shape_elements(mapping->shape);
    if (elements == 0)
        return;
    layout axes = merge_axes(mapping);
    nn_matrix result = {mapping->to, elements / axes.sizes[0], axes.sizes[0]};
    launch_nn_map(work, segue_nn_quad_grid(result),
                  &(nn_map_launch){
                      NN_MATRIX(result),
                      .a = mapping->a.span,
                      .b = mapping->b.span,
                      .c = mapping->c.span,
                      .operation = mapping->operation,
                      .integers = mapping->integers,
                      .activation = mapping->activation,
                      .scale = mapping->scale,
                      .shift = mapping->shift,
                      .a_form = operand_form(mapping->a, axes.a_axes, result.width),
                      .b_form = operand_form(mapping->b, axes.b_axes, result.width),
                      .c_form = operand_form(mapping->c, axes.c_axes, result.width),
                      .size_0 = axes.sizes[1],
                      .size_1 = axes.sizes[2],
                      .size_2 = axes.sizes[3],
                      .size_3 = axes.sizes[4],
                      .a_axes = axes.a_axes >> 1,
                      .b_axes = axes.b_axes >> 1,
                      .c_axes = axes.c_axes >> 1,
                  });
}

nn_operand segue_nn_map_to_scratch(segue_work *work, nn_mapping mapping)
{
    mapping.to.full = segue_work_scratch(work, sizeof(float) * segue_shape_elements(mapping.shape),
                                         "a gradient's terms");
    segue_nn_map(work, &mapping);
    return (nn_operand){mapping.to.full, mapping.shape};
}

bool segue_nn_broadcast(segue_graph *graph, const char *others, segue_shape *shape,
                        const char *name, const segue_value *value)
{
    const segue_shape given = *shape;
    shape->rank = (int)most(given.rank, value->shape.rank);
    for (int back = 0; back < shape->rank; back++) {
        int64_t first = nn_size_from_end(given, back),
                second = nn_size_from_end(value->shape, back);
        if (first != second && first != 1 && second != 1)
            return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                                 "%s has shape %s and %s %s, which do not broadcast", others,
                                 segue_shape_format(given).text, name,
                                 segue_shape_format(value->shape).text);
        shape->size[shape->rank - 1 - back] = first == 1 ? second : first;
    }
    return true;
}
