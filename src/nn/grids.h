/* The sizes of plain launches. */
#ifndef SEGUE_NN_GRIDS_H
#define SEGUE_NN_GRIDS_H

#include "src/core/work.h"

/* For a kernel that includes ops/kernels/items.inc, and only moves `bytes`. */
segue_grid segue_nn_grid(uint64_t threads, uint32_t group_threads, uint64_t bytes);

/* A thread for each item, of so few that one axis holds them. */
segue_grid segue_nn_flat_grid(const segue_work *work, uint64_t items, uint64_t bytes);

/* One workgroup, whose threads share so many turns of their loops. */
segue_grid segue_nn_lone_grid(const segue_work *work, uint64_t turns);

/* The workgroup of a kernel with barriers: a power of two. */
uint32_t segue_nn_group_threads(const segue_work *work);

#endif
