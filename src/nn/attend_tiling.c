/* Choosing the blocks of a pass of attention. */
#include "src/core/sizes.h"
#include "src/nn/tiling.h"

#define BLOCK(teams, down, across, pipeline)                                                       \
    .TEAMS = (teams), .TILES_DOWN = (down), .TILES_ACROSS = (across),                              \
    .PIPELINE = PIPELINE_##pipeline
#define PLAIN_TILE(rows, columns, run) .TILE_ROWS = (rows), .TILE_COLUMNS = (columns), .RUN = (run)

/* Each list goes from the fastest to the smallest. */
static const nn_tiling PLAIN[] = {
    {BLOCK(4, 1, 1, NONE), PLAIN_TILE(16, 32, 2)}, {BLOCK(2, 1, 1, NONE), PLAIN_TILE(16, 32, 2)},
    {BLOCK(2, 1, 1, NONE), PLAIN_TILE(16, 16, 2)}, {BLOCK(1, 1, 1, NONE), PLAIN_TILE(16, 16, 2)},
    {BLOCK(1, 1, 1, NONE), PLAIN_TILE(8, 8, 1)},   {BLOCK(1, 1, 1, NONE), PLAIN_TILE(4, 4, 1)},
};
static const nn_tiling TENSOR[] = {
    {BLOCK(4, 1, 4, TWICE), .HOLDS = 1},
    {BLOCK(4, 1, 2, AHEAD), .HOLDS = 1},
    {BLOCK(1, 2, 1, NONE), .HOLDS = 1},
};
static const nn_tiling VECTORS[] = {
    {BLOCK(1, 4, 1, NONE), .RUN = 1},
    {BLOCK(1, 1, 1, NONE), .RUN = 1},
};

static nn_tiling first_fit(const nn_tiling *list, size_t count, const segue_limits *limits,
                           bool half, uint32_t head_width, uint32_t pass)
{
    for (size_t index = 0; index < count; index++) {
        nn_tiling tiling = segue_nn_fit_attention(list[index], limits, half, head_width, pass);
        if (tiling.threads <= limits->threads && 16 * ATTENTION_UNITS < limits->shared_bytes)
            return tiling;
    }
    return (nn_tiling){0};
}

bool segue_nn_attends_in_half(const segue_device_info *device, uint32_t head_width)
{
    return head_width % 8 == 0 &&
           first_fit(TENSOR, COUNT_OF(TENSOR), &device->limits, true, head_width, PASS_KEYS)
               .threads;
}

nn_tiling segue_nn_tile_attention(const segue_device_info *device, const nn_attention *attention,
                                  uint32_t pass)
{
    const segue_limits *limits = &device->limits;
    const nn_tiling *list = attention->half ? TENSOR : limits->vector_width > 1 ? VECTORS : PLAIN;
    size_t count = attention->half            ? COUNT_OF(TENSOR)
                   : limits->vector_width > 1 ? COUNT_OF(VECTORS)
                                              : COUNT_OF(PLAIN);
    /* Lavapipe takes a subgroup's barrier for the workgroup's, so its teams must not part ways. */
    if (attention->half && device->kind == SEGUE_DEVICE_CPU) {
        list += count - 1;
        count = 1;
    }
    return first_fit(list, count, limits, attention->half, attention->head_width, pass);
}
