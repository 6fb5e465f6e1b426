#include "batch.h"

#include "defaults.h"
#include "src/core/shuffle.h"

#include <stdlib.h>

/* A step's set of allowed states is one state, or else one of these. */
static int32_t set_of_label(const segment_grammar *grammar, int32_t label)
{
    return grammar->states + label;
}

static int32_t set_of_all(const segment_grammar *grammar)
{
    return grammar->states + grammar->labels;
}

static double set_entry(const segue_segmenter *model, int32_t set, int32_t state)
{
    const segment_grammar *grammar = &model->grammar;
    return set == state || set == set_of_all(grammar) ||
           set == set_of_label(grammar, class_of(grammar, state)->label);
}

/* Counts them, and writes them if there is a list. */
static void list_tiles(segment_batch *batch)
{
    const segment_targets *targets = batch->targets;
    batch->tile_count = 0;
    for (int64_t record = 0; record < targets->record_count; record++)
        for (int64_t index = targets->firsts[record], next = 0; index < targets->firsts[record + 1];
             index++) {
            const segment_target *target = &targets->list[index];
            for (next = (int64_t)most(next, round_down(target->begin, batch->window));
                 next < target->end; next += batch->window, batch->tile_count++)
                if (batch->tiles)
                    batch->tiles[batch->tile_count] = (segment_tile){record, next};
        }
}

segue_status segue_segment_create_batch(const segue_segmenter *model,
                                        const segment_targets *targets, int64_t positions,
                                        segment_batch *batch)
{
    const int64_t stride = model->grammar.stride, window = segue_segment_window(model);
    *batch = (segment_batch){targets, .window = window};
    list_tiles(batch);
    batch->tiles = malloc(most(batch->tile_count, 1) * sizeof *batch->tiles);
    if (!batch->tiles)
        return segue_error_no_host_memory(model->error);
    list_tiles(batch);
    uint64_t shortest = UINT64_MAX, total = 0;
    for (int64_t index = 0; index < batch->tile_count; index++) {
        const segue_segmenter_record *record = &targets->records[batch->tiles[index].record];
        const segment_stretch stretch = stretch_of(model, record, 0, record->length);
        const uint64_t length =
            record->length > window ? window + 2 * margin_of(model) : stretch.end - stretch.begin;
        batch->longest = (int64_t)most(batch->longest, length);
        shortest = least(shortest, length);
        total += length;
    }
    /* Where all are alike, no room is left over. Otherwise there is room for more short ones than a
     * batch is likely to draw. */
    const uint64_t rows = most(round_down(positions, (int64_t)shortest == batch->longest
                                                         ? shortest
                                                         : (uint64_t)stride),
                               batch->longest),
                   sequences = least(rows / shortest,
                                     2 * rows / most(total / most(batch->tile_count, 1), 1) + 4);
    SEGUE_TRY(segue_segment_create_rows(model, (int64_t)rows, (int64_t)sequences, &batch->rows));
    for (int array = 0; array < BATCH_ARRAYS; array++) {
        const int64_t count = array == BATCH_LENGTHS ? (int64_t)sequences : (int64_t)rows / stride;
        SEGUE_TRY(segue_tensor_create(model->context, SEGUE_INT32, SEGUE_SHAPE(count), NULL,
                                      &batch->tensors[array]));
        batch->host[array] = malloc(count * sizeof(int32_t));
        if (!batch->host[array])
            return segue_error_no_host_memory(model->error);
    }
    return SEGUE_OK;
}

void segue_segment_destroy_batch(segment_batch *batch)
{
    free(batch->tiles);
    segue_segment_destroy_rows(&batch->rows);
    for (int array = 0; array < BATCH_ARRAYS; array++) {
        segue_tensor_destroy(batch->tensors[array]);
        free(batch->host[array]);
    }
}

segue_value *segue_segment_loss(segue_graph *graph, const segment_batch *batch, float dropout)
{
    const segue_segmenter *model = batch->rows.model;
    const segment_grammar *grammar = &model->grammar;
    segue_value *scores = segue_segment_encode(graph, model, &batch->rows, dropout),
                *edges = segue_graph_input(graph, batch->rows.tensors[ROWS_EDGES]);
    segue_nn_semicrf crf = segue_segment_tables(graph, model);
    segue_value **arrays[SCORE_ARRAYS] = {&crf.emission, &crf.start, &crf.end};
    for (int array = 0; array < array_count(model); array++)
        *arrays[array] = segue_segment_expand(graph, model, scores, edges, array);
    crf.sequences = (segue_sequences){segue_graph_input(graph, batch->tensors[BATCH_LENGTHS]),
                                      batch->longest / grammar->stride};
    crf.allowed =
        segue_nn_embed(graph,
                       segue_segment_table(graph, model, SEGUE_INT32, set_of_all(grammar) + 1,
                                           grammar->states, set_entry),
                       segue_graph_input(graph, batch->tensors[BATCH_SETS]));
    crf.boundaries = segue_graph_input(graph, batch->tensors[BATCH_BOUNDARIES]);
    crf.partial = crf.total = true;
    return segue_nn_semicrf_loss(graph, &crf);
}

/* The first of a record's targets that ends after the position. */
static int64_t first_target(const segment_targets *targets, int64_t record, int64_t position)
{
    int64_t low = targets->firsts[record], high = targets->firsts[record + 1];
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (targets->list[middle].end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A step belongs to the segment that holds its last position. */
static void mark_targets(segment_batch *batch, int64_t record, const segment_stretch *stretch)
{
    const segment_targets *targets = batch->targets;
    const segment_grammar *grammar = &batch->rows.model->grammar;
    const int64_t stride = grammar->stride, first_row = batch->rows.used - stretch->begin;
    for (int64_t index = first_target(targets, record, stretch->scored_begin);
         index < targets->firsts[record + 1] && targets->list[index].begin < stretch->scored_end;
         index++) {
        const segment_target *target = &targets->list[index];
        const bool is_cut = target->begin < stretch->scored_begin;
        const int64_t begin = first_row + (is_cut ? stretch->scored_begin : target->begin),
                      end = first_row + (int64_t)least(target->end, stretch->scored_end);
        const int32_t set = is_cut || target->is_open
                                ? set_of_label(grammar, grammar->class_list[target->class_id].label)
                                : (int32_t)(begin % stride) * grammar->classes + target->class_id;
        for (int64_t step = begin / stride; step < end / stride; step++) {
            batch->host[BATCH_SETS][step] = set;
            batch->host[BATCH_BOUNDARIES][step] =
                step > begin / stride || is_cut ? -1 : !target->is_open;
        }
    }
}

/* Anywhere that still covers the tile's middle, so that every cut is tried. */
static segment_stretch draw_window(const segment_batch *batch, const segment_tile *tile,
                                   uint64_t *random)
{
    const segue_segmenter_record *record = &batch->targets->records[tile->record];
    const int64_t window = (int64_t)least(batch->window, record->length),
                  drawn = tile->begin - window / 2 + (int64_t)(next_random(random) % window),
                  begin = (int64_t)least(drawn > 0 ? drawn : 0, record->length - window);
    return stretch_of(batch->rows.model, record, begin, begin + window);
}

segue_status segue_segment_fill_batch(segment_batch *batch, uint64_t seed, int64_t step)
{
    segment_rows *rows = &batch->rows;
    const segment_grammar *grammar = &rows->model->grammar;
    uint64_t random = next_random(&seed) + (uint64_t)step;
    random = next_random(&random);
    for (int64_t index = 0; index < rows->capacity / grammar->stride; index++) {
        batch->host[BATCH_SETS][index] = set_of_all(grammar);
        batch->host[BATCH_BOUNDARIES][index] = 0;
    }
    for (int64_t index = 0; index < rows->most_sequences; index++)
        batch->host[BATCH_LENGTHS][index] = 0;
    for (;;) {
        const segment_tile *tile = &batch->tiles[next_random(&random) % batch->tile_count];
        const segment_stretch stretch = draw_window(batch, tile, &random);
        if (!has_room(rows, stretch.end - stretch.begin))
            break;
        batch->host[BATCH_LENGTHS][rows->sequences] =
            (int32_t)((stretch.end - stretch.begin) / grammar->stride);
        mark_targets(batch, tile->record, &stretch);
        segue_segment_add_stretch(rows, stretch,
                                  (segment_noise){segue_segment_noise_share(rows->model), &random});
    }
    for (int array = 0; array < BATCH_ARRAYS; array++)
        SEGUE_TRY(segue_tensor_write(batch->tensors[array], batch->host[array],
                                     segue_tensor_bytes(batch->tensors[array])));
    return segue_segment_send_rows(rows);
}
