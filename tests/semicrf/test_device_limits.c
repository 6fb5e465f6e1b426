/* Devices with less to offer than the ones at hand. */
#include "compare.h"

TEST_ON(on_last_device, slow_floor, awkward_sizes, FLOOR_LIMITS)
{
    expect_agreement(context, PROBLEM(.B = 3, .T = 150, AWKWARD_TABLES,
                                      .features = ALL_ARRAYS | RAGGED | FORBIDDING));
}

LIMITED_DEVICE_TEST(slow_floor, everything, FLOOR_LIMITS)
{
    expect_agreement(context, PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = EVERYTHING));
}

TEST_ON(on_last_device, slow_floor, more_labels_than_threads, FLOOR_LIMITS)
{
    expect_agreement(context, PROBLEM(.B = 2, .T = 30, .K = 3, .C = 150, .features = ALL_ARRAYS));
}

static void expect_padded_and_packed_agree(segue_context *context, problem_spec spec)
{
    spec.features |= RAGGED | FORBIDDING;
    expect_agreement_with(context, problem_generate(spec), (call_options){.views = true});
    spec.features |= PACKED;
    expect_agreement_with(context, problem_generate(spec), (call_options){.views = true});
}

TEST_ON(on_first_device, slow_bindings, a_sequence_spans_several, SMALL_BINDINGS)
{
    expect_padded_and_packed_agree(context,
                                   (problem_spec){.B = 4,
                                                  .T = 17000,
                                                  SMALL_TABLES,
                                                  .features = ALL_ARRAYS,
                                                  .lengths = (int32_t[]){17000, 0, 5, 11111}});
}

TEST_ON(on_first_device, slow_bindings, one_holds_many_sequences, SMALL_BINDINGS)
{
    expect_padded_and_packed_agree(
        context,
        (problem_spec){.B = 900, .T = 41, SMALL_TABLES, .features = ALL_ARRAYS | WEIGHTED});
}

/* Enough sequences and windows that the host looks up which sequences each window has. */
LIMITED_DEVICE_TEST(bindings, a_packed_batch_of_uneven_lengths, .binding_bytes = 16384)
{
    int32_t lengths[120];
    for (int32_t i = 0; i < (int32_t)COUNT_OF(lengths); i++)
        lengths[i] = i == 70 ? 4000 : i % 5 * i % 37;
    expect_agreement(context,
                     PROBLEM(.B = COUNT_OF(lengths), .T = 4000, SMALL_TABLES,
                             .features = ALL_ARRAYS | PACKED | WEIGHTED, .lengths = lengths));
}

/* The weighing lags K rows behind the scan, so the first windows leave it nothing to do. */
LIMITED_DEVICE_TEST(bindings, windows_shorter_than_the_table, .binding_bytes = 1280)
{
    problem p = PROBLEM(.B = 1, .T = 41, SMALL_TABLES, .features = ALL_ARRAYS);
    expect_op_agrees(context, &p, LOSS, (call_options){0});
    problem_free(&p);
}

LIMITED_DEVICE_TEST(bindings, must_hold_a_record_of_each_sequence, SMALL_BINDINGS)
{
    problem p = PROBLEM(.B = 3000, .T = 2, SMALL_TABLES);
    call c = call_prepare(context, &p, LOGZ, (call_options){0});
    expect_failure(context, call_queue(&c), SEGUE_PAST_LIMIT, "sequence records");
    call_free(&c);
    problem_free(&p);
}

TEST_ON(on_first_device, slow_bindings, everything, SMALL_BINDINGS)
{
    expect_padded_and_packed_agree(context, (problem_spec){.B = 2,
                                                           .T = 12000,
                                                           SMALL_TABLES,
                                                           .features = EVERYTHING,
                                                           .lengths = (int32_t[]){7001, 12000}});
}

TEST_ON(on_first_device, slow_bindings, barely_enough_rows_for_gradients, SMALL_BINDINGS)
{
    expect_padded_and_packed_agree(context, (problem_spec){.B = 2,
                                                           .T = 2100,
                                                           AWKWARD_TABLES,
                                                           .features = ALL_ARRAYS,
                                                           .lengths = (int32_t[]){2100, 700}});
}

/* The transition takes 586 KiB. */
TEST_ON(on_first_device, slow_bindings, a_transition_spans_several, .binding_bytes = 256 << 10)
{
    expect_padded_and_packed_agree(context, (problem_spec){.B = 2,
                                                           .T = 20,
                                                           .K = 15,
                                                           .C = 100,
                                                           .features = ALL_ARRAYS | BY_DURATION,
                                                           .lengths = (int32_t[]){7, 20}});
}

/* lavapipe silently ends all loops once a thread has run 65,535 iterations. */
LAST_DEVICE_TEST(slow_loop_budget, a_long_sequence)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 200000, SMALL_TABLES, .features = ALL_ARRAYS));
}

LAST_DEVICE_TEST(slow_loop_budget, everything)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 70000, SMALL_TABLES, .features = EVERYTHING,
                                      .lengths = (int32_t[]){70000}));
}

LAST_DEVICE_TEST(slow_loop_budget, one_long_segment)
{
    problem p = PROBLEM(.B = 1, .T = 70000, SMALL_TABLES, .features = ALL_ARRAYS);
    fill_scores(&p, TRANSITION, -INFINITY);
    for (int64_t t = 0; t < p.T; t++)
        p.given.labels[t] = p.given.boundaries[t] = 0;
    p.never_forgets = true;
    expect_agreement(context, p);
}
