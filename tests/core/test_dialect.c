#include "support.h"

#include "matrix_product.kernel.h"
#include "swap_lanes.kernel.h"

#include <math.h>

enum { ROWS = 37, DEPTH = 52, COLUMNS = 44, LEAD = 4 };

/* A tensor of irregular values, from element LEAD on: aligned for LOAD4, and no further. */
static segue_span upload_matrix(segue_context *context, float *values, int count)
{
    for (int index = 0; index < count; index++)
        values[index] = sinf((float)(index * index % 1009 + count));
    segue_tensor *whole;
    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(LEAD + count), NULL, &whole));
    segue_tensor *view = view_of(whole, LEAD, count);
    OK(segue_tensor_write(view, values, (size_t)count * sizeof *values));
    return segue_tensor_span(view);
}

static void expect_product(segue_context *context, uint32_t tile)
{
    static float left[ROWS * DEPTH], right[DEPTH * COLUMNS], product[ROWS * COLUMNS];
    segue_tensor *result;
    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS, COLUMNS), NULL, &result));
    matrix_product_launch launch = {
        .left = upload_matrix(context, left, ROWS * DEPTH),
        .right = upload_matrix(context, right, DEPTH * COLUMNS),
        .product = segue_tensor_span(result),
        .rows = ROWS,
        .columns = COLUMNS,
        .depth = DEPTH,
        .scale = -0.5f,
        .TILE = tile,
    };
    segue_grid grid = {.threads = tile * tile / 4,
                       .groups = {(COLUMNS + tile - 1) / tile, (ROWS + tile - 1) / tile}};
    segue_work work = segue_work_begin(context);
    launch_matrix_product(&work, grid, &launch);
    OK(segue_work_end(&work));
    OK(segue_tensor_read(result, product, sizeof product));

    for (int entry = 0; entry < ROWS * COLUMNS; entry++) {
        double exact = 0;
        for (int inner = 0; inner < DEPTH; inner++)
            exact += -0.5 * left[entry / COLUMNS * DEPTH + inner] *
                     right[inner * COLUMNS + entry % COLUMNS];
        if (!(fabs(product[entry] - exact) < 1e-5))
            cr_assert_fail("%s, tile %u: entry %d is %.8g, not %.8g", device_id(context), tile,
                           entry, product[entry], exact);
    }
}

LIMITED_DEVICE_TEST(dialect, a_tiled_matrix_product_matches_float64, FLOOR_LIMITS)
{
    expect_product(context, 8);
    expect_product(context, 16);
    cr_expect_eq(segue_context_usage(context).kernels_built, 2);
}

static void expect_shuffles(segue_context *context)
{
    enum { THREADS = 128 };
    float seen[THREADS][2];
    segue_tensor *tensor;
    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(THREADS, 2), NULL, &tensor));
    segue_work work = segue_work_begin(context);
    launch_swap_lanes(&work, (segue_grid){.threads = THREADS, .groups = {1}},
                      &(swap_lanes_launch){segue_tensor_span(tensor)});
    OK(segue_work_end(&work));
    OK(segue_tensor_read(tensor, seen, sizeof seen));
    uint32_t last_lane = work.device->limits.subgroup_size - 1;
    for (uint32_t thread = 0; thread < THREADS; thread++)
        cr_assert(seen[thread][0] == (float)(thread & ~last_lane) &&
                      seen[thread][1] == (float)(thread ^ last_lane),
                  "%s: thread %u saw %g and %g", device_id(context), thread, seen[thread][0],
                  seen[thread][1]);
}

DEVICE_TEST(dialect, subgroups_have_the_stated_size)
{
    expect_shuffles(context);
}

LIMITED_DEVICE_TEST(dialect, subgroups_can_be_turned_off, .subgroup_size = 1)
{
    expect_shuffles(context);
}
