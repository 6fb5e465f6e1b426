#include "../allocate.h"
#include "../semicrf/random.h"
#include "logs.h"

#include <criterion/criterion.h>

static bool is_right(const segue_exit_log *log, int64_t sample, int64_t exit)
{
    return answer_of(row_of(log, sample, exit), log->classes) == log->labels[sample];
}

static bool should_stop(const segue_exit_log *log, int64_t sample, int64_t exit)
{
    for (int64_t later = exit + 1; later < log->exits; later++)
        if (is_right(log, sample, later))
            return is_right(log, sample, exit);
    return true;
}

/* Counts every pair, and every bin on its own. */
static segue_exit_scores expected_scores(const segue_exit_log *log, int64_t exit,
                                         double temperature, int64_t *ties)
{
    double *confidence = allocate((size_t)log->samples, sizeof *confidence);
    double count = (double)log->samples, wins = 0, pairs = 0;
    segue_exit_scores scores = {0};
    for (int64_t i = 0; i < log->samples; i++) {
        double *sorted = sorted_probabilities(row_of(log, i, exit), log->classes, 1 / temperature);
        confidence[i] = sorted[0];
        scores.accuracy += is_right(log, i, exit) / count;
        free(sorted);
    }
    for (int bin = 0; bin < 15; bin++) {
        double gap = 0;
        for (int64_t i = 0; i < log->samples; i++)
            if (15 * confidence[i] > bin && 15 * confidence[i] <= bin + 1)
                gap += confidence[i] - is_right(log, i, exit);
        scores.ece += fabs(gap) / count;
    }
    for (int64_t i = 0; i < log->samples; i++)
        for (int64_t j = 0; j < log->samples && should_stop(log, i, exit); j++)
            if (!should_stop(log, j, exit)) {
                pairs++;
                *ties += confidence[i] == confidence[j];
                wins += confidence[i] == confidence[j] ? 0.5 : confidence[i] > confidence[j];
            }
    scores.eefp = pairs > 0 ? wins / pairs : NAN;
    free(confidence);
    return scores;
}

Test(exit_scores, equal_the_definitions_with_ties)
{
    int64_t ties = 0;
    for (uint64_t seed = 0; seed < 120; seed++) {
        uint64_t state = seed;
        int64_t samples = random_between(&state, 1, 70), exits = random_between(&state, 1, 4);
        segue_exit_log log = make_log(seed, samples, exits, random_between(&state, 2, 6), 0.1);
        /* Whole logits tie, also between rows that hold them in another order. */
        for (int64_t i = 0; seed % 2 && i < samples * exits * log.classes; i++)
            ((float *)log.logits)[i] = roundf(log.logits[i]);
        const double temperatures[] = {0.5, 2, 1, 4};
        segue_exit_scores scores[4];
        bool targets[70 * 4];
        segue_error error;
        require_fine(segue_exit_score(&log, seed % 3 ? NULL : temperatures, scores, &error),
                     &error);
        require_fine(segue_exit_targets(&log, targets, &error), &error);
        for (int64_t exit = 0; exit < exits; exit++) {
            segue_exit_scores expected =
                expected_scores(&log, exit, seed % 3 ? 1 : temperatures[exit], &ties);
            cr_assert_float_eq(scores[exit].accuracy, expected.accuracy, 1e-12);
            cr_assert_float_eq(scores[exit].ece, expected.ece, 1e-12, "seed %d", (int)seed);
            cr_assert(isnan(expected.eefp) ? isnan(scores[exit].eefp)
                                           : fabs(scores[exit].eefp - expected.eefp) < 1e-12,
                      "seed %d: %g, not %g", (int)seed, scores[exit].eefp, expected.eefp);
            for (int64_t i = 0; i < samples; i++)
                if (targets[i * exits + exit] != should_stop(&log, i, exit))
                    cr_assert_fail("seed %d: the target of sample %d", (int)seed, (int)i);
        }
        cr_assert(isnan(scores[exits - 1].eefp));
        free_log(&log);
    }
    cr_expect_gt(ties, 500);
}

static double log_loss(const segue_exit_log *log, int64_t exit, double temperature)
{
    double loss = 0;
    for (int64_t i = 0; i < log->samples; i++) {
        const float *logits = row_of(log, i, exit);
        double total = 0;
        for (int64_t c = 0; c < log->classes; c++)
            total += exp(((double)logits[c] - logits[log->labels[i]]) / temperature);
        loss += log1p(total - 1);
    }
    return loss;
}

Test(exit_scores, temperatures_minimise_the_log_loss)
{
    const float factors[] = {0.05f, 1, 30};
    segue_exit_log log = make_log(1, 500, 3, 7, 0.2);
    for (int64_t i = 0; i < 500 * 3 * 7; i++)
        ((float *)log.logits)[i] *= factors[i / 7 % 3];
    row_of(&log, 0, 1)[(log.labels[0] + 1) % 7] = -INFINITY;
    double temperatures[3];
    segue_error error;
    require_fine(segue_exit_calibrate(&log, temperatures, &error), &error);
    for (int64_t exit = 0; exit < 3; exit++) {
        double least = log_loss(&log, exit, temperatures[exit]);
        cr_expect_lt(least, log_loss(&log, exit, temperatures[exit] * 1.001));
        cr_expect_lt(least, log_loss(&log, exit, temperatures[exit] / 1.001));
    }
    free_log(&log);
}

Test(exit_scores, temperatures_stay_bounded_where_no_best_exists)
{
    /* The exits are always right, always wrong, flat, and sure of a wrong class. */
    const float logits[] = {1, 0, 0, 1, 3, 3, -INFINITY, 0};
    segue_exit_log log = {1, 4, 2, logits, .labels = (int32_t[]){0}};
    double temperatures[4];
    segue_error error;
    require_fine(segue_exit_calibrate(&log, temperatures, &error), &error);
    cr_expect(temperatures[0] >= 0.01 && temperatures[0] < 0.1, "%g", temperatures[0]);
    cr_expect_float_eq(temperatures[1], 100, 0.1);
    cr_expect_eq(temperatures[2], 1);
    cr_expect_eq(temperatures[3], 1);
}

static void expect_bad_log(segue_exit_log log, segue_status expected, const char *cause)
{
    segue_error error;
    expect_refused(segue_exit_score(&log, NULL, (segue_exit_scores[2]){0}, &error), &error,
                   expected, cause);
}

Test(exit_scores, bad_logs_are_refused)
{
    const float logits[] = {0, 1, 2, 3};
    const int32_t label = 1;
    expect_bad_log((segue_exit_log){0, 2, 2, logits, &label, NULL}, SEGUE_BAD_ARGUMENT, "samples");
    expect_bad_log((segue_exit_log){1, 65, 2, logits, &label, NULL}, SEGUE_PAST_LIMIT, "exits");
    expect_bad_log((segue_exit_log){1, 2, 1, logits, &label, NULL}, SEGUE_BAD_ARGUMENT, "classes");
    expect_bad_log((segue_exit_log){1, 2, 2, logits, NULL, NULL}, SEGUE_BAD_ARGUMENT, "labels");
    expect_bad_log((segue_exit_log){1, 2, 2, logits, (int32_t[]){2}, NULL}, SEGUE_BAD_VALUE,
                   "labels[0] is 2");
    expect_bad_log((segue_exit_log){1, 2, 2, (float[]){0, 1, NAN, 3}, &label, NULL},
                   SEGUE_BAD_VALUE, "logits[0, 1, 0] is NaN");
    expect_bad_log((segue_exit_log){1, 2, 2, (float[]){0, 1, -INFINITY, -INFINITY}, &label, NULL},
                   SEGUE_BAD_VALUE, "no distribution");
    expect_bad_log((segue_exit_log){1, 2, 2, logits, &label, (double[]){-1, 1}}, SEGUE_BAD_ARGUMENT,
                   "costs[0] is -1");
    expect_bad_log((segue_exit_log){1, 2, 2, logits, &label, (double[]){2, 1}}, SEGUE_BAD_ARGUMENT,
                   "below the 2");
    segue_error error;
    expect_refused(segue_exit_score(&(segue_exit_log){1, 2, 2, logits, &label, NULL},
                                    (double[]){1, 0}, (segue_exit_scores[2]){0}, &error),
                   &error, SEGUE_BAD_ARGUMENT, "temperatures[1]");
}
