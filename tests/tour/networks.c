#include "networks.h"

tour_network tour_network_begin(tour *at, bool training)
{
    tour_network network = {0};
    DO(segue_weights_create(at->context, 1, &network.weights));
    segue_graph_params params = {
        .weights = network.weights, .precision = at->params.precision, .training = training};
    DO(segue_graph_create(at->context, &params, &network.graph));
    return network;
}

void tour_network_end(tour_network network)
{
    segue_graph_destroy(network.graph);
    segue_weights_destroy(network.weights);
}

segue_value *tour_input(tour *at, segue_graph *graph, segue_shape shape)
{
    return segue_graph_input(graph, tour_floats(at, shape));
}

segue_value *tour_ids(tour *at, segue_graph *graph, segue_shape shape, int32_t bound)
{
    return segue_graph_input(graph, tour_integers(at, shape, bound));
}

segue_sequences tour_lengths(tour *at, segue_graph *graph)
{
    const int32_t lengths[BATCH] = {LENGTH, 4};
    segue_tensor *tensor = tour_tensor(at, SEGUE_INT32, SEGUE_SHAPE(BATCH), lengths);
    return (segue_sequences){segue_graph_input(graph, tensor), LENGTH};
}

void tour_differentiate(tour *at, segue_graph *graph, segue_value *x, segue_value *y)
{
    tour_keep(at, graph, y);
    segue_tensor *gradient = tour_output(at, SEGUE_FLOAT32, segue_value_shape(x));
    DO(segue_graph_differentiate(graph, y, NULL));
    DO(segue_graph_output_gradient(graph, x, gradient));
    for (int run = 0; run < 3; run++)
        DO(segue_graph_run(graph));
    tour_read_outputs(at);
}
