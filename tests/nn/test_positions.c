/* Positions, sinusoids, rotation, and the convolution, which goes by positions. */
#include "harness.h"
#include "layers.h"

#include <math.h>
#include <stdlib.h>

static const int32_t FAR[] = {0, 1, 7, -1, 65535, 65536, 1000003, 16777217, INT32_MAX};
enum { FAR_COUNT = sizeof FAR / sizeof *FAR };

typedef struct phases {
    int64_t width;
    segue_rotary_params rotary;
    bool between_products;
} phases;

static double angle_of(double position, size_t pair, int64_t width, float base)
{
    long double exponent = -2.0L * pair / width;
    return (double)fmodl(position * powl(base != 0 ? base : 10000, exponent), 2 * acosl(-1));
}

static segue_value *build_sinusoids(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const phases *given = settings;
    return segue_nn_sinusoids(graph, x[0], given->width, given->rotary.base);
}

static void reference_sinusoids(const test_data *data, double *y)
{
    const phases *given = data->settings;
    for (size_t row = 0; row < FAR_COUNT; row++)
        for (int64_t i = 0; i < given->width; i++) {
            double angle = angle_of(data->arrays[0][row], i / 2, given->width, given->rotary.base);
            *y++ = data->arrays[0][row] < 0 ? 0 : i % 2 ? cos(angle) : sin(angle);
        }
}

static void check_sinusoids(segue_context *context, int64_t width, float base)
{
    check_case(context,
               &(test_case){"sinusoids", INPUTS({SEGUE_SHAPE(3, FAR_COUNT / 3), .integers = FAR}),
                            .build = build_sinusoids, .reference = reference_sinusoids,
                            .settings = &(phases){width, .rotary.base = base}, .forward_only = true,
                            .tolerance = 5e-7});
}

DEVICE_TEST(positions, sinusoids)
{
    check_sinusoids(context, 0, 0);
    check_sinusoids(context, 1, 0);
    check_sinusoids(context, 6, 1);
    check_sinusoids(context, 37, 5e5F);
    check_sinusoids(context, 768, 0);
}

static segue_value *build_rotary(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const phases *given = settings;
    if (!given->between_products)
        return segue_nn_rotary(graph, x[0], x[1], &given->rotary);
    return through_product(
        graph, segue_nn_rotary(graph, through_product(graph, x[0]), x[1], &given->rotary));
}

static void reference_rotary(const test_data *data, double *y)
{
    const phases *given = data->settings;
    const int64_t width = given->width,
                  head = given->rotary.head_width ? given->rotary.head_width : width;
    const int64_t columns = given->rotary.columns ? given->rotary.columns : width;
    const double *x = data->arrays[0];
    for (size_t row = 0; row < FAR_COUNT; row++, x += width, y += width) {
        for (int64_t i = 0; i < width; i++)
            y[i] = x[i];
        for (int64_t first = 0; first < columns; first += head)
            for (int64_t i = first, j = first + head / 2; j < first + head; i++, j++) {
                double angle =
                    angle_of(fmax(data->arrays[1][row], 0), i - first, head, given->rotary.base);
                y[i] = x[i] * cos(angle) - x[j] * sin(angle);
                y[j] = x[j] * cos(angle) + x[i] * sin(angle);
            }
    }
}

static void check_rotary(segue_context *context, phases given, segue_precision precision)
{
    check_case(context, &(test_case){"rotary",
                                     INPUTS({.shape = SEGUE_SHAPE(FAR_COUNT, given.width)},
                                            {SEGUE_SHAPE(FAR_COUNT), .integers = FAR}),
                                     .build = build_rotary, .reference = reference_rotary,
                                     .settings = &given, .precision = precision,
                                     .unaligned = given.width == 16, .tolerance = 2e-6});
}

PRECISION_TEST(positions, rotary)
{
    const phases cases[] = {{2, {0}, false},          {16, {0}, false},
                            {19, {8, 16, 0}, false},  {54, {6, 36, 100}, false},
                            {36, {12, 24, 0}, false}, {384, {64, 256, 1e6F}, false},
                            {96, {32, 64, 0}, true},  {32, {16, 0, 0}, true}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check_rotary(context, cases[i], precision);
}

typedef struct layer {
    reference_batch batch;
    int64_t taps, out, dilation;
    bool causal;
} layer;

enum { X, LENGTHS, WEIGHT, BIAS, RESIDUAL };

static segue_shape rows_of(segue_shape shape)
{
    shape.size[--shape.rank] = 0;
    return shape;
}

static segue_value *build_positions(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const reference_batch *batch = &((const layer *)settings)->batch;
    segue_sequences sequences = {.lengths = x[LENGTHS]};
    return segue_nn_positions(graph, rows_of(batch->shape), batch->lengths ? &sequences : NULL);
}

static void reference_positions(const test_data *data, double *y)
{
    const reference_batch *batch = &((const layer *)data->settings)->batch;
    for (size_t row = 0; row < count_of(rows_of(batch->shape)); row++)
        y[row] = -1;
    for (size_t sequence = 0; sequence < sequences_in(batch); sequence++)
        for (size_t position = 0; position < length_of(batch, sequence); position++)
            y[first_row_of(batch, sequence) + position] = (double)position;
}

enum { PADDED_LENGTH = 1001 };

static segue_value *build_padded_rows(segue_graph *graph, segue_value *const *x,
                                      const void *settings)
{
    const reference_batch *batch = &((const layer *)settings)->batch;
    segue_sequences sequences = {batch->lengths ? x[LENGTHS] : NULL, PADDED_LENGTH};
    return segue_nn_padded_rows(graph, rows_of(batch->shape), &sequences);
}

static void reference_padded_rows(const test_data *data, double *y)
{
    const reference_batch *batch = &((const layer *)data->settings)->batch;
    reference_positions(data, y);
    for (size_t sequence = 0; sequence < sequences_in(batch); sequence++)
        for (size_t position = 0; position < length_of(batch, sequence); position++)
            y[first_row_of(batch, sequence) + position] += (double)sequence * PADDED_LENGTH;
}

static segue_value *build_first_rows(segue_graph *graph, segue_value *const *x,
                                     const void *settings)
{
    const reference_batch *batch = &((const layer *)settings)->batch;
    return segue_nn_first_rows(graph, rows_of(batch->shape),
                               &(segue_sequences){.lengths = x[LENGTHS]});
}

static void reference_first_rows(const test_data *data, double *y)
{
    const reference_batch *batch = &((const layer *)data->settings)->batch;
    for (size_t sequence = 0; sequence < sequences_in(batch); sequence++)
        y[sequence] = (double)first_row_of(batch, sequence);
}

/* A causal layer's sums go forward, and the others' are reversed. */
static segue_value *build_sums(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const layer *given = settings;
    segue_sequences sequences = {.lengths = given->batch.lengths ? x[LENGTHS] : NULL};
    return segue_nn_accumulate(graph, x[X], &sequences, !given->causal);
}

static void reference_sums(const test_data *data, double *y)
{
    const layer *given = data->settings;
    const reference_batch *batch = &given->batch;
    const size_t width = batch->shape.size[batch->shape.rank - 1];
    for (size_t i = 0; i < count_of(batch->shape); i++)
        y[i] = 0;
    for (size_t sequence = 0; sequence < sequences_in(batch); sequence++) {
        const size_t first = first_row_of(batch, sequence), length = length_of(batch, sequence);
        for (size_t column = 0; column < width; column++) {
            double sum = 0;
            for (size_t step = 0; step < length; step++) {
                size_t at = (first + (given->causal ? step : length - 1 - step)) * width + column;
                y[at] = sum += data->arrays[X][at];
            }
        }
    }
}

static segue_value *build_convolution(segue_graph *graph, segue_value *const *x,
                                      const void *settings)
{
    const layer *given = settings;
    return segue_nn_convolution(graph, x[X], x[WEIGHT],
                                &(segue_convolution_params){
                                    {x[BIAS], SEGUE_TANH, .residual = x[RESIDUAL]},
                                    given->dilation,
                                    given->causal,
                                    {.lengths = given->batch.lengths ? x[LENGTHS] : NULL},
                                });
}

static void reference_convolution(const test_data *data, double *y)
{
    const layer *given = data->settings;
    const reference_batch *batch = &given->batch;
    const int64_t in = batch->shape.size[batch->shape.rank - 1], out = given->out;
    const int64_t centre = given->causal ? given->taps - 1 : (given->taps - 1) / 2;
    const size_t count = count_of(data->shapes[RESIDUAL]);
    for (size_t i = 0; i < count; i++)
        y[i] = data->arrays[BIAS][i % out];
    for (size_t sequence = 0; sequence < sequences_in(batch); sequence++) {
        int64_t first = (int64_t)first_row_of(batch, sequence),
                length = (int64_t)length_of(batch, sequence);
        for (int64_t position = 0; position < length; position++)
            for (int64_t tap = 0; tap < given->taps; tap++) {
                int64_t seen = position + (tap - centre) * (given->dilation ? given->dilation : 1);
                for (int64_t i = 0; seen >= 0 && seen < length && i < in * out; i++)
                    y[(first + position) * out + i % out] +=
                        data->arrays[X][(first + seen) * in + i / out] *
                        data->arrays[WEIGHT][tap * in * out + i];
            }
    }
    for (size_t i = 0; i < count; i++)
        y[i] = tanh(y[i]) + data->arrays[RESIDUAL][i];
}

/* Checks the other operations along the batch too. Its padding holds NaN. */
static void check_convolution(segue_context *context, layer given, segue_precision precision)
{
    const segue_shape shape = given.batch.shape;
    const int64_t in = shape.size[shape.rank - 1];
    segue_shape result = shape;
    result.size[shape.rank - 1] = given.out;
    double *positions = calloc(count_of(rows_of(shape)) + 1, sizeof *positions);
    float *x = calloc(count_of(shape) + 1, sizeof *x);
    cr_assert(positions && x);
    reference_positions(&(test_data){.settings = &given}, positions);
    uint64_t random = given.taps;
    for (size_t i = 0; i < count_of(shape); i++)
        x[i] = positions[i / in] < 0 ? NAN : (float)random_normal(&random);
    test_case test = {
        "convolution",
        INPUTS({shape, .values = x},
               {SEGUE_SHAPE((int64_t)given.batch.count), .integers = given.batch.lengths},
               {SEGUE_SHAPE(given.taps, in, given.out),
                .deviation = 1 / sqrt((double)(given.taps * in))},
               {.shape = SEGUE_SHAPE(given.out)}, {.shape = result}),
        .build = build_convolution,
        .reference = reference_convolution,
        .settings = &given,
        .precision = precision,
        .seed = random};
    check_case(context, &test);
    test.name = "positions";
    test.build = build_positions;
    test.reference = reference_positions;
    check_case(context, &test);
    test.name = "padded_rows";
    test.build = build_padded_rows;
    test.reference = reference_padded_rows;
    check_case(context, &test);
    test.name = "accumulate";
    test.build = build_sums;
    test.reference = reference_sums;
    check_case(context, &test);
    test.name = "first_rows";
    test.build = build_first_rows;
    test.reference = reference_first_rows;
    if (given.batch.lengths)
        check_case(context, &test);
    free(positions);
    free(x);
}

PRECISION_TEST(positions, convolution)
{
    const int32_t lengths[] = {0, 7, 1, 0, 0, 9, 2, 0};
    const layer cases[] = {
        {{SEGUE_SHAPE(2, 9, 4), NULL, 0}, 3, 4, 0, false},
        {{SEGUE_SHAPE(11, 1), NULL, 0}, 4, 4, 2, false},
        {{SEGUE_SHAPE(8, 9, 5), lengths, 8}, 5, 4, 1, true},
        {{SEGUE_SHAPE(22, 8), lengths, 8}, 3, 4, 3, false},
        {{SEGUE_SHAPE(19, 3), lengths, 8}, 2, 4, 1 << 29, true},
        {{SEGUE_SHAPE(3, 4), lengths, 0}, 1, 4, 0, false},
        {{SEGUE_SHAPE(2, 0, 4), NULL, 0}, 3, 4, 0, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check_convolution(context, cases[i], precision);
}

DEVICE_TEST(positions, random_batches)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t random = seed;
        int32_t lengths[6];
        int64_t count = random_between(&random, 1, 6), rows = random_between(&random, 0, 2);
        for (int64_t i = 0; i < count; i++)
            rows += lengths[i] = (int32_t)random_between(&random, 0, 7);
        int64_t in = random_between(&random, 1, 9), taps = random_between(&random, 1, 5);
        segue_shape shape = seed % 2 ? SEGUE_SHAPE(rows, in) : SEGUE_SHAPE(count, 7, in);
        check_convolution(
            context,
            (layer){{shape, lengths, count}, taps, 4, random_between(&random, 0, 3), seed % 3 == 0},
            SEGUE_FP32);
    }
}

LIMITED_DEVICE_TEST(checked, positions, FLOOR_LIMITS)
{
    check_sinusoids(context, 5, 0);
    check_rotary(context, (phases){13, {6, 12, 0}, false}, SEGUE_FP32);
    check_convolution(
        context, (layer){{SEGUE_SHAPE(7, 3), (int32_t[]){4, 0, 2}, 3}, 3, 4, 1, false}, SEGUE_FP32);
}
