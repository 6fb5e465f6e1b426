/* Embedding, picking, and the top k. */
#include "harness.h"

#include <math.h>
#include <segue/nn.h>
#include <stdlib.h>

static int32_t *draw_indices(int64_t count, int64_t range, uint64_t seed)
{
    int32_t *indices = calloc(count + 1, sizeof *indices);
    cr_assert(indices);
    for (int64_t i = 0; i < count; i++)
        indices[i] = (int32_t)random_between(&seed, seed % 8 ? 0 : -3, range - 1);
    if (count > 0)
        indices[count / 2] = (int32_t)range - 1;
    return indices;
}

/* Twice, so that one share of the gradient is added to another. */
static segue_value *build_embed(segue_graph *graph, segue_value *const *x, const void *settings)
{
    (void)settings;
    return segue_nn_add(graph, segue_nn_embed(graph, x[0], x[1]),
                        segue_nn_embed(graph, x[0], x[1]));
}

static void reference_embed(const test_data *data, double *y)
{
    const size_t width = data->shapes[0].size[1];
    for (size_t i = 0; i < count_of(data->shapes[1]) * width; i++) {
        double id = data->arrays[1][i / width];
        y[i] = id < 0 ? 0 : 2 * data->arrays[0][(size_t)id * width + i % width];
    }
}

static void check_embed(segue_context *context, int64_t rows, int64_t width, segue_shape shape)
{
    int32_t *ids = draw_indices((int64_t)count_of(shape), rows, width);
    check_case(context,
               &(test_case){"embed",
                            INPUTS({.shape = SEGUE_SHAPE(rows, width)}, {shape, .integers = ids}),
                            .build = build_embed, .reference = reference_embed,
                            .unaligned = rows % 3 == 0, .seed = rows});
    free(ids);
}

DEVICE_TEST(gather, embed)
{
    check_embed(context, 4, 3, (segue_shape){0});
    check_embed(context, 4, 3, SEGUE_SHAPE(2, 0));
    check_embed(context, 1, 1, SEGUE_SHAPE(64));
    check_embed(context, 9, 4, SEGUE_SHAPE(5, 13));
    check_embed(context, 5, 8, SEGUE_SHAPE(5000));
    check_embed(context, 200, 7, SEGUE_SHAPE(4097));
    check_embed(context, 5000, 12, SEGUE_SHAPE(3, 100));
    check_case(context, &(test_case){"no table",
                                     INPUTS({.shape = SEGUE_SHAPE(0, 3)},
                                            {SEGUE_SHAPE(1), .integers = &(int32_t){-1}}),
                                     .build = build_embed, .reference = reference_embed});
}

LIMITED_DEVICE_TEST(gather, a_table_of_many_bindings, TINY_BINDINGS)
{
    check_embed(context, 3001, 5, SEGUE_SHAPE(400));
    check_embed(context, 1024, 8, SEGUE_SHAPE(250));
}

DEVICE_TEST(slow_gather, many_ids_or_many_rows)
{
    check_embed(context, 5, 2, SEGUE_SHAPE(1000000));
    check_embed(context, 50000, 16, SEGUE_SHAPE(8, 512));
}

static segue_value *build_pick(segue_graph *graph, segue_value *const *x, const void *settings)
{
    (void)settings;
    return segue_nn_pick(graph, x[0], x[1]);
}

static void reference_pick(const test_data *data, double *y)
{
    const size_t width = data->shapes[0].size[1], k = data->shapes[1].size[1];
    for (size_t i = 0; i < count_of(data->shapes[1]); i++) {
        double column = data->arrays[1][i];
        y[i] = column < 0 ? 0 : data->arrays[0][i / k * width + (size_t)column];
    }
}

static void check_pick(segue_context *context, int64_t rows, int64_t width, int64_t k)
{
    int32_t *columns = draw_indices(rows * k, width, k);
    check_case(context,
               &(test_case){"pick",
                            INPUTS({.shape = SEGUE_SHAPE(rows, width)},
                                   {SEGUE_SHAPE(rows, k), .integers = columns}),
                            .build = build_pick, .reference = reference_pick, .seed = rows});
    free(columns);
}

DEVICE_TEST(gather, pick)
{
    check_pick(context, 3, 5, 0);
    check_pick(context, 130, 9, 1);
    check_pick(context, 7, 5, 6);
    check_pick(context, 3, 4, 200);
    check_pick(context, 2, 3000, 70);
}

static segue_value *build_top(segue_graph *graph, segue_value *const *x, const void *settings)
{
    return segue_nn_top_k(graph, x[0], *(const int64_t *)settings);
}

typedef struct entry {
    double value;
    size_t column;
} entry;

static int compare_entries(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    if (a->value == b->value || (isnan(a->value) && isnan(b->value)))
        return a->column < b->column ? -1 : 1;
    return isnan(a->value) || a->value > b->value ? -1 : 1;
}

static void reference_top(const test_data *data, double *y)
{
    const size_t width = data->shapes[0].size[1], k = *(const int64_t *)data->settings;
    entry *entries = calloc(width, sizeof *entries);
    cr_assert(entries);
    for (int64_t row = 0; row < data->shapes[0].size[0]; row++) {
        for (size_t i = 0; i < width; i++)
            entries[i] = (entry){data->arrays[0][row * width + i], i};
        qsort(entries, width, sizeof *entries, compare_entries);
        for (size_t i = 0; i < k; i++)
            *y++ = (double)entries[i].column;
    }
    free(entries);
}

/* Rows take turns at being normal, full of ties and odd numbers, rising, and all -inf. */
static void check_top(segue_context *context, int64_t rows, int64_t width, int64_t k)
{
    const float odd[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0F, 1e-42F, -1e-42F, 1, -1};
    float *x = calloc(rows * width, sizeof *x);
    cr_assert(x);
    uint64_t random = width;
    for (int64_t i = 0; i < rows * width; i++)
        x[i] = (float[]){(float)random_normal(&random), odd[random_between(&random, 0, 9)],
                         (float)i, -INFINITY}[i / width % 4];
    check_case(context, &(test_case){"top_k", INPUTS({SEGUE_SHAPE(rows, width), .values = x}),
                                     .build = build_top, .reference = reference_top, .settings = &k,
                                     .unaligned = k % 3 == 0, .tolerance = 1e-12});
    free(x);
}

DEVICE_TEST(gather, top_k)
{
    const int64_t sizes[][3] = {{2, 5, 0},
                                {3, 1, 1},
                                {150, 10, 10},
                                {6, 100, 3},
                                {4, 4099, 16},
                                {5, 40, 40},
                                {4, 1000, 17},
                                {4, 17000, 50},
                                {4, 1024, SEGUE_NN_MAX_TOP},
                                {2, 5003, SEGUE_NN_MAX_TOP}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_top(context, sizes[i][0], sizes[i][1], sizes[i][2]);
}

DEVICE_TEST(slow_gather, top_k_of_a_million)
{
    check_top(context, 3, 1100003, 16);
    check_top(context, 2, 1000003, SEGUE_NN_MAX_TOP);
}

DEVICE_TEST(gather, random_sizes)
{
    for (uint64_t seed = 0; seed < 15; seed++) {
        uint64_t random = seed;
        int64_t rows = random_between(&random, 1, 9), width = random_between(&random, 1, 600);
        check_top(context, rows, width,
                  random_between(&random, 1, seed % 2 ? width : (width + 39) / 40));
        check_pick(context, rows, random_between(&random, 1, 9), width);
        check_embed(context, rows, random_between(&random, 1, 9), SEGUE_SHAPE(width));
    }
}

LIMITED_DEVICE_TEST(checked, gather, FLOOR_LIMITS)
{
    check_embed(context, 5, 6, SEGUE_SHAPE(131));
    check_pick(context, 3, 5, 67);
    check_top(context, 2, 4099, 3);
    check_top(context, 2, 131, 20);
}
