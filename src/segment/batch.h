/* A training step's windows of records, with what is known of each of the scan's steps. */
#ifndef SEGUE_SEGMENT_BATCH_H
#define SEGUE_SEGMENT_BATCH_H

#include "network.h"

enum { BATCH_SETS, BATCH_BOUNDARIES, BATCH_LENGTHS, BATCH_ARRAYS };

/* Windows are drawn around the tiles, which cut up the records where anything is known. */
typedef struct segment_tile {
    int64_t record, begin;
} segment_tile;

typedef struct segment_batch {
    const segment_targets *targets;
    int64_t window, longest; /* in positions, without and with margins */
    segment_tile *tiles;
    int64_t tile_count;
    segment_rows rows;
    segue_tensor *tensors[BATCH_ARRAYS];
    int32_t *host[BATCH_ARRAYS];
} segment_batch;

/* It holds `positions`, or one window if that is more. It is to be destroyed, even after a
 * failure. */
segue_status segue_segment_create_batch(const segue_segmenter *model,
                                        const segment_targets *targets, int64_t positions,
                                        segment_batch *batch);
void segue_segment_destroy_batch(segment_batch *batch);

/* The windows' summed negative log-likelihood. */
segue_value *segue_segment_loss(segue_graph *graph, const segment_batch *batch, float dropout);

/* Draws the windows, which depend only on the seed and the step, and sends them. */
segue_status segue_segment_fill_batch(segment_batch *batch, uint64_t seed, int64_t step);

#endif
