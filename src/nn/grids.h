/* The sizes of plain launches. */
#ifndef SEGUE_NN_GRIDS_H
#define SEGUE_NN_GRIDS_H

#include "src/core/work.h"

/* A thread for each item, in a kernel that only moves `bytes`. */
segue_grid segue_nn_flat_grid(const segue_work *work, uint64_t items, uint64_t bytes);

/* The workgroup of a kernel with barriers: a power of two. */
uint32_t segue_nn_group_threads(const segue_work *work);

/* The time to move so much on a slow GPU. */
static inline double nn_seconds_to_move(uint64_t bytes)
{
    return (double)bytes / 3e10;
}

#endif
