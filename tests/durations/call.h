/* Problems as tensors, and results as arrays. The context frees the tensors. */
#ifndef TESTS_DURATIONS_CALL_H
#define TESTS_DURATIONS_CALL_H

#include "../allocate.h"
#include "../tensors.h"
#include "reference.h"

#define FOR_FAMILIES(family)                                                                       \
    for (segue_duration_family family = 0; (family) <= SEGUE_DURATIONS_TABLE; ++(family))

/* The fields C and labels of a problem, from an array. */
#define LABELS(array) .C = (int)(sizeof(array) / sizeof((array)[0])), .labels = (array)

/* Normal deviates, to be freed. */
float *random_floats(size_t count, uint64_t seed);

/* Gives only the parameters that the family uses, and only bounds of which one is not 0. */
segue_durations upload(segue_context *context, const problem *p);

/* `duration` and `tail`, or their gradients, as views of one [K+1,C] tensor. */
typedef struct tables {
    segue_tensor *both, *duration, *tail;
} tables;

tables make_tables(segue_context *context, const problem *p, const float *values);

/* The [K+1,C] results of segue_durations_table, to be freed. */
float *tabulate(segue_context *context, const problem *p);

#endif
