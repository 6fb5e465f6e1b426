#include "network.h"

#include "src/nn/layers.h"
#include "values.h"

/* Adam moves each number at about the same pace, so a small one that is scaled up learns sooner. */
static const float TABLE_GAIN = 8, SCORE_GAIN = 4;
static const float PLACE_DEVIATION = 0.3F;

enum { MARKS = 16 };

typedef struct packed_rows {
    segue_sequences sequences;
    segue_value *ids, *places; /* of each row */
    segue_value *first_rows;   /* of each sequence's begin token */
} packed_rows;

static packed_rows pack(const insertion_batch *batch, const insertion_sequences *given,
                        int64_t row_count)
{
    segue_graph *graph = batch->graph;
    const segue_shape rows = SEGUE_SHAPE(row_count);
    const int64_t columns = insertion_columns(batch->sizes);
    packed_rows packed = {
        .sequences = {segue_nn_add(graph, given->frames, given->lengths), columns}};
    segue_value *later = plus(graph, given->lengths, batch->model->config.max_prompt + 1);
    segue_value *places =
        segue_nn_where(graph, given->in_opening, range(graph, columns), as_column(graph, later));
    segue_value *padded = segue_nn_padded_rows(graph, rows, &packed.sequences);
    packed.ids = take(graph, given->ids, padded);
    packed.places = take(graph, places, padded);
    packed.first_rows =
        segue_nn_add(graph, segue_nn_first_rows(graph, rows, &packed.sequences), given->prompts);
    return packed;
}

static segue_value *parameter(segue_graph *graph, const char *name, const char *part,
                              segue_shape shape, float deviation)
{
    return segue_graph_parameter(graph, segue_nn_name(graph, name, part).text, shape,
                                 (segue_initial){.deviation = deviation});
}

static segue_value *table(segue_graph *graph, const char *name, const char *part, segue_shape shape,
                          float deviation)
{
    return segue_nn_affine(graph, parameter(graph, name, part, shape, deviation / TABLE_GAIN),
                           TABLE_GAIN, 0);
}

static insertion_network begin_network(const insertion_batch *batch, const char *name,
                                       segue_insertion_network sizes, float dropout)
{
    segue_graph *graph = batch->graph;
    const segue_insertion_config *config = &batch->model->config;
    const int64_t ids = config->vocabulary + INSERTION_FRAME;
    const int64_t places = config->max_prompt + config->max_length + 2;
    insertion_network network = {batch, name, sizes, .dropout = dropout};
    network.tokens = table(graph, name, "tokens", SEGUE_SHAPE(ids, sizes.width), 1);
    network.places =
        table(graph, name, "places", SEGUE_SHAPE(places, sizes.width), PLACE_DEVIATION);
    network.marks = table(graph, name, "marks", SEGUE_SHAPE(ids, MARKS), 0);
    return network;
}

/* After this, rows of padding are skipped. A graph's rows are up to twice what it is given. */
static segue_value *look_up(segue_graph *graph, segue_value *entries, segue_value *ids,
                            segue_sequences sequences)
{
    return segue_nn_compact(graph, segue_nn_embed(graph, entries, ids), &sequences,
                            &(segue_compact_params){.expected_share = 0.8F});
}

static segue_value *add_inputs(const insertion_network *network, const packed_rows *packed)
{
    segue_graph *graph = network->batch->graph;
    const segue_sequences *sequences = &packed->sequences;
    const int64_t width = network->sizes.width;
    segue_value *x = look_up(graph, network->tokens, packed->ids, *sequences);
    x = segue_nn_add(graph, x, segue_nn_embed(graph, network->places, packed->places));

    /* A slot then knows both its neighbours from the start, and one layer can follow a pair. */
    segue_value *neighbours = parameter(graph, network->name, "neighbours",
                                        SEGUE_SHAPE(3, width, width), 1 / sqrtf(2 * (float)width));
    x = segue_nn_convolution(
        graph, x, neighbours,
        &(segue_convolution_params){.linear.residual = x, .sequences = *sequences});

    /* Attention takes averages, and so is slow to learn to count, as matching brackets needs. */
    segue_value *marks = look_up(graph, network->marks, packed->ids, *sequences);
    segue_value *before = segue_nn_accumulate(graph, marks, sequences, false);
    segue_value *after = segue_nn_accumulate(graph, marks, sequences, true);
    return segue_layer_dense(graph, segue_nn_name(graph, network->name, "tallies").text,
                             segue_nn_join(graph, before, after, -1), width,
                             &(segue_dense_params){.activation = SEGUE_TANH, .residual = x});
}

static segue_value *add_states(const insertion_network *network, const packed_rows *packed)
{
    segue_graph *graph = network->batch->graph;
    const segue_block_params block = {
        .norm.rms = true,
        .no_bias = true,
        .dropout = network->dropout,
        .heads = network->sizes.heads,
        .sequences = packed->sequences,
        .rotary = true,
        .hidden = network->sizes.hidden,
        .swiglu = true,
    };
    segue_value *x = add_inputs(network, packed);
    x = segue_transformer_stack(graph, segue_nn_name(graph, network->name, "layers").text, x,
                                network->sizes.layers, &block);
    return segue_layer_norm(graph, segue_nn_name(graph, network->name, "norm").text, x,
                            &block.norm);
}

/* One number for each row. It starts at 0, so that all choices start alike. */
static segue_value *add_scores(segue_graph *graph, const char *name, segue_value *states)
{
    segue_value *weight = parameter(graph, name, "weight", SEGUE_SHAPE(size_of(states, 1), 1), 0);
    return segue_nn_reshape(graph, segue_nn_linear(graph, states, weight, NULL),
                            SEGUE_SHAPE(size_of(states, 0)));
}

segue_value *segue_insertion_content(const insertion_batch *batch, segue_value *states)
{
    return segue_layer_dense(batch->graph, "decoder.content", states,
                             insertion_content_width(&batch->model->config), NULL);
}

insertion_network segue_insertion_decoder(const insertion_batch *batch, float dropout)
{
    return begin_network(batch, "decoder", batch->model->config.decoder, dropout);
}

insertion_decoded segue_insertion_decode(const insertion_network *decoder,
                                         const insertion_sequences *sequences, int64_t rows)
{
    const insertion_batch *batch = decoder->batch;
    const packed_rows packed = pack(batch, sequences, rows);
    insertion_decoded decoded = {
        .logits = {.first_rows = packed.first_rows, .stop = batch->model->config.stop}};
    decoded.states = add_states(decoder, &packed);
    decoded.logits.location = add_scores(batch->graph, "decoder.location", decoded.states);
    decoded.logits.content = segue_insertion_content(batch, decoded.states);
    return decoded;
}

segue_value *segue_insertion_encode(const insertion_batch *batch, float dropout)
{
    segue_graph *graph = batch->graph;
    const insertion_network encoder =
        begin_network(batch, "posterior", batch->model->config.posterior, dropout);
    const packed_rows packed = pack(batch, &batch->sequences, batch->sizes.whole_rows);
    segue_value *scores = add_scores(graph, "posterior.score", add_states(&encoder, &packed));
    segue_value *columns = range(graph, batch->sizes.length);
    segue_value *exists = less(graph, columns, as_column(graph, batch->sequences.lengths));
    segue_value *rows =
        segue_nn_add(graph, as_column(graph, plus(graph, packed.first_rows, 1)), columns);
    return segue_nn_affine(graph, take(graph, scores, or_none(graph, exists, rows)), SCORE_GAIN, 0);
}
