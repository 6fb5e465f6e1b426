/* Logging every exit's logits. */
#include "runner.h"
#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static segue_status receive_logits(void *user, const exit_runner *runner, int64_t first)
{
    const segue_multi_exit_info *info = &runner->network.model->info;
    float *logits = (float *)user + first * info->exits * info->classes;
    for (int64_t batch = 0; batch < runner->batches; batch++) {
        const float *planes = exit_round_output(runner, batch);
        for (int64_t i = 0; i < runner->firsts[batch + 1] - runner->firsts[batch]; i++)
            for (int64_t exit = 0; exit < info->exits; exit++, logits += info->classes)
                memcpy(logits, planes + (exit * runner->network.batch.samples + i) * info->classes,
                       (size_t)info->classes * sizeof *logits);
    }
    return SEGUE_OK;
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
    exit_plan plan = {model, .dtype = SEGUE_FLOAT32, .planes = model->info.exits,
                      .width = model->info.classes};
    SEGUE_TRY(segue_exit_complete_plan(&plan, given));
    exit_runner runner;
    segue_status status = segue_exit_runner_open(&runner, &plan, NULL);
    if (status == SEGUE_OK)
        status = log_with(&runner, samples, logits);
    segue_exit_runner_close(&runner);
    return status;
}
