/* What a stream computes, and that cutting its input changes nothing. */
#include "random.h"
#include "reference.h"
#include "streaming.h"

#include <string.h>

static problem small_problem(int64_t length, unsigned features, uint64_t seed)
{
    return PROBLEM(.B = 1, .T = length, SMALL_TABLES, .features = ALL_ARRAYS | features,
                   .seed = seed);
}

DEVICE_TEST(stream, every_prefix_agrees_with_the_reference)
{
    FOR_EACH_FORM (form) {
        for (uint64_t seed = 0; seed < 4; seed++) {
            problem p = small_problem(30, form | (seed % 2 ? FORBIDDING : 0), seed);
            feed f = feed_open(context, &p);
            for (int64_t length = 0; length <= p.T; length++) {
                feed_to(&f, length);
                feed_take(&f);
                expect_prefix_agrees(&f);
            }
            expect_best_path(&f);
            feed_close(&f);
            problem_free(&p);
        }
    }
}

DEVICE_TEST(stream, cuts_and_restoring_change_no_bit)
{
    FOR_EACH_FORM (form) {
        for (uint64_t seed = 0; seed < 6; seed++)
            expect_stream_agrees(
                context,
                small_problem(200 + (int64_t)seed, form | (seed % 2 ? FORBIDDING : 0), seed), 40);
        /* Past the position where the weights are first rebased. */
        expect_stream_agrees(context, small_problem(9000, form, 1), 1500);
    }
}

DEVICE_TEST(stream, segments_far_longer_than_the_table)
{
    FOR_EACH_FORM (form) {
        problem p = small_problem(240, form, 3);
        for (int64_t t = 0; t < p.T; t++)
            p.scores[EMISSION][t * p.C + t / 31 % p.C] += 4;
        fill_scores(&p, TAIL, 0.25F);
        expect_stream_agrees(context, p, 12);
    }
}

/* The filtered probabilities by their definition, with segments of up to HORIZON positions. */
enum { HORIZON = 200, LABELS = 3 };

static double opening_score(const problem *p, int64_t begin, int64_t length, int64_t previous,
                            int64_t label)
{
    int64_t row = (length < p->K ? length : p->K) - 1;
    double score = (double)p->scores[DURATION][row * p->C + label] +
                   p->scores[START][begin * p->C + label] +
                   (begin ? p->scores[TRANSITION][transition_at(p, row, previous, label)]
                          : p->scores[INITIAL][label]);
    return length > p->K ? score + (double)(length - p->K) * p->scores[TAIL][label] : score;
}

static void enumerate(const problem *p, int64_t length, int64_t begin, int64_t previous,
                      double score, double *weights)
{
    for (int64_t label = 0; label < p->C; label++) {
        double emitted = score;
        for (int64_t end = begin + 1; end <= length + HORIZON; end++) {
            emitted += end <= length ? p->scores[EMISSION][(end - 1) * p->C + label] : 0;
            double through = emitted + opening_score(p, begin, end - begin, previous, label);
            if (end < length)
                enumerate(p, length, end, label, through + p->scores[END][(end - 1) * p->C + label],
                          weights);
            else
                weights[label] += exp(through);
        }
    }
}

DEVICE_TEST(stream, filtered_probabilities_agree_with_enumeration)
{
    const float tails[][LABELS] = {
        {-0.1F, -1, -INFINITY}, {0.2F, -0.3F, 0.2F}, {0.1F, 0.3F, 0}, {1, -0.2F, -0.4F}};
    FOR_EACH_FORM (form) {
        for (size_t i = 0; i < COUNT_OF(tails); i++) {
            problem p = small_problem(7, form, i);
            memcpy(p.scores[TAIL], tails[i], sizeof tails[i]);
            p.scores[EMISSION][6 * p.C] = -INFINITY; /* so a diverging label can also be absent */
            feed f = feed_open(context, &p);
            for (int64_t length = 1; length <= p.T; length++) {
                double weights[LABELS] = {0};
                float filtered[LABELS];
                enumerate(&p, length, 0, 0, 0, weights);
                feed_to(&f, length);
                require_ok(context, segue_stream_probabilities(f.stream, LABELS, NULL, filtered));
                for (int c = 0; c < LABELS; c++)
                    expect_close((subject){context, &p, MARGINALS}, "filtered", SEGUE_SHAPE(LABELS),
                                 c, filtered[c],
                                 weights[c] / (weights[0] + weights[1] + weights[2]), 1e-4);
            }
            feed_close(&f);
            problem_free(&p);
        }
    }
}

DEVICE_TEST(stream, settled_segments_begin_the_best_path_of_any_continuation)
{
    enum { SHARED = 60 };
    FOR_EACH_FORM (form) {
        for (uint64_t seed = 0; seed < 8; seed++) {
            problem p = small_problem(SHARED + 1 + (int64_t)seed, form, 9);
            feed f = feed_open(context, &p);
            uint64_t random = seed;
            for (int64_t i = SHARED * p.C; i < p.T * p.C; i++)
                for (int array = 0; array < ARRAYS; array++)
                    if (is_by_position(array))
                        p.scores[array][i] = (float)(30 * random_normal(&random));
            feed_to(&f, SHARED);
            cr_expect_geq(feed_take(&f), SHARED / 2);
            feed_to(&f, p.T);
            expect_best_path(&f);
            feed_close(&f);
            problem_free(&p);
        }
    }
}

DEVICE_TEST(stream, hypotheses_that_cannot_win_hold_nothing_back)
{
    FOR_EACH_FORM (form) {
        problem p = small_problem(12, form, 2);
        for (int64_t i = 0; i < p.T * p.C; i++)
            p.scores[EMISSION][i] = i % p.C == 1 ? 0 : -INFINITY;
        for (int64_t row = 0; row < p.K; row++)
            p.scores[DURATION][row * p.C + 1] = row == 2 ? 0 : -INFINITY;
        feed f = feed_open(context, &p);
        for (int64_t length = 1; length <= p.T; length++) {
            feed_to(&f, length);
            cr_expect_eq(feed_take(&f), length / 3 * 3, "%s: at %d", device_id(context),
                         (int)length);
            cr_expect_eq(feed_read(&f).log_z == -INFINITY, length % 3 != 0);
            cr_expect_not(feed_read(&f).dead);
        }
        feed_close(&f);
        problem_free(&p);
    }
}

DEVICE_TEST(stream, constraints_hold_across_cuts)
{
    enum { T = 40 };
    FOR_EACH_FORM (form) {
        /* These leave only the given segmentation. */
        problem p = small_problem(T, form, 5);
        int32_t labels[T], allowed[T * LABELS], boundaries[T];
        size_t segments = 0;
        for (int64_t t = 0; t < T; t++) {
            const int32_t *given = p.given.labels + t;
            bool starts = t == 0 || p.given.boundaries[t] || given[0] != given[-1];
            segments += starts;
            boundaries[t] = starts && t > 0 ? 1 : -1; /* position 0 cannot be forbidden */
            labels[t] = t % 2 ? *given : -1;
            for (int c = 0; c < LABELS; c++)
                allowed[t * LABELS + c] = t % 2 || c == *given;
        }
        feed whole = feed_open(context, &p), cut = feed_open(context, &p);
        whole.labels = cut.labels = labels;
        whole.allowed = cut.allowed = allowed;
        whole.boundaries = cut.boundaries = boundaries;
        cut.hosted = true;
        feed_to(&whole, T);
        while (cut.pushed < T)
            feed_to(&cut, cut.pushed + 1);
        expect_same_state(&cut, &whole);
        expect_total((subject){context, &p, LOGZ}, 0, feed_read(&cut).log_z,
                     reference_score(&p, p.given, 0));
        require_ok(context, segue_stream_finish(cut.stream, NULL));
        cr_expect(feed_take(&cut) == T && cut.taken_count == segments);
        feed_close(&whole);
        feed_close(&cut);
        problem_free(&p);
    }
}

DEVICE_TEST(stream, missing_arrays_are_zeros)
{
    problem p = small_problem(50, 0, 4), bare = p;
    const enum array optional[] = {START, END, INITIAL, FINAL};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        fill_scores(&p, optional[i], 0);
        bare.scores[optional[i]] = NULL;
    }
    feed with = feed_open(context, &p), without = feed_open(context, &bare);
    feed_to(&with, p.T);
    feed_to(&without, p.T);
    expect_same_state(&without, &with);
    feed_close(&with);
    feed_close(&without);
    problem_free(&p);
}

DEVICE_TEST(stream, a_dead_stream_stays_dead)
{
    FOR_EACH_FORM (form) {
        problem p = small_problem(60, form, 6);
        fill_position(&p, EMISSION, 0, 40, -INFINITY);
        feed f = feed_open(context, &p);
        feed_to(&f, 40);
        cr_expect_not(feed_read(&f).dead);
        feed_in_parts(&f, p.T, 5, 1);
        expect_prefix_agrees(&f);
        float filtered[LABELS];
        double score;
        require_ok(context, segue_stream_probabilities(f.stream, LABELS, NULL, filtered));
        cr_expect(feed_read(&f).dead && filtered[0] + filtered[1] + filtered[2] == 0);
        require_ok(context, segue_stream_finish(f.stream, &score));
        cr_expect(score == -INFINITY && feed_take(&f) == 0);
        feed_close(&f);
        problem_free(&p);
    }
}

DEVICE_TEST(stream, steady_pushes_take_no_more_memory)
{
    problem p = small_problem(2000, 0, 7);
    feed f = feed_open(context, &p);
    feed_to(&f, 100);
    segue_usage before = segue_context_usage(context);
    while (f.pushed < p.T) {
        feed_to(&f, f.pushed + 100);
        feed_take(&f);
        size_t bytes;
        require_ok(context, segue_stream_save(f.stream, NULL, 0, &bytes));
        cr_expect_lt(bytes, 2000);
    }
    segue_usage after = segue_context_usage(context);
    cr_expect_eq(after.allocations, before.allocations);
    cr_expect_eq(after.kernels_built, before.kernels_built);
    feed_close(&f);
    problem_free(&p);
}

/* A total of 1e13, as after ages of ordinary scores, leaves a pair of floats no bits to spare. */
DEVICE_TEST(stream, a_huge_total_costs_later_probabilities_nothing)
{
    FOR_EACH_FORM (form) {
        problem p = small_problem(8400, form, 8);
        float filtered[2][LABELS];
        double log_z[2];
        for (int huge = 0; huge < 2; huge++) {
            for (int64_t t = 0; t < 100; t++)
                fill_position(&p, EMISSION, 0, t, huge ? 1e11F : 0);
            feed f = feed_open(context, &p);
            feed_to(&f, p.T);
            log_z[huge] = feed_read(&f).log_z;
            require_ok(context, segue_stream_probabilities(f.stream, LABELS, NULL, filtered[huge]));
            feed_close(&f);
        }
        subject s = {context, &p, MARGINALS};
        expect_total(s, 0, log_z[1], log_z[0] + 100.0 * 1e11F);
        for (int c = 0; c < LABELS; c++)
            expect_close(s, "filtered", SEGUE_SHAPE(LABELS), c, filtered[1][c], filtered[0][c],
                         1e-5);
        problem_free(&p);
    }
}

DEVICE_TEST(checked, stream)
{
    FOR_EACH_FORM (form)
        expect_stream_agrees(context, small_problem(9, form, 0), 4);
}

static void expect_tables_agree(segue_context *context, problem_spec spec)
{
    unsigned features = spec.features;
    spec.B = 1;
    FOR_EACH_FORM (form) {
        spec.features = features | form;
        expect_stream_agrees(context, problem_generate(spec), spec.T / 6);
    }
}

DEVICE_TEST(slow_stream, other_tables)
{
    expect_tables_agree(context, (problem_spec){.T = 60, .K = 1, .C = 2, .features = ALL_ARRAYS});
    expect_tables_agree(context, (problem_spec){.T = 400, AWKWARD_TABLES, .features = FORBIDDING});
}

LIMITED_DEVICE_TEST(slow_stream, at_the_floor, FLOOR_LIMITS)
{
    expect_tables_agree(context, (problem_spec){.T = 150, AWKWARD_TABLES, .features = ALL_ARRAYS});
}

TEST_ON(on_last_device, slow_stream, labels_in_several_workgroups, FLOOR_LIMITS)
{
    expect_tables_agree(context, (problem_spec){.T = 24, .K = 3, .C = 140, .features = ALL_ARRAYS});
}

LIMITED_DEVICE_TEST(slow_stream, pushes_larger_than_a_binding, .binding_bytes = 8192)
{
    expect_tables_agree(context, (problem_spec){.T = 9000, SMALL_TABLES, .features = ALL_ARRAYS});
}
