/* An exit's networks, one for each fold, are trained side by side as one wide network. Each one's
 * loss leaves its fold out, and a mask keeps its hidden units from the others' outputs.
 *
 * A network's first unit passes on the log-odds of the exit's answer. All the other weights decay,
 * so where samples are few the network stays close to the calibrated confidence. */
#include "src/early_exit/networks.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/core/work.h"
#include "src/early_exit/scores.h"

#include <math.h>
#include <segue/training.h>
#include <segue/transformer.h>
#include <string.h>

enum { BATCH = 256, LEAST_STEPS = 200, MOST_STEPS = 1000, EPOCHS = 8 };
enum { MAX_INPUTS = SEGUE_EXIT_MAX_EXITS * SEGUE_EXIT_MAX_TOP };
/* A network's score is the second of two logits, of which the first is a constant. */
enum { OUTPUTS = 2 * EXIT_FOLDS };

static const double LEARNING_RATE = 0.03;
/* The weights' decay is this over the count of the rarer target, as a prior's pull would be. */
static const double PRIOR_SAMPLES = 100, MOST_DECAY = 10;
/* Lifts any log-odds to where a rectifier leaves them alone. */
static const float ODDS_LIFT = 16;
static const double LEAST_DEVIATION = 0.1; /* of an input, in nats */

struct training {
    segue_context *context;
    uint64_t seed;
    size_t samples, exits;
    float *odds;   /* [samples, exits, top] */
    bool *targets; /* [samples, exits] */

    /* Of the exit in training. */
    size_t exit, inputs;
    nn_gate *gate;
    float means[MAX_INPUTS], scales[MAX_INPUTS];
    segue_tensor *batch, *batch_targets, *mask;
    segue_weights *weights;
    segue_graph *graph;
    segue_trainer *trainer;
    float buffer[BATCH * MAX_INPUTS];
};

/* Multiples of an irrational number spread evenly, however the log is sorted. */
static size_t spread(uint64_t index, uint64_t fraction, size_t count)
{
    return (size_t)(((index * fraction) >> 32) * count >> 32);
}

static size_t fold_of(const struct training *training, size_t sample)
{
    return spread(sample + training->seed, UINT64_C(0x6a09e667f3bcc909), EXIT_FOLDS);
}

static const float *inputs_of(const struct training *training, size_t sample)
{
    const nn_gate *gate = training->gate;
    return training->odds + (sample * training->exits + training->exit) * gate->top -
           gate->remembered;
}

static void standardise(struct training *training)
{
    double sums[MAX_INPUTS] = {0}, squares[MAX_INPUTS] = {0}, count = (double)training->samples;
    for (size_t sample = 0; sample < training->samples; sample++) {
        const float *inputs = inputs_of(training, sample);
        for (size_t i = 0; i < training->inputs; i++) {
            sums[i] += inputs[i];
            squares[i] += (double)inputs[i] * inputs[i];
        }
    }
    for (size_t i = 0; i < training->inputs; i++) {
        double mean = sums[i] / count, variance = squares[i] / count - mean * mean;
        training->means[i] = (float)mean;
        training->scales[i] = (float)(1 / sqrt(fmax(variance, LEAST_DEVIATION * LEAST_DEVIATION)));
    }
}

static segue_status fill_batch(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)graph, (void)error;
    struct training *training = user;
    int32_t targets[BATCH][EXIT_FOLDS];
    float *to = training->buffer;
    for (size_t row = 0; row < BATCH; row++) {
        size_t sample =
            spread((uint64_t)step * BATCH + row, UINT64_C(0x9e3779b97f4a7c15), training->samples);
        const float *inputs = inputs_of(training, sample);
        for (size_t i = 0; i < training->inputs; i++)
            *to++ = (inputs[i] - training->means[i]) * training->scales[i];
        for (size_t fold = 0; fold < EXIT_FOLDS; fold++)
            targets[row][fold] = training->targets[sample * training->exits + training->exit];
        targets[row][fold_of(training, sample)] = -1;
    }
    SEGUE_TRY(
        segue_tensor_write(training->batch, training->buffer, segue_tensor_bytes(training->batch)));
    return segue_tensor_write(training->batch_targets, targets, sizeof targets);
}

static bool is_direct(const nn_gate *gate, size_t unit)
{
    return unit % (gate->hidden / EXIT_FOLDS) == 0;
}

/* The element of the second layer's weights by which a unit adds to its network's score. */
static size_t output_place(const nn_gate *gate, size_t unit)
{
    return unit * OUTPUTS + 2 * (unit * EXIT_FOLDS / gate->hidden) + 1;
}

static segue_status make_tensors(struct training *training)
{
    segue_context *context = training->context;
    const size_t hidden = training->gate->hidden;
    memset(training->buffer, 0, hidden * OUTPUTS * sizeof(float));
    for (size_t unit = 0; unit < hidden; unit++)
        training->buffer[output_place(training->gate, unit)] =
            is_direct(training->gate, unit) ? 0 : 1;
    SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE((int64_t)hidden, OUTPUTS),
                                  training->buffer, &training->mask));
    SEGUE_TRY(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(BATCH, EXIT_FOLDS), NULL,
                                  &training->batch_targets));
    return segue_tensor_create(context, SEGUE_FLOAT32,
                               SEGUE_SHAPE(BATCH, (int64_t)training->inputs), NULL,
                               &training->batch);
}

/* Vectors do not decay. */
static segue_value *add_vector(segue_graph *graph, const char *name)
{
    return segue_graph_parameter(graph, name, SEGUE_SHAPE(OUTPUTS), (segue_initial){0, 0});
}

static segue_value *add_loss(const struct training *training)
{
    segue_graph *graph = training->graph;
    const int64_t hidden = training->gate->hidden;
    segue_value *inputs = segue_graph_input(graph, training->batch);
    segue_value *slope =
        segue_nn_reshape(graph, add_vector(graph, "slope"), SEGUE_SHAPE(1, OUTPUTS));
    segue_value *direct = segue_nn_slice(graph, inputs, 1, training->gate->remembered, 1);
    direct = segue_nn_linear(graph, direct, slope,
                             &(segue_linear_params){.bias = add_vector(graph, "offset")});
    segue_value *x = segue_layer_dense(graph, "hidden", inputs, hidden,
                                       &(segue_dense_params){.activation = SEGUE_RELU});
    segue_value *weight =
        segue_graph_parameter(graph, "out", SEGUE_SHAPE(hidden, OUTPUTS), (segue_initial){0, 0.1f});
    weight = segue_nn_multiply(graph, weight, segue_graph_input(graph, training->mask));
    x = segue_nn_linear(graph, x, weight, &(segue_linear_params){.residual = direct});
    x = segue_nn_reshape(graph, x, SEGUE_SHAPE(BATCH, EXIT_FOLDS, 2));
    x = segue_nn_cross_entropy(graph, x, segue_graph_input(graph, training->batch_targets));
    return segue_nn_reduce(graph, x, SEGUE_MEAN, SEGUE_ALL_AXES);
}

static segue_status write_start(const struct training *training, const char *name, double value)
{
    float pairs[EXIT_FOLDS][2] = {{0}};
    for (size_t fold = 0; fold < EXIT_FOLDS; fold++)
        pairs[fold][1] = (float)value;
    return segue_weights_write(training->weights, name, SEGUE_SHAPE(OUTPUTS), (float *)pairs);
}

static segue_status take_steps(struct training *training)
{
    double counts[2] = {1, 1};
    for (size_t sample = 0; sample < training->samples; sample++)
        counts[training->targets[sample * training->exits + training->exit]]++;
    segue_trainer_params params = {
        .steps = (int64_t)between(EPOCHS * training->samples / BATCH, LEAST_STEPS, MOST_STEPS),
        .learning_rate = LEARNING_RATE,
        .final_share = SEGUE_NONE,
        .weight_decay = fmin(PRIOR_SAMPLES / fmin(counts[false], counts[true]), MOST_DECAY),
        .clip = SEGUE_NONE, /* which would tell each network of its own fold */
    };
    SEGUE_TRY(make_tensors(training));
    SEGUE_TRY(segue_weights_create(training->context, training->seed, &training->weights));
    SEGUE_TRY(write_start(training, "slope", 1));
    SEGUE_TRY(write_start(training, "offset", log(counts[true] / counts[false])));
    SEGUE_TRY(segue_graph_create(
        training->context, &(segue_graph_params){.weights = training->weights}, &training->graph));
    SEGUE_TRY(segue_trainer_create(training->weights, &params, &training->trainer));
    SEGUE_TRY(segue_trainer_add_graph(training->trainer, training->graph, add_loss(training)));
    return segue_trainer_run(training->trainer,
                             &(segue_training_loop){.fill = fill_batch, .user = training}, NULL);
}

/* What a vector adds to each network's score. */
static segue_status read_vector(const struct training *training, const char *name,
                                float values[EXIT_FOLDS])
{
    float pairs[EXIT_FOLDS][2];
    SEGUE_TRY(segue_weights_read(training->weights, name, (float *)pairs, sizeof pairs));
    for (size_t fold = 0; fold < EXIT_FOLDS; fold++)
        values[fold] = pairs[fold][1] - pairs[fold][0];
    return SEGUE_OK;
}

/* Makes the gate's table the networks' mean, on inputs that are not standardised. `offsets` gets
 * each one's own bias. */
static segue_status fill_table(struct training *training, float offsets[EXIT_FOLDS])
{
    const nn_gate *gate = training->gate;
    const size_t hidden = gate->hidden, row_bytes = hidden * sizeof(float);
    float *weights = gate->table, *biases = weights + training->inputs * hidden;
    float *outputs = biases + hidden, slopes[EXIT_FOLDS];
    segue_weights *trained = training->weights;
    SEGUE_TRY(segue_weights_read(trained, "hidden.weight", weights, training->inputs * row_bytes));
    SEGUE_TRY(segue_weights_read(trained, "hidden.bias", biases, row_bytes));
    SEGUE_TRY(segue_weights_read(trained, "out", training->buffer, OUTPUTS * row_bytes));
    SEGUE_TRY(read_vector(training, "slope", slopes));
    SEGUE_TRY(read_vector(training, "offset", offsets));
    for (size_t unit = 0; unit < hidden; unit++) {
        for (size_t i = 0; i < training->inputs; i++) {
            weights[i * hidden + unit] *= training->scales[i];
            biases[unit] -= weights[i * hidden + unit] * training->means[i];
        }
        outputs[unit] = training->buffer[output_place(gate, unit)] / EXIT_FOLDS;
    }
    for (size_t fold = 0, unit = 0; fold < EXIT_FOLDS; fold++, unit += hidden / EXIT_FOLDS) {
        const float slope = slopes[fold] * training->scales[gate->remembered];
        for (size_t i = 0; i < training->inputs; i++)
            weights[i * hidden + unit] = i == gate->remembered ? 1 : 0;
        biases[unit] = ODDS_LIFT;
        outputs[unit] = slope / EXIT_FOLDS;
        offsets[fold] -= slope * (ODDS_LIFT + training->means[gate->remembered]);
        outputs[hidden] += offsets[fold] / EXIT_FOLDS;
    }
    return SEGUE_OK;
}

static segue_status train_exit(struct training *training, double *scores)
{
    float offsets[EXIT_FOLDS] = {0};
    standardise(training);
    segue_status status = take_steps(training);
    if (status == SEGUE_OK)
        status = fill_table(training, offsets);
    segue_trainer_destroy(training->trainer);
    segue_graph_destroy(training->graph);
    segue_weights_destroy(training->weights);
    segue_tensor_destroy(training->batch);
    segue_tensor_destroy(training->batch_targets);
    segue_tensor_destroy(training->mask);

    const uint32_t units = training->gate->hidden / EXIT_FOLDS;
    for (size_t sample = 0; sample < training->samples && status == SEGUE_OK; sample++) {
        uint32_t fold = (uint32_t)fold_of(training, sample);
        float sum =
            segue_exit_sum_units(training->gate, inputs_of(training, sample), fold * units, units);
        scores[sample * training->exits + training->exit] = EXIT_FOLDS * sum + offsets[fold];
    }
    return status;
}

segue_status segue_exit_train_networks(segue_context *context, const segue_exit_log *log,
                                       const bool *correct, uint64_t seed,
                                       segue_exit_policy *policy, double *scores)
{
    const size_t samples = (size_t)log->samples, exits = (size_t)log->exits;
    const size_t top = (size_t)policy->sizes.top;
    segue_work work = segue_work_begin(context);
    struct training *training = segue_work_host_scratch(&work, sizeof *training);
    float *odds = segue_work_host_scratch(&work, samples * exits * top * sizeof *odds);
    bool *targets = segue_work_host_scratch(&work, samples * exits * sizeof *targets);
    if (work.status == SEGUE_OK)
        segue_exit_mark_targets(correct, log->samples, log->exits, targets);
    for (size_t exit = 0; exit + 1 < exits && work.status == SEGUE_OK; exit++) {
        nn_gate *gate = &policy->gates[exit];
        for (size_t at = exit; at < samples * exits; at += exits)
            segue_exit_top_odds(gate, log->logits + at * gate->classes, odds + at * top);
        *training = (struct training){context,     seed,    samples, exits,
                                      odds,        targets, exit,    gate->remembered + top,
                                      .gate = gate};
        work.status = train_exit(training, scores);
        segue_work_progress(&work, segue_exit_rule_name(policy->rule), exit + 1, exits - 1);
    }
    return segue_work_end(&work);
}
