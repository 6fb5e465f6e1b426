#include "src/nn/training/trainer.h"

#include "src/core/error.h"
#include "src/io/notes.h"
#include "src/nn/graph.h"
#include "src/nn/lists.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

segue_status segue_trainer_create(segue_weights *weights, const segue_trainer_params *params,
                                  segue_trainer **trainer)
{
    if (trainer)
        *trainer = NULL;
    if (!weights)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(weights->context);
    if (!trainer)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "trainer is NULL");
    segue_trainer_params given = params ? *params : (segue_trainer_params){0};
    segue_trainer made = {weights->context, error, .optimizer.weights = weights};
    SEGUE_TRY(segue_settings_resolve(&given, &made.optimizer.settings, error));
    SEGUE_TRY(segue_notes_copy(given.settings, &made.settings, error));
    *trainer = malloc(sizeof made);
    if (!*trainer) {
        segue_notes_destroy(made.settings);
        return segue_error_no_host_memory(error);
    }
    **trainer = made;
    return SEGUE_OK;
}

void segue_trainer_destroy(segue_trainer *trainer)
{
    if (!trainer)
        return;
    for (size_t index = 0; index < trainer->graph_count; index++) {
        nn_trained_graph *trained = &trainer->graphs[index];
        /* The state that it reads is about to go. */
        trained->graph->status = segue_error_set(&trained->graph->failure, SEGUE_BAD_ARGUMENT,
                                                 "the graph's trainer has been destroyed");
        segue_recording_destroy(trained->step);
        segue_plan_destroy(&trained->plan);
    }
    segue_optimizer_close(&trainer->optimizer);
    segue_tensor_destroy(trainer->loss);
    segue_notes_destroy(trainer->settings);
    free(trainer->graphs);
    free(trainer);
}

static const char *find_unfitness(const segue_trainer *trainer, const segue_graph *graph)
{
    const segue_graph_params *own = &graph->params, *first = &trainer->optimizer.graph_params;
    if (trainer->has_started)
        return "comes too late: add all graphs before the trainer is first used";
    if (own->weights != trainer->optimizer.weights)
        return "is not over the trainer's weights";
    if (trainer->graph_count == 0)
        return NULL;
    if (own->precision != first->precision)
        return "differs from the first in precision";
    if (own->seed != first->seed)
        return "differs from the first in seed";
    return own->loss_scale != first->loss_scale ? "differs from the first in loss_scale" : NULL;
}

static segue_status output_loss(segue_trainer *trainer, segue_graph *graph, segue_value *loss)
{
    if (!trainer->loss)
        SEGUE_TRY(segue_tensor_create(trainer->context, SEGUE_FLOAT32, SEGUE_SHAPE(1), NULL,
                                      &trainer->loss));
    segue_tensor *view;
    SEGUE_TRY(segue_tensor_view(trainer->loss, 0, loss->shape, &view));
    segue_status status = segue_graph_output(graph, loss, view);
    segue_tensor_destroy(view);
    return status;
}

segue_status segue_trainer_add_graph(segue_trainer *trainer, segue_graph *graph, segue_value *loss)
{
    if (!trainer)
        return SEGUE_BAD_ARGUMENT;
    if (!graph)
        return segue_error_set(trainer->error, SEGUE_BAD_ARGUMENT, "graph is NULL");
    const char *unfitness = find_unfitness(trainer, graph);
    if (unfitness)
        return segue_error_set(trainer->error, SEGUE_BAD_ARGUMENT, "graph %s", unfitness);
    if (segue_nn_begin(graph, __func__) && segue_nn_check(graph, loss, "loss", SEGUE_FLOAT32) &&
        segue_shape_elements(loss->shape) != 1)
        segue_nn_refuse_shape(graph, "loss", loss->shape, "one element; see segue_nn_reduce");
    SEGUE_TRY(segue_graph_differentiate(graph, loss, NULL));
    SEGUE_TRY(output_loss(trainer, graph, loss));

    nn_trained_graph *graphs = nn_make_room(trainer->graphs, trainer->graph_count, sizeof *graphs);
    if (!graphs)
        return segue_error_no_host_memory(trainer->error);
    trainer->graphs = graphs;
    graphs[trainer->graph_count++] = (nn_trained_graph){.graph = graph};
    trainer->optimizer.graph_params = graph->params;
    return SEGUE_OK;
}

static void start_graph(segue_work *work, segue_trainer *trainer, size_t index)
{
    nn_optimizer *optimizer = &trainer->optimizer;
    nn_trained_graph *trained = &trainer->graphs[index];
    if (trained->graph->is_sealed)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "graph %zu has run without its trainer", index);
    bool *chosen = segue_work_host_scratch(work, optimizer->parameter_count * sizeof *chosen);
    if (!chosen)
        return;
    segue_graph_use_state(trained->graph, segue_span_slice(segue_tensor_span(optimizer->state), 0,
                                                           STATE_WORDS * sizeof(uint32_t)));
    work->status = segue_graph_seal(trained->graph);
    if (work->status != SEGUE_OK)
        return;
    for (size_t parameter = 0; parameter < optimizer->parameter_count; parameter++)
        chosen[parameter] = segue_graph_trains(trained->graph, parameter);
    segue_optimizer_plan(work, optimizer, chosen, &trained->plan);
    if (trained->plan.parameter_count == 0)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "the loss of graph %zu depends on no parameter that is not frozen", index);
}

segue_status segue_trainer_start(segue_trainer *trainer)
{
    if (!trainer)
        return SEGUE_BAD_ARGUMENT;
    segue_work work = segue_work_begin(trainer->context);
    if (segue_work_is_recorded(&work) || segue_work_is_measured(&work))
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "a trainer cannot be recorded or measured");
    if (trainer->graph_count == 0)
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "the trainer has no graph");
    if (trainer->start_status != SEGUE_OK)
        segue_work_fail(&work, trainer->start_status, "%s", trainer->start_failure.message);
    if (work.status == SEGUE_OK && !trainer->has_started) {
        trainer->has_started = true;
        segue_optimizer_open(&work, &trainer->optimizer);
        for (size_t index = 0; index < trainer->graph_count; index++)
            start_graph(&work, trainer, index);
        trainer->start_status = work.status;
        trainer->start_failure = *trainer->error;
    }
    return segue_work_end(&work);
}

static segue_status record_step(segue_trainer *trainer, nn_trained_graph *trained)
{
    segue_recording_destroy(trained->step);
    trained->step = NULL;
    SEGUE_TRY(segue_recording_begin(trainer->context));
    segue_status status = segue_graph_run(trained->graph);
    segue_work work = segue_work_begin(trainer->context);
    work.status = status; /* which makes the recording fail too */
    segue_optimizer_step(&work, &trainer->optimizer, &trained->plan,
                         segue_tensor_span(trainer->loss));
    segue_work_end(&work);
    trained->shadows = segue_optimizer_count_shadows(&trainer->optimizer);
    return segue_recording_end(trainer->context, &trained->step);
}

segue_status segue_trainer_step(segue_trainer *trainer, segue_graph *graph)
{
    SEGUE_TRY(segue_trainer_start(trainer));
    nn_trained_graph *trained = trainer->graphs, *end = trained + trainer->graph_count;
    while (graph && trained < end && trained->graph != graph)
        trained++;
    if (trained == end)
        return segue_error_set(trainer->error, SEGUE_BAD_ARGUMENT,
                               "graph is not one of the trainer's");
    if ((double)trainer->step >= trainer->optimizer.settings.of[NN_STEPS])
        return segue_error_set(trainer->error, SEGUE_BAD_ARGUMENT,
                               "all %" PRId64 " steps have been taken", trainer->step);
    if (!trained->step || trained->shadows != segue_optimizer_count_shadows(&trainer->optimizer))
        SEGUE_TRY(record_step(trainer, trained));
    SEGUE_TRY(segue_recording_replay(trained->step));
    trainer->step++;
    return SEGUE_OK;
}

static segue_status explain_end(segue_trainer *trainer, const uint32_t *words)
{
    uint32_t step = words[STATE_RUN], skips = words[TRAIN_SKIPS_IN_A_ROW];
    if (words[TRAIN_VERDICT] == VERDICT_BAD_VALUE)
        return segue_error_set(trainer->error, SEGUE_BAD_VALUE,
                               "training met a bad value at step %" PRIu32 "%s%s", step,
                               trainer->fault.message[0] ? ": " : "", trainer->fault.message);
    char before[64] = "";
    if (skips)
        snprintf(before, sizeof before, ", after %" PRIu32 " skipped in a row", skips);
    return segue_error_set(trainer->error, SEGUE_BAD_VALUE,
                           "training diverged at step %" PRIu32 "%s: the %s not finite", step,
                           before,
                           words[TRAIN_VERDICT] == VERDICT_BAD_LOSS ? "loss is" : "gradients are");
}

segue_status segue_trainer_progress(segue_trainer *trainer, segue_training_progress *progress)
{
    SEGUE_TRY(segue_trainer_start(trainer));
    if (!progress)
        return segue_error_set(trainer->error, SEGUE_BAD_ARGUMENT, "progress is NULL");
    union {
        uint32_t words[TRAIN_WORDS];
        float floats[TRAIN_WORDS];
    } state;
    segue_work work = segue_work_begin(trainer->context);
    segue_work_read(&work, &state,
                    segue_span_slice(segue_tensor_span(trainer->optimizer.state), 0, sizeof state));
    SEGUE_TRY(segue_work_end(&work));
    *progress = (segue_training_progress){
        .step = state.words[STATE_RUN],
        .steps = (int64_t)trainer->optimizer.settings.of[NN_STEPS],
        .skipped = state.words[TRAIN_SKIPPED],
        .loss = state.floats[TRAIN_LOSS],
        .gradient_norm = state.floats[TRAIN_NORM],
        .learning_rate = state.floats[TRAIN_RATE],
        .smooth_loss = state.floats[TRAIN_SMOOTH_LOSS],
        .loss_scale = state.floats[STATE_LOSS_SCALE],
        .seconds_left = -1,
    };
    trainer->step = progress->step;
    trainer->is_in_doubt = state.words[TRAIN_VERDICT] == VERDICT_BAD_LOSS;

    segue_status status = segue_wait(trainer->context);
    if (!state.words[TRAIN_HAS_ENDED])
        return status;
    if (status != SEGUE_OK && !trainer->fault.message[0])
        trainer->fault = *trainer->error;
    return explain_end(trainer, state.words);
}

segue_status segue_trainer_average(segue_trainer *trainer, segue_weights **average)
{
    if (average)
        *average = NULL;
    SEGUE_TRY(segue_trainer_start(trainer));
    if (!average)
        return segue_error_set(trainer->error, SEGUE_BAD_ARGUMENT, "average is NULL");
    const nn_optimizer *optimizer = &trainer->optimizer;
    *average = optimizer->average ? optimizer->average : optimizer->weights;
    return SEGUE_OK;
}
