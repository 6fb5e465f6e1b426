/* Slicing and joining. An axis and those after it are taken as one long row. */
#include "axes.h"
#include "launch.h"
#include "nn_splice.kernel.h"

#include <inttypes.h>

typedef struct slice_settings {
    uint32_t rows;
    uint32_t start; /* of a slice, within such a row */
} slice_settings;

typedef struct piece {
    segue_span span;
    const segue_value *value; /* whose size it has, or NULL for none */
} piece;

/* Fills each row of `to`, which has the size of `result`, from column `start` of a and then b. */
static void splice(segue_work *work, const nn_node *node, piece a, piece b, int64_t start,
                   const segue_value *result, nn_target to)
{
    const uint32_t rows = ((const slice_settings *)node->settings)->rows;
    const uint32_t a_width = nn_elements(a.value) / rows;
    const uint32_t b_width = b.value ? nn_elements(b.value) / rows : 0;
    nn_matrix matrix = {to, rows, nn_elements(result) / rows};
    launch_nn_splice(work, segue_nn_quad_grid(matrix),
                     &(nn_splice_launch){
                         NN_MATRIX(matrix),
                         .a = a.span,
                         .b = b.span,
                         .a_width = a_width,
                         .b_width = b_width,
                         .a_form = nn_form(a.span, a_width, false),
                         .b_form = nn_form(b.span, b_width, false),
                         .start = (uint32_t)start,
                         .whole_quads = start % 4 == 0 && (a_width % 4 == 0 || b_width == 0),
                     });
}

static void forward(segue_work *work, nn_node *node)
{
    piece a = {segue_nn_read(work, node->inputs[0]), node->inputs[0]};
    piece b = {segue_nn_read(work, node->inputs[1]), node->inputs[1]};
    splice(work, node, a, b, ((const slice_settings *)node->settings)->start, node,
           (nn_target){.full = segue_nn_write(work, node)});
}

static void backward(segue_work *work, nn_node *node)
{
    const slice_settings *settings = node->settings;
    piece gradient = {segue_nn_read_gradient(work, node), node};
    int64_t start = -(int64_t)settings->start;
    for (int side = 0; side < 2 && node->inputs[side]; side++) {
        segue_value *input = node->inputs[side];
        if (nn_needs_gradient(input))
            splice(work, node, gradient, (piece){0}, start, input,
                   segue_nn_gradient_target(work, input, NN_FULL | NN_ADDS));
        start += nn_elements(input) / settings->rows;
    }
}

static const nn_operation SPLICE = {forward, backward};

segue_value *segue_nn_slice(segue_graph *graph, segue_value *x, int axis, int64_t first,
                            int64_t count)
{
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", segue_value_dtype(x)) ||
        !segue_nn_check_axis(graph, x, "x", &axis))
        return NULL;
    segue_shape shape = x->shape;
    if (first < 0 || count < 0 || first > shape.size[axis] - count)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "first is %" PRId64 " and count %" PRId64
                             "; expected a range within axis %d of x, of shape %s",
                             first, count, axis, segue_shape_format(shape).text);
    nn_split axes = segue_nn_split(shape, axis);
    slice_settings settings = {axes.outer, (uint32_t)first * axes.inner};
    shape.size[axis] = count;
    return segue_nn_add_node(
        graph, &(nn_definition){&SPLICE, {x}, x->dtype, shape, NN_SETTINGS(settings)});
}

segue_value *segue_nn_join(segue_graph *graph, segue_value *a, segue_value *b, int axis)
{
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, a, "a", segue_value_dtype(a)) ||
        !segue_nn_check(graph, b, "b", a->dtype) || !segue_nn_check_axis(graph, a, "a", &axis))
        return NULL;
    segue_shape shape = a->shape;
    if (b->shape.rank == shape.rank)
        shape.size[axis] = b->shape.size[axis];
    if (!segue_nn_check_optional(graph, b, "b", a->dtype, shape))
        return NULL;
    shape.size[axis] += a->shape.size[axis];
    slice_settings settings = {segue_nn_split(shape, axis).outer, 0};
    return segue_nn_add_node(
        graph, &(nn_definition){&SPLICE, {a, b}, a->dtype, shape, NN_SETTINGS(settings)});
}
