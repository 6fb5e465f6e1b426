/* A model's file: its weights, and its sizes as JSON in a note. */
#include "model.h"
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/io/json.h"
#include "src/nn/weights_file.h"

#include <stdio.h>
#include <stdlib.h>

#define SIZES_NOTE SAFETENSORS_OWN_NOTES "model"
#define LAYOUT "{ss sI sI sI sI sI sI sI sb sb si sf sf sf sI so}"

/* For both json_pack and json_unpack, where `of` gives a field's value or its address. */
#define FIELDS(of)                                                                                 \
    "architecture", of(architecture), "layers", of(layers), "width", of(width), "heads",           \
        of(heads), "hidden", of(hidden), "positions", of(positions), "vocabulary", of(vocabulary), \
        "token_types", of(token_types), "causal", of(causal), "post_norm", of(post_norm),          \
        "activation", of(activation), "epsilon", of(epsilon), "dropout", of(dropout),              \
        "embedding_dropout", of(embedding_dropout), "classes", of(classes), "depths", of(depths)
#define VALUE(field) sizes.field
#define ADDRESS(field) &sizes.field

/* Initialises what a segue_pretrained and stored_sizes share. */
#define BODY_FIELDS(from)                                                                          \
    .layers = (from).layers, .width = (from).width, .heads = (from).heads,                         \
    .hidden = (from).hidden, .positions = (from).positions, .vocabulary = (from).vocabulary,       \
    .token_types = (from).token_types, .causal = (from).causal, .post_norm = (from).post_norm,     \
    .activation = (from).activation, .epsilon = (float)(from).epsilon,                             \
    .dropout = (float)(from).dropout, .embedding_dropout = (float)(from).embedding_dropout

static const segue_file_format FORMAT = {"multi-exit", 1};

/* In Jansson's types. */
typedef struct stored_sizes {
    const char *architecture;
    json_int_t layers, width, heads, hidden, positions, vocabulary, token_types, classes;
    int causal, post_norm, activation;
    double epsilon, dropout, embedding_dropout;
    json_t *depths;
} stored_sizes;

/* To be freed; NULL if memory ran out. */
static char *write_sizes(const segue_multi_exit_info *info)
{
    stored_sizes sizes = {BODY_FIELDS(info->body), .architecture = info->body.architecture,
                          .classes = info->classes, .depths = json_array()};
    int failed = 0;
    for (int64_t exit = 0; exit < info->exits; exit++)
        failed |= json_array_append_new(sizes.depths, json_integer(info->depths[exit]));
    json_t *json = json_pack(LAYOUT, FIELDS(VALUE));
    /* Enough for a float. Jansson's parser aborts if memory runs out within a longer number. */
    char *text = failed ? NULL : json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(9));
    json_decref(json);
    return text;
}

segue_status segue_multi_exit_save(const segue_multi_exit *model, const char *path,
                                   const segue_note *notes)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    char *sizes = write_sizes(&model->info);
    if (!sizes)
        return segue_error_no_host_memory(model->error);
    const segue_note own_notes[] = {{SIZES_NOTE, sizes}, {0}};
    segue_status status =
        segue_weights_save_as(model->info.weights, path, FORMAT, notes, own_notes);
    free(sizes);
    return status;
}

static bool read_sizes(json_t *json, segue_multi_exit *model, json_error_t *problem)
{
    stored_sizes sizes;
    if (!json || json_unpack_ex(json, problem, 0, LAYOUT, FIELDS(ADDRESS)) != 0)
        return false;
    segue_multi_exit_info *info = &model->info;
    snprintf(model->architecture, sizeof model->architecture, "%s", sizes.architecture);
    info->body = (segue_pretrained){BODY_FIELDS(sizes), .architecture = model->architecture,
                                    .name = MULTI_EXIT_BODY};
    info->classes = sizes.classes;
    info->exits = (int64_t)json_array_size(sizes.depths);
    for (size_t exit = 0; exit < COUNT_OF(info->depths); exit++)
        info->depths[exit] = json_integer_value(json_array_get(sizes.depths, exit));
    return true;
}

static segue_status read_model(const segue_safetensors *file, const char *path, void *made,
                               segue_error *error)
{
    segue_multi_exit *model = made;
    segue_weights *weights = model->info.weights;
    SEGUE_TRY(segue_weights_read_file(file, path, weights, error));
    json_error_t problem;
    errno = 0;
    json_t *json = json_loads(segue_safetensors_note(file, SIZES_NOTE), 0, &problem);
    bool has_sizes = read_sizes(json, model, &problem);
    json_decref(json);
    if (!has_sizes)
        return JSON_FAILURE(error, SEGUE_BAD_FILE, "%s: the model's sizes are damaged: %s", path,
                            problem.text);
    size_t stored = segue_weights_count(weights);
    segue_status status = segue_multi_exit_complete(model);
    segue_error cause = *error;
    if (status != SEGUE_OK)
        return segue_error_set(error,
                               status == SEGUE_OUT_OF_MEMORY || status == SEGUE_DEVICE_FAILED
                                   ? status
                                   : SEGUE_BAD_FILE,
                               "%s: %s", path, cause.message);
    if (segue_weights_count(weights) > stored)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s has no tensor %s", path,
                               segue_weights_name(weights, stored));
    /* In serving, NaN only rules a class out, so such a model would answer without a complaint. */
    return segue_weights_refuse_nan(file, path, error);
}

segue_status segue_multi_exit_load(segue_context *context, const char *path,
                                   segue_multi_exit **model, segue_note **notes)
{
    if (model)
        *model = NULL;
    if (notes)
        *notes = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(context);
    if (!model)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "model is NULL");
    segue_multi_exit *made;
    segue_status status = segue_multi_exit_begin(context, 0, &made);
    if (status == SEGUE_OK)
        status = segue_safetensors_load(path, FORMAT, read_model, made, notes, error);
    if (status == SEGUE_OK)
        *model = made;
    else
        segue_multi_exit_destroy(made);
    return status;
}
