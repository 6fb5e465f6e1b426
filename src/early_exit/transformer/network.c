#include "network.h"

#include "src/core/error.h"
#include "src/nn/graph.h"
#include "src/nn/layers.h"

#include <math.h>

#define HEAD_DEVIATION 0.02F

static segue_value *input_part(const exit_network *network, int64_t first, int64_t count)
{
    segue_tensor *view = NULL;
    segue_graph_adopt(network->graph,
                      segue_tensor_view(network->input, first, SEGUE_SHAPE(count), &view));
    segue_value *value = segue_graph_input(network->graph, view);
    segue_tensor_destroy(view);
    return value;
}

segue_status segue_exit_network_open(exit_network *network, const segue_multi_exit *model,
                                     exit_batch batch, segue_graph_params params,
                                     const exit_handover *from)
{
    const segue_pretrained *body = &model->info.body;
    *network = (exit_network){model, .batch = batch};
    params.weights = model->info.weights;
    SEGUE_TRY(segue_graph_create(model->context, &params, &network->graph));
    SEGUE_TRY(segue_tensor_create(model->context, SEGUE_INT32, SEGUE_SHAPE(exit_batch_words(batch)),
                                  NULL, &network->input));
    network->sequences = (segue_sequences){input_part(network, 0, batch.samples), body->positions};
    network->labels = input_part(network, batch.samples, batch.samples);
    segue_graph *graph = network->graph;
    segue_pretrained_inputs inputs = {.tokens = input_part(network, 2 * batch.samples, batch.rows),
                                      .sequences = network->sequences};
    network->exit = from ? from->exit : 0;
    network->hidden =
        from ? segue_nn_embed(graph, segue_graph_input(graph, from->hidden), inputs.tokens)
             : segue_pretrained_embed(graph, body, &inputs);
    segue_exit_network_dismiss(network, NULL, from ? from->share : 1);
    return segue_graph_status(network->graph);
}

void segue_exit_network_close(exit_network *network)
{
    segue_graph_destroy(network->graph);
    segue_tensor_destroy(network->input);
}

static segue_value *classify(const exit_network *network, const char *name)
{
    segue_graph *graph = network->graph;
    const segue_multi_exit_info *info = &network->model->info;
    segue_value *x = segue_nn_pool(graph, network->hidden, &network->sequences);
    if (!info->body.post_norm)
        x = segue_layer_norm(graph, segue_nn_name(graph, name, "norm").text, x, NULL);
    /* Stored by class, its rows are aligned whatever the number of classes. */
    segue_value *weight = segue_graph_parameter(graph, segue_nn_name(graph, name, "weight").text,
                                                SEGUE_SHAPE(info->classes, info->body.width),
                                                (segue_initial){.deviation = HEAD_DEVIATION});
    segue_value *bias = segue_graph_parameter(graph, segue_nn_name(graph, name, "bias").text,
                                              SEGUE_SHAPE(info->classes), (segue_initial){0});
    return segue_nn_linear(graph, x, weight, &(segue_linear_params){bias, .transposed = true});
}

segue_value *segue_exit_network_advance(exit_network *network)
{
    const segue_multi_exit_info *info = &network->model->info;
    int64_t exit = network->exit++, first = exit ? info->depths[exit - 1] : 0;
    network->hidden = segue_pretrained_layers(network->graph, &info->body, network->hidden, first,
                                              info->depths[exit] - first, &network->sequences);
    return classify(network, segue_nn_numbered_name(network->graph, MULTI_EXIT_EXITS, exit).text);
}

void segue_exit_network_dismiss(exit_network *network, segue_value *stop, double share)
{
    /* A batch's own share varies, and kernels chosen for too few rows cost more than the reverse.
     */
    double allowed = fmin(share + sqrt(fmax(share, 1e-3) / (double)network->batch.samples), 1);
    network->hidden =
        segue_nn_compact(network->graph, network->hidden, &network->sequences,
                         &(segue_compact_params){stop, (float)(allowed * network->batch.fullness)});
}
