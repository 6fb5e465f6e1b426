/* What only a kernel can see is reported by the next wait, with its position. Nothing is written
 * outside the outputs meanwhile, and the context stays usable. */
#include "compare.h"
#include "enumerate.h"

#include <stdio.h>

static problem example(unsigned features)
{
    return PROBLEM(.B = 3, .T = 20, SMALL_TABLES, .features = ALL_ARRAYS | features,
                   .lengths = (int32_t[]){12, 20, 9});
}

static void expect_call_reports(call c, const char *cause)
{
    require_ok(c.context, call_queue(&c));
    expect_failure(c.context, segue_wait(c.context), SEGUE_BAD_VALUE, cause);
    results unusable = call_download(&c);
    results_free(&unusable);
    call_free(&c);
}

static void expect_op_reports(segue_context *context, const problem *p, enum op op,
                              const char *cause)
{
    expect_call_reports(call_prepare(context, p, op, (call_options){.views = true}), cause);
}

static void expect_all_report(segue_context *context, const problem *p, const char *cause)
{
    for (int op = 0; op < OPS; op++)
        expect_op_reports(context, p, op, cause);
}

static void expect_score_reported(segue_context *context, problem *p, enum array array,
                                  int64_t index, float bad, const char *position)
{
    char cause[64];
    snprintf(cause, sizeof cause, "%s%s", array_names[array], position);
    float good = p->scores[array][index];
    p->scores[array][index] = bad;
    expect_all_report(context, p, cause);
    p->scores[array][index] = good;
}

static void expect_reported_in_each_array(segue_context *context, float bad)
{
    problem p = example(0);
    for (int array = 0; array < ARRAYS; array++) {
        if (is_by_position(array))
            expect_score_reported(context, &p, array, element_at(&p, 1, 7, 2), bad, "[1, 7, 2]");
        else if (array == DURATION || array == TRANSITION)
            expect_score_reported(context, &p, array, 2 * p.C + 1, bad, "[2, 1]");
        else
            expect_score_reported(context, &p, array, 2, bad, "[2]");
    }
    expect_agreement(context, p);
}

DEVICE_TEST(bad_values, nan_in_each_array)
{
    expect_reported_in_each_array(context, NAN);
}

DEVICE_TEST(bad_values, infinity_in_each_array)
{
    expect_reported_in_each_array(context, INFINITY);
}

DEVICE_TEST(bad_values, a_negative_nan_or_a_huge_score)
{
    problem p = example(0);
    expect_score_reported(context, &p, EMISSION, 0, -NAN, "[0, 0, 0]");
    expect_score_reported(context, &p, END, element_at(&p, 2, 8, 2), 2e15f, "[2, 8, 2]");
    expect_agreement(context, p);
}

DEVICE_TEST(bad_values, nan_in_a_packed_centred_model_by_duration)
{
    problem p = example(EVERYTHING | PACKED);
    expect_score_reported(context, &p, EMISSION, element_at(&p, 1, 7, 2), NAN, "[19, 2]");
    expect_score_reported(context, &p, TRANSITION, transition_at(&p, 4, 0, 1), NAN, "[4, 0, 1]");
    expect_agreement(context, p);
}

LIMITED_DEVICE_TEST(bad_values, the_first_of_several_is_named_beyond_one_binding, SMALL_BINDINGS)
{
    problem p = PROBLEM(.B = 2, .T = 9000, SMALL_TABLES, .features = ALL_ARRAYS);
    fill_position(&p, EMISSION, 1, 8000, NAN);
    expect_score_reported(context, &p, EMISSION, element_at(&p, 1, 4321, 1), NAN, "[1, 4321, 1]");
    problem_free(&p);
}

DEVICE_TEST(bad_values, weights_that_are_not_finite)
{
    problem p = example(WEIGHTED);
    p.weights[1] = NAN;
    expect_op_reports(context, &p, MARGINALS, "weights[1]");
    p.weights[1] = -INFINITY;
    expect_op_reports(context, &p, LOSS, "weights[1]");
    p.weights[1] = 0;
    expect_agreement(context, p);
}

static void expect_length_reported(segue_context *context, problem p, int32_t bad)
{
    int32_t good = p.lengths[2];
    p.lengths[2] = bad;
    /* A longer sequence would take in the padding, which is a second fault unless it is valid. */
    for (int64_t row = p.first_row[2] + good; row < p.rows; row++) {
        p.given.labels[row] = p.known.labels[row] = 0;
        for (int array = 0; array < ARRAYS; array++)
            if (is_by_position(array))
                fill_position(&p, array, 0, row, 0);
    }
    expect_all_report(context, &p, "lengths[2]");
    p.lengths[2] = good;
    expect_op_agrees(context, &p, DECODE, (call_options){0});
    problem_free(&p);
}

DEVICE_TEST(bad_values, lengths_out_of_range)
{
    const int32_t lengths[] = {-1, 21, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        expect_length_reported(context, example(0), lengths[i]);
        expect_length_reported(context, example(PACKED), lengths[i]);
    }
}

DEVICE_TEST(bad_values, packed_lengths_whose_sum_overflows)
{
    problem p = example(PACKED);
    p.lengths[0] = p.lengths[1] = INT32_MAX;
    expect_all_report(context, &p, "lengths[0]");
    problem_free(&p);
}

DEVICE_TEST(bad_values, a_length_beyond_max_length)
{
    problem p = example(PACKED);
    p.max_length = 19;
    expect_all_report(context, &p, "lengths[1]");
    p.max_length = 20;
    expect_agreement(context, p);
}

DEVICE_TEST(bad_values, labels_out_of_range)
{
    const int32_t labels[] = {-1, 3, -100, INT32_MAX};
    problem p = example(0);
    int32_t *label = &p.given.labels[p.first_row[1] + 7];
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        *label = labels[i];
        expect_op_reports(context, &p, SCORE, "labels[1, 7]");
        expect_op_reports(context, &p, LOSS, "labels[1, 7]");
    }
    *label = 0;
    expect_agreement(context, p);
}

DEVICE_TEST(bad_values, constraints_with_labels_out_of_range)
{
    const int32_t labels[] = {3, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        problem padded = example(CONSTRAINED), packed = example(PACKED);
        padded.rules.labels[padded.first_row[1] + 7] = labels[i];
        expect_all_report(context, &padded, "labels[1, 7]");
        packed.known.labels[19] = labels[i];
        expect_op_reports(context, &packed, PARTIAL_LOSS, "labels[19]");
        problem_free(&padded);
        problem_free(&packed);
    }
}

DEVICE_TEST(bad_values, nan_that_a_constraint_rules_out)
{
    problem p = example(CONSTRAINED);
    p.rules.allowed[element_at(&p, 1, 7, 2)] = 0;
    p.rules.boundaries[p.first_row[1] + 7] = -1;
    expect_score_reported(context, &p, EMISSION, element_at(&p, 1, 7, 2), NAN, "[1, 7, 2]");
    expect_score_reported(context, &p, START, element_at(&p, 1, 7, 2), NAN, "[1, 7, 2]");
    problem_free(&p);
}

static void expect_bad_segments_reported(segue_context *context, problem p, call_options options)
{
    const listed_segment bad[] = {
        {-1, 0, 1, 0},
        {3, 0, 1, 0},
        {0, -1, 1, 0},
        {0, 4, 4, 0},
        {0, 5, 4, 0},
        {0, 11, 13, 0},
        {0, 0, 1, -1},
        {0, 0, 1, 3},
        {2, INT32_MIN, INT32_MAX, 0},
        {2, INT32_MAX, INT32_MIN, 0},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        p.queries[5] = bad[i];
        expect_call_reports(call_prepare(context, &p, POSTERIORS, options), "segments[5]");
    }
    query_every_segment(&p);
    const int32_t counts[] = {-1, p.query_count + 1};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        p.query_count = counts[i];
        expect_call_reports(call_prepare(context, &p, POSTERIORS, options), "segment_count");
    }
    p.query_count--;
    expect_op_agrees(context, &p, POSTERIORS, options);
    problem_free(&p);
}

DEVICE_TEST(bad_values, segments_that_are_not_in_the_batch)
{
    expect_bad_segments_reported(context, example(0), (call_options){.views = true});
    expect_bad_segments_reported(context, example(PACKED), (call_options){.hosted = HOSTABLE_BITS});
}

static call decoding_into_rows(segue_context *context, const problem *p, int64_t rows)
{
    call c = call_prepare(context, p, DECODE, (call_options){0});
    segue_tensor *all_rows = c.tensors[SEGMENTS];
    require_ok(context, segue_tensor_view(all_rows, 0, SEGUE_SHAPE(rows, 4), &c.tensors[SEGMENTS]));
    segue_tensor_destroy(all_rows);
    return c;
}

DEVICE_TEST(bad_values, too_few_rows_for_the_segments)
{
    problem p = example(0);
    results whole = device_run(context, &p, DECODE);
    expect_call_reports(decoding_into_rows(context, &p, *whole.segment_count - 1), "segments");
    expect_call_reports(decoding_into_rows(context, &p, 0), "segments");

    call just_enough = decoding_into_rows(context, &p, *whole.segment_count);
    require_ok(context, call_queue(&just_enough));
    results got = call_download(&just_enough);
    cr_expect_arr_eq(got.segments, whole.segments,
                     segue_tensor_bytes(just_enough.tensors[SEGMENTS]));
    call_free(&just_enough);
    results_free(&got);
    results_free(&whole);
    problem_free(&p);
}
