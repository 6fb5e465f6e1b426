/* Between a stream's weights and the host's copy of a slot of the scan's `states` buffer. */
#ifndef SEGUE_SEMICRF_STREAM_SLOT_H
#define SEGUE_SEMICRF_STREAM_SLOT_H

#include "state.h"

typedef struct stream_slot {
    stream_sizes sizes;
    uint32_t ages; /* of a label in each array of the ring, with a transition by duration */
    float *words;
    size_t word_count;
} stream_slot;

/* Also marks every choice as made earlier. */
void segue_stream_fill_slot(stream_slot slot, const stream_weights *weights);

void segue_stream_read_slot(stream_slot slot, stream_weights *weights);

/* With a transition by duration, the choice behind the maximum of an open hypothesis. */
uint32_t segue_stream_slot_choice(stream_slot slot, uint32_t label, uint32_t hypothesis);

#endif
