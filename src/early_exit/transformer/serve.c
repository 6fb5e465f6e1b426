/* Logging every exit's logits, and serving under a policy. */
#include "runner.h"
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/early_exit/policy.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void receive_logits(void *user, const exit_runner *runner, const void *output, int64_t first,
                           int64_t count)
{
    const segue_multi_exit_info *info = &runner->network.model->info;
    const float *planes = output;
    float *logits = (float *)user + first * info->exits * info->classes;
    for (int64_t i = 0; i < count; i++)
        for (int64_t exit = 0; exit < info->exits; exit++, logits += info->classes)
            memcpy(logits, planes + (exit * runner->network.batch.samples + i) * info->classes,
                   (size_t)info->classes * sizeof *logits);
}

static segue_status check_logits(const exit_network *network, const float *logits, int64_t count)
{
    const segue_multi_exit *model = network->model;
    int64_t each = model->info.exits * model->info.classes;
    for (int64_t i = 0; i < count * each; i++)
        if (!isfinite(logits[i]))
            return segue_error_set(
                model->error, SEGUE_BAD_VALUE, "the logits of sample %" PRId64 " overflow%s",
                i / each, segue_graph_precision(network->graph) == SEGUE_MIXED ? "; try fp32" : "");
    return SEGUE_OK;
}

static segue_status log_with(exit_runner *runner, const segue_multi_exit_samples *samples,
                             float *logits)
{
    exit_network *network = &runner->network;
    for (int64_t exit = 0; exit < network->model->info.exits; exit++)
        segue_exit_runner_output(runner, exit, segue_exit_network_advance(network));
    SEGUE_TRY(segue_graph_status(network->graph));
    SEGUE_TRY(segue_exit_run(runner, samples, receive_logits, logits));
    return check_logits(network, logits, samples->count);
}

segue_status segue_multi_exit_log(const segue_multi_exit *model,
                                  const segue_multi_exit_samples *samples,
                                  const segue_multi_exit_batching *batching, float *logits)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_exit_check_samples(model, samples, NEEDS_TOKENS));
    if (!logits && samples->count)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "logits is NULL");
    segue_multi_exit_batching given = batching ? *batching : (segue_multi_exit_batching){0};
    given.like = given.like ? given.like : samples;
    exit_runner runner;
    segue_status status = segue_exit_runner_open(&runner, model, given, SEGUE_FLOAT32,
                                                 model->info.exits, model->info.classes);
    if (status == SEGUE_OK)
        status = log_with(&runner, samples, logits);
    segue_exit_runner_close(&runner);
    return status;
}

/* Each exit's planes of the output. A sample that has stopped is decided on all the same, as an
 * empty one, and the host takes the first stop: that costs no launch. */
enum { STOPS, ANSWERS, EXIT_PLANES };

/* The samples that show how many go on after each exit. */
enum { MIN_TRIAL = 16, MAX_TRIAL = 256 };

struct segue_multi_exit_server {
    exit_runner runner;
    int64_t first_exit, last_exit;         /* at which a sample can stop */
    double stopping[SEGUE_EXIT_MAX_EXITS]; /* the share of the tokens expected at each */
};

static void build_whole(segue_multi_exit_server *server)
{
    exit_network *network = &server->runner.network;
    segue_value *logits = NULL;
    while (network->exit < network->model->info.exits)
        logits = segue_exit_network_advance(network);
    server->first_exit = server->last_exit = network->exit - 1;
    segue_exit_runner_output(&server->runner, server->last_exit * EXIT_PLANES + ANSWERS,
                             segue_nn_top_k(network->graph, logits, 1));
}

/* Nothing is computed for an exit that the policy never takes, or after one that it always does. */
static void build_with_exits(segue_multi_exit_server *server, const segue_exit_policy *policy)
{
    exit_network *network = &server->runner.network;
    segue_exit_decision decision = {0};
    double going_on = 1;
    for (int64_t exit = 0;; exit++) {
        float threshold = policy->gates[exit].threshold;
        decision = segue_exit_decide_batch(network->graph, policy, exit,
                                           segue_exit_network_advance(network), decision.memory);
        if (decision.stop && threshold == FLT_MAX)
            continue;
        segue_exit_runner_output(&server->runner, exit * EXIT_PLANES + ANSWERS, decision.answer);
        server->last_exit = exit;
        if (!decision.stop || threshold == -FLT_MAX)
            return;
        segue_exit_runner_output(&server->runner, exit * EXIT_PLANES + STOPS, decision.stop);
        going_on = fmax(going_on - server->stopping[exit], 0);
        segue_exit_network_dismiss(network, decision.stop, going_on);
    }
}

static segue_status build(segue_multi_exit_server *server, const segue_multi_exit *model,
                          const segue_exit_policy *policy, segue_multi_exit_batching batching)
{
    segue_exit_runner_close(&server->runner);
    SEGUE_TRY(segue_exit_runner_open(&server->runner, model, batching, SEGUE_INT32,
                                     model->info.exits * EXIT_PLANES, 1));
    if (policy)
        build_with_exits(server, policy);
    else
        build_whole(server);
    return segue_graph_status(server->runner.network.graph);
}

/* Serves `count` of the samples, evenly spread, and notes where their tokens stop. */
static segue_status run_trial(segue_multi_exit_server *server, const segue_multi_exit_samples *like,
                              int64_t count)
{
    const segue_multi_exit *model = server->runner.network.model;
    SEGUE_TRY(segue_exit_check_samples(model, like, NEEDS_TOKENS));
    int32_t lengths[MAX_TRIAL], answers[MAX_TRIAL], exits[MAX_TRIAL];
    int64_t stride = like->count / count, total = 0;
    for (int64_t i = 0; i < count; i++)
        total += lengths[i] = like->lengths[i * stride];
    int32_t *tokens = malloc((size_t)(total + 1) * sizeof *tokens), *to = tokens;
    if (!tokens)
        return segue_error_no_host_memory(model->error);
    const int32_t *from = like->tokens;
    for (int64_t i = 0; i < count * stride; from += like->lengths[i++])
        if (i % stride == 0) {
            memcpy(to, from, (size_t)like->lengths[i] * sizeof *to);
            to += like->lengths[i];
        }
    segue_status status = segue_multi_exit_predict(
        server, &(segue_multi_exit_samples){count, lengths, .tokens = tokens}, answers, exits);
    free(tokens);
    for (int64_t i = 0; i < count && status == SEGUE_OK; i++)
        server->stopping[exits[i]] += lengths[i] / fmax((double)total, 1);
    return status;
}

static segue_status open_server(segue_multi_exit_server *server, const segue_multi_exit *model,
                                const segue_exit_policy *policy, segue_multi_exit_batching batching)
{
    const segue_multi_exit_info *info = &model->info;
    segue_exit_policy_info fitted = segue_exit_policy_describe(policy);
    if (policy && (fitted.exits > info->exits || fitted.classes != info->classes))
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "the policy is for %" PRId64 " exits and %" PRId64
                               " classes, but the model has %" PRId64 " and %" PRId64,
                               fitted.exits, fitted.classes, info->exits, info->classes);
    SEGUE_TRY(build(server, model, policy, batching));
    const segue_multi_exit_samples *like = batching.like;
    uint64_t trial = like && like->tokens ? least((uint64_t)like->count / 4, MAX_TRIAL) : 0;
    if (!policy || trial < MIN_TRIAL)
        return SEGUE_OK;
    SEGUE_TRY(run_trial(server, like, (int64_t)trial));
    return build(server, model, policy, batching);
}

segue_status segue_multi_exit_server_create(const segue_multi_exit *model,
                                            const segue_exit_policy *policy,
                                            const segue_multi_exit_batching *batching,
                                            segue_multi_exit_server **server)
{
    if (server)
        *server = NULL;
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    if (!server)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "server is NULL");
    segue_multi_exit_server *made = calloc(1, sizeof *made);
    if (!made)
        return segue_error_no_host_memory(model->error);
    segue_status status =
        open_server(made, model, policy, batching ? *batching : (segue_multi_exit_batching){0});
    if (status == SEGUE_OK)
        *server = made;
    else
        segue_multi_exit_server_destroy(made);
    return status;
}

void segue_multi_exit_server_destroy(segue_multi_exit_server *server)
{
    if (server)
        segue_exit_runner_close(&server->runner);
    free(server);
}

segue_precision segue_multi_exit_server_precision(const segue_multi_exit_server *server)
{
    return segue_graph_precision(server ? server->runner.network.graph : NULL);
}

typedef struct predictions {
    const segue_multi_exit_server *server;
    int32_t *answers, *exits;
} predictions;

static void receive_decisions(void *user, const exit_runner *runner, const void *output,
                              int64_t first, int64_t count)
{
    const predictions *to = user;
    int64_t plane = runner->network.batch.samples;
    for (int64_t i = 0; i < count; i++) {
        const int32_t *own = (const int32_t *)output + i;
        int64_t exit = to->server->first_exit;
        while (exit < to->server->last_exit && !own[(exit * EXIT_PLANES + STOPS) * plane])
            exit++;
        to->answers[first + i] = own[(exit * EXIT_PLANES + ANSWERS) * plane];
        if (to->exits)
            to->exits[first + i] = (int32_t)exit;
    }
}

segue_status segue_multi_exit_predict(segue_multi_exit_server *server,
                                      const segue_multi_exit_samples *samples, int32_t *answers,
                                      int32_t *exits)
{
    if (!server)
        return SEGUE_BAD_ARGUMENT;
    const segue_multi_exit *model = server->runner.network.model;
    SEGUE_TRY(segue_exit_check_samples(model, samples, NEEDS_TOKENS));
    if (!answers && samples->count)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "answers is NULL");
    return segue_exit_run(&server->runner, samples, receive_decisions,
                          &(predictions){server, answers, exits});
}
