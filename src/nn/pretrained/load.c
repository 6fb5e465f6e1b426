/* From a folder's tensors to parameters. The model is gone through twice, first only to check it,
 * so nothing is allocated for sizes that the files do not bear out. */
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/pretrained/config.h"
#include "src/nn/pretrained/folder.h"
#include "src/nn/pretrained/names.h"
#include "src/nn/weights.h"
#include "src/nn/weights_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first failure sticks. */
typedef struct loader {
    segue_weights *weights;
    model_config config;
    model_shards shards;
    model_name prefix;
    bool is_writing;
    segue_status status;
    segue_error *error; /* the context's */
} loader;

/* The stored tensors, all of one shape, that make a parameter when set side by side. */
typedef struct sources {
    model_name names[3];
    int count; /* with none, the parameter is zeros */
    segue_shape shape;
    bool transposed;
} sources;

static model_name stored_name(const loader *load, const char *name)
{
    return name_of("%s%s", load->prefix.text, name);
}

static bool is_stored(const loader *load, const char *name)
{
    return segue_shards_find(&load->shards, stored_name(load, name).text) != NULL;
}

static segue_status check_source(loader *load, const char *name, segue_shape shape)
{
    const char *folder = load->shards.folder;
    const segue_safetensors *file = segue_shards_find(&load->shards, name);
    if (!file)
        return segue_error_set(load->error, SEGUE_BAD_FILE, "the weights in %s have no tensor %s",
                               folder, name);
    const segue_stored *tensor = segue_safetensors_find(file, name);
    if (!tensor->floating)
        return segue_error_set(load->error, SEGUE_BAD_FILE,
                               "%s: tensor %s has type %s; quantised models are not supported",
                               folder, name, tensor->type);
    segue_status status = segue_safetensors_expect(file, name, shape, load->error);
    if (status != SEGUE_OK)
        segue_error_append(load->error, ", going by config.json");
    return status;
}

static segue_status read_source(loader *load, const char *name, segue_shape shape, float *values)
{
    const segue_safetensors *file = segue_shards_find(&load->shards, name);
    SEGUE_TRY(segue_safetensors_read(file, name, SEGUE_FLOAT32, shape, values, load->error));
    int finite = 1;
    for (int64_t i = 0, count = segue_shape_elements(shape); i < count; i++)
        finite &= isfinite(values[i]) != 0;
    if (!finite)
        return segue_error_set(load->error, SEGUE_BAD_FILE,
                               "%s: tensor %s holds NaN or an infinity", load->shards.folder, name);
    return SEGUE_OK;
}

/* `from` is [columns, rows], and the rows of `to` are `pitch` apart. */
static void transpose(float *to, size_t pitch, const float *from, size_t rows, size_t columns)
{
    enum { STRIP = 16 }; /* so that every cache line is used whole */
    for (size_t first = 0; first < columns; first += STRIP)
        for (size_t row = 0; row < rows; row++)
            for (size_t column = first; column < least(first + STRIP, columns); column++)
                to[row * pitch + column] = from[column * rows + row];
}

/* Sources that are not transposed follow one another, as do the parts of a bias. */
static segue_status gather(loader *load, const sources *from, segue_shape shape, float *values)
{
    size_t each = (size_t)segue_shape_elements(from->shape);
    float *stored = from->transposed ? malloc(each * sizeof *stored) : NULL;
    if (from->transposed && !stored)
        return segue_error_no_host_memory(load->error);
    segue_status status = SEGUE_OK;
    for (int i = 0; i < from->count && status == SEGUE_OK; i++) {
        status = read_source(load, stored_name(load, from->names[i].text).text, from->shape,
                             stored ? stored : values + (size_t)i * each);
        size_t columns = (size_t)from->shape.size[0];
        if (stored && status == SEGUE_OK)
            transpose(values + (size_t)i * columns, (size_t)shape.size[1], stored,
                      (size_t)shape.size[0], columns);
    }
    free(stored);
    return status;
}

static segue_status check_parameter(loader *load, const char *name, segue_shape shape,
                                    const sources *from)
{
    for (int i = 0; i < from->count; i++)
        SEGUE_TRY(check_source(load, stored_name(load, from->names[i].text).text, from->shape));
    return segue_weights_check_fit(load->weights, name, shape);
}

static segue_status write_parameter(loader *load, const char *name, segue_shape shape,
                                    const sources *from)
{
    float *values = calloc((size_t)segue_shape_elements(shape), sizeof *values);
    segue_status status =
        values ? gather(load, from, shape, values) : segue_error_no_host_memory(load->error);
    if (status == SEGUE_OK)
        status = segue_weights_write(load->weights, name, shape, values);
    free(values);
    return status;
}

static void add_parameter(loader *load, const char *name, segue_shape shape, const sources *from)
{
    if (load->status == SEGUE_OK)
        load->status = (load->is_writing ? write_parameter : check_parameter)(
            load, name_of("%s.%s", load->config.model.name, name).text, shape, from);
}

/* An image model stores its tables with an axis for the batch. */
static void add_table(loader *load, const char *name, const char *stored, int64_t rows)
{
    if (!stored)
        return;
    const segue_pretrained *model = &load->config.model;
    segue_shape shape = SEGUE_SHAPE(rows, model->width);
    add_parameter(
        load, name, shape,
        &(sources){.names = {name_of("%s", stored)},
                   .count = 1,
                   .shape = model->channels ? SEGUE_SHAPE(1, rows, model->width) : shape});
}

static void add_norm(loader *load, const char *name, const char *stored)
{
    static const struct {
        const char *own, *stored, *legacy;
    } PARTS[] = {{"scale", "weight", "gamma"}, {"shift", "bias", "beta"}};
    segue_shape shape = SEGUE_SHAPE(load->config.model.width);
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        model_name source = name_of("%s.%s", stored, PARTS[i].legacy);
        if (!is_stored(load, source.text))
            source = name_of("%s.%s", stored, PARTS[i].stored);
        add_parameter(load, name_of("%s.%s", name, PARTS[i].own).text, shape,
                      &(sources){.names = {source}, .count = 1, .shape = shape});
    }
}

/* `layers` are stored dense layers, with their weights' shape. */
static void add_dense(loader *load, const char *name, const sources *layers, int64_t in,
                      int64_t out, bool has_bias)
{
    sources weight = *layers;
    sources bias = {.count = has_bias ? layers->count : 0, .shape = {1, {out / layers->count}}};
    for (int i = 0; i < layers->count; i++) {
        weight.names[i] = name_of("%s.weight", layers->names[i].text);
        bias.names[i] = name_of("%s.bias", layers->names[i].text);
    }
    add_parameter(load, name_of("%s.weight", name).text, SEGUE_SHAPE(in, out), &weight);
    add_parameter(load, name_of("%s.bias", name).text, SEGUE_SHAPE(out), &bias);
}

static void add_embedding(loader *load)
{
    const segue_pretrained *model = &load->config.model;
    const model_architecture *architecture = load->config.architecture;
    add_table(load, "tokens", architecture->tensors.tokens, model->vocabulary);
    add_table(load, "token_types", architecture->tensors.token_types, model->token_types);
    add_table(load, "positions", architecture->tensors.positions, model->positions);
    add_table(load, "class_token", architecture->tensors.class_token, 1);
    if (!architecture->tensors.patches)
        return;
    sources convolution = {
        .names = {name_of("%s", architecture->tensors.patches)},
        .count = 1,
        .shape = SEGUE_SHAPE(model->width, model->channels, model->patch[0], model->patch[1]),
        .transposed = true,
    };
    add_dense(load, "patches", &convolution, model->channels * model->patch[0] * model->patch[1],
              model->width, true);
}

static void add_layer(loader *load, const layer_names *names, int64_t index)
{
    const int64_t width = load->config.model.width, hidden = load->config.model.hidden;
    const struct {
        const char *name;
        const char *const *stored;
        int count;
        int64_t in, out;
        bool has_bias;
    } dense[] = {
        {"mix.qkv", names->qkv, names->qkv[1] ? 3 : 1, width, 3 * width, load->config.has_qkv_bias},
        {"mix.out", &names->out, 1, width, width, true},
        {"mlp.up", &names->up, 1, width, hidden, true},
        {"mlp.down", &names->down, 1, hidden, width, true},
    };
    model_name own = name_of("layers.%" PRId64, index);
    model_name stored = name_of("%s.%" PRId64, names->layers, index);
    for (size_t i = 0; i < COUNT_OF(dense); i++) {
        int64_t in = dense[i].in, out = dense[i].out / dense[i].count;
        sources layers = {.count = dense[i].count,
                          .transposed = !load->config.architecture->inputs_first};
        layers.shape = layers.transposed ? SEGUE_SHAPE(out, in) : SEGUE_SHAPE(in, out);
        for (int part = 0; part < layers.count; part++)
            layers.names[part] = name_of("%s.%s", stored.text, dense[i].stored[part]);
        add_dense(load, name_of("%s.%s", own.text, dense[i].name).text, &layers, in, dense[i].out,
                  dense[i].has_bias);
    }
    add_norm(load, name_of("%s.mix_norm", own.text).text,
             name_of("%s.%s", stored.text, names->mix_norm).text);
    add_norm(load, name_of("%s.mlp_norm", own.text).text,
             name_of("%s.%s", stored.text, names->mlp_norm).text);
}

static void add_model(loader *load)
{
    const model_architecture *architecture = load->config.architecture;
    const layer_names *names = &architecture->later_layer;
    if (!names->layers ||
        !is_stored(load, name_of("%s.0.%s.weight", names->layers, names->up).text))
        names = &architecture->layer;
    add_embedding(load);
    for (int64_t index = 0; index < load->config.model.layers; index++)
        add_layer(load, names, index);
    add_norm(load, architecture->post_norm ? "embedding_norm" : "final_norm",
             architecture->tensors.norm);
}

static segue_status load_folder(loader *load, const char *folder, const char *name)
{
    segue_pretrained *model = &load->config.model;
    if (name && (!*name || strlen(name) >= sizeof model->name))
        return segue_error_set(load->error, SEGUE_BAD_ARGUMENT,
                               "name has %zu bytes; expected 1 to %zu", strlen(name),
                               sizeof model->name - 1);
    SEGUE_TRY(segue_pretrained_read_config(folder, &load->config, load->error));
    if (name)
        snprintf(model->name, sizeof model->name, "%s", name);
    SEGUE_TRY(segue_shards_open(folder, &load->shards, load->error));
    SEGUE_TRY(segue_shards_find_prefix(&load->shards, load->config.architecture->tensors.positions,
                                       load->prefix.text, sizeof load->prefix.text, load->error));
    add_model(load);
    load->is_writing = true;
    add_model(load);
    return load->status;
}

segue_status segue_pretrained_load(segue_weights *weights, const char *folder, const char *name,
                                   segue_pretrained *model)
{
    if (!weights)
        return SEGUE_BAD_ARGUMENT;
    loader load = {.weights = weights, .error = segue_context_message(weights->context)};
    if (!folder || !model)
        return segue_error_set(load.error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               folder ? "model" : "folder");
    segue_status status = load_folder(&load, folder, name);
    segue_shards_close(&load.shards);
    if (status == SEGUE_OK)
        *model = load.config.model;
    return status;
}
