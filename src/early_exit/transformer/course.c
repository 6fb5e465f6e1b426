/* Training all the exits at once, on packed batches that depend only on the step. */
#include "network.h"
#include "src/core/error.h"
#include "src/core/shuffle.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_BATCH = 64 };

/* For a pretrained body. New exits need a rate that would wreck it, and the early ones' large
 * gradients would remake the first layers at the cost of the later ones. */
#define FINE_TUNING_EXIT_RATE 30
#define FINE_TUNING_EARLY_WEIGHT 0.2

struct segue_multi_exit_course {
    exit_network network;
    segue_multi_exit_samples samples;
    uint64_t seed;
    int64_t *starts; /* of each sample's tokens */
    int64_t *order;  /* of the samples in one pass */
    int64_t pass;    /* which that is, or -1 */
    int32_t *words;  /* a batch */
};

/* Room for the longest sample, on top of a batch that is two deviations longer than usual. In the
 * rare step that this is too little, what does not fit is left out. */
static exit_batch choose_batch(const segue_multi_exit_samples *samples, int64_t batch)
{
    double sum = 0, squares = 0, longest = 1, count = (double)samples->count;
    for (int64_t i = 0; i < samples->count; i++) {
        double length = samples->lengths[i];
        sum += length;
        squares += length * length;
        longest = fmax(longest, length);
    }
    double mean = sum / count, variance = fmax(squares / count - mean * mean, 0);
    double rows = mean * (double)batch + 2 * sqrt(variance * (double)batch) + longest;
    return (exit_batch){batch, (int64_t)ceil(fmin(rows, longest * (double)batch)), 1};
}

static segue_value *build_loss(exit_network *network, double early_weight)
{
    segue_graph *graph = network->graph;
    int64_t exits = network->model->info.exits;
    segue_value *losses = NULL;
    while (network->exit < exits) {
        segue_value *own =
            segue_nn_cross_entropy(graph, segue_exit_network_advance(network), network->labels);
        if (losses && network->exit == exits)
            losses = segue_nn_affine(graph, losses, (float)early_weight, 0);
        losses = losses ? segue_nn_add(graph, losses, own) : own;
    }
    return segue_nn_affine(graph, segue_nn_reduce(graph, losses, SEGUE_MEAN, 0),
                           (float)(1 / (1 + early_weight * (double)(exits - 1))), 0);
}

static segue_status prepare(segue_multi_exit_course *course, segue_multi_exit *model,
                            const segue_multi_exit_course_params *params, segue_trainer *trainer)
{
    const segue_multi_exit_samples *samples = &course->samples;
    exit_batch batch = choose_batch(samples, params->batch);
    SEGUE_TRY(segue_exit_network_open(&course->network, model, batch,
                                      (segue_graph_params){.precision = params->precision,
                                                           .training = !params->frozen,
                                                           .seed = params->seed},
                                      NULL));
    course->starts = calloc((size_t)samples->count, sizeof *course->starts);
    course->order = calloc((size_t)samples->count, sizeof *course->order);
    course->words = calloc((size_t)exit_batch_words(batch), sizeof *course->words);
    if (!course->starts || !course->order || !course->words)
        return segue_error_no_host_memory(model->error);
    for (int64_t i = 1; i < samples->count; i++)
        course->starts[i] = course->starts[i - 1] + samples->lengths[i - 1];
    bool fine_tunes =
        !params->frozen && strcmp(model->info.body.architecture, MULTI_EXIT_NEW_BODY) != 0;
    double usual_weight = fine_tunes ? FINE_TUNING_EARLY_WEIGHT : 1;
    segue_value *loss = build_loss(&course->network,
                                   params->early_weight != 0 ? params->early_weight : usual_weight);
    SEGUE_TRY(segue_graph_status(course->network.graph));
    SEGUE_TRY(segue_weights_freeze(model->info.weights, MULTI_EXIT_BODY ".", params->frozen));
    SEGUE_TRY(segue_weights_scale_rate(model->info.weights, MULTI_EXIT_EXITS ".",
                                       fine_tunes ? FINE_TUNING_EXIT_RATE : 1));
    return segue_trainer_add_graph(trainer, course->network.graph, loss);
}

segue_status segue_multi_exit_course_create(segue_multi_exit *model,
                                            const segue_multi_exit_samples *samples,
                                            const segue_multi_exit_course_params *params,
                                            segue_trainer *trainer,
                                            segue_multi_exit_course **course)
{
    if (course)
        *course = NULL;
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    if (!trainer || !course)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               trainer ? "course" : "trainer");
    segue_multi_exit_course_params given = params ? *params : (segue_multi_exit_course_params){0};
    if (!(given.early_weight >= 0 && given.early_weight <= 1))
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "early_weight is %g; expected 0 to 1", given.early_weight);
    SEGUE_TRY(segue_exit_resolve_batch(model, USUAL_BATCH, &given.batch));
    SEGUE_TRY(segue_exit_check_samples(model, samples, NEEDS_LABELS));
    segue_multi_exit_course *made = malloc(sizeof *made);
    if (!made)
        return segue_error_no_host_memory(model->error);
    *made = (segue_multi_exit_course){.samples = *samples, .seed = given.seed, .pass = -1};
    segue_status status = prepare(made, model, &given, trainer);
    if (status == SEGUE_OK)
        *course = made;
    else
        segue_multi_exit_course_destroy(made);
    return status;
}

void segue_multi_exit_course_destroy(segue_multi_exit_course *course)
{
    if (!course)
        return;
    segue_exit_network_close(&course->network);
    free(course->starts);
    free(course->order);
    free(course->words);
    free(course);
}

/* The sample at this place in the endless list of passes. */
static int64_t sample_at(segue_multi_exit_course *course, int64_t place)
{
    int64_t count = course->samples.count, pass = place / count;
    if (pass != course->pass)
        shuffled_order(course->seed + ((uint64_t)pass << 32), count, course->order);
    course->pass = pass;
    return course->order[place % count];
}

segue_status segue_multi_exit_fill(void *user, int64_t step, segue_graph **graph,
                                   segue_error *error)
{
    segue_multi_exit_course *course = user;
    if (!course || step < 0 || step > SEGUE_TRAINING_MAX_STEPS)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "course is NULL, or step %" PRId64 " is not from 0 to %d", step,
                               SEGUE_TRAINING_MAX_STEPS);
    const segue_multi_exit_samples *samples = &course->samples;
    const exit_network *network = &course->network;
    exit_batch room = network->batch;
    exit_packing packing = segue_exit_begin_packing(room, course->words);
    for (int64_t i = 0; i < room.samples; i++) {
        int64_t sample = sample_at(course, step * room.samples + i);
        segue_exit_pack(&packing, samples->tokens + course->starts[sample],
                        samples->lengths[sample], samples->labels[sample]);
    }
    if (graph)
        *graph = network->graph;
    return segue_tensor_write(network->input, course->words, segue_tensor_bytes(network->input));
}
