#include "batch.h"
#include "defaults.h"
#include "src/nn/training/own_batches.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The tables are few numbers that have far to go. */
#define TABLE_RATE 4.0F

struct segue_segmenter_trainer {
    segue_segmenter *model;
    segue_segmenter_training_info info;
    segment_targets targets;
    segment_batch batch;
    segue_trainer *trainer;
    segue_graph *graph;
};

static segue_status check_params(const segue_segmenter *model,
                                 const segue_segmenter_training_params *params)
{
    SEGUE_TRY(segue_nn_check_setting(
        (nn_setting){"batch", params->batch, 0, segue_segment_most_rows(model), true},
        model->error));
    if (params->dropout != SEGUE_NONE && !(params->dropout >= 0 && params->dropout < 1))
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "dropout is %g; expected at least 0 and below 1, or SEGUE_NONE",
                               params->dropout);
    return segue_nn_check_no_average(&params->optimizer, model->error);
}

/* Records other than those that the model was made for may hold what it forbids. */
static segue_status check_junctions(const segue_segmenter *model, const segment_targets *targets)
{
    const segment_grammar *grammar = &model->grammar;
    if (grammar->of_genes)
        return SEGUE_OK;
    float *priors = malloc(grammar->junctions * sizeof *priors);
    if (!priors)
        return segue_error_no_host_memory(model->error);
    segue_status status = segue_weights_read(model->weights, PRIOR "junctions", priors,
                                             grammar->junctions * sizeof *priors);
    for (int64_t record = 0; record < targets->record_count; record++)
        for (int64_t index = targets->firsts[record] + 1;
             index < targets->firsts[record + 1] && status == SEGUE_OK; index++) {
            const segment_target *to = &targets->list[index], *from = to - 1;
            if (may_meet(from, to) &&
                priors[segue_segment_junction(grammar, from->class_id, to->class_id)] <= FORBIDDEN)
                status =
                    segue_error_set(model->error, SEGUE_BAD_VALUE,
                                    "records[%" PRId64 "] has label %d after label %d at %" PRId64
                                    ", which the model's own records never have",
                                    record, (int)to->class_id, (int)from->class_id, to->begin);
        }
    free(priors);
    return status;
}

static uint64_t hash_records(const segue_segmenter *model, const segment_targets *targets)
{
    const int64_t position_bytes = reads_dna(&model->config) ? 1 : 4 * model->config.columns;
    uint64_t hash = 0;
    for (int64_t record = 0; record < targets->record_count; record++) {
        hash = XXH64(targets->records[record].data,
                     targets->records[record].length * position_bytes, hash);
        for (int64_t index = targets->firsts[record]; index < targets->firsts[record + 1];
             index++) {
            const segment_target *target = &targets->list[index];
            const int64_t fields[] = {target->begin, target->end, target->class_id};
            hash = XXH64(fields, sizeof fields, hash);
        }
    }
    return hash;
}

/* The notes are what a checkpoint must agree in. */
static segue_status create_optimizer(segue_segmenter_trainer *trainer)
{
    const segue_segmenter_training_params *params = &trainer->info.params;
    const nn_settings settings = {{
        {"data", .value = (int64_t)(hash_records(trainer->model, &trainer->targets) >> 1)},
        {"dropout_per_million", .value = lround(1e6 * params->dropout)},
    }};
    segue_trainer_params optimizer = params->optimizer;
    segue_note *notes = NULL;
    SEGUE_TRY(segue_segment_make_notes(trainer->model, &settings, optimizer.settings, &notes));
    optimizer.settings = notes;
    segue_status status =
        segue_trainer_create(trainer->model->weights, &optimizer, &trainer->trainer);
    free(notes);
    return status;
}

static segue_status add_graph(segue_segmenter_trainer *trainer)
{
    const segue_segmenter *model = trainer->model;
    const segue_segmenter_training_params *params = &trainer->info.params;
    const segment_targets *targets = &trainer->targets;
    SEGUE_TRY(segue_graph_create(
        model->context,
        &(segue_graph_params){.weights = model->weights, .training = true, .seed = params->seed},
        &trainer->graph));
    segue_graph *graph = trainer->graph;
    /* A divisor that followed each batch would weigh windows by the company they keep. */
    const double segments = (double)params->batch * (double)targets->firsts[targets->record_count] /
                            (double)targets->known_positions;
    segue_value *total = segue_segment_loss(graph, &trainer->batch, fmaxf(params->dropout, 0));
    segue_value *loss = segue_nn_affine(graph, total, (float)(1 / segments), 0);
    SEGUE_TRY(segue_weights_scale_rate(model->weights, "tables.", TABLE_RATE));
    return segue_trainer_add_graph(trainer->trainer, graph, loss);
}

static segue_status prepare(segue_segmenter_trainer *trainer, const segue_segmenter_record *records,
                            int64_t count)
{
    const segue_segmenter *model = trainer->model;
    segue_segmenter_training_info *info = &trainer->info;
    SEGUE_TRY(check_params(model, &info->params));
    SEGUE_TRY(segue_segment_find_targets(&model->config, &model->grammar, records, count,
                                         &trainer->targets, model->error));
    SEGUE_TRY(check_junctions(model, &trainer->targets));
    segue_segment_complete_training(model, &trainer->targets, &info->params);
    SEGUE_TRY(
        segue_segment_create_batch(model, &trainer->targets, info->params.batch, &trainer->batch));
    info->params.batch = trainer->batch.rows.capacity;
    info->genes = trainer->targets.genes;
    info->genes_left_out = trainer->targets.genes_left_out;
    SEGUE_TRY(create_optimizer(trainer));
    return add_graph(trainer);
}

segue_status segue_segmenter_trainer_create(segue_segmenter *model,
                                            const segue_segmenter_record *records, int64_t count,
                                            const segue_segmenter_training_params *params,
                                            segue_segmenter_trainer **trainer)
{
    if (trainer)
        *trainer = NULL;
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    if (!trainer)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "trainer is NULL");
    segue_segmenter_trainer *made = calloc(1, sizeof *made);
    if (!made)
        return segue_error_no_host_memory(model->error);
    made->model = model;
    if (params)
        made->info.params = *params;
    segue_status status = prepare(made, records, count);
    if (status == SEGUE_OK)
        *trainer = made;
    else
        segue_segmenter_trainer_destroy(made);
    return status;
}

void segue_segmenter_trainer_destroy(segue_segmenter_trainer *trainer)
{
    if (!trainer)
        return;
    segue_trainer_destroy(trainer->trainer);
    segue_graph_destroy(trainer->graph);
    segue_segment_destroy_batch(&trainer->batch);
    segue_segment_free_targets(&trainer->targets);
    free(trainer);
}

const segue_segmenter_training_info *
segue_segmenter_trainer_describe(const segue_segmenter_trainer *trainer)
{
    return trainer ? &trainer->info : NULL;
}

static segue_status fill(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)graph, (void)error; /* the context has the message */
    segue_segmenter_trainer *trainer = user;
    return segue_segment_fill_batch(&trainer->batch, trainer->info.params.seed, step);
}

segue_status segue_segmenter_train(segue_segmenter_trainer *trainer,
                                   const segue_training_loop *loop,
                                   segue_training_progress *progress)
{
    if (!trainer)
        return SEGUE_BAD_ARGUMENT;
    return segue_nn_train_on(trainer->trainer, (nn_batches){fill, .user = trainer}, loop, progress,
                             trainer->model->error);
}
