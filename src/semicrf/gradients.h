/* The gradients of log Z, or of the loss of a given segmentation. */
#ifndef SEGUE_SEMICRF_GRADIENTS_H
#define SEGUE_SEMICRF_GRADIENTS_H

#include "scan.h"

void segue_crf_check_gradients(crf_problem *problem, const segue_semicrf_gradients *gradients);

/* Scans in both directions, so the totals are there afterwards. `path` may be NULL. */
void segue_crf_find_gradients(crf_problem *problem, const segue_semicrf_segmentation *path,
                              const segue_semicrf_gradients *gradients);

/* The rows being weighed, with the messages and inputs of K more on either side. */
typedef struct crf_weighing {
    crf_problem *problem;
    const crf_dense_table *dense;
    const segue_semicrf_gradients *gradients;
    bool has_path;
    crf_window window;
    crf_inputs inputs;
    segue_span messages;
    segue_span marginals, row_words; /* from the window on */
    segue_span counts;               /* of the pieces of one launch */
} crf_weighing;

/* In order: the first fills in the scale of each row, which the others need. */
void segue_crf_weigh_positions(const crf_weighing *weighing);
void segue_crf_count_segments(const crf_weighing *weighing);
void segue_crf_count_transitions(const crf_weighing *weighing);

#endif
