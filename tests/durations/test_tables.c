#include "call.h"

#include <math.h>

static double total_probability(const problem *p, const float *got, int c)
{
    double last = got[(p->K - 1) * p->C + c], tail = got[p->K * p->C + c];
    double total = exp(last) / expm1(-tail);
    for (int k = 0; k < p->K; ++k)
        total += exp((double)got[k * p->C + c]);
    return total;
}

static void expect_table(segue_context *context, problem p)
{
    float *got = tabulate(context, &p);
    double *expected = allocate(p.K + 1, sizeof *expected);
    for (int c = 0; c < p.C; ++c) {
        reference_column(&p, c, expected);
        for (int k = 0; k <= p.K; ++k) {
            /* A segment may add the tail thousands of times, so it gets no absolute allowance. */
            double value = got[k * p.C + c];
            double allowed = fmax(k < p.K ? 1e-5 : 0, 1e-6 * fabs(expected[k]));
            if (isinf(expected[k]) ? value != expected[k] : !(fabs(value - expected[k]) <= allowed))
                cr_assert_fail("%s: family %d, K %d: [%d, %d] is %.9g; expected %.9g",
                               device_id(context), p.family, p.K, k, c, value, expected[k]);
        }
        cr_assert_float_eq(total_probability(&p, got, c), 1, 1e-5, "%s: family %d, K %d, label %d",
                           device_id(context), p.family, p.K, c);
    }
    free(expected);
    free(got);
}

static void expect_every_family(segue_context *context, problem p)
{
    float *table = random_floats((size_t)p.K * p.C, 1);
    FOR_FAMILIES(family)
    {
        p.family = family;
        p.table = family == SEGUE_DURATIONS_TABLE ? table : NULL;
        expect_table(context, p);
    }
    free(table);
}

static const label SHORT[] = {{1, 0.5, 0, 0}, {2, -1, 3, 0}, {0, 2, 0, 4}, {1.5, 1, 2, 11},
                              {5, 3, 0, 0},   {-2, 0, 7, 7}, {1, 1, 11, 0}};

DEVICE_TEST(checked, tables_with_bounds)
{
    expect_every_family(context, (problem){.K = 11, LABELS(SHORT)});
}

DEVICE_TEST(tables, without_a_tail)
{
    expect_every_family(context, (problem){.K = 11, LABELS(SHORT), .without_tail = true});
}

DEVICE_TEST(tables, known_values)
{
    /* A fair coin, whose lengths past 3 hold the last 1/8. */
    const label fair[] = {{0, 0, 0, 0}};
    float *got = tabulate(context, &(problem){.K = 3, LABELS(fair)});
    const double expected[] = {0.5, 0.25, 0.125, 0.5};
    for (int k = 0; k < 4; ++k)
        cr_expect_float_eq(expf(got[k]), expected[k], 1e-6);
    free(got);
}

DEVICE_TEST(tables, extreme_parameters_at_any_size)
{
    const double values[] = {-1e30, -30, -9, -0.01, 0, 0.7, 4, 12, 30, 1e30};
    const int sizes[] = {1, 2, 3, 16, 17, 1000};
    label labels[100];
    for (int c = 0; c < 100; ++c)
        labels[c] = (label){.log_mean = values[c / 10], .log_shape = values[c % 10]};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i)
        expect_every_family(context, (problem){.K = sizes[i], LABELS(labels)});
}

LIMITED_DEVICE_TEST(tables, long_means_at_the_floor, FLOOR_LIMITS)
{
    const label labels[] = {
        {7, 2, 0, 0},     {8.3, 6, 0, 0},  {9.5, 12, 0, 0},     {9.69, 20, 0, 0},
        {9.72, 9, 0, 0},  {9, -3, 0, 0},   {9.2, 0.001, 0, 0},  {11, 5, 0, 0},
        {3, 4, 16000, 0}, {9, 8, 0, 5000}, {8, 10, 2900, 3100}, {-20, 1, 16384, 16384},
    };
    expect_every_family(context, (problem){.K = SEGUE_SEMICRF_MAX_DURATIONS, LABELS(labels)});
}

DEVICE_TEST(tables, the_most_labels)
{
    label labels[SEGUE_SEMICRF_MAX_LABELS];
    for (int c = 0; c < SEGUE_SEMICRF_MAX_LABELS; ++c)
        labels[c] = (label){c / 200.0, c % 13 - 4, c % 5, c % 3 ? 0 : 5 + c % 60};
    expect_every_family(context, (problem){.K = 70, LABELS(labels)});
}

DEVICE_TEST(tables, a_free_table_forbids_and_may_be_large)
{
    const label labels[] = {{1, 0, 0, 0}, {1, 0, 0, 0}, {1, 0, 0, 0}};
    const float table[4][3] = {
        {-INFINITY, 1e7F, 0}, {-1e9F, 1e7F + 1, 1}, {-INFINITY, -1e7F, 2}, {-5e4F, 1e7F, -1e9F}};
    expect_table(context, (problem){SEGUE_DURATIONS_TABLE, 4, LABELS(labels), .table = table[0]});
}

DEVICE_TEST(tables, the_tail_is_continuous_where_the_mean_passes_k)
{
    const label labels[] = {{log(49) - 1e-5, 2, 0, 0}, {log(49) + 1e-5, 2, 0, 0}};
    for (int family = 0; family <= SEGUE_DURATIONS_POISSON; ++family) {
        float *got = tabulate(context, &(problem){family, .K = 50, LABELS(labels)});
        cr_expect_float_eq(got[100], got[101], 2e-5);
        free(got);
    }
}

DEVICE_TEST(tables, a_label_has_the_same_bits_alone_and_in_company)
{
    problem p = {SEGUE_DURATIONS_NEGATIVE_BINOMIAL, 300, LABELS(SHORT)};
    float *together = tabulate(context, &p);
    for (int c = 0; c < p.C; ++c) {
        float *alone = tabulate(context, &(problem){p.family, p.K, 1, .labels = &SHORT[c]});
        for (int k = 0; k <= p.K; ++k)
            if (alone[k] != together[k * p.C + c])
                cr_assert_fail("%s: [%d, %d] differs", device_id(context), k, c);
        free(alone);
    }
    free(together);
}

DEVICE_TEST(tables, a_table_without_log_mean_has_no_tail)
{
    const float scores[] = {3, 3};
    segue_durations durations = {SEGUE_DURATIONS_TABLE,
                                 .table = floats(context, SEGUE_SHAPE(2, 1), scores)};
    segue_tensor *duration = floats(context, SEGUE_SHAPE(2, 1), NULL);
    require_ok(context, segue_durations_table(context, &durations, duration, NULL));
    float *got = read_floats(context, duration);
    cr_expect_float_eq(got[1], log(0.5), 1e-6);
    free(got);
}
