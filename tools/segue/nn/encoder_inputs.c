#include "encoder_inputs.h"

#include "arrays.h"
#include "report.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void read_part(struct input *input, int64_t first, int64_t count, segue_dtype dtype,
                      void *values)
{
    input_convert(input, first, count, dtype, values);
    mapping_touch(&input->file, (size_t)count * input->array.element_bytes);
}

int64_t encoder_length(const struct encoder_inputs *inputs, int64_t sequence)
{
    return inputs->lengths ? inputs->lengths[sequence] : inputs->length;
}

static void read_ids(const struct encoder_inputs *inputs, struct input *input, int64_t limit,
                     int64_t sequence, int32_t *ids)
{
    int64_t length = encoder_length(inputs, sequence);
    read_part(input, sequence * inputs->length, length, SEGUE_INT32, ids);
    for (int64_t at = 0; at < length; at++)
        if (ids[at] < 0 || ids[at] >= limit)
            fail("%s: sequence %" PRId64 " has the id %" PRId32 " at position %" PRId64
                 "; the model takes 0 to %" PRId64,
                 input->path, sequence, ids[at], at, limit - 1);
    memset(ids + length, 0, (size_t)(inputs->longest - length) * sizeof *ids);
}

void encoder_read_tokens(struct encoder_inputs *inputs, int64_t sequence, void *ids)
{
    read_ids(inputs, &inputs->main, inputs->model->vocabulary, sequence, ids);
}

void encoder_read_types(struct encoder_inputs *inputs, int64_t sequence, void *ids)
{
    read_ids(inputs, &inputs->types, inputs->model->token_types, sequence, ids);
}

void encoder_read_pixels(struct encoder_inputs *inputs, int64_t sequence, void *pixels)
{
    const segue_pretrained *model = inputs->model;
    int64_t count = model->channels * model->image[0] * model->image[1];
    read_part(&inputs->main, sequence * count, count, SEGUE_FLOAT32, pixels);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(((const float *)pixels)[i]))
            fail("%s: image %" PRId64 " holds NaN or an infinity", inputs->main.path, sequence);
}

/* Whether the array is [B, sizes...] or, for a batch of one, just [sizes...]. */
static bool is_batch_of(const struct input *input, segue_shape each, int64_t *batch)
{
    const segue_shape *shape = &input->array.shape;
    int extra = shape->rank - each.rank;
    *batch = extra == 1 ? shape->size[0] : 1;
    return (extra == 0 || extra == 1) &&
           memcmp(shape->size + extra, each.size, (size_t)each.rank * sizeof *each.size) == 0;
}

static struct input open_like_tokens(const struct encoder_inputs *inputs, const char *path)
{
    struct input input = input_open(path);
    int64_t batch;
    if (!is_batch_of(&input, SEGUE_SHAPE(inputs->length), &batch) || batch != inputs->batch)
        input_reject_shape(&input, format_text("[%" PRId64 ", %" PRId64 "], as the tokens have",
                                               inputs->batch, inputs->length));
    return input;
}

static void read_lengths(struct encoder_inputs *inputs, const char *path)
{
    struct input input = input_open(path);
    int64_t batch;
    if (!is_batch_of(&input, (segue_shape){0}, &batch) || batch != inputs->batch)
        input_reject_shape(&input, format_text("[%" PRId64 "]", inputs->batch));
    inputs->lengths = input_values(&input, SEGUE_INT32);
    for (int64_t b = 0; b < batch; b++)
        if (inputs->lengths[b] < 0 || inputs->lengths[b] > inputs->length)
            fail("%s: sequence %" PRId64 " has the length %" PRId32 "; expected 0 to %" PRId64,
                 path, b, inputs->lengths[b], inputs->length);
    input_close(&input);
}

static void read_mask(struct encoder_inputs *inputs, const char *path)
{
    struct input input = open_like_tokens(inputs, path);
    int32_t *mask = allocate(inputs->batch ? inputs->length : 0, sizeof *mask);
    inputs->lengths = allocate(inputs->batch, sizeof *inputs->lengths);
    for (int64_t b = 0; b < inputs->batch; b++) {
        read_part(&input, b * inputs->length, inputs->length, SEGUE_INT32, mask);
        int32_t length = 0;
        while (length < inputs->length && length < INT32_MAX && mask[length] == 1)
            length++;
        for (int64_t at = length; at < inputs->length; at++)
            if (mask[at] != 0)
                fail("%s: sequence %" PRId64 " has %" PRId32 " at position %" PRId64
                     "; expected ones and then zeros, as padding on the right gives",
                     path, b, mask[at], at);
        inputs->lengths[b] = length;
    }
    free(mask);
    input_close(&input);
}

static void check_sequences(struct encoder_inputs *inputs)
{
    if (inputs->length == 0)
        return;
    for (int64_t b = 0; b < inputs->batch; b++) {
        int64_t length = encoder_length(inputs, b);
        if (length > inputs->model->positions)
            fail("%s: sequence %" PRId64 " has %" PRId64 " tokens; the model takes up to %" PRId64,
                 inputs->main.path, b, length, inputs->model->positions);
        inputs->longest = length > inputs->longest ? length : inputs->longest;
    }
    int32_t *ids = allocate(inputs->longest, sizeof *ids);
    for (int64_t b = 0; b < inputs->batch; b++) {
        encoder_read_tokens(inputs, b, ids);
        if (inputs->types.path)
            encoder_read_types(inputs, b, ids);
    }
    free(ids);
}

static void open_tokens(struct encoder_inputs *inputs, const struct encoder_paths *paths)
{
    const segue_shape *shape = &inputs->main.array.shape;
    inputs->length = shape->size[shape->rank == 2];
    if (!is_batch_of(&inputs->main, SEGUE_SHAPE(inputs->length), &inputs->batch))
        input_reject_shape(&inputs->main, "[B, T] or [T]");
    if (paths->lengths)
        read_lengths(inputs, paths->lengths);
    if (paths->mask)
        read_mask(inputs, paths->mask);
    if (paths->token_types)
        inputs->types = open_like_tokens(inputs, paths->token_types);
    check_sequences(inputs);
}

static void open_pixels(struct encoder_inputs *inputs)
{
    const segue_pretrained *model = inputs->model;
    if (!is_batch_of(&inputs->main, SEGUE_SHAPE(model->channels, model->image[0], model->image[1]),
                     &inputs->batch))
        input_reject_shape(&inputs->main,
                           format_text("[B, %" PRId64 ", %" PRId64 ", %" PRId64 "]: channels first",
                                       model->channels, model->image[0], model->image[1]));
    if (inputs->main.array.kind != SEGUE_NPY_FLOAT)
        note("%s holds integers, which are taken as they are; the model may expect them rescaled "
             "and normalised",
             inputs->main.path);
    inputs->length = inputs->longest = model->positions;
}

struct encoder_inputs encoder_inputs_open(const struct encoder_paths *paths,
                                          const segue_pretrained *model)
{
    const char *path = model->channels ? paths->pixels : paths->tokens;
    if (!path)
        fail("a %s model takes %s", model->architecture, model->channels ? "--pixels" : "--tokens");
    if (paths->token_types && !model->token_types)
        fail("a %s model takes no --token-types", model->architecture);
    struct encoder_inputs inputs = {.model = model, .main = input_open(path)};
    if (model->channels)
        open_pixels(&inputs);
    else
        open_tokens(&inputs, paths);
    return inputs;
}

void encoder_inputs_close(struct encoder_inputs *inputs)
{
    input_check_unchanged(&inputs->main);
    input_close(&inputs->main);
    if (inputs->types.path) {
        input_check_unchanged(&inputs->types);
        input_close(&inputs->types);
    }
    free(inputs->lengths);
}
