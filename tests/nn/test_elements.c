/* Functions of one element, and arithmetic that broadcasts. */
#include "harness.h"
#include "layers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* After the activations. */
enum { EXP = SEGUE_TANH + 1, LOG, AFFINE, FUNCTIONS };

static segue_value *build_function(segue_graph *graph, segue_value *const *x, const void *settings)
{
    int function = *(const int *)settings;
    return function == EXP      ? segue_nn_exp(graph, x[0])
           : function == LOG    ? segue_nn_log(graph, x[0])
           : function == AFFINE ? segue_nn_affine(graph, x[0], -1.5F, 0.25F)
                                : segue_nn_activate(graph, x[0], function);
}

static void reference_function(const test_data *data, double *y)
{
    int function = *(const int *)data->settings;
    for (size_t i = 0; i < count_of(data->shapes[0]); i++) {
        double x = data->arrays[0][i];
        y[i] = function == EXP      ? exp(x)
               : function == LOG    ? log(x)
               : function == AFFINE ? -1.5 * x + 0.25
                                    : reference_activation(function, x);
    }
}

DEVICE_TEST(elements, functions)
{
    const segue_shape shapes[] = {{0}, SEGUE_SHAPE(3, 0), SEGUE_SHAPE(7, 5), SEGUE_SHAPE(9, 132)};
    for (int function = 0; function < FUNCTIONS; function++)
        for (int i = 0; i < 4; i++)
            check_case(
                context,
                &(test_case){"function",
                             INPUTS({shapes[i], .mean = function == LOG ? 9 : 0, .deviation = 2}),
                             .build = build_function, .reference = reference_function,
                             .settings = &function, .unaligned = function % 2, .seed = i});
}

static float *apply(segue_context *context, int function, const float *x, int64_t count)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *input =
        segue_graph_input(graph, make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(count), x));
    return read_floats(context, evaluate(context, graph, build_function(graph, &input, &function)));
}

DEVICE_TEST(elements, exp_and_log_hold_their_last_places)
{
    enum { COUNT = 4000, SPECIAL = 9 };
    float x[COUNT] = {0, -0.0F, 1, -1, INFINITY, -INFINITY, NAN, FLT_MAX, 1e-41F};
    for (int function = EXP; function <= LOG; function++) {
        for (int i = SPECIAL; i < COUNT; i++) {
            double power = (i % 2 ? 87 : 0.01) * (2.0 * i / COUNT - 1);
            x[i] = (float)(function == EXP ? power : exp(power));
        }
        float *y = apply(context, function, x, COUNT);
        for (int i = 0; i < COUNT; i++) {
            double expected = function == EXP ? exp((double)x[i]) : log((double)x[i]);
            cr_assert(isnan(expected) ? isnan(y[i])
                                      : y[i] == (float)expected ||
                                            fabs(y[i] - expected) <= 4e-7 * fabs(expected),
                      "%s: %g gives %.9g, not %.9g", device_id(context), x[i], y[i], expected);
        }
        free(y);
    }
}

/* With SAME_TWICE, the first input is both operands. */
enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, SAME_TWICE };

static segue_value *build_arithmetic(segue_graph *graph, segue_value *const *x,
                                     const void *settings)
{
    segue_value *(*const calls[])(segue_graph *, segue_value *, segue_value *) = {
        segue_nn_add, segue_nn_subtract, segue_nn_multiply, segue_nn_divide};
    int operation = *(const int *)settings;
    return calls[operation % SAME_TWICE](graph, x[0], x[operation < SAME_TWICE]);
}

static void reference_arithmetic(const test_data *data, double *y)
{
    int operation = *(const int *)data->settings, second = operation < SAME_TWICE;
    segue_shape shape = broadcast_shape(data->shapes, 1 + second);
    for (size_t i = 0; i < count_of(shape); i++) {
        double a = data->arrays[0][broadcast_index(shape, data->shapes[0], i)];
        double b = data->arrays[second][broadcast_index(shape, data->shapes[second], i)];
        y[i] = (double[]){a + b, a - b, a * b, a / b}[operation % SAME_TWICE];
    }
}

static void check_arithmetic(segue_context *context, int operation, segue_shape a, segue_shape b,
                             uint64_t seed)
{
    check_case(context,
               &(test_case){"arithmetic",
                            INPUTS({a, .mean = operation < SAME_TWICE ? 0 : 8}, {b, .mean = 8}),
                            .build = build_arithmetic, .reference = reference_arithmetic,
                            .settings = &operation, .unaligned = seed % 3 == 1, .seed = seed});
}

DEVICE_TEST(elements, arithmetic)
{
    const segue_shape pairs[][2] = {
        {SEGUE_SHAPE(5, 12), SEGUE_SHAPE(5, 12)},
        {SEGUE_SHAPE(300, 40), SEGUE_SHAPE(40)},
        {SEGUE_SHAPE(37, 1), SEGUE_SHAPE(1, 21)},
        {{0}, SEGUE_SHAPE(1031)},
        {{0}, {0}},
        {SEGUE_SHAPE(2, 1, 4, 1, 3, 1), SEGUE_SHAPE(1, 3, 1, 2, 1, 5)},
        {SEGUE_SHAPE(0, 3), SEGUE_SHAPE(1, 3)},
    };
    for (int operation = ADD; operation <= DIVIDE; operation++) {
        for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
            check_arithmetic(context, operation, pairs[i][0], pairs[i][1], i);
        check_arithmetic(context, SAME_TWICE + operation, pairs[0][0], pairs[0][1], 0);
    }
}

DEVICE_TEST(elements, random_broadcasts)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        uint64_t random = seed;
        segue_shape shapes[2] = {{.rank = (int)random_between(&random, 0, SEGUE_MAX_RANK)},
                                 {.rank = (int)random_between(&random, 0, SEGUE_MAX_RANK)}};
        for (int back = 0; back < SEGUE_MAX_RANK; back++) {
            int64_t size = random_between(&random, 1, 4);
            for (segue_shape *shape = shapes; shape < shapes + 2; shape++)
                if (back < shape->rank)
                    shape->size[shape->rank - 1 - back] = random_between(&random, 0, 2) ? size : 1;
        }
        check_arithmetic(context, (int)(seed % SAME_TWICE), shapes[0], shapes[1], seed);
    }
}

LIMITED_DEVICE_TEST(checked, elements, FLOOR_LIMITS)
{
    check_arithmetic(context, DIVIDE, SEGUE_SHAPE(3, 1, 5), SEGUE_SHAPE(2, 1), 1);
    check_arithmetic(context, SUBTRACT, SEGUE_SHAPE(3, 8), SEGUE_SHAPE(8), 0);
}
