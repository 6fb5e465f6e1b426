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

segue_grid segue_nn_grid(uint64_t threads, uint32_t group_threads, uint64_t bytes)
{
    uint64_t groups = divide_up(threads, group_threads),
             layers = most(divide_up(groups, MAX_GROUPS), 1);
    return (segue_grid){.threads = group_threads,
                        .groups = {divide_up(groups, layers), layers},
                        .seconds = nn_seconds_to_move(bytes)};
}

segue_grid segue_nn_flat_grid(const segue_work *work, uint64_t items, uint64_t bytes)
{
    return segue_nn_grid(items, most_threads(work), bytes);
}
