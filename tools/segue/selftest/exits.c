/* An early exit's decisions on the device, beside those of the same policy on the host. */
#include "device.h"
#include "graphs.h"
#include "random.h"
#include "report.h"

#include <segue/early_exit.h>

enum { EXITS = 2, CLASSES = 5 };

/* For a budget that lets about half of the rows leave. */
static segue_exit_policy *fit_policy(uint64_t *seed)
{
    float logits[ROWS * EXITS * CLASSES];
    int32_t labels[ROWS];
    for (int i = 0; i < ROWS * EXITS * CLASSES; i++) {
        int row = i / (EXITS * CLASSES), exit = i / CLASSES % EXITS;
        labels[row] = row % CLASSES;
        logits[i] =
            (float)random_normal(seed) + (i % CLASSES == labels[row] ? exit ? 9.f : 1.f : 0);
    }
    segue_exit_log log = {ROWS, EXITS, CLASSES, logits, labels, NULL};
    segue_exit_params params = {.rules = 1u << SEGUE_EXIT_CONFIDENCE};
    segue_exit_goal goal = {SEGUE_EXIT_CONFIDENCE, SEGUE_CASCADE_BUDGET, 0.75};
    segue_exit_fitter *fitter;
    segue_exit_policy *policy = NULL;
    segue_error error;
    if (segue_exit_fitter_create(NULL, &log, &params, &fitter, &error) != SEGUE_OK ||
        segue_exit_fit(fitter, goal, &policy, NULL, &error) != SEGUE_OK)
        fail("%s", error.message);
    segue_exit_fitter_destroy(fitter);
    return policy;
}

static void check_decisions(struct trial *trial)
{
    segue_exit_policy *policy = fit_policy(&trial->seed);
    float logits[ROWS][CLASSES];
    double stops[ROWS], answers[ROWS];
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < CLASSES; i++)
            logits[row][i] = (float)random_normal(&trial->seed);
        segue_exit_state state = {0};
        stops[row] = segue_exit_decide(policy, &state, logits[row]);
        answers[row] = state.answer;
    }

    struct network network = network_create(trial, (segue_graph_params){0});
    segue_tensor *input =
        new_tensor(trial->context, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS, CLASSES), logits);
    segue_exit_decision decision = segue_exit_decide_batch(
        network.graph, policy, 0, segue_graph_input(network.graph, input), NULL);
    segue_tensor *stop = network_output(&network, decision.stop);
    segue_tensor *answer = network_output(&network, decision.answer);
    check(trial->context, segue_graph_run(network.graph));
    compare_tensor(trial, "stop", stop, stops, 0, 0);
    compare_tensor(trial, "answer", answer, answers, 0, 0);
    network_destroy(&network);
    segue_exit_policy_destroy(policy);
}

void add_exit_checks(struct check_list *list)
{
    add_check(list, (struct check){"early exit", "decisions", check_decisions, NULL});
}
