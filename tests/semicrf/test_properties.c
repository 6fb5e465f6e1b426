/* Laws of the model, on seeded problems. None of these tests uses the reference. */
#include "compare.h"
#include "random.h"

enum { SEEDS = 5 };

static problem seeded_problem(int seed, unsigned features)
{
    return PROBLEM(.B = 2 + seed % 3, .T = 9 + 31 * seed, SMALL_TABLES, .seed = (uint64_t)seed,
                   .features = ALL_ARRAYS | RAGGED | FORBIDDING | features);
}

/* The body gets `context`, and a different `p` and `seed` each time. */
#define PROPERTY(name)                                                                             \
    static void name##_holds(segue_context *context, problem *p, int seed);                        \
    DEVICE_TEST(properties, name)                                                                  \
    {                                                                                              \
        for (int seed = 0; seed < SEEDS; seed++) {                                                 \
            problem p = seeded_problem(seed, 0);                                                   \
            name##_holds(context, &p, seed);                                                       \
            problem_free(&p);                                                                      \
        }                                                                                          \
    }                                                                                              \
    static void name##_holds(segue_context *context, problem *p, int seed)

PROPERTY(marginals_sum_to_1)
{
    results r = device_run(context, p, MARGINALS);
    cr_expect(isfinite(r.totals[0]), "%s, seed %d: no valid path", device_id(context), seed);
    expect_distributions((subject){context, p, MARGINALS}, r.gradients[EMISSION], r.totals);
    results_free(&r);
}

PROPERTY(shifting_a_position_only_shifts_log_z)
{
    results before = device_run(context, p, MARGINALS);
    uint64_t random = (uint64_t)seed;
    for (int64_t b = 0; b < p->B; b++) {
        for (int64_t t = 0; t < p->lengths[b]; t++) {
            float shift = (float)random_between(&random, -8, 16);
            before.totals[b] += shift;
            float *emission = p->scores[EMISSION] + element_at(p, b, t, 0);
            for (int64_t c = 0; c < p->C; c++)
                emission[c] += forbids(emission[c]) ? 0 : shift;
        }
    }
    results after = device_run(context, p, MARGINALS);
    subject s = {context, p, MARGINALS};
    for (int64_t b = 0; b < p->B; b++) {
        int64_t first = element_at(p, b, 0, 0);
        expect_total(s, b, after.totals[b], before.totals[b]);
        expect_similar_marginals(s, b, after.gradients[EMISSION] + first,
                                 before.gradients[EMISSION] + first);
    }
    results_free(&before);
    results_free(&after);
}

static void expect_ordered(segue_context *context, const problem *p, int seed, enum op lower_op,
                           enum op upper_op)
{
    results lower = device_run(context, p, lower_op), upper = device_run(context, p, upper_op);
    for (int64_t b = 0; b < p->B; b++)
        cr_expect_leq(lower.totals[b], upper.totals[b] + total_tolerance(p, b, upper.totals[b]),
                      "%s, seed %d: %.10g exceeds %.10g", device_id(context), seed, lower.totals[b],
                      upper.totals[b]);
    results_free(&lower);
    results_free(&upper);
}

PROPERTY(best_score_is_at_most_log_z)
{
    expect_ordered(context, p, seed, DECODE, LOGZ);
}

PROPERTY(no_score_beats_the_best)
{
    expect_ordered(context, p, seed, SCORE, DECODE);
}

/* Sharp scores make the best path nearly certain, so its loss is as close to 0 as a loss gets. */
PROPERTY(loss_is_never_negative)
{
    for (int64_t i = 0; i < array_elements(p, START); i++)
        p->scores[START][i] *= 100;
    results decoded = device_run(context, p, DECODE);
    problem with_best = *p;
    with_best.given = decoded.best;
    results loss = device_run(context, &with_best, LOSS);
    for (int64_t b = 0; b < p->B; b++)
        cr_expect(isfinite(loss.totals[b]) &&
                      loss.totals[b] >= -total_tolerance(p, b, decoded.totals[b]),
                  "%s, seed %d: the loss is %.10g", device_id(context), seed, loss.totals[b]);
    results_free(&decoded);
    results_free(&loss);
}

PROPERTY(packed_equals_padded)
{
    problem packed = seeded_problem(seed, PACKED);
    for (int op = 0; op < POSTERIORS; op++) {
        subject s = {context, &packed, op};
        results got = device_run(context, &packed, op), padded = device_run(context, p, op);
        for (int64_t b = 0; b < p->B; b++) {
            expect_total(s, b, got.totals[b], padded.totals[b]);
            if (has_gradients(op))
                expect_similar_marginals(s, b,
                                         got.gradients[EMISSION] + element_at(&packed, b, 0, 0),
                                         padded.gradients[EMISSION] + element_at(p, b, 0, 0));
        }
        results_free(&got);
        results_free(&padded);
    }
    problem_free(&packed);
}

PROPERTY(what_is_forbidden_has_a_marginal_of_exactly_0)
{
    results r = device_run(context, p, MARGINALS);
    for (int array = 0; array < ARRAYS; array++)
        for (int i = 0; i < array_elements(p, array); i++)
            if (forbids(p->scores[array][i]))
                cr_assert_eq(r.gradients[array][i], 0, "%s, seed %d: element %d of %s has %g",
                             device_id(context), seed, i, array_names[array],
                             r.gradients[array][i]);
    results_free(&r);
}

static double weighted_log_z(segue_context *context, const problem *p, enum array array,
                             const float *direction, float step)
{
    int64_t count = array_elements(p, array);
    problem moved = *p;
    moved.scores[array] = allocate(count, sizeof(float));
    for (int64_t i = 0; i < count; i++)
        moved.scores[array][i] = p->scores[array][i] + step * direction[i];
    results r = device_run(context, &moved, LOGZ);
    double sum = 0;
    for (int64_t b = 0; b < p->B; b++)
        sum += p->weights[b] * r.totals[b];
    results_free(&r);
    free(moved.scores[array]);
    return sum;
}

/* Along a random direction in each array, since float32 is too coarse for one score at a time. */
static void expect_slopes_match(segue_context *context, problem p)
{
    const float step = 1.0f / 64;
    uint64_t random = 1;
    results r = device_run(context, &p, MARGINALS);
    for (int array = 0; array < ARRAYS; array++) {
        int64_t count = array_elements(&p, array);
        float *direction = allocate(count, sizeof *direction);
        double derivative = 0;
        for (int64_t i = 0; i < count; i++) {
            direction[i] = random_chance(&random, 0.5) ? 1 : -1;
            derivative += direction[i] * r.gradients[array][i];
        }
        double rise = weighted_log_z(context, &p, array, direction, step) -
                      weighted_log_z(context, &p, array, direction, -step);
        expect_close((subject){context, &p, MARGINALS}, "derivative by array", SEGUE_SHAPE(ARRAYS),
                     array, derivative, rise / (2 * step), 1e-2);
        free(direction);
    }
    results_free(&r);
    problem_free(&p);
}

DEVICE_TEST(properties, gradients_match_finite_differences)
{
    expect_slopes_match(context,
                        PROBLEM(.B = 2, .T = 14, SMALL_TABLES, .features = ALL_ARRAYS | WEIGHTED));
    expect_slopes_match(context, PROBLEM(.B = 2, .T = 14, SMALL_TABLES, .features = EVERYTHING));
}

DEVICE_TEST(properties, results_repeat_bit_for_bit)
{
    problem problems[] = {
        PROBLEM(.B = 2, .T = 3000, SMALL_TABLES, .features = ALL_ARRAYS | RAGGED),
        PROBLEM(.B = 5, .T = 60, SMALL_TABLES, .features = EVERYTHING),
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        for (int op = 0; op < OPS; op++)
            expect_repeatable(context, &problems[i], op);
        problem_free(&problems[i]);
    }
}
