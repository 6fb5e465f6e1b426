/* A convolution lays each row's taps side by side, and is then a linear layer. */
#include "launch.h"
#include "nn_taps.kernel.h"

#include <inttypes.h>

enum {
    MAX_TAPS = 4096,     /* which one thread sums in the gradient */
    MAX_REACH = 1 << 30, /* taps times dilation, so that distances fit 32 bits */
};

typedef struct taps_settings {
    uint32_t taps, centre, dilation;
} taps_settings;

static void move_taps(segue_work *work, nn_node *node, segue_span from, bool backward,
                      nn_matrix result)
{
    const taps_settings *settings = node->settings;
    const uint32_t channels = node->inputs[0]->width;
    launch_nn_taps(work,
                   segue_nn_item_grid((uint64_t)result.rows * nn_quads(result),
                                      backward ? settings->taps + 1 : 2),
                   &(nn_taps_launch){
                       NN_MATRIX(result),
                       .x = from,
                       .positions = segue_nn_read(work, node->inputs[1]),
                       .x_form = nn_form(from, backward ? node->width : channels,
                                         segue_nn_is_mixed(node->graph)),
                       .taps = settings->taps,
                       .channels = channels,
                       .centre = settings->centre,
                       .dilation = settings->dilation,
                       .backward = backward,
                       .whole_quads = channels % 4 == 0,
                   });
}

static void forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read_as(work, node->inputs[0], segue_nn_is_mixed(node->graph));
    move_taps(work, node, x, false, nn_result_matrix(work, node, NN_ANY_TARGET));
}

static void backward(segue_work *work, nn_node *node)
{
    segue_span gradient = segue_nn_read_gradient_as(work, node, segue_nn_is_mixed(node->graph));
    move_taps(work, node, gradient, true, nn_gradient_matrix(work, node->inputs[0], NN_ANY_TARGET));
}

static bool check_convolution(segue_graph *graph, const segue_value *x, const segue_value *weight,
                              const segue_convolution_params *params)
{
    if (!segue_nn_check(graph, x, "x", SEGUE_FLOAT32) ||
        !segue_nn_check(graph, weight, "weight", SEGUE_FLOAT32))
        return false;
    const int64_t taps = weight->shape.size[0];
    if (x->shape.rank != 2 && x->shape.rank != 3)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[B, T, in] or [N, in]");
    if (weight->shape.rank != 3 || taps < 1 || weight->shape.size[1] != x->width)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "weight has shape %s; expected [taps, %u, out], with at least one tap",
                             segue_shape_format(weight->shape).text, x->width);
    if (params->linear.transposed)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "linear.transposed is true; expected false");
    if (params->dilation < 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "dilation is %" PRId64 "; expected 0 or more", params->dilation);
    if (taps > MAX_TAPS || params->dilation > MAX_REACH / taps)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT,
                             "weight has %" PRId64 " taps and dilation is %" PRId64
                             "; the limits are %d taps, and %d for the product",
                             taps, params->dilation, MAX_TAPS, MAX_REACH);
    return true;
}

segue_value *segue_nn_convolution(segue_graph *graph, segue_value *x, segue_value *weight,
                                  const segue_convolution_params *params)
{
    static const nn_operation operation = {forward, backward};
    const segue_convolution_params given = params ? *params : (segue_convolution_params){0};
    if (!segue_nn_begin(graph, __func__) || !check_convolution(graph, x, weight, &given))
        return NULL;
    const uint32_t taps = weight->shape.size[0];
    const int64_t width = (int64_t)taps * x->width;
    taps_settings settings = {taps, given.causal ? taps - 1 : (taps - 1) / 2,
                              most(given.dilation, 1)};
    segue_value *positions = segue_nn_positions(graph, nn_rows_shape(x->shape), &given.sequences);
    segue_value *gathered =
        segue_nn_add_node(graph, &(nn_definition){&operation,
                                                  {x, positions},
                                                  SEGUE_FLOAT32,
                                                  nn_with_width(x->shape, width),
                                                  NN_SETTINGS(settings)});
    segue_value *matrix = segue_nn_reshape(graph, weight, SEGUE_SHAPE(width, weight->width));
    return segue_nn_linear(graph, gathered, matrix, &given.linear);
}
