/* The operations that `bench semicrf` times, and the timing of one. */
#ifndef SEGUE_TOOL_BENCH_OPERATIONS_H
#define SEGUE_TOOL_BENCH_OPERATIONS_H

#include "problem.h"

/* Those up to DECODE run by default. */
enum operation { LOGZ, GRAD, DECODE, LOSS, ENTROPY, POSTERIORS, SAMPLE, NBEST, OPERATIONS };

extern const char *const OPERATION_NAMES[OPERATIONS];
#define OPERATION_LIST "logz, grad, decode, loss, entropy, posteriors, sample or nbest"

struct measurement {
    double median_ms, first_ms;
    size_t repeats;
    struct chunk_counts counts;
};

/* Repeats the operation for about `budget_ms`, and at least three times. `paths` is the number
 * of segmentations that SAMPLE and NBEST give for each sequence. */
struct measurement time_operation(const struct problem *problem, enum operation operation,
                                  int64_t paths, double budget_ms);

#endif
