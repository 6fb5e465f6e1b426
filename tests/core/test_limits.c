#include "support.h"

#include "add_words.kernel.h"
#include "matrix_product.kernel.h"
#include "swap_lanes.kernel.h"

/* Adds no words, so any grid is safe. */
static segue_status launch_on(segue_context *context, segue_grid grid)
{
    segue_work work = segue_work_begin(context);
    launch_add_words(&work, grid, &(add_words_launch){.STEP = 1});
    return segue_work_end(&work);
}

DEVICE_TEST(limits, can_be_lowered_but_not_raised)
{
    segue_limits own = segue_context_device(context)->limits;
    segue_limits asked = {.threads = UINT32_MAX,
                          .shared_bytes = 16384,
                          .subgroup_size = own.subgroup_size - 1,
                          .vector_width = own.vector_width - 1,
                          .buffer_bytes = 5000};
    segue_context *lowered = open_sibling(context, (segue_context_params){.limits = asked});
    segue_limits limits = segue_context_device(lowered)->limits;
    cr_expect_eq(limits.threads, own.threads);
    cr_expect_eq(limits.shared_bytes, 16384);
    cr_expect_eq(limits.subgroup_size, 1);
    cr_expect_eq(limits.vector_width, 1);
    cr_expect_eq(limits.binding_bytes, 5000);
    cr_expect_eq(limits.memory_bytes, own.memory_bytes);

    segue_tensor *tensor;
    expect_words(ramp(lowered, 1250, 0), 0, 1);
    expect_failure(lowered,
                   segue_tensor_create(lowered, SEGUE_INT32, SEGUE_SHAPE(1251), NULL, &tensor),
                   SEGUE_PAST_LIMIT, "at most 5000");
    segue_context_destroy(lowered);
}

LIMITED_DEVICE_TEST(limits, bound_the_grid, .threads = ADD_THREADS)
{
    OK(launch_on(context, (segue_grid){.threads = ADD_THREADS, .groups = {1}}));
    FAILS(launch_on(context, (segue_grid){.threads = 65, .groups = {1}}), SEGUE_PAST_LIMIT,
          "65 threads");
    FAILS(launch_on(context, (segue_grid){.threads = 1, .groups = {1, 65536}}), SEGUE_PAST_LIMIT,
          "65536 workgroups on axis 1");
    OK(segue_wait(context));
}

LIMITED_DEVICE_TEST(limits, a_whole_binding_fits_at_any_offset, .binding_bytes = 1000)
{
    segue_tensor *tensor = ramp(context, 300, 0);
    OK(add_two(view_of(tensor, 3, 250)));
    FAILS(add_two(view_of(tensor, 0, 251)), SEGUE_PAST_LIMIT, "1004 bytes");
    expect_words(view_of(tensor, 3, 250), 5, 1);
}

LIMITED_DEVICE_TEST(limits, bound_shared_memory_where_the_driver_tells, .shared_bytes = 2047)
{
    segue_work work = segue_work_begin(context);
    launch_matrix_product(&work, (segue_grid){.threads = 64, .groups = {1}},
                          &(matrix_product_launch){.TILE = 16});
    if (is_opencl(context) && work.device->limits.subgroup_size == 1)
        FAILS(segue_work_end(&work), SEGUE_PAST_LIMIT, "bytes of shared memory");
    else
        OK(segue_work_end(&work));
}

DEVICE_TEST(limits, subgroups_must_be_full)
{
    segue_work work = segue_work_begin(context);
    segue_span seen = segue_work_scratch(&work, 8, "what one thread saw");
    launch_swap_lanes(&work, (segue_grid){.threads = 1, .groups = {1}}, &(swap_lanes_launch){seen});
    if (work.device->limits.subgroup_size > 1)
        FAILS(segue_work_end(&work), SEGUE_BAD_ARGUMENT, "do not fill subgroups");
    else
        OK(segue_work_end(&work));
}
