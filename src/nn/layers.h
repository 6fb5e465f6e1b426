/* What the layers that make their own parameters share. */
#ifndef SEGUE_NN_LAYERS_H
#define SEGUE_NN_LAYERS_H

#include "src/nn/node.h"

#include <segue/transformer.h>

typedef struct nn_name {
    char text[SEGUE_MAX_LAYER_NAME + 1];
} nn_name;

/* "NAME.PART" and "NAME.NUMBER". One that is too long fails the graph. */
nn_name segue_nn_name(segue_graph *graph, const char *name, const char *part);
nn_name segue_nn_numbered_name(segue_graph *graph, const char *name, int64_t number);

/* segue_nn_begin, and the checks of a layer's name and input. */
bool segue_nn_begin_layer(segue_graph *graph, const char *call, const char *name,
                          const segue_value *x);

/* The deviation of new weights that take `inputs` numbers to a stack's residual stream. */
float segue_nn_residual_deviation(const segue_block_params *params, int64_t blocks, int64_t inputs);

#endif
