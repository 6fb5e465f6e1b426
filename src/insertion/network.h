/* The decoder and the posterior's encoder, over sequences that are packed into `rows` rows. */
#ifndef SEGUE_INSERTION_NETWORK_H
#define SEGUE_INSERTION_NETWORK_H

#include "batch.h"

typedef struct insertion_decoded {
    segue_value *states; /* [rows, W] */
    segue_insertion_logits logits;
} insertion_decoded;

insertion_decoded segue_insertion_decode(const insertion_batch *batch,
                                         const insertion_sequences *sequences, int64_t rows,
                                         float dropout);

/* The content logits of some of the decoder's states. */
segue_value *segue_insertion_content(const insertion_batch *batch, segue_value *states);

/* A score for each token of the batch's own sequences, [B, length]. */
segue_value *segue_insertion_encode(const insertion_batch *batch, float dropout);

#endif
