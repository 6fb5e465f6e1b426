/* PAL in float64, from the relays' rule: it knows no stacks and no prefix sums. */
#ifndef TESTS_NN_PREISACH_H
#define TESTS_NN_PREISACH_H

#include "layers.h"

#include <segue/pal.h>

/* Signals, with a column for each head. */
typedef struct reference_signal {
    reference_batch batch;
    const double *samples; /* NULL for none */
} reference_signal;

typedef struct reference_pal {
    size_t heads, levels;
    const double *gaps, *measure; /* the first as segue_nn_pal_edges takes them */
    segue_pal_mode mode;
} reference_pal;

void apply_pal(const reference_pal *layer, reference_signal prefix, reference_signal signal,
               double *y);

#endif
