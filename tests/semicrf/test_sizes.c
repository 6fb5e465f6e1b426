/* The longest sequences and largest tables that are promised, and shapes that nobody chose. */
#include "compare.h"
#include "random.h"

/* The loss adds nothing here but time in the reference. */
static void expect_scans_agree(segue_context *context, problem p)
{
    for (int op = 0; op < LOSS; op++)
        expect_op_agrees(context, &p, op, (call_options){0});
    expect_bounded_memory(context, &p);
    problem_free(&p);
}

FIRST_DEVICE_TEST(slow_lengths, a_million_positions)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 1000000, SMALL_TABLES,
                                      .features = ALL_ARRAYS | CENTRED | FORBIDDING));
}

FIRST_DEVICE_TEST(slow_lengths, ten_million_positions)
{
    expect_scans_agree(context,
                       PROBLEM(.B = 1, .T = 10000000, .K = 2, .C = 2, .features = WITH_TAIL));
}

static problem with_most_durations(int64_t T)
{
    return PROBLEM(.B = 1, .T = T, .K = SEGUE_SEMICRF_MAX_DURATIONS, .C = 2,
                   .features = ALL_ARRAYS);
}

FIRST_DEVICE_TEST(slow_sizes, most_durations)
{
    expect_scans_agree(context, with_most_durations(17500));
}

LAST_DEVICE_TEST(slow_sizes, most_durations_in_a_shorter_sequence)
{
    expect_scans_agree(context, with_most_durations(2500));
}

DEVICE_TEST(slow_sizes, most_labels)
{
    expect_scans_agree(context, PROBLEM(.B = 2, .T = 20, .K = 4, .C = SEGUE_SEMICRF_MAX_LABELS,
                                        .features = ALL_ARRAYS | RAGGED));
}

DEVICE_TEST(slow_sizes, most_durations_and_labels)
{
    expect_scans_agree(context, PROBLEM(.B = 1, .T = 6, .K = SEGUE_SEMICRF_MAX_DURATIONS,
                                        .C = SEGUE_SEMICRF_MAX_LABELS, .features = ALL_ARRAYS));
}

LAST_DEVICE_TEST(slow_sizes, largest_transition)
{
    problem p = PROBLEM(.B = 1, .T = 4, .K = 64, .C = SEGUE_SEMICRF_MAX_LABELS,
                        .features = ALL_ARRAYS | BY_DURATION);
    cr_assert_eq(array_elements(&p, TRANSITION), SEGUE_SEMICRF_MAX_TRANSITIONS);
    /* At this length a second segment has weight only if it does not pay for the whole table. */
    fill_scores(&p, DURATION, -7);
    expect_scans_agree(context, p);
}

/* 137 MiB of emissions, where lavapipe binds 128 MiB. Most is padding, to spare the reference; the
 * last sequence crosses the end of the first binding. */
LAST_DEVICE_TEST(slow_sizes, emissions_larger_than_a_real_binding)
{
    int32_t lengths[] = {100, 0, 3000, 1, 40, 7, 900, 5, 2000, 0, 64, 1000000};
    expect_scans_agree(
        context, PROBLEM(.B = COUNT_OF(lengths), .T = 1000000, SMALL_TABLES, .lengths = lengths));
}

/* Small sizes are as likely as large ones. */
static int64_t random_size(uint64_t *random, double largest)
{
    return (int64_t)pow(largest + 1, 1 - random_uniform(random));
}

static void expect_random_shapes_agree(segue_context *context, uint64_t first_seed, uint64_t count)
{
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        uint64_t random = seed;
        problem_spec spec = {.seed = seed};
        spec.features = (unsigned)random_bits(&random) & (EVERYTHING | PACKED);
        bool by_duration = spec.features & BY_DURATION;
        spec.B = random_size(&random, 6);
        spec.K = random_size(&random, by_duration ? 40 : 400);
        spec.C = random_size(&random, by_duration ? 20 : 70);
        spec.T = random_between(&random, 1, 3 * spec.K + 200);
        expect_agreement_with(context, problem_generate(spec), (call_options){.views = true});
    }
}

/* In three parts, which can run side by side. Each shape builds a dozen kernels. */
DEVICE_TEST(slow_random_shapes, first_half)
{
    expect_random_shapes_agree(context, 0, 3);
}

DEVICE_TEST(slow_random_shapes, second_half)
{
    expect_random_shapes_agree(context, 10, 3);
}

TEST_ON(on_last_device, slow_random_shapes, at_the_floor, FLOOR_LIMITS)
{
    expect_random_shapes_agree(context, 20, 2);
}
