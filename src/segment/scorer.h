/* The Semi-CRF's arrays for records of any length. They are far larger than the records, so they
 * are made on the device, a piece at a time, whenever the scan asks for them. */
#ifndef SEGUE_SEGMENT_SCORER_H
#define SEGUE_SEGMENT_SCORER_H

#include "network.h"

typedef struct segment_scorer segment_scorer;

void segue_segment_destroy_scorer(segment_scorer *scorer);

/* A record that is not empty, and where its stretch begins among the rows of all. */
typedef struct segment_sequence {
    segment_stretch stretch;
    int64_t row, record;
} segment_sequence;

typedef struct segment_source {
    struct segment_problem *problem;
    segment_array array;
} segment_source;

/* Records that are scanned together. It must not move while it is open. */
typedef struct segment_problem {
    segue_segmenter *model;
    const segment_sequence *sequences;
    int64_t count, rows;
    segue_semicrf crf;

    segment_scorer *scorer;
    struct segment_piece *pieces;
    int64_t piece_count, kept_count;
    segment_source sources[SCORE_ARRAYS];
    segue_tensor *arrays[SCORE_ARRAYS], *lengths;
} segment_problem;

/* It comes with its first four fields, and is to be closed, even after a failure. */
segue_status segue_segment_open_problem(segment_problem *problem);
void segue_segment_close_problem(segment_problem *problem);

static inline int64_t steps_of(const segment_problem *problem, int64_t sequence)
{
    const segment_stretch *stretch = &problem->sequences[sequence].stretch;
    return (stretch->end - stretch->begin) / problem->model->grammar.stride;
}

#endif
