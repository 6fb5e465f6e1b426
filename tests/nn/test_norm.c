#include "harness.h"
#include "layers.h"

#include <stdio.h>

typedef struct norm_case {
    int64_t rows, width;
    bool rms, no_scale, no_shift, unaligned, fixed_x;
    double mean, tolerance;
} norm_case;

static const float EPSILON = 0.01F;

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    const norm_case *test = settings;
    return segue_nn_norm(graph, inputs[0],
                         &(segue_norm_params){test->no_scale ? NULL : inputs[1],
                                              test->no_shift ? NULL : inputs[2], EPSILON,
                                              test->rms});
}

static void reference(const test_data *data, double *result)
{
    const norm_case *test = data->settings;
    apply_norm(&(reference_norm){test->rows, test->width, test->no_scale ? NULL : data->arrays[1],
                                 test->no_shift ? NULL : data->arrays[2], EPSILON, test->rms},
               data->arrays[0], result);
}

static void check(segue_context *context, norm_case test)
{
    char name[64];
    snprintf(name, sizeof name, "%d rows of %d%s", (int)test.rows, (int)test.width,
             test.rms ? ", RMS" : "");
    check_case(context,
               &(test_case){
                   name,
                   INPUTS({SEGUE_SHAPE(test.rows, test.width), .mean = 0.5 + test.mean,
                           .is_constant = test.fixed_x},
                          {SEGUE_SHAPE(test.width), .mean = 1}, {.shape = SEGUE_SHAPE(test.width)}),
                   build,
                   reference,
                   &test,
                   .unaligned = test.unaligned,
                   .tolerance = test.tolerance,
               });
}

DEVICE_TEST(norm, options)
{
    for (int bits = 0; bits < 16; bits++)
        check(context, (norm_case){3, 7, bits & 1, bits & 2, bits & 4, .fixed_x = bits & 8});
    check(context, (norm_case){3, 8, .unaligned = true});
}

DEVICE_TEST(norm, sizes)
{
    static const int64_t sizes[][2] = {{0, 4}, {4, 0}, {2, 1}, {3001, 6}, {37, 768}, {9, 4103}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check(context, (norm_case){sizes[i][0], .width = sizes[i][1]});
}

/* The mean of the squares, less the square of the mean, would be out by a tenth. */
DEVICE_TEST(norm, a_large_mean)
{
    check(context, (norm_case){5, 768, .mean = 1000, .tolerance = 2e-3});
}

static void check_random(segue_context *context, int count)
{
    uint64_t random = 2;
    for (int i = 0; i < count; i++) {
        int64_t width = random_between(&random, 2, 8 << i);
        check(context,
              (norm_case){random_between(&random, 1, 60000 / width + 2), width, .rms = i % 3 == 0});
    }
}

LIMITED_DEVICE_TEST(slow_norm, random_sizes, MANY_UNITS)
{
    check_random(context, 12);
    check(context, (norm_case){2, .width = SEGUE_NN_MAX_NORM_WIDTH, .tolerance = 2e-4});
}

LIMITED_DEVICE_TEST(slow_norm, many_rows_on_one_unit, .compute_units = 1)
{
    check(context, (norm_case){600000, 3, .tolerance = 1e-3});
}

LIMITED_DEVICE_TEST(slow_norm, at_the_floor, FLOOR_LIMITS)
{
    check(context, (norm_case){70, .width = 30});
    check(context, (norm_case){11, .width = 2052});
}

DEVICE_TEST(checked, norm)
{
    check(context, (norm_case){5, .width = 13});
}
