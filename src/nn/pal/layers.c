/* MPAL, vPAL and the PAL-Transformer. */
#include "fan.h"
#include "memory.h"
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/graph.h"
#include "src/nn/sequences.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { WIDTH_PER_HEAD = 8, DEFAULT_LEVELS = 16 };

static int64_t operator_count(const segue_pal_heads *pal)
{
    return pal->heads * (pal->directions ? pal->directions : 1);
}

static int64_t projection_width(const segue_pal_heads *pal)
{
    return pal->heads * (pal->directions ? 2 : 1);
}

static bool check_size(segue_graph *graph, const char *name, int64_t size, int low, int limit)
{
    if (size != 0 && (size < low || size > limit))
        segue_nn_fail(graph, size < low ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                      "%s is %" PRId64 "; expected 0, or %d to %d", name, size, low, limit);
    return graph->status == SEGUE_OK;
}

/* Checks the heads, and fills in their defaults. */
static bool prepare(segue_graph *graph, const segue_value *x, segue_pal_heads *pal)
{
    if (x->shape.rank != 2 && x->shape.rank != 3)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[B, T, W] or [N, W]");
    if (pal->memory && pal->memory->context != graph->context)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "pal.memory belongs to another context");
    pal->heads = pal->heads ? pal->heads : (int64_t)most(divide_up(x->width, WIDTH_PER_HEAD), 1);
    pal->levels = pal->levels ? pal->levels : DEFAULT_LEVELS;
    return check_size(graph, "pal.heads", pal->heads, 1, SEGUE_PAL_MAX_HEADS) &&
           check_size(graph, "pal.levels", pal->levels, 1, SEGUE_PAL_MAX_LEVELS) &&
           check_size(graph, "pal.directions", pal->directions, 2, SEGUE_PAL_MAX_DIRECTIONS) &&
           check_size(graph, "pal.heads times pal.directions", operator_count(pal), 1,
                      SEGUE_PAL_MAX_HEADS);
}

/* A head is a dense layer over its relays, and starts as one: its output's variance is then much
 * the same at any number of levels or directions. */
static segue_nn_pal_params find_operators(segue_graph *graph, const char *name,
                                          const segue_pal_heads *pal)
{
    int64_t count = operator_count(pal), levels = pal->levels;
    float relays = (float)(levels * (levels + 1)) / 2 * (float)count / (float)projection_width(pal);
    segue_value *gaps = segue_graph_parameter(graph, segue_nn_name(graph, name, "gaps").text,
                                              SEGUE_SHAPE(count, levels), (segue_initial){0});
    segue_value *measure = segue_graph_parameter(graph, segue_nn_name(graph, name, "measure").text,
                                                 SEGUE_SHAPE(count, levels, levels),
                                                 (segue_initial){.deviation = 1 / sqrtf(relays)});
    return (segue_nn_pal_params){segue_nn_pal_edges(graph, gaps), measure, .mode = pal->mode};
}

static segue_status write_out(segue_graph *graph, segue_value *value, segue_tensor **tensor)
{
    SEGUE_TRY(segue_graph_status(graph));
    SEGUE_TRY(segue_tensor_create(graph->context, SEGUE_FLOAT32, value->shape, NULL, tensor));
    return segue_graph_output(graph, value, *tensor);
}

/* `side` is an empty graph, which computes the operators from the weights as they now are. */
static segue_status make_state(segue_graph *side, const char *name, const segue_pal_heads *pal,
                               int64_t sequences)
{
    segue_nn_pal_params operators = find_operators(side, name, pal);
    segue_tensor *edges = NULL, *measure = NULL;
    segue_pal_state *state = NULL;
    segue_status status = write_out(side, operators.edges, &edges);
    if (status == SEGUE_OK)
        status = write_out(side, operators.measure, &measure);
    if (status == SEGUE_OK)
        status = segue_graph_run(side);
    segue_pal_state_params params = {edges, measure, pal->mode, sequences, pal->memory->depth};
    if (status == SEGUE_OK)
        status = segue_pal_state_create(side->context, &params, &state);
    if (status == SEGUE_OK)
        status = segue_pal_memory_adopt(pal->memory, name, state);
    if (status != SEGUE_OK)
        segue_pal_state_destroy(state);
    segue_tensor_destroy(edges);
    segue_tensor_destroy(measure);
    return status;
}

static segue_pal_state *find_state(segue_graph *graph, const char *name, const segue_value *signal,
                                   const segue_pal_layer_params *params)
{
    const segue_pal_heads *pal = &params->pal;
    nn_extents extents;
    if (!signal || !segue_nn_find_extents(graph, nn_rows_shape(signal->shape), &params->sequences,
                                          "sequences", &extents))
        return NULL;
    if (!segue_pal_memory_find(pal->memory, name)) {
        segue_graph *side;
        segue_status status = segue_graph_create(
            graph->context, &(segue_graph_params){.weights = graph->params.weights}, &side);
        if (status == SEGUE_OK)
            status = make_state(side, name, pal, extents.count);
        segue_graph_destroy(side);
        if (status != SEGUE_OK) {
            segue_nn_fail(graph, status, "%s: %s", name, segue_context_error(graph->context));
            return NULL;
        }
    }
    segue_pal_state *state = segue_pal_memory_find(pal->memory, name);
    segue_pal_state_info info = segue_pal_state_describe(state);
    if (info.levels != pal->levels || info.mode != pal->mode)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                      "the state of %s has %" PRId64 " levels in mode %d; expected %" PRId64
                      " in mode %d",
                      name, info.levels, (int)info.mode, pal->levels, (int)pal->mode);
    return state;
}

/* What the scalar operators take. Its variance is x's, so it starts well within the edges. */
static segue_value *project(segue_graph *graph, const char *name, segue_value *x,
                            const segue_pal_layer_params *params)
{
    const segue_pal_heads *pal = &params->pal;
    x = segue_layer_dense(graph, segue_nn_name(graph, name, "in").text, x, projection_width(pal),
                          &(segue_dense_params){.no_bias = params->out.no_bias});
    return pal->directions ? segue_nn_spread_fan(graph, x, (uint32_t)pal->directions) : x;
}

/* An encoder's signal, from whose final stacks a layer goes on. */
typedef struct history {
    segue_value *signal;
    segue_sequences sequences;
} history;

static segue_value *respond(segue_graph *graph, const char *name, segue_value *signal,
                            history before, int64_t width, const segue_pal_layer_params *params)
{
    const segue_pal_heads *pal = &params->pal;
    segue_nn_pal_params scan =
        pal->memory ? (segue_nn_pal_params){.state = find_state(graph, name, signal, params)}
                    : find_operators(graph, name, pal);
    scan.sequences = params->sequences;
    scan.prefix = before.signal;
    scan.prefix_sequences = before.sequences;
    segue_value *y = segue_nn_pal(graph, signal, &scan);
    if (pal->directions)
        y = segue_nn_sum_fan(graph, y, (uint32_t)pal->directions);
    return segue_layer_dense(graph, segue_nn_name(graph, name, "out").text, y, width, &params->out);
}

segue_value *segue_layer_pal(segue_graph *graph, const char *name, segue_value *x,
                             const segue_pal_layer_params *params)
{
    segue_pal_layer_params given = params ? *params : (segue_pal_layer_params){0};
    if (!segue_nn_begin_layer(graph, __func__, name, x) || !prepare(graph, x, &given.pal))
        return NULL;
    return respond(graph, name, project(graph, name, x, &given), (history){0}, x->width, &given);
}

/* The encoder or the decoder. */
typedef struct side {
    segue_block_params block;
    segue_pal_layer_params layer;
    history *histories; /* one for each block that is still to come; NULL without an encoder */
    bool is_encoder;
} side;

static segue_value *mix(segue_graph *graph, const char *name, segue_value *x, segue_value *residual,
                        void *user)
{
    side *blocks = user;
    segue_value *signal = project(graph, name, x, &blocks->layer);
    history before = {0};
    if (blocks->is_encoder)
        *blocks->histories++ = (history){signal, blocks->layer.sequences};
    else if (blocks->histories)
        before = *blocks->histories++;
    blocks->layer.out.residual = residual;
    return respond(graph, name, signal, before, x->width, &blocks->layer);
}

static segue_value *add_blocks(segue_graph *graph, const char *name, segue_value *x, int64_t count,
                               side *blocks)
{
    blocks->block.mixer = mix;
    blocks->block.user = blocks;
    blocks->layer.sequences = blocks->block.sequences;
    return segue_transformer_stack(graph, name, x, count, &blocks->block);
}

static segue_value *add_sinusoids(segue_graph *graph, segue_value *x, segue_value *positions,
                                  const segue_sequences *sequences)
{
    if (!positions)
        positions = segue_nn_positions(graph, nn_rows_shape(x->shape), sequences);
    return segue_nn_add(graph, x, segue_nn_sinusoids(graph, positions, x->width, 0));
}

/* Fills the decoder's histories. */
static void encode(segue_graph *graph, const char *name, int64_t count,
                   const segue_pal_transformer_params *params, side encoder)
{
    encoder.is_encoder = true;
    encoder.block.sequences = params->source_sequences;
    encoder.block.memory = NULL;
    encoder.layer.pal.memory = NULL;
    segue_value *x = params->no_positions
                         ? params->source
                         : add_sinusoids(graph, params->source, NULL, &params->source_sequences);
    x = add_blocks(graph, name, x, count - 1, &encoder);
    nn_name last = segue_nn_numbered_name(graph, name, count - 1);
    if (!encoder.block.post_norm)
        x = segue_layer_norm(graph, segue_nn_name(graph, last.text, "mix_norm").text, x,
                             &encoder.block.norm);
    x = project(graph, segue_nn_name(graph, last.text, "mix").text, x, &encoder.layer);
    *encoder.histories = (history){x, params->source_sequences};
}

static bool check_transformer(segue_graph *graph, const segue_value *x,
                              const segue_pal_transformer_params *params)
{
    const segue_value *source = params->source;
    const char *problem = params->block.mixer ? "block.mixer is given; expected NULL"
                          : params->no_positions && params->positions
                              ? "positions is given with no_positions"
                          : params->source_sequences.lengths && !source
                              ? "source_sequences has lengths, but there is no source"
                          : params->pal.memory && !params->no_positions && !params->positions
                              ? "positions is required with a memory, unless no_positions is set"
                              : NULL;
    if (problem)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s", problem);
    if (source && segue_nn_check(graph, source, "source", SEGUE_FLOAT32) &&
        (source->shape.rank != x->shape.rank || source->width != x->width))
        return segue_nn_refuse_shape(graph, "source", source->shape, "the rank and the width of x");
    return segue_nn_check_optional(graph, params->positions, "positions", SEGUE_INT32,
                                   nn_rows_shape(x->shape));
}

segue_value *segue_pal_transformer(segue_graph *graph, const char *name, segue_value *x,
                                   int64_t blocks, const segue_pal_transformer_params *params)
{
    segue_pal_transformer_params given = params ? *params : (segue_pal_transformer_params){0};
    if (!segue_nn_begin_layer(graph, __func__, name, x) || !prepare(graph, x, &given.pal) ||
        !check_transformer(graph, x, &given))
        return NULL;
    segue_dense_params out = {given.block.no_bias,
                              .deviation = segue_nn_residual_deviation(
                                  &given.block, blocks, projection_width(&given.pal))};
    side decoder = {given.block, .layer = {given.pal, .out = out}};
    history *histories = NULL;
    if (given.source && blocks > 0) {
        decoder.histories = histories = calloc((size_t)blocks, sizeof *histories);
        if (!segue_graph_allocated(graph, histories))
            return NULL;
        encode(graph, segue_nn_name(graph, name, "encoder").text, blocks, &given, decoder);
    }
    if (!given.no_positions)
        x = add_sinusoids(graph, x, given.positions, &given.block.sequences);
    x = add_blocks(graph, name, x, blocks, &decoder);
    free(histories);
    return x;
}
