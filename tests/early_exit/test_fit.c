#include "../devices.h"
#include "logs.h"

#include <math.h>

enum { EXITS = 3, CLASSES = 5 };

static const unsigned HOST_RULES = 1 << SEGUE_EXIT_CONFIDENCE | 1 << SEGUE_EXIT_CALIBRATED |
                                   1 << SEGUE_EXIT_PATIENCE | 1 << SEGUE_EXIT_T_TAMER;

static segue_exit_fitter *make_fitter(segue_context *context, const segue_exit_log *log,
                                      unsigned rules)
{
    segue_exit_fitter *fitter;
    segue_error error;
    require_fine(segue_exit_fitter_create(context, log, &(segue_exit_params){.rules = rules},
                                          &fitter, &error),
                 &error);
    return fitter;
}

/* Of the policy for a goal, served one sample at a time. */
static segue_cascade_outcome serve(segue_exit_fitter *fitter, segue_exit_goal goal,
                                   const segue_exit_log *log)
{
    segue_exit_policy *policy;
    segue_cascade_outcome outcome;
    segue_error error;
    require_fine(segue_exit_fit(fitter, goal, &policy, NULL, &error), &error);
    require_fine(segue_exit_replay(policy, log, &outcome, NULL, &error), &error);
    segue_exit_policy_destroy(policy);
    return outcome;
}

/* A frontier is served by the cascade's own code, and a policy by its gates. */
static void expect_policies_on_frontiers(segue_exit_fitter *fitter, const segue_exit_log *held_out,
                                         segue_exit_frontier *frontiers)
{
    segue_error error;
    require_fine(segue_exit_frontiers(fitter, held_out, frontiers, &error), &error);
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++)
        for (int i = 3; frontiers[rule].tried && i < SEGUE_CASCADE_POINTS; i += 4) {
            segue_cascade_point point = frontiers[rule].points[i];
            segue_cascade_outcome served = serve(
                fitter, (segue_exit_goal){rule, SEGUE_CASCADE_LAMBDA, point.lambda}, held_out);
            cr_expect(fabs(served.cost - point.outcome.cost) < 1e-9 &&
                          fabs(served.accuracy - point.outcome.accuracy) < 1e-9,
                      "%s at %g", segue_exit_rule_name(rule), point.lambda);
        }
}

Test(exit_fit, policies_lie_on_their_frontiers_and_under_the_oracle)
{
    segue_exit_log log = make_log(1, 500, EXITS, CLASSES, 0.1);
    segue_exit_log held_out = make_log(2, 300, EXITS, CLASSES, 0.1);
    log.costs = held_out.costs = (double[]){2, 3, 7};
    segue_exit_fitter *fitter = make_fitter(NULL, &log, HOST_RULES);
    segue_exit_frontier frontiers[SEGUE_EXIT_RULES];
    expect_policies_on_frontiers(fitter, &held_out, frontiers);

    segue_cascade_point oracle[SEGUE_CASCADE_POINTS];
    segue_exit_scores scores[EXITS];
    segue_error error;
    require_fine(segue_exit_oracle(&held_out, oracle, &error), &error);
    require_fine(segue_exit_score(&held_out, NULL, scores, &error), &error);
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++) {
        cr_assert_eq(frontiers[rule].tried, rule == SEGUE_EXIT_BEST || HOST_RULES >> rule & 1);
        for (int i = 0; frontiers[rule].tried && i < SEGUE_CASCADE_POINTS; i++) {
            segue_cascade_outcome ours = frontiers[rule].points[i].outcome;
            double lambda = oracle[i].lambda;
            cr_expect_geq(lambda * (oracle[i].outcome.accuracy - ours.accuracy) +
                              (1 - lambda) * (ours.cost - oracle[i].outcome.cost),
                          -1e-9);
        }
    }
    cr_expect_float_eq(frontiers[SEGUE_EXIT_CONFIDENCE].eefp[0], scores[0].eefp, 1e-3);
    cr_expect(isnan(frontiers[SEGUE_EXIT_PATIENCE].eefp[0]));
    segue_exit_fitter_destroy(fitter);
    free_log(&log);
    free_log(&held_out);
}

Test(exit_fit, budgets_and_floors_hold_on_new_samples)
{
    segue_exit_log log = make_log(3, 2000, EXITS, CLASSES, 0);
    segue_exit_log held_out = make_log(4, 2000, EXITS, CLASSES, 0);
    segue_exit_fitter *fitter = make_fitter(NULL, &log, HOST_RULES);
    segue_exit_scores scores[EXITS];
    cr_assert_eq(segue_exit_score(&held_out, NULL, scores, NULL), SEGUE_OK);
    double floor = (scores[1].accuracy + scores[2].accuracy) / 2;
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++) {
        if (rule != SEGUE_EXIT_BEST && !(HOST_RULES >> rule & 1))
            continue;
        segue_exit_goal budget = {rule, SEGUE_CASCADE_BUDGET, 2.0 / 3};
        cr_expect_leq(serve(fitter, budget, &log).cost, budget.value + 1e-9);
        segue_cascade_outcome outcome = serve(fitter, budget, &held_out);
        cr_expect_leq(outcome.cost, budget.value + 0.02);
        /* The middle exit alone costs as much. */
        cr_expect_geq(outcome.accuracy,
                      scores[1].accuracy + (rule == SEGUE_EXIT_PATIENCE ? 0 : 0.02), "%s",
                      segue_exit_rule_name(rule));
        outcome = serve(fitter, (segue_exit_goal){rule, SEGUE_CASCADE_ACCURACY, floor}, &held_out);
        cr_expect(outcome.accuracy > floor - 0.03 && outcome.cost < 0.95, "%s: %g at %g",
                  segue_exit_rule_name(rule), outcome.accuracy, outcome.cost);
    }

    segue_exit_policy *policy;
    segue_cascade_trial trials[SEGUE_EXIT_RULES];
    cr_assert_eq(segue_exit_fit(fitter,
                                (segue_exit_goal){SEGUE_EXIT_BEST, SEGUE_CASCADE_BUDGET, 0.5},
                                &policy, trials, NULL),
                 SEGUE_OK);
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++)
        cr_expect_geq(trials[segue_exit_policy_describe(policy).rule].outcome.accuracy,
                      trials[rule].outcome.accuracy);
    segue_exit_policy_destroy(policy);
    segue_exit_fitter_destroy(fitter);
    free_log(&log);
    free_log(&held_out);
}

static void expect_bad_fitter(segue_exit_log log, segue_exit_params params, const char *cause)
{
    segue_exit_fitter *fitter;
    segue_error error;
    expect_refused(segue_exit_fitter_create(NULL, &log, &params, &fitter, &error), &error,
                   SEGUE_BAD_ARGUMENT, cause);
    cr_expect_null(fitter);
    free_log(&log);
}

static void expect_bad_goal(segue_exit_fitter *fitter, segue_exit_goal goal, segue_status expected,
                            const char *cause)
{
    segue_exit_policy *policy;
    segue_error error;
    expect_refused(segue_exit_fit(fitter, goal, &policy, NULL, &error), &error, expected, cause);
    cr_expect_null(policy);
}

Test(exit_fit, bad_arguments_and_hopeless_goals_are_refused)
{
    const segue_exit_params usual = {.rules = HOST_RULES};
    expect_bad_fitter(make_log(0, 49, 2, 2, 0), usual, "too few samples");
    expect_bad_fitter(make_log(0, 50, 1, 2, 0), usual, "one exit");
    expect_bad_fitter(make_log(0, 50, 2, 2, 0), (segue_exit_params){0}, "context is NULL");
    expect_bad_fitter(make_log(0, 50, 2, 2, 0), (segue_exit_params){.rules = 1 << 9}, "rules");
    expect_bad_fitter(make_log(0, 50, 2, 2, 0), (segue_exit_params){.top = -1}, "top is -1");

    segue_exit_log log = make_log(0, 50, 2, 2, 0.5), other = make_log(0, 5, 2, 3, 0);
    segue_exit_fitter *fitter = make_fitter(NULL, &log, HOST_RULES);
    expect_bad_goal(fitter, (segue_exit_goal){SEGUE_EXIT_BEST, SEGUE_CASCADE_BUDGET, 0.4},
                    SEGUE_BAD_VALUE, "costs 0.5");
    expect_bad_goal(fitter, (segue_exit_goal){SEGUE_EXIT_BEST, SEGUE_CASCADE_ACCURACY, 0.99},
                    SEGUE_BAD_VALUE, "0.99");
    expect_bad_goal(fitter, (segue_exit_goal){SEGUE_EXIT_BEST, SEGUE_CASCADE_LAMBDA, NAN},
                    SEGUE_BAD_ARGUMENT, "lambda");
    expect_bad_goal(fitter, (segue_exit_goal){.rule = SEGUE_EXIT_EEFP_CURRENT}, SEGUE_BAD_ARGUMENT,
                    "without the rule eefp-current");
    expect_bad_goal(fitter, (segue_exit_goal){.rule = SEGUE_EXIT_RULES}, SEGUE_BAD_ARGUMENT,
                    "rule is 7");
    segue_exit_frontier frontiers[SEGUE_EXIT_RULES];
    segue_error error;
    expect_refused(segue_exit_frontiers(fitter, &other, frontiers, &error), &error,
                   SEGUE_BAD_ARGUMENT, "3 classes");
    segue_exit_fitter_destroy(fitter);
    free_log(&log);
    free_log(&other);
}

/* Hopeless samples have the lowest confidence of all, and only a meta-classifier stops them. */
DEVICE_TEST(slow_exit_fit, meta_classifiers_give_up_on_hopeless_samples)
{
    segue_exit_log log = make_log(5, 1000, EXITS, CLASSES, 0.3);
    segue_exit_log held_out = make_log(6, 2000, EXITS, CLASSES, 0.3);
    segue_exit_fitter *fitter = make_fitter(context, &log, 0);
    segue_exit_frontier frontiers[SEGUE_EXIT_RULES];
    expect_policies_on_frontiers(fitter, &held_out, frontiers);
    segue_exit_goal goal = {SEGUE_EXIT_CONFIDENCE, SEGUE_CASCADE_BUDGET, 0.55};
    double baseline = serve(fitter, goal, &held_out).accuracy;
    for (goal.rule = SEGUE_EXIT_EEFP_CURRENT; goal.rule <= SEGUE_EXIT_EEFP_HISTORY; goal.rule++) {
        for (int exit = 0; exit + 1 < EXITS; exit++)
            cr_expect_gt(frontiers[goal.rule].eefp[exit],
                         frontiers[SEGUE_EXIT_CONFIDENCE].eefp[exit] + 0.15);
        segue_cascade_outcome outcome = serve(fitter, goal, &held_out);
        cr_expect_leq(outcome.cost, goal.value + 0.02, "%g", outcome.cost);
        cr_expect_gt(outcome.accuracy, baseline + 0.05);
    }
    segue_exit_fitter_destroy(fitter);
    free_log(&log);
    free_log(&held_out);
}
