/* Results are compared with plain loops in double precision, and gradients with their slopes. */
#include "device.h"
#include "random.h"
#include "report.h"
#include "selftest.h"

#include <math.h>
#include <segue/nn.h>
#include <stdlib.h>

/* Each operation gives [ROWS, WIDTH]. The sizes fill no tile evenly. */
enum { ROWS = 75, WIDTH = 48, DEPTH = 45, HEADS = 2, HEAD_WIDTH = WIDTH / HEADS };
enum { MAX_INPUTS = 2, RESULTS = ROWS * WIDTH, SLOPES = 16 };

struct operation {
    const char *name;
    segue_shape inputs[MAX_INPUTS]; /* of rank 0 after the last */
    double deviation;               /* of their elements */
    segue_value *(*build)(segue_graph *graph, segue_value *const *inputs);
    void (*compute_row)(double *const *inputs, int row, double *result);
};

static segue_value *build_linear(segue_graph *graph, segue_value *const *inputs)
{
    return segue_nn_linear(graph, inputs[0], inputs[1],
                           &(segue_linear_params){.activation = SEGUE_GELU});
}

static void linear_row(double *const *inputs, int row, double *result)
{
    for (int column = 0; column < WIDTH; column++) {
        double sum = 0;
        for (int k = 0; k < DEPTH; k++)
            sum += inputs[0][row * DEPTH + k] * inputs[1][k * WIDTH + column];
        result[column] = sum * erfc(-sum * M_SQRT1_2) / 2;
    }
}

static segue_value *build_norm(segue_graph *graph, segue_value *const *inputs)
{
    return segue_nn_norm(graph, inputs[0], &(segue_norm_params){.scale = inputs[1]});
}

static void norm_row(double *const *inputs, int row, double *result)
{
    const double *x = inputs[0] + row * WIDTH;
    double mean = 0, variance = 0;
    for (int column = 0; column < WIDTH; column++)
        mean += x[column] / WIDTH;
    for (int column = 0; column < WIDTH; column++)
        variance += (x[column] - mean) * (x[column] - mean) / WIDTH;
    for (int column = 0; column < WIDTH; column++)
        result[column] = (x[column] - mean) / sqrt(variance + 1e-5) * inputs[1][column];
}

static segue_value *build_attention(segue_graph *graph, segue_value *const *inputs)
{
    return segue_nn_attention(graph, inputs[0],
                              &(segue_attention_params){.heads = HEADS, .causal = true});
}

static void attention_row(double *const *inputs, int row, double *result)
{
    for (int first = 0; first < WIDTH; first += HEAD_WIDTH) {
        const double *query = inputs[0] + row * 3 * WIDTH + first;
        double sums[HEAD_WIDTH] = {0}, total = 0;
        for (int earlier = 0; earlier <= row; earlier++) {
            const double *key = inputs[0] + (earlier * 3 + 1) * WIDTH + first, *value = key + WIDTH;
            double score = 0;
            for (int i = 0; i < HEAD_WIDTH; i++)
                score += query[i] * key[i];
            double weight = exp(score / sqrt(HEAD_WIDTH));
            total += weight;
            for (int i = 0; i < HEAD_WIDTH; i++)
                sums[i] += weight * value[i];
        }
        for (int i = 0; i < HEAD_WIDTH; i++)
            result[first + i] = sums[i] / total;
    }
}

static const struct operation OPERATIONS[] = {
    {"linear", {{2, {ROWS, DEPTH}}, {2, {DEPTH, WIDTH}}}, 0.4, build_linear, linear_row},
    {"norm", {{2, {ROWS, WIDTH}}, {1, {WIDTH}}}, 1, build_norm, norm_row},
    {"attention", {{2, {ROWS, 3 * WIDTH}}}, 1, build_attention, attention_row},
};

struct example {
    const struct operation *operation;
    int input_count;
    double *inputs[MAX_INPUTS], *weights; /* the objective is the weighted sum of the result */
    float *result, *gradients[MAX_INPUTS];
};

/* The tensor, like the others here, is left for the context to free. */
static segue_tensor *draw(segue_context *context, segue_shape shape, double deviation,
                          uint64_t *seed, double **copy)
{
    int64_t count = segue_shape_elements(shape);
    float *values = allocate(count, sizeof *values);
    *copy = allocate(count, sizeof **copy);
    for (int64_t i = 0; i < count; i++)
        (*copy)[i] = values[i] = (float)(deviation * random_normal(seed));
    segue_tensor *tensor = new_tensor(context, SEGUE_FLOAT32, shape, values);
    free(values);
    return tensor;
}

static struct example run_example(segue_context *context, segue_graph *graph,
                                  const struct operation *operation, uint64_t seed)
{
    struct example example = {.operation = operation};
    segue_value *inputs[MAX_INPUTS];
    for (int i = 0; i < MAX_INPUTS && operation->inputs[i].rank; i = ++example.input_count)
        inputs[i] = segue_graph_input(graph, draw(context, operation->inputs[i],
                                                  operation->deviation, &seed, &example.inputs[i]));
    segue_shape shape = SEGUE_SHAPE(ROWS, WIDTH);
    segue_tensor *result = new_tensor(context, SEGUE_FLOAT32, shape, NULL), *gradients[MAX_INPUTS];
    segue_value *value = operation->build(graph, inputs);
    segue_graph_output(graph, value, result);
    segue_graph_differentiate(graph, value, draw(context, shape, 1, &seed, &example.weights));
    for (int i = 0; i < example.input_count; i++) {
        gradients[i] = new_tensor(context, SEGUE_FLOAT32, operation->inputs[i], NULL);
        segue_graph_output_gradient(graph, inputs[i], gradients[i]);
    }
    check(context, segue_graph_run(graph));
    example.result = download(context, result);
    for (int i = 0; i < example.input_count; i++)
        example.gradients[i] = download(context, gradients[i]);
    return example;
}

static void compute(const struct example *example, double *result)
{
    for (int row = 0; row < ROWS; row++)
        example->operation->compute_row(example->inputs, row, result + row * WIDTH);
}

static double slope_at(const struct example *example, double *input)
{
    const double step = 1e-5, middle = *input;
    double result[RESULTS], slope = 0;
    for (int side = -1; side <= 1; side += 2) {
        *input = middle + side * step;
        compute(example, result);
        for (int i = 0; i < RESULTS; i++)
            slope += side * example->weights[i] * result[i] / (2 * step);
    }
    *input = middle;
    return slope;
}

static double example_error(const struct example *example, double tolerance, uint64_t seed)
{
    double result[RESULTS], worst = 0;
    compute(example, result);
    for (int i = 0; i < RESULTS; i++)
        worst = worse(worst, example->result[i], result[i], tolerance * (1 + fabs(result[i])));
    for (int input = 0; input < example->input_count; input++) {
        double count = (double)segue_shape_elements(example->operation->inputs[input]);
        for (int tried = 0; tried < SLOPES; tried++) {
            int64_t i = (int64_t)(random_uniform(&seed) * count);
            double slope = slope_at(example, &example->inputs[input][i]);
            worst =
                worse(worst, example->gradients[input][i], slope, tolerance * (1 + fabs(slope)));
        }
    }
    return worst;
}

static void example_destroy(const struct example *example)
{
    for (int i = 0; i < example->input_count; i++) {
        free(example->inputs[i]);
        free(example->gradients[i]);
    }
    free(example->weights);
    free(example->result);
}

void check_networks(segue_context *context, uint64_t seed, json_t *checks)
{
    static const struct {
        const char *name;
        segue_precision precision;
        double tolerance;
    } CASES[] = {{"nn, fp32", SEGUE_FP32, 1e-4}, {"nn, mixed", SEGUE_MIXED, 1e-2}};
    for (size_t c = 0; c < COUNT_OF(CASES); c++) {
        for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++) {
            segue_graph *graph;
            segue_graph_params params = {.precision = CASES[c].precision};
            check(context, segue_graph_create(context, &params, &graph));
            if (segue_graph_precision(graph) == params.precision) {
                struct example example = run_example(context, graph, &OPERATIONS[i], seed);
                add_check(checks, CASES[c].name, OPERATIONS[i].name,
                          example_error(&example, CASES[c].tolerance, seed));
                example_destroy(&example);
            }
            segue_graph_destroy(graph);
        }
    }
}
