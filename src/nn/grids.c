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
    uint64_t groups = divide_up(threads, group_threads), layers = segue_count_layers(groups, bytes);
    return (segue_grid){.threads = group_threads,
                        .groups = {divide_up(groups, layers), layers},
                        .seconds = SEGUE_TURN_SECONDS * (double)divide_up(bytes / 16, threads),
                        .bytes = bytes};
}

segue_grid segue_nn_lone_grid(const segue_work *work, uint64_t turns)
{
    uint32_t threads = segue_nn_group_threads(work);
    return (segue_grid){
        threads, {1}, .seconds = SEGUE_TURN_SECONDS * (double)divide_up(turns, threads)};
}

segue_grid segue_nn_flat_grid(const segue_work *work, uint64_t items, uint64_t bytes)
{
    uint32_t threads = most_threads(work);
    return (segue_grid){threads, {divide_up(items, threads)}, .bytes = bytes};
}
