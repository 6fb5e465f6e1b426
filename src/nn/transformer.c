#include "src/nn/layers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

nn_name segue_nn_name(segue_graph *graph, const char *name, const char *part)
{
    nn_name joined;
    if (snprintf(joined.text, sizeof joined.text, "%s.%s", name, part) > SEGUE_MAX_LAYER_NAME)
        segue_nn_fail(graph, SEGUE_PAST_LIMIT, "the name %.40s... has more than %d bytes", name,
                      SEGUE_MAX_LAYER_NAME);
    return joined;
}

nn_name segue_nn_numbered_name(segue_graph *graph, const char *name, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    return segue_nn_name(graph, name, digits);
}

bool segue_nn_begin_layer(segue_graph *graph, const char *call, const char *name,
                          const segue_value *x)
{
    if (!segue_nn_begin(graph, call) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return false;
    if (!name || !name[0])
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "name is required");
    return x->shape.rank > 0 || segue_nn_refuse_shape(graph, "x", x->shape, "[..., width]");
}

static segue_value *vector(segue_graph *graph, const char *name, const char *part, int64_t width,
                           float value)
{
    return segue_graph_parameter(graph, segue_nn_name(graph, name, part).text, SEGUE_SHAPE(width),
                                 (segue_initial){.mean = value});
}

static float keeping_variance(int64_t inputs)
{
    return 1 / sqrtf(fmaxf((float)inputs, 1));
}

float segue_nn_residual_deviation(const segue_block_params *params, int64_t blocks, int64_t inputs)
{
    /* Without a norm on the stream, its variance would grow with each part. */
    float damping = params->post_norm ? 1 : 1 / sqrtf(2 * fmaxf((float)blocks, 1));
    return params->deviation != 0 ? params->deviation : damping * keeping_variance(inputs);
}

segue_value *segue_layer_dense(segue_graph *graph, const char *name, segue_value *x, int64_t width,
                               const segue_dense_params *params)
{
    if (!segue_nn_begin_layer(graph, __func__, name, x))
        return NULL;
    segue_dense_params given = params ? *params : (segue_dense_params){0};
    segue_initial initial = {.deviation = given.deviation != 0 ? given.deviation
                                                               : keeping_variance(x->width)};
    segue_value *weight = segue_graph_parameter(graph, segue_nn_name(graph, name, "weight").text,
                                                SEGUE_SHAPE(x->width, width), initial);
    segue_value *bias = given.no_bias ? NULL : vector(graph, name, "bias", width, 0);
    return segue_nn_linear(
        graph, x, weight,
        &(segue_linear_params){bias, given.activation, .residual = given.residual});
}

segue_value *segue_layer_norm(segue_graph *graph, const char *name, segue_value *x,
                              const segue_layer_norm_params *params)
{
    if (!segue_nn_begin_layer(graph, __func__, name, x))
        return NULL;
    segue_layer_norm_params given = params ? *params : (segue_layer_norm_params){0};
    segue_value *scale = vector(graph, name, "scale", x->width, 1);
    segue_value *shift = given.rms ? NULL : vector(graph, name, "shift", x->width, 0);
    return segue_nn_norm(graph, x, &(segue_norm_params){scale, shift, given.epsilon, given.rms});
}

typedef struct stack {
    segue_graph *graph;
    segue_block_params params;
    int64_t width, count;
    segue_value *positions; /* for rotary */
} stack;

static segue_value *project(const stack *blocks, const char *name, const char *part, segue_value *x,
                            int64_t width, segue_activation activation)
{
    segue_dense_params dense = {blocks->params.no_bias, activation,
                                .deviation = blocks->params.deviation};
    return segue_layer_dense(blocks->graph, segue_nn_name(blocks->graph, name, part).text, x, width,
                             &dense);
}

static segue_value *project_back(const stack *blocks, const char *name, const char *part,
                                 segue_value *x, segue_value *residual)
{
    if (!x)
        return NULL;
    segue_dense_params dense = {
        .no_bias = blocks->params.no_bias,
        .residual = residual,
        .deviation = segue_nn_residual_deviation(&blocks->params, blocks->count, x->width)};
    return segue_layer_dense(blocks->graph, segue_nn_name(blocks->graph, name, part).text, x,
                             blocks->width, &dense);
}

typedef segue_value *block_part(const stack *blocks, const char *name, segue_value *x,
                                segue_value *residual);

static segue_value *attend_to_self(const stack *blocks, const char *name, segue_value *x,
                                   segue_value *residual)
{
    const segue_block_params *params = &blocks->params;
    x = project(blocks, name, "qkv", x, 3 * blocks->width, SEGUE_IDENTITY);
    if (params->rotary)
        x = segue_nn_rotary(blocks->graph, x, blocks->positions,
                            &(segue_rotary_params){blocks->width / params->heads, 2 * blocks->width,
                                                   params->rotary_base});
    x = segue_nn_attention(blocks->graph, x,
                           &(segue_attention_params){.heads = params->heads,
                                                     .causal = params->causal,
                                                     .window = params->window,
                                                     .sequences = params->sequences});
    return project_back(blocks, name, "out", x, residual);
}

static segue_value *call_mixer(const stack *blocks, const char *name, segue_value *x,
                               segue_value *residual)
{
    const char *const what = "the mixer's result";
    segue_graph *graph = blocks->graph;
    if (segue_graph_status(graph) != SEGUE_OK)
        return NULL;
    segue_value *y = blocks->params.mixer(graph, name, x, residual, blocks->params.user);
    return segue_nn_begin(graph, "segue_transformer_block") &&
                   segue_nn_check(graph, y, what, SEGUE_FLOAT32) &&
                   segue_nn_check_optional(graph, y, what, SEGUE_FLOAT32, x->shape)
               ? y
               : NULL;
}

static segue_value *attend_to_memory(const stack *blocks, const char *name, segue_value *x,
                                     segue_value *residual)
{
    const segue_block_params *params = &blocks->params;
    x = project(blocks, name, "q", x, blocks->width, SEGUE_IDENTITY);
    segue_value *memory =
        project(blocks, name, "kv", params->memory, 2 * blocks->width, SEGUE_IDENTITY);
    x = segue_nn_attention(blocks->graph, x,
                           &(segue_attention_params){.heads = params->heads,
                                                     .sequences = params->sequences,
                                                     .memory = memory,
                                                     .memory_sequences = params->memory_sequences});
    return project_back(blocks, name, "out", x, residual);
}

static segue_value *perceptron(const stack *blocks, const char *name, segue_value *x,
                               segue_value *residual)
{
    const segue_block_params *params = &blocks->params;
    if (params->swiglu)
        x = segue_nn_swiglu(blocks->graph,
                            project(blocks, name, "up", x, 2 * params->hidden, SEGUE_IDENTITY));
    else
        x = project(blocks, name, "up", x, params->hidden, params->activation);
    return project_back(blocks, name, "down", x, residual);
}

static segue_value *add_part(const stack *blocks, const char *name, const char *part_name,
                             const char *norm_name, block_part *part, segue_value *x)
{
    segue_graph *graph = blocks->graph;
    const segue_block_params *params = &blocks->params;
    nn_name norm = segue_nn_name(graph, name, norm_name);
    bool drops = params->dropout > 0 && segue_nn_is_training(graph);
    segue_value *y = params->post_norm ? x : segue_layer_norm(graph, norm.text, x, &params->norm);
    y = part(blocks, segue_nn_name(graph, name, part_name).text, y, drops ? NULL : x);
    if (drops)
        y = segue_nn_dropout(graph, y, params->dropout, x);
    return params->post_norm ? segue_layer_norm(graph, norm.text, y, &params->norm) : y;
}

static segue_value *add_block(const stack *blocks, const char *name, segue_value *x)
{
    x = add_part(blocks, name, "mix", "mix_norm",
                 blocks->params.mixer ? call_mixer : attend_to_self, x);
    if (blocks->params.memory)
        x = add_part(blocks, name, "cross", "cross_norm", attend_to_memory, x);
    return add_part(blocks, name, "mlp", "mlp_norm", perceptron, x);
}

static bool prepare(stack *blocks, segue_graph *graph, const segue_value *x, int64_t count,
                    const segue_block_params *params)
{
    segue_block_params given = params ? *params : (segue_block_params){0};
    if (x->shape.rank != 2 && x->shape.rank != 3)
        segue_nn_refuse_shape(graph, "x", x->shape, "[B, T, W] or [N, W]");
    if (count < 0)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "blocks is %" PRId64 "; expected at least 0",
                      count);
    if (given.hidden < 0 || given.hidden > INT32_MAX)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "hidden is %" PRId64 "; expected 0 to %d",
                      given.hidden, INT32_MAX);
    if (!(given.dropout >= 0 && given.dropout < 1))
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "dropout is %g; expected at least 0 and below 1",
                      (double)given.dropout);
    given.heads = given.heads ? given.heads : 1;
    if (given.heads < 0 || x->width % given.heads)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                      "heads is %" PRId64 "; expected a divisor of the width, %u", given.heads,
                      x->width);
    given.hidden = given.hidden ? given.hidden : 4 * (int64_t)x->width;
    given.activation = given.activation ? given.activation : SEGUE_GELU;
    *blocks = (stack){graph, given, x->width, .count = count};
    if (given.rotary && !given.mixer)
        blocks->positions = segue_nn_positions(graph, nn_rows_shape(x->shape), &given.sequences);
    return segue_graph_status(graph) == SEGUE_OK;
}

segue_value *segue_transformer_block(segue_graph *graph, const char *name, segue_value *x,
                                     const segue_block_params *params)
{
    stack blocks;
    return segue_nn_begin_layer(graph, __func__, name, x) && prepare(&blocks, graph, x, 1, params)
               ? add_block(&blocks, name, x)
               : NULL;
}

segue_value *segue_transformer_stack(segue_graph *graph, const char *name, segue_value *x,
                                     int64_t blocks, const segue_block_params *params)
{
    stack whole;
    if (!segue_nn_begin_layer(graph, __func__, name, x) ||
        !prepare(&whole, graph, x, blocks, params))
        return NULL;
    for (int64_t index = 0; index < blocks && x; index++)
        x = add_block(&whole, segue_nn_numbered_name(graph, name, index).text, x);
    return x;
}
