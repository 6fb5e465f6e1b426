/* The optimizer's memory and plans. update.c has its step. */
#include "src/nn/training/optimizer.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/graph.h"
#include "src/nn/lists.h"

#include <string.h>

#include <stdlib.h>

enum { TILE_BYTES = 32768 };

/* Keeps a launch short on a slow GPU. */
#define MAX_PIECE_BYTES (128 * MEBIBYTE)

/* Zeroed; NULL once the work has failed. */
static void *allocate(segue_work *work, size_t count, size_t element_bytes)
{
    void *memory = work->status == SEGUE_OK ? calloc(count + 1, element_bytes) : NULL;
    if (!memory)
        segue_work_fail(work, SEGUE_OUT_OF_MEMORY, "out of host memory for the optimizer");
    return memory;
}

static segue_tensor *new_words(segue_work *work, segue_dtype dtype, uint64_t count,
                               const void *data)
{
    segue_tensor *tensor = NULL;
    if (work->status == SEGUE_OK)
        work->status =
            segue_tensor_create(work->context, dtype, SEGUE_SHAPE((int64_t)count), data, &tensor);
    return tensor;
}

static void start_state(segue_work *work, nn_optimizer *optimizer)
{
    uint32_t words[STATE_WORDS];
    segue_graph_first_state(&optimizer->graph_params, NN_DEFAULT_LOSS_SCALE, words);
    optimizer->state = new_words(work, SEGUE_INT32, MASSES_AT(optimizer->parameter_count), NULL);
    segue_work_write(work, segue_span_slice(segue_tensor_span(optimizer->state), 0, sizeof words),
                     words);
}

/* A copy of the weights in the same layout, so that one tile serves for both. */
static void start_average(segue_work *work, nn_optimizer *optimizer)
{
    const segue_weights *weights = optimizer->weights;
    work->status = segue_weights_create(work->context, weights->seed, &optimizer->average);
    segue_weights *copy = optimizer->average;
    for (size_t index = 0; index < weights->count && work->status == SEGUE_OK; index++) {
        const nn_parameter *from = &weights->parameters[index];
        size_t same_index;
        work->status =
            segue_weights_declare(copy, from->name, from->shape, from->initial, &same_index);
        if (work->status == SEGUE_OK) {
            copy->parameters[index].chunk = from->chunk;
            copy->parameters[index].offset = from->offset;
            copy->placed++;
        }
    }
    for (size_t index = 0; index < weights->chunk_count && work->status == SEGUE_OK; index++) {
        nn_chunk *chunks = nn_make_room(copy->chunks, index, sizeof *chunks);
        if (!chunks) {
            work->status = segue_error_no_host_memory(segue_context_message(work->context));
            return;
        }
        const nn_chunk *from = &weights->chunks[index];
        segue_tensor *values = new_words(work, SEGUE_FLOAT32, from->bytes / sizeof(float), NULL);
        copy->chunks = chunks;
        chunks[copy->chunk_count++] =
            (nn_chunk){{[NN_VALUES] = values}, from->bytes, from->of_matrices, .is_closed = true};
        segue_work_copy(
            work, segue_tensor_span(values),
            segue_span_slice(segue_tensor_span(from->planes[NN_VALUES]), 0, from->bytes));
    }
}

void segue_optimizer_open(segue_work *work, nn_optimizer *optimizer)
{
    segue_weights *weights = optimizer->weights;
    if (work->status == SEGUE_OK)
        work->status = segue_weights_place(weights);
    optimizer->parameter_count = weights->count;
    optimizer->chunk_count = weights->chunk_count;
    optimizer->moments = allocate(work, weights->chunk_count, sizeof *optimizer->moments);
    optimizer->is_trained = allocate(work, weights->count, sizeof *optimizer->is_trained);
    start_state(work, optimizer);
    if (work->status == SEGUE_OK && optimizer->settings.of[NN_AVERAGE_DECAY] > 0)
        start_average(work, optimizer);
}

void segue_optimizer_close(nn_optimizer *optimizer)
{
    for (size_t chunk = 0; optimizer->moments && chunk < optimizer->chunk_count; chunk++) {
        segue_tensor_destroy(optimizer->moments[chunk].means);
        segue_tensor_destroy(optimizer->moments[chunk].squares);
    }
    free(optimizer->moments);
    free(optimizer->is_trained);
    segue_tensor_destroy(optimizer->state);
    segue_weights_destroy(optimizer->average);
}

static void add_moments(segue_work *work, nn_optimizer *optimizer, size_t chunk)
{
    nn_moments *moments = &optimizer->moments[chunk];
    uint64_t count = optimizer->weights->chunks[chunk].bytes / sizeof(float);
    if (!moments->means) {
        moments->means = new_words(work, SEGUE_FLOAT32, count, NULL);
        moments->squares = new_words(work, SEGUE_FLOAT32, count, NULL);
    }
}

typedef struct planning {
    nn_plan *plan;
    uint32_t *tiles, *parameters;
    uint64_t tile_bytes, piece_bytes;
} planning;

/* Parameters come in the order in which they lie. A tile's last quad may reach into the gap after
 * its parameter, whose zeros stay zeros. */
static void add_parameter(const planning *planner, const nn_parameter *parameter, uint32_t index)
{
    nn_plan *plan = planner->plan;
    planner->parameters[plan->parameter_count++] = index;
    for (uint64_t done = 0; done < parameter->bytes; done += planner->tile_bytes) {
        uint64_t offset = parameter->offset + done;
        uint64_t bytes = round_up(least(parameter->bytes - done, planner->tile_bytes), 16);
        nn_piece *piece = plan->piece_count ? &plan->pieces[plan->piece_count - 1] : NULL;
        if (!piece || piece->chunk != parameter->chunk || piece->tile_count == MAX_GROUPS ||
            offset + bytes - piece->offset > planner->piece_bytes) {
            piece = &plan->pieces[plan->piece_count++];
            *piece = (nn_piece){parameter->chunk, offset, .first_tile = plan->tile_count};
        }
        piece->bytes = offset + bytes - piece->offset;
        piece->tile_count++;
        uint32_t *tile = &planner->tiles[(size_t)TILE_WORDS * plan->tile_count++];
        tile[TILE_FIRST] = (uint32_t)((offset - piece->offset) / sizeof(float));
        tile[TILE_FLOATS] = (uint32_t)(bytes / sizeof(float));
        tile[TILE_PARAMETER] = index;
        memcpy(&tile[TILE_RATE_FACTOR], &parameter->rate_factor, sizeof *tile);
    }
}

void segue_optimizer_plan(segue_work *work, nn_optimizer *optimizer, const bool *chosen,
                          nn_plan *plan)
{
    const nn_parameter *parameters = optimizer->weights->parameters;
    uint64_t binding = round_down(work->device->limits.binding_bytes, NN_PARAMETER_ALIGNMENT);
    planning planner = {plan, .tile_bytes = least(binding, TILE_BYTES),
                        .piece_bytes = least(binding, MAX_PIECE_BYTES)};
    uint64_t most_tiles = 0;
    for (size_t index = 0; index < optimizer->parameter_count; index++)
        most_tiles += divide_up(parameters[index].bytes, planner.tile_bytes);
    planner.tiles = segue_work_host_scratch(work, most_tiles * TILE_WORDS * sizeof(uint32_t));
    planner.parameters =
        segue_work_host_scratch(work, optimizer->parameter_count * sizeof(uint32_t));
    plan->pieces = allocate(work, most_tiles, sizeof *plan->pieces);

    for (size_t chunk = 0; chunk < optimizer->chunk_count && work->status == SEGUE_OK; chunk++)
        for (uint32_t index = 0; index < optimizer->parameter_count; index++)
            if (chosen[index] && parameters[index].chunk == chunk) {
                optimizer->is_trained[index] = true;
                add_moments(work, optimizer, chunk);
                add_parameter(&planner, &parameters[index], index);
            }
    plan->tiles =
        new_words(work, SEGUE_INT32, (uint64_t)plan->tile_count * TILE_WORDS, planner.tiles);
    plan->parameters = new_words(work, SEGUE_INT32, plan->parameter_count, planner.parameters);
}

void segue_plan_destroy(nn_plan *plan)
{
    segue_tensor_destroy(plan->tiles);
    segue_tensor_destroy(plan->parameters);
    free(plan->pieces);
}
