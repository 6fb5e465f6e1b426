/* The scan that is parallel in time. test_hard_models.c has the models built to defeat it. */
#include "compare.h"
#include "random.h"

static problem one_sequence(int64_t T)
{
    return PROBLEM(.B = 1, .T = T, SMALL_TABLES, .features = ALL_ARRAYS);
}

LIMITED_DEVICE_TEST(chunks, of_an_ordinary_model_need_no_reruns, MANY_UNITS)
{
    /* Standard normal scores, unlike the generator's, favour short segments and soon forget. */
    problem p = PROBLEM(.B = 1, .T = 20000, SMALL_TABLES);
    uint64_t random = 1;
    for (int array = 0; array <= TRANSITION; array++)
        for (int64_t i = 0, count = array_elements(&p, array); i < count; i++)
            p.scores[array][i] = (float)random_normal(&random);
    for (int op = LOGZ; op <= DECODE; op++) {
        chunk_counts counts = expect_op_agrees_in_chunks(context, &p, op, (call_options){0});
        cr_expect_eq(counts.reruns, 0, "%s, operation %d: %d reruns of %d chunks",
                     device_id(context), op, counts.reruns, counts.chunks);
    }
    problem_free(&p);
}

LIMITED_DEVICE_TEST(chunks, give_what_the_sequential_scan_gives, MANY_UNITS)
{
    problem p = one_sequence(8000);
    for (int op = 0; op < OPS; op++) {
        results chunked = device_run(context, &p, op);
        results sequential = device_run_with(
            context, &p, op, (call_options){.sequential = true, .counts_chunks = true});
        cr_expect(sequential.chunk_counts[0] == 0 && sequential.chunk_counts[1] == 0);
        expect_matches((subject){context, &p, op}, &chunked, &sequential);
        results_free(&chunked);
        results_free(&sequential);
    }
    problem_free(&p);
}

LIMITED_DEVICE_TEST(chunks, of_ragged_batches, MANY_UNITS)
{
    const int32_t lengths[] = {4001, 0, 1, 37, 2500, 38, 75, 640};
    const unsigned features[] = {WEIGHTED, PACKED | CONSTRAINED | FORBIDDING | CENTRED};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        expect_agreement_in_chunks(context,
                                   PROBLEM(.B = COUNT_OF(lengths), .T = 4001, SMALL_TABLES,
                                           .features = ALL_ARRAYS | features[i],
                                           .lengths = lengths),
                                   (call_options){.views = true});
}

/* Over these rows the emissions say nothing, and labels change about once in `memory` positions.
 * Label 0 is only slightly the best, so which label was entered is long remembered. */
static void forget_slowly(problem *p, int64_t first_row, int64_t last_row, double memory)
{
    fill_scores(p, TAIL, 0);
    for (int64_t row = first_row; row < last_row; row++) {
        if (p->given.labels[row] < 0)
            continue;
        fill_position(p, START, 0, row, (float)-log(memory));
        fill_position(p, EMISSION, 0, row, 0);
        p->scores[EMISSION][row * p->C] = (float)(4 / memory);
    }
}

static void expect_mended(segue_context *context, problem p, call_options options)
{
    for (int op = 0; op < OPS; op++) {
        if (op == SCORE || is_loss(op))
            continue;
        chunk_counts counts = expect_op_agrees_in_chunks(context, &p, op, options);
        cr_expect_gt(counts.reruns, 0, "%s, operation %d", device_id(context), op);
    }
    problem_free(&p);
}

LIMITED_DEVICE_TEST(chunks, are_rerun_where_a_model_forgets_slowly, MANY_UNITS)
{
    problem p = one_sequence(8000);
    forget_slowly(&p, 0, p.rows, 100);
    expect_mended(context, p, (call_options){0});
}

LIMITED_DEVICE_TEST(chunks, are_rerun_in_one_stretch_that_is_remembered_for_thousands, MANY_UNITS)
{
    problem p = one_sequence(16000);
    forget_slowly(&p, 5000, 11000, 3000);
    expect_mended(context, p, (call_options){0});
}

LIMITED_DEVICE_TEST(chunks, are_rerun_across_windows, MANY_UNITS, SMALL_BINDINGS)
{
    const unsigned layouts[] = {0, PACKED};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        problem p = PROBLEM(.B = 3, .T = 5600, SMALL_TABLES, .features = ALL_ARRAYS | layouts[i],
                            .lengths = (int32_t[]){5600, 50, 1100});
        forget_slowly(&p, 1000, p.rows - 1000, 300);
        expect_mended(context, p, (call_options){.hosted = i ? HOSTABLE_BITS : 0});
    }
}

LIMITED_DEVICE_TEST(slow_chunks, of_a_transition_by_duration, MANY_UNITS)
{
    const int32_t lengths[] = {2501, 0, 1, 37, 640};
    expect_agreement_in_chunks(context,
                               PROBLEM(.B = COUNT_OF(lengths), .T = 2501, SMALL_TABLES,
                                       .features = ALL_ARRAYS | BY_DURATION, .lengths = lengths),
                               (call_options){0});
}

TEST_ON(on_first_device, slow_chunks, of_a_transition_by_duration_are_rerun_across_windows,
        MANY_UNITS, SMALL_BINDINGS)
{
    problem p =
        PROBLEM(.B = 3, .T = 5600, SMALL_TABLES, .features = ALL_ARRAYS | BY_DURATION | PACKED,
                .lengths = (int32_t[]){5600, 50, 1100});
    forget_slowly(&p, 1000, p.rows - 1000, 300);
    expect_mended(context, p, (call_options){0});
}

LIMITED_DEVICE_TEST(chunks, repeat_bit_for_bit, MANY_UNITS)
{
    problem p = one_sequence(4000);
    forget_slowly(&p, 1000, 3000, 300);
    expect_repeatable(context, &p, MARGINALS);
    expect_repeatable(context, &p, DECODE);
    problem_free(&p);
}

TEST_ON(on_first_device, slow_chunks, of_awkward_tables_and_without_boundary_scores, MANY_UNITS)
{
    expect_agreement_in_chunks(
        context, PROBLEM(.B = 2, .T = 9000, AWKWARD_TABLES, .features = RAGGED | FORBIDDING),
        (call_options){0});
    expect_agreement_in_chunks(context,
                               PROBLEM(.B = 1, .T = 10000, .K = 200, .C = 6, .features = WITH_TAIL),
                               (call_options){0});
}
