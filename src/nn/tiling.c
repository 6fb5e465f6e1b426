#include "src/nn/tiling.h"

#include "src/core/sizes.h"

enum { SLICE_COLUMNS = 32 };

/* Of a compute unit of a slow GPU, without and with tensor cores. */
static const double FLOPS[] = {3e10, 1.2e11};

nn_tiling segue_nn_fit_tiles(nn_tiling tiling, const segue_limits *limits, bool half,
                             uint32_t teams)
{
    tiling.HALVES = half;
    tiling.PACK = limits->vector_width;
    if (half) {
        tiling.TILE_ROWS = limits->tensor_rows;
        tiling.TILE_COLUMNS = limits->tensor_columns;
        tiling.threads = teams * limits->subgroup_size;
    } else if (tiling.PACK > 1) {
        tiling.TILE_ROWS = 4;
        tiling.TILE_COLUMNS = tiling.PACK;
        tiling.threads = 1;
    } else {
        tiling.threads = teams * tiling.TILE_ROWS * tiling.TILE_COLUMNS / 16;
    }
    return tiling;
}

nn_tiling segue_nn_fit_product(nn_tiling tiling, const segue_limits *limits,
                               const nn_product *product)
{
    tiling.LEFT_BY_DEPTH = product->left_transposed;
    tiling.RIGHT_BY_DEPTH = !product->right_transposed;
    return segue_nn_fit_tiles(tiling, limits, product->half,
                              tiling.TEAMS_DOWN * tiling.TEAMS_ACROSS);
}

nn_tiling segue_nn_fit_attention(nn_tiling tiling, const segue_limits *limits, bool half,
                                 uint32_t head_width, uint32_t pass)
{
    bool sliced = tiling.SLICES != 0;
    tiling.SLICES = sliced ? (uint32_t)divide_up(head_width, SLICE_COLUMNS) : 1;
    tiling = segue_nn_fit_tiles(tiling, limits, half, ALL_TEAMS);
    tiling.PASS = pass;
    tiling.HEAD = (uint32_t)round_up(head_width, sliced ? SLICE_COLUMNS : tiling.TILE_COLUMNS);
    return tiling;
}

segue_grid segue_nn_tiled_grid(const segue_work *work, nn_tiling tiling, uint64_t groups,
                               double flops)
{
    uint32_t units = work->device->limits.compute_units;
    double seconds = flops / (FLOPS[tiling.HALVES] * units);
    uint64_t count = least(most(segue_work_fit_in_a_launch(work, seconds), units), groups);
    return (segue_grid){
        .threads = tiling.threads,
        .groups = {(uint32_t)count},
        .seconds = seconds * (double)count,
        .tensor_cores = tiling.HALVES,
        .no_subgroups = tiling.threads % work->device->limits.subgroup_size != 0,
    };
}
