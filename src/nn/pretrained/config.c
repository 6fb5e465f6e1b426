#include "src/nn/pretrained/config.h"

#include "src/core/error.h"
#include "src/core/os.h"
#include "src/core/sizes.h"
#include "src/nn/pretrained/folder.h"
#include "src/nn/pretrained/patches.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LAYERS = 1024, MAX_WIDTH = 1 << 16, MAX_HIDDEN = 1 << 20, MAX_ROWS = 1 << 24 };
enum { MAX_SIDE = 1 << 14 };

static const struct {
    const char *name;
    segue_activation activation;
} ACTIVATIONS[] = {
    {"gelu", SEGUE_GELU},
    {"gelu_python", SEGUE_GELU},
    {"gelu_new", SEGUE_GELU_TANH},
    {"gelu_fast", SEGUE_GELU_TANH},
    {"gelu_accurate", SEGUE_GELU_TANH},
    {"gelu_pytorch_tanh", SEGUE_GELU_TANH},
    {"gelu_python_tanh", SEGUE_GELU_TANH},
    {"relu", SEGUE_RELU},
    {"silu", SEGUE_SILU},
    {"swish", SEGUE_SILU},
    {"sigmoid", SEGUE_SIGMOID},
    {"tanh", SEGUE_TANH},
};

static const fixed_setting FIXED_IN_ALL[] = {
    {.key = "add_cross_attention"},  {.key = "auto_map"},
    {.key = "pruned_heads"},         {.key = "quantization_config"},
    {.key = "transformers_weights"}, {0},
};

/* The first failure sticks. */
typedef struct reader {
    const char *path;
    const json_t *json;
    segue_status status;
    segue_error *error;
} reader;

/* Returns whether this is the first failure, whose message may then be added to. */
static bool refuse(reader *from, const char *key, const char *expected)
{
    if (from->status != SEGUE_OK)
        return false;
    const json_t *value = json_object_get(from->json, key);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    from->status =
        segue_error_set(from->error, SEGUE_BAD_FILE, "%s: %s is %.80s; Segue supports %s",
                        from->path, key, text ? text : "missing", expected);
    free(text);
    return true;
}

static const model_architecture *find_architecture(reader *from)
{
    const char *name = json_string_value(json_object_get(from->json, "model_type"));
    const model_architecture *each;
    for (size_t i = 0; name && (each = segue_pretrained_architecture(i)); i++)
        if (strcmp(each->name, name) == 0)
            return each;
    refuse(from, "model_type", "");
    for (size_t i = 0; (each = segue_pretrained_architecture(i)); i++)
        segue_error_append(from->error, "%s%s", i ? ", " : "", each->name);
    return NULL;
}

static bool is_as_fixed(const json_t *value, const char *spelling)
{
    if (!spelling)
        return json_is_false(value) || json_is_null(value) ||
               (json_is_object(value) && json_object_size(value) == 0);
    char text[32] = "";
    return json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY) == strlen(spelling) &&
           strcmp(text, spelling) == 0;
}

static void check_fixed(reader *from, const fixed_setting *settings)
{
    for (; settings->key; settings++) {
        const json_t *value = json_object_get(from->json, settings->key);
        if (value && !is_as_fixed(value, settings->value))
            refuse(from, settings->key,
                   settings->value ? settings->value : "only models without it");
    }
}

/* Gives 1 after a failure, so that it is safe to divide by. */
static int64_t size_of(reader *from, const char *key, const json_t *value, int limit)
{
    double size = json_number_value(value);
    if (size >= 1 && size <= limit && size == floor(size))
        return (int64_t)size;
    if (refuse(from, key, "whole numbers from 1 to "))
        segue_error_append(from->error, "%d", limit);
    return 1;
}

static int64_t read_size(reader *from, model_setting setting, int limit)
{
    const json_t *value = json_object_get(from->json, setting.key);
    if (!value || (json_is_null(value) && setting.fallback == 0))
        return (int64_t)setting.fallback;
    return size_of(from, setting.key, value, limit);
}

/* Every architecture also takes BERT's name for a main size, and puts it before its own. */
static int64_t read_main_size(reader *from, model_setting setting, const char *common, int limit)
{
    if (json_object_get(from->json, common))
        setting.key = common;
    return read_size(from, setting, limit);
}

static void read_sides(reader *from, model_setting setting, int64_t sides[2])
{
    const json_t *pair = json_object_get(from->json, setting.key);
    for (size_t i = 0; i < 2; i++)
        sides[i] = json_array_size(pair) == 2
                       ? size_of(from, setting.key, json_array_get(pair, i), MAX_SIDE)
                       : read_size(from, setting, MAX_SIDE);
}

static float read_fraction(reader *from, model_setting setting, bool may_be_zero)
{
    const json_t *value = json_object_get(from->json, setting.key);
    double number = value ? json_number_value(value) : setting.fallback;
    if ((!value || json_is_number(value)) && number >= (may_be_zero ? 0 : FLT_MIN) && number < 1)
        return (float)number;
    refuse(from, setting.key,
           may_be_zero ? "numbers from 0 to below 1" : "numbers between 0 and 1");
    return 0;
}

static segue_activation read_activation(reader *from, const model_architecture *architecture)
{
    const json_t *value = json_object_get(from->json, architecture->activation_key);
    const char *name = value ? json_string_value(value) : architecture->activation_fallback;
    for (size_t i = 0; name && i < COUNT_OF(ACTIVATIONS); i++)
        if (strcmp(ACTIVATIONS[i].name, name) == 0)
            return ACTIVATIONS[i].activation;
    if (refuse(from, architecture->activation_key, ""))
        for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++)
            segue_error_append(from->error, "%s%s", i ? ", " : "", ACTIVATIONS[i].name);
    return SEGUE_IDENTITY;
}

static bool read_flag(reader *from, const char *key, bool fallback)
{
    const json_t *value = json_object_get(from->json, key);
    if (value && !json_is_boolean(value))
        refuse(from, key, "true and false");
    return value ? json_is_true(value) : fallback;
}

static void read_image(reader *from, const model_architecture *architecture,
                       segue_pretrained *model)
{
    read_sides(from, architecture->image, model->image);
    read_sides(from, architecture->patch, model->patch);
    int64_t patches = model->image[0] / model->patch[0] * (model->image[1] / model->patch[1]);
    bool fits = patches >= 1 && patches <= NN_MAX_PATCHES &&
                model->channels * model->patch[0] * model->patch[1] <= NN_MAX_PATCH_VALUES;
    if (!fits && refuse(from, architecture->patch.key, ""))
        segue_error_append(from->error,
                           "1 to %d patches of up to %d values, and the image is %" PRId64
                           " by %" PRId64,
                           NN_MAX_PATCHES, NN_MAX_PATCH_VALUES, model->image[0], model->image[1]);
    model->positions = patches + 1;
}

static void read_sizes(reader *from, const model_architecture *architecture,
                       segue_pretrained *model)
{
    model->width = read_main_size(from, architecture->width, "hidden_size", MAX_WIDTH);
    model->layers = read_main_size(from, architecture->layers, "num_hidden_layers", MAX_LAYERS);
    model->heads = read_main_size(from, architecture->heads, "num_attention_heads", MAX_WIDTH);
    model->hidden = read_size(from, architecture->hidden, MAX_HIDDEN);
    if (model->hidden == 0)
        model->hidden = 4 * model->width;
    model->vocabulary = read_size(from, architecture->vocabulary, MAX_ROWS);
    model->token_types = read_size(from, architecture->token_types, MAX_ROWS);
    model->channels = read_size(from, architecture->channels, MAX_WIDTH);
    if (model->channels)
        read_image(from, architecture, model);
    else
        model->positions =
            read_main_size(from, architecture->positions, "max_position_embeddings", MAX_ROWS);
    bool splits =
        model->width % model->heads == 0 && model->width / model->heads <= SEGUE_NN_MAX_HEAD_WIDTH;
    if (!splits && refuse(from, architecture->heads.key, ""))
        segue_error_append(from->error,
                           "heads that divide the width, %" PRId64 ", into parts of up to %d",
                           model->width, SEGUE_NN_MAX_HEAD_WIDTH);
}

static segue_status interpret(reader *from, model_config *config)
{
    const model_architecture *architecture = find_architecture(from);
    if (!architecture)
        return from->status;
    check_fixed(from, FIXED_IN_ALL);
    check_fixed(from, architecture->fixed);
    segue_pretrained *model = &config->model;
    *config = (model_config){
        .model.architecture = architecture->name,
        .model.causal = architecture->causal,
        .model.post_norm = architecture->post_norm,
        .architecture = architecture,
    };
    snprintf(model->name, sizeof model->name, "%s", architecture->name);
    read_sizes(from, architecture, model);
    model->activation = read_activation(from, architecture);
    model->epsilon = read_fraction(from, architecture->epsilon, false);
    model->dropout = read_fraction(from, architecture->dropout, true);
    model->embedding_dropout = read_fraction(from, architecture->embedding_dropout, true);
    config->has_qkv_bias = read_flag(from, architecture->qkv_bias_key, true);
    return from->status;
}

segue_status segue_pretrained_read_config(const char *folder, model_config *config,
                                          segue_error *error)
{
    segue_os_entry entry = segue_os_look(folder);
    if (entry != SEGUE_OS_FOLDER)
        return segue_error_set(error, SEGUE_BAD_FILE,
                               "%s %s; expected a folder with config.json and model.safetensors",
                               folder,
                               entry == SEGUE_OS_FILE ? "is not a folder" : "does not exist");
    char *path = segue_os_join_path(folder, "config.json");
    json_t *json = NULL;
    segue_status status =
        path ? segue_pretrained_read_json(path, &json, error) : segue_error_no_host_memory(error);
    if (status == SEGUE_OK)
        status = interpret(&(reader){path, json, SEGUE_OK, error}, config);
    json_decref(json);
    free(path);
    return status;
}

segue_status segue_pretrained_describe(const char *folder, segue_pretrained *model,
                                       segue_error *error)
{
    if (!folder || !model)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               folder ? "model" : "folder");
    model_config config;
    SEGUE_TRY(segue_pretrained_read_config(folder, &config, error));
    *model = config.model;
    return SEGUE_OK;
}
