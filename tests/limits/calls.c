#include "calls.h"

#include "../tensors.h"

#include <stdlib.h>

static segue_tensor *input(arrays *on, segue_shape shape)
{
    segue_tensor *tensor = floats(on->context, shape, NULL);
    if (on->fill)
        on->fill(tensor);
    return tensor;
}

static segue_tensor *zeros(arrays *on, segue_shape shape)
{
    return integers(on->context, shape, NULL);
}

static segue_tensor *output(arrays *on, segue_dtype dtype, segue_shape shape)
{
    cr_assert_lt(on->output_count, MOST_ARRAYS);
    return on->outputs[on->output_count++] = make_tensor(on->context, dtype, shape, NULL);
}

static segue_tensor *gradient_of(arrays *on, const segue_tensor *tensor)
{
    return output(on, SEGUE_FLOAT32, segue_tensor_shape(tensor));
}

static segue_tensor *totals(arrays *on, sizes size)
{
    return output(on, SEGUE_FLOAT32, SEGUE_SHAPE(size.batch));
}

static segue_shape positions(sizes size)
{
    return size.packed ? SEGUE_SHAPE(size.batch * size.length)
                       : SEGUE_SHAPE(size.batch, size.length);
}

static segue_shape cells(sizes size)
{
    segue_shape shape = positions(size);
    shape.size[shape.rank++] = size.width;
    return shape;
}

static segue_tensor *lengths(arrays *on, sizes size)
{
    return size.packed ? zeros(on, SEGUE_SHAPE(size.batch)) : NULL;
}

static segue_semicrf model_of(arrays *on, sizes size)
{
    return (segue_semicrf){
        .emission = input(on, cells(size)),
        .duration = input(on, SEGUE_SHAPE(size.depth, size.width)),
        .transition = input(on, size.by_duration ? SEGUE_SHAPE(size.depth, size.width, size.width)
                                                 : SEGUE_SHAPE(size.width, size.width)),
        .lengths = lengths(on, size),
        .max_length = size.unbounded ? 0 : size.length,
        .options.sequential = size.sequential,
    };
}

static segue_semicrf_gradients gradients_of(arrays *on, const segue_semicrf *model)
{
    return (segue_semicrf_gradients){.emission = gradient_of(on, model->emission),
                                     .duration = gradient_of(on, model->duration),
                                     .transition = gradient_of(on, model->transition)};
}

segue_status crf_logz(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    return segue_semicrf_logz(on->context, &model, totals(on, size));
}

segue_status crf_gradients(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    segue_semicrf_gradients gradients = gradients_of(on, &model);
    return segue_semicrf_marginals(on->context, &model, NULL, NULL, &gradients);
}

segue_status crf_decode(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    return segue_semicrf_decode(
        on->context, &model,
        &(segue_semicrf_decoding){totals(on, size),
                                  .labels = output(on, SEGUE_INT32, positions(size))});
}

segue_status crf_score(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    model.tail = input(on, SEGUE_SHAPE(size.width));
    segue_tensor *path = zeros(on, positions(size));
    return segue_semicrf_score(on->context, &model, &(segue_semicrf_segmentation){path, path},
                               totals(on, size));
}

segue_status crf_partial_loss(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    model.centre = true;
    segue_semicrf_gradients gradients = gradients_of(on, &model);
    return segue_semicrf_partial_loss(
        on->context, &model, &(segue_semicrf_constraints){.labels = zeros(on, positions(size))},
        NULL, totals(on, size), &gradients);
}

segue_status crf_entropy(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    return segue_semicrf_entropy(
        on->context, &model,
        &(segue_semicrf_uncertainty){.entropy = totals(on, size),
                                     .boundary_entropy = totals(on, size)});
}

segue_status crf_posteriors(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    int32_t(*rows)[4] = calloc(size.count, sizeof *rows);
    for (int64_t i = 0; i < size.count; i++) {
        rows[i][1] = (int32_t)(i % size.length);
        rows[i][2] = rows[i][1] + 1;
    }
    segue_tensor *segments = integers(on->context, SEGUE_SHAPE(size.count, 4), rows[0]);
    free(rows);
    return segue_semicrf_posteriors(on->context, &model, segments, NULL,
                                    output(on, SEGUE_FLOAT32, SEGUE_SHAPE(size.count)));
}

static segue_semicrf_paths paths_of(arrays *on, sizes size)
{
    return (segue_semicrf_paths){
        size.count, .scores = output(on, SEGUE_FLOAT32, SEGUE_SHAPE(size.count, size.batch))};
}

segue_status crf_sample(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    segue_semicrf_paths samples = paths_of(on, size);
    return segue_semicrf_sample(on->context, &model, 1, NULL, &samples);
}

segue_status crf_n_best(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    segue_semicrf_paths best = paths_of(on, size);
    return segue_semicrf_n_best(on->context, &model, &best);
}

segue_status crf_stream(arrays *on, sizes size)
{
    segue_semicrf model = model_of(on, size);
    segue_stream *stream = NULL;
    segue_status status = segue_stream_create(
        on->context, &(segue_stream_tables){model.duration, .transition = model.transition},
        &stream);
    if (status == SEGUE_OK)
        status = segue_stream_push(
            stream,
            &(segue_stream_scores){.emission = input(on, SEGUE_SHAPE(size.length, size.width))});
    segue_stream_destroy(stream);
    return status;
}

segue_status duration_table(arrays *on, sizes size)
{
    segue_shape labels = SEGUE_SHAPE(size.width);
    segue_durations law = {SEGUE_DURATIONS_NEGATIVE_BINOMIAL, .log_mean = input(on, labels),
                           .log_shape = input(on, labels), .without_tail = true};
    segue_tensor *table = output(on, SEGUE_FLOAT32, SEGUE_SHAPE(size.depth, size.width));
    segue_status status = segue_durations_table(on->context, &law, table, NULL);
    if (status != SEGUE_OK)
        return status;
    return segue_durations_backward(
        on->context, &law, table, NULL,
        &(segue_durations_gradients){.log_mean = gradient_of(on, law.log_mean)});
}

static segue_pal scan_of(arrays *on, sizes size)
{
    int64_t count = size.width * (size.depth + 1);
    float *edges = calloc(count, sizeof *edges);
    for (int64_t i = 0; i < count; i++)
        edges[i] = (float)(i % (size.depth + 1)) / (float)size.depth;
    segue_pal pal = {
        .signal = input(on, cells(size)),
        .edges = floats(on->context, SEGUE_SHAPE(size.width, size.depth + 1), edges),
        .measure = input(on, SEGUE_SHAPE(size.width, size.depth, size.depth)),
        .lengths = lengths(on, size),
    };
    free(edges);
    return pal;
}

segue_status pal_apply(arrays *on, sizes size)
{
    segue_pal pal = scan_of(on, size);
    return segue_pal_apply(on->context, &pal, gradient_of(on, pal.signal));
}

segue_status pal_backward(arrays *on, sizes size)
{
    segue_pal pal = scan_of(on, size);
    return segue_pal_backward(on->context, &pal, pal.signal,
                              &(segue_pal_gradients){.signal = gradient_of(on, pal.signal),
                                                     .measure = gradient_of(on, pal.measure)});
}

segue_status pal_push(arrays *on, sizes size)
{
    segue_pal pal = scan_of(on, size);
    segue_pal_state *state = NULL;
    segue_status status = segue_pal_state_create(on->context,
                                                 &(segue_pal_state_params){pal.edges, pal.measure,
                                                                           .sequences = size.batch,
                                                                           .depth = size.count},
                                                 &state);
    if (status == SEGUE_OK)
        status = segue_pal_state_push(state, pal.signal, pal.lengths, gradient_of(on, pal.signal));
    segue_pal_state_destroy(state);
    return status;
}

typedef struct network {
    arrays *on;
    segue_graph *graph;
    segue_value *sources[2]; /* whose gradients are wanted */
    int source_count;
} network;

static network begin(arrays *on)
{
    network net = {.on = on};
    require_ok(on->context, segue_graph_create(on->context, NULL, &net.graph));
    return net;
}

static segue_value *source(network *net, segue_shape shape)
{
    return net->sources[net->source_count++] = segue_graph_input(net->graph, input(net->on, shape));
}

static segue_value *indices(network *net, segue_shape shape)
{
    return segue_graph_input(net->graph, zeros(net->on, shape));
}

static segue_sequences sequences_of(network *net, sizes size)
{
    return (segue_sequences){.lengths = size.packed ? indices(net, SEGUE_SHAPE(size.batch)) : NULL};
}

static segue_status run(network *net, segue_value *result)
{
    segue_graph *graph = net->graph;
    if (result) {
        segue_dtype dtype = segue_value_dtype(result);
        segue_graph_output(graph, result, output(net->on, dtype, segue_value_shape(result)));
        if (dtype == SEGUE_FLOAT32)
            segue_graph_differentiate(graph, result, input(net->on, segue_value_shape(result)));
        for (int i = 0; dtype == SEGUE_FLOAT32 && i < net->source_count; i++)
            segue_graph_output_gradient(graph, net->sources[i],
                                        output(net->on, dtype, segue_value_shape(net->sources[i])));
    }
    segue_status status = segue_graph_run(graph);
    segue_graph_destroy(graph);
    return status;
}

segue_status graph_linear(arrays *on, sizes size)
{
    network net = begin(on);
    segue_value *x = source(&net, SEGUE_SHAPE(size.length, size.depth));
    segue_value *weight = source(&net, SEGUE_SHAPE(size.depth, size.width));
    return run(&net, segue_nn_linear(net.graph, x, weight, NULL));
}

segue_status graph_attention(arrays *on, sizes size)
{
    network net = begin(on);
    segue_value *queries = source(&net, cells(size));
    segue_value *memory = source(&net, SEGUE_SHAPE(size.batch, size.count, 2 * size.width));
    return run(&net, segue_nn_attention(net.graph, queries,
                                        &(segue_attention_params){.heads = 1, .memory = memory}));
}

segue_status graph_convolution(arrays *on, sizes size)
{
    network net = begin(on);
    segue_value *x = source(&net, cells(size));
    segue_value *weight = source(&net, SEGUE_SHAPE(size.depth, size.width, size.width));
    return run(&net, segue_nn_convolution(net.graph, x, weight, NULL));
}

segue_status graph_sample(arrays *on, sizes size)
{
    network net = begin(on);
    segue_value *logits = source(&net, cells(size));
    segue_value *keys = indices(&net, SEGUE_SHAPE(size.batch, size.length, 2));
    return run(&net,
               segue_nn_sample(net.graph, logits, keys, &(segue_sample_params){.top_p = 0.9F}));
}

segue_status graph_top_k(arrays *on, sizes size)
{
    network net = begin(on);
    return run(&net, segue_nn_top_k(net.graph, source(&net, cells(size)), size.count));
}

segue_status graph_embed(arrays *on, sizes size)
{
    network net = begin(on);
    segue_value *table = source(&net, SEGUE_SHAPE(size.count, size.width));
    return run(&net, segue_nn_embed(net.graph, table, indices(&net, positions(size))));
}

segue_status graph_softmax(arrays *on, sizes size)
{
    network net = begin(on);
    return run(&net, segue_nn_softmax(net.graph, source(&net, cells(size))));
}

segue_status graph_norm(arrays *on, sizes size)
{
    network net = begin(on);
    return run(&net, segue_nn_norm(net.graph, source(&net, cells(size)), NULL));
}

segue_status graph_pool(arrays *on, sizes size)
{
    network net = begin(on);
    segue_sequences sequences = sequences_of(&net, size);
    return run(&net, segue_nn_pool(net.graph, source(&net, cells(size)), &sequences));
}

segue_status graph_accumulate(arrays *on, sizes size)
{
    network net = begin(on);
    segue_sequences sequences = sequences_of(&net, size);
    return run(&net, segue_nn_accumulate(net.graph, source(&net, cells(size)), &sequences, false));
}

segue_status graph_multiply(arrays *on, sizes size)
{
    network net = begin(on);
    segue_value *x = source(&net, cells(size));
    return run(&net, segue_nn_multiply(net.graph, x, source(&net, SEGUE_SHAPE(size.width))));
}

segue_status graph_reduce(arrays *on, sizes size)
{
    network net = begin(on);
    return run(&net, segue_nn_reduce(net.graph, source(&net, cells(size)), SEGUE_MAX, 1));
}

segue_status graph_pal_edges(arrays *on, sizes size)
{
    network net = begin(on);
    return run(&net,
               segue_nn_pal_edges(net.graph, source(&net, SEGUE_SHAPE(size.width, size.depth))));
}

segue_status graph_training(arrays *on, sizes size)
{
    segue_context *context = on->context;
    segue_weights *weights;
    segue_graph *graph;
    segue_trainer *trainer;
    OK(segue_weights_create(context, 1, &weights));
    OK(segue_graph_create(context, &(segue_graph_params){weights, .training = true}, &graph));
    OK(segue_trainer_create(weights, NULL, &trainer));
    segue_value *x = segue_graph_input(graph, input(on, cells(size)));
    for (int64_t layer = 0; layer < size.depth; layer++) {
        const char name[] = {(char)('a' + layer), 0};
        x = segue_layer_dense(graph, name, x, size.width, NULL);
    }
    OK(segue_trainer_add_graph(trainer, graph,
                               segue_nn_reduce(graph, x, SEGUE_MEAN, SEGUE_ALL_AXES)));
    OK(segue_trainer_step(trainer, graph));
    segue_status status = segue_trainer_step(trainer, graph);
    segue_trainer_destroy(trainer);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    return status;
}
