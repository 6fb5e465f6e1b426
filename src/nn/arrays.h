/* The memory of one run. The graph is walked twice: a rehearsal notes which forms of each array are
 * read, and until when; the performance then writes just those, and frees each after its last use.
 * Both make the same arrays in the same order. An array is written once. */
#ifndef SEGUE_NN_ARRAYS_H
#define SEGUE_NN_ARRAYS_H

#include "src/nn/graph.h"
#include "src/nn/weights.h"

typedef struct nn_array nn_array;

/* A share of a gradient whose kernel could not add it to the others. */
typedef struct nn_share {
    segue_value *value;
    nn_array *array;
} nn_share;

typedef struct nn_run {
    segue_graph *graph;
    bool is_rehearsal;
    bool is_measured; /* so the parameters may have no memory */
    bool has_drawn;   /* random numbers */
    size_t step;
    size_t nodes_begun; /* going forward */
    nn_array *arrays, **next_array;
    struct nn_copy **expiring; /* for each step, a list of what it is the last to use */
    nn_share shares[NN_MAX_INPUTS];
    size_t share_count;
} nn_run;

/* Ends a step, in its work and after it. */
void segue_nn_add_shares(segue_work *work, nn_run *run);
void segue_nn_release_expired(nn_run *run);

void segue_nn_free_arrays(nn_run *run);

/* An array of the value's shape that is there already: a tensor's memory, or else a parameter. */
nn_array *segue_nn_given_array(segue_work *work, const segue_value *value, const nn_source *source);

/* Has `span` end up holding the array in float32, without a copy if it can. NULL means zeros. */
void segue_nn_deliver(segue_work *work, nn_run *run, nn_array *array, segue_span span);

segue_span segue_nn_parameter_span(segue_work *work, const nn_run *run, size_t parameter,
                                   nn_plane plane);

#endif
