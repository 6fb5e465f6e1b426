/* The stages of a prediction. */
#ifndef SEGUE_SEGMENT_PREDICTION_H
#define SEGUE_SEGMENT_PREDICTION_H

#include "scorer.h"

/* A row of the Semi-CRF's list of segments, in steps. */
typedef struct hidden_segment {
    int32_t sequence, begin, end, state;
} hidden_segment;

typedef struct segment_path {
    hidden_segment *hidden;
    int64_t count;
    /* One for each of those. It is empty for one that lies in a margin. */
    segue_segment *visible;
} segment_path;

segue_status segue_segment_add_posteriors(const segment_problem *problem, segment_path *path);

/* `requests` has one for each of the call's records. */
segue_status segue_segment_find_marginals(const segment_problem *problem,
                                          const segue_marginals_request *requests);

/* The position in its record at which a hidden segment of that state begins in that step. */
static inline int64_t position_of(const segment_problem *problem, int64_t sequence, int64_t step,
                                  int32_t state)
{
    const segment_grammar *grammar = &problem->model->grammar;
    return problem->sequences[sequence].stretch.begin + step * grammar->stride +
           offset_of(grammar, state);
}

#endif
