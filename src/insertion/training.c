#include "defaults.h"
#include "src/nn/training/own_batches.h"
#include "step_sizes.h"
#include "stream.h"
#include "values.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A stretch of the training with one kind of order, and its graphs. */
typedef struct phase {
    segue_insertion_order order;
    int64_t draws_each;
    insertion_draws draws;
    insertion_draws shorter; /* for the batches that fit it; it may have no graph */
} phase;

struct segue_insertion_trainer {
    segue_insertion_model *model;
    segue_insertion_training_params params;
    segue_trainer *trainer;
    phase uniform, main;
    int64_t uniform_steps;
    insertion_stream stream;
    int64_t dealt; /* steps that the stream has served */
};

static segue_status check_params(const segue_insertion_training_params *params, segue_error *error)
{
    SEGUE_TRY(segue_nn_check_setting(
        (nn_setting){"batch", params->batch, 0, SEGUE_INSERTION_MAX_BATCH, true}, error));
    if (params->draws)
        SEGUE_TRY(segue_nn_check_setting(
            (nn_setting){"draws", params->draws, 1, SEGUE_INSERTION_MAX_TRAINING_DRAWS, true},
            error));
    const double share = params->uniform_share;
    if (share != SEGUE_NONE && !(share >= 0 && share < 1))
        return segue_error_set(
            error, SEGUE_BAD_ARGUMENT,
            "uniform_share is %g; expected at least 0 and below 1, or SEGUE_NONE", share);
    return segue_nn_check_no_average(&params->optimizer, error);
}

/* The loss is the sum of the draws' negative ELBOs, over `tokens`. */
static segue_status add_graph(segue_insertion_trainer *trainer, const phase *owner,
                              insertion_sizes sizes, double tokens, insertion_draws *draws)
{
    segue_insertion_training_params *params = &trainer->params;
    segue_insertion_begin_draws(draws, trainer->model,
                                (segue_graph_params){.precision = params->precision,
                                                     .training = true,
                                                     .seed = params->seed},
                                sizes);
    segue_graph *graph = draws->batch.graph;
    const insertion_terms terms = segue_insertion_add_terms(draws, owner->order, params->dropout);
    segue_value *is_used = at_most(graph, segue_nn_integer(graph, 0), draws->source_values);
    segue_value *elbo = or_zero(graph, is_used, terms.elbo);
    if (owner->order == SEGUE_ORDER_LEARNED)
        elbo = segue_insertion_rloo(graph, elbo, terms.log_prefix, owner->draws_each);
    segue_value *loss = segue_nn_affine(graph, segue_nn_reduce(graph, elbo, SEGUE_SUM, -1),
                                        (float)(-1 / tokens), 0);
    SEGUE_TRY(segue_insertion_batch_status(&draws->batch));
    params->precision = segue_graph_precision(graph);
    return segue_trainer_add_graph(trainer->trainer, graph, loss);
}

static segue_status add_phase(segue_insertion_trainer *trainer, const insertion_census *census,
                              segue_insertion_order order, phase *added)
{
    const segue_insertion_training_params *params = &trainer->params;
    const int64_t draws_each = order == SEGUE_ORDER_LEARNED ? params->draws : 1;
    *added = (phase){.order = order, .draws_each = draws_each};
    insertion_sizes sizes =
        segue_insertion_step_sizes(census, params->batch * params->draws / draws_each, draws_each);
    /* A divisor that followed each batch would weigh examples by the company they keep. */
    const double examples =
        fmin((double)sizes.sequences,
             (double)sizes.rows / (double)draws_each / insertion_mean_rows(census, 0.5) - 0.5);
    const double tokens = examples * (1 + (double)census->target_tokens / (double)census->count);
    SEGUE_TRY(add_graph(trainer, added, sizes, tokens, &added->draws));
    if (!segue_insertion_shorten_step(trainer->stream.examples, census, &sizes))
        return SEGUE_OK;
    return add_graph(trainer, added, sizes, tokens, &added->shorter);
}

static void end_phase(phase *ended)
{
    segue_insertion_end_batch(&ended->draws.batch, SEGUE_OK);
    segue_insertion_end_batch(&ended->shorter.batch, SEGUE_OK);
}

static uint64_t hash_examples(const insertion_stream *stream)
{
    uint64_t hash = 0;
    for (int64_t index = 0; index < stream->count; index++) {
        const segue_insertion_example *example = &stream->examples[index];
        hash = XXH64(example->prompt.ids, example->prompt.length * sizeof(int32_t), hash);
        hash = XXH64(example->target.ids, example->target.length * sizeof(int32_t), hash);
    }
    return hash;
}

/* The notes are what a checkpoint must agree in. */
static segue_status create_optimizer(segue_insertion_trainer *trainer)
{
    const segue_insertion_training_params *params = &trainer->params;
    const nn_settings settings = {{
        {"data", .value = (int64_t)(hash_examples(&trainer->stream) >> 1)},
        {"batch", .value = params->batch},
        {"draws", .value = params->draws},
        {"uniform_steps", .value = trainer->uniform_steps},
        {"dropout_per_million", .value = lround(1e6 * params->dropout)},
    }};
    segue_trainer_params optimizer = params->optimizer;
    segue_note *notes = NULL;
    SEGUE_TRY(segue_insertion_make_notes(trainer->model, &settings, optimizer.settings, &notes));
    optimizer.settings = notes;
    segue_status status =
        segue_trainer_create(trainer->model->weights, &optimizer, &trainer->trainer);
    free(notes);
    return status;
}

static segue_status prepare(segue_insertion_trainer *trainer, const insertion_census *census)
{
    segue_insertion_model *model = trainer->model;
    segue_insertion_training_params *params = &trainer->params;
    segue_insertion_complete_training(model, census, params);
    if (model->config.order == SEGUE_ORDER_LEARNED && params->draws < 2)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "draws is 1; a learned order needs at least 2");
    trainer->uniform_steps =
        (int64_t)(fmax(params->uniform_share, 0) * (double)params->optimizer.steps);
    trainer->stream.order = malloc(census->count * sizeof *trainer->stream.order);
    if (!trainer->stream.order)
        return segue_error_no_host_memory(model->error);
    segue_insertion_rewind(&trainer->stream);
    SEGUE_TRY(create_optimizer(trainer));
    if (trainer->uniform_steps > 0)
        SEGUE_TRY(add_phase(trainer, census, SEGUE_ORDER_UNIFORM, &trainer->uniform));
    return add_phase(trainer, census, model->config.order, &trainer->main);
}

segue_status segue_insertion_trainer_create(segue_insertion_model *model,
                                            const segue_insertion_example *examples, int64_t count,
                                            const segue_insertion_training_params *params,
                                            segue_insertion_trainer **trainer)
{
    if (trainer)
        *trainer = NULL;
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    if (!trainer)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "trainer is NULL");
    const segue_insertion_training_params given =
        params ? *params : (segue_insertion_training_params){0};
    insertion_census census;
    SEGUE_TRY(check_params(&given, model->error));
    SEGUE_TRY(segue_insertion_take_census(&model->config, examples, count, &census, model->error));
    if (count == 0)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "count is 0; expected examples");
    segue_insertion_trainer *made = malloc(sizeof *made);
    if (!made)
        return segue_error_no_host_memory(model->error);
    *made =
        (segue_insertion_trainer){model, given, .stream = {examples, count, .seed = given.seed}};
    segue_status status = prepare(made, &census);
    if (status == SEGUE_OK)
        *trainer = made;
    else
        segue_insertion_trainer_destroy(made);
    return status;
}

void segue_insertion_trainer_destroy(segue_insertion_trainer *trainer)
{
    if (!trainer)
        return;
    segue_trainer_destroy(trainer->trainer);
    end_phase(&trainer->uniform);
    end_phase(&trainer->main);
    free(trainer->stream.order);
    free(trainer);
}

const segue_insertion_training_params *
segue_insertion_trainer_describe(const segue_insertion_trainer *trainer)
{
    return trainer ? &trainer->params : NULL;
}

int64_t segue_insertion_examples_seen(const segue_insertion_trainer *trainer)
{
    return trainer ? trainer->stream.taken : 0;
}

static phase *phase_of(segue_insertion_trainer *trainer, int64_t step)
{
    return step < trainer->uniform_steps ? &trainer->uniform : &trainer->main;
}

/* After a checkpoint is loaded, dealing the earlier batches again finds where it had got to. */
static void deal_steps(void *user, int64_t steps)
{
    segue_insertion_trainer *trainer = user;
    if (trainer->dealt > steps) {
        segue_insertion_rewind(&trainer->stream);
        trainer->dealt = 0;
    }
    for (; trainer->dealt < steps; trainer->dealt++) {
        phase *current = phase_of(trainer, trainer->dealt);
        segue_insertion_deal(&trainer->stream, &current->draws, current->draws_each);
    }
}

static segue_status fill(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)error; /* the context has the message */
    segue_insertion_trainer *trainer = user;
    deal_steps(trainer, step + 1);
    phase *current = phase_of(trainer, step);
    insertion_batch *batch = &current->draws.batch;
    if (current->shorter.batch.graph &&
        segue_insertion_copy_draws(&current->draws, &current->shorter))
        batch = &current->shorter.batch;
    *graph = batch->graph;
    return segue_insertion_send_batch(batch);
}

segue_status segue_insertion_train(segue_insertion_trainer *trainer,
                                   const segue_training_loop *loop,
                                   segue_training_progress *progress)
{
    if (!trainer)
        return SEGUE_BAD_ARGUMENT;
    return segue_nn_train_on(trainer->trainer, (nn_batches){fill, deal_steps, trainer}, loop,
                             progress, trainer->model->error);
}
