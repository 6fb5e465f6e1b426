#include "src/nn/grids.h"

#include "src/core/sizes.h"

enum { MAX_THREADS = 256 };

static uint32_t most_threads(const segue_work *work)
{
    return (uint32_t)power_of_two_below(least(work->device->limits.threads, MAX_THREADS));
}

uint32_t segue_nn_group_threads(const segue_work *work)
{
    return work->device->limits.vector_width > 1 ? 1 : most_threads(work);
}

segue_grid segue_nn_flat_grid(const segue_work *work, uint64_t items, uint64_t bytes)
{
    uint32_t threads = most_threads(work);
    return (segue_grid){.threads = threads,
                        .groups = {(uint32_t)divide_up(items, threads)},
                        .seconds = nn_seconds_to_move(bytes)};
}
