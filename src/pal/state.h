#ifndef SEGUE_PAL_STATE_H
#define SEGUE_PAL_STATE_H

#include "heads.h"

struct segue_pal_state {
    segue_context *context;
    pal_heads heads; /* over the copies below */
    uint32_t sequences, depth;
    segue_tensor *edges, *measure, *tables;
    segue_tensor *depths; /* [B,H] */
    segue_tensor *stacks; /* [B,H,depth,ENTRY_WORDS] */
};

/* After a push that was queued in part: makes every stack refuse use until it is reset. */
void segue_pal_state_spoil(segue_pal_state *state);

/* Waits, and reads the depths of `count` stacks from `first` on. A spoiled one fails the work. */
void segue_pal_read_depths(segue_work *work, const segue_pal_state *state, uint64_t first,
                           uint64_t count, uint32_t *depths);

/* Reads the extrema of the same stacks, as many as `depths` says, one stack after another. */
void segue_pal_read_extrema(segue_work *work, const segue_pal_state *state, uint64_t first,
                            uint64_t count, const uint32_t *depths, float *extrema);

#endif
