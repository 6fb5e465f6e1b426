#include "launch.h"

#include "src/nn/grids.h"

enum { ITEM_THREADS = 128, ACCESS_BYTES = 16 };

segue_grid segue_nn_item_grid(uint64_t items, uint64_t accesses)
{
    return segue_nn_grid(items, ITEM_THREADS, ACCESS_BYTES * items * accesses);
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
    return segue_nn_grid(teams * lanes, segue_nn_group_threads(work), ACCESS_BYTES * accesses);
}
