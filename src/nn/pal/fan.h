/* The directions of vPAL: direction d of D is at the angle pi * d / D. Both calls give NULL for
 * NULL, and need no checks. */
#ifndef SEGUE_NN_PAL_FAN_H
#define SEGUE_NN_PAL_FAN_H

#include "src/nn/node.h"

/* From [..., 2H] to [..., H * D]: each 2-D vector's component along each direction. */
segue_value *segue_nn_spread_fan(segue_graph *graph, segue_value *x, uint32_t directions);

/* And back: the sum of D numbers that point along the directions. */
segue_value *segue_nn_sum_fan(segue_graph *graph, segue_value *x, uint32_t directions);

#endif
