/* A stream's life, from its creation to its last segment. */
#include "internal.h"
#include "src/core/error.h"

#include <math.h>
#include <stdlib.h>

void segue_stream_out_of_memory(segue_work *work)
{
    segue_work_fail(work, SEGUE_OUT_OF_MEMORY, "the host has no memory left for the stream");
}

segue_stream *segue_stream_allocate(segue_work *work, stream_sizes sizes)
{
    segue_stream *stream = calloc(1, sizeof *stream);
    bool complete = stream && segue_stream_state_init(&stream->state, sizes) &&
                    segue_stream_state_init(&stream->draft, sizes) &&
                    segue_tree_reserve(&stream->tree, 1);
    for (stream_table table = 0; table < TABLE_COUNT && complete; ++table) {
        stream->tables.scores[table] = calloc(segue_stream_table_size(sizes, table), sizeof(float));
        complete = stream->tables.scores[table] != NULL;
    }
    if (!complete) {
        segue_stream_destroy(stream);
        segue_stream_out_of_memory(work);
        return NULL;
    }
    stream->context = work->context;
    stream->sizes = sizes;
    return stream;
}

void segue_stream_destroy(segue_stream *stream)
{
    if (!stream)
        return;
    for (stream_table table = 0; table < TABLE_COUNT; ++table) {
        free(stream->tables.scores[table]);
        segue_tensor_destroy(stream->tables.tensors[table]);
    }
    segue_stream_state_free(&stream->state);
    segue_stream_state_free(&stream->draft);
    free(stream->tree.nodes);
    free(stream);
}

static segue_status start(segue_stream *stream, const segue_stream_tables *tables)
{
    stream_sizes sizes = stream->sizes;
    segue_tree_plant(&stream->tree, 0);
    for (uint32_t label = 0; label < sizes.labels; ++label)
        stream->state.nodes[hypothesis_at(sizes, label, closed_hypothesis(sizes))] =
            segue_tree_hold(&stream->tree, stream->tree.root);
    SEGUE_TRY(segue_stream_copy_tables(&stream->tables, sizes, tables));
    return segue_stream_install_tables(stream->context, &stream->tables, sizes);
}

segue_status segue_stream_create(segue_context *context, const segue_stream_tables *tables,
                                 segue_stream **stream)
{
    if (stream)
        *stream = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_stream_require(context, tables, "tables"));
    SEGUE_TRY(segue_stream_require(context, stream, "stream"));
    stream_sizes sizes;
    SEGUE_TRY(segue_stream_check_tables(context, tables, &sizes));

    segue_work work = segue_work_begin(context);
    segue_stream *made = segue_stream_allocate(&work, sizes);
    segue_status status = segue_work_end(&work);
    if (made)
        status = start(made, tables);
    if (status == SEGUE_OK)
        *stream = made;
    else
        segue_stream_destroy(made);
    return status;
}

segue_status segue_stream_take(segue_stream *stream, segue_stream_segment *segments,
                               size_t capacity, size_t *count)
{
    if (!stream)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_stream_require(stream->context, count, "count"));
    *count = 0;
    if (capacity > 0)
        SEGUE_TRY(segue_stream_require(stream->context, segments, "segments"));
    while (*count < capacity && segue_tree_take(&stream->tree, &segments[*count]))
        *count += 1;
    return SEGUE_OK;
}

segue_status segue_stream_finish(segue_stream *stream, double *best_score)
{
    segue_stream_reading reading;
    SEGUE_TRY(segue_stream_read(stream, &reading));
    if (best_score)
        *best_score = reading.best_score;

    stream_sizes sizes = stream->sizes;
    size_t winner = hypothesis_at(sizes, segue_stream_best_label(stream), closed_hypothesis(sizes));
    for (size_t i = 0; i < hypothesis_count(sizes); ++i) {
        if (i != winner || reading.best_score == -INFINITY) {
            segue_tree_release(&stream->tree, &stream->state.nodes[i], 1);
            stream->state.nodes[i] = NO_NODE;
        }
    }
    stream->finished = true;
    return SEGUE_OK;
}
