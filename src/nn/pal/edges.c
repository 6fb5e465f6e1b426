#include "nn_pal_edges.kernel.h"
#include "src/nn/ops/launch.h"

#include <segue/pal_layers.h>

/* `gradient` is empty on the way forward. */
static void launch(segue_work *work, segue_value *logits, segue_span gradient, segue_span result)
{
    launch_nn_pal_edges(work, segue_nn_item_grid(result.bytes / sizeof(float), logits->width),
                        &(nn_pal_edges_launch){
                            .logits = segue_nn_read(work, logits),
                            .gradient = gradient,
                            .result = result,
                            .heads = logits->rows,
                            .levels = logits->width,
                            .backward = gradient.bytes != 0,
                        });
}

static void forward(segue_work *work, nn_node *node)
{
    launch(work, node->inputs[0], (segue_span){0}, segue_nn_write(work, node));
}

static void backward(segue_work *work, nn_node *node)
{
    segue_span gradient = segue_nn_read_gradient(work, node);
    launch(work, node->inputs[0], gradient, segue_nn_write_gradient(work, node->inputs[0]));
}

segue_value *segue_nn_pal_edges(segue_graph *graph, segue_value *logits)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, logits, "logits", SEGUE_FLOAT32))
        return NULL;
    if (logits->shape.rank != 2 || logits->width == 0)
        return segue_nn_refuse_shape(graph, "logits", logits->shape, "[H, L] with L at least 1");
    if (logits->width > SEGUE_PAL_MAX_LEVELS)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT, "logits has %u levels; the limit is %d",
                             logits->width, SEGUE_PAL_MAX_LEVELS);
    return segue_nn_add_node(
        graph, &(nn_definition){
                   &operation, {logits}, .shape = nn_with_width(logits->shape, logits->width + 1)});
}
