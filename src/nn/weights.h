/* The inside of a set of weights. Parameters lie in a few flat chunks, so that an optimizer needs
 * one launch a chunk. */
#ifndef SEGUE_NN_WEIGHTS_H
#define SEGUE_NN_WEIGHTS_H

#include "src/core/work.h"

#include <segue/graph.h>

#define NN_PARAMETER_ALIGNMENT 256 /* bytes; the gaps hold zeros */
#define NN_NOWHERE SIZE_MAX

/* A chunk's parallel arrays. The shadow is the values in float16, so its offsets are halved. */
typedef enum nn_plane { NN_VALUES, NN_GRADIENTS, NN_SHADOW, NN_PLANES } nn_plane;

/* It fits one binding, unless it holds a single parameter that does not. */
typedef struct nn_chunk {
    /* The last two are NULL until a graph needs them. Whoever changes the values must also update
     * the shadow, which a graph that first runs later may add. */
    segue_tensor *planes[NN_PLANES];
    uint64_t bytes;   /* of values in use, a multiple of the alignment */
    bool of_matrices; /* its parameters have rank 2 or more; otherwise none has */
    bool is_closed;   /* no parameter will join it */
} nn_chunk;

typedef struct nn_parameter {
    char *name;
    segue_shape shape;
    segue_initial initial;
    uint64_t key; /* of its first values: a hash of the seed and the name */
    bool frozen;
    float rate_factor;
    size_t chunk; /* NN_NOWHERE until it is placed, and if it has no elements */
    uint64_t offset, bytes;
} nn_parameter;

struct segue_weights {
    segue_context *context;
    uint64_t seed;
    nn_parameter *parameters;
    size_t count;
    size_t placed; /* the parameters before this one have memory */
    nn_chunk *chunks;
    size_t chunk_count;
    size_t *slots; /* a hash table of the parameters' indices */
    size_t capacity;
};

/* The parameter's index, or NN_NOWHERE. */
size_t segue_weights_index(const segue_weights *weights, const char *name);

/* Finds the parameter and checks its shape, or adds it without memory. */
segue_status segue_weights_declare(segue_weights *weights, const char *name, segue_shape shape,
                                   segue_initial initial, size_t *index);

/* The next two take effect at once, even during a recording. */

/* Gives every parameter memory and its first values, and closes the chunks. The layout depends on
 * which parameters were declared, and which written, in what order. */
segue_status segue_weights_place(segue_weights *weights);

/* A placed parameter's part of a plane. New gradients are zeros, and a new shadow is fresh. */
segue_status segue_weights_span(segue_weights *weights, size_t index, nn_plane plane,
                                segue_span *span);

/* These give the parameters memory first. Reading waits for the queue. */
segue_status segue_weights_upload(segue_weights *weights, size_t index, const float *values);
segue_status segue_weights_download(segue_weights *weights, size_t index, float *values);

/* Queues an update of the chunk's shadow from its values, if it has one. */
void segue_weights_refresh(segue_work *work, const nn_chunk *chunk);

#endif
