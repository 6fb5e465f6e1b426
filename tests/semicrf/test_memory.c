/* Working memory stays in proportion to the input, and running out of it is an error. */
#include "compare.h"

/* Outputs that are left out cannot serve as scratch space, so this is the worst case. */
static const call_options tables_only = {
    .omitted = SLOT_BIT(GRADIENTS + EMISSION) | SLOT_BIT(GRADIENTS + START) |
               SLOT_BIT(GRADIENTS + END) | SLOT_BIT(BEST_LABELS) | SLOT_BIT(BEST_BOUNDARIES)};

static void expect_every_op_bounded(segue_context *context, problem p)
{
    for (int op = 0; op < OPS; op++) {
        results r = device_run_with(context, &p, op, tables_only);
        double result = op == POSTERIORS ? r.posteriors[0] : r.totals[0];
        cr_expect(isfinite(result), "%s: operation %d gave %g", device_id(context), op, result);
        results_free(&r);
    }
    expect_bounded_memory(context, &p);
    problem_free(&p);
}

/* One float for each position and age would take 82 MB, more than is allowed. */
FIRST_DEVICE_TEST(slow_memory, does_not_grow_with_positions_times_durations)
{
    expect_every_op_bounded(context,
                            PROBLEM(.B = 1, .T = 20000, .K = 1030, .C = 3, .features = ALL_ARRAYS));
}

FIRST_DEVICE_TEST(slow_memory, is_at_most_four_times_the_emissions)
{
    expect_every_op_bounded(
        context, PROBLEM(.B = 100, .T = 30000, SMALL_TABLES, .features = ALL_ARRAYS | CENTRED));
}

/* One float for each position and transition would take 128 MB. */
FIRST_DEVICE_TEST(slow_memory, does_not_grow_with_a_transition_by_duration)
{
    expect_every_op_bounded(
        context, PROBLEM(.B = 1, .T = 3000, AWKWARD_TABLES, .features = ALL_ARRAYS | BY_DURATION));
}

LIMITED_DEVICE_TEST(memory, too_little_is_an_error_that_passes, .memory_bytes = 128 << 20)
{
    problem p = PROBLEM(.B = 2, .T = 20000, SMALL_TABLES, .features = ALL_ARRAYS);
    call c = call_prepare(context, &p, MARGINALS, tables_only);

    segue_tensor *fillers[256];
    size_t count = 0;
    for (int64_t size = 1 << 24; size >= 256 && count < COUNT_OF(fillers);) {
        if (segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(size), NULL, &fillers[count]) ==
            SEGUE_OK)
            count++;
        else
            size /= 2;
    }
    expect_failure(context, call_queue(&c), SEGUE_OUT_OF_MEMORY, "memory");

    while (count > 0)
        segue_tensor_destroy(fillers[--count]);
    require_ok(context, call_queue(&c));
    results got = call_download(&c);
    expect_correct((subject){context, &p, MARGINALS}, &got);
    results_free(&got);
    call_free(&c);
    problem_free(&p);
}
