/* Every operation of a graph, forward and backward. */
#include "networks.h"

void tour_elements(tour *at)
{
    tour_network network = tour_network_begin(at, true);
    segue_graph *graph = network.graph;
    segue_value *x = tour_input(at, graph, SEGUE_SHAPE(ROWS, WIDTH));
    segue_value *positive = segue_nn_affine(graph, segue_nn_exp(graph, x), 2, 1);
    segue_value *y = segue_nn_divide(graph, x, positive);
    y = segue_nn_subtract(graph, y, segue_nn_log(graph, positive));
    y = segue_nn_multiply(graph, segue_nn_activate(graph, y, SEGUE_TANH), x);
    segue_value *negative = segue_nn_compare(graph, x, SEGUE_LESS, segue_nn_number(graph, 0));
    y = segue_nn_where(graph, negative, y, segue_nn_detach(graph, x));
    segue_value *whole = segue_nn_add(graph, negative, segue_nn_integer(graph, 1));
    y = segue_nn_dropout(graph, y, 0.25f, segue_nn_cast(graph, whole, SEGUE_FLOAT32));
    y = segue_nn_swiglu(graph, segue_nn_join(graph, y, x, -1));
    y = segue_nn_reshape(graph, y, SEGUE_SHAPE(BATCH, LENGTH, WIDTH));
    y = segue_nn_reduce(graph, segue_nn_slice(graph, y, 1, 1, 4), SEGUE_MAX, 1);
    tour_differentiate(at, graph, x, segue_nn_reduce(graph, y, SEGUE_MEAN, SEGUE_ALL_AXES));
    tour_network_end(network);
}

void tour_rows(tour *at)
{
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_value *table = tour_input(at, graph, SEGUE_SHAPE(TOKENS, WIDTH));
    segue_value *ids = tour_ids(at, graph, SEGUE_SHAPE(ROWS), TOKENS);
    segue_value *keys = tour_ids(at, graph, SEGUE_SHAPE(ROWS, 2), 100);
    segue_value *y = segue_layer_norm(graph, "norm", segue_nn_embed(graph, table, ids), NULL);
    y = segue_nn_running_sum(graph, segue_nn_softmax(graph, y), false);
    y = segue_nn_running_log_sum(graph, segue_nn_log_softmax(graph, y), true);
    tour_keep(at, graph, segue_nn_sample(graph, y, keys, &(segue_sample_params){.top_p = 0.9f}));
    y = segue_nn_add(graph, y, segue_nn_gumbel(graph, keys, WIDTH));
    y = segue_nn_pick(graph, y, segue_nn_top_k(graph, y, TOKENS));
    tour_differentiate(at, graph, table, segue_nn_cross_entropy(graph, y, ids));
    tour_network_end(network);
}

void tour_sequences(tour *at)
{
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_shape rows = SEGUE_SHAPE(ROWS);
    segue_value *x = tour_input(at, graph, SEGUE_SHAPE(ROWS, WIDTH));
    segue_value *taps = tour_input(at, graph, SEGUE_SHAPE(3, WIDTH, WIDTH));
    segue_sequences sequences = tour_lengths(at, graph);
    segue_value *positions = segue_nn_positions(graph, rows, &sequences);
    tour_keep(at, graph, segue_nn_padded_rows(graph, rows, &sequences));
    tour_keep(at, graph, segue_nn_first_rows(graph, rows, &sequences));
    segue_value *y = segue_nn_add(graph, x, segue_nn_sinusoids(graph, positions, WIDTH, 0));
    y = segue_nn_rotary(graph, y, positions, NULL);
    y = segue_nn_convolution(graph, y, taps, &(segue_convolution_params){.sequences = sequences});
    y = segue_nn_accumulate(graph, y, &sequences, false);
    segue_compact_params leaving = {.leaving = tour_ids(at, graph, SEGUE_SHAPE(BATCH), 2)};
    y = segue_nn_compact(graph, y, &sequences, &leaving);
    tour_differentiate(at, graph, x, segue_nn_pool(graph, y, &sequences));
    tour_network_end(network);
}

void tour_semicrf_layer(tour *at)
{
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_nn_semicrf model = {.emission = tour_input(at, graph, SEGUE_SHAPE(2, 12, 3))};
    model.duration = tour_input(at, graph, SEGUE_SHAPE(4, 3));
    model.transition = tour_input(at, graph, SEGUE_SHAPE(3, 3));
    model.tail = segue_nn_affine(graph, tour_input(at, graph, SEGUE_SHAPE(3)), 1, -2);
    model.labels = model.boundaries = tour_ids(at, graph, SEGUE_SHAPE(2, 12), 3);
    tour_differentiate(at, graph, model.emission, segue_nn_semicrf_loss(graph, &model));
    tour_network_end(network);
}
