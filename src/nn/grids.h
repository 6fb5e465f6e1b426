/* The sizes of plain launches. */
#ifndef SEGUE_NN_GRIDS_H
#define SEGUE_NN_GRIDS_H

#include "src/core/work.h"

/* For a kernel that only moves `bytes`. Past MAX_GROUPS workgroups it has a second axis. */
segue_grid segue_nn_grid(uint64_t threads, uint32_t group_threads, uint64_t bytes);

/* The same in the largest workgroups, for so few items that one axis holds them. */
segue_grid segue_nn_flat_grid(const segue_work *work, uint64_t items, uint64_t bytes);

/* The workgroup of a kernel with barriers: a power of two. */
uint32_t segue_nn_group_threads(const segue_work *work);

/* The time to move so much on a slow GPU. */
static inline double nn_seconds_to_move(uint64_t bytes)
{
    return (double)bytes / 3e10;
}

#endif
