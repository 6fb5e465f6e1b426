/* The choice of outputs and where tensors lie change no result. */
#include "compare.h"

static problem example(unsigned features)
{
    return PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = features | RAGGED);
}

DEVICE_TEST(outputs, views_at_odd_offsets_between_guard_zones)
{
    const unsigned features[] = {ALL_ARRAYS, ALL_ARRAYS | PACKED, EVERYTHING};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        expect_agreement_with(context, example(features[i]), (call_options){.views = true});
}

DEVICE_TEST(outputs, float32_totals)
{
    problem p = example(ALL_ARRAYS);
    fill_position(&p, EMISSION, 1, 0, -INFINITY);
    expect_agreement_with(context, p, (call_options){.views = true, .float32_totals = true});
}

DEVICE_TEST(outputs, any_subset_of_gradients)
{
    problem p = PROBLEM(.B = 2, .T = 13, SMALL_TABLES, .features = ALL_ARRAYS);
    for (uint64_t subset = 0; subset < 1u << ARRAYS; subset++)
        expect_op_agrees(context, &p, MARGINALS, (call_options){.omitted = subset << GRADIENTS});
    problem_free(&p);
}

DEVICE_TEST(outputs, each_gradient_alone)
{
    problem p = example(EVERYTHING);
    for (int array = 0; array < ARRAYS; array++) {
        uint64_t others = GRADIENT_BITS & ~SLOT_BIT(GRADIENTS + array);
        expect_op_agrees(context, &p, MARGINALS,
                         (call_options){.omitted = others | SLOT_BIT(TOTALS)});
        expect_op_agrees(context, &p, LOSS, (call_options){.omitted = others});
        expect_op_agrees(context, &p, PARTIAL_LOSS, (call_options){.omitted = others});
    }
    problem_free(&p);
}

DEVICE_TEST(outputs, loss_without_gradients)
{
    problem p = example(EVERYTHING);
    expect_op_agrees(context, &p, LOSS, (call_options){.omitted = GRADIENT_BITS});
    expect_op_agrees(context, &p, PARTIAL_LOSS, (call_options){.omitted = GRADIENT_BITS});
    problem_free(&p);
}

DEVICE_TEST(outputs, any_subset_of_a_decoding)
{
    problem p = example(ALL_ARRAYS);
    results whole = device_run(context, &p, DECODE);
    for (uint64_t subset = 0; subset < 32; subset++) {
        uint64_t omitted = (subset & 1) << TOTALS | (subset >> 1) << BEST_LABELS;
        results part = device_run_with(context, &p, DECODE, (call_options){.omitted = omitted});
        expect_identical((subject){context, &p, DECODE}, &part, &whole);
        results_free(&part);
    }
    results_free(&whole);
    problem_free(&p);
}

DEVICE_TEST(outputs, ties_give_one_valid_path_on_every_run)
{
    problem p = PROBLEM(.B = 2, .T = 5000, SMALL_TABLES, .features = ALL_ARRAYS);
    for (int array = 0; array < ARRAYS; array++)
        fill_scores(&p, array, 0);
    expect_op_agrees(context, &p, DECODE, (call_options){0});
    expect_repeatable(context, &p, DECODE);
    problem_free(&p);
}

DEVICE_TEST(outputs, a_bound_on_the_lengths)
{
    const unsigned features[] = {ALL_ARRAYS, ALL_ARRAYS | PACKED};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        problem p = PROBLEM(.B = 3, .T = 90, SMALL_TABLES, .features = features[i],
                            .lengths = (int32_t[]){40, 64, 7});
        p.max_length = 64;
        expect_agreement(context, p);
    }
}
