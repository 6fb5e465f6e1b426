/* Parameters by name, and the public calls on them. chunks.c gives them memory. */
#include "src/nn/weights.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/lists.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

segue_status segue_weights_create(segue_context *context, uint64_t seed, segue_weights **weights)
{
    if (weights)
        *weights = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(context);
    if (!weights)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "weights is NULL");
    *weights = malloc(sizeof **weights);
    if (!*weights)
        return segue_error_no_host_memory(error);
    **weights = (segue_weights){.context = context, .seed = seed};
    return SEGUE_OK;
}

void segue_weights_destroy(segue_weights *weights)
{
    if (!weights)
        return;
    for (size_t index = 0; index < weights->count; index++)
        free(weights->parameters[index].name);
    for (size_t index = 0; index < weights->chunk_count; index++)
        for (int plane = 0; plane < NN_PLANES; plane++)
            segue_tensor_destroy(weights->chunks[index].planes[plane]);
    free(weights->parameters);
    free(weights->chunks);
    free(weights->slots);
    free(weights);
}

static uint64_t key_of(const segue_weights *weights, const char *name)
{
    return XXH64(name, strlen(name), weights->seed);
}

/* The slot that holds the name, or the empty one where it belongs. */
static size_t *slot_of(const segue_weights *weights, const char *name)
{
    for (uint64_t probe = key_of(weights, name);; probe++) {
        size_t *slot = &weights->slots[probe & (weights->capacity - 1)];
        if (*slot == NN_NOWHERE || strcmp(weights->parameters[*slot].name, name) == 0)
            return slot;
    }
}

size_t segue_weights_index(const segue_weights *weights, const char *name)
{
    return weights->count ? *slot_of(weights, name) : NN_NOWHERE;
}

/* Keeps the table at most half full. */
static bool make_room(segue_weights *weights)
{
    nn_parameter *parameters =
        nn_make_room(weights->parameters, weights->count, sizeof *parameters);
    if (!parameters)
        return false;
    weights->parameters = parameters;
    if (2 * weights->count < weights->capacity)
        return true;
    size_t capacity = weights->capacity ? 2 * weights->capacity : 64;
    size_t *slots = malloc(capacity * sizeof *slots);
    if (!slots)
        return false;
    free(weights->slots);
    weights->slots = memset(slots, 0xff, capacity * sizeof *slots);
    weights->capacity = capacity;
    for (size_t index = 0; index < weights->count; index++)
        *slot_of(weights, parameters[index].name) = index;
    return true;
}

static segue_status check_new(const segue_weights *weights, const char *name, segue_shape shape)
{
    segue_error *error = segue_context_message(weights->context);
    int64_t elements = segue_shape_elements(shape);
    if (elements < 0)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "parameter %s cannot have shape %s", name,
                               segue_shape_format(shape).text);
    uint64_t limit = segue_context_device(weights->context)->limits.buffer_bytes;
    limit = least(round_down(limit, NN_PARAMETER_ALIGNMENT) / sizeof(float), INT32_MAX);
    if ((uint64_t)elements > limit)
        return segue_error_set(error, SEGUE_PAST_LIMIT,
                               "parameter %s has %" PRId64 " elements; the limit here is %" PRIu64,
                               name, elements, limit);
    return SEGUE_OK;
}

segue_status segue_weights_declare(segue_weights *weights, const char *name, segue_shape shape,
                                   segue_initial initial, size_t *index)
{
    segue_error *error = segue_context_message(weights->context);
    if (!name || !name[0])
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "a parameter needs a name");
    *index = segue_weights_index(weights, name);
    if (*index != NN_NOWHERE) {
        segue_shape present = weights->parameters[*index].shape;
        return segue_shapes_equal(present, shape)
                   ? SEGUE_OK
                   : segue_error_set(error, SEGUE_BAD_ARGUMENT, "parameter %s has shape %s, not %s",
                                     name, segue_shape_format(present).text,
                                     segue_shape_format(shape).text);
    }
    SEGUE_TRY(check_new(weights, name, shape));
    char *copy = make_room(weights) ? strdup(name) : NULL;
    if (!copy)
        return segue_error_no_host_memory(error);
    weights->parameters[weights->count] = (nn_parameter){
        .name = copy,
        .shape = shape,
        .initial = initial,
        .rate_factor = 1,
        .key = key_of(weights, name),
        .chunk = NN_NOWHERE,
        .bytes = sizeof(float) * (uint64_t)segue_shape_elements(shape),
    };
    *index = *slot_of(weights, name) = weights->count;
    weights->count++;
    return SEGUE_OK;
}

size_t segue_weights_count(const segue_weights *weights)
{
    return weights ? weights->count : 0;
}

const char *segue_weights_name(const segue_weights *weights, size_t index)
{
    return index < segue_weights_count(weights) ? weights->parameters[index].name : NULL;
}

bool segue_weights_find(const segue_weights *weights, const char *name, segue_shape *shape)
{
    size_t index = weights && name ? segue_weights_index(weights, name) : NN_NOWHERE;
    if (index != NN_NOWHERE && shape)
        *shape = weights->parameters[index].shape;
    return index != NN_NOWHERE;
}

segue_status segue_weights_write(segue_weights *weights, const char *name, segue_shape shape,
                                 const float *values)
{
    if (!weights)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_context_check_not_recording(weights->context, __func__));
    if (!values && segue_shape_elements(shape) > 0)
        return segue_error_set(segue_context_message(weights->context), SEGUE_BAD_ARGUMENT,
                               "values is NULL");
    size_t index = 0;
    SEGUE_TRY(segue_weights_declare(weights, name, shape, (segue_initial){0}, &index));
    return segue_weights_upload(weights, index, values);
}

segue_status segue_weights_read(segue_weights *weights, const char *name, float *values,
                                size_t bytes)
{
    if (!weights)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_context_check_not_recording(weights->context, __func__));
    segue_error *error = segue_context_message(weights->context);
    size_t index = name ? segue_weights_index(weights, name) : NN_NOWHERE;
    if (index == NN_NOWHERE)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "there is no parameter %s",
                               name ? name : "without a name");
    const nn_parameter *parameter = &weights->parameters[index];
    if (bytes != parameter->bytes)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "bytes is %zu, but parameter %s of shape %s holds %" PRIu64, bytes,
                               name, segue_shape_format(parameter->shape).text, parameter->bytes);
    if (!values && bytes)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "values is NULL");
    SEGUE_TRY(segue_weights_download(weights, index, values));
    return segue_wait(weights->context);
}

static bool has_prefix(const nn_parameter *parameter, const char *prefix)
{
    return strncmp(parameter->name, prefix, strlen(prefix)) == 0;
}

static segue_status check_prefix(const segue_weights *weights, const char *prefix)
{
    if (!weights)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(weights->context);
    if (!prefix)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "prefix is NULL");
    for (size_t index = 0; index < weights->count; index++)
        if (has_prefix(&weights->parameters[index], prefix))
            return SEGUE_OK;
    return segue_error_set(error, SEGUE_BAD_ARGUMENT, "no parameter's name begins with \"%s\"",
                           prefix);
}

segue_status segue_weights_freeze(segue_weights *weights, const char *prefix, bool frozen)
{
    SEGUE_TRY(check_prefix(weights, prefix));
    for (size_t index = 0; index < weights->count; index++)
        if (has_prefix(&weights->parameters[index], prefix))
            weights->parameters[index].frozen = frozen;
    return SEGUE_OK;
}

segue_status segue_weights_scale_rate(segue_weights *weights, const char *prefix, float factor)
{
    SEGUE_TRY(check_prefix(weights, prefix));
    if (!isfinite(factor) || factor <= 0)
        return segue_error_set(segue_context_message(weights->context), SEGUE_BAD_ARGUMENT,
                               "factor is %g; expected a finite positive number", (double)factor);
    for (size_t index = 0; index < weights->count; index++)
        if (has_prefix(&weights->parameters[index], prefix))
            weights->parameters[index].rate_factor = factor;
    return SEGUE_OK;
}
