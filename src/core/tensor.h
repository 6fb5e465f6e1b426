/* The inside of a tensor, for src/core alone. */
#ifndef SEGUE_CORE_TENSOR_H
#define SEGUE_CORE_TENSOR_H

#include "src/core/context.h"

struct segue_tensor {
    segue_link link;
    segue_context *context;
    segue_dtype dtype;
    segue_shape shape;
    segue_span span; /* holds one reference to its block; empty if hosted */
    bool is_hosted;
    segue_host_store store;
};

#endif
