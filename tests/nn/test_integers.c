/* Operations that take or give int32, and constants. */
#include "../allocate.h"
#include "harness.h"
#include "layers.h"

#include <float.h>
#include <math.h>

enum { ADD, SUBTRACT, MULTIPLY, LESS, LESS_OR_EQUAL, EQUAL, OPERATIONS };

/* As floats, these would be zeros, subnormals, infinities and NaN of each kind, or too long. */
static const int32_t AWKWARD[] = {
    0,          1,          -1,        2,         -2,    16777216,  16777217,  0x7f800000,
    0x7f800001, 0x7fc00000, -0x800000, -0x7fffff, 46341, INT32_MAX, INT32_MIN, -INT32_MAX};
enum { COUNT = sizeof AWKWARD / sizeof *AWKWARD };

static const float ODD[COUNT] = {0,
                                 -0.0F,
                                 1,
                                 -1,
                                 0.99999994F,
                                 -2.75F,
                                 NAN,
                                 -NAN,
                                 INFINITY,
                                 -INFINITY,
                                 FLT_MAX,
                                 0x1p31F,
                                 -0x1p31F,
                                 0x1.fffffep30F,
                                 -0x1.000002p31F,
                                 0x1.000002p24F};

static const double EXACT = 1e-12;

static segue_value *build_pair(segue_graph *graph, segue_value *const *x, const void *settings)
{
    int operation = *(const int *)settings;
    return operation == ADD        ? segue_nn_add(graph, x[0], x[1])
           : operation == SUBTRACT ? segue_nn_subtract(graph, x[0], x[1])
           : operation == MULTIPLY ? segue_nn_multiply(graph, x[0], x[1])
                                   : segue_nn_compare(graph, x[0], operation - LESS, x[1]);
}

static double wrapped(int64_t whole)
{
    return (int32_t)(uint32_t)whole;
}

static void reference_pair(const test_data *data, double *y)
{
    int operation = *(const int *)data->settings;
    segue_shape shape = broadcast_shape(data->shapes, 2);
    for (size_t i = 0; i < count_of(shape); i++) {
        double a = data->arrays[0][broadcast_index(shape, data->shapes[0], i)];
        double b = data->arrays[1][broadcast_index(shape, data->shapes[1], i)];
        y[i] = operation == ADD        ? wrapped((int64_t)a + (int64_t)b)
               : operation == SUBTRACT ? wrapped((int64_t)a - (int64_t)b)
               : operation == MULTIPLY ? wrapped((int64_t)a * (int64_t)b)
                                       : (bool[]){a < b, a <= b, a == b}[operation - LESS];
    }
}

static void check_pair(segue_context *context, int operation, test_input a, test_input b)
{
    const char *const names[] = {"add", "subtract", "multiply", "less", "less or equal", "equal"};
    check_case(context, &(test_case){names[operation], INPUTS(a, b), .build = build_pair,
                                     .reference = reference_pair, .settings = &operation,
                                     .unaligned = operation % 2, .tolerance = EXACT});
}

static void check_all_pairs(segue_context *context)
{
    const segue_shape shapes[][2] = {{SEGUE_SHAPE(COUNT, 1), SEGUE_SHAPE(COUNT)},
                                     {SEGUE_SHAPE(COUNT - 1), SEGUE_SHAPE(COUNT - 1, 1)},
                                     {SEGUE_SHAPE(COUNT), SEGUE_SHAPE(COUNT)},
                                     {{0}, SEGUE_SHAPE(3, 5)},
                                     {SEGUE_SHAPE(0, 1), SEGUE_SHAPE(3)}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for (int operation = ADD; operation < OPERATIONS; operation++) {
            check_pair(context, operation, (test_input){shapes[i][0], .integers = AWKWARD},
                       (test_input){shapes[i][1], .integers = AWKWARD});
            if (operation >= LESS)
                check_pair(context, operation, (test_input){shapes[i][0], .values = ODD},
                           (test_input){shapes[i][1], .values = ODD});
        }
}

LIMITED_DEVICE_TEST(checked, integer_arithmetic_and_comparisons, FLOOR_LIMITS)
{
    check_all_pairs(context);
}

static segue_value *build_where(segue_graph *graph, segue_value *const *x, const void *settings)
{
    (void)settings;
    return segue_nn_where(graph, x[0], x[1], x[2]);
}

static void reference_where(const test_data *data, double *y)
{
    segue_shape shape = broadcast_shape(data->shapes, 3);
    for (size_t i = 0; i < count_of(shape); i++) {
        int side = data->arrays[0][broadcast_index(shape, data->shapes[0], i)] != 0 ? 1 : 2;
        y[i] = data->arrays[side][broadcast_index(shape, data->shapes[side], i)];
    }
}

static void check_where(segue_context *context, test_input condition, test_input a, test_input b)
{
    check_case(context,
               &(test_case){"where", INPUTS(condition, a, b), .build = build_where,
                            .reference = reference_where, .unaligned = condition.shape.rank % 2,
                            .tolerance = a.integers ? EXACT : 0});
}

DEVICE_TEST(integers, where_with_random_broadcasts)
{
    enum { MOST = 4 * 4 * 4 * 4 };
    for (uint64_t seed = 0; seed < 30; seed++) {
        uint64_t random = seed;
        test_input inputs[3] = {0};
        int32_t words[3][MOST];
        const int64_t sizes[] = {random_between(&random, 1, 4), 4, 3, 2};
        for (int side = 0; side < 3; side++) {
            segue_shape *shape = &inputs[side].shape;
            shape->rank = (int)random_between(&random, 0, 4);
            for (int back = 0; back < shape->rank; back++)
                shape->size[shape->rank - 1 - back] = random_chance(&random, 0.7) ? sizes[back] : 1;
            for (int i = 0; i < MOST; i++)
                words[side][i] = random_chance(&random, 0.4)
                                     ? 0
                                     : AWKWARD[random_between(&random, 0, COUNT - 1)];
            inputs[side].integers = side == 0 || seed % 3 == 0 ? words[side] : NULL;
        }
        check_where(context, inputs[0], inputs[1], inputs[2]);
    }
}

LIMITED_DEVICE_TEST(checked, where_passes_over_nan, FLOOR_LIMITS)
{
    const segue_shape shape = SEGUE_SHAPE(2, 2);
    check_where(context, (test_input){shape, .integers = (int32_t[]){INT32_MIN, 0, 0, 1}},
                (test_input){shape, .values = (float[]){1, NAN, INFINITY, 4}},
                (test_input){shape, .values = (float[]){NAN, 2, 3, NAN}});
}

static segue_value *build_same_twice(segue_graph *graph, segue_value *const *x,
                                     const void *settings)
{
    (void)settings;
    segue_value *is_small = segue_nn_compare(graph, x[0], SEGUE_LESS, segue_nn_number(graph, 0.5F));
    segue_value *either = segue_nn_where(graph, is_small, x[0], x[0]);
    segue_value *step =
        segue_nn_cast(graph, segue_nn_cast(graph, x[0], SEGUE_INT32), SEGUE_FLOAT32);
    return segue_nn_where(graph, is_small, segue_nn_multiply(graph, either, x[0]),
                          segue_nn_add(graph, step, x[0]));
}

static void reference_same_twice(const test_data *data, double *y)
{
    for (size_t i = 0; i < count_of(data->shapes[0]); i++) {
        double x = data->arrays[0][i];
        y[i] = x < 0.5 ? x * x : trunc(x) + x;
    }
}

PRECISION_TEST(integers, gradients_pass_through_where_but_not_through_casts)
{
    check_case(context, &(test_case){"piecewise", INPUTS({SEGUE_SHAPE(5, 7), .deviation = 2}),
                                     .build = build_same_twice, .reference = reference_same_twice,
                                     .precision = precision});
}

static segue_value *build_cast(segue_graph *graph, segue_value *const *x, const void *settings)
{
    return segue_nn_cast(graph, x[0], *(const segue_dtype *)settings);
}

static void reference_cast(const test_data *data, double *y)
{
    for (size_t i = 0; i < COUNT; i++) {
        double x = data->arrays[0][i];
        y[i] = *(const segue_dtype *)data->settings == SEGUE_FLOAT32 ? (float)x
               : isnan(x)                                            ? 0
                          : fmin(fmax(trunc(x), INT32_MIN), INT32_MAX);
    }
}

LIMITED_DEVICE_TEST(checked, casts, FLOOR_LIMITS)
{
    test_case test = {"cast",
                      INPUTS({SEGUE_SHAPE(COUNT), .values = ODD}),
                      .build = build_cast,
                      .reference = reference_cast,
                      .settings = &(segue_dtype){SEGUE_INT32},
                      .forward_only = true,
                      .tolerance = EXACT};
    check_case(context, &test);
    test.inputs[0].integers = AWKWARD;
    check_case(context, &test);
    test.settings = &(segue_dtype){SEGUE_FLOAT32};
    test.tolerance = FLT_EPSILON; /* Vulkan may round either way */
    check_case(context, &test);
}

DEVICE_TEST(integers, constants_keep_their_bits)
{
    for (int i = 0; i < COUNT; i++) {
        segue_graph *graph = make_graph(context, (segue_graph_params){0});
        segue_tensor *number = floats(context, (segue_shape){0}, NULL);
        segue_graph_output(graph, segue_nn_number(graph, ODD[i]), number);
        int32_t *integer =
            read_integers(context, evaluate(context, graph, segue_nn_integer(graph, AWKWARD[i])));
        float *got = read_floats(context, number);
        cr_expect_eq(*integer, AWKWARD[i]);
        cr_expect(isnan(ODD[i]) ? isnan(*got)
                                : *got == ODD[i] && !signbit(*got) == !signbit(ODD[i]),
                  "%s: %g became %g", device_id(context), ODD[i], *got);
        free(integer);
        free(got);
    }
}

static segue_value *build_gathers(segue_graph *graph, segue_value *const *x, const void *settings)
{
    (void)settings;
    return segue_nn_pick(graph, segue_nn_embed(graph, x[0], x[1]), x[2]);
}

static void reference_gathers(const test_data *data, double *y)
{
    const size_t width = data->shapes[0].size[1], k = data->shapes[2].size[1];
    for (size_t i = 0; i < count_of(data->shapes[2]); i++) {
        double id = data->arrays[1][i / k], column = data->arrays[2][i];
        y[i] = id < 0 || column < 0 ? 0 : data->arrays[0][(size_t)id * width + (size_t)column];
    }
}

static void check_gathers(segue_context *context, int64_t rows, int64_t width)
{
    enum { IDS = 40, K = 5 };
    int32_t *table = allocate(rows * width, sizeof *table), ids[IDS], columns[IDS * K];
    uint64_t random = rows;
    for (int64_t i = 0; i < rows * width; i++)
        table[i] = AWKWARD[(i + i / COUNT) % COUNT];
    for (int i = 0; i < IDS * K; i++) {
        ids[i / K] = (int32_t)random_between(&random, -1, rows - 1);
        columns[i] = (int32_t)random_between(&random, -1, width - 1);
    }
    check_case(context, &(test_case){"gathers",
                                     INPUTS({SEGUE_SHAPE(rows, width), .integers = table},
                                            {SEGUE_SHAPE(IDS), .integers = ids},
                                            {SEGUE_SHAPE(IDS, K), .integers = columns}),
                                     .build = build_gathers, .reference = reference_gathers,
                                     .unaligned = width % 2, .tolerance = EXACT});
    free(table);
}

/* The last two tables take several bindings. */
LIMITED_DEVICE_TEST(integers, gathers_keep_their_bits, TINY_BINDINGS)
{
    check_gathers(context, COUNT, 1);
    check_gathers(context, 4, 4);
    check_gathers(context, 1500, 3);
    check_gathers(context, 700, 8);
}

static segue_value *build_middle(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const int64_t width = *(const int64_t *)settings;
    return segue_nn_slice(graph, segue_nn_join(graph, x[0], x[0], 1), 1, width / 2, width);
}

static void reference_middle(const test_data *data, double *y)
{
    const size_t width = data->shapes[0].size[1];
    for (size_t i = 0; i < count_of(data->shapes[0]); i++)
        y[i] = data->arrays[0][i - i % width + (i + width / 2) % width];
}

DEVICE_TEST(integers, joins_and_slices_keep_their_bits)
{
    for (int64_t width = 2; width <= COUNT; width *= 2)
        check_case(context,
                   &(test_case){"middle",
                                INPUTS({SEGUE_SHAPE(COUNT / width, width), .integers = AWKWARD}),
                                .build = build_middle, .reference = reference_middle,
                                .settings = &width, .tolerance = EXACT});
}
