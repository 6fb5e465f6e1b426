#ifndef SEGUE_NN_PAL_MEMORY_H
#define SEGUE_NN_PAL_MEMORY_H

#include "src/nn/layers.h"

#include <segue/pal_layers.h>

typedef struct pal_layer_state {
    nn_name name;
    segue_pal_state *state;
} pal_layer_state;

struct segue_pal_memory {
    segue_context *context;
    int64_t depth;
    pal_layer_state *layers;
    size_t count;
};

#endif
