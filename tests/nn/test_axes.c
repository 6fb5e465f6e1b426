/* Reducing, slicing and joining along an axis. */
#include "harness.h"

#include <math.h>
#include <segue/nn.h>
#include <stdlib.h>

typedef struct along {
    int axis;
    segue_reduction reduction;
    int64_t first, count;
} along;

typedef struct split {
    size_t outer, length, inner;
} split;

static split split_at(segue_shape shape, int axis)
{
    if (axis == SEGUE_ALL_AXES)
        return (split){1, count_of(shape), 1};
    axis = (axis + shape.rank) % shape.rank;
    split parts = {1, shape.size[axis], 1};
    for (int other = 0; other < shape.rank; other++) {
        parts.outer *= other < axis ? shape.size[other] : 1;
        parts.inner *= other > axis ? shape.size[other] : 1;
    }
    return parts;
}

static segue_value *build_reduce(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const along *how = settings;
    return segue_nn_reduce(graph, x[0], how->reduction, how->axis);
}

static void reference_reduce(const test_data *data, double *y)
{
    const along *how = data->settings;
    split x = split_at(data->shapes[0], how->axis);
    for (size_t i = 0; i < x.outer * x.inner; i++) {
        const double *first = data->arrays[0] + i / x.inner * x.length * x.inner + i % x.inner;
        long double sum = 0;
        double largest = -INFINITY;
        for (size_t step = 0; step < x.length; step++) {
            sum += first[step * x.inner];
            largest = fmax(largest, first[step * x.inner]);
        }
        y[i] = how->reduction == SEGUE_MAX
                   ? largest
                   : (double)(how->reduction == SEGUE_MEAN && x.length ? sum / x.length : sum);
    }
}

static void check_reduce(segue_context *context, segue_shape shape, int axis, uint64_t seed)
{
    for (segue_reduction reduction = SEGUE_SUM; reduction <= SEGUE_MAX; reduction++)
        check_case(context, &(test_case){"reduce", INPUTS({shape, .mean = seed % 2 ? -5 : 1}),
                                         .build = build_reduce, .reference = reference_reduce,
                                         .settings = &(along){axis, .reduction = reduction},
                                         .unaligned = seed % 3 == 2, .seed = seed});
}

DEVICE_TEST(axes, reduce)
{
    check_reduce(context, (segue_shape){0}, SEGUE_ALL_AXES, 0);
    check_reduce(context, SEGUE_SHAPE(3, 7001), SEGUE_ALL_AXES, 1);
    check_reduce(context, SEGUE_SHAPE(2, 16388), -1, 3);
    check_reduce(context, SEGUE_SHAPE(66001, 2), 1, 1);
    check_reduce(context, SEGUE_SHAPE(2, 601, 36), 1, 4);
    check_reduce(context, SEGUE_SHAPE(4100, 3), 0, 5);
    check_reduce(context, SEGUE_SHAPE(3, 0, 2), 1, 6);
    check_reduce(context, SEGUE_SHAPE(3, 0, 2), 2, 7);
}

DEVICE_TEST(slow_axes, reduce_a_long_axis)
{
    for (int i = 0; i < 2; i++)
        check_case(context,
                   &(test_case){"reduce", INPUTS({.shape = SEGUE_SHAPE(10000019)}),
                                .build = build_reduce, .reference = reference_reduce,
                                .settings = &(along){.reduction = i ? SEGUE_MAX : SEGUE_SUM},
                                .forward_only = i});
}

DEVICE_TEST(axes, the_first_maximum_gets_the_gradient)
{
    enum { ROWS = 4, WIDTH = 20000 };
    const size_t first[ROWS] = {0, 4999, 17, 0}, second[ROWS] = {1, 19999, 18000, 0};
    const float largest[ROWS] = {0, 3, NAN, -INFINITY};
    float *x = calloc(ROWS * WIDTH, sizeof *x);
    cr_assert(x);
    for (size_t i = 0; i < ROWS * WIDTH; i++) {
        size_t row = i / WIDTH, column = i % WIDTH;
        x[i] = column == first[row] || column == second[row] || row == 3 ? largest[row] : -1;
    }
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_shape shape = SEGUE_SHAPE(ROWS, WIDTH);
    segue_value *input = segue_graph_input(graph, make_tensor(context, SEGUE_FLOAT32, shape, x));
    segue_value *maxima = segue_nn_reduce(graph, input, SEGUE_MAX, -1);
    segue_tensor *result = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS), NULL);
    segue_tensor *gradient = make_tensor(context, SEGUE_FLOAT32, shape, NULL);
    segue_graph_output(graph, maxima, result);
    segue_graph_differentiate(graph, maxima, NULL);
    segue_graph_output_gradient(graph, input, gradient);
    require_ok(context, segue_graph_run(graph));
    float *found = read_floats(context, result), *shares = read_floats(context, gradient);
    for (size_t row = 0; row < ROWS; row++)
        cr_expect(isnan(largest[row]) ? isnan(found[row]) : found[row] == largest[row]);
    for (size_t i = 0; i < ROWS * WIDTH; i++)
        cr_assert_eq(shares[i], i % WIDTH == first[i / WIDTH], "element %zu", i);
    free(x);
    free(found);
    free(shares);
    segue_graph_destroy(graph);
}

/* A slice of the two inputs, joined with the first again so that it has two shares. */
static segue_value *build_splice(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const along *how = settings;
    segue_value *joined =
        segue_nn_join(graph, segue_nn_join(graph, x[0], x[1], how->axis), x[0], how->axis);
    return segue_nn_slice(graph, joined, how->axis, how->first, how->count);
}

static void reference_splice(const test_data *data, double *y)
{
    const along *how = data->settings;
    split a = split_at(data->shapes[0], how->axis), b = split_at(data->shapes[1], how->axis);
    for (size_t outer = 0; outer < a.outer; outer++)
        for (int64_t step = 0; step < how->count; step++)
            for (size_t inner = 0; inner < a.inner; inner++) {
                size_t at = (how->first + step) % (a.length + b.length);
                *y++ = at < a.length
                           ? data->arrays[0][(outer * a.length + at) * a.inner + inner]
                           : data->arrays[1][(outer * b.length + at - a.length) * a.inner + inner];
            }
}

static void check_random_shapes(segue_context *context, uint64_t count)
{
    int32_t integers[9 * 9 * 9];
    for (int i = 0; i < 9 * 9 * 9; i++)
        integers[i] = i % 2 ? -i : i; /* as floats, NaN and subnormals */
    for (uint64_t seed = 0; seed < count; seed++) {
        uint64_t random = seed;
        segue_shape a = {.rank = (int)random_between(&random, 1, 3)};
        for (int axis = 0; axis < a.rank; axis++)
            a.size[axis] = random_between(&random, 1, 9);
        segue_shape b = a;
        int axis = (int)random_between(&random, 0, a.rank - 1);
        b.size[axis] = random_between(&random, 0, 8);
        int64_t total = 2 * a.size[axis] + b.size[axis];
        along how = {axis - (seed % 2 ? a.rank : 0),
                     .first = random_between(&random, 0, total / 2)};
        how.count = seed % 10 ? random_between(&random, 1, total - how.first) : 0;
        bool whole = seed % 4 == 3;
        check_case(context,
                   &(test_case){"splice",
                                INPUTS({a, .integers = whole ? integers : NULL},
                                       {b, .integers = whole ? integers + 1 : NULL}),
                                .build = build_splice, .reference = reference_splice,
                                .settings = &how, .unaligned = seed % 5 == 2, .seed = seed});
        if (seed % 3 == 0)
            check_reduce(context, a, how.axis, seed / 3);
    }
}

DEVICE_TEST(axes, random_shapes)
{
    check_random_shapes(context, 60);
}

LIMITED_DEVICE_TEST(checked, axes, FLOOR_LIMITS)
{
    check_reduce(context, SEGUE_SHAPE(2, 517), 1, 1);
    check_reduce(context, SEGUE_SHAPE(530, 21), 0, 2);
    check_random_shapes(context, 4);
}
