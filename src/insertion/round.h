/* A round of generation: a few steps of a batch, on the device with no wait between them. */
#ifndef SEGUE_INSERTION_ROUND_H
#define SEGUE_INSERTION_ROUND_H

#include "batch.h"

enum { ROUND_STEPS = 4, KEPT_ROUNDS = 12 };

/* What a round's graph fixes. The length limit is sizes.length. */
typedef struct insertion_round_kind {
    insertion_sizes sizes;
    segue_sample_params choice;
    segue_precision precision;
    int steps; /* at most ROUND_STEPS */
    bool has_patterns;
} insertion_round_kind;

typedef struct insertion_round {
    insertion_round_kind kind;
    insertion_batch batch;
    int32_t *shortest; /* [B]: the length from which a sequence may stop */
    int32_t *open;     /* [B, length + 1]: which slots may be used; NULL if all may */
    int32_t *keys;     /* [B, 2]; a choice adds its number among the sequence's to each word */
    /* [B, steps, 2]: each step's move and token. After a stop, or an insertion at the limit,
     * they mean nothing. */
    const int32_t *choices;
} insertion_round;

/* The graphs that were used last, the latest first. The zero value has none. */
typedef struct insertion_rounds {
    insertion_round kept[KEPT_ROUNDS];
} insertion_rounds;

/* Builds it, in place of the stalest, unless it is kept. It lasts until the next call. */
segue_status segue_insertion_find_round(insertion_rounds *rounds, segue_insertion_model *model,
                                        insertion_round_kind kind, insertion_round **round);

/* Frees them too. NULL is ignored. */
void segue_insertion_destroy_rounds(insertion_rounds *rounds);

#endif
