/* A round of generation: a few steps of a batch, on the device with no wait between them. */
#ifndef SEGUE_INSERTION_ROUND_H
#define SEGUE_INSERTION_ROUND_H

#include "batch.h"

enum { ROUND_STEPS = 4, ROUND_CHOICES = 2 * ROUND_STEPS };

typedef struct insertion_round {
    insertion_batch batch;
    int32_t *shortest; /* [B]: the length from which a sequence may stop */
    int32_t *open;     /* [B, length + 1]: which slots may be used; NULL if all may */
    int32_t *keys;     /* [ROUND_CHOICES, B, 2] */
    /* [B, ROUND_CHOICES]: each step's move and token. After a stop, or an insertion at the limit,
     * they mean nothing. */
    const int32_t *choices;
} insertion_round;

/* The limit is sizes.length. It ends with its batch. */
segue_status segue_insertion_begin_round(insertion_round *round, segue_insertion_model *model,
                                         const segue_insertion_sampling_params *params,
                                         insertion_sizes sizes, bool has_patterns);

#endif
