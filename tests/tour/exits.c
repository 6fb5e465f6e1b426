/* Cascades, early exit, and the transformer with several exits. */
#include "networks.h"

enum { SAMPLES = SEGUE_CASCADE_MIN_ROWS, EXITS = 2, CLASSES = 3 };

static void solve_cascade(tour *at, segue_cascade_graph graph)
{
    const double losses[] = {0.1, 0.9}, transitions[] = {.5, .5, .5, .5, .9, .1, .3, .7};
    segue_cascade_problem problem = {graph, COUNT_OF(losses), losses, transitions, false};
    segue_cascade *policy = NULL;
    DO(segue_cascade_solve(&problem, &policy, &at->error));
    if (policy)
        DIGEST(segue_cascade_describe(policy)->objective);
    segue_cascade_destroy(policy);
}

void tour_cascade(tour *at)
{
    int32_t predictions[SAMPLES * EXITS];
    double confidences[SAMPLES * EXITS];
    bool correct[SAMPLES * EXITS];
    for (int i = 0; i < SAMPLES * EXITS; i++) {
        confidences[i] = tour_draw(at);
        correct[i] = confidences[i] + i % EXITS > tour_draw(at);
        predictions[i] = (i / EXITS + !correct[i]) % CLASSES;
    }
    const double costs[EXITS] = {0.1, 0.3};
    segue_cascade_graph graph = {SEGUE_TOPOLOGY_SKIP, EXITS, .costs = costs};
    segue_cascade_log log = {SAMPLES, predictions, confidences, correct, NULL};
    segue_cascade_goal goal = {SEGUE_CASCADE_BEST, SEGUE_CASCADE_LAMBDA, 0.8};
    tour_file file = tour_file_named(at, "cascade.safetensors");
    segue_cascade_fitter *fitter = NULL;
    segue_cascade *fitted = NULL, *loaded = NULL;
    segue_cascade_outcome outcome, singles[EXITS];
    segue_cascade_point points[SEGUE_CASCADE_POINTS];
    DO(segue_cascade_fitter_create(&graph, &log, &(segue_cascade_params){.bins = 2}, &fitter,
                                   &at->error));
    DO(segue_cascade_fit(fitter, goal, &fitted, NULL, &at->error));
    DO(segue_cascade_save(fitted, file.path, NULL, &at->error));
    DO(segue_cascade_load(file.path, &loaded, NULL, &at->error));
    DO(segue_cascade_replay(loaded, &log, &outcome, NULL, &at->error));
    DO(segue_cascade_singles(&graph, &log, singles, &at->error));
    DO(segue_cascade_oracle(&graph, &log, points, &at->error));
    DO(segue_cascade_frontier(fitter, SEGUE_CASCADE_INDEX, &log, points, &at->error));
    DIGEST(outcome);
    DIGEST(singles);
    DIGEST(points[SEGUE_CASCADE_POINTS / 2].outcome);
    segue_cascade_destroy(loaded);
    segue_cascade_destroy(fitted);
    segue_cascade_fitter_destroy(fitter);
    solve_cascade(at, graph);
    solve_cascade(at, (segue_cascade_graph){SEGUE_TOPOLOGY_TREE, EXITS, costs,
                                            .parents = (const int32_t[]){-1, -1}});
}

typedef struct exit_log {
    float logits[SAMPLES * EXITS * CLASSES];
    int32_t labels[SAMPLES];
    segue_exit_log log;
} exit_log;

static void draw_log(tour *at, exit_log *drawn)
{
    for (int i = 0; i < SAMPLES * EXITS * CLASSES; i++) {
        int sample = i / (EXITS * CLASSES), exit = i / CLASSES % EXITS;
        drawn->labels[sample] = sample % CLASSES;
        drawn->logits[i] =
            tour_draw(at) + (i % CLASSES == sample % CLASSES ? 0.5f + (float)exit : 0);
    }
    drawn->log = (segue_exit_log){SAMPLES, EXITS, CLASSES, drawn->logits, drawn->labels, NULL};
}

static segue_exit_policy *fit_policy(tour *at, const segue_exit_log *log, segue_exit_rule rule)
{
    segue_exit_fitter *fitter = NULL;
    segue_exit_policy *policy = NULL;
    segue_exit_params params = {.rules = 1U << rule};
    segue_exit_goal goal = {rule, SEGUE_CASCADE_LAMBDA, 0.7};
    DO(segue_exit_fitter_create(at->context, log, &params, &fitter, &at->error));
    DO(segue_exit_fit(fitter, goal, &policy, NULL, &at->error));
    segue_exit_fitter_destroy(fitter);
    return policy;
}

static void serve_rule(tour *at, const segue_exit_log *log, segue_exit_rule rule)
{
    tour_file file = tour_file_named(at, "policy.safetensors");
    segue_exit_policy *fitted = fit_policy(at, log, rule), *policy = NULL;
    segue_cascade_outcome outcome;
    DO(segue_exit_policy_save(fitted, file.path, NULL, &at->error));
    DO(segue_exit_policy_load(file.path, &policy, NULL, &at->error));
    DO(segue_exit_replay(policy, log, &outcome, NULL, &at->error));
    DIGEST(outcome);

    tour_network network = tour_network_begin(at, false);
    segue_value *logits = tour_input(at, network.graph, SEGUE_SHAPE(BATCH, CLASSES));
    tour_keep(at, network.graph,
              segue_exit_decide_batch(network.graph, policy, 0, logits, NULL).stop);
    DO(segue_graph_run(network.graph));
    tour_read_outputs(at);
    tour_network_end(network);
    segue_exit_policy_destroy(policy);
    segue_exit_policy_destroy(fitted);
}

void tour_early_exit(tour *at)
{
    exit_log drawn;
    draw_log(at, &drawn);
    double temperatures[EXITS];
    segue_exit_scores scores[EXITS];
    segue_cascade_point points[SEGUE_CASCADE_POINTS];
    DO(segue_exit_calibrate(&drawn.log, temperatures, &at->error));
    DO(segue_exit_score(&drawn.log, temperatures, scores, &at->error));
    DO(segue_exit_oracle(&drawn.log, points, &at->error));
    DIGEST(scores);
    serve_rule(at, &drawn.log, SEGUE_EXIT_CALIBRATED);
}

/* It trains for hundreds of steps. */
void tour_exit_networks(tour *at)
{
    exit_log drawn;
    draw_log(at, &drawn);
    serve_rule(at, &drawn.log, SEGUE_EXIT_EEFP_HISTORY);
}

static void train_exits(tour *at, const segue_multi_exit_samples *samples, const char *path)
{
    segue_multi_exit_params params = {CLASSES, NULL, TOKENS, LENGTH, EXITS, WIDTH, .heads = 2};
    segue_multi_exit_course_params plan = {.batch = BATCH, .precision = at->params.precision};
    segue_multi_exit *model = NULL;
    segue_trainer *trainer = NULL;
    segue_multi_exit_course *course = NULL;
    DO(segue_multi_exit_create(at->context, &params, &model));
    DO(segue_trainer_create(segue_multi_exit_describe(model)->weights,
                            &(segue_trainer_params){.steps = 2}, &trainer));
    DO(segue_multi_exit_course_create(model, samples, &plan, trainer, &course));
    segue_training_loop loop = {.fill = segue_multi_exit_fill, .user = course};
    DO(segue_trainer_run(trainer, &loop, NULL));
    DO(segue_multi_exit_save(model, path, NULL));
    segue_trainer_destroy(trainer);
    segue_multi_exit_course_destroy(course);
    segue_multi_exit_destroy(model);
}

void tour_multi_exit(tour *at)
{
    /* Enough for a server to try its policy first. */
    enum { COUNT = 64 };
    int32_t lengths[COUNT], labels[COUNT], tokens[COUNT];
    for (int i = 0; i < COUNT; i++) {
        lengths[i] = i % 2 * 2;
        labels[i] = i % CLASSES;
        tokens[i] = i % TOKENS;
    }
    segue_multi_exit_samples samples = {COUNT, lengths, tokens, labels};
    tour_file file = tour_file_named(at, "multi_exit.safetensors");
    train_exits(at, &samples, file.path);

    exit_log drawn;
    draw_log(at, &drawn);
    segue_exit_policy *policy = fit_policy(at, &drawn.log, SEGUE_EXIT_T_TAMER);
    segue_multi_exit_batching batching = {COUNT / 4, &samples, at->params.precision};
    segue_multi_exit *model = NULL;
    segue_multi_exit_server *server = NULL;
    float logits[COUNT * EXITS * CLASSES];
    int32_t answers[COUNT], exits[COUNT];
    DO(segue_multi_exit_load(at->context, file.path, &model, NULL));
    DO(segue_multi_exit_log(model, &samples, &batching, logits));
    DO(segue_multi_exit_server_create(model, policy, &batching, &server));
    DO(segue_multi_exit_predict(server, &samples, answers, exits));
    DIGEST(logits);
    DIGEST(answers);
    DIGEST(exits);
    segue_multi_exit_server_destroy(server);
    segue_multi_exit_destroy(model);
    segue_exit_policy_destroy(policy);
}
