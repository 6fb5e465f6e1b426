#include "support.h"

DEVICE_TEST(measure, gives_the_most_that_one_call_needs_and_runs_none)
{
    segue_tensor *large = ramp(context, 1000, 0), *small = ramp(context, 10, 0);
    segue_usage before = segue_context_usage(context);
    uint64_t bytes;
    OK(segue_measure_begin(context));
    OK(add_two(large));
    OK(add_two(small));
    OK(segue_measure_end(context, &bytes));
    cr_expect_eq(bytes, 4000);
    segue_usage after = segue_context_usage(context);
    cr_expect_arr_eq(&after, &before, sizeof before);
    expect_words(large, 0, 1);

    OK(segue_measure_begin(context));
    OK(add_two(small));
    OK(segue_measure_end(context, &bytes));
    cr_expect_eq(bytes, 40);

    OK(add_two(small));
    expect_words(small, 2, 1);
    cr_expect_eq(segue_context_usage(context).peak_working_bytes, bytes);
}

DEVICE_TEST(measure, leaves_new_tensors_their_zeros)
{
    segue_tensor_destroy(ramp(context, 1000, 7));
    OK(segue_measure_begin(context));
    segue_tensor *fresh = zeros(context, 1000);
    OK(segue_measure_end(context, NULL));
    expect_words(fresh, 0, 0);
}

DEVICE_TEST(measure, does_not_mix_with_recording)
{
    segue_recording *recording;
    OK(segue_recording_begin(context));
    FAILS(segue_measure_begin(context), SEGUE_BAD_ARGUMENT, "segue_measure_begin");
    OK(segue_recording_end(context, &recording));

    segue_tensor *tensor = ramp(context, 10, 0);
    OK(segue_recording_begin(context));
    OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));
    OK(segue_measure_begin(context));
    FAILS(segue_recording_replay(recording), SEGUE_BAD_ARGUMENT, "measur");
    FAILS(segue_recording_begin(context), SEGUE_BAD_ARGUMENT, "measur");
    OK(segue_measure_end(context, NULL));
    expect_words(tensor, 0, 1);
}

DEVICE_TEST(measure, must_begin_before_it_ends)
{
    FAILS(segue_measure_end(context, NULL), SEGUE_BAD_ARGUMENT, "without segue_measure_begin");
    cr_expect_eq(segue_measure_begin(NULL), SEGUE_BAD_ARGUMENT);
    cr_expect_eq(segue_measure_end(NULL, NULL), SEGUE_BAD_ARGUMENT);
}
