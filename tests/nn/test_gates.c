/* SwiGLU and dropout. */
#include "harness.h"

#include <math.h>
#include <segue/nn.h>
#include <stdlib.h>
#include <string.h>

static segue_value *build_swiglu(segue_graph *graph, segue_value *const *x, const void *settings)
{
    (void)settings;
    return segue_nn_swiglu(graph, x[0]);
}

static void reference_swiglu(const test_data *data, double *y)
{
    const size_t hidden = data->shapes[0].size[1] / 2;
    for (size_t i = 0; i < count_of(data->shapes[0]) / 2; i++) {
        const double *gate = data->arrays[0] + i / hidden * 2 * hidden + i % hidden;
        y[i] = gate[0] / (1 + exp(-gate[0])) * gate[hidden];
    }
}

PRECISION_TEST(gates, swiglu)
{
    const int64_t widths[] = {0, 2, 6, 8, 12, 24, 74, 256};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++)
        check_case(context,
                   &(test_case){"swiglu", INPUTS({SEGUE_SHAPE(5, widths[i]), .deviation = 3}),
                                .build = build_swiglu, .reference = reference_swiglu,
                                .precision = precision, .unaligned = i == 5, .seed = i});
}

static segue_value *build_between_products(segue_graph *graph, segue_value *const *x,
                                           const void *settings)
{
    (void)settings;
    return through_product(graph, segue_nn_swiglu(graph, through_product(graph, x[0])));
}

/* Without a gradient, the first product does the gating. */
PRECISION_TEST(gates, swiglu_between_products)
{
    const int64_t widths[] = {16, 48, 16, 144, 20};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++)
        check_case(context, &(test_case){"swiglu", INPUTS({.shape = SEGUE_SHAPE(5, widths[i])}),
                                         .build = build_between_products, .forward_only = i >= 2,
                                         .reference = reference_swiglu, .precision = precision});
}

enum { ROWS = 400, WIDTH = 101, COUNT = ROWS * WIDTH };

/* Two nodes drop from ones. The first adds a residual of twos, and is differentiated. */
typedef struct dropping {
    segue_context *context;
    segue_graph *graph;
    segue_tensor *results[2], *gradients[2];
} dropping;

static dropping make_dropping(segue_context *context, segue_graph_params params, float rate)
{
    dropping made = {context, .graph = make_graph(context, params)};
    segue_tensor *zeros = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS, WIDTH), NULL);
    segue_value *inputs[2];
    for (int i = 0; i < 2; i++) {
        inputs[i] =
            segue_nn_affine(made.graph, segue_graph_input(made.graph, zeros), 1, (float)i + 1);
        made.results[i] = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS, WIDTH), NULL);
        made.gradients[i] = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(ROWS, WIDTH), NULL);
    }
    segue_value *first = segue_nn_dropout(made.graph, inputs[0], rate, inputs[1]);
    segue_graph_output(made.graph, first, made.results[0]);
    segue_graph_output(made.graph, segue_nn_dropout(made.graph, inputs[0], rate, NULL),
                       made.results[1]);
    segue_graph_differentiate(made.graph, first, NULL);
    for (int i = 0; i < 2; i++)
        segue_graph_output_gradient(made.graph, inputs[i], made.gradients[i]);
    return made;
}

typedef struct masks {
    bool dropped[2][COUNT];
} masks;

/* Runs the graph, and checks its numbers against the masks that they show. */
static void draw_masks(const dropping *made, float rate, masks *drawn)
{
    require_ok(made->context, segue_graph_run(made->graph));
    float *arrays[4];
    for (int i = 0; i < 4; i++)
        arrays[i] = read_floats(made->context, i < 2 ? made->results[i] : made->gradients[i - 2]);
    for (size_t i = 0; i < COUNT; i++) {
        drawn->dropped[0][i] = arrays[0][i] == 2;
        drawn->dropped[1][i] = arrays[1][i] == 0;
        double kept = drawn->dropped[0][i] ? 0 : 1 / (1.0 - rate);
        cr_assert(fabs(arrays[0][i] - 2 - kept) < 1e-5 && fabs(arrays[2][i] - kept) < 1e-5 &&
                      arrays[3][i] == 1,
                  "%s: element %zu", device_id(made->context), i);
    }
    for (int i = 0; i < 4; i++)
        free(arrays[i]);
}

static void draw_first_masks(segue_context *context, segue_graph_params params, float rate,
                             masks *drawn)
{
    dropping made = make_dropping(context, params, rate);
    draw_masks(&made, params.training ? rate : 0, drawn);
    segue_graph_destroy(made.graph);
}

/* Within five standard deviations. */
static void expect_both_dropped(const bool *a, const bool *b, size_t count, double chance)
{
    double both = 0, expected = (double)count * chance;
    for (size_t i = 0; i < count; i++)
        both += a[i] && b[i];
    cr_expect_leq(fabs(both - expected), 5 * sqrt(expected), "%g, not %g", both, expected);
}

PRECISION_TEST(gates, dropout_is_independent_across_elements_nodes_runs_and_seeds)
{
    static masks drawn[4];
    const float rates[] = {0.1F, 0.75F};
    for (int i = 0; i < 2; i++) {
        segue_graph_params params = {.precision = precision, .training = true, .seed = 5};
        dropping made = make_dropping(context, params, rates[i]);
        for (int run = 0; run < 3; run++)
            draw_masks(&made, rates[i], &drawn[run]);
        segue_graph_destroy(made.graph);
        params.seed += i ? 1 : UINT64_C(1) << 32;
        draw_first_masks(context, params, rates[i], &drawn[3]);

        const bool *first = drawn[0].dropped[0];
        const double twice = (double)rates[i] * rates[i];
        expect_both_dropped(first, first, COUNT, rates[i]);
        expect_both_dropped(first, drawn[0].dropped[1], COUNT, twice);
        for (int other = 1; other < 4; other++)
            expect_both_dropped(drawn[other - 1].dropped[0], drawn[other].dropped[0], COUNT, twice);
        for (size_t gap = 1; gap <= WIDTH; gap += gap < 4 ? 1 : WIDTH - 4)
            expect_both_dropped(first, first + gap, COUNT - gap, twice);
    }
}

DEVICE_TEST(gates, dropout_is_the_same_on_every_device)
{
    static masks first, drawn;
    static bool has_first;
    const segue_graph_params params = {.training = true, .seed = 11};
    if (!has_first)
        draw_first_masks(context, params, 0.3F, &first);
    has_first = true;
    draw_first_masks(context, params, 0.3F, &drawn);
    cr_expect_arr_eq(&drawn, &first, sizeof first);
}

DEVICE_TEST(gates, dropout_can_do_nothing)
{
    static masks drawn;
    for (int training = 0; training < 2; training++) {
        const segue_graph_params params = {.training = training};
        const float rate = training ? 0 : 0.5F;
        draw_first_masks(context, params, rate, &drawn);
        expect_both_dropped(drawn.dropped[0], drawn.dropped[0], COUNT, 0);
        segue_graph *graph = make_graph(context, params);
        segue_value *x = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(3), 0));
        cr_expect(x && segue_nn_dropout(graph, x, rate, NULL) == x);
        segue_graph_destroy(graph);
    }
}

static segue_value *dense(segue_graph *graph, const char *name, segue_value *x, int64_t out)
{
    return segue_nn_linear(
        graph, x, segue_graph_parameter(graph, name, SEGUE_SHAPE(16, out), (segue_initial){0}),
        NULL);
}

/* Of a training run of two linear layers with the operation between them, or with none. */
static uint64_t count_launches(segue_context *context, segue_precision precision,
                               const char *between)
{
    segue_weights *weights = make_weights(context, 0);
    segue_graph *graph =
        make_graph(context, (segue_graph_params){weights, precision, .training = true});
    segue_value *x = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(8, 16), 0));
    segue_value *y = dense(graph, "first", x, strcmp(between, "swiglu") == 0 ? 32 : 16);
    if (strcmp(between, "swiglu") == 0)
        y = segue_nn_swiglu(graph, y);
    if (strcmp(between, "dropout") == 0)
        y = segue_nn_dropout(graph, y, 0.5F, x);
    if (strcmp(between, "rotary") == 0)
        y = segue_nn_rotary(
            graph, y,
            segue_graph_input(graph, make_tensor(context, SEGUE_INT32, SEGUE_SHAPE(8), NULL)),
            NULL);
    segue_graph_differentiate(graph, dense(graph, "second", y, 16), NULL);
    require_ok(context, segue_graph_run(graph));
    uint64_t before = segue_context_usage(context).dispatches;
    require_ok(context, segue_graph_run(graph));
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    return segue_context_usage(context).dispatches - before;
}

PRECISION_TEST(gates, one_launch_each_way)
{
    const uint64_t plain = count_launches(context, precision, "");
    cr_expect_eq(count_launches(context, precision, "swiglu"), plain + 2);
    cr_expect_eq(count_launches(context, precision, "rotary"), plain + 2);
    cr_expect_eq(count_launches(context, precision, "dropout"), plain + 3, "one counts the runs");
}

DEVICE_TEST(checked, gates)
{
    static masks drawn;
    check_case(context, &(test_case){"swiglu", INPUTS({.shape = SEGUE_SHAPE(3, 10)}),
                                     .build = build_swiglu, .reference = reference_swiglu});
    draw_first_masks(context, (segue_graph_params){.training = true}, 0.5F, &drawn);
}
