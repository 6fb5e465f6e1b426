#include "src/nn/ops/column_sums.h"

#include "nn_column_sums.kernel.h"
#include "src/core/sizes.h"
#include "src/nn/grids.h"

enum { MAX_LAST_ROWS = 512, MIN_STRIPE_ROWS = 128, QUADS_ACROSS = 16 };

static void add_stripes(segue_work *work, nn_column_sums sums, uint32_t stripe_rows,
                        segue_span first, segue_span second)
{
    uint32_t threads = segue_nn_group_threads(work);
    /* A last pass has little to read, and is quicker in more workgroups. */
    uint32_t across =
        (uint32_t)least(threads, stripe_rows < sums.rows ? QUADS_ACROSS : QUADS_ACROSS / 4);
    uint64_t blocks = divide_up(sums.width, 4 * across), layers = divide_up(blocks, MAX_GROUPS);
    segue_grid grid = {
        .threads = threads,
        .groups = {(uint32_t)divide_up(blocks, layers), (uint32_t)divide_up(sums.rows, stripe_rows),
                   (uint32_t)layers * sums.count},
        .bytes = sums.matrices.bytes,
    };
    launch_nn_column_sums(work, grid,
                          &(nn_column_sums_launch){
                              .matrices = sums.matrices,
                              .first_sums = first,
                              .second_sums = second,
                              .count = sums.count,
                              .rows = sums.rows,
                              .width = sums.width,
                              .stripe_rows = stripe_rows,
                              .across = across,
                              .wanted = (first.bytes ? 1U : 0U) | (second.bytes ? 2U : 0U),
                              .FORM = nn_form(sums.matrices, sums.width, sums.half),
                          });
}

nn_column_sums segue_nn_start_column_sums(segue_work *work, const nn_node *node,
                                          nn_column_sums sums)
{
    if (sums.rows <= MAX_LAST_ROWS)
        return sums;
    uint32_t stripe_rows = (uint32_t)most(divide_up(sums.rows, MAX_LAST_ROWS), MIN_STRIPE_ROWS);
    uint32_t stripes = (uint32_t)divide_up(sums.rows, stripe_rows);
    uint64_t bytes = stripes * nn_row_bytes(sums.width, false);
    segue_span partial = segue_nn_lingering_scratch(work, node, sums.count * bytes);
    add_stripes(work, sums, stripe_rows, segue_span_slice(partial, 0, bytes),
                segue_span_slice(partial, bytes, bytes));
    return (nn_column_sums){partial, sums.count, stripes, sums.width, false};
}

void segue_nn_finish_column_sums(segue_work *work, nn_column_sums sums, segue_span first,
                                 segue_span second)
{
    add_stripes(work, sums, sums.rows, first, second);
}
