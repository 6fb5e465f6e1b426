#include "bases.h"
#include "genes.h"
#include "network.h"
#include "priors.h"
#include "src/nn/layers.h"

#include <math.h>
#include <segue/pal_layers.h>

enum {
    STEM_TAPS = 9,
    BLOCK_TAPS = 3,
    DILATIONS = 8, /* 1 to 128, and then over again */
    ATTENTION_WINDOW = 32,
    HEAD_WIDTH = 16,
    PAL_RUN_UP = 1020,
};

static int64_t dilation_of(int64_t layer)
{
    return INT64_C(1) << layer % DILATIONS;
}

int64_t segue_segment_reach(const segue_segmenter *model)
{
    const segue_segmenter_config *config = &model->config;
    int64_t reach = STEM_TAPS / 2 + GENE_TAPS / 2;
    for (int64_t layer = 0; layer < config->layers; layer++)
        reach += config->encoder == SEGUE_ENCODER_ATTENTION ? ATTENTION_WINDOW : dilation_of(layer);
    return (int64_t)round_up(config->encoder == SEGUE_ENCODER_PAL ? PAL_RUN_UP : reach,
                             model->grammar.stride);
}

int64_t segue_segment_most_rows(const segue_segmenter *model)
{
    const segue_segmenter_config *config = &model->config;
    const uint64_t strands = model->grammar.of_genes ? 2 : 1,
                   features = config->input == SEGUE_INPUT_TOKENS
                                  ? (uint64_t)config->columns * config->width
                                  : most(2 * config->columns, STEM_TAPS * HEXAMER_CHANNELS),
                   widest = most(strands * most(features, 4 * config->width),
                                 UINT64_C(3) * model->grammar.classes);
    const segue_limits *limits = &segue_context_device(model->context)->limits;
    /* Training holds a few arrays of the widest kind for each layer. */
    const uint64_t bytes = least(limits->binding_bytes, limits->memory_bytes / 32);
    return (int64_t)round_down(least(bytes / sizeof(float), INT32_MAX) / widest,
                               model->grammar.stride);
}

static segue_value *convolve(segue_graph *graph, const char *name, segue_value *x, int64_t taps,
                             int64_t width, segue_convolution_params params)
{
    const int64_t inputs = segue_value_shape(x).size[1];
    params.linear.bias = segue_graph_parameter(graph, segue_nn_name(graph, name, "bias").text,
                                               SEGUE_SHAPE(width), (segue_initial){0});
    segue_value *weight = segue_graph_parameter(
        graph, segue_nn_name(graph, name, "weight").text, SEGUE_SHAPE(taps, inputs, width),
        (segue_initial){0, 1 / sqrtf((float)(taps * inputs))});
    return segue_nn_convolution(graph, x, weight, &params);
}

static segue_value *mix(segue_graph *graph, const segue_segmenter_config *config, segue_value *x,
                        segue_sequences sequences, float dropout)
{
    segue_block_params block = {
        .dropout = dropout, .sequences = sequences, .hidden = 2 * config->width};
    if (config->encoder == SEGUE_ENCODER_PAL)
        return segue_pal_transformer(graph, "layers", x, config->layers,
                                     &(segue_pal_transformer_params){
                                         block, {.mode = SEGUE_PAL_DENSITY}, .no_positions = true});
    if (config->encoder == SEGUE_ENCODER_ATTENTION) {
        block.heads = config->width % HEAD_WIDTH == 0 ? config->width / HEAD_WIDTH : 1;
        block.window = ATTENTION_WINDOW;
        block.rotary = true;
        return segue_transformer_stack(graph, "layers", x, config->layers, &block);
    }
    for (int64_t layer = 0; layer < config->layers; layer++) {
        const nn_name name = segue_nn_numbered_name(graph, "layers", layer);
        segue_value *normed =
            segue_layer_norm(graph, segue_nn_name(graph, name.text, "norm").text, x, NULL);
        segue_value *mixed = convolve(graph, name.text, normed, BLOCK_TAPS, config->width,
                                      (segue_convolution_params){{.activation = SEGUE_SILU},
                                                                 .dilation = dilation_of(layer),
                                                                 .sequences = sequences});
        x = segue_nn_dropout(graph, mixed, dropout, x);
    }
    return x;
}

static segue_value *score(segue_graph *graph, const segue_segmenter *model, segue_value *features,
                          segue_sequences sequences, float dropout)
{
    const segue_segmenter_config *config = &model->config;
    segue_value *x, *shortcut = NULL;
    if (reads_dna(config)) {
        segue_value *table = segue_graph_parameter(
            graph, PRIOR "hexamers", SEGUE_SHAPE(HEXAMERS, HEXAMER_CHANNELS), (segue_initial){0});
        segue_value *channels =
            segue_nn_reshape(graph, segue_nn_embed(graph, table, features),
                             SEGUE_SHAPE(segue_value_shape(features).size[0], HEXAMER_CHANNELS));
        x = convolve(graph, "input", channels, STEM_TAPS, config->width,
                     (segue_convolution_params){.sequences = sequences});
        if (model->grammar.of_genes)
            shortcut = segue_layer_dense(graph, "shortcut", channels, STRAND_SCORES,
                                         &(segue_dense_params){.no_bias = true});
    } else if (config->input == SEGUE_INPUT_TOKENS) {
        segue_value *table = segue_graph_parameter(graph, "input.weight",
                                                   SEGUE_SHAPE(model->seen_tokens, config->width),
                                                   (segue_initial){0, 0.05F});
        x = segue_nn_reduce(graph, segue_nn_embed(graph, table, features), SEGUE_SUM, 1);
    } else {
        x = segue_layer_dense(graph, "input", features, config->width, NULL);
    }
    x = segue_layer_norm(graph, "norm", mix(graph, config, x, sequences, dropout), NULL);
    return segue_layer_dense(graph, "head", x,
                             shortcut ? STRAND_SCORES : SCORE_ARRAYS * config->labels,
                             &(segue_dense_params){.residual = shortcut, .deviation = 1e-3F});
}

static segue_value *reversed(segue_graph *graph, segue_value *x)
{
    const int64_t rows = segue_value_shape(x).size[0];
    return segue_nn_embed(graph, x,
                          segue_nn_subtract(graph, segue_nn_integer(graph, (int32_t)rows - 1),
                                            segue_nn_positions(graph, SEGUE_SHAPE(rows), NULL)));
}

static double opposite_entry(const segue_segmenter *model, int32_t hexamer, int32_t column)
{
    (void)model, (void)column;
    return opposite_hexamer(hexamer);
}

/* One network reads the rows, and after them their reverse complement. */
static segue_value *score_strands(segue_graph *graph, const segue_segmenter *model,
                                  segue_value *hexamers, segue_value *lengths, float dropout)
{
    const int64_t rows = segue_value_shape(hexamers).size[0],
                  count = segue_value_shape(lengths).size[0];
    segue_value *opposites = segue_nn_embed(
        graph, segue_segment_table(graph, model, SEGUE_INT32, HEXAMERS, 1, opposite_entry),
        segue_nn_reshape(graph, hexamers, SEGUE_SHAPE(rows)));
    lengths = segue_nn_reshape(graph, lengths, SEGUE_SHAPE(count, 1));
    lengths = segue_nn_reshape(graph, segue_nn_join(graph, lengths, reversed(graph, lengths), 0),
                               SEGUE_SHAPE(2 * count));
    segue_value *both =
        score(graph, model, segue_nn_join(graph, hexamers, reversed(graph, opposites), 0),
              (segue_sequences){.lengths = lengths}, dropout);
    return segue_nn_join(graph, segue_nn_slice(graph, both, 0, 0, rows),
                         reversed(graph, segue_nn_slice(graph, both, 0, rows, rows)), 1);
}

static double is_known_entry(const segue_segmenter *model, int32_t quartet, int32_t column)
{
    (void)model, (void)column;
    return quartet >> (QUARTET_BITS - 3) < BASE_UNKNOWN;
}

segue_value *segue_segment_encode(segue_graph *graph, const segue_segmenter *model,
                                  const segment_rows *rows, float dropout)
{
    segue_value *features = segue_graph_input(graph, rows->tensors[ROWS_FEATURES]),
                *lengths = segue_graph_input(graph, rows->tensors[ROWS_LENGTHS]);
    segue_value *scores =
        model->grammar.of_genes
            ? score_strands(graph, model, features, lengths, dropout)
            : score(graph, model, features, (segue_sequences){.lengths = lengths}, dropout);
    /* Margins have no scores, and nor have unknown bases. */
    segue_value *after =
        segue_nn_slice(graph, segue_graph_input(graph, rows->tensors[ROWS_EDGES]), 1, 0, 1);
    segue_value *is_scored = segue_nn_embed(
        graph, segue_segment_table(graph, model, SEGUE_FLOAT32, QUARTETS, 1, is_known_entry),
        segue_nn_reshape(graph, after, SEGUE_SHAPE(rows->capacity)));
    return segue_nn_multiply(graph, scores, is_scored);
}
