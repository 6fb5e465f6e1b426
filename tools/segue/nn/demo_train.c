/* segue demo train: a small transformer learns to sort digits. */
#include "device.h"
#include "json_output.h"
#include "random.h"
#include "temporaries.h"
#include "training.h"

#include <inttypes.h>
#include <segue/transformer.h>
#include <segue/weights_file.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 32, LENGTH = 8, DIGITS = 10, WIDTH = 32, BLOCKS = 2, HEADS = 2 };
enum { TEST_BATCHES = 8, SHOWN = 3 };

struct task {
    uint64_t seed;
    segue_tensor *digits, *sorted;
};

struct batch {
    int32_t digits[BATCH][LENGTH], sorted[BATCH][LENGTH], guesses[BATCH][LENGTH];
};

static int compare_digits(const void *first, const void *second)
{
    return *(const int32_t *)first - *(const int32_t *)second;
}

/* Each number has a batch of its own, and the negative ones are for testing. */
static segue_status write_batch(const struct task *task, int64_t number, struct batch *batch)
{
    uint64_t random = task->seed ^ (uint64_t)number << 32;
    for (int row = 0; row < BATCH; row++) {
        for (int at = 0; at < LENGTH; at++)
            batch->digits[row][at] = batch->sorted[row][at] =
                (int32_t)(DIGITS * random_uniform(&random));
        qsort(batch->sorted[row], LENGTH, sizeof(int32_t), compare_digits);
    }
    segue_status status = segue_tensor_write(task->digits, batch->digits, sizeof batch->digits);
    return status != SEGUE_OK
               ? status
               : segue_tensor_write(task->sorted, batch->sorted, sizeof batch->sorted);
}

static segue_status fill(void *task, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)graph, (void)error;
    struct batch batch;
    return write_batch(task, step, &batch);
}

static segue_value *embed(segue_graph *graph, const char *name, int64_t count, segue_value *ids)
{
    segue_value *table =
        segue_graph_parameter(graph, name, SEGUE_SHAPE(count, WIDTH), (segue_initial){0, 0.3f});
    return segue_nn_embed(graph, table, ids);
}

static segue_value *logits_of(segue_graph *graph, const struct task *task)
{
    segue_value *positions = segue_nn_positions(graph, SEGUE_SHAPE(BATCH, LENGTH), NULL);
    segue_value *x = embed(graph, "digits", DIGITS, segue_graph_input(graph, task->digits));
    x = segue_nn_add(graph, x, embed(graph, "positions", LENGTH, positions));
    x = segue_transformer_stack(graph, "block", x, BLOCKS,
                                &(segue_block_params){.heads = HEADS, .dropout = 0.02f});
    return segue_layer_dense(graph, "head", segue_layer_norm(graph, "norm", x, NULL), DIGITS, NULL);
}

static segue_graph *new_graph(const struct training *training, segue_weights *weights, bool trains)
{
    segue_graph_params params = training->graph_params;
    params.weights = weights;
    params.training = trains;
    segue_graph *graph;
    check(training->context, segue_graph_create(training->context, &params, &graph));
    return graph;
}

/* The share of digits that are put in the right place. `batch` gets the last that was tried. */
static double test(const struct training *training, const struct task *task, segue_weights *weights,
                   struct batch *batch)
{
    segue_context *context = training->context;
    segue_graph *graph = new_graph(training, weights, false);
    segue_tensor *guesses = new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(BATCH, LENGTH, 1), NULL);
    check(context,
          segue_graph_output(graph, segue_nn_top_k(graph, logits_of(graph, task), 1), guesses));
    int right = 0;
    for (int number = -TEST_BATCHES; number < 0; number++) {
        check(context, write_batch(task, number, batch));
        check(context, segue_graph_run(graph));
        check(context, segue_tensor_read(guesses, batch->guesses, sizeof batch->guesses));
        for (int row = 0; row < BATCH; row++)
            for (int at = 0; at < LENGTH; at++)
                right += batch->guesses[row][at] == batch->sorted[row][at];
    }
    segue_graph_destroy(graph);
    return (double)right / (TEST_BATCHES * BATCH * LENGTH);
}

static void print_examples(const struct batch *batch)
{
    printf("A transformer of %d blocks, %d wide, was trained to sort %d digits.\n\n", BLOCKS, WIDTH,
           LENGTH);
    for (int row = 0; row < SHOWN; row++) {
        for (int at = 0; at < LENGTH; at++)
            printf("%d ", batch->digits[row][at]);
        fputs(" -> ", stdout);
        for (int at = 0; at < LENGTH; at++)
            printf(" %d", batch->guesses[row][at]);
        putchar('\n');
    }
}

int run_demo_train(const struct invocation *call)
{
    struct training training = {
        .params = {.steps = 300, .learning_rate = 0.01, .average_decay = 0.9}};
    training_begin(&training, call, NULL, 0);
    segue_context *context = training.context;
    struct task task = {
        .seed = training.graph_params.seed,
        .digits = new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(BATCH, LENGTH), NULL),
        .sorted = new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(BATCH, LENGTH), NULL),
    };
    segue_weights *weights, *average;
    check(context, segue_weights_create(context, task.seed, &weights));
    segue_graph *graph = new_graph(&training, weights, true);
    segue_value *logits = logits_of(graph, &task);
    segue_value *losses =
        segue_nn_cross_entropy(graph, logits, segue_graph_input(graph, task.sorted));
    segue_trainer *trainer;
    check(context, segue_trainer_create(weights, &training.params, &trainer));
    check(context, segue_trainer_add_graph(
                       trainer, graph, segue_nn_reduce(graph, losses, SEGUE_MEAN, SEGUE_ALL_AXES)));

    double began = now_ms();
    segue_training_progress end = training_run(&training, trainer, fill, &task);
    double ms = now_ms() - began;
    check(context, segue_trainer_average(trainer, &average));
    struct batch batch;
    double accuracy = test(&training, &task, average, &batch);
    if (training.out) {
        temporaries_lock();
        check(context, segue_weights_save(average, training.out, NULL));
        temporaries_unlock();
    }

    const segue_device_info *device = segue_context_device(context);
    const char *precision = precision_name(segue_graph_precision(graph));
    if (training.json) {
        print_json(json_pack("{ss ss ss sI sI sI sf sf sf}", "device", device->id, "device_name",
                             device->name, "precision", precision, "steps", (json_int_t)end.steps,
                             "first_step", (json_int_t)training.first_step, "skipped",
                             (json_int_t)end.skipped, "ms", ms, "loss", (double)end.smooth_loss,
                             "accuracy", accuracy));
    } else {
        print_examples(&batch);
        printf("\ndevice    %s, %s, in %s\n", device->id, device->name, precision);
        printf("time      %.1f s for %" PRId64 " steps, with building the kernels\n", ms / 1000,
               end.steps - training.first_step);
        printf("loss      %.4f\n", end.smooth_loss);
        printf("accuracy  %.2f%% of the digits in new lists\n", 100 * accuracy);
    }
    segue_trainer_destroy(trainer);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    training_end(&training);
    return EXIT_SUCCESS;
}
