/* Checking samples, and packing them into batches. */
#ifndef SEGUE_MULTI_EXIT_SAMPLES_H
#define SEGUE_MULTI_EXIT_SAMPLES_H

#include "model.h"

/* How much of the samples is needed. Each includes those before it. */
typedef enum exit_need { NEEDS_LENGTHS, NEEDS_TOKENS, NEEDS_LABELS } exit_need;

segue_status segue_exit_check_samples(const segue_multi_exit *model,
                                      const segue_multi_exit_samples *samples, exit_need need);

/* Checks the size of a batch, and replaces 0 by `usual`. */
segue_status segue_exit_resolve_batch(const segue_multi_exit *model, int64_t usual, int64_t *batch);

/* The room in a batch. On the device it is one int32 array: the lengths, the labels, and then the
 * tokens. */
typedef struct exit_batch {
    int64_t samples, rows;
    double fullness; /* the share of the rows that are usually in use */
} exit_batch;

static inline int64_t exit_batch_words(exit_batch batch)
{
    return 2 * batch.samples + batch.rows;
}

/* Such an array, on the host, as it fills. */
typedef struct exit_packing {
    exit_batch room;
    int32_t *words;
    int64_t samples, rows; /* so far */
} exit_packing;

exit_packing segue_exit_begin_packing(exit_batch room, int32_t *words);

/* Adds a sample, or returns false for lack of room. */
bool segue_exit_pack(exit_packing *packing, const int32_t *tokens, int32_t length, int32_t label);

#endif
