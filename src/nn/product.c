#include "src/nn/product.h"

#include "nn_finish_product.kernel.h"
#include "nn_multiply.kernel.h"
#include "src/core/gemm.h"
#include "src/core/sizes.h"
#include "src/nn/kernels/finish.h"
#include "src/nn/tiling.h"

enum { FINISH_THREADS = 128, CPU_FINISH_TURNS = 1024 };

/* Initialises the part of a launch that kernels/finish.inc declares. */
#define FINISH_FIELDS(product, tiling)                                                             \
    NN_LIVE((product)->live), .bias = (product)->bias, .addend = (product)->to.addend,             \
                              .slopes = (product)->slopes, .full = (product)->to.full,             \
                              .halves = (product)->to.half, .rows = (product)->rows,               \
                              .columns = (product)->columns, .finish = finish_bits(product),       \
                              .activation = (product)->activation,                                 \
                              .FINISH = (tiling).specialised ? finish_bits(product) : FINISH_ANY

static uint32_t finish_bits(const nn_product *product)
{
    const nn_target *to = &product->to;
    uint32_t bits = product->activation;
    bits |= product->gated ? FINISH_GATED : 0;
    bits |= product->bias.bytes ? FINISH_BIAS : 0;
    bits |= to->addend.bytes ? FINISH_ADDEND : 0;
    bits |= to->full.bytes ? FINISH_FULL : 0;
    bits |= to->half.bytes ? FINISH_HALF : 0;
    if (product->slopes.bytes) {
        bits |= product->activation ? FINISH_WRITES_SLOPES : FINISH_READS_SLOPES;
        bits |= product->half ? FINISH_HALF_SLOPES : 0;
    }
    segue_span arrays[] = {product->bias, product->slopes, to->addend, to->full};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        bits |= nn_form(arrays[i], product->columns, false) == FORM_LOOSE ? FINISH_LOOSE : 0;
    return bits;
}

/* Each of the tiling's parts goes below the one before it in `to.full`. */
static void multiply(segue_work *work, const nn_product *product, nn_tiling tiling)
{
    uint32_t left_width = product->left_transposed ? product->rows : product->depth;
    uint32_t right_width = product->right_transposed ? product->depth : nn_product_sums(product);
    nn_multiply_launch launch = {
        NN_TILE_CONSTANTS,
        FINISH_FIELDS(product, tiling),
        .left_matrix = product->left,
        .right_matrix = product->right,
        .depth = product->depth,
        .part_steps = divide_up(divide_up(product->depth, tiling.DEPTH), tiling.parts),
        .left_pitch = nn_row_bytes(left_width, product->half) / 4,
        .right_pitch = nn_row_bytes(right_width, product->half) / 4,
        .LOOSE = nn_form(product->left, left_width, product->half) == FORM_LOOSE ||
                 nn_form(product->right, right_width, product->half) == FORM_LOOSE,
        .TEAMS_DOWN = tiling.TEAMS_DOWN,
        .TEAMS_ACROSS = tiling.TEAMS_ACROSS,
        .DEPTH = tiling.DEPTH,
        .LEFT_BY_DEPTH = tiling.LEFT_BY_DEPTH,
        .RIGHT_BY_DEPTH = tiling.RIGHT_BY_DEPTH,
    };
    uint64_t blocks = divide_up(product->rows, PRODUCT_ROWS) *
                      divide_up(nn_product_sums(product), PRODUCT_COLUMNS);
    double flops = 2.0 * PRODUCT_ROWS * PRODUCT_COLUMNS * (double)most(product->depth, 64);
    while (launch.first_block < blocks) {
        segue_grid grid = segue_nn_tiled_grid(work, tiling, blocks - launch.first_block, flops);
        grid.groups[1] = tiling.parts;
        launch_nn_multiply(work, grid, &launch);
        launch.first_block += grid.groups[0];
    }
}

static void finish(segue_work *work, const nn_product *product, nn_tiling tiling, segue_span parts)
{
    uint64_t quads = (uint64_t)product->rows * HALF_PITCH(product->columns) / 4;
    uint32_t threads = tiling.PACK > 1 ? 1 : FINISH_THREADS;
    uint64_t turns =
        most(divide_up(quads, threads * MAX_GROUPS), tiling.PACK > 1 ? CPU_FINISH_TURNS : 1);
    segue_grid grid = {.threads = threads,
                       .groups = {divide_up(quads, threads * turns)},
                       .bytes = parts.bytes + product->to.full.bytes + product->to.addend.bytes +
                                product->slopes.bytes};
    launch_nn_finish_product(work, grid,
                             &(nn_finish_product_launch){
                                 FINISH_FIELDS(product, tiling),
                                 .parts = parts,
                                 .part_count = tiling.parts,
                                 .turns = turns,
                                 .PACK = tiling.PACK,
                             });
}

/* Returns false if the backend's library is not to take it. */
static bool multiply_by_library(segue_work *work, const nn_product *product, nn_tiling tiling)
{
    segue_plain_product plain = {
        .rows = product->rows,
        .columns = product->columns,
        .depth = product->depth,
        .left = product->left,
        .right = product->right,
        .left_transposed = product->left_transposed,
        .right_transposed = product->right_transposed,
        .result = product->to.full,
    };
    if (product->half || product->live.last_extent.bytes || !segue_work_has_gemm(work, &plain))
        return false;
    bool bare = (finish_bits(product) & ~FINISH_LOOSE) == FINISH_FULL;
    uint64_t bytes = (uint64_t)product->rows * product->columns * sizeof(float);
    if (!bare)
        plain.result = segue_work_scratch(work, bytes, "the sums of a product");
    segue_work_gemm(work, &plain);
    tiling.parts = 1;
    if (!bare)
        finish(work, product, tiling, plain.result);
    return true;
}

void segue_nn_run_product(segue_work *work, const nn_product *product)
{
    if (product->rows == 0 || product->columns == 0)
        return;
    nn_tiling tiling = segue_nn_tile_product(work->device, product);
    if (multiply_by_library(work, product, tiling))
        return;
    if (tiling.parts == 1) {
        multiply(work, product, tiling);
        return;
    }
    uint64_t bytes = (uint64_t)tiling.parts * product->rows * product->columns * sizeof(float);
    nn_product bare = *product;
    bare.bias = bare.slopes = (segue_span){0};
    bare.activation = SEGUE_IDENTITY;
    bare.to = (nn_target){.full = segue_work_scratch(work, bytes, "the parts of a product")};
    multiply(work, &bare, tiling);
    finish(work, product, tiling, bare.to.full);
}
