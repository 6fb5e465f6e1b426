#ifndef SEGUE_NN_OPS_CONSTANTS_H
#define SEGUE_NN_OPS_CONSTANTS_H

#include "src/nn/node.h"

/* An input that holds a copy of `data`. NULL if the graph has failed. */
segue_value *segue_nn_add_constant(segue_graph *graph, segue_dtype dtype, segue_shape shape,
                                   const void *data);

#endif
