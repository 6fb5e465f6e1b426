#include "axes.h"
#include "launch.h"
#include "linear.h"
#include "nn_swiglu.kernel.h"
#include "nn_swiglu_octets.kernel.h"

/* `gradient` is empty on the way forward. */
static void gate(segue_work *work, const nn_node *node, segue_span x, segue_span gradient,
                 nn_matrix result)
{
    const bool half = segue_nn_is_mixed(node->graph);
    const nn_live live = segue_nn_live(work, node);
    if (half && nn_is_only_half(result) && node->width % 8 == 0) {
        launch_nn_swiglu_octets(work, segue_nn_item_grid(nn_elements(node) / 8, 4),
                                &(nn_swiglu_octets_launch){
                                    NN_LIVE(live),
                                    .x = x,
                                    .gradient = gradient,
                                    .result = result.to.half,
                                    .rows = node->rows,
                                    .row_items = node->width / 8,
                                    .BACKWARD = gradient.bytes != 0,
                                });
        return;
    }
    launch_nn_swiglu(work, segue_nn_quad_grid(result),
                     &(nn_swiglu_launch){
                         NN_MATRIX(result),
                         .x = x,
                         .gradient = gradient,
                         .hidden = node->width,
                         .x_form = nn_form(x, 2 * node->width, half),
                         .gradient_form = nn_optional_form(gradient, node->width, half),
                         .whole_quads = node->width % 4 == 0,
                     });
}

static void forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read_as(work, node->inputs[0], segue_nn_is_mixed(node->graph));
    gate(work, node, x, (segue_span){0}, nn_result_matrix(work, node, NN_ANY_TARGET));
}

static void backward(segue_work *work, nn_node *node)
{
    const bool half = segue_nn_is_mixed(node->graph);
    segue_span x = segue_nn_read_as(work, node->inputs[0], half);
    segue_span gradient = segue_nn_read_gradient_as(work, node, half);
    gate(work, node, x, gradient, nn_gradient_matrix(work, node->inputs[0], NN_ANY_TARGET));
}

segue_value *segue_nn_swiglu(segue_graph *graph, segue_value *x)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check_rows(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    if (x->width % 2)
        return segue_nn_refuse_shape(graph, "x", x->shape, "an even width");
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x},
                                                     SEGUE_FLOAT32,
                                                     .shape = nn_with_width(x->shape, x->width / 2),
                                                     .liveness = x->liveness,
                                                     .fuse = segue_nn_fuse_gate});
}
