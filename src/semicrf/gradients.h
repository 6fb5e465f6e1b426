/* The gradients of log Z, or of a loss. */
#ifndef SEGUE_SEMICRF_GRADIENTS_H
#define SEGUE_SEMICRF_GRADIENTS_H

#include "weighing.h"

typedef struct crf_gradients {
    crf_weighing weighing;
    const segue_semicrf_gradients *outputs;
    uint32_t passes_done;
    segue_span spare[3]; /* for the emission, start and end rows that cannot go straight out */
} crf_gradients;

/* Accepts NULL. */
void segue_crf_check_gradients(crf_problem *problem, const segue_semicrf_gradients *outputs);

void segue_crf_gradients_begin(crf_gradients *gradients, crf_problem *problem,
                               const segue_semicrf_gradients *outputs, uint32_t passes);

/* Adds the gradients of the weighted log Z, less the counts of `path` unless that is NULL. The
 * totals of both directions are there afterwards. */
void segue_crf_gradients_add(crf_gradients *gradients, const segue_semicrf_segmentation *path);

void segue_crf_gradients_end(crf_gradients *gradients);

#endif
