/* The decision at one exit of a network, as one operation. Made of general ones it would take up to
 * a dozen launches, which is more than the layer that it hopes to save. */
#ifndef SEGUE_NN_OPS_EXIT_GATE_H
#define SEGUE_NN_OPS_EXIT_GATE_H

#include "kernels/exit_gate.h"

#include <segue/early_exit.h>

/* Sizes that the mode does not use are 0. */
typedef struct nn_gate {
    uint32_t mode, classes;
    float scale; /* of the logits */
    float threshold;
    uint32_t top;              /* from 1 to GATE_MAX_TOP, and at most `classes` */
    uint32_t remembered, kept; /* the widths of the memory before and after */
    uint32_t hidden, cells, groups, bins;
    float *table; /* on the host */
} nn_gate;

static inline size_t nn_gate_table_size(const nn_gate *gate)
{
    if (gate->mode == GATE_NETWORK)
        return (size_t)(gate->remembered + gate->top + 2) * gate->hidden + 1;
    if (gate->mode == GATE_INDEX)
        return ((size_t)gate->groups + 1) * gate->cells - 1 + (size_t)gate->bins * gate->bins;
    return 0;
}

/* Checks the two values, within a public call that has begun. The graph copies the table. */
segue_exit_decision segue_nn_exit_gate(segue_graph *graph, const nn_gate *gate, segue_value *logits,
                                       segue_value *memory);

#endif
