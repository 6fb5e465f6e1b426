/* Choosing the blocks of a matrix product, and into how many parts its depth is split. */
#include "src/core/sizes.h"
#include "src/nn/tiling.h"

#include <math.h>

enum {
    MAX_PARTS = 256, /* that are tried for speed */
    SPECIALISED_FLOPS = 1 << 26,
    BRIEF_NANOSECONDS = 100000,
    IDLE_NANOSECONDS = 800, /* for which a workgroup without live rows holds its place */
};

typedef struct candidate {
    nn_tiling tiling;
    double rate;       /* flops a nanosecond of a busy compute unit */
    double latency;    /* nanoseconds for a step, if the unit has nothing else to do */
    uint32_t resident; /* workgroups that a unit runs at once */
    bool greedy;       /* only where a thread has NN_MOST_REGISTERS */
} candidate;

#define BLOCK(teams_down, teams_across, down, across, depth, pipeline)                             \
    .TEAMS_DOWN = (teams_down), .TEAMS_ACROSS = (teams_across), .TILES_DOWN = (down),              \
    .TILES_ACROSS = (across), .DEPTH = (depth), .PIPELINE = PIPELINE_##pipeline

/* The figures here and in `nanoseconds` come from timings of about 40 shapes on an H100. The last
 * of each list fits every device, and its figures only keep it from being chosen elsewhere. */
static const candidate PLAIN[] = {
    {{BLOCK(4, 2, 2, 2, 32, AHEAD), NN_PLAIN_TILE(16, 32, 8)}, 353, 1000, 1, false},
    {{BLOCK(4, 2, 2, 2, 16, AHEAD), NN_PLAIN_TILE(16, 32, 4)}, 350, 500, 1, false},
    {{BLOCK(4, 1, 2, 2, 16, TWICE), NN_PLAIN_TILE(16, 32, 4)}, 345, 610, 2, false},
    {{BLOCK(2, 1, 2, 2, 16, TWICE), NN_PLAIN_TILE(16, 32, 4)}, 335, 780, 4, false},
    {{BLOCK(2, 2, 1, 1, 32, TWICE), NN_PLAIN_TILE(16, 32, 4)}, 260, 590, 6, false},
    {{BLOCK(2, 2, 1, 1, 16, AHEAD), NN_PLAIN_TILE(16, 32, 4)}, 200, 590, 6, false},
};
static const candidate TENSOR[] = {
    {{BLOCK(2, 2, 4, 4, 64, AHEAD)}, 2580, 550, 2, true},
    {{BLOCK(2, 4, 4, 3, 64, AHEAD)}, 2680, 600, 1, false},
    {{BLOCK(2, 2, 4, 2, 64, AHEAD)}, 2150, 430, 3, false},
    {{BLOCK(2, 2, 2, 2, 64, TWICE)}, 1680, 240, 4, false},
    {{BLOCK(2, 2, 1, 1, 128, TWICE)}, 690, 360, 5, false},
    {{BLOCK(2, 1, 2, 2, 32, AHEAD)}, 500, 400, 4, false},
};

/* Drivers that run threads on a CPU build small kernels much sooner, and run them no slower. */
static nn_tiling for_cpu(const segue_limits *limits, bool half)
{
    if (half)
        return (nn_tiling){BLOCK(2, 1, 2, 2, 32, AHEAD)};
    if (limits->vector_width == 1)
        return (nn_tiling){BLOCK(2, 2, 2, 1, 16, NONE), NN_PLAIN_TILE(8, 16, 1)};
    uint32_t down = limits->vector_width == 16 ? 4 : 2, across = 64 / limits->vector_width;
    uint32_t depth = limits->shared_bytes < 32768 ? 16 : 64;
    return (nn_tiling){BLOCK(16 / down, across, down, 1, depth, NONE), .RUN = 1};
}

/* No part may be left without a step. */
static uint32_t possible_parts(nn_tiling tiling, uint32_t depth, uint64_t wanted)
{
    uint64_t steps = most(divide_up(depth, tiling.DEPTH), 1);
    return (uint32_t)divide_up(steps, divide_up(steps, wanted));
}

static uint32_t expected_rows(const nn_product *product)
{
    return product->live.last_extent.bytes ? product->live.expected_rows : product->rows;
}

static double nanoseconds(candidate choice, const nn_product *product, uint32_t units)
{
    nn_tiling tiling = choice.tiling;
    uint32_t rows = expected_rows(product);
    uint64_t across = divide_up(nn_product_sums(product), PRODUCT_COLUMNS);
    uint64_t blocks = divide_up(rows, PRODUCT_ROWS) * across;
    uint64_t idle_groups =
        (divide_up(product->rows, PRODUCT_ROWS) * across - blocks) * tiling.parts;
    double idling = (double)idle_groups * IDLE_NANOSECONDS / units / choice.resident;
    uint64_t each_unit = divide_up(blocks * tiling.parts, units);
    double busy =
        2.0 * (double)each_unit * PRODUCT_ROWS * PRODUCT_COLUMNS * tiling.DEPTH / choice.rate;
    double waiting = (double)divide_up(each_unit, choice.resident) * choice.latency;
    /* Starting and finishing a block costs as much as this much more depth. */
    double steps = (tiling.HALVES ? 174.0 : 45.0) / tiling.DEPTH +
                   (double)divide_up(divide_up(product->depth, tiling.DEPTH), tiling.parts);
    double adding_parts =
        3700 + 25 * tiling.parts +
        0.14 * ((double)rows * tiling.parts + (product->rows - rows)) * product->columns / units;
    double fetching_code = 300.0 * tiling.RUN * tiling.TILES_DOWN * tiling.TILES_ACROSS;
    return fetching_code + idling + steps * hypot(busy, waiting) +
           (tiling.parts > 1 ? adding_parts : 0);
}

nn_tiling segue_nn_tile_product(const segue_device_info *device, const nn_product *product)
{
    const segue_limits *limits = &device->limits;
    bool on_cpu = device->kind == SEGUE_DEVICE_CPU;
    const candidate *list = product->half ? TENSOR : PLAIN;
    size_t count = product->half ? COUNT_OF(TENSOR) : COUNT_OF(PLAIN);
    candidate only = {for_cpu(limits, product->half), 50, 0, 1, false};
    if (on_cpu && (limits->vector_width > 1 || limits->subgroup_size > 1)) {
        list = &only;
        count = 1;
    }
    uint64_t fewest = most(divide_up(product->depth, NN_MAX_PART_DEPTH), 1);
    uint64_t room = limits->binding_bytes / sizeof(float) / product->rows / product->columns;
    uint64_t most_parts = product->gated ? 1 : between(room, fewest, MAX_PARTS);

    nn_tiling best = {0};
    double best_time = INFINITY;
    for (size_t index = 0; index < count; index++) {
        candidate choice = list[index];
        nn_tiling tiling = segue_nn_fit_product(choice.tiling, limits, product);
        choice.tiling = tiling;
        bool splits_pairs = product->gated && TEAM_COLUMNS % (2 * UNIT) != 0;
        bool spills = choice.greedy && limits->registers < NN_MOST_REGISTERS;
        if (index + 1 < count && (splits_pairs || spills || !NN_FITS(PRODUCT_UNITS, limits)))
            continue;
        for (uint64_t parts = fewest; parts <= most_parts; parts += 1 + parts / 16) {
            choice.tiling.parts = possible_parts(choice.tiling, product->depth, parts);
            double time = nanoseconds(choice, product, limits->compute_units);
            if (time < best_time) {
                best = choice.tiling;
                best_time = time;
            }
        }
    }
    /* Brief products come many at a time, and do better if all their code stays in the cache. */
    if (best_time < BRIEF_NANOSECONDS)
        best.RUN = (uint32_t)least(best.RUN, 2);
    const double flops = 2.0 * expected_rows(product) * product->columns * product->depth;
    best.specialised = product->gated || (!on_cpu && flops >= SPECIALISED_FLOPS);
    return best;
}
