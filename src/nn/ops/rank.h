/* Stable sorting on the device, of whole lists or of only their first few. */
#ifndef SEGUE_NN_OPS_RANK_H
#define SEGUE_NN_OPS_RANK_H

#include "launch.h"

typedef struct nn_ranking {
    uint32_t source;  /* RANK_FLOATS or RANK_INDICES */
    segue_span words; /* [lists, count] */
    uint32_t lists, count;
    uint32_t kept;     /* from 1 to count */
    segue_span places; /* [lists, kept]: gets where in its list each of the first was */
} nn_ranking;

/* Returns scratch with their keys, which for indices are the indices. */
segue_span segue_nn_rank(segue_work *work, const nn_ranking *ranking);

#endif
