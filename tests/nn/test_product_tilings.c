/* Every block that a product can be given on the device, in every layout. The sizes that lead to
 * each are searched for, while pretending to fewer compute units and less shared memory. */
#include "harness.h"
#include "layers.h"
#include "src/core/sizes.h"
#include "src/nn/convert.h"
#include "src/nn/tiling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 10000, MAX_TRIALS = 128, LARGE_FLOPS = 1 << 26 };

/* The products of a linear layer: with bias, GELU and saved slopes; with slopes and an addend; and
 * with an addend alone. Each has another layout. The gated one is only for float16. */
enum { FORWARD, INPUT_GRADIENT, WEIGHT_GRADIENT, GATED, ROLES };

typedef struct trial {
    segue_device_info device;
    nn_product product;
    nn_tiling tiling;
    int role;
} trial;

typedef struct trials {
    trial list[MAX_TRIALS];
    size_t count;
} trials;

static double flops_of(const nn_product *product)
{
    return 2.0 * product->rows * product->columns * product->depth;
}

/* Products whose depth is split share their kernels' last steps, so one layout stands for all. */
static bool is_alike(const trial *a, const trial *b)
{
    bool split = a->tiling.parts > 1;
    return memcmp(&a->tiling, &b->tiling, offsetof(nn_tiling, TEAMS)) == 0 &&
           split == (b->tiling.parts > 1) && (split || a->role == b->role);
}

static void keep_if_cheapest(trials *found, const trial *next)
{
    size_t at = 0;
    while (at < found->count && !is_alike(&found->list[at], next))
        at++;
    cr_assert_lt(at, MAX_TRIALS);
    if (at == found->count || flops_of(&next->product) < flops_of(&found->list[at].product))
        found->list[at] = *next;
    found->count = most(found->count, at + 1);
}

static void search(trials *found, segue_device_info device, bool half)
{
    static const uint32_t sizes[] = {44, 76, 140, 220, 316, 412, 572, 764, 1020};
    static const uint32_t depths[] = {140, 332, 1020, 4100, 33004};
    size_t count = COUNT_OF(sizes);
    for (size_t i = 0; i < count * count * COUNT_OF(depths) * ROLES; i++) {
        trial next = {.device = device, .role = (int)(ROLES - 1 - i % ROLES)};
        next.product = (nn_product){
            .rows = sizes[i / ROLES % count] - (next.role == WEIGHT_GRADIENT ? 0 : 1),
            .columns = sizes[i / ROLES / count % count] - (next.role == GATED ? 4 : 0),
            .depth = depths[i / ROLES / count / count],
            .half = half,
            .left_transposed = next.role == WEIGHT_GRADIENT,
            .right_transposed = next.role == INPUT_GRADIENT,
            .gated = next.role == GATED,
        };
        if (next.product.gated && (!half || next.product.depth > NN_MAX_PART_DEPTH))
            continue;
        next.tiling = segue_nn_tile_product(&device, &next.product);
        double flops = flops_of(&next.product);
        bool split = next.tiling.parts > 1;
        if (flops < 64.0 * LARGE_FLOPS &&
            (split ? next.role == WEIGHT_GRADIENT : flops >= LARGE_FLOPS))
            keep_if_cheapest(found, &next);
    }
}

typedef struct matrix {
    uint32_t rows, width;
    bool half;
    float *values;
    segue_span span;
} matrix;

static segue_span take_floats(segue_work *work, const matrix *of)
{
    return segue_work_scratch(work, sizeof(float) * of->rows * of->width, "a test");
}

/* Multiples of 1/256 below 1, which float16 holds. The same numbers spoil an unwritten result. */
static matrix draw_matrix(segue_work *work, uint32_t rows, uint32_t width, bool half,
                          uint64_t *random)
{
    size_t count = (size_t)rows * width;
    matrix made = {rows, width, half, segue_work_host_scratch(work, count * sizeof(float)), {0}};
    require_ok(work->context, work->status);
    for (size_t i = 0; i < count; i++)
        made.values[i] = (float)random_between(random, -255, 255) / 256;
    segue_span full = made.span = take_floats(work, &made);
    segue_work_write(work, full, made.values);
    if (half) {
        made.span = segue_work_scratch(work, rows * nn_row_bytes(width, true), "a test");
        segue_nn_convert(work, &(nn_conversion){rows, width, full, .to.half = made.span});
    }
    return made;
}

static void read_matrix(segue_work *work, matrix *from)
{
    segue_span full = from->half ? take_floats(work, from) : from->span;
    if (from->half)
        segue_nn_convert(work, &(nn_conversion){from->rows, from->width, from->span,
                                                .from_is_half = true, .to.full = full});
    segue_work_read(work, from->values, full);
}

static double entry(const matrix *of, size_t row, size_t column, bool transposed)
{
    return of->values[transposed ? column * of->width + row : row * of->width + column];
}

typedef struct operands {
    matrix left, right, bias, addend, slopes, full, half;
} operands;

static double sum_at(const nn_product *product, const operands *of, size_t row, size_t column)
{
    double sum = 0;
    for (size_t i = 0; i < product->depth; i++)
        sum += entry(&of->left, row, i, product->left_transposed) *
               entry(&of->right, i, column, product->right_transposed);
    return sum;
}

static bool is_right_at(const trial *test, const operands *of, size_t row, size_t column)
{
    const nn_product *product = &test->product;
    double sum = sum_at(product, of, row, column);
    double tolerance = 2e-5 * sqrt(product->depth), step = 1e-6;
    if (product->gated) {
        const double other = sum_at(product, of, row, product->columns + column);
        tolerance *= 1 + fabs(sum) + fabs(other);
        sum = reference_activation(SEGUE_SILU, sum) * other;
    }
    double slope = entry(&of->slopes, row, column, false), expected_slope = slope;
    if (test->role == FORWARD) {
        sum += of->bias.values[column];
        expected_slope = (reference_activation(SEGUE_GELU, sum + step) -
                          reference_activation(SEGUE_GELU, sum - step)) /
                         (2 * step);
        sum = reference_activation(SEGUE_GELU, sum);
    }
    sum = sum * (test->role == INPUT_GRADIENT ? slope : 1) + entry(&of->addend, row, column, false);
    double rounding = product->half ? 1e-3 : 0;
    return fabs(entry(&of->full, row, column, false) - sum) <= tolerance &&
           fabs(slope - expected_slope) <= tolerance + rounding &&
           (!product->half ||
            fabs(entry(&of->half, row, column, false) - sum) <= tolerance + rounding * fabs(sum));
}

static void check(segue_context *context, const trial *test)
{
    segue_work work = segue_work_begin(context);
    work.device = &test->device;
    nn_product product = test->product;
    uint32_t rows = product.rows, columns = product.columns, depth = product.depth;
    bool half = product.half, left = product.left_transposed, right = product.right_transposed;
    uint64_t random = rows;
    operands of;
    of.left = draw_matrix(&work, left ? depth : rows, left ? rows : depth, half, &random);
    of.right = draw_matrix(&work, right ? columns : depth,
                           right ? depth : nn_product_sums(&product), half, &random);
    of.bias = draw_matrix(&work, 1, columns, false, &random);
    of.addend = draw_matrix(&work, rows, columns, false, &random);
    of.slopes = draw_matrix(&work, rows, columns, half, &random);
    of.full = draw_matrix(&work, rows, columns, false, &random);
    of.half = draw_matrix(&work, rows, columns, half, &random);

    product.left = of.left.span;
    product.right = of.right.span;
    product.to = (nn_target){of.addend.span, of.full.span, half ? of.half.span : (segue_span){0}};
    if (test->role == FORWARD || test->role == INPUT_GRADIENT)
        product.slopes = of.slopes.span;
    if (test->role == FORWARD) {
        product.bias = of.bias.span;
        product.activation = SEGUE_GELU;
    }
    segue_nn_run_product(&work, &product);
    read_matrix(&work, &of.slopes);
    read_matrix(&work, &of.full);
    read_matrix(&work, &of.half);
    require_ok(context, work.status);

    /* The first samples run along the last row and the last column. */
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t row = (size_t)random_between(&random, 0, rows - 1);
        size_t column = (size_t)random_between(&random, 0, columns - 1);
        if (i < rows + columns) {
            row = least(i, rows - 1);
            column = i < rows ? columns - 1 : i - rows;
        }
        if (!is_right_at(test, &of, row, column)) {
            nn_tiling tiling = test->tiling;
            cr_expect_fail("%s: %u x %u x %u in role %d, in %u parts and blocks of %u x %u x %u: "
                           "[%zu, %zu] is wrong",
                           device_id(context), rows, columns, depth, test->role, tiling.parts,
                           PRODUCT_ROWS, PRODUCT_COLUMNS, tiling.DEPTH, row, column);
            break;
        }
    }
    require_ok(context, segue_work_end(&work));
}

static void check_every_block(segue_context *sibling, bool half)
{
    static const uint32_t units[] = {1, 4, 16, 132, 1024};
    segue_context *context = open_sibling(sibling, (segue_context_params){.gemm = SEGUE_GEMM_OWN});
    trials found = {0};
    cr_assert(!half || segue_nn_tensor_cores(context) != NN_NO_TENSOR_CORES);
    for (size_t i = 0; i < 2 * COUNT_OF(units); i++) {
        segue_device_info device = *segue_context_device(context);
        device.limits.compute_units = units[i / 2];
        if (i % 2 && device.kind != SEGUE_DEVICE_CPU)
            device.limits.shared_bytes = 16384;
        search(&found, device, half);
    }
    cr_expect_gt(found.count, half ? ROLES : ROLES - 1);
    for (size_t i = 0; i < found.count; i++)
        check(context, &found.list[i]);
    segue_context_destroy(context);
}

DEVICE_TEST(slow_tilings, products_in_fp32)
{
    check_every_block(context, false);
}

DEVICE_TEST(tensor_cores, product_tilings)
{
    require_tensor_cores(context);
    check_every_block(context, true);
}
