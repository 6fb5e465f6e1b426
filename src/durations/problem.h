/* One call's arguments, checked, and how its kernels share the table out.
 *
 * A label's K rows are cut into about sqrt(K) stretches. A thread walks either the rows of one
 * stretch or the stretches of one label, so loops are short and no kernel needs a barrier. */
#ifndef SEGUE_DURATIONS_PROBLEM_H
#define SEGUE_DURATIONS_PROBLEM_H

#include "src/core/arguments.h"

#include <segue/durations.h>

typedef struct dur_problem {
    segue_work work;
    segue_arguments checked;
    segue_durations given;
    uint32_t rows, labels; /* K and C */
    uint32_t stretch_rows;
    bool has_tail;
} dur_problem;

/* The launch fields that kernels/stretches.inc declares. */
#define DUR_SIZES(problem)                                                                         \
    .rows = (problem)->rows, .labels = (problem)->labels, .stretch_rows = (problem)->stretch_rows

/* Begins the work and checks the distribution with its [K,C] and [C] tensors, which are the outputs
 * or else their gradients. */
void segue_dur_begin(dur_problem *problem, segue_context *context, const segue_durations *durations,
                     segue_argument duration, segue_argument tail);

/* The shapes [K,C] and [C]. */
segue_shape segue_dur_table_shape(const dur_problem *problem);
segue_shape segue_dur_label_shape(const dur_problem *problem);

/* Over all labels. */
uint64_t segue_dur_stretches(const dur_problem *problem);

/* A thread for each of `items` labels or stretches. */
segue_grid segue_dur_grid(const dur_problem *problem, uint64_t items);

#endif
