/* What an operation gives, from the reference or from a device. */
#ifndef TESTS_SEMICRF_RESULTS_H
#define TESTS_SEMICRF_RESULTS_H

#include "problem.h"

#include <stdlib.h>

enum op { LOGZ, MARGINALS, DECODE, SCORE, LOSS, PARTIAL_LOSS, ENTROPY, POSTERIORS, OPS };

/* Whatever was not computed is NULL. */
typedef struct results {
    double *totals; /* log Z for ENTROPY; none for POSTERIORS */
    double *gradients[ARRAYS];
    segmentation best;
    int32_t *segments;
    int32_t *segment_count;
    double *entropy, *boundaries, *boundary_entropy;
    double *posteriors;
    int32_t *chunk_counts;
} results;

static inline bool is_loss(enum op op)
{
    return op == LOSS || op == PARTIAL_LOSS;
}

static inline bool has_gradients(enum op op)
{
    return op == MARGINALS || is_loss(op);
}

static inline void results_free(results *r)
{
    free(r->totals);
    for (int array = 0; array < ARRAYS; array++)
        free(r->gradients[array]);
    free(r->best.labels);
    free(r->best.boundaries);
    free(r->segments);
    free(r->segment_count);
    free(r->entropy);
    free(r->boundaries);
    free(r->boundary_entropy);
    free(r->posteriors);
    free(r->chunk_counts);
}

#endif
