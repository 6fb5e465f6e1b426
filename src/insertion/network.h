/* The decoder and the posterior's encoder, over sequences that are packed into `rows` rows. */
#ifndef SEGUE_INSERTION_NETWORK_H
#define SEGUE_INSERTION_NETWORK_H

#include "batch.h"

/* What the passes of a network in one graph share. */
typedef struct insertion_network {
    const insertion_batch *batch;
    const char *name;
    segue_insertion_network sizes;
    float dropout;
    segue_value *tokens, *places, *marks; /* the tables, with their gain */
} insertion_network;

insertion_network segue_insertion_decoder(const insertion_batch *batch, float dropout);

typedef struct insertion_decoded {
    segue_value *states; /* [rows, W] */
    segue_insertion_logits logits;
} insertion_decoded;

insertion_decoded segue_insertion_decode(const insertion_network *decoder,
                                         const insertion_sequences *sequences, int64_t rows);

/* The content logits of some of the decoder's states. */
segue_value *segue_insertion_content(const insertion_batch *batch, segue_value *states);

/* A score for each token of the batch's own sequences, [B, length]. */
segue_value *segue_insertion_encode(const insertion_batch *batch, float dropout);

#endif
