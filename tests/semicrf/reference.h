/* The whole model in float64, by a different recurrence from the library's. */
#ifndef TESTS_SEMICRF_REFERENCE_H
#define TESTS_SEMICRF_REFERENCE_H

#include "results.h"

/* All outputs of the operation, except that DECODE gives no path. */
results reference_run(const problem *p, enum op op);

/* -inf if the segmentation does not fit the model's constraints. */
double reference_score(const problem *p, segmentation path, int64_t sequence);

#endif
