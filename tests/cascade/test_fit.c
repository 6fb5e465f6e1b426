#include "logs.h"

#include <math.h>
#include <stdlib.h>

#define EACH_KIND(kind)                                                                            \
    for (segue_cascade_kind kind = SEGUE_CASCADE_SINGLE; (kind) < SEGUE_CASCADE_KINDS; (kind)++)

static const double COSTS[] = {1, 2, 4, 8};
static const double EDGE_COSTS[] = {0, 1, 5, 7, 0, 0, 0.5, 9, 0, 0, 0, 1, 0, 0, 0, 0};
static const int32_t PARENTS[] = {-1, 0, -1, 0};
static const segue_cascade_graph LINE = {SEGUE_TOPOLOGY_LINE, 4, COSTS, NULL, NULL},
                                 TREE = {SEGUE_TOPOLOGY_TREE, 4, COSTS, PARENTS, NULL},
                                 SKIP = {SEGUE_TOPOLOGY_SKIP, 4, COSTS, NULL, NULL},
                                 EDGES = {SEGUE_TOPOLOGY_SKIP, 4, COSTS, NULL, EDGE_COSTS};
static const segue_cascade_graph *const GRAPHS[] = {&LINE, &TREE, &SKIP, &EDGES};

static segue_cascade_outcome try_goal(segue_cascade_fitter *fitter, segue_cascade_goal goal,
                                      const struct sample *sample)
{
    segue_cascade *policy = fit_policy(fitter, goal.kind, goal.aim, goal.value);
    segue_cascade_outcome outcome = replay(policy, sample);
    segue_cascade_destroy(policy);
    return outcome;
}

static double objective(segue_cascade_outcome outcome, double lambda)
{
    return lambda * (1 - outcome.accuracy) + (1 - lambda) * outcome.cost;
}

/* Serves each row with the two calls, and compares with the library's replay. */
static void expect_legal_runs(const segue_cascade_graph *graph, const segue_cascade *policy,
                              const struct sample *sample)
{
    double cost = 0, right = 0, rows = (double)sample->log.rows;
    bool legal = true;
    for (int64_t at = 0; at < sample->log.rows * graph->nodes; at += graph->nodes) {
        segue_cascade_run run = {0};
        uint64_t ran = 0;
        for (int32_t last = -1, node; (node = segue_cascade_next(policy, &run)) >= 0; last = node) {
            legal &= may_run(graph, ran, last, node);
            ran |= UINT64_C(1) << node;
            cost += cost_of(graph, last, node);
            segue_cascade_observe(policy, &run, sample->predictions[at + node],
                                  sample->confidences[at + node]);
        }
        legal &= ran >> run.node & 1 && run.prediction == sample->predictions[at + run.node];
        right += sample->correct[at + run.node];
    }
    cr_expect(legal, "%s", segue_cascade_kind_name(segue_cascade_describe(policy)->kind));
    cr_expect_float_eq(replay(policy, sample).cost, cost / rows, 1e-9);
    cr_expect_float_eq(replay(policy, sample).accuracy, right / rows, 1e-9);
}

Test(cascade_fit, every_kind_keeps_to_the_graph_and_the_budget)
{
    struct sample sample = make_sample(HONEST, 4, 1000, 1);
    for (int i = 0; i < 4; i++) {
        segue_cascade_fitter *fitter = make_fitter(GRAPHS[i], &sample, NULL);
        EACH_KIND(kind)
        for (int budget = 1; budget <= 9; budget += 2) {
            segue_cascade *policy = fit_policy(fitter, kind, SEGUE_CASCADE_BUDGET, budget);
            expect_legal_runs(GRAPHS[i], policy, &sample);
            double cost = replay(policy, &sample).cost;
            cr_expect_leq(cost, budget + 1e-6);
            if (kind >= SEGUE_CASCADE_THRESHOLDS && budget == 3)
                cr_expect_gt(cost, 2.4, "graph %d, %s spends %g", i, segue_cascade_kind_name(kind),
                             cost);
            segue_cascade_destroy(policy);
        }
        segue_cascade_fitter_destroy(fitter);
    }
    free_sample(&sample);
}

Test(cascade_fit, a_budget_is_not_spent_for_nothing)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct sample sample = make_sample(HONEST, 4, 300, seed);
        segue_cascade_fitter *fitter = make_fitter(&LINE, &sample, NULL);
        segue_cascade_point points[SEGUE_CASCADE_POINTS];
        segue_cascade_frontier(fitter, SEGUE_CASCADE_INDEX, &sample.log, points, NULL);
        segue_cascade_outcome dearest = points[SEGUE_CASCADE_POINTS - 1].outcome;
        segue_cascade_outcome found = try_goal(
            fitter, (segue_cascade_goal){SEGUE_CASCADE_INDEX, SEGUE_CASCADE_BUDGET, 100}, &sample);
        cr_expect_geq(found.accuracy, dearest.accuracy);
        cr_expect_lt(found.cost, dearest.cost);
        segue_cascade_fitter_destroy(fitter);
        free_sample(&sample);
    }
}

Test(cascade_fit, a_floor_holds_on_new_rows_without_much_to_spare)
{
    struct sample sample = make_sample(HONEST, 4, 4000, 2),
                  fresh = make_sample(HONEST, 4, 20000, 3);
    segue_cascade_fitter *fitter = make_fitter(&LINE, &sample, NULL);
    for (segue_cascade_kind kind = SEGUE_CASCADE_THRESHOLDS; kind < SEGUE_CASCADE_KINDS; kind++)
        cr_expect_float_eq(
            try_goal(fitter, (segue_cascade_goal){kind, SEGUE_CASCADE_ACCURACY, 0.75}, &fresh)
                .accuracy,
            0.75, 0.025, "%s", segue_cascade_kind_name(kind));
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
    free_sample(&fresh);
}

Test(cascade_fit, every_floor_that_a_single_node_meets_is_met)
{
    int stand_ins = 0;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct sample sample = make_sample(UNINFORMATIVE, 4, 100, seed);
        segue_cascade_fitter *fitter = make_fitter(&LINE, &sample, NULL);
        segue_cascade_outcome singles[4];
        cr_assert_eq(segue_cascade_singles(&LINE, &sample.log, singles, NULL), SEGUE_OK);
        double floor = 0;
        for (int node = 0; node < 4; node++)
            floor = fmax(floor, singles[node].accuracy);
        for (segue_cascade_kind kind = 0; kind < SEGUE_CASCADE_KINDS; kind++) {
            segue_cascade *policy = fit_policy(fitter, kind, SEGUE_CASCADE_ACCURACY, floor);
            if (segue_cascade_describe(policy)->kind == SEGUE_CASCADE_SINGLE) {
                cr_expect_eq(replay(policy, &sample).accuracy, floor);
                stand_ins += kind > SEGUE_CASCADE_SINGLE;
            }
            segue_cascade_destroy(policy);
        }
        segue_cascade_fitter_destroy(fitter);
        free_sample(&sample);
    }
    cr_expect_gt(stand_ins, 0);
}

Test(cascade_fit, any_order_serves_reversed_nodes_under_their_own_numbers)
{
    struct sample sample = make_sample(HONEST, 4, 300, 5), mirror = make_sample(HONEST, 4, 300, 5);
    for (int64_t i = 0; i < 4 * sample.log.rows; i++) {
        mirror.predictions[i ^ 3] = sample.predictions[i];
        mirror.confidences[i ^ 3] = sample.confidences[i];
        mirror.correct[i ^ 3] = sample.correct[i];
    }
    const double *costs = SKIP.costs;
    segue_cascade_graph graph = {SEGUE_TOPOLOGY_SKIP, 4,
                                 .costs = (double[]){costs[3], costs[2], costs[1], costs[0]}};
    const segue_cascade_params params = {.any_order = true};
    segue_cascade_fitter *fitter = make_fitter(&SKIP, &sample, NULL),
                         *other = make_fitter(&graph, &mirror, &params);
    for (segue_cascade_kind kind = 0; kind < SEGUE_CASCADE_KINDS; kind++) {
        segue_cascade *policy = fit_policy(fitter, kind, SEGUE_CASCADE_LAMBDA, 0.98);
        segue_cascade *mirrored = fit_policy(other, kind, SEGUE_CASCADE_LAMBDA, 0.98);
        for (int64_t at = 0; at < 4 * sample.log.rows; at += 4) {
            segue_cascade_run run = {0}, twin = {0};
            for (int32_t node; (node = segue_cascade_next(policy, &run)) != SEGUE_CASCADE_STOP;) {
                cr_assert_eq(segue_cascade_next(mirrored, &twin), 3 - node);
                segue_cascade_observe(policy, &run, sample.predictions[at + node],
                                      sample.confidences[at + node]);
                segue_cascade_observe(mirrored, &twin, sample.predictions[at + node],
                                      sample.confidences[at + node]);
            }
            cr_assert_eq(segue_cascade_next(mirrored, &twin), SEGUE_CASCADE_STOP);
            cr_assert_eq(twin.node, 3 - run.node);
        }
        segue_cascade_destroy(policy);
        segue_cascade_destroy(mirrored);
    }
    segue_cascade_fitter_destroy(fitter);
    segue_cascade_fitter_destroy(other);
    EXPECT_REFUSAL(segue_cascade_fitter_create(&LINE, &sample.log, &params, &fitter, &error),
                   SEGUE_BAD_ARGUMENT, "any_order");
    free_sample(&sample);
    free_sample(&mirror);
}

Test(cascade_fit, keeps_what_cross_validates_best)
{
    struct sample sample = make_sample(HONEST, 4, 1000, 4);
    segue_cascade_fitter *fitter = make_fitter(&SKIP, &sample, NULL);
    const double values[] = {0.97, 4, 0.8};
    for (segue_cascade_aim aim = 0; aim <= SEGUE_CASCADE_ACCURACY; aim++) {
        segue_cascade *policy;
        segue_cascade_trial trials[SEGUE_CASCADE_KINDS];
        segue_cascade_goal goal = {SEGUE_CASCADE_BEST, aim, values[aim]};
        cr_assert_eq(segue_cascade_fit(fitter, goal, &policy, trials, NULL), SEGUE_OK);
        segue_cascade_trial kept = trials[segue_cascade_describe(policy)->kind];
        cr_expect(kept.meets_goal);
        double lambda = aim == SEGUE_CASCADE_LAMBDA ? goal.value : aim == SEGUE_CASCADE_BUDGET;
        EACH_KIND(kind)
        cr_expect(trials[kind].tried && (!trials[kind].meets_goal ||
                                         objective(kept.outcome, lambda) <=
                                             objective(trials[kind].outcome, lambda) + 1e-12));
        segue_cascade_destroy(policy);
    }
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
}

/* A majority of three is right 0.7^3 + 3 * 0.7^2 * 0.3 = 78.4% of the time, and a three-way split,
 * of which a third are won, adds 4.7%. */
Test(cascade_fit, agreement_finds_the_majority_where_confidence_says_nothing)
{
    struct sample sample = make_sample(UNINFORMATIVE, 3, 3000, 5),
                  fresh = make_sample(UNINFORMATIVE, 3, 20000, 6);
    segue_cascade_graph graph = {SEGUE_TOPOLOGY_LINE, 3, .costs = (double[]){1, 1, 1}};
    segue_cascade_fitter *fitter =
        make_fitter(&graph, &sample, &(segue_cascade_params){.ignore_classes = true});
    segue_cascade *policy = fit_policy(fitter, SEGUE_CASCADE_BEST, SEGUE_CASCADE_LAMBDA, 0.96);
    segue_cascade_outcome agreement =
        try_goal(fitter, (segue_cascade_goal){SEGUE_CASCADE_AGREEMENT, .value = 0.96}, &fresh);
    cr_expect_float_eq(agreement.accuracy, 0.831, 0.01);
    cr_expect_float_eq(agreement.cost, 3 - 0.49 - 0.09 / 4, 0.03,
                       "the third runs only to break a tie");
    cr_expect_float_eq(replay(policy, &fresh).accuracy, 0.831, 0.01);
    cr_expect_lt(
        try_goal(fitter, (segue_cascade_goal){SEGUE_CASCADE_INDEX, .value = 0.96}, &fresh).accuracy,
        0.72);
    segue_cascade_destroy(policy);
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
    free_sample(&fresh);
}

Test(cascade_fit, calibrates_each_class)
{
    struct sample sample = make_sample(BIASED, 2, 2000, 7);
    segue_cascade_graph graph = {SEGUE_TOPOLOGY_LINE, 2, COSTS, NULL, NULL};
    for (int ignore = 0; ignore < 2; ignore++) {
        segue_cascade_fitter *fitter =
            make_fitter(&graph, &sample, &(segue_cascade_params){.ignore_classes = ignore});
        for (segue_cascade_kind kind = SEGUE_CASCADE_NO_RECALL; kind < SEGUE_CASCADE_KINDS;
             kind++) {
            segue_cascade_outcome outcome =
                try_goal(fitter, (segue_cascade_goal){kind, .value = 0.95}, &sample);
            cr_expect_eq(outcome.accuracy, 1);
            cr_expect_float_eq(outcome.cost, ignore ? 3 : 1 + 0.3 * 2, 0.06);
        }
        segue_cascade_fitter_destroy(fitter);
    }
    free_sample(&sample);
}

Test(cascade_fit, calibrates_a_class_out_of_range)
{
    struct sample sample = make_sample(BIASED, 2, 2000, 7);
    for (int64_t i = 0; i < 2 * sample.log.rows; i++)
        sample.predictions[i] = sample.correct[i] ? sample.predictions[i] : -1;
    segue_cascade_graph graph = {SEGUE_TOPOLOGY_LINE, 2, COSTS, NULL, NULL};
    segue_cascade_fitter *fitter = make_fitter(&graph, &sample, NULL);
    /* The second node is worth its cost after a sure error, but not after an average answer. */
    segue_cascade_outcome outcome =
        try_goal(fitter, (segue_cascade_goal){SEGUE_CASCADE_INDEX, .value = 0.8}, &sample);
    cr_expect_eq(outcome.accuracy, 1);
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
}

static int32_t second_node(const segue_cascade *policy, int32_t prediction, double confidence)
{
    segue_cascade_run run = {0};
    segue_cascade_observe(policy, &run, prediction, confidence);
    return segue_cascade_next(policy, &run);
}

Test(cascade_fit, decides_on_confidences_and_classes_never_seen)
{
    struct sample sample = make_sample(HONEST, 4, 2000, 8);
    segue_cascade_fitter *fitter =
        make_fitter(&LINE, &sample, &(segue_cascade_params){.bins = 128});
    const int32_t classes[] = {1, CLASSES, 5000, -1, INT32_MIN, INT32_MAX};
    for (segue_cascade_kind kind = SEGUE_CASCADE_THRESHOLDS; kind < SEGUE_CASCADE_KINDS; kind++) {
        segue_cascade *policy = fit_policy(fitter, kind, SEGUE_CASCADE_LAMBDA, 0.93);
        for (int i = 0; i < 6; i++) {
            cr_expect_eq(second_node(policy, classes[i], 50), SEGUE_CASCADE_STOP);
            cr_expect_eq(second_node(policy, classes[i], INFINITY), SEGUE_CASCADE_STOP);
            cr_expect_eq(second_node(policy, classes[i], -50), 1);
            cr_expect_eq(second_node(policy, classes[i], NAN), 1);
        }
        segue_cascade_destroy(policy);
    }
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
}

Test(cascade_fit, a_line_s_tables_decide_as_serving_does)
{
    struct sample sample = make_sample(HONEST, 4, 1000, 9);
    segue_cascade_fitter *fitter = make_fitter(&LINE, &sample, NULL);
    segue_cascade *policy = fit_policy(fitter, SEGUE_CASCADE_INDEX, SEGUE_CASCADE_LAMBDA, 0.98);
    const segue_cascade_info *info = segue_cascade_describe(policy);
    bool same = true;
    for (int64_t at = 0; at < sample.log.rows * 4; at += 4) {
        segue_cascade_run run = {0};
        for (int32_t node = info->first, least = info->bins, answer = 0; node >= 0;) {
            int32_t prediction = sample.predictions[at + node], cell = 0;
            for (int32_t i = 0; i < info->cells - 1; i++)
                cell += info->cuts[node * (info->cells - 1) + i] <= sample.confidences[at + node];
            int32_t bin =
                info->cell_bins[(node * (info->classes + 1) + prediction) * info->cells + cell];
            answer = bin <= least ? node : answer;
            least = bin <= least ? bin : least;
            segue_cascade_observe(policy, &run, prediction, sample.confidences[at + node]);
            node = info->moves[(node * info->bins + bin) * info->bins + least];
            same &= node == segue_cascade_next(policy, &run) && answer == run.node;
        }
    }
    cr_expect(same);
    segue_cascade_destroy(policy);
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
}

/* Of three nodes, those in `used` run until one passes its threshold or `patience` agree. */
static double route_objective(const struct sample *sample, unsigned used, const double *thresholds,
                              int patience, double lambda)
{
    segue_cascade_outcome sums = {0};
    for (int64_t at = 0; at < sample->log.rows * 3; at += 3)
        for (int node = 0, streak = 0; node < 3; node++) {
            if (!(used >> node & 1))
                continue;
            sums.cost += COSTS[node];
            streak = node && sample->predictions[at + node] == sample->predictions[at + node - 1]
                         ? streak + 1
                         : 1;
            if (used >> node == 1 || streak == patience ||
                sample->confidences[at + node] >= thresholds[node]) {
                sums.accuracy += sample->correct[at + node];
                break;
            }
        }
    double rows = (double)sample->log.rows;
    return objective((segue_cascade_outcome){sums.cost / rows, sums.accuracy / rows}, lambda);
}

Test(cascade_fit, baselines_are_as_good_as_a_search_of_their_settings)
{
    struct sample sample = make_sample(HONEST, 3, 400, 10);
    segue_cascade_graph graph = {SEGUE_TOPOLOGY_SKIP, 3, COSTS, NULL, NULL};
    segue_cascade_fitter *fitter = make_fitter(&graph, &sample, NULL);
    const double never[] = {INFINITY, INFINITY, INFINITY}, lambdas[] = {0.8, 0.93, 0.98};
    for (int i = 0; i < 3; i++) {
        double lambda = lambdas[i], best[SEGUE_CASCADE_NO_RECALL] = {9, 9, 9, 9};
        for (unsigned used = 1; used < 8; used++) {
            for (int first = 0; first <= 20; first++)
                for (int second = 0; second <= 20; second++)
                    best[SEGUE_CASCADE_THRESHOLDS] = fmin(
                        best[SEGUE_CASCADE_THRESHOLDS],
                        route_objective(&sample, used, (double[]){first / 20.0, second / 10.0, 0},
                                        0, lambda));
            if (!(used & (used - 1)))
                best[SEGUE_CASCADE_SINGLE] = fmin(best[SEGUE_CASCADE_SINGLE],
                                                  route_objective(&sample, used, never, 0, lambda));
            for (int patience = 1; !(used & (used + 1)) && patience <= 3; patience++)
                best[SEGUE_CASCADE_PATIENCE] =
                    fmin(best[SEGUE_CASCADE_PATIENCE],
                         route_objective(&sample, used, never, patience, lambda));
        }
        for (segue_cascade_kind kind = SEGUE_CASCADE_SINGLE; kind < SEGUE_CASCADE_NO_RECALL;
             kind++) {
            double found = objective(
                try_goal(fitter, (segue_cascade_goal){kind, .value = lambda}, &sample), lambda);
            /* The two grids of thresholds differ. */
            cr_expect_leq(found, best[kind] + (kind == SEGUE_CASCADE_THRESHOLDS ? 0.005 : 1e-12),
                          "%s at %g: %g, not %g", segue_cascade_kind_name(kind), lambda, found,
                          best[kind]);
        }
    }
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
}

Test(cascade_fit, the_oracle_takes_each_row_s_best_and_bounds_every_frontier)
{
    /* The cheapest ways: node 2 by way of 0 and 1, and node 3 after those. */
    const double reach[] = {1, 2, 2.5, 3.5};
    struct sample sample = make_sample(HONEST, 4, 500, 11);
    segue_cascade_point oracle[SEGUE_CASCADE_POINTS], points[SEGUE_CASCADE_POINTS];
    segue_cascade_outcome singles[4];
    cr_assert_eq(segue_cascade_oracle(&EDGES, &sample.log, oracle, NULL), SEGUE_OK);
    cr_assert_eq(segue_cascade_singles(&EDGES, &sample.log, singles, NULL), SEGUE_OK);
    for (int node = 0; node < 4; node++)
        cr_expect_float_eq(singles[node].cost, reach[node], 1e-12);
    segue_cascade_fitter *fitter = make_fitter(&EDGES, &sample, NULL);
    cr_assert_eq(segue_cascade_frontier(fitter, SEGUE_CASCADE_BEST, &sample.log, points, NULL),
                 SEGUE_OK);
    cr_expect_eq(points[0].outcome.cost, 1);
    cr_expect_gt(points[SEGUE_CASCADE_POINTS - 1].outcome.accuracy, singles[3].accuracy);
    for (int i = 0; i < SEGUE_CASCADE_POINTS; i++) {
        double lambda = oracle[i].lambda, expected = 0;
        for (int64_t at = 0; at < 4 * sample.log.rows; at += 4) {
            double best = INFINITY;
            for (int node = 0; node < 4; node++)
                best = fmin(
                    best, objective((segue_cascade_outcome){reach[node], sample.correct[at + node]},
                                    lambda));
            expected += best / (double)sample.log.rows;
        }
        cr_expect_float_eq(objective(oracle[i].outcome, lambda), expected, 1e-9);
        cr_expect_geq(objective(points[i].outcome, lambda), expected - 1e-9);
    }
    segue_cascade_fitter_destroy(fitter);
    free_sample(&sample);
}

Test(cascade_fit, takes_one_node_or_the_most_and_any_scale_of_cost)
{
    const double units[] = {0, 1e-12, 1e15};
    double costs[MOST];
    int32_t parents[MOST];
    for (int32_t nodes = 1; nodes <= MOST; nodes += MOST - 1) {
        struct sample sample = make_sample(HONEST, nodes, SEGUE_CASCADE_MIN_ROWS, 12);
        for (segue_topology topology = 0; topology <= SEGUE_TOPOLOGY_SKIP; topology++) {
            for (int32_t node = 0; node < nodes; node++) {
                costs[node] = units[topology] * (node + 1);
                parents[node] = node / 3 - 1;
            }
            segue_cascade_graph graph = {topology, nodes, costs, parents, NULL};
            segue_cascade_fitter *fitter =
                make_fitter(&graph, &sample, &(segue_cascade_params){.bins = 8});
            EACH_KIND(kind)
            for (int lambda = 0; lambda < 2; lambda++) {
                segue_cascade *policy = fit_policy(fitter, kind, SEGUE_CASCADE_LAMBDA, lambda);
                expect_legal_runs(&graph, policy, &sample);
                cr_expect(lambda || replay(policy, &sample).cost <= costs[0] * (1 + 1e-9));
                segue_cascade_destroy(policy);
            }
            segue_cascade_fitter_destroy(fitter);
        }
        free_sample(&sample);
    }
}

Test(cascade_fit, refuses_bad_logs_and_goals_out_of_reach)
{
    struct sample sample = make_sample(HONEST, 4, 100, 13);
    segue_cascade_fitter *fitter = make_fitter(&SKIP, &sample, NULL);
    segue_cascade *policy;
    const struct {
        segue_cascade_goal goal;
        segue_status status;
        const char *words;
    } goals[] = {
        {{.aim = SEGUE_CASCADE_BUDGET, 0.5}, SEGUE_BAD_VALUE, "the cheapest policy costs 1"},
        {{.aim = SEGUE_CASCADE_ACCURACY, 0.999},
         SEGUE_BAD_VALUE,
         "the best policy cross-validates at 0."},
        {{.aim = SEGUE_CASCADE_ACCURACY, 90}, SEGUE_BAD_ARGUMENT, "floor is 90; expected 0 to 1"},
        {{.value = NAN}, SEGUE_BAD_ARGUMENT, "lambda is nan"},
        {{.kind = SEGUE_CASCADE_KINDS}, SEGUE_BAD_ARGUMENT, "kind is 7"},
    };
    for (size_t i = 0; i < sizeof goals / sizeof *goals; i++)
        EXPECT_REFUSAL(segue_cascade_fit(fitter, goals[i].goal, &policy, NULL, &error),
                       goals[i].status, goals[i].words);
    segue_cascade_fitter_destroy(fitter);

    EXPECT_REFUSAL(segue_cascade_fitter_create(&SKIP, &sample.log,
                                               &(segue_cascade_params){.bins = 1}, &fitter, &error),
                   SEGUE_BAD_ARGUMENT, "bins is 1");
    sample.confidences[4 * 7 + 2] = NAN;
    EXPECT_REFUSAL(segue_cascade_fitter_create(&SKIP, &sample.log, NULL, &fitter, &error),
                   SEGUE_BAD_VALUE, "confidences[7, 2] is nan");
    sample.log.rows = 49;
    EXPECT_REFUSAL(segue_cascade_fitter_create(&SKIP, &sample.log, NULL, &fitter, &error),
                   SEGUE_BAD_ARGUMENT, "too few samples: 49 rows");
    cr_expect_null(fitter);
    free_sample(&sample);
}
