/* Where each sequence of a padded or packed batch lies among the rows. */
#ifndef SEGUE_NN_SEQUENCES_H
#define SEGUE_NN_SEQUENCES_H

#include "src/nn/node.h"

#define NN_MAX_SEQUENCES (1 << 20) /* with lengths */

typedef struct nn_extents {
    /* [count, 2] int32: a first row and a length, in order and within the rows, even after bad
     * lengths, which are reported. NULL, or empty, if the rows are shared out evenly. Make it an
     * input of the node that reads it. */
    segue_value *value;
    uint32_t count, max_length;
} nn_extents;

/* `rows` is [B,T] or [N], and `name` is what messages call `sequences`, which may be NULL. Calls
 * with the same arguments share one node. Returns false if the graph has failed. */
bool segue_nn_find_extents(segue_graph *graph, segue_shape rows, const segue_sequences *sequences,
                           const char *name, nn_extents *extents);

/* Replaces the lengths of `sequences`, which have these extents, by 0 where `leaving` is not 0.
 * Returns the value of their new extents, or NULL if the graph has failed. */
segue_value *segue_nn_empty_sequences(segue_graph *graph, segue_sequences *sequences,
                                      nn_extents extents, segue_value *leaving);

#endif
