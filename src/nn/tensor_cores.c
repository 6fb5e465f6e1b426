/* Some drivers offer tensor cores that give wrong answers, so they are tried before they are used.
 */
#include "src/core/work.h"
#include "src/nn/product.h"

enum { SIZE = 48, ELEMENTS = SIZE * SIZE, LARGEST = 4 };

/* 0 to LARGEST as float16. All their sums here are exact. */
static const uint16_t HALVES[LARGEST + 1] = {0, 0x3c00, 0x4000, 0x4200, 0x4400};

/* Not symmetric, nor periodic in any size of tile. */
static int entry(int row, int column)
{
    return (row * row + 3 * column + row * column / 7) % (LARGEST + 1);
}

static bool is_square(const float *product)
{
    for (int at = 0; at < ELEMENTS; at++) {
        int sum = 0;
        for (int depth = 0; depth < SIZE; depth++)
            sum += entry(at / SIZE, depth) * entry(depth, at % SIZE);
        if (product[at] != (float)sum)
            return false;
    }
    return true;
}

static bool multiplies_rightly(segue_context *context)
{
    uint16_t matrix[ELEMENTS];
    float product[ELEMENTS];
    for (int at = 0; at < ELEMENTS; at++)
        matrix[at] = HALVES[entry(at / SIZE, at % SIZE)];
    segue_work work = segue_work_begin(context);
    segue_span operand = segue_work_scratch(&work, sizeof matrix, "a trial of the tensor cores");
    segue_span result = segue_work_scratch(&work, sizeof product, "a trial of the tensor cores");
    segue_work_write(&work, operand, matrix);
    segue_nn_run_product(&work, &(nn_product){.rows = SIZE,
                                              .columns = SIZE,
                                              .depth = SIZE,
                                              .half = true,
                                              .left = operand,
                                              .right = operand,
                                              .to.full = result});
    segue_work_read(&work, product, result);
    return segue_work_end(&work) == SEGUE_OK && is_square(product);
}

bool segue_nn_has_tensor_cores(segue_context *context)
{
    return segue_context_trust_tensor_cores(context, multiplies_rightly);
}
