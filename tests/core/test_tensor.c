#include "support.h"

#include <string.h>

DEVICE_TEST(tensor, keeps_its_type_shape_and_contents)
{
    const double values[2][3] = {{1e300, -0.5, 3}, {4, 5e-300, 6}};
    double back[2][3] = {{0}};
    segue_tensor *tensor;
    OK(segue_tensor_create(context, SEGUE_FLOAT64, SEGUE_SHAPE(2, 3), values, &tensor));
    cr_expect_eq(segue_tensor_dtype(tensor), SEGUE_FLOAT64);
    cr_expect_str_eq(segue_shape_format(segue_tensor_shape(tensor)).text, "[2, 3]");
    OK(segue_tensor_read(tensor, back, sizeof back));
    cr_expect_arr_eq(back, values, sizeof values);
}

DEVICE_TEST(tensor, starts_as_zeros_in_reused_memory)
{
    segue_tensor *dirty = ramp(context, 1000, 7);
    struct segue_block *block = segue_tensor_span(dirty).block;
    segue_tensor_destroy(dirty);
    segue_tensor *fresh = zeros(context, 1000);
    cr_assert_eq(segue_tensor_span(fresh).block, block);
    expect_words(fresh, 0, 0);
}

DEVICE_TEST(tensor, may_be_empty)
{
    segue_tensor *empty = zeros(context, 0);
    OK(segue_tensor_write(empty, NULL, 0));
    OK(add_two(empty));
    OK(segue_tensor_read(view_of(empty, 0, 0), NULL, 0));
    cr_expect_eq(segue_context_usage(context).bytes_reserved, 0);
    cr_expect_eq(segue_context_usage(context).dispatches, 0);
}

DEVICE_TEST(tensor, may_be_larger_than_all_staging_memory)
{
    expect_words(ramp(context, 5000003, -9), -9, 1);
}

DEVICE_TEST(tensor, views_at_odd_offsets_touch_only_their_part)
{
    const int64_t offsets[] = {1, 2, 3, 5, 63, 65};
    for (size_t index = 0; index < sizeof offsets / sizeof *offsets; index++) {
        int64_t offset = offsets[index];
        segue_tensor *source = ramp(context, 300, 0), *target = zeros(context, 300);
        OK(add_one(view_of(target, offset, 101), view_of(view_of(source, 6, 200), offset, 101)));
        expect_words(view_of(target, 0, offset), 0, 0);
        expect_words(view_of(target, offset, 101), (int32_t)offset + 7, 1);
        expect_words(view_of(target, offset + 101, 199 - offset), 0, 0);
    }
}

DEVICE_TEST(tensor, a_view_keeps_its_memory)
{
    segue_tensor *base = ramp(context, 100, 0), *view = view_of(base, 10, 20);
    segue_tensor_destroy(base);
    segue_tensor_destroy(zeros(context, 100));
    OK(segue_context_trim(context));
    expect_words(view, 10, 1);
    segue_tensor_destroy(view);
    cr_expect_eq(segue_context_usage(context).bytes_in_use, 0);
}

DEVICE_TEST(tensor, bad_shapes_are_refused)
{
    segue_tensor *tensor = zeros(context, 1);
    FAILS(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(2, -1), NULL, &tensor),
          SEGUE_BAD_ARGUMENT, "[2, -1]");
    cr_expect_null(tensor);
    FAILS(segue_tensor_create(context, SEGUE_INT32, (segue_shape){.rank = 7}, NULL, &tensor),
          SEGUE_BAD_ARGUMENT, "rank 7");
    FAILS(segue_tensor_create(context, (segue_dtype)9, SEGUE_SHAPE(1), NULL, &tensor),
          SEGUE_BAD_ARGUMENT, "dtype is 9");
    FAILS(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(INT64_MAX, 3), NULL, &tensor),
          SEGUE_PAST_LIMIT, "overflows");
    FAILS(segue_tensor_create(context, SEGUE_FLOAT64, SEGUE_SHAPE(INT64_MAX), NULL, &tensor),
          SEGUE_PAST_LIMIT, "overflows");
    FAILS(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(1LL << 50), NULL, &tensor),
          SEGUE_PAST_LIMIT, "needs 4503599627370496 bytes");
}

DEVICE_TEST(tensor, bad_views_and_transfers_are_refused)
{
    segue_tensor *tensor = ramp(context, 4, 0), *view;
    int32_t words[5] = {0};
    FAILS(segue_tensor_view(tensor, 2, SEGUE_SHAPE(3), &view), SEGUE_BAD_ARGUMENT, "offset 2");
    FAILS(segue_tensor_view(tensor, -1, SEGUE_SHAPE(1), &view), SEGUE_BAD_ARGUMENT, "offset -1");
    FAILS(segue_tensor_view(tensor, INT64_MAX, SEGUE_SHAPE(2), &view), SEGUE_BAD_ARGUMENT, "fit");
    FAILS(segue_tensor_view(tensor, 0, SEGUE_SHAPE(1), NULL), SEGUE_BAD_ARGUMENT, "view is NULL");
    FAILS(segue_tensor_write(tensor, words, 20), SEGUE_BAD_ARGUMENT, "bytes is 20");
    FAILS(segue_tensor_read(tensor, words, 12), SEGUE_BAD_ARGUMENT, "bytes is 12");
    FAILS(segue_tensor_read(tensor, NULL, 16), SEGUE_BAD_ARGUMENT, "data is NULL");
    expect_words(tensor, 0, 1);
}

Test(tensor, null_handles_are_refused)
{
    segue_tensor *tensor;
    segue_recording *recording;
    const segue_status statuses[] = {
        segue_context_create(NULL, NULL, NULL),
        segue_list_devices(NULL, 0, NULL, NULL),
        segue_wait(NULL),
        segue_context_trim(NULL),
        segue_tensor_create(NULL, SEGUE_INT32, SEGUE_SHAPE(1), NULL, &tensor),
        segue_tensor_view(NULL, 0, SEGUE_SHAPE(1), &tensor),
        segue_tensor_write(NULL, "", 0),
        segue_tensor_read(NULL, NULL, 0),
        segue_recording_begin(NULL),
        segue_recording_end(NULL, &recording),
        segue_recording_replay(NULL),
    };
    for (size_t index = 0; index < sizeof statuses / sizeof *statuses; index++)
        cr_expect_eq(statuses[index], SEGUE_BAD_ARGUMENT, "call %zu", index);
    segue_tensor_destroy(NULL);
    segue_recording_destroy(NULL);
    segue_context_destroy(NULL);
}

Test(tensor, shapes_count_and_print_at_their_extremes)
{
    cr_expect_eq(segue_shape_elements((segue_shape){0}), 1);
    cr_expect_eq(segue_shape_elements(SEGUE_SHAPE(INT64_MAX, 2, 0)), 0);
    cr_expect_eq(segue_shape_elements(SEGUE_SHAPE(1LL << 32, 1LL << 31)), -1);
    cr_expect_eq(segue_shape_elements(SEGUE_SHAPE(0, -1)), -1);
    const int64_t longest = INT64_MIN;
    segue_shape shape = SEGUE_SHAPE(longest, longest, longest, longest, longest, longest);
    cr_expect_eq(strlen(segue_shape_format(shape).text), 6 * 20 + 5 * 2 + 2);
}
