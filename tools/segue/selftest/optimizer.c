/* Steps of AdamW on the sum of the squared weights, beside the same steps in double precision. */
#include "arrays.h"
#include "device.h"
#include "graphs.h"

#include <math.h>
#include <segue/training.h>
#include <stdlib.h>

enum { COUNT = ROWS * WIDTH, STEPS = 4 };

static const segue_trainer_params PARAMS = {
    .steps = STEPS,
    .learning_rate = 0.05,
    .warm_up_steps = SEGUE_NONE,
    .final_share = 1,
    .beta1 = 0.9,
    .beta2 = 0.99,
    .epsilon = 1e-3,
    .weight_decay = 0.1,
    .clip = 1,
};

/* Returns the gradient's norm in the last step. */
static double train_on_host(double *weights)
{
    double *means = allocate(COUNT, sizeof *means), *squares = allocate(COUNT, sizeof *squares);
    double norm = 0;
    for (int step = 1; step <= STEPS; step++) {
        norm = 0;
        for (int i = 0; i < COUNT; i++)
            norm = hypot(norm, 2 * weights[i]);
        for (int i = 0; i < COUNT; i++) {
            double gradient = 2 * weights[i] * fmin(1, PARAMS.clip / norm);
            means[i] += (1 - PARAMS.beta1) * (gradient - means[i]);
            squares[i] += (1 - PARAMS.beta2) * (gradient * gradient - squares[i]);
            double move = means[i] / (1 - pow(PARAMS.beta1, step)) /
                          (sqrt(squares[i] / (1 - pow(PARAMS.beta2, step))) + PARAMS.epsilon);
            weights[i] -= PARAMS.learning_rate * (PARAMS.weight_decay * weights[i] + move);
        }
    }
    free(squares);
    free(means);
    return norm;
}

static void check_adamw(struct trial *trial)
{
    segue_context *context = trial->context;
    struct network network = network_create(trial, (segue_graph_params){.training = true});
    segue_graph *graph = network.graph;
    segue_shape shape = SEGUE_SHAPE(ROWS, WIDTH);
    double *expected;
    float *found = download(context, draw_tensor(trial, shape, 1, &expected));
    check(context, segue_weights_write(network.weights, "w", shape, found));
    segue_value *w = segue_graph_parameter(graph, "w", shape, (segue_initial){0});
    segue_value *squares =
        segue_nn_reshape(graph, segue_nn_multiply(graph, w, w), SEGUE_SHAPE(COUNT));

    segue_trainer *trainer;
    segue_training_progress progress;
    check(context, segue_trainer_create(network.weights, &PARAMS, &trainer));
    check(context,
          segue_trainer_add_graph(trainer, graph, segue_nn_reduce(graph, squares, SEGUE_SUM, 0)));
    check(context, segue_trainer_run(trainer, &(segue_training_loop){0}, &progress));
    check(context, segue_weights_read(network.weights, "w", found, COUNT * sizeof *found));

    double norm = train_on_host(expected);
    compare_number(trial, "gradient_norm", 0, progress.gradient_norm, norm, 1e-4 * norm);
    for (int i = 0; i < COUNT; i++)
        compare_number(trial, "weights", i, found[i], expected[i], 1e-5);
    segue_trainer_destroy(trainer);
    network_destroy(&network);
    free(expected);
    free(found);
}

void add_optimizer_checks(struct check_list *list)
{
    add_check(list, (struct check){"training", "AdamW", check_adamw, NULL});
}
