/* The distributions in float64, from their textbook formulas. */
#ifndef TESTS_DURATIONS_REFERENCE_H
#define TESTS_DURATIONS_REFERENCE_H

#include <segue/durations.h>

/* One label. Values are rounded to float32 before they reach either side of a comparison. */
typedef struct label {
    double log_mean, log_shape;
    int32_t least, greatest;
} label;

typedef struct problem {
    segue_duration_family family;
    int K, C;
    const label *labels;
    const float *table; /* [K,C] */
    bool without_tail;
} problem;

/* An entry of `table`, or the parameter of that name, that a finite difference moves. */
enum { LOG_MEAN = -1, LOG_SHAPE = -2 };

/* Fills column[0 ... K-1] with label c's durations and column[K] with its tail. */
void reference_column(const problem *p, int c, double *column);

/* By central differences, of the sum of `incoming` times the finite entries of those. `incoming` is
 * [K+1,C], with the tail's gradient in its last row. */
double reference_gradient(const problem *p, int c, int parameter, const float *incoming);

#endif
