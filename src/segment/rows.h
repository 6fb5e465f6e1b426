/* The encoder's inputs: stretches of records, packed one after another. */
#ifndef SEGUE_SEGMENT_ROWS_H
#define SEGUE_SEGMENT_ROWS_H

#include "model.h"

enum { ROWS_FEATURES, ROWS_EDGES, ROWS_LENGTHS, ROW_ARRAYS };

/* The features are a hexamer, rows of the embedding, or scaled values and then 1 for each that is
 * there. The edges are the quartets after and before the position, or 0 but for DNA; they are -1
 * where a position is to have no scores. */
typedef struct segment_rows {
    const segue_segmenter *model;
    int64_t capacity, most_sequences;
    int64_t used, sequences;
    segue_tensor *tensors[ROW_ARRAYS];
    void *host[ROW_ARRAYS];
} segment_rows;

typedef struct segment_stretch {
    const segue_segmenter_record *record;
    int64_t begin, end;               /* which may lie beyond the record */
    int64_t scored_begin, scored_end; /* which do not */
} segment_stretch;

/* Those positions of a record, with margins where a segment may be cut, in whole steps. */
static inline segment_stretch stretch_of(const segue_segmenter *model,
                                         const segue_segmenter_record *record, int64_t begin,
                                         int64_t end)
{
    const bool whole_ends = model->config.whole_ends;
    const int64_t before = whole_ends && begin == 0 ? 0 : margin_of(model),
                  after = whole_ends && end == record->length ? 0 : margin_of(model);
    return (segment_stretch){record, begin - before,
                             begin + (int64_t)round_up(end - begin, model->grammar.stride) + after,
                             begin, end};
}

/* In training, so much of the features is changed at random: bases mutate, and others go missing.
 */
typedef struct segment_noise {
    double share;
    uint64_t *random;
} segment_noise;

/* They are to be destroyed, even after a failure. */
segue_status segue_segment_create_rows(const segue_segmenter *model, int64_t capacity,
                                       int64_t most_sequences, segment_rows *rows);
void segue_segment_destroy_rows(segment_rows *rows);

static inline bool has_room(const segment_rows *rows, int64_t length)
{
    return rows->sequences < rows->most_sequences && rows->used + length <= rows->capacity;
}

/* Adds a sequence, for which there must be room. */
void segue_segment_add_stretch(segment_rows *rows, segment_stretch stretch, segment_noise noise);

/* Sends them to the device, and starts afresh. */
segue_status segue_segment_send_rows(segment_rows *rows);

#endif
