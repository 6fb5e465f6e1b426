#include "launch.h"

#include "src/nn/grids.h"

enum { ITEM_THREADS = 128, ACCESS_BYTES = 16 };

static segue_grid grid_of(uint64_t threads, uint32_t group_threads, uint64_t accesses)
{
    uint64_t groups = divide_up(threads, group_threads),
             layers = most(divide_up(groups, MAX_GROUPS), 1);
    return (segue_grid){.threads = group_threads,
                        .groups = {divide_up(groups, layers), layers},
                        .seconds = nn_seconds_to_move(ACCESS_BYTES * accesses)};
}

segue_grid segue_nn_item_grid(uint64_t items, uint64_t accesses)
{
    return grid_of(items, ITEM_THREADS, items * accesses);
}

segue_grid segue_nn_quad_grid(nn_matrix matrix)
{
    return segue_nn_item_grid((uint64_t)matrix.rows * nn_quads(matrix), 3);
}

uint32_t segue_nn_team_lanes(const segue_work *work, uint64_t wanted)
{
    return least(power_of_two_above(wanted), segue_nn_group_threads(work));
}

segue_grid segue_nn_team_grid(const segue_work *work, uint64_t teams, uint32_t lanes,
                              uint64_t accesses)
{
    return grid_of(teams * lanes, segue_nn_group_threads(work), accesses);
}
