/* What an operation gives, from the reference or from a device. */
#ifndef TESTS_SEMICRF_RESULTS_H
#define TESTS_SEMICRF_RESULTS_H

#include "problem.h"

#include <stdlib.h>

enum op { LOGZ, MARGINALS, DECODE, SCORE, LOSS, OPS };

/* Whatever was not computed is NULL. */
typedef struct results {
    double *totals;
    double *gradients[ARRAYS];
    segmentation best;
    int32_t *segments;
    int32_t *segment_count;
} results;

static inline bool has_gradients(enum op op)
{
    return op == MARGINALS || op == LOSS;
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
}

#endif
