/* The parameters' memory on the device. */
#include "nn_initialise.kernel.h"
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/convert.h"
#include "src/nn/grids.h"
#include "src/nn/lists.h"
#include "src/nn/weights.h"

#define MAX_CHUNK_BYTES (1024 * MEBIBYTE)
/* Parameters that are written one by one get chunks that double in size, between these bounds. */
#define MIN_GUESSED_BYTES (MEBIBYTE / 4)
#define MAX_GUESSED_BYTES (64 * MEBIBYTE)
#define MAX_DRAWN_BYTES (32 * MEBIBYTE) /* in one launch */

/* Work that is queued whatever the context's mode. */
typedef struct setup {
    segue_mode mode;
    segue_work work;
} setup;

static setup begin_setup(const segue_weights *weights)
{
    segue_mode mode = segue_swap_mode(weights->context, (segue_mode){0});
    return (setup){mode, segue_work_begin(weights->context)};
}

static segue_status end_setup(setup *now)
{
    segue_status status = segue_work_end(&now->work);
    segue_swap_mode(now->work.context, now->mode);
    return status;
}

static uint64_t padded_bytes(const nn_parameter *parameter)
{
    return round_up(parameter->bytes, NN_PARAMETER_ALIGNMENT);
}

static bool is_matrix(const nn_parameter *parameter)
{
    return parameter->shape.rank >= 2;
}

/* Of the values from `offset` on. */
static segue_span part_of(const nn_chunk *chunk, nn_plane plane, uint64_t offset, uint64_t bytes)
{
    uint64_t divisor = plane == NN_SHADOW ? 2 : 1;
    return segue_span_slice(segue_tensor_span(chunk->planes[plane]), offset / divisor,
                            bytes / divisor);
}

static segue_status make_plane(const segue_weights *weights, uint64_t bytes, segue_tensor **plane)
{
    return segue_tensor_create(weights->context, SEGUE_FLOAT32,
                               SEGUE_SHAPE((int64_t)(bytes / sizeof(float))), NULL, plane);
}

/* For the first parameter without memory, and those of its kind that follow. */
static uint64_t new_chunk_bytes(const segue_weights *weights, bool expects_more)
{
    const nn_parameter *first = &weights->parameters[weights->placed];
    uint64_t limit = segue_context_device(weights->context)->limits.binding_bytes;
    limit = round_down(least(limit, MAX_CHUNK_BYTES), NN_PARAMETER_ALIGNMENT);
    uint64_t bytes = padded_bytes(first), earlier = 0;
    for (const nn_parameter *next = first + 1; next < weights->parameters + weights->count;
         next++) {
        if (is_matrix(next) != is_matrix(first))
            continue;
        if (bytes + padded_bytes(next) > limit)
            break;
        bytes += padded_bytes(next);
    }
    if (!expects_more)
        return bytes;
    for (size_t index = 0; index < weights->chunk_count; index++)
        if (weights->chunks[index].of_matrices == is_matrix(first))
            earlier += weights->chunks[index].bytes;
    return most(bytes, least(between(earlier, MIN_GUESSED_BYTES, MAX_GUESSED_BYTES), limit));
}

static segue_status find_chunk(segue_weights *weights, bool expects_more, size_t *found)
{
    const nn_parameter *parameter = &weights->parameters[weights->placed];
    for (*found = 0; *found < weights->chunk_count; ++*found) {
        const nn_chunk *chunk = &weights->chunks[*found];
        if (!chunk->is_closed && chunk->of_matrices == is_matrix(parameter) &&
            chunk->bytes + padded_bytes(parameter) <= segue_tensor_bytes(chunk->planes[NN_VALUES]))
            return SEGUE_OK;
    }
    nn_chunk *chunks = nn_make_room(weights->chunks, weights->chunk_count, sizeof *chunks);
    if (!chunks)
        return segue_error_no_host_memory(segue_context_message(weights->context));
    weights->chunks = chunks;
    chunks[*found] = (nn_chunk){.of_matrices = is_matrix(parameter)};
    SEGUE_TRY(make_plane(weights, new_chunk_bytes(weights, expects_more),
                         &chunks[*found].planes[NN_VALUES]));
    weights->chunk_count++;
    return SEGUE_OK;
}

static void initialise(segue_work *work, const nn_parameter *parameter, segue_span values)
{
    segue_initial initial = parameter->initial;
    if (initial.deviation == 0) {
        uint32_t word;
        memcpy(&word, &initial.mean, sizeof word);
        if (word)
            segue_work_fill(work, values, word);
        return;
    }
    uint64_t step = round_down(least(work->device->limits.binding_bytes, MAX_DRAWN_BYTES), 8);
    for (uint64_t done = 0; done < values.bytes; done += step) {
        segue_span part = segue_span_slice(values, done, step);
        launch_nn_initialise(work,
                             segue_nn_flat_grid(work, divide_up(part.bytes, 8), 8 * part.bytes),
                             &(nn_initialise_launch){
                                 .values = part,
                                 .count = (uint32_t)(part.bytes / sizeof(float)),
                                 .first_pair = (uint32_t)(done / 8),
                                 .key_low = (uint32_t)parameter->key,
                                 .key_high = (uint32_t)(parameter->key >> 32),
                                 .mean = initial.mean,
                                 .deviation = initial.deviation,
                             });
    }
}

static segue_status place_pending(segue_weights *weights, bool expects_more)
{
    for (; weights->placed < weights->count; weights->placed++) {
        nn_parameter *parameter = &weights->parameters[weights->placed];
        if (parameter->bytes == 0)
            continue;
        size_t index = 0;
        SEGUE_TRY(find_chunk(weights, expects_more, &index));
        nn_chunk *chunk = &weights->chunks[index];
        setup now = begin_setup(weights);
        initialise(&now.work, parameter, part_of(chunk, NN_VALUES, chunk->bytes, parameter->bytes));
        SEGUE_TRY(end_setup(&now));
        parameter->chunk = index;
        parameter->offset = chunk->bytes;
        chunk->bytes += padded_bytes(parameter);
    }
    return SEGUE_OK;
}

segue_status segue_weights_place(segue_weights *weights)
{
    SEGUE_TRY(place_pending(weights, false));
    for (size_t index = 0; index < weights->chunk_count; index++)
        weights->chunks[index].is_closed = true;
    return SEGUE_OK;
}

static void refresh(segue_work *work, const nn_chunk *chunk, uint64_t offset, uint64_t bytes)
{
    if (chunk->planes[NN_SHADOW])
        segue_nn_convert(work, &(nn_conversion){
                                   .rows = 1,
                                   .width = bytes / sizeof(float),
                                   .from = part_of(chunk, NN_VALUES, offset, bytes),
                                   .to.half = part_of(chunk, NN_SHADOW, offset, bytes),
                               });
}

void segue_weights_refresh(segue_work *work, const nn_chunk *chunk)
{
    refresh(work, chunk, 0, chunk->bytes);
}

static segue_status provide(segue_weights *weights, nn_chunk *chunk, nn_plane plane)
{
    if (chunk->planes[plane])
        return SEGUE_OK;
    SEGUE_TRY(
        make_plane(weights, chunk->bytes / (plane == NN_SHADOW ? 2 : 1), &chunk->planes[plane]));
    setup now = begin_setup(weights);
    if (plane == NN_SHADOW)
        segue_weights_refresh(&now.work, chunk);
    if (now.work.status != SEGUE_OK) {
        segue_tensor_destroy(chunk->planes[plane]);
        chunk->planes[plane] = NULL;
    }
    return end_setup(&now);
}

segue_status segue_weights_span(segue_weights *weights, size_t index, nn_plane plane,
                                segue_span *span)
{
    const nn_parameter *parameter = &weights->parameters[index];
    *span = (segue_span){0};
    if (parameter->bytes == 0)
        return SEGUE_OK;
    nn_chunk *chunk = &weights->chunks[parameter->chunk];
    SEGUE_TRY(provide(weights, chunk, plane));
    *span = part_of(chunk, plane, parameter->offset, parameter->bytes);
    return SEGUE_OK;
}

segue_status segue_weights_upload(segue_weights *weights, size_t index, const float *values)
{
    const nn_parameter *parameter = &weights->parameters[index];
    SEGUE_TRY(place_pending(weights, weights->placed == index && index + 1 == weights->count));
    if (parameter->bytes == 0)
        return SEGUE_OK;
    const nn_chunk *chunk = &weights->chunks[parameter->chunk];
    setup now = begin_setup(weights);
    segue_work_write(&now.work, part_of(chunk, NN_VALUES, parameter->offset, parameter->bytes),
                     values);
    refresh(&now.work, chunk, parameter->offset, padded_bytes(parameter));
    return end_setup(&now);
}

segue_status segue_weights_download(segue_weights *weights, size_t index, float *values)
{
    segue_span span;
    SEGUE_TRY(place_pending(weights, false));
    SEGUE_TRY(segue_weights_span(weights, index, NN_VALUES, &span));
    setup now = begin_setup(weights);
    if (span.bytes)
        segue_work_read(&now.work, values, span);
    return end_setup(&now);
}
