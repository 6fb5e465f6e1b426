/* The operations that `bench semicrf` times, and the timing of one. */
#ifndef SEGUE_TOOL_BENCH_SEMICRF_OPERATIONS_H
#define SEGUE_TOOL_BENCH_SEMICRF_OPERATIONS_H

#include "crf/problem.h"
#include "part.h"

/* Those up to DECODE run by default. */
enum operation { LOGZ, GRAD, DECODE, LOSS, ENTROPY, POSTERIORS, SAMPLE, NBEST, OPERATIONS };

extern const char *const OPERATION_NAMES[OPERATIONS];
#define OPERATION_LIST "logz, grad, decode, loss, entropy, posteriors, sample or nbest"

struct measurement {
    struct timing timing;
    struct chunk_counts counts;
};

/* `paths` is the number of segmentations that SAMPLE and NBEST give for each sequence. */
struct measurement time_operation(const struct bench *bench, const struct problem *problem,
                                  enum operation operation, int64_t paths);

#endif
