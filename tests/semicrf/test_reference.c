/* The reference is what every other test trusts, so it is checked in ways that share no scan. */
#include "enumerate.h"
#include "random.h"
#include "reference.h"

#include <criterion/criterion.h>
#include <string.h>

static problem tiny_problem(uint64_t seed)
{
    uint64_t random = seed;
    problem_spec spec = {.B = 2, .seed = seed};
    spec.T = random_between(&random, 1, 6);
    spec.K = random_between(&random, 1, 4);
    spec.C = random_between(&random, 1, 3);
    spec.features = (unsigned)random_bits(&random) & (EVERYTHING | PACKED | CONSTRAINED);
    problem p = problem_generate(spec);
    /* The generator always leaves a valid path, and the reference must also cope without one. */
    if (seed % 4 == 0)
        for (int64_t c = 0; c < p.C; c++)
            p.scores[DURATION][c] = -INFINITY;
    /* And with labels that contradict the model's constraints. */
    if (seed % 5 == 0)
        p.known.labels[p.lengths[0] - 1] = 0;
    query_every_segment(&p);
    return p;
}

static bool is_close(double got, double expected, double tolerance)
{
    return got == expected || fabs(got - expected) <= tolerance;
}

static void expect_same(int seed, const char *name, const double *got, const double *expected,
                        int64_t count)
{
    for (int i = 0; got && i < count; i++)
        if (!is_close(got[i], expected[i], 1e-11))
            cr_assert_fail("seed %d: %s[%d] is %.15g, not %.15g", seed, name, i, got[i],
                           expected[i]);
}

static void expect_op_matches_enumeration(enum op op)
{
    int impossible = 0;
    for (int seed = 0; seed < 1000; seed++) {
        problem p = tiny_problem((uint64_t)seed);
        results got = reference_run(&p, op), all = enumerate_run(&p, op);
        expect_same(seed, "totals", got.totals, all.totals, p.B);
        expect_same(seed, "entropy", got.entropy, all.entropy, p.B);
        expect_same(seed, "boundaries", got.boundaries, all.boundaries, p.rows);
        expect_same(seed, "boundary_entropy", got.boundary_entropy, all.boundary_entropy, p.B);
        expect_same(seed, "posteriors", got.posteriors, all.posteriors, p.query_count);
        impossible += isinf(all.totals[0]) != 0;
        results_free(&got);
        results_free(&all);
        problem_free(&p);
    }
    cr_expect_gt(impossible, 0);
}

Test(reference, matches_enumeration)
{
    const enum op ops[] = {LOGZ, DECODE, PARTIAL_LOSS, ENTROPY, POSTERIORS};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        expect_op_matches_enumeration(ops[i]);
}

static double weighted_total(const problem *p, enum op op)
{
    results r = reference_run(p, op);
    double sum = 0;
    for (int64_t b = 0; b < p->B; b++)
        if (isfinite(r.totals[b]))
            sum += p->weights[b] * r.totals[b];
    results_free(&r);
    return sum;
}

static double slope_at(const problem *p, enum op op, float *score)
{
    float original = *score;
    if (isnan(original) || forbids(original))
        return 0;
    float above = original + 1e-4f, below = original - 1e-4f;
    *score = above;
    double rise = weighted_total(p, op);
    *score = below;
    rise -= weighted_total(p, op);
    *score = original;
    return rise / ((double)above - below);
}

Test(reference, gradients_match_finite_differences)
{
    for (int seed = 0; seed < 600; seed++) {
        problem p = tiny_problem((uint64_t)seed);
        enum op op = (enum op[]){MARGINALS, LOSS, PARTIAL_LOSS}[seed % 3];
        results r = reference_run(&p, op);
        for (int array = 0; array < ARRAYS; array++) {
            /* The gradient of an array that was not given is that of its default. */
            if (!p.scores[array]) {
                p.scores[array] = allocate(array_elements(&p, array), sizeof(float));
                fill_scores(&p, array, array == TAIL ? -INFINITY : 0);
            }
            for (int i = 0; i < array_elements(&p, array); i++) {
                double slope = slope_at(&p, op, &p.scores[array][i]);
                cr_assert(is_close(r.gradients[array][i], slope, 1e-6),
                          "seed %d: element %d of %s has gradient %.10g but slope %.10g", seed, i,
                          array_names[array], r.gradients[array][i], slope);
            }
        }
        results_free(&r);
        problem_free(&p);
    }
}

Test(reference, scores_a_worked_example)
{
    problem p = PROBLEM(.B = 1, .T = 5, .K = 2, .C = 2, .features = ALL_ARRAYS | BY_DURATION);
    memcpy(p.given.labels, (int32_t[]){0, 1, 1, 1, 1}, 5 * sizeof(int32_t));
    memset(p.given.boundaries, 0, 5 * sizeof(int32_t));
    for (int array = 0; array < ARRAYS; array++)
        for (int i = 0; i < array_elements(&p, array); i++)
            p.scores[array][i] = (float)((i + 1) * (array + 1));

    /* Label 0 at position 0, then label 1 for four positions, two of them beyond the table. */
    double emission = 1 + 4 + 6 + 8 + 10, duration = 2 + 8, transition = 18, tail = 8 + 8;
    double start = 5 + 20, end = 6 + 60, initial = 7, final = 16;
    double expected = emission + duration + transition + tail + start + end + initial + final;
    cr_expect_eq(reference_score(&p, p.given, 0), expected);

    /* The labels' means are 5 and 6, and 5 and 7 once label 1 is forbidden at position 0. */
    p.features |= CENTRED;
    cr_expect_eq(reference_score(&p, p.given, 0), expected - 5 - 4 * 6);
    p.scores[EMISSION][1] = -1e8f;
    cr_expect_eq(reference_score(&p, p.given, 0), expected - 5 - 4 * 7);
    problem_free(&p);
}

/* With K = 1 and no other scores the positions are independent, so the answer is known. */
Test(reference, stays_accurate_over_a_million_large_scores)
{
    problem p = PROBLEM(.B = 1, .T = 1000000, .K = 1, .C = 2);
    fill_scores(&p, DURATION, 0);
    fill_scores(&p, TRANSITION, 0);
    float *emission = p.scores[EMISSION];
    for (int64_t i = 0; i < 2 * p.T; i++)
        emission[i] += i / 2 % 3 ? 1e4f : -1e4f;

    results r = reference_run(&p, MARGINALS);
    double log_z = 0, worst = 0;
    for (int64_t t = 0; t < p.T; t++) {
        double odds = exp((double)emission[2 * t + 1] - emission[2 * t]);
        log_z += emission[2 * t] + log1p(odds);
        worst = fmax(worst, fabs(r.gradients[EMISSION][2 * t] - 1 / (1 + odds)));
    }
    cr_expect(is_close(r.totals[0], log_z, 1e-12 * log_z), "%.17g, not %.17g", r.totals[0], log_z);
    cr_expect_lt(worst, 1e-8, "a marginal is off by %g", worst);
    results_free(&r);
    problem_free(&p);
}
