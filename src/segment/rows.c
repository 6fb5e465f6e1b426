#include "rows.h"

#include "bases.h"
#include "src/core/shuffle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In deviations. A wild reading then still gives scores that float32 can weigh. */
#define LARGEST_VALUE 1000.0

static int64_t feature_count(const segue_segmenter_config *config)
{
    return reads_dna(config) ? 1 : config->columns * (config->input == SEGUE_INPUT_VALUES ? 2 : 1);
}

segue_status segue_segment_create_rows(const segue_segmenter *model, int64_t capacity,
                                       int64_t most_sequences, segment_rows *rows)
{
    *rows = (segment_rows){model, capacity, .most_sequences = most_sequences};
    /* One more sequence takes the rows that are left over. */
    const segue_shape shapes[ROW_ARRAYS] = {SEGUE_SHAPE(capacity, feature_count(&model->config)),
                                            SEGUE_SHAPE(capacity, 2),
                                            SEGUE_SHAPE(most_sequences + 1)};
    for (int array = 0; array < ROW_ARRAYS; array++) {
        const bool of_floats = array == ROWS_FEATURES && model->config.input == SEGUE_INPUT_VALUES;
        SEGUE_TRY(segue_tensor_create(model->context, of_floats ? SEGUE_FLOAT32 : SEGUE_INT32,
                                      shapes[array], NULL, &rows->tensors[array]));
        rows->host[array] = malloc(segue_tensor_bytes(rows->tensors[array]));
        if (!rows->host[array])
            return segue_error_no_host_memory(model->error);
    }
    return SEGUE_OK;
}

void segue_segment_destroy_rows(segment_rows *rows)
{
    for (int array = 0; array < ROW_ARRAYS; array++) {
        segue_tensor_destroy(rows->tensors[array]);
        free(rows->host[array]);
    }
}

static bool is_hit(segment_noise noise)
{
    return noise.share > 0 && (double)(next_random(noise.random) >> 11) < noise.share * 0x1p53;
}

static bool is_scored(const segment_stretch *stretch, int64_t position)
{
    return position >= stretch->scored_begin && position < stretch->scored_end;
}

/* The grammar sees the true bases, and only the encoder the mutated ones. */
static void write_dna(segment_stretch stretch, segment_noise noise, int32_t *features,
                      int32_t *edges)
{
    const segue_segmenter_record record = *stretch.record;
    base_history history = {0};
    uint32_t octet = 0;
    for (int64_t position = stretch.begin - 7; position < stretch.end; position++) {
        const int32_t hexamer = hexamer_of(history);
        const uint32_t base = base_at(&record, position + 3);
        octet = octet << 3 | base;
        push_base(&history, base < BASE_UNKNOWN && is_hit(noise) ? *noise.random >> 20 & 3 : base);
        if (position < stretch.begin)
            continue;
        const bool scored = is_scored(&stretch, position);
        *features++ = hexamer;
        *edges++ = scored ? (int32_t)(octet % QUARTETS) : -1;
        *edges++ = scored ? (int32_t)((octet >> QUARTET_BITS) % QUARTETS) : -1;
    }
}

static void write_tokens(const segue_segmenter *model, const int32_t *tokens, segment_noise noise,
                         int32_t *features)
{
    for (int64_t column = 0; column < model->config.columns; column++)
        features[column] = tokens && tokens[column] >= 0 && !is_hit(noise)
                               ? model->token_rows[tokens[column]]
                               : -1;
}

static void write_values(const segue_segmenter *model, const float *values, segment_noise noise,
                         float *features)
{
    const int64_t columns = model->config.columns;
    const float *means = model->scaling, *factors = model->scaling + columns;
    for (int64_t column = 0; column < columns; column++) {
        const bool is_there = values && !isnan(values[column]) && !is_hit(noise);
        const double scaled =
            is_there ? ((double)values[column] - means[column]) * factors[column] : 0;
        features[column] =
            (float)(fabs(scaled) < LARGEST_VALUE ? scaled : copysign(LARGEST_VALUE, scaled));
        features[columns + column] = is_there;
    }
}

void segue_segment_add_stretch(segment_rows *rows, segment_stretch stretch, segment_noise noise)
{
    const segue_segmenter *model = rows->model;
    const int64_t width = feature_count(&model->config), first = rows->used;
    int32_t *features = (int32_t *)rows->host[ROWS_FEATURES] + first * width,
            *edges = (int32_t *)rows->host[ROWS_EDGES] + 2 * first;
    ((int32_t *)rows->host[ROWS_LENGTHS])[rows->sequences++] =
        (int32_t)(stretch.end - stretch.begin);
    rows->used += stretch.end - stretch.begin;
    if (reads_dna(&model->config)) {
        write_dna(stretch, noise, features, edges);
        return;
    }
    for (int64_t row = 0, position = stretch.begin; position < stretch.end; row++, position++) {
        const void *data =
            position >= 0 && position < stretch.record->length
                ? (const int32_t *)stretch.record->data + position * model->config.columns
                : NULL;
        if (model->config.input == SEGUE_INPUT_TOKENS)
            write_tokens(model, data, noise, features + row * width);
        else
            write_values(model, data, noise,
                         (float *)rows->host[ROWS_FEATURES] + (first + row) * width);
        edges[2 * row] = edges[2 * row + 1] = is_scored(&stretch, position) ? 0 : -1;
    }
}

segue_status segue_segment_send_rows(segment_rows *rows)
{
    const int64_t width = feature_count(&rows->model->config), left = rows->capacity - rows->used;
    int32_t *lengths = rows->host[ROWS_LENGTHS];
    memset((int32_t *)rows->host[ROWS_FEATURES] + rows->used * width, 0, 4 * left * width);
    memset((int32_t *)rows->host[ROWS_EDGES] + 2 * rows->used, -1, 8 * left);
    memset(lengths + rows->sequences, 0, 4 * (rows->most_sequences - rows->sequences));
    lengths[rows->most_sequences] = (int32_t)left;
    rows->used = rows->sequences = 0;
    for (int array = 0; array < ROW_ARRAYS; array++)
        SEGUE_TRY(segue_tensor_write(rows->tensors[array], rows->host[array],
                                     segue_tensor_bytes(rows->tensors[array])));
    return SEGUE_OK;
}
