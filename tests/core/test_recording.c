#include "spy.h"
#include "support.h"

static segue_recording *record_add_two(segue_tensor *tensor, int calls)
{
    segue_context *context = segue_tensor_context(tensor);
    segue_recording *recording;
    OK(segue_recording_begin(context));
    for (int call = 0; call < calls; call++)
        OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));
    return recording;
}

DEVICE_TEST(recording, runs_only_when_replayed_and_sees_new_contents)
{
    segue_tensor *tensor = ramp(context, 100, 0);
    segue_recording *recording = record_add_two(tensor, 2);
    expect_words(tensor, 0, 1);
    cr_expect_eq(segue_context_usage(context).dispatches, 0);

    spy *seen = spy_on(context);
    write_ramp(tensor, 1000);
    OK(segue_recording_replay(recording));
    OK(add_two(tensor));
    OK(segue_recording_replay(recording));
    OK(segue_recording_replay(recording));
    expect_words(tensor, 1014, 1);
    cr_expect_eq(segue_context_usage(context).dispatches, 14);
    cr_expect_eq(seen->submits + seen->waits, 1);
}

DEVICE_TEST(recording, has_barriers_between_it_and_other_work)
{
    segue_tensor *tensor = zeros(context, 10);
    segue_recording *recording = record_add_two(tensor, 1);
    spy *seen = spy_on(context);
    OK(segue_recording_replay(recording));
    cr_expect_eq(seen->barriers, 0);
    OK(add_one(tensor, tensor));
    cr_expect_eq(seen->barriers, 1);
    OK(segue_recording_replay(recording));
    OK(segue_recording_replay(recording));
    cr_expect_eq(seen->barriers, 3);
    expect_words(tensor, 7, 0);
}

DEVICE_TEST(recording, may_be_empty_or_span_many_submissions)
{
    segue_tensor *tensor = zeros(context, 3);
    segue_recording *empty = record_add_two(tensor, 0), *large = record_add_two(tensor, 700);
    spy *seen = spy_on(context);
    for (int round = 0; round < 4; round++) {
        OK(segue_recording_replay(empty));
        OK(segue_recording_replay(large));
    }
    cr_expect_geq(seen->submits, 4 * 1400 / SEGUE_MAX_COMMANDS);
    expect_words(tensor, 4 * 1400, 0);
}

DEVICE_TEST(recording, its_calls_share_their_working_memory)
{
    segue_tensor *tensor = zeros(context, 1024);
    segue_recording *recording = record_add_two(tensor, 10);
    cr_expect_eq(segue_context_usage(context).bytes_in_use, 2 * 4096);
    segue_recording_destroy(recording);
    cr_expect_eq(segue_context_usage(context).bytes_in_use, 4096);
}

DEVICE_TEST(recording, keeps_its_inputs_and_working_memory_to_itself)
{
    segue_tensor *input = ramp(context, 64, 10), *output = zeros(context, 64);
    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(add_one(output, input));
    segue_tensor_destroy(input);
    OK(add_two(output));
    OK(segue_recording_end(context, &recording));

    OK(segue_context_trim(context));
    segue_tensor *bystanders[] = {ramp(context, 64, -500), ramp(context, 64, -500)};
    OK(segue_recording_replay(recording));
    OK(segue_recording_replay(recording));
    expect_words(output, 13, 1);
    expect_words(bystanders[0], -500, 1);
    expect_words(bystanders[1], -500, 1);
}

DEVICE_TEST(recording, may_be_destroyed_while_queued)
{
    segue_tensor *tensor = ramp(context, 100, 0);
    for (int round = 0; round < 3; round++) {
        segue_recording *recording = record_add_two(tensor, 1);
        OK(segue_recording_replay(recording));
        segue_recording_destroy(recording);
    }
    expect_words(tensor, 6, 1);
}

DEVICE_TEST(recording, a_tensor_made_meanwhile_is_cleared_only_once)
{
    segue_recording *recording;
    OK(segue_recording_begin(context));
    segue_tensor *tensor = zeros(context, 10);
    OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));
    OK(segue_recording_replay(recording));
    OK(segue_recording_replay(recording));
    expect_words(tensor, 4, 0);
}

DEVICE_TEST(recording, refuses_calls_that_wait_or_transfer)
{
    segue_tensor *tensor = zeros(context, 1);
    segue_recording *recording;
    int32_t word = 0;
    FAILS(segue_recording_end(context, &recording), SEGUE_BAD_ARGUMENT, "without");
    OK(segue_recording_begin(context));
    OK(add_two(tensor));
    FAILS(segue_recording_begin(context), SEGUE_BAD_ARGUMENT, "segue_recording_begin");
    FAILS(segue_wait(context), SEGUE_BAD_ARGUMENT, "segue_wait");
    FAILS(segue_context_trim(context), SEGUE_BAD_ARGUMENT, "segue_context_trim");
    FAILS(segue_tensor_read(tensor, &word, 4), SEGUE_BAD_ARGUMENT, "segue_tensor_read");
    FAILS(segue_tensor_write(tensor, &word, 4), SEGUE_BAD_ARGUMENT, "segue_tensor_write");
    /* The context is destroyed in mid-recording. */
}

LIMITED_DEVICE_TEST(recording, a_failed_operation_spoils_it, .binding_bytes = 1024)
{
    segue_tensor *small = zeros(context, 64), *large = zeros(context, 1024);
    segue_recording *good = record_add_two(small, 1), *spoiled = good;
    uint64_t in_use = segue_context_usage(context).bytes_in_use;

    OK(segue_recording_begin(context));
    FAILS(add_two(large), SEGUE_PAST_LIMIT, "binding");
    OK(add_two(small));
    FAILS(segue_recording_end(context, &spoiled), SEGUE_PAST_LIMIT, "binding");
    cr_expect_null(spoiled);

    OK(segue_recording_begin(context));
    FAILS(segue_recording_replay(good), SEGUE_BAD_ARGUMENT, "segue_recording_replay");
    FAILS(segue_recording_end(context, &spoiled), SEGUE_BAD_ARGUMENT, "segue_recording_replay");
    cr_expect_eq(segue_context_usage(context).bytes_in_use, in_use);
    expect_words(small, 0, 0);
}
