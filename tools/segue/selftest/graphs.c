#include "graphs.h"

#include "arrays.h"
#include "device.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

enum { SLOPES = 12 }; /* of each input */

struct network network_create(struct trial *trial, segue_graph_params params)
{
    struct network network = {.trial = trial};
    check(trial->context, segue_weights_create(trial->context, trial->seed, &network.weights));
    params.weights = network.weights;
    params.seed = trial->seed;
    check(trial->context, segue_graph_create(trial->context, &params, &network.graph));
    return network;
}

void network_destroy(const struct network *network)
{
    segue_graph_destroy(network->graph);
    segue_weights_destroy(network->weights);
}

segue_tensor *network_output(const struct network *network, segue_value *value)
{
    segue_context *context = network->trial->context;
    segue_tensor *tensor =
        new_tensor(context, segue_value_dtype(value), segue_value_shape(value), NULL);
    check(context, segue_graph_output(network->graph, value, tensor));
    return tensor;
}

segue_value *network_integers(const struct network *network, segue_shape shape,
                              const int32_t *values)
{
    return segue_graph_input(network->graph,
                             new_tensor(network->trial->context, SEGUE_INT32, shape, values));
}

segue_sequences network_sequences(const struct network *network)
{
    const int32_t lengths[SEQUENCES] = {FIRST_LENGTH, 0, ROWS - FIRST_LENGTH};
    return (segue_sequences){.lengths = network_integers(network, SEGUE_SHAPE(SEQUENCES), lengths)};
}

int sequence_begin(int row)
{
    return row < FIRST_LENGTH ? 0 : FIRST_LENGTH;
}

int sequence_end(int row)
{
    return row < FIRST_LENGTH ? FIRST_LENGTH : ROWS;
}

struct example {
    const struct operation *operation;
    double *inputs[MAX_INPUTS];
    int elements, width; /* of the result */
    double *weights;     /* the objective is the weighted sum of the result */
};

static double element_of(const struct example *example, int index)
{
    return example->operation->element(example->inputs, index / example->width,
                                       index % example->width);
}

static double objective(const void *user)
{
    const struct example *example = user;
    double sum = 0;
    for (int i = 0; i < example->elements; i++)
        sum += example->weights[i] * element_of(example, i);
    return sum;
}

static segue_value *draw_input(const struct network *network, const struct operand *operand,
                               double **copy)
{
    segue_context *context = network->trial->context;
    segue_tensor *tensor = draw_tensor(network->trial, operand->shape, operand->deviation, copy);
    if (!operand->parameter)
        return segue_graph_input(network->graph, tensor);
    float *values = download(context, tensor);
    check(context,
          segue_weights_write(network->weights, operand->parameter, operand->shape, values));
    free(values);
    return segue_graph_parameter(network->graph, operand->parameter, operand->shape,
                                 (segue_initial){0});
}

static void compare_gradient(struct trial *trial, const struct example *example, int input,
                             const segue_tensor *gradient, double tolerance)
{
    static const char *const NAMES[MAX_INPUTS] = {"gradient 0", "gradient 1", "gradient 2",
                                                  "gradient 3", "gradient 4"};
    int count = (int)segue_shape_elements(segue_tensor_shape(gradient)), places[SLOPES];
    double slopes[SLOPES], scale = 1, *found = download_numbers(trial, gradient);
    for (int i = 0; i < SLOPES; i++) {
        places[i] = random_below(&trial->seed, count);
        slopes[i] = slope_in(&example->inputs[input][places[i]], objective, example);
        scale = fmax(scale, fabs(slopes[i]));
    }
    /* A sum that happens to be small has the error of the others. */
    for (int i = 0; i < SLOPES; i++)
        compare_number(trial, NAMES[input], places[i], found[places[i]], slopes[i],
                       tolerance * scale);
    free(found);
}

static void run_example(struct network *network, double tolerance)
{
    struct trial *trial = network->trial;
    struct example example = {.operation = trial->subject};
    const struct operand *operands = example.operation->inputs;
    int count = 0;
    for (; count < MAX_INPUTS && operands[count].shape.rank; count++)
        network->inputs[count] = draw_input(network, &operands[count], &example.inputs[count]);
    segue_value *value = example.operation->build(network);
    segue_tensor *result = network_output(network, value), *gradients[MAX_INPUTS];
    segue_shape shape = segue_value_shape(value);
    example.elements = (int)segue_shape_elements(shape);
    example.width = (int)shape.size[shape.rank - 1];
    segue_graph_differentiate(network->graph, value,
                              draw_tensor(trial, shape, 1, &example.weights));
    for (int i = 0; i < count; i++) {
        gradients[i] = new_tensor(trial->context, SEGUE_FLOAT32, operands[i].shape, NULL);
        segue_graph_output_gradient(network->graph, network->inputs[i], gradients[i]);
    }
    check(trial->context, segue_graph_run(network->graph));

    double *expected = allocate(example.elements, sizeof *expected);
    for (int i = 0; i < example.elements; i++)
        expected[i] = element_of(&example, i);
    compare_tensor(trial, "result", result, expected, tolerance, tolerance);
    for (int i = 0; i < count; i++)
        compare_gradient(trial, &example, i, gradients[i], tolerance);
    for (int i = 0; i < count; i++)
        free(example.inputs[i]);
    free(example.weights);
    free(expected);
}

static void check_operation(struct trial *trial, segue_precision precision, double tolerance)
{
    struct network network = network_create(trial, (segue_graph_params){.precision = precision});
    trial->skipped = segue_graph_precision(network.graph) != precision;
    if (!trial->skipped)
        run_example(&network, tolerance);
    network_destroy(&network);
}

void check_in_fp32(struct trial *trial)
{
    check_operation(trial, SEGUE_FP32, 1e-4);
}

void check_in_mixed(struct trial *trial)
{
    check_operation(trial, SEGUE_MIXED, 1e-2);
}
