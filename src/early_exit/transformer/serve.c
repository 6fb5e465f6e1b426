/* Serving under a policy. Within a stage, samples that stop leave their batch on the device.
 * Between two stages, those that go on from a round's batches are regrouped into fewer. */
#include "runner.h"
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/early_exit/policy.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each exit's planes of the output. A sample that has stopped is decided on all the same, as an
 * empty one, and the host takes the first stop: that costs no launch. */
enum { STOPS, ANSWERS, EXIT_PLANES };

/* The samples that show how many go on after each exit. */
enum { MIN_TRIAL = 16, MAX_TRIAL = 256 };

/* The rows that wait between stages take at most one of so many parts of the device's memory. */
enum { MAX_STAGES = 8, MEMORY_PARTS = 32 };

/* A new stage costs a wait and a copy of the rows, so it must have at most this share of the
 * batches. */
#define WORTH_A_STAGE 0.7

typedef struct stage {
    exit_runner runner;
    int64_t first_exit, last_exit; /* at which a sample can stop */
    exit_store memory;             /* the policy's, after the last exit */
} stage;

struct segue_multi_exit_server {
    exit_plan plan;
    int64_t usual_batches;                 /* of a round */
    double stopping[SEGUE_EXIT_MAX_EXITS]; /* the share of the tokens expected at each exit */
    int64_t stage_count;
    stage stages[MAX_STAGES];
    /* One for all the stages. Samples stay in order, so a batch is stored only over rows that have
     * been taken. */
    exit_store hidden;
    /* Those of a round that go on: each one's length, its place in the round, its row of the
     * policy's memory, and the numbers of its rows in `hidden`. */
    int32_t *lengths, *places, *memory_rows, *hidden_rows;
};

static segue_status open_stage(segue_multi_exit_server *server, const exit_handover *from)
{
    stage *next = &server->stages[server->stage_count++];
    next->first_exit = from ? from->exit : 0;
    return segue_exit_runner_open(&next->runner, &server->plan, from);
}

static void close_stages(segue_multi_exit_server *server)
{
    while (server->stage_count) {
        stage *last = &server->stages[--server->stage_count];
        segue_exit_runner_close(&last->runner);
        segue_exit_store_close(&last->memory);
        *last = (stage){0};
    }
}

static segue_status build_whole(segue_multi_exit_server *server)
{
    SEGUE_TRY(open_stage(server, NULL));
    stage *only = server->stages;
    exit_network *network = &only->runner.network;
    segue_value *logits = NULL;
    while (network->exit < network->model->info.exits)
        logits = segue_exit_network_advance(network);
    only->first_exit = only->last_exit = network->exit - 1;
    segue_exit_runner_output(&only->runner, only->last_exit * EXIT_PLANES + ANSWERS,
                             segue_nn_top_k(network->graph, logits, 1));
    return segue_graph_status(network->graph);
}

static segue_status open_waiting_room(segue_multi_exit_server *server)
{
    const exit_plan *plan = &server->plan;
    int64_t samples = plan->round_batches * plan->batch.samples;
    server->lengths =
        calloc((size_t)(3 * samples + plan->round_batches * plan->batch.rows), sizeof(int32_t));
    if (!server->lengths)
        return segue_error_no_host_memory(plan->model->error);
    server->places = server->lengths + samples;
    server->memory_rows = server->places + samples;
    server->hidden_rows = server->memory_rows + samples;
    return segue_exit_store_open(&server->hidden, plan, SEGUE_FLOAT32, plan->batch.rows,
                                 plan->model->info.body.width);
}

/* Ends a stage and opens the next, in which `memory`, if there is any, gets its value. */
static segue_status hand_over(segue_multi_exit_server *server, stage *from, double share,
                              segue_value **memory)
{
    exit_network *network = &from->runner.network;
    SEGUE_TRY(segue_graph_status(network->graph));
    if (!server->lengths)
        SEGUE_TRY(open_waiting_room(server));
    from->runner.hidden = &server->hidden;
    segue_graph_output(network->graph, network->hidden, server->hidden.batch);
    if (*memory) {
        segue_shape shape = segue_value_shape(*memory);
        SEGUE_TRY(segue_exit_store_open(&from->memory, &server->plan, SEGUE_FLOAT32, shape.size[0],
                                        shape.size[1]));
        from->runner.memory = &from->memory;
        segue_graph_output(network->graph, *memory, from->memory.batch);
    }
    SEGUE_TRY(segue_graph_status(network->graph));
    SEGUE_TRY(open_stage(server, &(exit_handover){network->exit, server->hidden.round, share}));
    network = &from[1].runner.network;
    if (*memory)
        *memory = segue_nn_embed(
            network->graph, segue_graph_input(network->graph, from->memory.round), network->labels);
    return SEGUE_OK;
}

/* Nothing is computed for an exit that the policy never takes, or after one that it always does. */
static segue_status build_with_exits(segue_multi_exit_server *server,
                                     const segue_exit_policy *policy)
{
    SEGUE_TRY(open_stage(server, NULL));
    segue_exit_decision decision = {0};
    /* How many batches the present stage has in a round, and how many the samples would fill. */
    double batches = (double)server->usual_batches, filled = batches;
    for (int64_t exit = 0;; exit++) {
        stage *present = &server->stages[server->stage_count - 1];
        exit_network *network = &present->runner.network;
        float threshold = policy->gates[exit].threshold;
        decision = segue_exit_decide_batch(network->graph, policy, exit,
                                           segue_exit_network_advance(network), decision.memory);
        if (decision.stop && threshold == FLT_MAX)
            continue;
        segue_exit_runner_output(&present->runner, exit * EXIT_PLANES + ANSWERS, decision.answer);
        present->last_exit = exit;
        if (!decision.stop || threshold == -FLT_MAX)
            return segue_graph_status(network->graph);
        segue_exit_runner_output(&present->runner, exit * EXIT_PLANES + STOPS, decision.stop);
        filled = fmax(filled - server->stopping[exit] * (double)server->usual_batches, 0);
        double needed = fmax(ceil(filled), 1);
        if (needed <= WORTH_A_STAGE * batches && server->stage_count < MAX_STAGES) {
            batches = needed;
            SEGUE_TRY(hand_over(server, present, filled / batches, &decision.memory));
        } else {
            segue_exit_network_dismiss(network, decision.stop, filled / batches);
        }
    }
}

/* Serves `count` of the samples, evenly spread, and notes where their tokens stop. */
static segue_status run_trial(segue_multi_exit_server *server, const segue_multi_exit_samples *like,
                              int64_t count)
{
    const segue_multi_exit *model = server->plan.model;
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

/* Makes a round no longer than the samples `like` need, or than can wait between two stages. */
static void plan_for_regrouping(segue_multi_exit_server *server,
                                const segue_multi_exit_samples *like)
{
    exit_plan *plan = &server->plan;
    const segue_limits *limits = &segue_context_device(plan->model->context)->limits;
    uint64_t bytes = least(limits->binding_bytes, limits->memory_bytes / MEMORY_PARTS);
    uint64_t fitting =
        least(bytes / sizeof(float), INT32_MAX) / plan->batch.rows / plan->model->info.body.width;
    int64_t batches = (int64_t)least(least(fitting, plan->round_batches),
                                     divide_up(like->count, plan->batch.samples));
    if (batches > 1)
        server->usual_batches = plan->round_batches = batches;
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
    server->plan =
        (exit_plan){model, .dtype = SEGUE_INT32, .planes = info->exits * EXIT_PLANES, .width = 1};
    server->usual_batches = 1;
    SEGUE_TRY(segue_exit_complete_plan(&server->plan, batching));
    if (!policy)
        return build_whole(server);
    SEGUE_TRY(build_with_exits(server, policy));
    const segue_multi_exit_samples *like = batching.like;
    uint64_t trial = like && like->tokens ? least((uint64_t)like->count / 4, MAX_TRIAL) : 0;
    if (trial < MIN_TRIAL)
        return SEGUE_OK;
    SEGUE_TRY(run_trial(server, like, (int64_t)trial));
    close_stages(server);
    plan_for_regrouping(server, like);
    return build_with_exits(server, policy);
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
    if (!server)
        return;
    close_stages(server);
    segue_exit_store_close(&server->hidden);
    free(server->lengths);
    free(server);
}

segue_precision segue_multi_exit_server_precision(const segue_multi_exit_server *server)
{
    return segue_graph_precision(server ? server->stages[0].runner.network.graph : NULL);
}

typedef struct predictions {
    segue_multi_exit_server *server;
    int32_t *answers, *exits;
} predictions;

/* Notes the answers of the round that a stage has run. Returns the samples that go on, as the next
 * stage takes them. */
static segue_multi_exit_samples sort_out(const predictions *to, const stage *done, int64_t first)
{
    segue_multi_exit_server *server = to->server;
    const exit_runner *runner = &done->runner;
    exit_batch room = server->plan.batch;
    bool is_last = done == &server->stages[server->stage_count - 1];
    int64_t count = 0, rows = 0;
    for (int64_t batch = 0, index = 0; batch < runner->batches; batch++) {
        const int32_t *lengths = runner->host_inputs + batch * exit_batch_words(room);
        int64_t end_row = batch * room.rows;
        for (int64_t i = 0; index < runner->firsts[batch + 1]; i++, index++) {
            const int32_t *own = (const int32_t *)exit_round_output(runner, batch) + i;
            int64_t place = done == server->stages ? index : server->places[index];
            int64_t exit = done->first_exit;
            while (exit + is_last <= done->last_exit &&
                   !own[(exit * EXIT_PLANES + STOPS) * room.samples])
                exit++;
            /* Compaction has closed the gaps of those that stopped before the stage's last exit. */
            end_row += exit >= done->last_exit ? lengths[i] : 0;
            if (exit <= done->last_exit) {
                to->answers[first + place] = own[(exit * EXIT_PLANES + ANSWERS) * room.samples];
                if (to->exits)
                    to->exits[first + place] = (int32_t)exit;
                continue;
            }
            server->lengths[count] = lengths[i];
            server->places[count] = (int32_t)place;
            server->memory_rows[count++] = (int32_t)(batch * room.samples + i);
            for (int64_t row = end_row - lengths[i]; row < end_row; row++)
                server->hidden_rows[rows++] = (int32_t)row;
        }
    }
    return (segue_multi_exit_samples){count, server->lengths, server->hidden_rows,
                                      server->memory_rows};
}

/* Takes a round through the stages after the first. Fewer samples never need more batches. */
static segue_status finish_round(void *user, const exit_runner *runner, int64_t first)
{
    (void)runner;
    const predictions *to = user;
    for (stage *done = to->server->stages;; done++) {
        segue_multi_exit_samples going_on = sort_out(to, done, first);
        if (going_on.count == 0)
            return SEGUE_OK;
        SEGUE_TRY(segue_exit_run_round(&done[1].runner, &going_on));
    }
}

segue_status segue_multi_exit_predict(segue_multi_exit_server *server,
                                      const segue_multi_exit_samples *samples, int32_t *answers,
                                      int32_t *exits)
{
    if (!server)
        return SEGUE_BAD_ARGUMENT;
    const segue_multi_exit *model = server->plan.model;
    SEGUE_TRY(segue_exit_check_samples(model, samples, NEEDS_TOKENS));
    if (!answers && samples->count)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "answers is NULL");
    return segue_exit_run(&server->stages[0].runner, samples, finish_round,
                          &(predictions){server, answers, exits});
}
