#include "steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Jobs take nothing from the heap, so all that is allocated in one is the library's. */
static _Thread_local union {
    float floats[1 << 16];
    int32_t integers[1 << 16];
} scratch;

static size_t elements_in_scratch(segue_shape shape)
{
    size_t count = (size_t)segue_shape_elements(shape);
    if (count > COUNT_OF(scratch.floats))
        abort();
    return count;
}

bool tour_retries(tour *at, segue_status status, const char *call)
{
    if (status == SEGUE_OK)
        return false;
    tour_result failure = {status, at->error, .call = call};
    if (!at->error.message[0])
        snprintf(failure.error.message, sizeof failure.error.message, "%s",
                 segue_context_error(at->context));
    at->error.message[0] = '\0';
    if (at->params.retries && at->params.retries(at->params.user, &failure))
        return true;
    at->result = failure;
    return false;
}

float tour_draw(tour *at)
{
    at->random = at->random * 6364136223846793005U + 1442695040888963407U;
    return (float)(at->random >> 40) / (1 << 23) - 1;
}

tour_file tour_file_named(const tour *at, const char *name)
{
    tour_file file;
    snprintf(file.path, sizeof file.path, "%s/%s", at->params.folder, name);
    return file;
}

static segue_tensor **next_tensor(tour *at)
{
    if (at->tensor_count == TOUR_MAX_TENSORS)
        abort();
    return &at->tensors[at->tensor_count++];
}

segue_tensor *tour_tensor(tour *at, segue_dtype dtype, segue_shape shape, const void *data)
{
    segue_tensor **tensor = next_tensor(at);
    DO(segue_tensor_create(at->context, dtype, shape, data, tensor));
    return *tensor;
}

segue_tensor *tour_floats(tour *at, segue_shape shape)
{
    for (size_t i = 0, count = elements_in_scratch(shape); i < count; i++)
        scratch.floats[i] = tour_draw(at);
    return tour_tensor(at, SEGUE_FLOAT32, shape, scratch.floats);
}

segue_tensor *tour_integers(tour *at, segue_shape shape, int32_t bound)
{
    for (size_t i = 0, count = elements_in_scratch(shape); i < count; i++)
        scratch.integers[i] = (int32_t)i % bound;
    return tour_tensor(at, SEGUE_INT32, shape, scratch.integers);
}

static segue_status read_words(void *words, int64_t first, int64_t count, void *to,
                               segue_error *error)
{
    (void)error;
    memcpy(to, (char *)words + 4 * first, 4 * (size_t)count);
    return SEGUE_OK;
}

static segue_status write_words(void *words, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    (void)error;
    memcpy((char *)words + 4 * first, from, 4 * (size_t)count);
    return SEGUE_OK;
}

segue_tensor *tour_hosted(tour *at, segue_dtype dtype, segue_shape shape, void *words)
{
    segue_tensor **tensor = next_tensor(at);
    segue_host_store store = {read_words, write_words, words};
    DO(segue_tensor_create_hosted(at->context, dtype, shape, store, tensor));
    return *tensor;
}

segue_tensor *tour_output(tour *at, segue_dtype dtype, segue_shape shape)
{
    segue_tensor *tensor = tour_tensor(at, dtype, shape, NULL);
    at->is_output[at->tensor_count - 1] = true;
    return tensor;
}

void tour_keep(tour *at, segue_graph *graph, segue_value *value)
{
    DO(segue_graph_status(graph));
    segue_tensor *tensor = tour_output(at, segue_value_dtype(value), segue_value_shape(value));
    DO(segue_graph_output(graph, value, tensor));
}

void tour_read_outputs(tour *at)
{
    for (size_t i = 0; i < at->tensor_count && tour_is_well(at); i++) {
        if (!at->is_output[i])
            continue;
        size_t bytes = segue_tensor_bytes(at->tensors[i]);
        elements_in_scratch(SEGUE_SHAPE((int64_t)(bytes / sizeof(float))));
        DO(segue_tensor_read(at->tensors[i], &scratch, bytes));
        tour_digest(at, &scratch, bytes);
    }
}

void tour_digest(tour *at, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes && tour_is_well(at); i++)
        at->result.digest = (at->result.digest + 1 + ((const uint8_t *)data)[i]) * 0x100000001b3U;
}

void tour_digest_weights(tour *at, segue_weights *weights)
{
    for (size_t i = 0; tour_is_well(at) && i < segue_weights_count(weights); i++) {
        const char *name = segue_weights_name(weights, i);
        segue_shape shape;
        segue_weights_find(weights, name, &shape);
        size_t bytes = elements_in_scratch(shape) * sizeof(float);
        DO(segue_weights_read(weights, name, scratch.floats, bytes));
        tour_digest(at, &scratch, bytes);
    }
}
