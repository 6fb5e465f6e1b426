/* One head in float64, sharing no code with the library. */
#ifndef TESTS_PAL_REFERENCE_H
#define TESTS_PAL_REFERENCE_H

#include "../allocate.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct head {
    int L;
    bool relay;
    double *edges, *measure;
} head;

/* Switches every relay at every sample. In density mode a cell has `fineness` relays a side, so the
 * result is exact only for samples on that finer grid. */
void switch_relays(head h, int fineness, const double *signal, int length, double *output);

/* By a stack of extrema, with the mass of each step summed cell by cell. */
void reference_scan(head h, const double *signal, int length, double *output);

/* Adds to the three gradients. */
void reference_backward(head h, const double *signal, const double *output_gradient, int length,
                        double *signal_gradient, head gradient);

#endif
