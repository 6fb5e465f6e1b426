/* What a stream knows after its latest position, in a form that depends on no device.
 *
 * Each label has K + 2 hypotheses. With a C x C transition, open hypothesis i is the segments of
 * length i + 1 so far, without their duration score; the long one is those longer than K, with it.
 * With a transition by duration all have their duration score: open hypothesis i is the segments
 * that end i positions from here, and the long one those that end K positions from here. */
#ifndef SEGUE_SEMICRF_STREAM_STATE_H
#define SEGUE_SEMICRF_STREAM_STATE_H

#include "tables.h"

static inline uint32_t long_hypothesis(stream_sizes sizes)
{
    return sizes.durations;
}

/* The segments that have just ended, with their end score. */
static inline uint32_t closed_hypothesis(stream_sizes sizes)
{
    return sizes.durations + 1;
}

static inline size_t hypothesis_at(stream_sizes sizes, uint32_t label, uint32_t hypothesis)
{
    return (size_t)label * (sizes.durations + 2) + hypothesis;
}

static inline size_t hypothesis_count(stream_sizes sizes)
{
    return hypothesis_at(sizes, sizes.labels, 0);
}

/* Their sum, exactly as the kernels hold it, but with -inf and 0 for log-zero. */
typedef struct stream_pair {
    float high, low;
} stream_pair;

/* The log-weight of each hypothesis, in the units of the scan that made it. */
typedef struct stream_weights {
    double offset; /* a whole number to add to them all */
    stream_pair *pairs;
    stream_pair *levels; /* [C]: to add to the open ones; 0 with a transition by duration */
} stream_weights;

typedef enum stream_scan { SUMS, MAXIMA, SCAN_COUNT } stream_scan;

typedef struct stream_state {
    int64_t length;
    stream_weights weights[SCAN_COUNT];
    /* For each hypothesis, the last complete segment of its best path, which it holds; or NO_NODE
     * if it can never win. At length 0 the closed ones hold the root. */
    uint32_t *nodes;
} stream_state;

/* Of length 0, and holding no nodes. False if there is no memory; it must be freed either way. */
bool segue_stream_state_init(stream_state *state, stream_sizes sizes);
void segue_stream_state_free(stream_state *state);
void segue_stream_copy_weights(stream_weights *to, const stream_weights *from, stream_sizes sizes);

/* Units of a scan's weights in one nat. */
float segue_stream_unit(stream_scan scan);

/* Without the offset. */
double segue_stream_weight(const stream_weights *weights, stream_sizes sizes, uint32_t label,
                           uint32_t hypothesis);

/* Moves what the weights have in common into the offset, so that they keep their low bits however
 * long the stream gets. */
void segue_stream_rebase(stream_weights *weights, stream_sizes sizes);

#endif
