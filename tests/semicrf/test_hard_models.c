/* Models that defeat a shared normaliser, or a scan that starts part-way from a flat state. */
#include "compare.h"
#include "random.h"

enum { LONG = 3000, VERY_LONG = 1000000 };

static problem base(int64_t B, int64_t T, unsigned features)
{
    return PROBLEM(.B = B, .T = T, SMALL_TABLES, .features = ALL_ARRAYS | features);
}

static void forbid_transition(problem *p, int64_t previous, int64_t label)
{
    p->scores[TRANSITION][transition_at(p, 0, previous, label)] = -INFINITY;
}

static void favour_label(problem *p, int64_t label, float amount)
{
    for (int64_t row = 0; row < p->rows; row++)
        p->scores[EMISSION][row * p->C + label] += amount;
}

/* Also makes the given segmentation a valid one, of the last label. */
static void keep_labels_apart(problem *p)
{
    for (int64_t previous = 0; previous < p->C; previous++)
        for (int64_t label = 0; label < p->C; label++)
            if (previous != label)
                forbid_transition(p, previous, label);
    for (int64_t row = 0; row < p->rows; row++)
        p->given.labels[row] = (int32_t)p->C - 1;
    p->never_forgets = true;
}

static problem identity_transition(int64_t T)
{
    problem p = base(1, T, 0);
    keep_labels_apart(&p);
    return p;
}

static problem far_label_forced_at_the_end(int64_t T)
{
    problem p = base(1, T, 0);
    keep_labels_apart(&p);
    favour_label(&p, 2, -3);
    p.scores[FINAL][0] = p.scores[FINAL][1] = -INFINITY;
    return p;
}

/* The second sequence does not end on the period, so it is impossible. */
static problem fixed_period(int64_t T)
{
    problem p = PROBLEM(.B = 2, .T = T, SMALL_TABLES, .features = ALL_ARRAYS,
                        .lengths = (int32_t[]){(int32_t)T, LONG - 1});
    fill_scores(&p, TAIL, -INFINITY);
    for (int64_t i = 0; i < (p.K - 1) * p.C; i++)
        p.scores[DURATION][i] = -INFINITY;
    p.never_forgets = true;
    return p;
}

/* The labels differ only at position 0, which therefore decides every marginal. */
static problem evidence_only_at_the_start(int64_t T)
{
    problem p = base(1, T, 0);
    for (int array = 0; array < ARRAYS; array++)
        for (int64_t i = array == EMISSION ? p.C : 0, n = array_elements(&p, array); i < n; i++)
            p.scores[array][i] = p.scores[array][i - i % p.C];
    fill_scores(&p, TRANSITION, 0.25f);
    keep_labels_apart(&p);
    return p;
}

/* Label 1 is far the best but cannot be left, and the last position forbids it. */
static problem overturned_at_the_end(int64_t T)
{
    problem p = base(1, T, 0);
    favour_label(&p, 1, 2);
    forbid_transition(&p, 1, 0);
    forbid_transition(&p, 1, 2);
    p.scores[EMISSION][element_at(&p, 0, T - 1, 1)] = -INFINITY;
    p.never_forgets = true;
    return p;
}

/* Label 2 would win everywhere, were there a way into it. */
static problem unreachable_label(int64_t T)
{
    problem p = base(1, T, 0);
    favour_label(&p, 2, 3);
    p.scores[INITIAL][2] = -INFINITY;
    forbid_transition(&p, 0, 2);
    forbid_transition(&p, 1, 2);
    return p;
}

/* One position masks every label, so -1e4 cannot be mistaken for -inf. */
static problem soft_masks(int64_t T)
{
    problem p = base(1, T, FORBIDDING);
    for (int array = 0; array < ARRAYS; array++)
        for (int64_t i = 0, count = array_elements(&p, array); i < count; i++)
            p.scores[array][i] = fmaxf(p.scores[array][i], -1e4f);
    fill_position(&p, EMISSION, 0, T / 2, -1e4f);
    p.large_score = 1e4;
    return p;
}

/* Labels of the same sign still compete on their small differences. */
static problem large_emissions(int64_t T)
{
    problem p = base(1, T, 0);
    uint64_t random = 1;
    for (int64_t i = 0; i < T * p.C; i++)
        p.scores[EMISSION][i] += random_chance(&random, 0.5) ? 1e4f : -1e4f;
    p.large_score = 1e4;
    return p;
}

static problem large_scores_everywhere(int64_t T)
{
    problem p = base(1, T, 0);
    uint64_t random = 1;
    for (int array = 0; array < ARRAYS; array++)
        for (int64_t i = 0, count = array_elements(&p, array); i < count; i++)
            p.scores[array][i] = (float)(2e4 * random_uniform(&random) - 1e4);
    p.large_score = 1e4;
    return p;
}

/* Paths die at the start, in the middle and at the end; the last sequence survives. */
static problem no_valid_path(int64_t T)
{
    problem p = base(4, T, 0);
    fill_position(&p, START, 0, 0, -INFINITY);
    fill_position(&p, EMISSION, 1, T / 2, -1e9f);
    fill_position(&p, END, 2, T - 1, -1e8f);
    return p;
}

/* The losses add nothing here, as the given segmentations and labels are mostly impossible. */
static void expect_scans_agree_in_chunks(segue_context *context, problem p, enum op last)
{
    for (int op = 0; op <= (int)last; op++)
        if (!is_loss(op))
            expect_op_agrees_in_chunks(context, &p, op, (call_options){0});
    problem_free(&p);
}

#define MODEL_TESTS(model, longest)                                                                \
    LIMITED_DEVICE_TEST(hard_models, model, MANY_UNITS)                                            \
    {                                                                                              \
        expect_scans_agree_in_chunks(context, model(LONG), POSTERIORS);                            \
    }                                                                                              \
    FIRST_DEVICE_TEST(slow_hard_models_in_sequence, model)                                         \
    {                                                                                              \
        expect_agreement_with(context, model(8 * LONG), (call_options){.sequential = true});       \
    }                                                                                              \
    TEST_ON(on_first_device, slow_hard_models, model, MANY_UNITS)                                  \
    {                                                                                              \
        expect_scans_agree_in_chunks(context, model(longest), DECODE);                             \
    }

/* Where errors could add up. */
MODEL_TESTS(identity_transition, VERY_LONG)
MODEL_TESTS(far_label_forced_at_the_end, VERY_LONG)
MODEL_TESTS(evidence_only_at_the_start, VERY_LONG)
MODEL_TESTS(soft_masks, VERY_LONG)
MODEL_TESTS(large_emissions, VERY_LONG)
MODEL_TESTS(large_scores_everywhere, VERY_LONG)

/* Where only the number of chunks matters. */
MODEL_TESTS(fixed_period, VERY_LONG / 5)
MODEL_TESTS(overturned_at_the_end, VERY_LONG / 5)
MODEL_TESTS(unreachable_label, VERY_LONG / 5)
MODEL_TESTS(no_valid_path, VERY_LONG / 5)

/* Every chunk is rerun, which makes the longest loops. */
TEST_ON(on_last_device, slow_hard_models, within_the_loop_budget, MANY_UNITS)
{
    expect_scans_agree_in_chunks(context, identity_transition(VERY_LONG / 4), DECODE);
}

LIMITED_DEVICE_TEST(hard_models, across_windows, MANY_UNITS, SMALL_BINDINGS)
{
    expect_scans_agree_in_chunks(context, overturned_at_the_end(4 * LONG), POSTERIORS);
    expect_scans_agree_in_chunks(context, no_valid_path(LONG), DECODE);
}

/* Equal counts all round the same way as they are added up. */
FIRST_DEVICE_TEST(slow_hard_models, many_equal_sequences)
{
    problem p = base(60000, 8, 0);
    for (int array = 0; array < ARRAYS; array++)
        fill_scores(&p, array, array == EMISSION ? 0 : -0.7f);
    expect_op_agrees(context, &p, MARGINALS, (call_options){0});
    problem_free(&p);
}

/* Segments of about 10,000 positions, with weak evidence in log-likelihoods near -20. They take few
 * values, so rounding them, or their sum with the tail, would repeat the same errors. */
LIMITED_DEVICE_TEST(hard_models, small_tails_with_large_emissions, MANY_UNITS)
{
    problem p = base(1, 40000, 0);
    for (int64_t i = 0; i < p.T * p.C; i++)
        p.scores[EMISSION][i] =
            (p.scores[EMISSION][i] > 0 ? 0.01f : -0.01f) * (1 + (float)(i % p.C)) - 20;
    fill_scores(&p, DURATION, -9);
    for (int64_t label = 0; label < p.C; label++) {
        p.scores[TAIL][label] = -1e-4f / (1 + 0.2f * (float)label);
        forbid_transition(&p, label, label);
    }
    expect_op_agrees(context, &p, MARGINALS, (call_options){0});
    problem_free(&p);
}

/* Such scores are a common way to force a label, and cost the marginals nothing. */
LIMITED_DEVICE_TEST(hard_models, a_few_huge_emissions, MANY_UNITS)
{
    problem p = base(1, 4000, 0);
    for (int64_t position = 50; position < p.T; position += 1500)
        p.scores[EMISSION][element_at(&p, 0, position, position % p.C)] = 1e9f;
    expect_op_agrees(context, &p, MARGINALS, (call_options){0});
    problem_free(&p);
}
