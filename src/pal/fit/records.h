/* A call's records, and heads that run over them on the device. */
#ifndef SEGUE_PAL_FIT_RECORDS_H
#define SEGUE_PAL_FIT_RECORDS_H

#include "src/core/work.h"

#include <segue/hysteresis.h>

typedef struct segue_interval {
    double low, high;
} segue_interval;

static inline double interval_width(segue_interval interval)
{
    return interval.high - interval.low;
}

static inline double interval_middle(segue_interval interval)
{
    return interval.low / 2 + interval.high / 2;
}

typedef struct segue_records {
    const segue_record *list;
    size_t count;
    size_t samples;
    size_t steps; /* the samples, and the inputs that bring about each record's start */
    segue_interval input, output;
} segue_records;

/* Also refuses work that is being recorded or measured. */
segue_records segue_records_check(segue_work *work, const segue_record *list, size_t count,
                                  bool with_outputs);

/* Heads with the same edges and signal. Saturation erases all history, so the records are joined
 * into one signal, however their lengths differ. */
typedef struct segue_heads {
    size_t count;
    float *measures;      /* [count, L, L], for the caller to fill */
    float *outputs;       /* [steps, count] */
    size_t *sample_steps; /* where each sample is in the signal */
    segue_tensor *signal, *edges, *measure, *output;
} segue_heads;

/* Makes as many of `wanted` heads as suit the device's memory. They last until the work ends. */
segue_heads segue_heads_create(segue_work *work, const segue_records *records, const double *edges,
                               size_t cells, size_t wanted);

/* Fills their outputs, and returns whether the work is still well. */
bool segue_heads_run(segue_work *work, segue_heads *heads);

#endif
