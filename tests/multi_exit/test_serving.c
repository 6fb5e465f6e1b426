/* What is served must be what the policy makes of the logged logits. */
#include "task.h"

#include <stdlib.h>
#include <string.h>

typedef struct scene {
    segue_context *context;
    segue_multi_exit *model;
    task *fitting, *served;
} scene;

/* The labels for fitting are the last exit's answers, so that going on is worth something. */
static scene begin_scene(segue_context *context, segue_precision precision)
{
    scene made = {context, load_model(context, STORED_MODEL), draw_task(1, MAX_SAMPLES),
                  draw_task(2, 150)};
    log_task(context, made.model, made.fitting, precision);
    log_task(context, made.model, made.served, precision);
    for (int64_t i = 0; i < MAX_SAMPLES; i++)
        made.fitting->labels[i] = logged_answer(made.fitting, i, EXITS - 1);
    return made;
}

static void end_scene(scene *made)
{
    free(made->fitting);
    free(made->served);
    segue_multi_exit_destroy(made->model);
}

static segue_exit_policy *fit_policy(const scene *at, segue_exit_rule rule, double budget)
{
    const task *data = at->fitting;
    segue_exit_log log = {MAX_SAMPLES, EXITS, CLASSES, (const float *)data->logits,
                          .labels = data->labels};
    segue_exit_fitter *fitter;
    segue_exit_policy *policy;
    segue_error error;
    cr_assert_eq(segue_exit_fitter_create(
                     at->context, &log, &(segue_exit_params){.rules = 1U << rule}, &fitter, &error),
                 SEGUE_OK, "%s", error.message);
    cr_assert_eq(segue_exit_fit(fitter, (segue_exit_goal){rule, SEGUE_CASCADE_BUDGET, budget},
                                &policy, NULL, &error),
                 SEGUE_OK, "%s", error.message);
    segue_exit_fitter_destroy(fitter);
    return policy;
}

/* Returns a bit for each exit at which some sample stopped. */
static unsigned check_serving(const scene *at, const segue_exit_policy *policy,
                              segue_multi_exit_batching batching)
{
    segue_context *context = at->context;
    const task *data = at->served;
    segue_multi_exit_server *server;
    OK(segue_multi_exit_server_create(at->model, policy, &batching, &server));
    int32_t answers[MAX_SAMPLES], exits[MAX_SAMPLES];
    OK(segue_multi_exit_predict(server, &data->samples, answers, exits));
    OK(segue_multi_exit_predict(server, &(segue_multi_exit_samples){0}, NULL, NULL));
    segue_multi_exit_server_destroy(server);
    unsigned used = 0;
    for (int64_t i = 0; i < data->samples.count; i++) {
        segue_exit_state state = {.answer = logged_answer(data, i, EXITS - 1)};
        int exit = policy ? 0 : EXITS - 1;
        while (policy && !segue_exit_decide(policy, &state, data->logits[i][exit]))
            exit++;
        cr_assert(exits[i] == exit && answers[i] == state.answer,
                  "%s: sample %d got %d at exit %d; expected %d at %d", device_id(context), (int)i,
                  answers[i], exits[i], state.answer, exit);
        used |= 1U << exit;
    }
    return used;
}

static void check_rule(const scene *at, segue_exit_rule rule, segue_multi_exit_batching batching)
{
    segue_exit_policy *policy = fit_policy(at, rule, 0.75);
    unsigned used = check_serving(at, policy, batching);
    cr_expect(used & (used - 1), "%s uses only one exit", segue_exit_rule_name(rule));
    segue_exit_policy_destroy(policy);
}

/* The policy is fitted to a log in which no other exit is ever right. */
static void check_one_exit(const scene *at, int chosen)
{
    memset(at->fitting->logits, 0, sizeof at->fitting->logits);
    for (int64_t i = 0; i < MAX_SAMPLES; i++) {
        at->fitting->labels[i] = chosen;
        for (int exit = 0; exit < EXITS; exit++)
            at->fitting->logits[i][exit][exit] = (float)i / 10 + 1e-3F;
    }
    segue_exit_policy *policy = fit_policy(at, SEGUE_EXIT_CONFIDENCE, 1);
    cr_expect_eq(check_serving(at, policy, (segue_multi_exit_batching){.batch = 64}), 1U << chosen);
    segue_exit_policy_destroy(policy);
}

DEVICE_TEST(serving, follows_the_policy)
{
    scene at = begin_scene(context, SEGUE_FP32);
    for (int exit = 0; exit < EXITS; exit++)
        cr_expect_gt(logged_accuracy(at.served, exit), 0.6);
    check_serving(&at, NULL, (segue_multi_exit_batching){0});
    check_rule(&at, SEGUE_EXIT_CONFIDENCE,
               (segue_multi_exit_batching){64, .like = &at.served->samples});
    /* Batches enough for those that go on to be regrouped. */
    check_rule(&at, SEGUE_EXIT_T_TAMER,
               (segue_multi_exit_batching){8, .like = &at.served->samples});
    /* Several rounds of batches, most of them cut short for lack of rows. */
    segue_multi_exit_samples short_ones = {1, .lengths = (int32_t[]){1}};
    check_rule(&at, SEGUE_EXIT_T_TAMER, (segue_multi_exit_batching){3, .like = &short_ones});
    for (int exit = 0; exit < EXITS; exit++)
        check_one_exit(&at, exit);
    end_scene(&at);
}

FIRST_DEVICE_TEST(slow_serving, every_rule)
{
    scene at = begin_scene(context, SEGUE_FP32);
    /* The second has several rounds, whose samples are regrouped with the policy's memory. */
    segue_multi_exit_samples some = at.served->samples;
    some.count = 70;
    for (segue_exit_rule rule = SEGUE_EXIT_CONFIDENCE; rule < SEGUE_EXIT_RULES; rule++) {
        check_rule(&at, rule, (segue_multi_exit_batching){.batch = 41});
        check_rule(&at, rule, (segue_multi_exit_batching){7, .like = &some});
    }
    end_scene(&at);
}

DEVICE_TEST(mixed, serving)
{
    scene at = begin_scene(context, SEGUE_MIXED);
    check_rule(&at, SEGUE_EXIT_CONFIDENCE,
               (segue_multi_exit_batching){8, &at.served->samples, SEGUE_MIXED});
    end_scene(&at);
}

DEVICE_TEST(serving, bad_input)
{
    scene at = begin_scene(context, SEGUE_FP32);
    segue_multi_exit_samples samples = {2, (int32_t[]){1, 2},
                                        .tokens = (int32_t[]){0, 1, VOCABULARY}};
    segue_multi_exit_server *server;
    int32_t answers[2];
    FAILS(segue_multi_exit_server_create(at.model, NULL,
                                         &(segue_multi_exit_batching){.batch = 65537}, &server),
          SEGUE_PAST_LIMIT, "batch is 65537");
    OK(segue_multi_exit_server_create(at.model, NULL, NULL, &server));
    FAILS(segue_multi_exit_predict(server, &samples, answers, NULL), SEGUE_BAD_VALUE,
          "sample 1 has the token 12 at position 1; expected 0 to 11");
    samples.lengths = (int32_t[]){1, POSITIONS + 1};
    FAILS(segue_multi_exit_predict(server, &samples, answers, NULL), SEGUE_BAD_VALUE,
          "sample 1 has the length 10");
    samples.count = 1;
    FAILS(segue_multi_exit_predict(server, &samples, NULL, NULL), SEGUE_BAD_ARGUMENT, "answers");
    FAILS(segue_multi_exit_log(at.model, &samples, NULL, NULL), SEGUE_BAD_ARGUMENT, "logits");
    samples.tokens = NULL;
    FAILS(segue_multi_exit_predict(server, &samples, answers, NULL), SEGUE_BAD_ARGUMENT, "tokens");
    segue_multi_exit_server_destroy(server);

    segue_multi_exit *other;
    OK(segue_multi_exit_create(
        context, &(segue_multi_exit_params){TASK_SIZES, .depths = (int64_t[]){1, 3}, .exits = 2},
        &other));
    segue_exit_policy *policy = fit_policy(&at, SEGUE_EXIT_CONFIDENCE, 1);
    FAILS(segue_multi_exit_server_create(other, policy, NULL, &server), SEGUE_BAD_ARGUMENT,
          "the policy is for 3 exits and 4 classes, but the model has 2 and 4");
    cr_expect_null(server);
    segue_exit_policy_destroy(policy);
    segue_multi_exit_destroy(other);
    end_scene(&at);
}
