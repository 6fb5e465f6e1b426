#include "harness.h"
#include "layers.h"

#include <math.h>
#include <stdio.h>

typedef struct linear_case {
    int64_t rows, in, out;
    segue_activation activation;
    bool transposed, bare, unaligned;
} linear_case;

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    const linear_case *test = settings;
    return segue_nn_linear(graph, inputs[0], inputs[1],
                           &(segue_linear_params){test->bare ? NULL : inputs[2], test->activation,
                                                  test->bare ? NULL : inputs[3], test->transposed});
}

static void reference(const test_data *data, double *result)
{
    const linear_case *test = data->settings;
    apply_linear(&(reference_linear){test->rows, test->in, test->out, data->arrays[1],
                                     test->bare ? NULL : data->arrays[2],
                                     test->bare ? NULL : data->arrays[3], test->transposed,
                                     test->activation},
                 data->arrays[0], result);
}

static void check(segue_context *context, segue_precision precision, linear_case test)
{
    char name[100];
    snprintf(name, sizeof name, "%d x %d x %d, activation %d%s", (int)test.rows, (int)test.in,
             (int)test.out, test.activation, test.transposed ? ", transposed" : "");
    check_case(context, &(test_case){
                            name,
                            INPUTS({.shape = SEGUE_SHAPE(test.rows, test.in)},
                                   {test.transposed ? SEGUE_SHAPE(test.out, test.in)
                                                    : SEGUE_SHAPE(test.in, test.out),
                                    .deviation = 1 / sqrt(1 + (double)test.in)},
                                   {.shape = SEGUE_SHAPE(test.out)},
                                   {.shape = SEGUE_SHAPE(test.rows, test.out)}),
                            build,
                            reference,
                            &test,
                            precision,
                            .unaligned = test.unaligned,
                            .seed = (uint64_t)test.rows,
                        });
}

PRECISION_TEST(linear, activations_and_layouts)
{
    for (segue_activation activation = SEGUE_IDENTITY; activation <= SEGUE_TANH; activation++)
        check(context, precision, (linear_case){5, 7, 6, activation, .transposed = activation % 2});
    check(context, precision, (linear_case){9, 16, 8, .bare = true});
    check(context, precision, (linear_case){9, 16, 8, SEGUE_GELU, .unaligned = true});
}

PRECISION_TEST(linear, awkward_and_empty_sizes)
{
    static const int64_t sizes[][3] = {{1, 1, 1}, {0, 3, 5},     {3, 0, 5},
                                       {3, 5, 0}, {129, 33, 65}, {64, 128, 132}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check(context, precision,
              (linear_case){sizes[i][0], sizes[i][1], sizes[i][2], .activation = SEGUE_SILU});
}

static void check_deep(segue_context *context, segue_precision precision)
{
    check(context, precision, (linear_case){3, 4099, 5, .activation = SEGUE_TANH});
    check(context, precision, (linear_case){5001, 3, 7, .activation = SEGUE_GELU});
}

/* With many units, a product of few tiles is split along its depth. */
LIMITED_DEVICE_TEST(linear, deep_products, MANY_UNITS)
{
    check_deep(context, SEGUE_FP32);
}

LIMITED_DEVICE_TEST(mixed, linear_deep_products, MANY_UNITS)
{
    check_deep(context, SEGUE_MIXED);
}

static void check_random(segue_context *context, segue_precision precision, int count,
                         int64_t largest)
{
    uint64_t random = 1;
    for (int i = 0; i < count; i++) {
        linear_case test = {.rows = random_between(&random, 1, largest)};
        int64_t unit = i % 2 ? 8 : 1;
        test.in = random_between(&random, 1, largest / unit) * unit;
        test.out = random_between(&random, 1, largest / unit) * unit;
        test.activation = (segue_activation)random_between(&random, SEGUE_GELU, SEGUE_TANH);
        test.transposed = random_between(&random, 0, 1);
        check(context, precision, test);
    }
}

PRECISION_TEST(linear, random_sizes)
{
    check_random(context, precision, 6, 40);
}

LIMITED_DEVICE_TEST(slow_linear, larger_random_sizes, MANY_UNITS)
{
    check_random(context, SEGUE_FP32, 8, 300);
    check_random(context, SEGUE_MIXED, 8, 300);
    check(context, SEGUE_FP32, (linear_case){70001, 2, 3, .activation = SEGUE_TANH});
}

LIMITED_DEVICE_TEST(slow_linear, at_the_floor, FLOOR_LIMITS)
{
    check(context, SEGUE_FP32, (linear_case){600, 33, 65, .activation = SEGUE_GELU});
    check(context, SEGUE_FP32, (linear_case){70, 64, 72, .transposed = true});
}

DEVICE_TEST(checked, linear)
{
    check(context, SEGUE_FP32, (linear_case){5, 7, 6, .activation = SEGUE_GELU});
}
