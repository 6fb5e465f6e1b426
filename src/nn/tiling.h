/* How a matrix product, or a pass of attention, is shared out on a device. */
#ifndef SEGUE_NN_HOST_TILING_H
#define SEGUE_NN_HOST_TILING_H

#include "src/nn/attend.h"
#include "src/nn/product.h"

/* The fields in capitals are the kernels' constants of those names, so that the sizes in
 * kernels/tiling.h can be worked out for a `tiling` in scope. */
typedef struct nn_tiling {
    uint32_t TILE_ROWS, TILE_COLUMNS, TILES_DOWN, TILES_ACROSS, PIPELINE, RUN;
    uint32_t TEAMS_DOWN, TEAMS_ACROSS, DEPTH; /* of a product */
    uint32_t TEAMS, HOLDS, SLICES;            /* of attention */
    /* These follow from the job and the device. */
    uint32_t HALVES, ALIKE, PACK, LEFT_BY_DEPTH, RIGHT_BY_DEPTH, PASS, HEAD;
    uint32_t threads;
    uint32_t parts;   /* into which a product's depth is split */
    bool specialised; /* a product is worth a kernel built for its own last steps */
} nn_tiling;

/* NVIDIA's limits.registers. Some blocks were chosen to use them all, and spill with any fewer. */
enum { NN_MOST_REGISTERS = 255 };

#define GIVEN(name) (tiling.name)
#include "src/nn/kernels/tiling.h"

#define NN_PLAIN_TILE(rows, columns, run)                                                          \
    .TILE_ROWS = (rows), .TILE_COLUMNS = (columns), .RUN = (run)

/* Drivers keep a few bytes of shared memory for themselves. */
#define NN_FITS(units, limits)                                                                     \
    (tiling.threads <= (limits)->threads && 16 * (units) < (limits)->shared_bytes)

/* Initialises the constants of kernels/tiles.inc in a launch. */
#define NN_TILE_CONSTANTS                                                                          \
    .HALVES = tiling.HALVES, .TILE_ROWS = tiling.TILE_ROWS, .TILE_COLUMNS = tiling.TILE_COLUMNS,   \
    .TILES_DOWN = tiling.TILES_DOWN, .TILES_ACROSS = tiling.TILES_ACROSS, .PACK = tiling.PACK,     \
    .ALIKE = tiling.ALIKE, .RUN = tiling.RUN, .PIPELINE = tiling.PIPELINE

/* Fills in HALVES, PACK and `threads`, and the size of a tile where the hardware decides it. */
nn_tiling segue_nn_fit_tiles(nn_tiling tiling, const segue_limits *limits, bool half,
                             uint32_t teams);

/* The same for all that follows from the job, but for `parts` and `specialised`. SLICES need only
 * be not 0 for a head to be sliced. */
nn_tiling segue_nn_fit_product(nn_tiling tiling, const segue_limits *limits,
                               const nn_product *product);
nn_tiling segue_nn_fit_attention(nn_tiling tiling, const segue_limits *limits, bool half,
                                 uint32_t head_width, uint32_t pass);

nn_tiling segue_nn_tile_product(const segue_device_info *device, const nn_product *product);

/* `threads` is 0 if nothing fits the device. */
nn_tiling segue_nn_tile_attention(const segue_device_info *device, const nn_attention *attention,
                                  uint32_t pass);

/* The grid for as many of `groups` workgroups, of `flops` each, as one launch should have. */
segue_grid segue_nn_tiled_grid(const segue_work *work, nn_tiling tiling, uint64_t groups,
                               double flops);

#endif
