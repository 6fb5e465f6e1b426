#include "network.h"

#include "src/nn/layers.h"
#include "values.h"

/* Adam moves each number at about the same pace, so small tables that are scaled up learn sooner.
 */
static const float EMBEDDING_GAIN = 8;
static const float PLACE_DEVIATION = 0.3F;

typedef struct packed_rows {
    segue_sequences sequences;
    segue_value *ids, *places; /* of each row */
    segue_value *first_rows;   /* of each sequence's begin token */
} packed_rows;

static packed_rows pack(const insertion_batch *batch, const insertion_sequences *given,
                        int64_t rows)
{
    segue_graph *graph = batch->graph;
    const segue_insertion_config *config = &batch->model->config;
    const int64_t opening = batch->sizes.prompt + 1, width = opening + batch->sizes.length;
    segue_value *totals = segue_nn_add(graph, given->frames, given->lengths);
    packed_rows packed = {.sequences = {totals, width + 1}};
    segue_value *ends = running_count(graph, totals);
    packed.first_rows =
        plus(graph, segue_nn_subtract(graph, ends, given->lengths), -INSERTION_FRAME);

    segue_value *owners = segue_nn_owners(graph, SEGUE_SHAPE(rows), &packed.sequences);
    segue_value *positions = segue_nn_positions(graph, SEGUE_SHAPE(rows), &packed.sequences);
    segue_value *lengths = take(graph, given->lengths, owners);
    segue_value *opened = take(graph, plus(graph, given->frames, -1), owners);
    segue_value *in_opening = less(graph, positions, opened);
    segue_value *token_numbers = segue_nn_subtract(graph, positions, opened);
    segue_value *columns =
        segue_nn_where(graph, in_opening, positions, plus(graph, token_numbers, opening));
    /* Rows of padding have no owner, and so a negative entry. */
    segue_value *entries = segue_nn_add(graph, times(graph, owners, width), columns);
    segue_value *before_end = less(graph, token_numbers, lengths);
    segue_value *table = segue_nn_join(graph, given->openings, given->tokens, -1);
    segue_value *ids = take(graph, table, or_none(graph, before_end, entries));
    packed.ids = segue_nn_where(graph, before_end, ids,
                                segue_nn_integer(graph, (int32_t)config->vocabulary + 1));
    packed.places =
        segue_nn_where(graph, in_opening, positions, plus(graph, lengths, config->max_prompt + 1));
    return packed;
}

static segue_value *parameter(segue_graph *graph, const char *name, const char *part,
                              segue_shape shape, float deviation)
{
    return segue_graph_parameter(graph, segue_nn_name(graph, name, part).text, shape,
                                 (segue_initial){.deviation = deviation});
}

static segue_value *look_up(segue_graph *graph, const char *name, const char *part,
                            segue_shape shape, float deviation, segue_value *ids)
{
    segue_value *table = parameter(graph, name, part, shape, deviation / EMBEDDING_GAIN);
    return segue_nn_embed(graph, segue_nn_affine(graph, table, EMBEDDING_GAIN, 0), ids);
}

static segue_value *add_network(const insertion_batch *batch, const char *name,
                                segue_insertion_network sizes, const packed_rows *packed,
                                float dropout)
{
    segue_graph *graph = batch->graph;
    const segue_insertion_config *config = &batch->model->config;
    const int64_t width = sizes.width, places = config->max_prompt + config->max_length + 2;
    segue_value *x =
        look_up(graph, name, "tokens", SEGUE_SHAPE(config->vocabulary + INSERTION_FRAME, width), 1,
                packed->ids);
    x = segue_nn_add(graph, x,
                     look_up(graph, name, "places", SEGUE_SHAPE(places, width), PLACE_DEVIATION,
                             packed->places));
    segue_sequences sequences = packed->sequences;
    x = segue_nn_compact(graph, x, &sequences, NULL); /* so that rows of padding are skipped */
    /* A slot then knows both its neighbours from the start, and one layer can follow a pair. */
    segue_value *neighbours = parameter(graph, name, "neighbours", SEGUE_SHAPE(3, width, width),
                                        1 / sqrtf(2 * (float)width));
    x = segue_nn_convolution(
        graph, x, neighbours,
        &(segue_convolution_params){.linear.residual = x, .sequences = sequences});
    const segue_block_params block = {
        .norm.rms = true,
        .no_bias = true,
        .dropout = dropout,
        .heads = sizes.heads,
        .sequences = sequences,
        .rotary = true,
        .hidden = sizes.hidden,
        .swiglu = true,
    };
    x = segue_transformer_stack(graph, segue_nn_name(graph, name, "layers").text, x, sizes.layers,
                                &block);
    return segue_layer_norm(graph, segue_nn_name(graph, name, "norm").text, x, &block.norm);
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
    const segue_insertion_config *config = &batch->model->config;
    return segue_layer_dense(batch->graph, "decoder.content", states,
                             config->vocabulary + (config->stop == SEGUE_STOP_BY_CLASSIFIER), NULL);
}

insertion_decoded segue_insertion_decode(const insertion_batch *batch,
                                         const insertion_sequences *sequences, int64_t rows,
                                         float dropout)
{
    const segue_insertion_config *config = &batch->model->config;
    const packed_rows packed = pack(batch, sequences, rows);
    insertion_decoded decoded = {.logits = {.first_rows = packed.first_rows, .stop = config->stop}};
    decoded.states = add_network(batch, "decoder", config->decoder, &packed, dropout);
    decoded.logits.location = add_scores(batch->graph, "decoder.location", decoded.states);
    decoded.logits.content = segue_insertion_content(batch, decoded.states);
    return decoded;
}

segue_value *segue_insertion_encode(const insertion_batch *batch, float dropout)
{
    segue_graph *graph = batch->graph;
    const packed_rows packed = pack(batch, &batch->sequences, batch->sizes.whole_rows);
    segue_value *states =
        add_network(batch, "posterior", batch->model->config.posterior, &packed, dropout);
    segue_value *scores = add_scores(graph, "posterior.score", states);
    segue_value *columns = range(graph, batch->sizes.length);
    segue_value *exists = less(graph, columns, as_column(graph, batch->sequences.lengths));
    segue_value *rows =
        segue_nn_add(graph, as_column(graph, plus(graph, packed.first_rows, 1)), columns);
    return take(graph, scores, or_none(graph, exists, rows));
}
