/* Use in a training loop: replayed or called again, with new contents each step. */
#include "compare.h"

enum { STEPS = 3 };

/* The lengths differ, but have one sum so that packed shapes stay the same. */
static problem step_problem(unsigned features, int64_t scale, int step)
{
    static const int32_t parts[STEPS][3] = {{1, 1, 2}, {4, 0, 0}, {0, 3, 1}};
    int32_t lengths[3];
    for (int b = 0; b < 3; b++)
        lengths[b] = (int32_t)(parts[step][b] * scale);
    return PROBLEM(.B = 3, .T = 4 * scale, SMALL_TABLES, .features = features, .lengths = lengths,
                   .seed = (uint64_t)step);
}

static void expect_no_new_resources(segue_context *context, segue_usage before)
{
    segue_usage now = segue_context_usage(context);
    cr_expect_eq(now.allocations, before.allocations, "%s allocated again", device_id(context));
    cr_expect_eq(now.kernels_built, before.kernels_built, "%s compiled again", device_id(context));
    cr_expect_eq(now.bytes_in_use, before.bytes_in_use, "%s kept memory", device_id(context));
}

static segue_recording *record(const call *c)
{
    segue_recording *recording;
    require_ok(c->context, segue_recording_begin(c->context));
    require_ok(c->context, call_queue(c));
    require_ok(c->context, segue_recording_end(c->context, &recording));
    return recording;
}

static void expect_steps_correct(segue_context *context, unsigned features, int64_t scale,
                                 bool replayed)
{
    for (int op = 0; op < OPS; op++) {
        problem first = step_problem(features, scale, 0);
        call c = call_prepare(context, &first, op, (call_options){0});
        segue_recording *recording = replayed ? record(&c) : NULL;
        segue_usage warm = {0};
        for (int step = 0; step < STEPS; step++) {
            problem p = step_problem(features, scale, step);
            call_upload(&c, &p);
            require_ok(context, replayed ? segue_recording_replay(recording) : call_queue(&c));
            results got = call_download(&c);
            expect_correct((subject){context, &p, op}, &got);
            if (step == 0)
                warm = segue_context_usage(context);
            else
                expect_no_new_resources(context, warm);
            results_free(&got);
            problem_free(&p);
        }
        segue_recording_destroy(recording);
        call_free(&c);
        problem_free(&first);
    }
}

DEVICE_TEST(recording, replays_with_new_scores_and_lengths)
{
    expect_steps_correct(context, ALL_ARRAYS | WEIGHTED, 11, true);
    expect_steps_correct(context, ALL_ARRAYS | PACKED, 11, true);
    expect_steps_correct(context, EVERYTHING, 11, true);
}

DEVICE_TEST(slow_recording, replays_long_sequences)
{
    expect_steps_correct(context, ALL_ARRAYS | PACKED, 4000, true);
}

DEVICE_TEST(recording, repeated_calls_neither_allocate_nor_compile)
{
    expect_steps_correct(context, ALL_ARRAYS, 11, false);
    expect_steps_correct(context, EVERYTHING | PACKED, 100, false);
}

DEVICE_TEST(recording, a_replay_reports_bad_values_and_recovers)
{
    problem p = step_problem(ALL_ARRAYS, 11, 0);
    call c = call_prepare(context, &p, MARGINALS, (call_options){0});
    segue_recording *recording = record(&c);

    fill_position(&p, EMISSION, 2, 5, NAN);
    call_upload(&c, &p);
    require_ok(context, segue_recording_replay(recording));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, "emission[2, 5, 0]");

    fill_position(&p, EMISSION, 2, 5, 0);
    call_upload(&c, &p);
    require_ok(context, segue_recording_replay(recording));
    results got = call_download(&c);
    expect_correct((subject){context, &p, MARGINALS}, &got);

    results_free(&got);
    segue_recording_destroy(recording);
    call_free(&c);
    problem_free(&p);
}
