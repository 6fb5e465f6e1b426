#include "spy.h"
#include "support.h"

enum { MIB = 1 << 20, WORDS_IN_MIB = MIB / 4 };

DEVICE_TEST(pool, steady_state_allocates_and_builds_nothing)
{
    segue_tensor *tensors[] = {ramp(context, 10, 0), ramp(context, 30000, 0),
                               ramp(context, 50000, 0)};
    segue_usage first = {0};
    for (int round = 0; round < 4; round++) {
        for (int index = 0; index < 3; index++)
            OK(add_two(tensors[index]));
        segue_tensor_destroy(zeros(context, 777));
        if (round == 0)
            first = segue_context_usage(context);
    }
    segue_usage last = segue_context_usage(context);
    cr_expect_eq(last.allocations, first.allocations);
    cr_expect_eq(last.bytes_in_use, first.bytes_in_use);
    cr_expect_eq(last.kernels_built, 1);
    cr_expect_eq(last.dispatches, 24);
    cr_expect_eq(last.peak_working_bytes, 200000);
    for (int index = 0; index < 3; index++)
        expect_words(tensors[index], 8, 1);
}

DEVICE_TEST(pool, thousands_of_tensors_share_few_allocations)
{
    enum { COUNT = 5000 };
    static segue_tensor *tensors[COUNT];
    for (int index = 0; index < COUNT; index++)
        tensors[index] = ramp(context, 1 + index % 3 * 1000, index);
    cr_expect_lt(segue_context_usage(context).allocations, 100);
    for (int index = 0; index < COUNT; index += 97)
        expect_words(tensors[index], index, 1);
    for (int index = 0; index < COUNT; index++)
        segue_tensor_destroy(tensors[index]);
    OK(segue_context_trim(context));
    cr_expect_eq(segue_context_usage(context).bytes_reserved, 0);
}

DEVICE_TEST(pool, rounding_wastes_at_most_a_sixteenth)
{
    for (uint64_t words = 20001; words < 2000000; words = words * 3 / 2) {
        segue_tensor *tensor = zeros(context, (int64_t)words);
        uint64_t reserved = segue_context_usage(context).bytes_reserved;
        cr_expect(reserved >= 4 * words && reserved <= 4 * words * 17 / 16);
        segue_tensor_destroy(tensor);
        OK(segue_context_trim(context));
    }
}

LIMITED_DEVICE_TEST(pool, free_memory_is_given_up_before_failing, .memory_bytes = 4 * MIB + 4)
{
    segue_tensor *kept = ramp(context, WORDS_IN_MIB, 5), *passing = zeros(context, WORDS_IN_MIB);
    OK(add_one(passing, kept));
    OK(add_one(kept, passing));
    segue_tensor_destroy(passing);
    /* Fits only without the free block, and without rounding. */
    expect_words(ramp(context, 3 * WORDS_IN_MIB + 1, 0), 0, 1);
    expect_words(kept, 7, 1);
    cr_expect_str_empty(segue_context_error(context));
}

LIMITED_DEVICE_TEST(pool, running_out_names_the_purpose_and_sizes, .memory_bytes = 3 * MIB)
{
    segue_tensor *tensor = ramp(context, 2 * WORDS_IN_MIB, 0), *second;
    FAILS(add_two(tensor), SEGUE_OUT_OF_MEMORY,
          "the first sum: it needs 2097152 bytes, with 2097152 of 3145728 in use");
    FAILS(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(2, WORDS_IN_MIB), NULL, &second),
          SEGUE_OUT_OF_MEMORY, "a tensor of shape [2, 262144]");
    OK(add_two(view_of(tensor, 0, 10)));
    expect_words(view_of(tensor, 0, 10), 2, 1);
}

DEVICE_TEST(pool, a_refusal_by_the_driver_is_retried_once)
{
    spy *seen = spy_on(context);
    seen->allocations_to_refuse = 1;
    expect_words(ramp(context, 100, 0), 0, 1);
    seen->allocations_to_refuse = 2;
    segue_tensor *tensor;
    FAILS(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(9000), NULL, &tensor),
          SEGUE_OUT_OF_MEMORY, "the spy has no room");
}
