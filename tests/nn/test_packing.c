/* Pooling sequences, taking them out of a packed batch, and skipping its padding. */
#include "../allocate.h"
#include "harness.h"
#include "layers.h"

#include <math.h>
#include <string.h>

static segue_value *build_pool(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const reference_batch *batch = settings;
    return segue_nn_pool(graph, x[0], &(segue_sequences){.lengths = batch->lengths ? x[1] : NULL});
}

static void reference_pool(const test_data *data, double *y)
{
    const reference_batch *batch = data->settings;
    size_t width = (size_t)batch->shape.size[batch->shape.rank - 1];
    for (size_t b = 0; b < sequences_in(batch); b++)
        for (size_t column = 0; column < width; column++, y++) {
            const double *x = data->arrays[0] + first_row_of(batch, b) * width + column;
            *y = 0;
            for (size_t row = 0; row < length_of(batch, b); row++)
                *y += x[row * width] / (double)length_of(batch, b);
        }
}

static void check_pool(segue_context *context, reference_batch batch)
{
    test_case test = {"pool",
                      INPUTS({.shape = batch.shape},
                             {SEGUE_SHAPE((int64_t)batch.count), .integers = batch.lengths}),
                      .build = build_pool,
                      .reference = reference_pool,
                      .settings = &batch,
                      .unaligned = batch.count == 3};
    test.input_count -= !batch.lengths;
    check_case(context, &test);
}

static void check_pools(segue_context *context)
{
    check_pool(context, (reference_batch){.shape = SEGUE_SHAPE(3, 5, 8)});
    check_pool(context, (reference_batch){.shape = SEGUE_SHAPE(2, 0, 3)});
    check_pool(context, (reference_batch){.shape = SEGUE_SHAPE(701, 2)});
    check_pool(context, (reference_batch){SEGUE_SHAPE(3, 9, 4), (int32_t[]){9, 0, 2}, 3});
    check_pool(context, (reference_batch){SEGUE_SHAPE(90, 13), (int32_t[]){0, 67, 1, 0, 19, 0}, 6});
}

DEVICE_TEST(packing, pool)
{
    check_pools(context);
}

enum { ROUNDS = 2, MAX_SEQUENCES = 700 };
enum { X, FACTORS, LENGTHS, LEAVING };

typedef struct departures {
    int64_t rows, width, count;
    int32_t lengths[MAX_SEQUENCES], leaving[ROUNDS][MAX_SEQUENCES];
} departures;

/* `chance` is that of leaving in each round. */
static departures draw_departures(uint64_t seed, int64_t count, int64_t width, double chance)
{
    departures drawn = {.rows = (int64_t)seed % 3, width, count};
    for (int64_t b = 0; b < count; b++) {
        drawn.rows += drawn.lengths[b] = (int32_t)random_between(&seed, 0, 6);
        for (int round = 0; round < ROUNDS; round++)
            drawn.leaving[round][b] = random_chance(&seed, chance) ? 1 - 3 * round : 0;
    }
    return drawn;
}

/* Each row's factor shows where it has moved to. */
static segue_value *build_compact(segue_graph *graph, segue_value *const *x, const void *settings)
{
    (void)settings;
    segue_sequences sequences = {.lengths = x[LENGTHS]};
    segue_value *y = segue_nn_compact(graph, x[X], &sequences, NULL);
    for (int round = 0; round < ROUNDS; round++)
        y = segue_nn_compact(graph, y, &sequences,
                             &(segue_compact_params){.leaving = x[LEAVING + round]});
    return segue_nn_pool(graph, segue_nn_multiply(graph, y, x[FACTORS]), &sequences);
}

static void reference_compact(const test_data *data, double *y)
{
    const departures *given = data->settings;
    const double *x = data->arrays[X], *factor = data->arrays[FACTORS];
    for (int64_t b = 0; b < given->count; b++, y += given->width) {
        bool stays = !given->leaving[0][b] && !given->leaving[1][b];
        memset(y, 0, (size_t)given->width * sizeof *y);
        for (int32_t row = 0; row < given->lengths[b]; row++, x += given->width, factor += stays)
            for (int64_t column = 0; stays && column < given->width; column++)
                y[column] += x[column] * *factor / given->lengths[b];
    }
}

static void check_compact(segue_context *context, departures given, bool forward_only)
{
    segue_shape each = SEGUE_SHAPE(given.count);
    check_case(
        context,
        &(test_case){"compact",
                     INPUTS({.shape = SEGUE_SHAPE(given.rows, given.width)},
                            {SEGUE_SHAPE(given.rows, 1), .is_constant = true},
                            {each, .integers = given.lengths}, {each, .integers = given.leaving[0]},
                            {each, .integers = given.leaving[1]}),
                     .build = build_compact, .reference = reference_compact, .settings = &given,
                     .forward_only = forward_only, .unaligned = given.width == 4});
}

static void check_compactions(segue_context *context)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        check_compact(context, draw_departures(seed, 1 + 2 * (int64_t)seed, 1 + (int64_t)seed, 0.3),
                      seed % 2);
        check_compact(context, draw_departures(seed, 5, 4, (double)(seed % 2)), seed % 4 < 2);
    }
    check_compact(context, draw_departures(1, 0, 4, 0), true);
    check_compact(context, draw_departures(1, MAX_SEQUENCES, 133, 0.4), true);
}

DEVICE_TEST(packing, compact)
{
    check_compactions(context);
}

DEVICE_TEST(packing, compact_replaces_the_lengths)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_shape each = SEGUE_SHAPE(3);
    segue_sequences sequences = {
        .lengths = segue_graph_input(graph, integers(context, each, (int32_t[]){2, 3, 1}))};
    segue_value *leaving = segue_graph_input(graph, integers(context, each, (int32_t[]){0, 7, 0}));
    segue_nn_compact(graph, segue_graph_input(graph, floats(context, SEGUE_SHAPE(7, 2), NULL)),
                     &sequences, &(segue_compact_params){.leaving = leaving});
    segue_tensor *lengths = integers(context, each, NULL);
    segue_graph_output(graph, sequences.lengths, lengths);
    OK(segue_graph_run(graph));
    int32_t *found = read_integers(context, lengths);
    cr_expect_arr_eq(found, ((int32_t[]){2, 0, 1}), 3 * sizeof *found);
    free(found);
    segue_graph_destroy(graph);
}

/* A block over the sequences that stay must give the rows that it gives with all of them there. */

enum { BLOCK_WIDTH = 32, BLOCK_SEQUENCES = 150 };
#define UNTOUCHED 12345.0F

typedef struct block_case {
    segue_precision precision;
    segue_block_params params;
    double chance;
    float expected_share;
    bool skips; /* the device can */
} block_case;

static float *run_block(segue_context *context, segue_weights *weights, const block_case *test,
                        const departures *batch, bool compacts)
{
    segue_graph *graph =
        make_graph(context, (segue_graph_params){weights, .precision = test->precision});
    segue_shape shape = SEGUE_SHAPE(batch->rows, BLOCK_WIDTH), each = SEGUE_SHAPE(batch->count);
    segue_block_params params = test->params;
    params.sequences.lengths = segue_graph_input(graph, integers(context, each, batch->lengths));
    segue_value *x = segue_graph_input(graph, normal_tensor(context, shape, 1));
    segue_value *leaving = segue_graph_input(graph, integers(context, each, batch->leaving[0]));
    if (compacts)
        x = segue_nn_compact(graph, x, &params.sequences,
                             &(segue_compact_params){leaving, test->expected_share});
    float *untouched = allocate(count_of(shape), sizeof *untouched);
    for (size_t i = 0; i < count_of(shape); i++)
        untouched[i] = UNTOUCHED;
    segue_tensor *result = floats(context, shape, untouched);
    free(untouched);
    segue_graph_output(graph, segue_transformer_block(graph, "block", x, &params), result);
    OK(segue_graph_run(graph));
    segue_graph_destroy(graph);
    return read_floats(context, result);
}

static void check_block(segue_context *context, block_case test)
{
    departures batch = draw_departures(2, BLOCK_SEQUENCES, BLOCK_WIDTH, test.chance);
    segue_weights *weights = make_weights(context, 1);
    float *whole = run_block(context, weights, &test, &batch, false);
    float *compact = run_block(context, weights, &test, &batch, true);
    const float *expected = whole, *found = compact;
    for (int64_t b = 0; b < batch.count; b++)
        for (int i = 0; i < batch.lengths[b] * BLOCK_WIDTH; i++, expected++)
            if (!batch.leaving[0][b]) {
                cr_assert_float_eq(*found, *expected, test.precision == SEGUE_MIXED ? 1e-2 : 1e-4,
                                   "%s: sequence %d", device_id(context), (int)b);
                found++;
            }
    if (test.skips && test.chance > 0)
        cr_expect_eq(compact[batch.rows * BLOCK_WIDTH - 1], UNTOUCHED, "%s", device_id(context));
    free(whole);
    free(compact);
    segue_weights_destroy(weights);
}

LIMITED_DEVICE_TEST(slow_packing, blocks_skip_the_padding, MANY_UNITS)
{
    const segue_block_params all[] = {
        {.heads = 2},
        {.heads = 2, .post_norm = true},
        {.heads = 2, .rotary = true, .swiglu = true, .causal = true},
        {.heads = 2, .hidden = 2048}, /* deep enough to be split, for few rows */
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        check_block(context, (block_case){SEGUE_FP32, all[i], 0.7, 0.01F, true});
        check_block(context, (block_case){SEGUE_FP32, all[i], (double)(i % 2), 0, true});
    }
}

DEVICE_TEST(mixed, blocks_skip_the_padding)
{
    check_block(context, (block_case){SEGUE_MIXED, {.heads = 2, .post_norm = true}, 0.7, 0, true});
}

LIMITED_DEVICE_TEST(slow_packing, at_the_floor, FLOOR_LIMITS, MANY_UNITS)
{
    check_pools(context);
    check_compactions(context);
    check_block(
        context,
        (block_case){
            SEGUE_FP32, {.heads = 2}, 0.7, 0.3F, strncmp(device_id(context), "vulkan", 6) == 0});
}

DEVICE_TEST(checked, packing)
{
    check_compact(context, draw_departures(1, 6, 5, 0.3), false);
    check_compact(context, draw_departures(1, 6, 5, 0.3), true);
}
