#include "harness.h"
#include "src/nn/graph.h"
#include "src/nn/weights.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS = 40001 };

static void draw_parameter(segue_context *context, uint64_t seed, const char *earlier,
                           const char *name, float *values)
{
    segue_weights *weights = make_weights(context, seed);
    segue_graph *graph = make_graph(context, (segue_graph_params){.weights = weights});
    segue_graph_parameter(graph, earlier, SEGUE_SHAPE(7), (segue_initial){0, 1});
    segue_graph_parameter(graph, name, SEGUE_SHAPE(DRAWS), (segue_initial){3, 2});
    require_ok(context, segue_weights_read(weights, name, values, DRAWS * sizeof *values));
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
}

static double correlation(const float *a, const float *b)
{
    double sum = 0;
    for (int i = 0; i < DRAWS - 1; i++)
        sum += (a[i] - 3) * (b[i] - 3) / 4.0 / DRAWS;
    return sum;
}

DEVICE_TEST(weights, first_values_are_normal_and_depend_on_seed_and_name)
{
    static float values[DRAWS], other[DRAWS];
    draw_parameter(context, 1, "a", "b", values);
    double mean = 0, within = 0;
    for (int i = 0; i < DRAWS; i++) {
        mean += values[i] / (double)DRAWS;
        within += (fabsf(values[i] - 3) < 2) / (double)DRAWS;
    }
    cr_expect(fabs(mean - 3) < 0.04 && fabs(within - erf(M_SQRT1_2)) < 0.01, "%g, %g", mean,
              within);
    cr_expect(fabs(correlation(values, values) - 1) < 0.03 &&
              fabs(correlation(values, values + 1)) < 0.02);

    segue_context *small =
        open_sibling(context, (segue_context_params){.limits = {SMALL_BINDINGS}});
    draw_parameter(small, 1, "c", "b", other);
    segue_context_destroy(small);
    cr_expect_arr_eq(values, other, sizeof values);
    draw_parameter(context, 2, "a", "b", other);
    cr_expect_lt(fabs(correlation(values, other)), 0.02);
    draw_parameter(context, 1, "a", "c", other);
    cr_expect_lt(fabs(correlation(values, other)), 0.02);
}

static segue_shape shape_number(int index)
{
    return index == 100 ? SEGUE_SHAPE(300, 100)
           : index % 2  ? SEGUE_SHAPE(index % 7, 33)
                        : SEGUE_SHAPE(index % 50);
}

/* One parameter is larger than a binding, and some are empty. */
LIMITED_DEVICE_TEST(weights, many_share_a_few_chunks, SMALL_BINDINGS)
{
    enum { COUNT = 300 };
    static float source[COUNT + 30000], got[30000];
    for (size_t i = 0; i < sizeof source / sizeof *source; i++)
        source[i] = (float)i;
    segue_weights *weights = make_weights(context, 1);
    char name[16];
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "p%d", i);
        require_ok(context, segue_weights_write(weights, name, shape_number(i), source + i));
    }
    cr_expect_leq(weights->chunk_count, 4);
    cr_expect(segue_weights_count(weights) == COUNT && !segue_weights_name(weights, COUNT));
    for (int i = 0; i < COUNT; i++) {
        segue_shape shape;
        snprintf(name, sizeof name, "p%d", i);
        cr_assert(segue_weights_find(weights, name, &shape) &&
                  count_of(shape) == count_of(shape_number(i)));
        cr_expect_str_eq(segue_weights_name(weights, (size_t)i), name);
        require_ok(context, segue_weights_read(weights, name, got, count_of(shape) * sizeof *got));
        cr_expect_arr_eq(got, source + i, count_of(shape) * sizeof *got);
    }
    cr_expect(!segue_weights_find(weights, "p", NULL));
    segue_weights_destroy(weights);
}

static void expect_gradient(segue_weights *weights, const char *name, float expected)
{
    segue_span span;
    float got[8];
    segue_work work = segue_work_begin(weights->context);
    work.status =
        segue_weights_span(weights, segue_weights_index(weights, name), NN_GRADIENTS, &span);
    segue_work_read(&work, got, segue_span_slice(span, 0, sizeof got));
    require_ok(weights->context, segue_work_end(&work));
    for (int i = 0; i < 8; i++)
        cr_expect_eq(got[i], expected, "%s: %s[%d] has gradient %g", device_id(weights->context),
                     name, i, got[i]);
}

/* y = x · weight + bias, where x is 3 rows of ones. */
PRECISION_TEST(weights, graphs_see_writes_and_leave_gradients)
{
    segue_weights *weights = make_weights(context, 1);
    float values[64] = {0};
    require_ok(context, segue_weights_write(weights, "x", SEGUE_SHAPE(3, 8), (float[24]){0}));
    require_ok(context, segue_weights_freeze(weights, "x", true));
    segue_graph *graph =
        make_graph(context, (segue_graph_params){weights, precision, .loss_scale = 8});
    segue_value *x = segue_graph_parameter(graph, "x", SEGUE_SHAPE(3, 8), (segue_initial){0});
    segue_value *weight =
        segue_graph_parameter(graph, "weight", SEGUE_SHAPE(8, 8), (segue_initial){0, 1});
    segue_value *bias = segue_graph_parameter(graph, "bias", SEGUE_SHAPE(8), (segue_initial){5, 0});
    cr_expect_eq(segue_graph_parameter(graph, "bias", SEGUE_SHAPE(8), (segue_initial){0}), bias);
    segue_graph_parameter(graph, "unused", SEGUE_SHAPE(8), (segue_initial){0});
    segue_value *y = segue_nn_linear(graph, x, weight, &(segue_linear_params){.bias = bias});
    segue_tensor *output = normal_tensor(context, SEGUE_SHAPE(3, 8), 1);
    segue_graph_output(graph, y, output);
    segue_graph_differentiate(graph, y, NULL);
    float scale = segue_graph_precision(graph) == SEGUE_MIXED ? 8 : 1;
    for (int turn = 0; turn < 3; turn++) {
        require_ok(context, segue_graph_run(graph));
        float *got = read_floats(context, output);
        cr_expect_eq(got[23], 5 + 8 * turn * turn);
        free(got);
        expect_gradient(weights, "weight", 3 * scale * (float)turn);
        expect_gradient(weights, "bias", 3 * scale);
        for (int i = 0; i < 64; i++)
            values[i]++;
        require_ok(context, segue_weights_write(weights, "x", SEGUE_SHAPE(3, 8), values));
        require_ok(context, segue_weights_write(weights, "weight", SEGUE_SHAPE(8, 8), values));
    }
    for (size_t i = 0; i < 5; i++)
        cr_expect_eq(segue_graph_trains(graph, i), i == 1 || i == 2);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
}

DEVICE_TEST(weights, bad_arguments)
{
    segue_weights *weights = make_weights(context, 1);
    float values[2] = {0};
    require_ok(context, segue_weights_write(weights, "a", SEGUE_SHAPE(2), values));
    expect_failure(context, segue_weights_write(weights, "a", SEGUE_SHAPE(1, 2), values),
                   SEGUE_BAD_ARGUMENT, "a has shape [2], not [1, 2]");
    expect_failure(context, segue_weights_write(weights, "", SEGUE_SHAPE(2), values),
                   SEGUE_BAD_ARGUMENT, "needs a name");
    expect_failure(context, segue_weights_write(weights, "b", SEGUE_SHAPE(2), NULL),
                   SEGUE_BAD_ARGUMENT, "values is NULL");
    expect_failure(context, segue_weights_write(weights, "b", SEGUE_SHAPE(-2), values),
                   SEGUE_BAD_ARGUMENT, "shape [-2]");
    expect_failure(context,
                   segue_weights_write(weights, "b", SEGUE_SHAPE(INT64_C(1) << 40), values),
                   SEGUE_PAST_LIMIT, "the limit");
    expect_failure(context, segue_weights_read(weights, "b", values, 8), SEGUE_BAD_ARGUMENT,
                   "no parameter b");
    expect_failure(context, segue_weights_read(weights, "a", values, 4), SEGUE_BAD_ARGUMENT,
                   "bytes is 4");
    expect_failure(context, segue_weights_freeze(weights, "b", true), SEGUE_BAD_ARGUMENT,
                   "begins with \"b\"");
    cr_expect_eq(segue_weights_count(weights), 1);
    segue_weights_destroy(weights);
}
