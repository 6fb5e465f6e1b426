/* Sums over the rows of a matrix, in a fixed order. */
#ifndef SEGUE_NN_COLUMN_SUMS_H
#define SEGUE_NN_COLUMN_SUMS_H

#include "src/nn/node.h"

typedef struct nn_column_sums {
    segue_span matrices; /* [count, rows, width] */
    uint32_t count;      /* 1 or 2 */
    uint32_t rows, width;
    bool half;
} nn_column_sums;

/* If there are many rows, queues a first pass and returns the rest of the task. Other work can then
 * run beside that pass. */
nn_column_sums segue_nn_start_column_sums(segue_work *work, const nn_node *node,
                                          nn_column_sums sums);

/* Takes what that returned. Each matrix's sums go to its span, unless that is empty. */
void segue_nn_finish_column_sums(segue_work *work, nn_column_sums sums, segue_span first,
                                 segue_span second);

#endif
