/* Choosing the blocks of a pass of attention. */
#include "src/core/sizes.h"
#include "src/nn/tiling.h"

enum {
    FORWARD = 1 << PASS_FORWARD,
    QUERIES = 1 << PASS_QUERIES,
    KEYS = 1 << PASS_KEYS,
    BACKWARD = QUERIES | KEYS,
    ANY_PASS = FORWARD | BACKWARD,
    LONG = 8,    /* only for long sequences, with enough blocks to fill the device */
    NARROW = 16, /* only for heads that leave it enough registers */
    SHORT = 32,  /* only for sequences that would leave most of a larger block empty */
    GREEDY = 64, /* only where a thread has NN_MOST_REGISTERS */
    LONG_LENGTH = 512,
    NARROW_HEAD = 64,
};

typedef struct candidate {
    unsigned use; /* 0 after the last */
    nn_tiling tiling;
} candidate;

#define BLOCK(teams, down, across, pipeline)                                                       \
    .TEAMS = (teams), .TILES_DOWN = (down), .TILES_ACROSS = (across),                              \
    .PIPELINE = PIPELINE_##pipeline

/* The first that fits is taken. The order of the first two lists was measured on an H100. */
static const candidate TENSOR[] = {
    {ANY_PASS | NARROW | SHORT, {BLOCK(1, 2, 2, NONE), .HOLDS = 1}},
    {FORWARD | NARROW | LONG | GREEDY, {BLOCK(4, 2, 4, TWICE), .HOLDS = 1}},
    {QUERIES | NARROW | LONG | GREEDY, {BLOCK(4, 2, 2, TWICE), .HOLDS = 1}},
    {KEYS | NARROW | LONG | GREEDY, {BLOCK(4, 2, 1, TWICE), .HOLDS = 1}},
    {FORWARD | NARROW, {BLOCK(4, 1, 4, TWICE), .HOLDS = 1}},
    {KEYS | NARROW | GREEDY, {BLOCK(4, 1, 4, TWICE), .HOLDS = 1}},
    {ANY_PASS, {BLOCK(4, 1, 2, TWICE), .HOLDS = 1}},
    {ANY_PASS, {BLOCK(2, 1, 1, NONE), .HOLDS = 1}},
    {0},
};
static const candidate PLAIN[] = {
    {QUERIES | NARROW | LONG | GREEDY, {BLOCK(2, 1, 1, NONE), NN_PLAIN_TILE(32, 16, 4)}},
    {KEYS | NARROW | LONG | GREEDY, {BLOCK(2, 1, 1, NONE), NN_PLAIN_TILE(32, 16, 2)}},
    {FORWARD | NARROW, {BLOCK(4, 1, 1, AHEAD), NN_PLAIN_TILE(16, 32, 4)}},
    {BACKWARD | NARROW, {BLOCK(2, 1, 1, NONE), NN_PLAIN_TILE(16, 32, 2)}},
    {ANY_PASS | NARROW, {BLOCK(4, 1, 1, NONE), NN_PLAIN_TILE(16, 16, 2)}},
    {ANY_PASS | NARROW, {BLOCK(2, 1, 1, NONE), NN_PLAIN_TILE(16, 16, 2)}},
    {ANY_PASS, {BLOCK(2, 1, 1, NONE), NN_PLAIN_TILE(16, 16, 2), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(16, 16, 2), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(8, 16, 2), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(8, 8, 1), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(4, 4, 1), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(4, 4, 1)}},
    {0},
};
static const candidate CPU_VECTORS[] = {
    {ANY_PASS, {BLOCK(1, 4, 1, NONE), .RUN = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), .RUN = 1}},
    {0},
};
/* For drivers that run threads on a CPU, which are slow to build long kernels. */
static const candidate CPU_THREADS[] = {
    {ANY_PASS | NARROW, {BLOCK(4, 1, 1, NONE), NN_PLAIN_TILE(8, 16, 1)}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(8, 8, 1), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(4, 4, 1), .SLICES = 1}},
    {ANY_PASS, {BLOCK(1, 1, 1, NONE), NN_PLAIN_TILE(4, 4, 1)}},
    {0},
};
/* One team, since lavapipe takes a subgroup's barrier for the workgroup's. */
static const candidate CPU_TENSOR[] = {
    {ANY_PASS, {BLOCK(1, 2, 1, NONE), .HOLDS = 1}},
    {0},
};

static const candidate *list_for(const segue_device_info *device, bool half)
{
    if (device->kind != SEGUE_DEVICE_CPU)
        return half ? TENSOR : PLAIN;
    if (half)
        return CPU_TENSOR;
    return device->limits.vector_width > 1 ? CPU_VECTORS : CPU_THREADS;
}

static bool is_long(const nn_attention *attention, nn_tiling tiling, uint32_t units)
{
    const nn_attention_side *own =
        tiling.PASS == PASS_KEYS ? &attention->keys : &attention->queries;
    uint64_t blocks = (uint64_t)own->rows / OWN_ROWS * attention->heads;
    return least(attention->queries.rows, attention->keys.rows) >=
               (uint64_t)LONG_LENGTH * attention->sequences &&
           blocks >= 2 * units;
}

nn_tiling segue_nn_tile_attention(const segue_device_info *device, const nn_attention *attention,
                                  uint32_t pass)
{
    const segue_limits *limits = &device->limits;
    uint32_t width = attention->head_width;
    for (const candidate *choice = list_for(device, attention->half); choice->use; choice++) {
        nn_tiling tiling =
            segue_nn_fit_attention(choice->tiling, limits, attention->half, width, pass);
        bool suits = (choice->use & 1U << pass) &&
                     (choice->tiling.SLICES || tiling.HEAD <= round_up(width, 16)) &&
                     (!(choice->use & NARROW) || width <= NARROW_HEAD) &&
                     (!(choice->use & GREEDY) || limits->registers >= NN_MOST_REGISTERS) &&
                     (!(choice->use & SHORT) || nn_is_short(attention)) &&
                     (!(choice->use & LONG) || is_long(attention, tiling, limits->compute_units));
        if (suits && NN_FITS(ATTENTION_UNITS, limits))
            return tiling;
    }
    return (nn_tiling){0};
}

bool segue_nn_attends_in_half(const segue_device_info *device, uint32_t head_width)
{
    nn_attention attention = {.head_width = head_width, .half = true};
    return head_width % 8 == 0 && segue_nn_tile_attention(device, &attention, PASS_KEYS).threads;
}
