#include "harness.h"
#include "layers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEQUENCES = 6 };

typedef struct side {
    int64_t batch, rows; /* packed if `batch` is 0 */
    size_t count;        /* of lengths */
    int32_t lengths[MAX_SEQUENCES];
} side;

#define LENGTHS(...)                                                                               \
    sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t),                                            \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

typedef struct attention_case {
    int64_t heads, head_width;
    side queries;
    bool causal, cross, unaligned;
    int64_t window, max_length;
    side keys;
    float scale;
    float rise; /* of the scores, from one key to the next */
    double tolerance;
    bool large; /* too large for differences */
} attention_case;

enum { X, LENGTHS_OF_X, MEMORY, LENGTHS_OF_MEMORY };

static reference_batch batch_of(const side *rows, int64_t width)
{
    return (reference_batch){rows->batch ? SEGUE_SHAPE(rows->batch, rows->rows, width)
                                         : SEGUE_SHAPE(rows->rows, width),
                             rows->count ? rows->lengths : NULL, rows->count};
}

static reference_attention describe(const attention_case *test)
{
    int64_t width = test->heads * test->head_width;
    reference_batch queries = batch_of(&test->queries, test->cross ? width : 3 * width);
    return (reference_attention){
        queries,      test->cross ? batch_of(&test->keys, 2 * width) : queries,
        width,        test->heads,
        test->window, test->scale,
        test->causal};
}

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    const attention_case *test = settings;
    return segue_nn_attention(
        graph, inputs[X],
        &(segue_attention_params){
            test->heads,
            test->scale,
            test->causal,
            test->window,
            {test->queries.count ? inputs[LENGTHS_OF_X] : NULL, test->max_length},
            test->cross ? inputs[MEMORY] : NULL,
            {.lengths = test->keys.count ? inputs[LENGTHS_OF_MEMORY] : NULL},
        });
}

static void reference(const test_data *data, double *result)
{
    const attention_case *test = data->settings;
    reference_attention layer = describe(test);
    apply_attention(&layer, data->arrays[X], data->arrays[test->cross ? MEMORY : X], result);
}

static void gradient(const test_data *data, const double *pull, size_t array, double *sums)
{
    const attention_case *test = data->settings;
    reference_attention layer = describe(test);
    size_t keys = test->cross ? MEMORY : X;
    differentiate_attention(&layer, data->arrays[X], data->arrays[keys], pull,
                            array == X ? sums : NULL, array == keys ? sums : NULL);
}

/* Multiples of 1/64, which float16 holds, with NaN in the padding. */
static float *draw_rows(const reference_batch *batch, const attention_case *test, uint64_t random)
{
    size_t count = count_of(batch->shape), pitch = (size_t)batch->shape.size[batch->shape.rank - 1];
    float *values = malloc((count + 1) * sizeof *values);
    if (!values)
        abort();
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    for (size_t sequence = 0; sequence < sequences_in(batch); sequence++)
        for (size_t position = 0; position < length_of(batch, sequence); position++) {
            float *row = values + (first_row_of(batch, sequence) + position) * pitch;
            for (size_t i = 0; i < pitch; i++)
                row[i] = (float)rint(64 * random_normal(&random)) / 64;
            if (test->rise != 0) {
                row[0] = 1;
                row[pitch / 3] = test->rise * (float)position;
            }
        }
    return values;
}

static void check(segue_context *context, segue_precision precision, attention_case test)
{
    char name[128];
    snprintf(name, sizeof name, "%d heads of %d, %d x %d rows, %zu lengths, window %d%s%s",
             (int)test.heads, (int)test.head_width, (int)test.queries.batch, (int)test.queries.rows,
             test.queries.count, (int)test.window, test.causal ? ", causal" : "",
             test.cross ? ", cross" : "");
    reference_attention layer = describe(&test);
    float *x = draw_rows(&layer.queries, &test, 1), *memory = draw_rows(&layer.keys, &test, 2);
    check_case(
        context,
        &(test_case){
            name,
            INPUTS({layer.queries.shape, .values = x},
                   {SEGUE_SHAPE((int64_t)test.queries.count), .integers = test.queries.lengths},
                   {layer.keys.shape, .values = memory, .is_constant = !test.cross},
                   {SEGUE_SHAPE((int64_t)test.keys.count), .integers = test.keys.lengths}),
            build,
            reference,
            &test,
            precision,
            .unaligned = test.unaligned,
            .tolerance = test.tolerance,
            .gradient = test.large ? gradient : NULL,
        });
    free(x);
    free(memory);
}

PRECISION_TEST(attention, masks)
{
    for (int bits = 0; bits < 4; bits++)
        check(context, precision,
              (attention_case){2, 8, {2, .rows = 70}, bits & 1, .window = bits & 2 ? 9 : 0});
    check(context, precision, (attention_case){2, 8, {.rows = 20}, .window = 1, .scale = 0.1F});
    check(context, precision, (attention_case){2, 8, {.rows = 20}, .window = INT64_C(1) << 32});
}

PRECISION_TEST(attention, padded_and_packed)
{
    check(context, precision, (attention_case){2, 8, .queries = {4, 37, LENGTHS(37, 0, 1, 20)}});
    check(context, precision,
          (attention_case){
              2, 8, {0, 150, LENGTHS(0, 65, 3, 0, 70)}, .causal = true, .max_length = 70});
    check(context, precision, (attention_case){1, 8, .queries = {0, 9, LENGTHS(0, 0)}});
    check(context, precision, (attention_case){1, 8, .queries = {3, .rows = 0}});
}

PRECISION_TEST(attention, cross)
{
    static const side padded = {3, 21, LENGTHS(21, 4, 0)}, packed = {0, 90, LENGTHS(0, 80, 7)};
    static const side even = {3, .rows = 12};
    check(context, precision, (attention_case){2, 8, padded, .cross = true, .keys = packed});
    check(context, precision, (attention_case){2, 8, packed, true, true, .keys = even});
    check(context, precision,
          (attention_case){2, 8, even, false, true, .window = 5, .keys = padded});
    check(context, precision, (attention_case){2, 8, even, .cross = true, .keys = {3, .rows = 0}});
}

PRECISION_TEST(attention, an_odd_head_width)
{
    check(context, precision, (attention_case){3, 5, {2, 19, LENGTHS(19, 7)}, .causal = true});
}

/* Each block of keys outweighs all before it, or is outweighed. */
PRECISION_TEST(attention, steep_scores)
{
    for (int sign = -1; sign <= 1; sign += 2)
        check(context, precision,
              (attention_case){1,
                               8,
                               {.rows = 200},
                               .causal = sign > 0,
                               .scale = 1,
                               .rise = (float)sign,
                               .tolerance = 2e-3});
}

static void check_wide_heads(segue_context *context, segue_precision precision)
{
    check(context, precision, (attention_case){2, 24, .queries = {2, 70, LENGTHS(70, 33)}});
    check(context, precision, (attention_case){2, 64, {2, 70, LENGTHS(70, 33)}, .causal = true});
    check(context, precision, (attention_case){2, 8, {2, .rows = 9}, .unaligned = true});
}

static void check_tile_edges(segue_context *context, segue_precision precision)
{
    static const int32_t edges[] = {16, 32, 64, 128};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) {
        int32_t edge = edges[i];
        side rows = {0, 3 * edge + 1, LENGTHS(edge - 1, edge, edge + 1)};
        check(context, precision,
              (attention_case){1, 64, rows, .causal = i % 2, .window = i < 2 ? 0 : edge / 2});
    }
}

static side draw_side(uint64_t *random, size_t count)
{
    side rows = {.batch = random_between(random, 0, 1) * (int64_t)count, .count = count};
    int64_t longest = random_between(random, 1, 150);
    for (size_t i = 0; i < count; i++)
        rows.rows += rows.lengths[i] = (int32_t)random_between(random, 0, longest);
    rows.rows = rows.batch ? longest : rows.rows + random_between(random, 0, 3);
    return rows;
}

static void check_random(segue_context *context, segue_precision precision, uint64_t random,
                         int cases)
{
    for (int i = 0; i < cases; i++) {
        size_t count = (size_t)random_between(&random, 1, 4);
        attention_case test = {random_between(&random, 1, 2), 8, .cross = i % 3 == 0,
                               .causal = i % 2};
        test.queries = draw_side(&random, count);
        if (test.cross)
            test.keys = draw_side(&random, count);
        test.window = random_between(&random, 0, 1) ? random_between(&random, 1, 90) : 0;
        check(context, precision, test);
    }
}

PRECISION_TEST(attention, random_batches)
{
    check_random(context, precision, 1, 6);
}

LIMITED_DEVICE_TEST(slow_attention, wide_heads_and_tile_edges, MANY_UNITS)
{
    for (segue_precision precision = SEGUE_FP32; precision <= SEGUE_MIXED; precision++) {
        check_wide_heads(context, precision);
        check_tile_edges(context, precision);
        check_random(context, precision, 2, 20);
    }
}

DEVICE_TEST(slow_attention, the_widest_head)
{
    for (segue_precision precision = SEGUE_FP32; precision <= SEGUE_MIXED; precision++)
        check(context, precision,
              (attention_case){2, SEGUE_NN_MAX_HEAD_WIDTH, .queries = {2, 70, LENGTHS(70, 33)}});
}

LIMITED_DEVICE_TEST(slow_attention, at_the_floor, FLOOR_LIMITS)
{
    check(context, SEGUE_FP32, (attention_case){2, 64, {2, 70, LENGTHS(70, 33)}, .causal = true});
}

/* On a CPU the blocks hardly depend on a head's width, and each width takes long to build. */
static int64_t width_on(const segue_context *context, int64_t head_width)
{
    return segue_context_device(context)->kind == SEGUE_DEVICE_CPU ? 8 : head_width;
}

/* With one compute unit, these fill the device, and so get the blocks for long sequences. */
static void check_long(segue_context *context, segue_precision precision)
{
    static const side one = {.rows = 531}, packed = {0, 1100, LENGTHS(701, 390)};
    static const side padded = {2, 523, LENGTHS(523, 130)};
    int64_t width = width_on(context, 64);
    const attention_case cases[] = {
        {2, width, .queries = one},
        {1, width, packed, .causal = true},
        {1, width, padded, .window = 150},
        {1, width, packed, true, true, .window = 300, .keys = padded},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        attention_case test = cases[i];
        test.large = true;
        check(context, precision, test);
    }
}

/* The wider a head, the smaller the blocks that fit. */
static void check_head_widths(segue_context *context, segue_precision precision)
{
    static const int64_t widths[] = {40, 64, 96, 128, 192};
    static const side packed = {0, 290, LENGTHS(150, 0, 131)}, padded = {3, 77, LENGTHS(9, 77, 70)};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        int64_t width = width_on(context, widths[i]);
        check(context, precision, (attention_case){2, width, packed, true, .large = true});
        check(context, precision,
              (attention_case){2, width, packed, .cross = true, .window = 50, .keys = padded,
                               .large = true});
    }
}

LIMITED_DEVICE_TEST(slow_tilings, attention_in_fp32, .compute_units = 1)
{
    check_long(context, SEGUE_FP32);
    check_head_widths(context, SEGUE_FP32);
}

LIMITED_DEVICE_TEST(tensor_cores, attention_tilings, .compute_units = 1)
{
    require_tensor_cores(context);
    check_long(context, SEGUE_MIXED);
    check_head_widths(context, SEGUE_MIXED);
}

LIMITED_DEVICE_TEST(slow_tilings, attention_in_little_shared_memory, .shared_bytes = 16384)
{
    check_head_widths(context, SEGUE_FP32);
    check_head_widths(context, SEGUE_MIXED);
}

/* `wanted`, or the fewer positions that the device says it can attend over. */
static int64_t longest_allowed(segue_context *context, segue_precision precision, int head_width,
                               int64_t wanted)
{
    static const char phrase[] = "the limit on this device is ";
    segue_graph *graph = make_graph(context, (segue_graph_params){.precision = precision});
    segue_tensor *x =
        make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(wanted, 3 * head_width), NULL);
    segue_value *input = segue_graph_input(graph, x);
    segue_graph_differentiate(graph, segue_nn_attention(graph, input, NULL), NULL);
    segue_graph_output_gradient(graph, input,
                                make_tensor(context, SEGUE_FLOAT32, segue_tensor_shape(x), NULL));
    require_ok(context, segue_measure_begin(context));
    if (segue_graph_run(graph) != SEGUE_OK) {
        const char *limit = strstr(segue_context_error(context), phrase);
        cr_assert(limit, "%s", segue_context_error(context));
        wanted = strtol(limit + strlen(phrase), NULL, 10);
    }
    segue_measure_end(context, &(uint64_t){0});
    segue_graph_destroy(graph);
    return wanted;
}

/* Past its budget, lavapipe would end a kernel's loops without a word. */
static void check_longest(segue_context *context, segue_precision precision, int head_width,
                          int64_t length)
{
    side few = {.rows = 3},
         many = {.rows = longest_allowed(context, precision, head_width, 4 * length)};
    cr_expect_geq(many.rows, length);
    attention_case test = {
        1, head_width, few, .cross = true, .keys = many, .tolerance = 1e-4, .large = true};
    check(context, precision, test);
    test.queries = many;
    test.keys = few;
    check(context, precision, test);
}

LAST_DEVICE_TEST(slow_attention, is_right_up_to_the_longest_that_it_takes)
{
    check_longest(context, SEGUE_FP32, 8, 16384);
    check_longest(context, SEGUE_MIXED, 8, 16384);
    check_longest(context, SEGUE_FP32, 128, 2048);
}

DEVICE_TEST(checked, attention)
{
    check(context, SEGUE_FP32, (attention_case){2, 3, {2, 5, LENGTHS(5, 2)}, .causal = true});
}

static uint64_t working_bytes(segue_context *context, segue_precision precision, int64_t length)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){.precision = precision});
    segue_shape shape = SEGUE_SHAPE(length, 3 * 8);
    segue_value *x = segue_graph_input(graph, make_tensor(context, SEGUE_FLOAT32, shape, NULL));
    segue_graph_differentiate(graph, segue_nn_attention(graph, x, NULL), NULL);
    segue_graph_output_gradient(graph, x, make_tensor(context, SEGUE_FLOAT32, shape, NULL));
    uint64_t bytes = 0;
    require_ok(context, segue_measure_begin(context));
    require_ok(context, segue_graph_run(graph));
    require_ok(context, segue_measure_end(context, &bytes));
    segue_graph_destroy(graph);
    return bytes;
}

PRECISION_TEST(attention, memory_is_linear_in_the_length)
{
    uint64_t few = working_bytes(context, precision, 1024),
             many = working_bytes(context, precision, 16384);
    cr_expect(few > 0 && many <= 16 * few, "%llu bytes, then %llu", (unsigned long long)few,
              (unsigned long long)many);
}

static void check_bad_lengths(segue_context *context, side rows, int64_t max_length,
                              const char *cause)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *x = segue_graph_input(graph, normal_tensor(context, batch_of(&rows, 24).shape, 1));
    segue_value *lengths = segue_graph_input(
        graph, make_tensor(context, SEGUE_INT32, SEGUE_SHAPE((int64_t)rows.count), rows.lengths));
    segue_value *y =
        segue_nn_attention(graph, x, &(segue_attention_params){.sequences = {lengths, max_length}});
    segue_graph_output(graph, y, make_tensor(context, SEGUE_FLOAT32, segue_value_shape(y), NULL));
    for (int run = 0; run < 3; run++) {
        require_ok(context, segue_graph_run(graph));
        expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, cause);
    }
    segue_graph_destroy(graph);
}

DEVICE_TEST(attention, bad_lengths)
{
    check_bad_lengths(context, (side){2, 5, LENGTHS(5, -1)}, 0, "lengths[1] is negative");
    check_bad_lengths(context, (side){2, 5, LENGTHS(INT32_MAX, 5)}, 0, "lengths[0] is more than");
    check_bad_lengths(context, (side){0, 9, LENGTHS(2, 5)}, 4, "lengths[1] is more than");
    check_bad_lengths(context, (side){0, 9, LENGTHS(4, 5, 1, 9)}, 0, "lengths[2] takes the sum");
}

DEVICE_TEST(attention, many_sequences)
{
    enum { COUNT = 1001, ROWS = 2 * COUNT, WIDTH = 8 };
    int32_t lengths[COUNT];
    uint64_t random = 3;
    size_t total = 0;
    for (size_t i = 0; i < COUNT; i++)
        total += (size_t)(lengths[i] = (int32_t)random_between(&random, 0, 3));
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_tensor *x = normal_tensor(context, SEGUE_SHAPE(ROWS, 3 * WIDTH), 1),
                 *y = normal_tensor(context, SEGUE_SHAPE(ROWS, WIDTH), 2);
    segue_attention_params params = {
        .sequences = {segue_graph_input(
                          graph, make_tensor(context, SEGUE_INT32, SEGUE_SHAPE(COUNT), lengths)),
                      3}};
    segue_graph_output(graph, segue_nn_attention(graph, segue_graph_input(graph, x), &params), y);
    require_ok(context, segue_graph_run(graph));

    float *given = read_floats(context, x), *got = read_floats(context, y);
    static double inputs[ROWS * 3 * WIDTH], expected[ROWS * WIDTH];
    for (size_t i = 0; i < ROWS * 3 * WIDTH; i++)
        inputs[i] = given[i];
    reference_batch batch = {SEGUE_SHAPE(ROWS, 3 * WIDTH), lengths, COUNT};
    apply_attention(&(reference_attention){batch, batch, WIDTH, .heads = 1}, inputs, inputs,
                    expected);
    size_t wrong = 0;
    for (size_t i = 0; i < ROWS * WIDTH; i++)
        wrong += !(fabs(got[i] - expected[i]) < 1e-4);
    cr_expect(wrong == 0 && total < ROWS, "%s: %zu are wrong", device_id(context), wrong);
    free(given);
    free(got);
    segue_graph_destroy(graph);
}
