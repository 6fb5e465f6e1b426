/* The inside of a tensor, for src/core and src/embed alone. */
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
    segue_compute *compute; /* in place of the store's `read` */
};

/* Finds memory for `span->bytes`, and sets the rest of the span, with a reference to its block. */
typedef segue_status segue_memory_source(segue_context *context, void *request, segue_span *span);

/* segue_tensor_create, with the memory from any source and its contents as they are. */
segue_status segue_tensor_create_from(segue_memory_source *source, void *request,
                                      segue_context *context, segue_dtype dtype, segue_shape shape,
                                      segue_tensor **tensor);

/* A tensor of `bytes` at `offset` must lie on whole elements, within `capacity`. */
segue_status segue_tensor_check_place(segue_context *context, segue_dtype dtype, uint64_t offset,
                                      uint64_t bytes, uint64_t capacity);

#endif
