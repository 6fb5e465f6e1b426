/* Mistakes that other CRF libraries have shipped. */
#include "compare.h"
#include "reference.h"
#include "terms.h"

/* Borrows the memory of a padded problem. */
static problem one_sequence_of(const problem *p, int64_t sequence)
{
    problem one = *p;
    one.B = 1;
    one.T = one.rows = p->lengths[sequence];
    one.lengths += sequence;
    one.given.labels += p->first_row[sequence];
    one.given.boundaries += p->first_row[sequence];
    one.known.labels += p->first_row[sequence];
    one.known.allowed += element_at(p, sequence, 0, 0);
    one.known.boundaries += p->first_row[sequence];
    for (int array = 0; array < ARRAYS; array++)
        if (is_by_position(array))
            one.scores[array] += element_at(p, sequence, 0, 0);
    return one;
}

DEVICE_TEST(peer_faults, batched_equals_one_by_one)
{
    problem p = PROBLEM(.B = 5, .T = 300, SMALL_TABLES, .features = ALL_ARRAYS,
                        .lengths = (int32_t[]){77, 300, 6, 41, 130});
    for (int op = 0; op < POSTERIORS; op++) {
        subject s = {context, &p, op};
        results batched = device_run(context, &p, op);
        for (int64_t b = 0; b < p.B; b++) {
            problem one = one_sequence_of(&p, b);
            results alone = device_run(context, &one, op);
            expect_total(s, b, batched.totals[b], alone.totals[0]);
            if (has_gradients(op))
                expect_similar_marginals(s, b,
                                         batched.gradients[EMISSION] + element_at(&p, b, 0, 0),
                                         alone.gradients[EMISSION]);
            results_free(&alone);
        }
        results_free(&batched);
    }
    problem_free(&p);
}

DEVICE_TEST(peer_faults, lengths_0_and_1)
{
    const unsigned features[] = {ALL_ARRAYS, ALL_ARRAYS | PACKED, EVERYTHING};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        expect_agreement(context, PROBLEM(.B = 6, .T = 9, SMALL_TABLES, .features = features[i],
                                          .lengths = (int32_t[]){0, 1, 9, 0, 1, 0}));
}

DEVICE_TEST(peer_faults, no_sequence_of_full_length)
{
    expect_agreement(context, PROBLEM(.B = 3, .T = 500, SMALL_TABLES, .features = ALL_ARRAYS,
                                      .lengths = (int32_t[]){17, 3, 40}));
}

/* Generated padding is NaN and -100, which must give what harmless padding gives. */
static void expect_padding_unread(segue_context *context, unsigned features)
{
    problem_spec spec = {.B = 4, .T = 50, SMALL_TABLES, .features = features | RAGGED};
    problem hostile = problem_generate(spec), harmless = problem_generate(spec);
    for (int64_t row = 0; row < harmless.rows; row++) {
        if (harmless.given.labels[row] >= 0)
            continue;
        harmless.given.labels[row] = harmless.given.boundaries[row] = 0;
        for (int array = 0; array < ARRAYS; array++)
            if (is_by_position(array))
                fill_position(&harmless, array, 0, row, 1);
    }
    for (int op = 0; op < OPS; op++) {
        results got = device_run(context, &hostile, op);
        results expected = device_run(context, &harmless, op);
        expect_identical((subject){context, &hostile, op}, &got, &expected);
        results_free(&got);
        results_free(&expected);
    }
    problem_free(&hostile);
    problem_free(&harmless);
}

DEVICE_TEST(peer_faults, padding_of_nan_and_minus_100_is_not_read)
{
    expect_padding_unread(context, ALL_ARRAYS);
    expect_padding_unread(context, ALL_ARRAYS | PACKED);
    expect_padding_unread(context, EVERYTHING);
}

DEVICE_TEST(peer_faults, minus_infinity_gives_no_nan_gradient)
{
    /* Whole rows and columns make sums in which every term is -inf. */
    problem p = PROBLEM(.B = 2, .T = 60, SMALL_TABLES, .features = ALL_ARRAYS);
    for (int64_t c = 0; c < p.C; c++) {
        p.scores[TRANSITION][transition_at(&p, 0, c, 2)] = -INFINITY;
        p.scores[TRANSITION][transition_at(&p, 0, 2, c)] = -INFINITY;
        p.scores[DURATION][c] = -INFINITY;
    }
    fill_position(&p, START, 0, 30, -INFINITY);
    fill_position(&p, END, 1, 40, -INFINITY);
    expect_agreement(context, p);
}

DEVICE_TEST(peer_faults, an_impossible_sequence_spoils_no_other)
{
    const unsigned features[] = {ALL_ARRAYS, ALL_ARRAYS | PACKED, EVERYTHING & ~RAGGED};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        problem p = PROBLEM(.B = 3, .T = 60, SMALL_TABLES, .features = features[i]);
        fill_position(&p, EMISSION, 1, 25, -INFINITY);
        expect_agreement(context, p);
    }
}

/* Forbids everything but the given segmentations. */
static void allow_only_given(problem *p)
{
    for (int64_t b = 0; b < p->B; b++) {
        for (int64_t begin = 0, end; begin < p->lengths[b]; begin = end) {
            end = segment_end(p, p->given, b, begin);
            int64_t label = p->given.labels[p->first_row[b] + begin];
            for (int64_t t = begin; t < end; t++)
                fill_position(p, START, b, t, -INFINITY);
            p->scores[START][element_at(p, b, begin, label)] = 0;
            /* This stops the previous segment from running on. */
            for (int64_t c = 0; c < p->C; c++)
                if (c != label)
                    p->scores[EMISSION][element_at(p, b, begin, c)] = -INFINITY;
        }
    }
}

/* With one path the loss is 0, and any term on which score and Z disagree shows in it. */
static void expect_no_loss_on_only_path(segue_context *context, problem p)
{
    for (int64_t b = 0; b < p.B; b++)
        for (int64_t row = p.first_row[b] + 1; row < p.first_row[b] + p.lengths[b]; row++)
            if (p.given.labels[row] == p.given.labels[row - 1])
                p.given.boundaries[row] = 0;
    allow_only_given(&p);
    results r = device_run(context, &p, LOSS);
    for (int64_t b = 0; b < p.B; b++)
        expect_close((subject){context, &p, LOSS}, "loss", SEGUE_SHAPE(p.B), b, r.totals[b], 0,
                     2 * total_tolerance(&p, b, reference_score(&p, p.given, b)));
    results_free(&r);
    problem_free(&p);
}

DEVICE_TEST(peer_faults, score_and_z_agree_on_the_duration_index)
{
    unsigned by_duration = ALL_ARRAYS | BY_DURATION | CENTRED;
    expect_no_loss_on_only_path(context,
                                PROBLEM(.B = 8, .T = 60, SMALL_TABLES, .features = ALL_ARRAYS));
    expect_no_loss_on_only_path(context,
                                PROBLEM(.B = 8, .T = 60, SMALL_TABLES, .features = by_duration));
}

DEVICE_TEST(peer_faults, score_and_z_agree_on_the_first_transition)
{
    problem p = PROBLEM(.B = 8, .T = 6, SMALL_TABLES, .features = ALL_ARRAYS | RAGGED);
    fill_scores(&p, TRANSITION, 20);
    expect_no_loss_on_only_path(context, p);
}

DEVICE_TEST(peer_faults, a_given_segment_longer_than_k_is_forbidden)
{
    problem p = PROBLEM(.B = 2, .T = 6, SMALL_TABLES);
    for (int64_t t = 0; t < p.T; t++)
        p.given.labels[t] = p.given.boundaries[t] = 0;
    results score = device_run(context, &p, SCORE), loss = device_run(context, &p, LOSS);
    expect_total((subject){context, &p, SCORE}, 0, score.totals[0], -INFINITY);
    expect_total((subject){context, &p, LOSS}, 0, loss.totals[0], INFINITY);
    expect_correct((subject){context, &p, LOSS}, &loss);
    results_free(&score);
    results_free(&loss);
    problem_free(&p);
}

DEVICE_TEST(peer_faults, marginals_sum_to_1_on_long_input)
{
    problem p = PROBLEM(.B = 1, .T = 100000, SMALL_TABLES, .features = ALL_ARRAYS);
    results r = device_run(context, &p, MARGINALS);
    cr_assert(isfinite(r.totals[0]));
    expect_distributions((subject){context, &p, MARGINALS}, r.gradients[EMISSION], r.totals);
    results_free(&r);
    problem_free(&p);
}

DEVICE_TEST(peer_faults, decodes_more_than_10000_positions)
{
    problem p = PROBLEM(.B = 2, .T = 25000, SMALL_TABLES, .features = ALL_ARRAYS);
    expect_op_agrees(context, &p, DECODE, (call_options){0});
    problem_free(&p);
}

DEVICE_TEST(peer_faults, gradients_are_the_same_on_every_run)
{
    problem p = PROBLEM(.B = 40, .T = 100, SMALL_TABLES, .features = ALL_ARRAYS | RAGGED);
    expect_repeatable(context, &p, MARGINALS);
    expect_repeatable(context, &p, LOSS);
    problem_free(&p);
}

DEVICE_TEST(peer_faults, short_sequences_are_not_padded_to_the_longest)
{
    /* Padded, the emissions alone would take 192 MB. */
    int32_t lengths[800];
    for (size_t b = 0; b < COUNT_OF(lengths); b++)
        lengths[b] = b == 700 ? 20000 : 3;
    problem p = PROBLEM(.B = COUNT_OF(lengths), SMALL_TABLES, .features = ALL_ARRAYS | PACKED,
                        .lengths = lengths);
    for (int op = 0; op <= LOSS; op++)
        expect_op_agrees(context, &p, op, (call_options){0});
    expect_bounded_memory(context, &p);
    problem_free(&p);
}
