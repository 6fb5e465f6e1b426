#include "harness.h"

#include "../allocate.h"

#include <math.h>
#include <segue/nn.h>
#include <stdlib.h>
#include <string.h>

/* An array's gradient is probed at every element if it has few. Otherwise it is probed at some, and
 * along random directions, in which an error anywhere shows. */
enum { FEW_ELEMENTS = 40, SAMPLED_ELEMENTS = 4, DIRECTIONS = 2 };

static const double STEP = 1e-6, FP32_TOLERANCE = 2e-5, MIXED_TOLERANCE = 1e-2;
static const double LEAST_SIZE = 0.02; /* so that an array of zeros has a tolerance */

size_t count_of(segue_shape shape)
{
    return (size_t)segue_shape_elements(shape);
}

segue_tensor *normal_tensor(segue_context *context, segue_shape shape, uint64_t seed)
{
    float *values = allocate(count_of(shape), sizeof *values);
    for (size_t i = 0; i < count_of(shape); i++)
        values[i] = (float)random_normal(&seed);
    segue_tensor *tensor = make_tensor(context, SEGUE_FLOAT32, shape, values);
    free(values);
    return tensor;
}

segue_weights *make_weights(segue_context *context, uint64_t seed)
{
    segue_weights *weights;
    require_ok(context, segue_weights_create(context, seed, &weights));
    return weights;
}

segue_graph *make_graph(segue_context *context, segue_graph_params params)
{
    segue_graph *graph;
    require_ok(context, segue_graph_create(context, &params, &graph));
    if (getenv("SEGUE_TEST_TENSOR_CORES"))
        cr_assert_eq(segue_graph_precision(graph), params.precision, "%s fell back to float32",
                     device_id(context));
    return graph;
}

void require_tensor_cores(segue_context *context)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){.precision = SEGUE_MIXED});
    const segue_precision precision = segue_graph_precision(graph);
    segue_graph_destroy(graph);
    if (precision != SEGUE_MIXED)
        SKIP("%s has no tensor cores", device_id(context));
}

segue_tensor *evaluate(segue_context *context, segue_graph *graph, segue_value *value)
{
    segue_tensor *tensor =
        make_tensor(context, segue_value_dtype(value), segue_value_shape(value), NULL);
    segue_graph_output(graph, value, tensor);
    require_ok(context, segue_graph_run(graph));
    segue_graph_destroy(graph);
    return tensor;
}

const double *parameter_values(const test_data *data, const char *name)
{
    for (size_t i = 0; i < data->count; i++)
        if (data->names[i] && strcmp(data->names[i], name) == 0)
            return data->arrays[i];
    return NULL;
}

typedef struct trial {
    segue_context *context;
    const test_case *test;
    segue_graph *graph;
    uint64_t random;
    double tolerance;
    test_data data;
    segue_value *values[MAX_ARRAYS];
    segue_tensor *gradients[MAX_ARRAYS], *result;
    size_t result_count;
    double *pull, *above, *below; /* the result's gradient, and room for two results */
} trial;

/* In mixed precision, a number that float16 holds, lest rounding cross a kink such as ReLU's. */
static float draw_value(trial *run, double mean, double deviation)
{
    double value = mean + deviation * random_normal(&run->random);
    if (segue_graph_precision(run->graph) == SEGUE_FP32)
        return (float)value;
    int exponent;
    double fraction = frexp(value, &exponent);
    return (float)ldexp(rint(ldexp(fraction, 11)), exponent - 11);
}

/* Without `data`, it holds NaN. */
static segue_tensor *place(const trial *run, segue_dtype dtype, segue_shape shape, const void *data)
{
    size_t count = count_of(shape), skipped = run->test->unaligned;
    uint32_t *words = allocate(count + skipped, sizeof *words);
    memset(words, 0xff, (count + skipped) * sizeof *words);
    if (data)
        memcpy(words + skipped, data, count * sizeof *words);
    segue_tensor *whole =
        make_tensor(run->context, dtype, SEGUE_SHAPE((int64_t)(count + skipped)), words);
    segue_tensor *view;
    require_ok(run->context, segue_tensor_view(whole, (int64_t)skipped, shape, &view));
    segue_tensor_destroy(whole);
    free(words);
    return view;
}

static double *add_array(trial *run, segue_shape shape)
{
    cr_assert_lt(run->data.count, MAX_ARRAYS);
    run->data.shapes[run->data.count] = shape;
    return run->data.arrays[run->data.count++] = allocate(count_of(shape), sizeof(double));
}

static void add_input(trial *run, const test_input *input)
{
    size_t count = count_of(input->shape);
    double *array = add_array(run, input->shape);
    float *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = input->values ? input->values[i]
                                  : draw_value(run, input->mean,
                                               input->deviation != 0 ? input->deviation : 1);
        array[i] = input->integers ? (double)input->integers[i] : values[i];
    }
    segue_tensor *tensor = input->integers ? place(run, SEGUE_INT32, input->shape, input->integers)
                                           : place(run, SEGUE_FLOAT32, input->shape, values);
    run->values[run->data.count - 1] = segue_graph_input(run->graph, tensor);
    segue_tensor_destroy(tensor);
    free(values);
}

/* Noise is added, since scales of 1 and biases of 0 would hide mistakes. */
static void add_parameter(trial *run, segue_weights *weights, const char *name)
{
    segue_shape shape;
    cr_assert(segue_weights_find(weights, name, &shape));
    size_t count = count_of(shape);
    double *array = add_array(run, shape);
    float *values = allocate(count, sizeof *values);
    require_ok(run->context, segue_weights_read(weights, name, values, count * sizeof *values));
    for (size_t i = 0; i < count; i++)
        array[i] = values[i] = draw_value(run, values[i], shape.rank < 2 ? 0.2 : 0.01);
    require_ok(run->context, segue_weights_write(weights, name, shape, values));
    run->data.names[run->data.count - 1] = name;
    run->values[run->data.count - 1] =
        segue_graph_parameter(run->graph, name, shape, (segue_initial){0});
    free(values);
}

static void ask_for_gradients(trial *run, segue_value *result)
{
    float *pull = allocate(run->result_count, sizeof *pull);
    for (size_t i = 0; i < run->result_count; i++)
        run->pull[i] = pull[i] = draw_value(run, 0, 1);
    segue_tensor *tensor = place(run, SEGUE_FLOAT32, segue_value_shape(result), pull);
    segue_graph_differentiate(run->graph, result, tensor);
    segue_tensor_destroy(tensor);
    free(pull);
    for (size_t i = 0; i < run->data.count; i++) {
        if (i < run->test->input_count &&
            (run->test->inputs[i].integers || run->test->inputs[i].is_constant))
            continue;
        run->gradients[i] = place(run, SEGUE_FLOAT32, run->data.shapes[i], NULL);
        segue_graph_output_gradient(run->graph, run->values[i], run->gradients[i]);
    }
}

static double *read_doubles(const trial *run, const segue_tensor *tensor)
{
    size_t count = count_of(segue_tensor_shape(tensor));
    float *words = read_floats(run->context, tensor);
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        int32_t integer;
        memcpy(&integer, &words[i], sizeof integer);
        values[i] = segue_tensor_dtype(tensor) == SEGUE_INT32 ? (double)integer : words[i];
    }
    free(words);
    return values;
}

static double typical_size(const double *values, size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += isfinite(values[i]) ? values[i] * values[i] : 0;
    return fmax(sqrt(squares / fmax((double)count, 1)), LEAST_SIZE);
}

static bool agrees(const trial *run, double got, double expected, double size)
{
    return got == expected ||
           (isfinite(expected) && fabs(got - expected) <= run->tolerance * (size + fabs(expected)));
}

static void check_result(trial *run, const double *got)
{
    double *expected = run->above;
    run->test->reference(&run->data, expected);
    double size = typical_size(expected, run->result_count);
    for (size_t i = 0; i < run->result_count; i++)
        if (!agrees(run, got[i], expected[i], size)) {
            cr_expect_fail("%s: %s: result[%zu] is %.9g, not %.9g", device_id(run->context),
                           run->test->name, i, got[i], expected[i]);
            return;
        }
}

static double slope_along(trial *run, size_t array, const double *direction)
{
    size_t count = count_of(run->data.shapes[array]);
    double *middle = run->data.arrays[array], *moved = allocate(count, sizeof *moved), slope = 0;
    run->data.arrays[array] = moved;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t i = 0; i < count; i++)
            moved[i] = middle[i] + sign * STEP * direction[i];
        run->test->reference(&run->data, sign < 0 ? run->below : run->above);
    }
    for (size_t i = 0; i < run->result_count; i++)
        if (run->above[i] != run->below[i])
            slope += run->pull[i] * (run->above[i] - run->below[i]) / (2 * STEP);
    run->data.arrays[array] = middle;
    free(moved);
    return slope;
}

static void check_gradient(trial *run, size_t array, const double *gradient)
{
    size_t count = count_of(run->data.shapes[array]);
    size_t elements = count <= FEW_ELEMENTS ? count : SAMPLED_ELEMENTS;
    double size = typical_size(gradient, count), *direction = allocate(count, sizeof *direction);
    for (size_t probe = 0; probe < elements + (elements < count ? DIRECTIONS : 0); probe++) {
        size_t element = elements == count || probe == 0 ? probe
                         : probe == 1                    ? count - 1
                                      : (size_t)random_between(&run->random, 0, (int64_t)count - 1);
        double got = 0;
        for (size_t i = 0; i < count; i++) {
            direction[i] =
                probe < elements ? i == element : random_normal(&run->random) / sqrt((double)count);
            got += direction[i] != 0 ? direction[i] * gradient[i] : 0;
        }
        double expected = slope_along(run, array, direction);
        if (!agrees(run, got, expected, size)) {
            cr_expect_fail("%s: %s: the gradient of array %zu %s %s %zu is %.9g, not %.9g",
                           device_id(run->context), run->test->name, array,
                           run->data.names[array] ? run->data.names[array] : "(an input)",
                           probe < elements ? "at element" : "along direction",
                           probe < elements ? element : probe, got, expected);
            break;
        }
    }
    free(direction);
}

static void check_whole_gradient(trial *run, size_t array, const double *got)
{
    size_t count = count_of(run->data.shapes[array]);
    double *expected = allocate(count, sizeof *expected);
    run->test->gradient(&run->data, run->pull, array, expected);
    double size = typical_size(expected, count);
    for (size_t i = 0; i < count; i++)
        if (!agrees(run, got[i], expected[i], size)) {
            cr_expect_fail("%s: %s: the gradient of array %zu at element %zu is %.9g, not %.9g",
                           device_id(run->context), run->test->name, array, i, got[i], expected[i]);
            break;
        }
    free(expected);
}

/* The gradients, then the result. */
static void run_and_read(const trial *run, double **outputs)
{
    require_ok(run->context, segue_graph_run(run->graph));
    for (size_t i = 0; i < run->data.count; i++)
        outputs[i] = run->gradients[i] ? read_doubles(run, run->gradients[i]) : NULL;
    outputs[run->data.count] = read_doubles(run, run->result);
}

static void run_and_check(trial *run)
{
    double *first[MAX_ARRAYS + 1] = {0}, *second[MAX_ARRAYS + 1] = {0};
    size_t last = run->data.count;
    run_and_read(run, first);
    run_and_read(run, second);
    check_result(run, first[last]);
    for (size_t i = 0; i <= last; i++) {
        if (!first[i] || !second[i])
            continue;
        if (i < last)
            (run->test->gradient ? check_whole_gradient : check_gradient)(run, i, first[i]);
        size_t count = i < last ? count_of(run->data.shapes[i]) : run->result_count;
        if (!run->test->training && memcmp(first[i], second[i], count * sizeof(double)) != 0)
            cr_expect_fail("%s: %s: output %zu changed in a second run", device_id(run->context),
                           run->test->name, i);
    }
    for (size_t i = 0; i <= last; i++) {
        free(first[i]);
        free(second[i]);
    }
}

void check_case(segue_context *context, const test_case *test)
{
    segue_weights *weights = make_weights(context, test->seed);
    trial run = {
        .context = context,
        .test = test,
        .graph = make_graph(context, (segue_graph_params){weights, test->precision, test->training,
                                                          test->seed, .loss_scale = 4}),
        .random = test->seed,
        .tolerance = test->tolerance != 0 ? test->tolerance : FP32_TOLERANCE,
        .data.settings = test->settings,
    };
    if (segue_graph_precision(run.graph) == SEGUE_MIXED)
        run.tolerance = fmax(run.tolerance, MIXED_TOLERANCE);
    for (size_t i = 0; i < test->input_count; i++)
        add_input(&run, &test->inputs[i]);
    segue_value *result = test->build(run.graph, run.values, test->settings);
    require_ok(context, segue_graph_status(run.graph));
    for (size_t i = 0; i < segue_weights_count(weights); i++)
        add_parameter(&run, weights, segue_weights_name(weights, i));

    segue_dtype dtype = segue_value_dtype(result);
    run.result_count = count_of(segue_value_shape(result));
    run.pull = allocate(3 * run.result_count, sizeof(double));
    run.above = run.pull + run.result_count;
    run.below = run.above + run.result_count;
    run.result = place(&run, dtype, segue_value_shape(result), NULL);
    segue_graph_output(run.graph, result, run.result);
    if (!test->forward_only && dtype == SEGUE_FLOAT32)
        ask_for_gradients(&run, result);
    run_and_check(&run);

    for (size_t i = 0; i < run.data.count; i++) {
        free(run.data.arrays[i]);
        segue_tensor_destroy(run.gradients[i]);
    }
    free(run.pull);
    segue_tensor_destroy(run.result);
    segue_graph_destroy(run.graph);
    segue_weights_destroy(weights);
}

segue_value *through_product(segue_graph *graph, segue_value *x)
{
    const segue_shape shape = segue_value_shape(x);
    const int64_t width = shape.size[shape.rank - 1];
    segue_value *columns = segue_nn_positions(graph, SEGUE_SHAPE(width), NULL);
    segue_value *rows = segue_nn_reshape(graph, columns, SEGUE_SHAPE(width, 1));
    segue_value *ones = segue_nn_compare(graph, rows, SEGUE_EQUAL, columns);
    return segue_nn_linear(graph, x, segue_nn_cast(graph, ones, SEGUE_FLOAT32), NULL);
}
