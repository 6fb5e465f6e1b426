#include "fold.h"

typedef struct reduce_settings {
    nn_split axes;
    bool is_max;
    float scale;
} reduce_settings;

static void forward(segue_work *work, nn_node *node)
{
    const reduce_settings *settings = node->settings;
    nn_folding folding = {settings->is_max ? FOLD_MAX : FOLD_SUM,
                          segue_nn_read(work, node->inputs[0]), settings->axes,
                          .scale = settings->scale};
    folding.to.full = segue_nn_write(work, node);
    segue_nn_fold(work, folding);
}

static void backward(segue_work *work, nn_node *node)
{
    const reduce_settings *settings = node->settings;
    const nn_split axes = settings->axes;
    segue_value *x = node->inputs[0];
    segue_shape folded = SEGUE_SHAPE(axes.outer, 1, axes.inner);
    nn_mapping spread = {
        MAP_COPY,
        .a = {segue_nn_read_gradient(work, node), folded},
        .scale = settings->scale,
        .shape = SEGUE_SHAPE(axes.outer, axes.length, axes.inner),
    };
    if (settings->is_max) {
        segue_span places =
            segue_work_scratch(work, sizeof(uint32_t) * nn_elements(node), "the maxima's places");
        nn_folding search = {FOLD_PLACE, segue_nn_read(work, x), axes, .to.full = places};
        search.maxima = segue_nn_read(work, node);
        segue_nn_fold(work, search);
        spread.operation = MAP_AT_PLACE;
        spread.b = (nn_operand){places, folded};
    }
    spread.to = segue_nn_gradient_target(work, x, NN_FULL | NN_ADDS);
    segue_nn_map(work, &spread);
}

segue_value *segue_nn_reduce(segue_graph *graph, segue_value *x, segue_reduction reduction,
                             int axis)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    if ((unsigned)reduction > SEGUE_MAX)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "reduction is %d, which is no segue_reduction", (int)reduction);
    reduce_settings settings = {{1, nn_elements(x), 1}, reduction == SEGUE_MAX, 1};
    segue_shape shape = {0};
    if (axis != SEGUE_ALL_AXES) {
        if (!segue_nn_check_axis(graph, x, "x", &axis))
            return NULL;
        settings.axes = segue_nn_split(x->shape, axis);
        for (int other = 0; other < x->shape.rank; other++)
            if (other != axis)
                shape.size[shape.rank++] = x->shape.size[other];
    }
    if (reduction == SEGUE_MEAN)
        settings.scale = (float)(1 / (double)most(settings.axes.length, 1));
    return segue_nn_add_node(
        graph, &(nn_definition){&operation, {x}, SEGUE_FLOAT32, shape, NN_SETTINGS(settings)});
}
