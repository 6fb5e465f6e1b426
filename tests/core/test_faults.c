#include "src/core/faults.h"
#include "support.h"

static const char *const one_problem[] = {"is odd"};

/* Uses up one site for each different `size`. */
static segue_status watch_only(segue_context *context, int64_t size, uint32_t *site)
{
    segue_work work = segue_work_begin(context);
    *site = segue_work_watch(&work, "idle", SEGUE_SHAPE(size), one_problem, 1);
    return segue_work_end(&work);
}

static segue_recording *record_check(const segue_tensor *tensor, const char *name)
{
    segue_context *context = segue_tensor_context(tensor);
    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(check_range(tensor, name));
    OK(segue_recording_end(context, &recording));
    return recording;
}

DEVICE_TEST(faults, name_the_lowest_element_once)
{
    int32_t words[2][3][5] = {{{0}}};
    words[1][2][4] = words[1][0][3] = 101;
    segue_tensor *tensor;
    OK(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(2, 3, 5), words, &tensor));
    OK(check_range(tensor, "words"));
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, "words[1, 0, 3] is above 100");
    OK(segue_wait(context));

    words[1][2][0] = -1;
    OK(segue_tensor_write(tensor, words, sizeof words));
    OK(check_range(tensor, "words"));
    FAILS(segue_tensor_read(tensor, words, sizeof words), SEGUE_BAD_VALUE,
          "words[1, 2, 0] is negative");

    write_ramp(tensor, 0);
    OK(check_range(tensor, "words"));
    OK(segue_wait(context));
}

DEVICE_TEST(faults, the_watch_queued_first_wins)
{
    segue_tensor *tensor = ramp(context, 10, 95);
    segue_recording *recording = record_check(tensor, "recorded");
    OK(check_range(tensor, "direct"));
    OK(segue_recording_replay(recording));
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, "direct[6]");
    OK(segue_recording_replay(recording));
    OK(check_range(tensor, "direct"));
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, "recorded[6]");
}

DEVICE_TEST(faults, identical_watches_share_a_site)
{
    uint32_t first, other, again;
    OK(watch_only(context, 5, &first));
    OK(watch_only(context, 6, &other));
    OK(watch_only(context, 5, &again));
    cr_expect_neq(other, first);
    cr_expect_eq(again, first);
}

DEVICE_TEST(faults, outlive_trimming_and_a_full_table)
{
    OK(check_range(ramp(context, 4, -1), "early"));
    OK(segue_context_trim(context));
    uint32_t site;
    for (int size = 0; size < SEGUE_MAX_SITES + 10; size++)
        OK(watch_only(context, size, &site));
    OK(check_range(ramp(context, 4, -1), "late"));
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, "early[0] is negative");
    OK(segue_wait(context));
}

DEVICE_TEST(faults, a_recording_keeps_its_sites)
{
    segue_tensor *tensor = ramp(context, 10, 0);
    segue_recording *recording = record_check(tensor, "recorded");
    OK(segue_recording_replay(recording));
    OK(segue_wait(context));
    OK(check_range(zeros(context, 3), "other"));
    write_ramp(tensor, 98);
    OK(segue_recording_replay(recording));
    segue_recording_destroy(recording);
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, "recorded[3] is above 100");
}

DEVICE_TEST(faults, running_out_of_sites_is_an_error)
{
    uint32_t site;
    segue_recording *recording;
    OK(segue_recording_begin(context));
    for (int size = 0; size < SEGUE_MAX_SITES; size++)
        OK(watch_only(context, size, &site));
    OK(segue_recording_end(context, &recording));
    FAILS(watch_only(context, SEGUE_MAX_SITES, &site), SEGUE_PAST_LIMIT, "fault sites");
    segue_recording_destroy(recording);
    OK(watch_only(context, SEGUE_MAX_SITES, &site));
}
