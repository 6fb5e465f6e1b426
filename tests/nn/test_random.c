/* Gumbel noise, and sampling from logits. */
#include "../allocate.h"
#include "../frequencies.h"
#include "harness.h"
#include "layers.h"

#include <math.h>
#include <segue/nn.h>
#include <stdio.h>

/* Neighbouring keys, which a weak generator would betray: the first word counts the rows from
 * `first`, and the second is `seed`. */
static segue_value *counted_keys(segue_context *context, segue_graph *graph, int64_t rows,
                                 int32_t first, int32_t seed)
{
    int32_t(*keys)[2] = allocate(rows, sizeof *keys);
    for (int32_t row = 0; row < rows; row++) {
        keys[row][0] = first + row;
        keys[row][1] = seed;
    }
    segue_value *value = segue_graph_input(graph, integers(context, SEGUE_SHAPE(rows, 2), keys[0]));
    free(keys);
    return value;
}

static float *draw_noise(segue_context *context, segue_shape shape, int32_t first, int32_t seed)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *keys = counted_keys(context, graph, shape.size[0], first, seed);
    segue_tensor *noise = evaluate(context, graph, segue_nn_gumbel(graph, keys, shape.size[1]));
    return read_floats(context, noise);
}

static int quantile_of(float noise, int quantiles)
{
    return (int)fmin(exp(-exp(-(double)noise)) * quantiles, quantiles - 1);
}

static void expect_independent(segue_context *context, const char *name, const float *a,
                               const float *b, size_t count)
{
    enum { SIDE = 12, CELLS = SIDE * SIDE };
    double weights[CELLS], seen[CELLS] = {0};
    for (size_t i = 0; i < CELLS; i++)
        weights[i] = 1;
    for (size_t i = 0; i < count; i++)
        seen[quantile_of(a[i], SIDE) * SIDE + quantile_of(b[i], SIDE)]++;
    expect_frequencies(context, name, weights, seen, CELLS);
}

DEVICE_TEST(gumbel, has_its_distribution_far_into_both_tails)
{
    enum { ROWS = 1001, WIDTH = 999, LEAST = -3, BINS_A_UNIT = 4, BINS = 20 * BINS_A_UNIT };
    float *noise = draw_noise(context, SEGUE_SHAPE(ROWS, WIDTH), 0, 0);
    double weights[BINS], seen[BINS] = {0};
    for (int bin = 0; bin < BINS; bin++)
        weights[bin] = exp(-exp(-LEAST - (bin + 1.0) / BINS_A_UNIT)) -
                       exp(-exp(-LEAST - (double)bin / BINS_A_UNIT));
    for (int i = 0; i < ROWS * WIDTH; i++) {
        if (!isfinite(noise[i]))
            cr_assert_fail("%s: noise[%d] is %g", device_id(context), i, noise[i]);
        seen[(int)fmin(fmax((noise[i] - LEAST) * BINS_A_UNIT, 0), BINS - 1)]++;
    }
    expect_frequencies(context, "noise", weights, seen, BINS);
    free(noise);
}

DEVICE_TEST(gumbel, is_independent_between_columns_and_keys)
{
    enum { ROWS = 1000, WIDTH = 41, COUNT = ROWS * WIDTH };
    float *noise = draw_noise(context, SEGUE_SHAPE(ROWS + 1, WIDTH), -ROWS / 2, 0);
    float *other = draw_noise(context, SEGUE_SHAPE(ROWS + 1, WIDTH), -ROWS / 2, 1);
    for (int apart = 1; apart <= 4; apart++)
        expect_independent(context, "columns", noise, noise + apart, COUNT);
    expect_independent(context, "first words", noise, noise + WIDTH, COUNT);
    expect_independent(context, "second words", noise, other, COUNT);
    expect_independent(context, "words of one sum", noise + WIDTH, other, COUNT);
    free(noise);
    free(other);
}

LIMITED_DEVICE_TEST(checked, gumbel_depends_only_on_the_key, FLOOR_LIMITS)
{
    enum { WIDE = 301, NARROW = 7, SKIPPED = 3 };
    float *all = draw_noise(context, SEGUE_SHAPE(5, WIDE), 0, INT32_MIN);
    float *part = draw_noise(context, SEGUE_SHAPE(2, NARROW), SKIPPED, INT32_MIN);
    for (int i = 0; i < 2 * NARROW; i++)
        cr_expect_eq(part[i], all[(SKIPPED + i / NARROW) * WIDE + i % NARROW]);
    free(all);
    free(part);
    free(draw_noise(context, SEGUE_SHAPE(0, 3), 0, 0));
    free(draw_noise(context, SEGUE_SHAPE(3, 0), 0, 0));
}

/* Draws from the same logits with `rows` keys. */
static int32_t *draw_columns(segue_context *context, const float *logits, int64_t width,
                             int64_t rows, int32_t first_key, segue_sample_params params)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *x =
        segue_nn_add(graph, segue_graph_input(graph, floats(context, SEGUE_SHAPE(width), logits)),
                     segue_graph_input(graph, floats(context, SEGUE_SHAPE(rows, 1), NULL)));
    segue_value *keys = counted_keys(context, graph, rows, first_key, (int32_t)width);
    return read_integers(context,
                         evaluate(context, graph, segue_nn_sample(graph, x, keys, &params)));
}

/* Neighbouring columns of a wide row are counted together. */
static void check_draws(segue_context *context, const float *logits, int64_t width, int64_t rows,
                        segue_sample_params params)
{
    enum { CLASSES = 16 };
    double *shares = allocate(width, sizeof *shares), weights[CLASSES] = {0}, seen[CLASSES] = {0};
    for (int64_t i = 0; i < width; i++)
        shares[i] = logits[i];
    apply_choice(&params, shares, width);
    for (int64_t i = 0; i < width; i++)
        weights[i * CLASSES / width] += shares[i];

    char name[128];
    snprintf(name, sizeof name, "width %d, temperature %g, top_p %g%s", (int)width,
             params.temperature, params.top_p, params.greedy ? ", greedy" : "");
    int32_t *columns = draw_columns(context, logits, width, rows, 0, params);
    for (int64_t row = 0; row < rows; row++) {
        if (columns[row] < 0 || columns[row] >= width || shares[columns[row]] == 0)
            cr_assert_fail("%s: %s: drew column %d", device_id(context), name, columns[row]);
        seen[(int64_t)columns[row] * CLASSES / width]++;
    }
    expect_frequencies(context, name, weights, seen, CLASSES);
    free(columns);
    free(shares);
}

enum { MANY = 8000 };

DEVICE_TEST(sample, at_each_temperature_and_top_p)
{
    const float temperatures[] = {0, 0.4F, 3}, tops[] = {0, 1, 0.9F, 0.55F, 1e-6F};
    const float offsets[] = {0, 500, -500};
    const float logits[] = {0.5F, -INFINITY, 1.25F, -2, 0, 1, -0.75F, -INFINITY, -4, 0.25F, -1};
    enum { WIDTH = sizeof logits / sizeof *logits };
    for (size_t t = 0; t < sizeof temperatures / sizeof *temperatures; t++)
        for (size_t p = 0; p < sizeof tops / sizeof *tops; p++) {
            float moved[WIDTH];
            for (size_t i = 0; i < WIDTH; i++)
                moved[i] = logits[i] + offsets[(t + p) % 3];
            check_draws(context, moved, WIDTH, MANY,
                        (segue_sample_params){temperatures[t], .top_p = tops[p]});
        }
}

DEVICE_TEST(sample, top_p_keeps_all_that_tie_with_the_last)
{
    const float logits[] = {0, 1, -1, 0, -0.0F, -3}, equal[] = {2, 2, 2, 2, 2};
    check_draws(context, logits, 6, MANY, (segue_sample_params){.top_p = 0.5F});
    check_draws(context, equal, 5, MANY, (segue_sample_params){.top_p = 0.01F});
}

DEVICE_TEST(sample, at_extreme_temperatures)
{
    const float logits[] = {-1e30F, 3e30F, -INFINITY, 2.9e30F}, mild[] = {1, 7, -INFINITY, -30};
    check_draws(context, logits, 4, 100, (segue_sample_params){.temperature = 1e-30F});
    check_draws(context, logits, 4, MANY, (segue_sample_params){.temperature = 1e30F});
    check_draws(context, mild, 4, MANY, (segue_sample_params){1e30F, .top_p = 0.99F});
}

/* Three levels, with the highest mostly near the end, so that top-p cuts well inside the second. */
static void check_wide(segue_context *context, int64_t width, int64_t rows)
{
    float *logits = allocate(width, sizeof *logits);
    uint64_t random = width;
    for (int64_t i = 0; i < width; i++) {
        bool is_high = random_chance(&random, 0.2 * (double)i / (double)width);
        logits[i] = is_high ? 2 : (float[]){1, 0, 0, -INFINITY}[random_between(&random, 0, 3)];
    }
    check_draws(context, logits, width, rows, (segue_sample_params){0});
    check_draws(context, logits, width, rows, (segue_sample_params){.top_p = 0.62F});
    check_draws(context, logits, width, 2, (segue_sample_params){.greedy = true});
    logits[width - 1] = 40;
    check_draws(context, logits, width, 2, (segue_sample_params){.top_p = 0.9F});
    check_draws(context, logits, width, 2, (segue_sample_params){.greedy = true});
    free(logits);
}

DEVICE_TEST(sample, wide_rows)
{
    check_wide(context, 131, 2000);
    check_wide(context, 4099, 200);
}

LIMITED_DEVICE_TEST(checked, sample, FLOOR_LIMITS)
{
    check_wide(context, 531, 3);
}

LIMITED_DEVICE_TEST(slow_sample, the_widest_rows, FLOOR_LIMITS)
{
    check_wide(context, SEGUE_NN_MAX_TEAM_WIDTH, 12);
}

DEVICE_TEST(sample, greedy_takes_the_first_of_the_largest)
{
    const float logits[] = {-INFINITY, -5, -2, -3, -2}, zeros[] = {-1, -0.0F, 0};
    check_draws(context, logits, 5, 50, (segue_sample_params){100, 0.99F, .greedy = true});
    check_draws(context, zeros, 3, 50, (segue_sample_params){.greedy = true});
}

DEVICE_TEST(sample, depends_only_on_the_key)
{
    enum { WIDTH = 300, ROWS = 700, FEW = 9 };
    const float logits[WIDTH] = {0};
    int32_t *all = draw_columns(context, logits, WIDTH, ROWS, 0, (segue_sample_params){0});
    int32_t *last = draw_columns(context, logits, WIDTH, FEW, ROWS - FEW, (segue_sample_params){0});
    cr_expect_arr_eq(last, all + ROWS - FEW, FEW * sizeof *last);
    free(all);
    free(last);
}

static const segue_sample_params EACH_WAY[] = {{.top_p = 0}, {.top_p = 0.5F}, {.greedy = true}};

static segue_tensor *sample_two_rows(segue_context *context, const float *logits, int way)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *x = segue_graph_input(graph, floats(context, SEGUE_SHAPE(2, 3), logits));
    return evaluate(
        context, graph,
        segue_nn_sample(graph, x, counted_keys(context, graph, 2, 0, 0), &EACH_WAY[way]));
}

DEVICE_TEST(sample, of_nothing_is_minus_1)
{
    const float logits[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -3e38F, -INFINITY};
    for (int way = 0; way < 3; way++) {
        int32_t *columns = read_integers(context, sample_two_rows(context, logits, way));
        cr_expect(columns[0] == -1 && columns[1] == 1, "%s: way %d drew %d and %d",
                  device_id(context), way, columns[0], columns[1]);
        free(columns);
    }
}

DEVICE_TEST(sample, reports_nan_and_infinity)
{
    const float bad[] = {NAN, -NAN, INFINITY};
    for (int i = 0; i < 9; i++) {
        sample_two_rows(context, (float[]){0, 0, 0, 0, bad[i % 3], 0}, i / 3);
        FAILS(segue_wait(context), SEGUE_BAD_VALUE, "logits[1, 1] is NaN or +inf");
    }
}
