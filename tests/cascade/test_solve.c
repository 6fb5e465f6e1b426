#include "../semicrf/random.h"
#include "logs.h"

#include <stdlib.h>

enum { NODES = 5, LOSSES = 4, WORLDS = 1024, PROBLEMS = 400 };

/* One way that all the losses may fall. */
struct world {
    double probability;
    int bins[NODES];
};

struct model {
    segue_cascade_problem problem;
    double costs[NODES], edge_costs[NODES * NODES], losses[LOSSES],
        transitions[NODES * LOSSES * LOSSES];
    int32_t parents[NODES];
    int count;
    struct world worlds[WORLDS];
};

/* Round values and zeros are common, so that ties are. */
static double draw(uint64_t *state, bool round)
{
    return round ? (double)random_between(state, 0, 3) / 4 : random_uniform(state);
}

static void list_worlds(struct model *model)
{
    int nodes = model->problem.graph.nodes, count = model->problem.loss_count;
    model->count = 0;
    for (int code = 0; code < (int)pow(count, nodes); code++) {
        struct world world = {.probability = 1};
        for (int node = 0, rest = code; node < nodes; node++, rest /= count) {
            int row = model->parents[node] < 0 ? 0 : world.bins[model->parents[node]];
            world.bins[node] = rest % count;
            world.probability *= model->transitions[(node * count + row) * count + rest % count];
        }
        if (world.probability > 0)
            model->worlds[model->count++] = world;
    }
}

static void draw_model(struct model *model, segue_topology topology, bool edges, uint64_t state)
{
    int32_t nodes = (int32_t)random_between(&state, 1, NODES),
            count = (int32_t)random_between(&state, 1, LOSSES);
    bool round = random_chance(&state, 0.3);
    double scale = random_chance(&state, 0.5) ? 0.04 : 0.25;
    for (int i = 0; i < count; i++)
        model->losses[i] = round ? (i * 3 % 4 - 1) / 4.0 : random_uniform(&state);
    for (int node = 0; node < nodes; node++) {
        model->costs[node] = scale * draw(&state, round);
        model->parents[node] = topology == SEGUE_TOPOLOGY_TREE
                                   ? (int32_t)random_between(&state, -1, node - 1)
                                   : node - 1;
    }
    for (int i = 0; i < nodes * nodes; i++)
        model->edge_costs[i] = scale * draw(&state, round);
    for (double *row = model->transitions; row < model->transitions + nodes * count * count;
         row += count) {
        double sum = 0;
        while (sum == 0)
            for (int i = 0; i < count; i++)
                sum += row[i] = pow(draw(&state, round), 2);
        for (int i = 0; i < count; i++)
            row[i] /= sum;
    }
    model->problem = (segue_cascade_problem){
        {topology, nodes, model->costs, model->parents, edges ? model->edge_costs : NULL},
        count,
        model->losses,
        model->transitions,
        false};
    list_worlds(model);
}

/* The best of every way to go on from a history, times its probability. The history is the worlds
 * that are still possible, so nothing here relies on the Markov property. */
static double search(const struct model *model, const struct world *const *worlds, int count,
                     uint64_t ran, int32_t last, double answer)
{
    const segue_cascade_problem *problem = &model->problem;
    double mass = 0;
    for (int i = 0; i < count; i++)
        mass += worlds[i]->probability;
    double best = ran ? mass * answer : INFINITY;
    for (int32_t node = 0; count && node < problem->graph.nodes; node++) {
        bool turns_back = problem->no_recall && problem->graph.topology == SEGUE_TOPOLOGY_TREE &&
                          model->parents[node] != last;
        if (!may_run(&problem->graph, ran, last, node) || turns_back)
            continue;
        double value = mass * cost_of(&problem->graph, last, node);
        for (int bin = 0; bin < problem->loss_count; bin++) {
            const struct world *left[WORLDS];
            int kept = 0;
            for (int i = 0; i < count; i++)
                if (worlds[i]->bins[node] == bin)
                    left[kept++] = worlds[i];
            double loss = model->losses[bin];
            value += search(model, left, kept, ran | 1U << node, node,
                            problem->no_recall ? loss : fmin(answer, loss));
        }
        best = fmin(best, value);
    }
    return best;
}

static double follow(const struct model *model, const segue_cascade *policy)
{
    const segue_cascade_graph *graph = &model->problem.graph;
    double expected = 0;
    bool legal = true;
    for (const struct world *world = model->worlds; world < model->worlds + model->count; world++) {
        segue_cascade_run run = {0};
        uint64_t ran = 0;
        int32_t last = -1;
        for (int32_t node; (node = segue_cascade_next(policy, &run)) != SEGUE_CASCADE_STOP;
             last = node) {
            legal &= may_run(graph, ran, last, node);
            ran |= 1U << node;
            expected += world->probability * cost_of(graph, last, node);
            segue_cascade_observe(policy, &run, 100 + node, model->losses[world->bins[node]]);
        }
        legal &= ran >> run.node & 1 && run.prediction == 100 + run.node &&
                 (!model->problem.no_recall || run.node == last);
        expected += world->probability * model->losses[world->bins[run.node]];
    }
    cr_assert(legal);
    return expected;
}

static segue_cascade *solve(const segue_cascade_problem *problem)
{
    segue_cascade *policy;
    segue_error error;
    cr_assert_eq(segue_cascade_solve(problem, &policy, &error), SEGUE_OK, "%s", error.message);
    return policy;
}

static double objective_of(const segue_cascade_problem *problem)
{
    segue_cascade *policy = solve(problem);
    double objective = segue_cascade_describe(policy)->objective;
    segue_cascade_destroy(policy);
    return objective;
}

static void compare_with_search(segue_topology topology, bool edges)
{
    static struct model model;
    int recall_helps = 0;
    for (int seed = 0; seed < PROBLEMS; seed++) {
        draw_model(&model, topology, edges, (uint64_t)seed);
        const struct world *worlds[WORLDS];
        for (int i = 0; i < model.count; i++)
            worlds[i] = &model.worlds[i];
        double optima[2];
        for (int no_recall = 0; no_recall < 2; no_recall++) {
            model.problem.no_recall = no_recall;
            optima[no_recall] = search(&model, worlds, model.count, 0, -1, INFINITY);
            segue_cascade *policy = solve(&model.problem);
            cr_assert_float_eq(segue_cascade_describe(policy)->objective, optima[no_recall], 1e-12,
                               "seed %d", seed);
            cr_assert_float_eq(follow(&model, policy), optima[no_recall], 1e-12, "seed %d", seed);
            segue_cascade_destroy(policy);
        }
        recall_helps += optima[0] < optima[1] - 1e-9;
    }
    cr_expect_gt(recall_helps, PROBLEMS / 10, "the problems are too easy");
}

Test(cascade_solve, lines_equal_exhaustive_search)
{
    compare_with_search(SEGUE_TOPOLOGY_LINE, false);
}

Test(cascade_solve, trees_equal_exhaustive_search)
{
    compare_with_search(SEGUE_TOPOLOGY_TREE, false);
}

Test(cascade_solve, skips_equal_exhaustive_search)
{
    compare_with_search(SEGUE_TOPOLOGY_SKIP, false);
}

Test(cascade_solve, skips_with_edge_costs_equal_exhaustive_search)
{
    compare_with_search(SEGUE_TOPOLOGY_SKIP, true);
}

Test(cascade_solve, no_recall_is_worse_by_any_factor)
{
    for (int power = 1; power <= 12; power++) {
        double a = 1 << power;
        const double losses[] = {1 / (a * a), 1 / a, 0};
        const double transitions[2][3][3] = {
            {{1}}, {{0, 1 / a, 1 - 1 / a}, {0, 1 / a, 1 - 1 / a}, {0, 1 / a, 1 - 1 / a}}};
        segue_cascade_problem problem = {{SEGUE_TOPOLOGY_LINE, 2, .costs = (double[]){0, 0}},
                                         3,
                                         losses,
                                         transitions[0][0],
                                         true};
        cr_expect_float_eq(objective_of(&problem) * a * a, 1, 1e-9);
        problem.no_recall = false;
        cr_expect_float_eq(objective_of(&problem) * a * a * a, 1, 1e-9);
    }
}

/* Skips that cost too much make a line, which the other solver then solves. */
Test(cascade_solve, contraction_and_induction_agree_on_a_long_line)
{
    enum { COUNT = 37 };
    static double transitions[MOST * COUNT * COUNT], edge_costs[MOST * MOST];
    double costs[MOST], losses[COUNT];
    uint64_t state = 1;
    for (int i = 0; i < COUNT; i++)
        losses[i] = random_uniform(&state);
    for (int row = 0; row < MOST * COUNT; row++) {
        double sum = 0;
        for (int i = 0; i < COUNT; i++)
            sum += transitions[row * COUNT + i] = pow(random_uniform(&state), 8);
        for (int i = 0; i < COUNT; i++)
            transitions[row * COUNT + i] /= sum;
    }
    for (int node = 0; node < MOST; node++) {
        costs[node] = 1e-4 * (node + 1);
        for (int from = 0; from < node; from++)
            edge_costs[from * MOST + node] = from + 1 == node ? costs[node] : 10;
    }
    segue_cascade_problem problem = {
        {SEGUE_TOPOLOGY_LINE, MOST, .costs = costs}, COUNT, losses, transitions, false};
    double line = objective_of(&problem);
    for (int node = 1; node < MOST; node++)
        costs[node] = 10;
    problem.graph.topology = SEGUE_TOPOLOGY_SKIP;
    problem.graph.edge_costs = edge_costs;
    cr_expect_float_eq(objective_of(&problem), line, 1e-12);
}

/* The second node gives 0.1 or 0.9 with equal chances for 0.1, so its index is 0.3. */
static const double TWO_LOSSES[] = {0.1, 0.9}, EVEN[] = {0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5};

static int32_t after_loss(const segue_cascade *policy, double loss)
{
    segue_cascade_run run = {0};
    segue_cascade_observe(policy, &run, 0, loss);
    return segue_cascade_next(policy, &run);
}

Test(cascade_solve, decides_on_losses_outside_the_model)
{
    segue_cascade_problem problem = {
        {SEGUE_TOPOLOGY_LINE, 2, .costs = (double[]){0, 0.1}}, 2, TWO_LOSSES, EVEN, false};
    segue_cascade *line = solve(&problem);
    problem.graph.topology = SEGUE_TOPOLOGY_SKIP;
    segue_cascade *skip = solve(&problem);
    cr_expect_float_eq(segue_cascade_describe(line)->indices[2], 0.3, 1e-15);
    const double stop[] = {-INFINITY, -5, 0.29}, go_on[] = {0.51, 7, INFINITY, NAN};
    for (int i = 0; i < 3; i++)
        cr_expect(after_loss(line, stop[i]) < 0 && after_loss(skip, stop[i]) < 0, "%g", stop[i]);
    for (int i = 0; i < 4; i++)
        cr_expect(after_loss(line, go_on[i]) == 1 && after_loss(skip, go_on[i]) == 1, "%g",
                  go_on[i]);
    cr_expect_eq(after_loss(line, 0.31), 1);

    segue_cascade_run run = {0};
    segue_cascade_observe(line, &run, 4, 0.1);
    segue_cascade_observe(line, &run, 5, 0);
    cr_expect(run.steps == 1 && run.prediction == 4, "a run that has stopped stays as it is");
    segue_cascade_destroy(line);
    segue_cascade_destroy(skip);
}

#define EXPECT_BAD(change, status, words)                                                          \
    do {                                                                                           \
        double costs[] = {0, 0.1}, losses[] = {0.1, 0.9}, rows[8];                                 \
        int32_t parents[] = {-1, 0};                                                               \
        segue_cascade_problem problem = {{SEGUE_TOPOLOGY_TREE, 2, costs, parents, NULL},           \
                                         2,                                                        \
                                         losses,                                                   \
                                         memcpy(rows, EVEN, sizeof rows),                          \
                                         false};                                                   \
        segue_cascade *policy;                                                                     \
        change;                                                                                    \
        EXPECT_REFUSAL(segue_cascade_solve(&problem, &policy, &error), status, words);             \
        cr_expect_null(policy);                                                                    \
    } while (0)

Test(cascade_solve, refuses_bad_problems)
{
    EXPECT_BAD(rows[6] = 0.4, SEGUE_BAD_ARGUMENT,
               "row 1 of node 1's transition is no distribution");
    EXPECT_BAD((rows[0] = -0.5, rows[1] = 1.5), SEGUE_BAD_ARGUMENT, "element 0 is -0.5");
    EXPECT_BAD(rows[5] = NAN, SEGUE_BAD_ARGUMENT, "element 1 is nan");
    EXPECT_BAD(parents[0] = 1, SEGUE_BAD_ARGUMENT, "node 0 is 1, which makes a cycle");
    EXPECT_BAD(parents[1] = 7, SEGUE_BAD_ARGUMENT, "node 1 is 7; expected an earlier node");
    EXPECT_BAD(costs[1] = -1, SEGUE_BAD_ARGUMENT, "node 1 is -1, which is negative");
    EXPECT_BAD(costs[0] = NAN, SEGUE_BAD_ARGUMENT, "node 0 is nan");
    EXPECT_BAD(losses[1] = INFINITY, SEGUE_BAD_ARGUMENT, "losses[1] is inf");
    EXPECT_BAD(problem.graph.edge_costs = EVEN, SEGUE_BAD_ARGUMENT, "only skips");
    EXPECT_BAD(problem.graph.nodes = 0, SEGUE_BAD_ARGUMENT, "0 nodes");
    EXPECT_BAD(problem.graph.nodes = 65, SEGUE_PAST_LIMIT, "65 nodes");
    EXPECT_BAD(problem.loss_count = 513, SEGUE_PAST_LIMIT, "513 losses");
    EXPECT_BAD(problem.transitions = NULL, SEGUE_BAD_ARGUMENT, "transitions is NULL");
}
