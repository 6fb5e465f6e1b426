/* activation(x · weight + bias) + residual. */
#include "linear.h"

#include "src/nn/convert.h"
#include "src/nn/ops/column_sums.h"
#include "src/nn/product.h"

#include <stdio.h>
#include <string.h>

enum { X, WEIGHT, BIAS, RESIDUAL };
enum { SLOPES };

typedef struct linear {
    segue_activation activation;
    bool transposed;
    bool gated; /* a SwiGLU has become this node */
} linear;

static void forward(segue_work *work, nn_node *node)
{
    const linear *settings = node->settings;
    bool half = segue_nn_is_mixed(node->graph);
    nn_product product = {
        .rows = node->rows,
        .columns = node->width,
        .depth = node->inputs[X]->width,
        .half = half,
        .left = segue_nn_read_as(work, node->inputs[X], half),
        .right = segue_nn_read_as(work, node->inputs[WEIGHT], half),
        .right_transposed = settings->transposed,
        .bias = segue_nn_read(work, node->inputs[BIAS]),
        .activation = settings->activation,
        .gated = settings->gated,
        .to = segue_nn_target(work, node, NN_FULL | NN_HALF),
        .live = segue_nn_live(work, node),
    };
    product.to.addend = segue_nn_read(work, node->inputs[RESIDUAL]);
    if (settings->activation != SEGUE_IDENTITY)
        product.slopes =
            segue_nn_save(work, node, SLOPES, node->rows * nn_row_bytes(node->width, half));
    segue_nn_run_product(work, &product);
}

static bool is_linear(const nn_node *node)
{
    return node && node->operation && node->operation->forward == forward;
}

void segue_nn_fuse_gate(nn_node *gate)
{
    static const linear gated = {.gated = true};
    const nn_node *product = gate->inputs[0];
    if (!segue_nn_is_mixed(gate->graph) || !is_linear(product) || gate->width % 8)
        return;
    const linear *settings = product->settings;
    if (settings->activation != SEGUE_IDENTITY || settings->transposed || settings->gated ||
        product->inputs[BIAS] || product->inputs[RESIDUAL] ||
        product->inputs[X]->width > NN_MAX_PART_DEPTH)
        return;
    gate->operation = product->operation;
    gate->settings = &gated;
    memcpy(gate->inputs, product->inputs, sizeof gate->inputs);
}

/* Whether the value's only reader applies the slopes of its activation, in its own product. */
static bool reader_applies_slopes(const segue_value *value)
{
    const nn_node *reader = value->gradient_user;
    return is_linear(value) && ((const linear *)value->settings)->activation != SEGUE_IDENTITY &&
           !value->inputs[RESIDUAL] && is_linear(reader) && reader->inputs[X] == value;
}

static segue_span gradient_before_activation(segue_work *work, nn_node *node, bool half)
{
    const linear *settings = node->settings;
    if (settings->activation == SEGUE_IDENTITY || reader_applies_slopes(node))
        return segue_nn_read_gradient_as(work, node, half);
    segue_span gradient = segue_work_scratch(work, node->rows * nn_row_bytes(node->width, half),
                                             "an activation's gradient");
    segue_nn_convert(work,
                     &(nn_conversion){
                         .rows = node->rows,
                         .width = node->width,
                         .from = segue_nn_read_gradient(work, node),
                         .slopes = segue_nn_load(work, node, SLOPES),
                         .slopes_are_half = half,
                         .to = half ? (nn_target){.half = gradient} : (nn_target){.full = gradient},
                     });
    return gradient;
}

static void differentiate_x(segue_work *work, nn_node *node, segue_span gradient, bool half)
{
    const linear *settings = node->settings;
    segue_value *x = node->inputs[X];
    segue_nn_run_product(
        work,
        &(nn_product){
            .rows = node->rows,
            .columns = x->width,
            .depth = node->width,
            .half = half,
            .left = gradient,
            .right = segue_nn_read_as(work, node->inputs[WEIGHT], half),
            .right_transposed = !settings->transposed,
            .slopes = reader_applies_slopes(x) ? segue_nn_load(work, x, SLOPES) : (segue_span){0},
            .to = segue_nn_gradient_target(work, x, NN_ANY_TARGET),
        });
}

static void differentiate_weight(segue_work *work, nn_node *node, segue_span gradient, bool half)
{
    const linear *settings = node->settings;
    segue_value *weight = node->inputs[WEIGHT];
    segue_span x = segue_nn_read_as(work, node->inputs[X], half);
    segue_nn_run_product(work, &(nn_product){
                                   .rows = weight->rows,
                                   .columns = weight->width,
                                   .depth = node->rows,
                                   .half = half,
                                   .left = settings->transposed ? gradient : x,
                                   .right = settings->transposed ? x : gradient,
                                   .left_transposed = true,
                                   .to = segue_nn_gradient_target(work, weight, NN_ANY_TARGET),
                               });
}

/* No launch here waits for another, until the last pass of the bias's sums. */
static void backward(segue_work *work, nn_node *node)
{
    segue_value *const *inputs = node->inputs;
    segue_nn_pass_gradient(work, node, inputs[RESIDUAL]);
    if (!nn_needs_gradient(inputs[X]) && !nn_needs_gradient(inputs[WEIGHT]) &&
        !nn_needs_gradient(inputs[BIAS]))
        return;
    bool half = segue_nn_is_mixed(node->graph);
    segue_span gradient = gradient_before_activation(work, node, half);
    nn_column_sums sums = {gradient, 1, node->rows, node->width, half};
    if (nn_needs_gradient(inputs[BIAS]))
        sums = segue_nn_start_column_sums(work, node, sums);
    if (nn_needs_gradient(inputs[X]))
        differentiate_x(work, node, gradient, half);
    if (nn_needs_gradient(inputs[WEIGHT]))
        differentiate_weight(work, node, gradient, half);
    if (nn_needs_gradient(inputs[BIAS]))
        segue_nn_finish_column_sums(work, sums, segue_nn_write_gradient(work, inputs[BIAS]),
                                    (segue_span){0});
}

segue_value *segue_nn_linear(segue_graph *graph, segue_value *x, segue_value *weight,
                             const segue_linear_params *params)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32) ||
        !segue_nn_check(graph, weight, "weight", SEGUE_FLOAT32))
        return NULL;
    segue_linear_params given = params ? *params : (segue_linear_params){0};
    if (x->shape.rank == 0)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[..., in]");
    if (weight->shape.rank != 2 || weight->shape.size[given.transposed] != x->width) {
        char expected[32];
        snprintf(expected, sizeof expected, given.transposed ? "[out, %u]" : "[%u, out]", x->width);
        return segue_nn_refuse_shape(graph, "weight", weight->shape, expected);
    }
    int64_t width = weight->shape.size[!given.transposed];
    segue_shape shape = nn_with_width(x->shape, width);
    if (!segue_nn_check_activation(graph, given.activation) ||
        !segue_nn_check_optional(graph, given.bias, "bias", SEGUE_FLOAT32, SEGUE_SHAPE(width)) ||
        !segue_nn_check_optional(graph, given.residual, "residual", SEGUE_FLOAT32, shape))
        return NULL;
    linear settings = {given.activation, given.transposed, false};
    const segue_value *like = given.residual && !x->liveness.extents ? given.residual : x;
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x, weight, given.bias, given.residual},
                                                     .shape = shape,
                                                     NN_SETTINGS(settings),
                                                     .liveness = like->liveness});
}
