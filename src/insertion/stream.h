/* The training examples without end, shuffled afresh for each pass, each with a random t. A batch
 * takes as many as fit and leaves the next for the batch after, so no length is favoured. */
#ifndef SEGUE_INSERTION_STREAM_H
#define SEGUE_INSERTION_STREAM_H

#include "draws.h"

typedef struct insertion_stream {
    const segue_insertion_example *examples;
    int64_t count;
    uint64_t seed;
    int64_t *order; /* of the current pass; room for `count` */
    int64_t taken;
} insertion_stream;

void segue_insertion_rewind(insertion_stream *stream);

/* Fills the batch, with `draws_each` draws of each example. */
void segue_insertion_deal(insertion_stream *stream, insertion_draws *draws, int64_t draws_each);

#endif
