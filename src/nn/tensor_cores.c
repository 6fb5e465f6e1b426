/* Some drivers offer tensor cores that give wrong answers, so they are tried before they are used.
 * The trial also finds whether sums can become operands where they are, which no API tells. */
#include "nn_try_tiles.kernel.h"
#include "src/nn/tiling.h"

enum { MAX_SIZE = 16, LARGEST = 4 };

/* 0 to LARGEST as float16. */
static const uint16_t AS_HALF[LARGEST + 1] = {0, 0x3c00, 0x4000, 0x4200, 0x4400};

/* Not symmetric, and no two rows or columns are the same. */
static uint32_t entry(uint32_t row, uint32_t column)
{
    return (row * row + 3 * column + row * column / 3 + row / 5 + column / 5) % (LARGEST + 1);
}

static float expected(uint32_t row, uint32_t column, uint32_t size)
{
    uint32_t total = column;
    for (uint32_t middle = 0; middle < size; middle++) {
        uint32_t sum = row;
        for (uint32_t depth = 0; depth < size; depth++)
            sum += entry(row, depth) * entry(middle, depth);
        total += sum * entry(middle, column);
    }
    return (float)total;
}

static nn_tensor_cores try_tiles(segue_context *context, bool alike)
{
    segue_work work = segue_work_begin(context);
    nn_tiling tiling = segue_nn_fit_tiles((nn_tiling){.TILES_DOWN = 1, .ALIKE = alike},
                                          &work.device->limits, true, 1);
    uint32_t size = tiling.TILE_COLUMNS;
    uint16_t square[MAX_SIZE * MAX_SIZE];
    float result[MAX_SIZE * MAX_SIZE];
    for (uint32_t at = 0; at < MAX_SIZE * MAX_SIZE; at++)
        square[at] = AS_HALF[entry(at / size, at % size)];
    nn_try_tiles_launch launch = {
        NN_TILE_CONSTANTS,
        .square = segue_work_scratch(&work, sizeof square, "a trial of the tensor cores"),
        .result = segue_work_scratch(&work, sizeof result, "a trial of the tensor cores"),
    };
    segue_work_write(&work, launch.square, square);
    launch_nn_try_tiles(&work, segue_nn_tiled_grid(&work, tiling, 1, 1), &launch);
    segue_work_read(&work, result, launch.result);
    if (segue_work_end(&work) == SEGUE_OUT_OF_MEMORY)
        return NN_NO_MEMORY_TO_TRY;
    bool right = work.status == SEGUE_OK;
    for (uint32_t at = 0; at < tiling.TILE_ROWS * size; at++)
        right = right && result[at] == expected(at / size, at % size, size);
    return !right ? NN_NO_TENSOR_CORES : alike ? NN_ALIKE_TILES : NN_UNLIKE_TILES;
}

static int try_tensor_cores(segue_context *context)
{
    nn_tensor_cores verdict = try_tiles(context, true);
    return verdict == NN_NO_TENSOR_CORES ? try_tiles(context, false) : verdict;
}

nn_tensor_cores segue_nn_tensor_cores(segue_context *context)
{
    return (nn_tensor_cores)segue_context_try_tensor_cores(context, try_tensor_cores);
}
