/* The operations that `bench semicrf` times, and the timing of one. */
#ifndef SEGUE_TOOL_BENCH_OPERATIONS_H
#define SEGUE_TOOL_BENCH_OPERATIONS_H

#include "problem.h"

/* Those up to DECODE run by default. */
enum operation { LOGZ, GRAD, DECODE, LOSS, ENTROPY, POSTERIORS, OPERATIONS };

extern const char *const OPERATION_NAMES[OPERATIONS];
#define OPERATION_LIST "logz, grad, decode, loss, entropy or posteriors"

struct measurement {
    double median_ms, first_ms;
    size_t repeats;
    struct chunk_counts counts;
};

/* Repeats the operation for about `budget_ms`, and at least three times. */
struct measurement time_operation(const struct problem *problem, enum operation operation,
                                  double budget_ms);

#endif
