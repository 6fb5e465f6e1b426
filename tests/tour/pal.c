/* Preisach attention: the scan, its states, its layers and fitted hysteresis. */
#include "networks.h"

#include <math.h>

enum { HEADS = 2, LEVELS = 4 };

static segue_pal pal_of(tour *at)
{
    const float edges[HEADS][LEVELS + 1] = {{-1, -0.5f, 0, 0.5f, 1}, {-2, -1, 0, 1, 2}};
    segue_pal pal = {.signal = tour_floats(at, SEGUE_SHAPE(BATCH, LENGTH, HEADS))};
    pal.edges = tour_tensor(at, SEGUE_FLOAT32, SEGUE_SHAPE(HEADS, LEVELS + 1), edges);
    pal.measure = tour_floats(at, SEGUE_SHAPE(HEADS, LEVELS, LEVELS));
    return pal;
}

static segue_tensor *signals(tour *at)
{
    return tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(BATCH, LENGTH, HEADS));
}

void tour_pal(tour *at)
{
    segue_pal pal = pal_of(at);
    segue_tensor *output = signals(at),
                 *relays = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS, HEADS));
    segue_pal_gradients gradients = {.signal = signals(at)};
    gradients.edges = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(HEADS, LEVELS + 1));
    gradients.measure = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(HEADS, LEVELS, LEVELS));
    DO(segue_pal_apply(at->context, &pal, output));
    DO(segue_pal_backward(at->context, &pal, output, &gradients));
    pal.mode = SEGUE_PAL_RELAY;
    pal.signal = tour_floats(at, SEGUE_SHAPE(ROWS, HEADS));
    pal.lengths = tour_tensor(at, SEGUE_INT32, SEGUE_SHAPE(BATCH), (const int32_t[]){7, 4});
    DO(segue_pal_apply(at->context, &pal, relays));
    tour_read_outputs(at);
}

void tour_pal_state(tour *at)
{
    segue_pal pal = pal_of(at);
    segue_pal_state_params params = {pal.edges, pal.measure, pal.mode, BATCH, 16};
    segue_tensor *before = signals(at), *after = signals(at);
    segue_pal_state *first = NULL, *second = NULL;
    DO(segue_pal_state_create(at->context, &params, &first));
    DO(segue_pal_state_push(first, pal.signal, NULL, before));
    char saved[4096];
    size_t bytes = 0, depth = 0;
    DO(segue_pal_state_save(first, saved, sizeof saved, &bytes));
    tour_digest(at, saved, bytes);
    DO(segue_pal_state_restore(at->context, saved, bytes, 0, &second));
    DO(segue_pal_state_reset(second, 1, 1));
    DO(segue_pal_state_push(second, pal.signal, NULL, after));
    float extrema[16];
    DO(segue_pal_state_read(second, 0, 1, extrema, COUNT_OF(extrema), &depth));
    tour_digest(at, extrema, depth * sizeof *extrema);
    tour_read_outputs(at);
    segue_pal_state_destroy(second);
    segue_pal_state_destroy(first);
}

void tour_pal_layers(tour *at)
{
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_value *x = tour_input(at, graph, SEGUE_SHAPE(BATCH, LENGTH, WIDTH));
    segue_pal_transformer_params params = {.pal = {HEADS, LEVELS, .directions = 2}, .source = x};
    tour_differentiate(at, graph, x, segue_pal_transformer(graph, "pal", x, 1, &params));
    tour_network_end(network);
}

void tour_pal_memory(tour *at)
{
    segue_pal_memory *memory = NULL;
    DO(segue_pal_memory_create(at->context, 16, &memory));
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_value *x = tour_input(at, graph, SEGUE_SHAPE(BATCH, LENGTH, WIDTH));
    segue_pal_layer_params params = {.pal = {HEADS, LEVELS, .memory = memory}};
    x = segue_layer_pal(graph, "first", x, &params);
    tour_keep(at, graph, segue_layer_pal(graph, "second", x, &params));
    for (int run = 0; run < 2; run++) {
        DO(segue_graph_run(graph));
        tour_read_outputs(at);
        DO(segue_pal_memory_reset(memory, 0, 1));
    }
    tour_network_end(network);
    segue_pal_memory_destroy(memory);
}

void tour_hysteresis(tour *at)
{
    enum { SAMPLES = 60 };
    double input[SAMPLES], output[SAMPLES], predicted[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        input[i] = (1 - i / 80.0) * sin(i / 2.0);
        output[i] = (1 - i / 80.0) * sin(i / 2.0 - 0.4);
    }
    segue_record record = {input, output, SAMPLES, SEGUE_START_DEMAGNETISED};
    segue_hysteresis_params params = {.cells = LEVELS, .non_negative = true};
    segue_hysteresis fitted = {0}, loaded = {0};
    tour_file file = tour_file_named(at, "hysteresis.safetensors");
    DO(segue_hysteresis_fit(at->context, &record, 1, &params, &fitted, NULL));
    DO(segue_hysteresis_save(&fitted, file.path, NULL, &at->error));
    DO(segue_hysteresis_load(file.path, &loaded, NULL, &at->error));
    DO(segue_hysteresis_predict(at->context, &loaded, &record, 1, predicted));
    DIGEST(predicted);
    segue_hysteresis_free(&loaded);
    segue_hysteresis_free(&fitted);
}
