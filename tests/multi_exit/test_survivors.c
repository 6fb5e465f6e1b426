/* However many samples go on, and wherever they are compacted or regrouped, each must get what the
 * policy makes of its logged logits. */
#include "../allocate.h"
#include "../devices.h"
#include "../early_exit/policies.h"
#include "../semicrf/random.h"

#include <float.h>
#include <stdlib.h>

enum { CLASSES = 4, VOCABULARY = 200, POSITIONS = 9, EXITS = 6 };

typedef struct crowd {
    int64_t count, batch;
    int64_t like; /* how many of the samples the server is shown */
    int32_t shortest, longest;
    segue_exit_rule rule;
    double going_on[EXITS - 1]; /* the share of those that reach each exit */
} crowd;

static int compare_floats(const void *first, const void *second)
{
    float one = *(const float *)first, other = *(const float *)second;
    return (one > other) - (one < other);
}

static void set_thresholds(segue_exit_policy *policy, const segue_exit_log *log,
                           const double *going_on)
{
    float *scores = allocate(log->samples, sizeof *scores);
    for (int exit = 0; exit < EXITS - 1; exit++) {
        size_t count = 0;
        for (int64_t i = 0; i < log->samples; i++) {
            segue_exit_state state = {0};
            int reached = 0;
            while (reached < exit && !segue_exit_decide(policy, &state, row_of(log, i, reached)))
                reached++;
            if (reached == exit)
                scores[count++] =
                    segue_exit_pass_gate(&policy->gates[exit], &state, row_of(log, i, exit));
        }
        qsort(scores, count, sizeof *scores, compare_floats);
        size_t staying = (size_t)(going_on[exit] * (double)count);
        /* The margin keeps equal samples, such as the empty ones, off the threshold. */
        policy->gates[exit].threshold = staying == count ? FLT_MAX
                                        : staying == 0   ? -FLT_MAX
                                                         : scores[staying] - 2e-4F;
    }
    free(scores);
}

/* Returns false if rounding may decide the sample. */
static bool check_sample(const segue_exit_policy *policy, const segue_exit_log *log, int64_t sample,
                         int32_t answer, int32_t exit, uint64_t seed)
{
    for (int expected = 0;; expected++) {
        struct verdict verdict = expected_verdict(policy, log, sample, expected);
        if (verdict.is_close)
            return false;
        if (!verdict.stop)
            continue;
        if (exit != expected || answer != verdict.answer)
            cr_assert_fail("seed %d: sample %d got %d at exit %d; expected %d at %d", (int)seed,
                           (int)sample, answer, exit, verdict.answer, expected);
        return true;
    }
}

static void check_crowd(segue_context *context, crowd given, uint64_t seed)
{
    segue_multi_exit *model;
    segue_multi_exit_params params = {CLASSES, NULL, VOCABULARY, POSITIONS,
                                      EXITS,   16,   2,          .seed = seed};
    OK(segue_multi_exit_create(context, &params, &model));
    int64_t count = given.count;
    int32_t *lengths = allocate(count * (3 + POSITIONS), sizeof *lengths);
    int32_t *answers = lengths + count, *exits = answers + count, *tokens = exits + count;
    uint64_t state = seed;
    for (int64_t i = 0; i < count; i++)
        lengths[i] = (int32_t)random_between(&state, given.shortest, given.longest);
    for (int64_t i = 0; i < count * POSITIONS; i++)
        tokens[i] = (int32_t)random_between(&state, 0, VOCABULARY - 1);
    segue_multi_exit_samples samples = {count, lengths, .tokens = tokens}, like = samples;
    like.count = given.like;

    float *logits = allocate(count * EXITS * CLASSES, sizeof *logits);
    OK(segue_multi_exit_log(model, &samples, NULL, logits));
    segue_exit_log log = {count, EXITS, CLASSES, .logits = logits};
    segue_exit_policy *policy = random_policy(given.rule, EXITS, CLASSES, seed);
    set_thresholds(policy, &log, given.going_on);

    segue_multi_exit_server *server;
    OK(segue_multi_exit_server_create(
        model, policy, &(segue_multi_exit_batching){given.batch, .like = &like}, &server));
    OK(segue_multi_exit_predict(server, &samples, answers, exits));
    int64_t checked = 0;
    for (int64_t i = 0; i < count; i++)
        checked += check_sample(policy, &log, i, answers[i], exits[i], seed);
    cr_expect_gt(checked, count * 3 / 4);
    segue_multi_exit_server_destroy(server);
    segue_exit_policy_destroy(policy);
    segue_multi_exit_destroy(model);
    free(logits);
    free(lengths);
}

static void check_random_crowds(segue_context *context, uint64_t first_seed, uint64_t crowds)
{
    for (uint64_t seed = first_seed; seed < first_seed + crowds; seed++) {
        uint64_t state = ~seed;
        crowd drawn = {.count = random_between(&state, 64, 400)};
        drawn.batch = random_between(&state, 5, 50);
        drawn.like =
            random_chance(&state, 0.5) ? drawn.count : random_between(&state, 50, drawn.count);
        drawn.longest = (int32_t)random_between(&state, 2, POSITIONS);
        drawn.shortest = (int32_t)random_between(&state, 0, drawn.longest);
        drawn.rule = seed % 2 ? SEGUE_EXIT_CONFIDENCE : SEGUE_EXIT_EEFP_HISTORY;
        for (int exit = 0; exit < EXITS - 1; exit++)
            drawn.going_on[exit] = fmin(1.1 * sqrt(random_uniform(&state)), 1);
        check_crowd(context, drawn, seed);
    }
}

DEVICE_TEST(survivors, random_crowds)
{
    check_random_crowds(context, 1, 4);
}

FIRST_DEVICE_TEST(slow_survivors, random_crowds)
{
    check_random_crowds(context, 100, 40);
}

/* The first and the third exit compact their batches, and the next ones regroup them. */
DEVICE_TEST(slow_survivors, large_batches)
{
    check_crowd(context,
                (crowd){3080, 256, 3080, 0, POSITIONS, SEGUE_EXIT_CONFIDENCE,
                        .going_on = {0.8, 0.6, 0.9, 0.5, 0.3}},
                1);
}
