#include "fan.h"

#include "nn_pal_fan.kernel.h"
#include "src/nn/ops/launch.h"

typedef struct fan {
    uint32_t directions;
    bool spreads;
} fan;

static void launch(segue_work *work, const nn_node *node, bool spreads, segue_span source,
                   segue_span result)
{
    const fan *settings = node->settings;
    uint32_t directions = settings->directions;
    uint32_t vectors = nn_elements(node) / (settings->spreads ? directions : 2);
    launch_nn_pal_fan(work,
                      spreads ? segue_nn_item_grid((uint64_t)vectors * directions, 1)
                              : segue_nn_item_grid(vectors, directions),
                      &(nn_pal_fan_launch){
                          .source = source,
                          .result = result,
                          .vectors = vectors,
                          .directions = directions,
                          .phase_step = (UINT32_C(1) << 31) / directions,
                          .spreads = spreads,
                      });
}

static void forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read(work, node->inputs[0]);
    launch(work, node, ((const fan *)node->settings)->spreads, x, segue_nn_write(work, node));
}

static void backward(segue_work *work, nn_node *node)
{
    segue_span gradient = segue_nn_read_gradient(work, node);
    launch(work, node, !((const fan *)node->settings)->spreads, gradient,
           segue_nn_write_gradient(work, node->inputs[0]));
}

static segue_value *add_fan(segue_graph *graph, segue_value *x, fan settings)
{
    static const nn_operation operation = {forward, backward};
    if (!x)
        return NULL;
    int64_t width = settings.spreads ? (int64_t)(x->width / 2) * settings.directions
                                     : (int64_t)(x->width / settings.directions) * 2;
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x},
                                                     .shape = nn_with_width(x->shape, width),
                                                     NN_SETTINGS(settings)});
}

segue_value *segue_nn_spread_fan(segue_graph *graph, segue_value *x, uint32_t directions)
{
    return add_fan(graph, x, (fan){directions, true});
}

segue_value *segue_nn_sum_fan(segue_graph *graph, segue_value *x, uint32_t directions)
{
    return add_fan(graph, x, (fan){directions, false});
}
