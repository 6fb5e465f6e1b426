#include "harness.h"

#include <math.h>
#include <segue/nn.h>
#include <stdlib.h>

enum { SOFTMAX, LOG_SOFTMAX, CROSS_ENTROPY };

static segue_value *build(segue_graph *graph, segue_value *const *x, const void *settings)
{
    int operation = *(const int *)settings;
    return operation == SOFTMAX       ? segue_nn_softmax(graph, x[0])
           : operation == LOG_SOFTMAX ? segue_nn_log_softmax(graph, x[0])
                                      : segue_nn_cross_entropy(graph, x[0], x[1]);
}

static void reference(const test_data *data, double *y)
{
    const int operation = *(const int *)data->settings;
    const size_t width = data->shapes[0].size[1];
    for (int64_t row = 0; row < data->shapes[0].size[0]; row++) {
        const double *x = data->arrays[0] + row * width;
        double largest = -1e300, target = data->arrays[1][row];
        long double total = 0;
        for (size_t i = 0; i < width; i++)
            largest = fmax(largest, x[i]);
        for (size_t i = 0; i < width; i++)
            total += exp(x[i] - largest);
        double log_total = total > 0 ? (double)logl(total) : 0;
        if (operation == CROSS_ENTROPY)
            y[row] = target < 0 ? 0 : log_total - (x[(size_t)target] - largest);
        for (size_t i = 0; operation != CROSS_ENTROPY && i < width; i++) {
            double log_share = x[i] - largest - log_total;
            y[row * width + i] = operation == SOFTMAX ? exp(log_share) : log_share;
        }
    }
}

/* With `rules_out`, a third of the entries are -inf, and all of the last row's. */
static void check_rows(segue_context *context, int64_t rows, int64_t width, bool rules_out,
                       segue_precision precision)
{
    uint64_t random = rows * width;
    float *x = calloc(rows * width + 1, sizeof *x);
    int32_t *targets = calloc(rows + 1, sizeof *targets);
    cr_assert(x && targets);
    for (int64_t i = 0; i < rows * width; i++) {
        bool is_out = rules_out && (i / width == rows - 1 || random_between(&random, 0, 2) == 0);
        x[i] = is_out ? -INFINITY
                      : (float)(3 * random_normal(&random) + 200 * (double)(i / width % 3 - 1));
    }
    for (int64_t row = 0; row < rows; row++)
        targets[row] = row % 4 == 2 ? -100 : (int32_t)random_between(&random, 0, width - 1);
    for (int operation = SOFTMAX; operation <= CROSS_ENTROPY; operation++)
        check_case(
            context,
            &(test_case){(const char *[]){"softmax", "log_softmax", "cross_entropy"}[operation],
                         INPUTS({SEGUE_SHAPE(rows, width), .values = x},
                                {SEGUE_SHAPE(rows), .integers = targets}),
                         .build = build, .reference = reference, .settings = &operation,
                         .precision = precision, .unaligned = rows == 5, .seed = random});
    free(x);
    free(targets);
}

PRECISION_TEST(softmax, shapes)
{
    const int64_t shapes[][2] = {{0, 3}, {3, 1}, {8, 5}, {301, 10}, {5, 64}, {9, 772}, {3, 9001}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for (int rules_out = 0; rules_out < 2; rules_out++)
            check_rows(context, shapes[i][0], shapes[i][1], rules_out, precision);
}

LIMITED_DEVICE_TEST(checked, softmax, FLOOR_LIMITS)
{
    check_rows(context, 7, 37, true, SEGUE_FP32);
    check_rows(context, 1, 4101, false, SEGUE_FP32);
}

LIMITED_DEVICE_TEST(slow_softmax, a_million_columns, MANY_UNITS)
{
    check_rows(context, 2, 1000003, true, SEGUE_FP32);
}

/* The logits' gradient has two shares, and in mixed precision goes on in float16. */
static segue_value *build_classifier(segue_graph *graph, segue_value *const *x,
                                     const void *settings)
{
    segue_value *logits = segue_nn_linear(graph, x[0], x[2], NULL);
    segue_value *losses = segue_nn_cross_entropy(graph, logits, x[1]);
    segue_value *logs = segue_nn_pick(graph, segue_nn_log_softmax(graph, logits),
                                      segue_nn_reshape(graph, x[1], SEGUE_SHAPE(4, 1)));
    (void)settings;
    return segue_nn_subtract(graph, losses, segue_nn_reduce(graph, logs, SEGUE_SUM, 1));
}

static void reference_classifier(const test_data *data, double *y)
{
    double logits[4 * 11] = {0};
    for (int i = 0; i < 4 * 11; i++)
        for (int j = 0; j < 3; j++)
            logits[i] += data->arrays[0][i / 11 * 3 + j] * data->arrays[2][j * 11 + i % 11];
    reference(&(test_data){&(int){CROSS_ENTROPY}, .arrays = {logits, data->arrays[1]},
                           .shapes = {SEGUE_SHAPE(4, 11)}},
              y);
    for (int row = 0; row < 4; row++)
        y[row] *= 2;
}

PRECISION_TEST(softmax, through_a_linear_layer)
{
    check_case(context, &(test_case){"classifier",
                                     INPUTS({.shape = SEGUE_SHAPE(4, 3)},
                                            {SEGUE_SHAPE(4), .integers = (int32_t[]){10, -1, 0, 4}},
                                            {.shape = SEGUE_SHAPE(3, 11)}),
                                     .build = build_classifier, .reference = reference_classifier,
                                     .precision = precision});
}

DEVICE_TEST(softmax, rows_without_a_target_are_not_read)
{
    check_case(
        context,
        &(test_case){"padding",
                     INPUTS({SEGUE_SHAPE(2, 3), .values = (float[]){NAN, INFINITY, 0, 1, 2, 3}},
                            {SEGUE_SHAPE(2), .integers = (int32_t[]){-1, 1}}),
                     .build = build, .reference = reference, .settings = &(int){CROSS_ENTROPY}});
}
