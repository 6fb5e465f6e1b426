/* Fits a small network to a sine. Given a checkpoint, it can be killed and started again:
 *
 *     train [DEVICE [CHECKPOINT]] */
#include <math.h>
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 64, HIDDEN = 32 };

typedef struct data {
    segue_tensor *x, *y;
} data;

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK) {
        fprintf(stderr, "%s\n", segue_context_error(context));
        exit(EXIT_FAILURE);
    }
}

/* The batch depends on nothing but the step, so a resumed run sees the same data. */
static segue_status fill(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)graph, (void)error;
    const data *batch = user;
    float x[BATCH], y[BATCH];
    for (int i = 0; i < BATCH; i++) {
        x[i] = (float)(6 * fmod(0.618034 * (double)(step * BATCH + i), 1) - 3);
        y[i] = sinf(x[i]);
    }
    segue_status status = segue_tensor_write(batch->x, x, sizeof x);
    return status != SEGUE_OK ? status : segue_tensor_write(batch->y, y, sizeof y);
}

static bool report(void *user, const segue_training_progress *progress)
{
    (void)user;
    if (progress->step > 0)
        printf("step %lld: loss %.5f\n", (long long)progress->step, progress->smooth_loss);
    return true; /* false would stop the run */
}

static segue_value *mean_squared_error(segue_graph *graph, const data *batch)
{
    segue_value *x = segue_graph_input(graph, batch->x);
    x = segue_layer_dense(graph, "hidden", x, HIDDEN,
                          &(segue_dense_params){.activation = SEGUE_GELU});
    x = segue_layer_dense(graph, "out", x, 1, NULL);
    segue_value *miss = segue_nn_subtract(graph, x, segue_graph_input(graph, batch->y));
    return segue_nn_reduce(graph, segue_nn_multiply(graph, miss, miss), SEGUE_MEAN, SEGUE_ALL_AXES);
}

int main(int argc, char **argv)
{
    segue_context *context;
    segue_error error;
    segue_context_params params = {.device = argc > 1 ? argv[1] : "auto"};
    if (segue_context_create(&params, &context, &error) != SEGUE_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }

    data batch;
    segue_shape column = SEGUE_SHAPE(BATCH, 1);
    check(context, segue_tensor_create(context, SEGUE_FLOAT32, column, NULL, &batch.x));
    check(context, segue_tensor_create(context, SEGUE_FLOAT32, column, NULL, &batch.y));

    segue_weights *weights;
    segue_graph *graph;
    segue_trainer *trainer;
    check(context, segue_weights_create(context, 0, &weights));
    segue_graph_params graph_params = {.weights = weights, .training = true};
    check(context, segue_graph_create(context, &graph_params, &graph));
    segue_trainer_params trainer_params = {.steps = 500, .learning_rate = 0.03};
    check(context, segue_trainer_create(weights, &trainer_params, &trainer));
    check(context, segue_trainer_add_graph(trainer, graph, mean_squared_error(graph, &batch)));

    segue_training_loop loop = {fill, report, &batch, .checkpoint = argc > 2 ? argv[2] : NULL};
    check(context, segue_trainer_run(trainer, &loop, NULL));

    segue_trainer_destroy(trainer);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    segue_context_destroy(context); /* frees the tensors too */
    return EXIT_SUCCESS;
}
