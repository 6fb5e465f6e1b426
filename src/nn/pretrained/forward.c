/* The forward pass that all the architectures share. */
#include "src/nn/node.h"
#include "src/nn/pretrained/names.h"
#include "src/nn/pretrained/patches.h"

#include <inttypes.h>
#include <segue/pretrained.h>
#include <string.h>

#define NEW_DEVIATION 0.02f /* of parameters that were not loaded, as in all four models */

static bool begin(segue_graph *graph, const char *call, const segue_pretrained *model)
{
    if (!segue_nn_begin(graph, call))
        return false;
    bool is_sound = model && model->architecture && memchr(model->name, 0, sizeof model->name) &&
                    (!model->channels || (model->patch[0] > 0 && model->patch[1] > 0));
    if (!is_sound)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "model is %s; expected a described or loaded one",
                      model ? "not filled in" : "NULL");
    return is_sound;
}

static segue_value *table(segue_graph *graph, const segue_pretrained *model, const char *name,
                          int64_t rows)
{
    return segue_graph_parameter(graph, name_of("%s.%s", model->name, name).text,
                                 SEGUE_SHAPE(rows, model->width),
                                 (segue_initial){.deviation = NEW_DEVIATION});
}

static segue_value *norm(segue_graph *graph, const segue_pretrained *model, const char *name,
                         segue_value *x)
{
    return segue_layer_norm(graph, name_of("%s.%s", model->name, name).text, x,
                            &(segue_layer_norm_params){.epsilon = model->epsilon});
}

/* The longest that a sequence may be; 0 if only the device can tell. */
static int64_t length_bound(segue_shape rows, const segue_sequences *sequences)
{
    int64_t all = rows.size[rows.rank - 1], given = sequences->max_length;
    if (!sequences->lengths)
        return all;
    return given > 0 && given < all ? given : rows.rank == 2 ? all : 0;
}

static bool check_tokens(segue_graph *graph, const segue_pretrained *model,
                         const segue_pretrained_inputs *inputs)
{
    if (!segue_nn_check(graph, inputs->tokens, "tokens", SEGUE_INT32))
        return false;
    segue_shape rows = inputs->tokens->shape;
    if (rows.rank != 1 && rows.rank != 2)
        segue_nn_refuse_shape(graph, "tokens", rows, "[B, T] or [N]");
    else if (length_bound(rows, &inputs->sequences) > model->positions)
        segue_nn_fail(graph, SEGUE_PAST_LIMIT,
                      "a sequence may have %" PRId64 " tokens; the model takes up to %" PRId64,
                      length_bound(rows, &inputs->sequences), model->positions);
    else if (inputs->pixels || (inputs->token_types && !model->token_types))
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s takes no %s", model->architecture,
                      inputs->pixels ? "pixels" : "token_types");
    return segue_nn_check_optional(graph, inputs->token_types, "token_types", SEGUE_INT32, rows);
}

static segue_value *embed_tokens(segue_graph *graph, const segue_pretrained *model,
                                 const segue_pretrained_inputs *inputs)
{
    if (!check_tokens(graph, model, inputs))
        return NULL;
    segue_value *x =
        segue_nn_embed(graph, table(graph, model, "tokens", model->vocabulary), inputs->tokens);
    if (model->token_types) {
        segue_value *types = table(graph, model, "token_types", model->token_types);
        types = inputs->token_types ? segue_nn_embed(graph, types, inputs->token_types)
                                    : segue_nn_slice(graph, types, 0, 0, 1);
        x = segue_nn_add(graph, x, types);
    }
    segue_value *places = segue_nn_positions(graph, inputs->tokens->shape, &inputs->sequences);
    segue_value *positions = table(graph, model, "positions", model->positions);
    return segue_nn_add(graph, x, segue_nn_embed(graph, positions, places));
}

static bool check_pixels(segue_graph *graph, const segue_pretrained *model,
                         const segue_pretrained_inputs *inputs)
{
    if (inputs->tokens || inputs->token_types || inputs->sequences.lengths)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s takes pixels alone", model->architecture);
    return segue_nn_check(graph, inputs->pixels, "pixels", SEGUE_FLOAT32) &&
           segue_nn_check_optional(graph, inputs->pixels, "pixels", SEGUE_FLOAT32,
                                   SEGUE_SHAPE(inputs->pixels->shape.size[0], model->channels,
                                               model->image[0], model->image[1]));
}

static segue_value *embed_pixels(segue_graph *graph, const segue_pretrained *model,
                                 const segue_pretrained_inputs *inputs)
{
    if (!check_pixels(graph, model, inputs))
        return NULL;
    segue_value *x = segue_nn_patches(graph, inputs->pixels, model->patch);
    x = segue_layer_dense(graph, name_of("%s.patches", model->name).text, x, model->width,
                          &(segue_dense_params){.deviation = NEW_DEVIATION});
    /* A row of zeros for each image, over which the class token is broadcast. */
    segue_value *first = segue_nn_slice(graph, segue_nn_detach(graph, x), 1, 0, 1);
    first = segue_nn_affine(graph, first, 0, 0);
    first = segue_nn_add(graph, first, table(graph, model, "class_token", 1));
    x = segue_nn_join(graph, first, x, 1);
    return segue_nn_add(graph, x, table(graph, model, "positions", model->positions));
}

segue_value *segue_pretrained_embed(segue_graph *graph, const segue_pretrained *model,
                                    const segue_pretrained_inputs *inputs)
{
    if (!begin(graph, __func__, model))
        return NULL;
    if (!inputs)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "inputs is NULL");
    segue_value *x = (model->channels ? embed_pixels : embed_tokens)(graph, model, inputs);
    if (model->post_norm)
        x = norm(graph, model, "embedding_norm", x);
    return segue_nn_dropout(graph, x, model->embedding_dropout, NULL);
}

static bool check_hidden(segue_graph *graph, const segue_pretrained *model, const segue_value *x)
{
    if (!segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return false;
    if (x->width != model->width)
        segue_nn_refuse_shape(graph, "x", x->shape,
                              name_of("a width of %" PRId64, model->width).text);
    return x->width == model->width;
}

segue_value *segue_pretrained_layers(segue_graph *graph, const segue_pretrained *model,
                                     segue_value *x, int64_t first, int64_t count,
                                     const segue_sequences *sequences)
{
    if (!begin(graph, __func__, model) || !check_hidden(graph, model, x))
        return NULL;
    if (first < 0 || count < 0 || count > model->layers - first)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "first is %" PRId64 " and count %" PRId64
                             ", but the model has %" PRId64 " layers",
                             first, count, model->layers);
    segue_block_params block = {
        .post_norm = model->post_norm,
        .norm.epsilon = model->epsilon,
        .dropout = model->dropout,
        .deviation = NEW_DEVIATION,
        .heads = model->heads,
        .causal = model->causal,
        .sequences = sequences ? *sequences : (segue_sequences){0},
        .hidden = model->hidden,
        .activation = model->activation,
    };
    for (int64_t index = first; index < first + count; index++)
        x = segue_transformer_block(graph, name_of("%s.layers.%" PRId64, model->name, index).text,
                                    x, &block);
    return x;
}

segue_value *segue_pretrained_final_norm(segue_graph *graph, const segue_pretrained *model,
                                         segue_value *x)
{
    if (!begin(graph, __func__, model) || !check_hidden(graph, model, x))
        return NULL;
    return model->post_norm ? x : norm(graph, model, "final_norm", x);
}

segue_value *segue_pretrained_forward(segue_graph *graph, const segue_pretrained *model,
                                      const segue_pretrained_inputs *inputs)
{
    segue_value *x = segue_pretrained_embed(graph, model, inputs);
    if (!x)
        return NULL;
    x = segue_pretrained_layers(graph, model, x, 0, model->layers, &inputs->sequences);
    return segue_pretrained_final_norm(graph, model, x);
}
