/* The whole model in float64, by a different recurrence from the library's. */
#ifndef TESTS_SEMICRF_REFERENCE_H
#define TESTS_SEMICRF_REFERENCE_H

#include "results.h"

/* The totals, and all gradients of the operations that have them. DECODE gives no path. */
results reference_run(const problem *p, enum op op);

double reference_score(const problem *p, segmentation path, int64_t sequence);

#endif
