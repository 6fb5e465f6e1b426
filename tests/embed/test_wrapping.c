/* What holds for an application of either API. */
#include "application.h"
#include "tests/core/spy.h"

#include <stdlib.h>

TestSuite(wrapping, .timeout = 120);

APPLICATION_TEST(wrapping, works_in_place_at_odd_offsets)
{
    segue_tensor *from = wrap_words(app, 3, 101), *to = wrap_words(app, WORDS - 101, 101);
    OK(add_one(to, from));
    OK(segue_wait(context));
    expect_changed(app, WORDS - 101, 101, 4, 1);
    cr_expect_eq(segue_context_usage(context).bytes_reserved, 0);

    write_ramp(view_of(to, 0, 101), 50);
    expect_words(to, 50, 1);
    expect_changed(app, WORDS - 101, 101, 50, 1);
}

APPLICATION_TEST(wrapping, a_shared_queue_keeps_the_order_of_submission)
{
    segue_tensor *from = wrap_words(app, 0, 100), *to = wrap_words(app, 300, 100);
    app->fill(app, 0, 100, 7);
    OK(add_one(to, from));
    OK(segue_submit(context));
    app->fill(app, 0, 100, 9);
    app->finish(app);
    int32_t words[WORDS];
    app->read(app, words);
    cr_expect(words[99] == 9 && words[300] == 8 && words[399] == 8);
}

APPLICATION_TEST(wrapping, work_waits_for_the_application_while_the_host_goes_on)
{
    segue_tensor *from = wrap_words(app, 0, 100), *to = wrap_words(app, 500, 100);
    OK(add_one(to, from)); /* a driver may wait for its queue when it loads a kernel */
    OK(segue_wait(context));
    spy *seen = spy_on(context);
    for (int round = 0; round < 3; round++) {
        app->write(app, (int32_t[WORDS]){0});
        OK(app->hold(app));
        OK(add_one(to, from));
        OK(app->signal(app));
        cr_assert_not(app->is_signalled(app, 0.02));
        write_indices(app);
        app->release(app);
        cr_assert(app->is_signalled(app, 60));
        expect_changed(app, 500, 100, 1, 1);
    }
    cr_expect_eq(seen->waits, 0);
    cr_expect_eq(seen->submits, 3);
}

APPLICATION_TEST(wrapping, tensors_that_share_bytes_get_barriers_and_others_do_not)
{
    segue_tensor *source = ramp(context, 100, 0), *sink = zeros(context, 100);
    segue_tensor *written = wrap_words(app, 0, 100), *apart = wrap_words(app, 512, 100);
    segue_tensor *sharing = wrap_words(app, 99, 100);
    spy *seen = spy_on(context);
    OK(add_one(written, source));
    OK(add_one(apart, source));
    cr_expect_eq(seen->barriers, 0);
    OK(add_one(sink, sharing));
    cr_expect_eq(seen->barriers, 1);
    expect_words(view_of(sink, 0, 1), 101, 0);
}

APPLICATION_TEST(wrapping, hazards_outlive_the_tensors)
{
    segue_tensor *source = ramp(context, 100, 5), *sink = zeros(context, 100);
    spy *seen = spy_on(context);
    segue_tensor *first = wrap_words(app, 0, 100);
    OK(add_one(first, source));
    segue_tensor_destroy(first);
    /* These take the freed addresses, by which hazards are known. */
    void *others[64];
    for (size_t index = 0; index < 64; index++)
        others[index] = malloc(16 + 16 * (index % 8));
    OK(add_one(sink, wrap_words(app, 0, 100)));
    cr_expect_eq(seen->barriers, 1);
    expect_words(sink, 7, 1);
    for (size_t index = 0; index < 64; index++)
        free(others[index]);
}

APPLICATION_TEST(wrapping, a_recording_outlives_its_wrapped_tensors)
{
    segue_tensor *tensor = wrap_words(app, 10, 20);
    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));
    segue_tensor_destroy(tensor);
    for (int replay = 0; replay < 3; replay++)
        OK(segue_recording_replay(recording));
    segue_recording_destroy(recording);
    OK(segue_wait(context));
    expect_changed(app, 10, 20, 16, 1);
}

static segue_tensor *wrap_floats(application *app, size_t first, segue_shape shape)
{
    segue_tensor *tensor;
    require_ok(app->context, app->wrap(app, 4 * first, SEGUE_FLOAT32, shape, &tensor));
    return tensor;
}

APPLICATION_TEST(wrapping, an_output_may_not_overlap_an_input_of_the_same_buffer)
{
    segue_semicrf model = {.emission = wrap_floats(app, 0, SEGUE_SHAPE(1, 10, 2)),
                           .duration = wrap_floats(app, 100, SEGUE_SHAPE(1, 2)),
                           .transition = wrap_floats(app, 200, SEGUE_SHAPE(2, 2))};
    FAILS(segue_semicrf_logz(context, &model, wrap_floats(app, 19, SEGUE_SHAPE(1))),
          SEGUE_BAD_ARGUMENT, "overlaps");
}

APPLICATION_TEST(wrapping, bad_values_are_reported_by_the_next_wait)
{
    OK(check_range(wrap_words(app, 90, 20), "words"));
    OK(app->signal(app));
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, "words[11] is above 100");
}

APPLICATION_TEST(wrapping, refuses_what_does_not_fit)
{
    segue_tensor *tensor = wrap_words(app, WORDS, 0);
    cr_expect_eq(segue_tensor_bytes(tensor), 0);
    const segue_shape two = SEGUE_SHAPE(2);
    FAILS(app->wrap(app, 2, SEGUE_INT32, two, &tensor), SEGUE_BAD_ARGUMENT, "multiple of 4");
    cr_expect_null(tensor);
    FAILS(app->wrap(app, 4, SEGUE_FLOAT64, two, &tensor), SEGUE_BAD_ARGUMENT, "multiple of 8");
    FAILS(app->wrap(app, 4 * WORDS - 4, SEGUE_INT32, two, &tensor), SEGUE_BAD_ARGUMENT,
          "8 bytes at offset 4092 does not fit");
    FAILS(app->wrap(app, SIZE_MAX - 3, SEGUE_INT32, two, &tensor), SEGUE_BAD_ARGUMENT, "not fit");
    FAILS(app->wrap(app, 0, SEGUE_INT32, SEGUE_SHAPE(-1), &tensor), SEGUE_BAD_ARGUMENT, "negative");
    FAILS(app->wrap(app, 0, (segue_dtype)9, two, &tensor), SEGUE_BAD_ARGUMENT, "dtype is 9");
    FAILS(app->wrap(app, 0, SEGUE_INT32, two, NULL), SEGUE_BAD_ARGUMENT, "tensor is NULL");

    OK(segue_recording_begin(context));
    FAILS(app->signal(app), SEGUE_BAD_ARGUMENT, "while recording");
    FAILS(segue_submit(context), SEGUE_BAD_ARGUMENT, "while recording");
}

DEVICE_TEST(wrapping, needs_a_context_on_the_applications_device)
{
    segue_tensor *tensor;
    cl_event event;
    const char *vulkan = "from segue_vulkan_context_create";
    const char *opencl = "from segue_opencl_context_create";
    FAILS(segue_vulkan_wrap(context, NULL, 0, SEGUE_INT32, SEGUE_SHAPE(1), &tensor),
          SEGUE_BAD_ARGUMENT, vulkan);
    FAILS(segue_vulkan_wait(context, NULL, 1), SEGUE_BAD_ARGUMENT, vulkan);
    FAILS(segue_opencl_wrap(context, NULL, 0, SEGUE_INT32, SEGUE_SHAPE(1), &tensor),
          SEGUE_BAD_ARGUMENT, opencl);
    FAILS(segue_opencl_signal(context, &event), SEGUE_BAD_ARGUMENT, opencl);
    cr_expect_eq(segue_vulkan_signal(NULL, NULL, 1), SEGUE_BAD_ARGUMENT);
    cr_expect_eq(segue_opencl_wait(NULL, 0, NULL), SEGUE_BAD_ARGUMENT);
}
