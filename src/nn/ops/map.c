#include "map.h"

#include "nn_map.kernel.h"

/* A result's axes, the last first, with neighbours that broadcast alike merged into one. */
typedef struct layout {
    uint32_t sizes[SEGUE_MAX_RANK];
    uint32_t a_axes, b_axes; /* a bit for each that the operand has */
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
        if (axis < 0 || in_a != merged.a_axes >> axis || in_b != merged.b_axes >> axis)
            axis++;
        merged.sizes[axis] *= size;
        merged.a_axes |= in_a << axis;
        merged.b_axes |= in_b << axis;
    }
    return merged;
}

static uint32_t operand_form(nn_operand operand, uint32_t axes, uint32_t width)
{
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
                      .operation = mapping->operation,
                      .activation = mapping->activation,
                      .scale = mapping->scale,
                      .shift = mapping->shift,
                      .a_form = operand_form(mapping->a, axes.a_axes, result.width),
                      .b_form = operand_form(mapping->b, axes.b_axes, result.width),
                      .size_0 = axes.sizes[1],
                      .size_1 = axes.sizes[2],
                      .size_2 = axes.sizes[3],
                      .size_3 = axes.sizes[4],
                      .a_axes = axes.a_axes >> 1,
                      .b_axes = axes.b_axes >> 1,
                  });
}
