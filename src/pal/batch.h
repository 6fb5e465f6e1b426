/* A padded or packed batch of signals. */
#ifndef SEGUE_PAL_BATCH_H
#define SEGUE_PAL_BATCH_H

#include "call.h"

typedef struct pal_batch {
    segue_shape shape; /* of the signal */
    uint32_t form, sequences, padded_length, rows, heads;
    uint32_t longest; /* that a sequence may be */
    segue_span extents;
    uint32_t length_site;
} pal_batch;

/* The arguments of batch.inc. */
#define PAL_BATCH(batch)                                                                           \
    .extents = (batch).extents, .form = (batch).form, .sequences = (batch).sequences,              \
    .padded_length = (batch).padded_length, .longest = (batch).longest, .heads = (batch).heads

/* Queues nothing. The extents are the lengths, until segue_pal_place_sequences. */
pal_batch segue_pal_check_batch(pal_call *call, const segue_tensor *signal,
                                const segue_tensor *lengths, int64_t max_length, uint32_t heads);

void segue_pal_place_sequences(pal_call *call, pal_batch *batch);

#endif
