#include "call.h"

#include <math.h>

static const label PLAIN[] = {{1, 1, 0, 0}, {1, 1, 0, 0}};

static void expect_fault(segue_context *context, problem p, const char *cause)
{
    segue_durations durations = upload(context, &p);
    tables made = make_tables(context, &p, NULL);
    require_ok(context, segue_durations_table(context, &durations, made.duration, made.tail));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, cause);
}

DEVICE_TEST(bad_input, parameters_and_bounds)
{
    const struct {
        label bad;
        const char *cause;
    } cases[] = {
        {{NAN, 0, 0, 0}, "log_mean[1] is not finite"},
        {{-INFINITY, 0, 0, 0}, "log_mean[1] is not finite"},
        {{0, INFINITY, 0, 0}, "log_shape[1] is not finite"},
        {{0, 0, -1, 0}, "least_length[1] is negative"},
        {{0, 0, 0, INT32_MIN}, "greatest_length[1] is negative"},
        {{0, 0, 6, 0}, "least_length[1] is more than K"},
        {{0, 0, 0, 6}, "greatest_length[1] is more than K"},
        {{0, 0, 4, 3}, "least_length[1] is more than the label's greatest_length"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        const label labels[] = {PLAIN[0], cases[i].bad};
        expect_fault(context, (problem){SEGUE_DURATIONS_NEGATIVE_BINOMIAL, 5, LABELS(labels)},
                     cases[i].cause);
    }
}

DEVICE_TEST(bad_input, table_entries)
{
    const label labels[] = {PLAIN[0], {1, 1, 2, 0}};
    float table[4] = {0};
    problem p = {SEGUE_DURATIONS_TABLE, 2, LABELS(labels), .table = table};
    table[3] = NAN;
    expect_fault(context, p, "table[1, 1] is NaN");
    table[3] = INFINITY;
    expect_fault(context, p, "table[1, 1] is +inf");
    table[3] = -INFINITY;
    expect_fault(context, p, "table[1, 1] forbids, as do the label's other allowed lengths");
}

DEVICE_TEST(bad_input, incoming_gradients)
{
    problem p = {.K = 2, LABELS(PLAIN)};
    segue_durations durations = upload(context, &p);
    segue_durations_gradients gradients = {.log_mean = floats(context, SEGUE_SHAPE(2), NULL)};
    const float values[][6] = {{[2] = NAN}, {[5] = INFINITY}};
    const char *causes[] = {"duration_gradient[1, 0] is not finite",
                            "tail_gradient[1] is not finite"};
    for (int i = 0; i < 2; ++i) {
        tables given = make_tables(context, &p, values[i]);
        require_ok(context, segue_durations_backward(context, &durations, given.duration,
                                                     given.tail, &gradients));
        expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, causes[i]);
    }
}

DEVICE_TEST(bad_input, arguments)
{
    segue_tensor *mean = floats(context, SEGUE_SHAPE(2), NULL);
    segue_tensor *tail = floats(context, SEGUE_SHAPE(2), NULL);
    segue_tensor *table = floats(context, SEGUE_SHAPE(5, 2), NULL);
    const segue_durations good = {.log_mean = mean};
    const struct {
        segue_durations durations;
        segue_tensor *duration, *tail;
        const char *cause;
    } cases[] = {
        {good, NULL, tail, "duration is required"},
        {good, table, NULL, "tail is required unless without_tail is set"},
        {good, tail, tail, "duration has shape [2]; expected [K, C]"},
        {good, floats(context, SEGUE_SHAPE(0, 2), NULL), tail, "duration has shape [0, 2]"},
        {good, table, mean, "tail overlaps log_mean"},
        {{.family = 5}, table, tail, "family is 5"},
        {{0}, table, tail, "log_mean is required by the geometric family"},
        {{.log_mean = mean, .log_shape = mean}, table, tail, "log_shape is not used by the geom"},
        {{.log_mean = table}, table, tail, "log_mean has shape [5, 2]; expected [2]"},
        {{.log_mean = mean, .least_length = mean}, table, tail, "least_length is float32"},
        {{SEGUE_DURATIONS_TABLE, .table = table}, table, NULL, "duration overlaps table"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i)
        expect_failure(
            context,
            segue_durations_table(context, &cases[i].durations, cases[i].duration, cases[i].tail),
            SEGUE_BAD_ARGUMENT, cases[i].cause);

    cr_expect_eq(segue_durations_table(NULL, &good, table, tail), SEGUE_BAD_ARGUMENT);
    expect_failure(context, segue_durations_table(context, NULL, table, tail), SEGUE_BAD_ARGUMENT,
                   "durations is required");
    segue_tensor *too_long = floats(context, SEGUE_SHAPE(SEGUE_SEMICRF_MAX_DURATIONS + 1, 2), NULL);
    expect_failure(context, segue_durations_table(context, &good, too_long, tail), SEGUE_PAST_LIMIT,
                   "the limit is 16384");
    expect_failure(context, segue_durations_backward(context, &good, table, tail, NULL),
                   SEGUE_BAD_ARGUMENT, "gradients is required");
    expect_failure(context,
                   segue_durations_backward(context, &good, table, tail,
                                            &(segue_durations_gradients){.log_shape = mean}),
                   SEGUE_BAD_ARGUMENT, "log_shape is asked for, but that parameter was not given");
}
