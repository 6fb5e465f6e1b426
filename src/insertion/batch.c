#include "batch.h"

#include "src/nn/graph.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

insertion_sequences segue_insertion_sequences(segue_graph *graph, segue_value *ids,
                                              segue_value *frames, segue_value *lengths)
{
    insertion_sequences sequences = {ids, frames, lengths,
                                     .prompts = plus(graph, frames, -INSERTION_FRAME)};
    sequences.in_opening =
        at_most(graph, range(graph, size_of(ids, 1)), as_column(graph, sequences.prompts));
    return sequences;
}

static struct insertion_array *add_array(insertion_batch *batch, segue_dtype dtype,
                                         segue_shape shape)
{
    if (segue_insertion_batch_status(batch) != SEGUE_OK)
        return NULL;
    struct insertion_array *array = &batch->arrays[batch->array_count++];
    if (!segue_graph_adopt(batch->graph, segue_tensor_create(batch->model->context, dtype, shape,
                                                             NULL, &array->tensor)))
        return NULL;
    array->host = calloc(1, most(segue_tensor_bytes(array->tensor), 1));
    return segue_graph_allocated(batch->graph, array->host) ? array : NULL;
}

segue_value *segue_insertion_add_input(insertion_batch *batch, segue_shape shape, int32_t **host)
{
    struct insertion_array *array = add_array(batch, SEGUE_INT32, shape);
    if (!array)
        return NULL;
    *host = array->host;
    return segue_graph_input(batch->graph, array->tensor);
}

void *segue_insertion_add_output(insertion_batch *batch, segue_value *value)
{
    struct insertion_array *array =
        add_array(batch, segue_value_dtype(value), segue_value_shape(value));
    if (!array)
        return NULL;
    array->is_output = true;
    segue_graph_output(batch->graph, value, array->tensor);
    return array->host;
}

void segue_insertion_begin_batch(insertion_batch *batch, segue_insertion_model *model,
                                 segue_graph_params params, insertion_sizes sizes)
{
    *batch = (insertion_batch){model, .sizes = sizes};
    params.weights = model->weights;
    batch->status = segue_graph_create(model->context, &params, &batch->graph);
    const segue_shape count = SEGUE_SHAPE(sizes.sequences);
    segue_value *ids = segue_insertion_add_input(
        batch, SEGUE_SHAPE(sizes.sequences, insertion_columns(sizes)), &batch->ids);
    segue_value *frames = segue_insertion_add_input(batch, count, &batch->frames);
    segue_value *lengths = segue_insertion_add_input(batch, count, &batch->lengths);
    batch->sequences = segue_insertion_sequences(batch->graph, ids, frames, lengths);
}

segue_status segue_insertion_batch_status(const insertion_batch *batch)
{
    return batch->graph ? segue_graph_status(batch->graph) : batch->status;
}

segue_status segue_insertion_end_batch(insertion_batch *batch, segue_status status)
{
    segue_graph_destroy(batch->graph);
    for (int index = 0; index < batch->array_count; index++) {
        segue_tensor_destroy(batch->arrays[index].tensor);
        free(batch->arrays[index].host);
    }
    *batch = (insertion_batch){0};
    return status;
}

void segue_insertion_clear_batch(insertion_batch *batch)
{
    memset(batch->frames, 0, batch->used * sizeof *batch->frames);
    memset(batch->lengths, 0, batch->used * sizeof *batch->lengths);
    batch->used = batch->used_rows = 0;
}

/* Returns the place after them. */
static int32_t *copy_tokens(int32_t *to, segue_tokens tokens, int64_t closing)
{
    if (tokens.length > 0)
        memcpy(to, tokens.ids, tokens.length * sizeof *to);
    to[tokens.length] = (int32_t)closing;
    return to + tokens.length + 1;
}

int64_t segue_insertion_put_sequence(insertion_batch *batch, const segue_insertion_example *example,
                                     int64_t rows)
{
    const int64_t number = batch->used++;
    const int64_t begin = batch->model->config.vocabulary;
    int32_t *ids = batch->ids + number * insertion_columns(batch->sizes);
    copy_tokens(copy_tokens(ids, example->prompt, begin), example->target, begin + 1);
    batch->frames[number] = (int32_t)example->prompt.length + INSERTION_FRAME;
    batch->lengths[number] = (int32_t)example->target.length;
    batch->used_rows += rows;
    return number;
}

segue_status segue_insertion_send_batch(insertion_batch *batch)
{
    for (int index = 0; index < batch->array_count; index++) {
        const struct insertion_array *array = &batch->arrays[index];
        if (!array->is_output)
            SEGUE_TRY(
                segue_tensor_write(array->tensor, array->host, segue_tensor_bytes(array->tensor)));
    }
    return SEGUE_OK;
}

segue_status segue_insertion_run_batch(insertion_batch *batch)
{
    SEGUE_TRY(segue_insertion_send_batch(batch));
    SEGUE_TRY(segue_graph_run(batch->graph));
    for (int index = 0; index < batch->array_count; index++) {
        const struct insertion_array *array = &batch->arrays[index];
        if (array->is_output)
            SEGUE_TRY(
                segue_tensor_read(array->tensor, array->host, segue_tensor_bytes(array->tensor)));
    }
    return SEGUE_OK;
}
