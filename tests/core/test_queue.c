#include "spy.h"
#include "support.h"

DEVICE_TEST(queue, a_short_call_and_its_transfers_take_one_round_trip)
{
    segue_tensor *tensor = zeros(context, 50);
    spy *seen = spy_on(context);
    write_ramp(tensor, 3);
    OK(check_range(tensor, "words"));
    OK(add_two(tensor));
    expect_words(tensor, 5, 1);
    cr_expect_eq(seen->submits, 0);
    cr_expect_eq(seen->waits, 1);
}

DEVICE_TEST(queue, writes_take_their_turn_among_launches)
{
    segue_tensor *input = zeros(context, 70), *outputs[20];
    for (int index = 0; index < 20; index++) {
        outputs[index] = zeros(context, 70);
        write_ramp(input, 100 * index);
        OK(add_one(outputs[index], input));
    }
    for (int index = 0; index < 20; index++)
        expect_words(outputs[index], 100 * index + 1, 1);
}

DEVICE_TEST(queue, barriers_come_only_with_hazards)
{
    segue_tensor *whole = ramp(context, 256, 0), *part[4];
    for (int index = 0; index < 4; index++)
        part[index] = view_of(whole, 64 * index, 64);
    spy *seen = spy_on(context);
    OK(add_one(part[1], part[0]));
    OK(add_one(part[2], part[0]));
    cr_expect_eq(seen->barriers, 0, "shared reads, and writes side by side");
    OK(add_one(part[3], part[1]));
    cr_expect_eq(seen->barriers, 1, "a read after a write");
    OK(add_one(part[1], part[2]));
    cr_expect_eq(seen->barriers, 2, "a write after a read");
    OK(add_one(part[1], part[3]));
    cr_expect_eq(seen->barriers, 3, "a write after a write");
    expect_words(part[1], 3, 1);
}

DEVICE_TEST(queue, a_hazard_is_remembered_across_many_independent_launches)
{
    segue_tensor *source = ramp(context, 64, 0), *targets[100];
    for (int index = 0; index < 100; index++)
        targets[index] = zeros(context, 64);
    spy *seen = spy_on(context);
    for (int index = 0; index < 100; index++)
        OK(add_one(targets[index], source));
    OK(add_one(source, targets[0]));
    cr_expect(seen->barriers >= 1 && seen->barriers <= 10, "%u barriers", seen->barriers);
    expect_words(source, 2, 1);
}

DEVICE_TEST(queue, fills_and_copies_take_any_word_offset)
{
    segue_tensor *tensor = ramp(context, 100, 0);
    segue_span whole = segue_tensor_span(tensor);
    segue_work work = segue_work_begin(context);
    segue_work_copy(&work, segue_span_slice(whole, 4 * 51, UINT64_MAX),
                    segue_span_slice(whole, 4 * 3, 4 * 9));
    segue_work_fill(&work, segue_span_slice(whole, 4, 4 * 50), 0x01020304);
    segue_work_fill(&work, segue_span_slice(whole, 4 * 100, 4), 0);
    OK(segue_work_end(&work));
    expect_words(view_of(tensor, 0, 1), 0, 0);
    expect_words(view_of(tensor, 1, 50), 0x01020304, 0);
    expect_words(view_of(tensor, 51, 9), 3, 1);
    expect_words(view_of(tensor, 60, 40), 60, 1);
}

DEVICE_TEST(queue, the_first_failure_sticks)
{
    segue_tensor *tensor = ramp(context, 10, 0);
    segue_span whole = segue_tensor_span(tensor);
    segue_work work = segue_work_begin(context);
    segue_work_copy(&work, segue_span_slice(whole, 4, 8), segue_span_slice(whole, 0, 8));
    segue_work_fill(&work, whole, 0);
    queue_add(&work, whole, segue_work_scratch(&work, 40, "nothing"), (segue_span){0}, 1, 0);
    segue_work_fail(&work, SEGUE_PAST_LIMIT, "a later failure");
    FAILS(segue_work_end(&work), SEGUE_BAD_ARGUMENT, "overlap");
    expect_words(tensor, 0, 1);
}

DEVICE_TEST(queue, slow_launches_are_submitted_without_waiting)
{
    segue_tensor *total = zeros(context, 8), *words = ramp(context, 8, 0);
    spy *seen = spy_on(context);
    segue_work work = segue_work_begin(context);
    segue_span sum = segue_tensor_span(total);
    for (int launch = 0; launch < 8; launch++)
        queue_add(&work, sum, sum, segue_tensor_span(words), 1, 0.04);
    OK(segue_work_end(&work));
    cr_expect_eq(seen->submits, 3);
    cr_expect_eq(seen->waits, 0);
    expect_words(total, 8, 8);
}

DEVICE_TEST(queue, thousands_of_launches_use_bounded_submissions)
{
    enum { CALLS = 3000 };
    segue_tensor *tensor = zeros(context, 3);
    spy *seen = spy_on(context);
    for (int call = 0; call < CALLS; call++)
        OK(add_two(tensor));
    cr_expect_eq(seen->submits, 2 * CALLS / SEGUE_MAX_COMMANDS);
    cr_expect_eq(seen->most_in_flight, SEGUE_MAX_SUBMISSIONS);
    expect_words(tensor, 2 * CALLS, 0);
}

DEVICE_TEST(queue, a_lost_device_fails_every_later_call)
{
    segue_tensor *tensor = ramp(context, 1, 5);
    spy *seen = spy_on(context);
    int32_t word = -1;
    seen->device_lost = true;
    FAILS(segue_tensor_read(tensor, &word, 4), SEGUE_DEVICE_FAILED, "pulled the plug");
    seen->device_lost = false;
    FAILS(add_two(tensor), SEGUE_DEVICE_FAILED, "pulled the plug");
    FAILS(segue_wait(context), SEGUE_DEVICE_FAILED, "pulled the plug");
    cr_expect_eq(word, -1);
}
