#include "harness.h"
#include "layers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    B = 2,
    T = 7,
    ROWS = B * T,
    W = 16,
    HEADS = 2,
    MEMORY_ROWS = 9,
    MEMORY_WIDTH = 5,
    ROOM = ROWS * 8 * W
};
enum { X, LENGTHS, MEMORY, MEMORY_LENGTHS };

static const int32_t lengths[B] = {7, 4}, memory_lengths[B] = {2, 6};

typedef struct block_case {
    const char *name;
    int64_t blocks;
    segue_block_params params;
    bool cross;
} block_case;

static segue_value *mix_nothing(segue_graph *graph, const char *name, segue_value *x,
                                segue_value *residual, void *user)
{
    return segue_layer_dense(graph, name, x, *(const int64_t *)user,
                             &(segue_dense_params){.activation = SEGUE_TANH, .residual = residual});
}

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    const block_case *test = settings;
    segue_block_params params = test->params;
    params.heads = HEADS;
    params.sequences.lengths = inputs[LENGTHS];
    if (test->cross) {
        params.memory = inputs[MEMORY];
        params.memory_sequences.lengths = inputs[MEMORY_LENGTHS];
    }
    return segue_transformer_stack(graph, "s", inputs[X], test->blocks, &params);
}

/* One block of the reference. It finds the parameters by their documented names. */
typedef struct block {
    const test_data *data;
    const segue_block_params *params;
    int number;
} block;

static const double *find(const block *at, const char *layer, const char *kind)
{
    char name[64];
    snprintf(name, sizeof name, "s.%d.%s.%s", at->number, layer, kind);
    return parameter_values(at->data, name);
}

static void dense(const block *at, const char *layer, reference_linear sizes, const double *x,
                  double *y)
{
    sizes.rows = sizes.rows ? sizes.rows : ROWS;
    sizes.weight = find(at, layer, "weight");
    sizes.bias = at->params->no_bias ? NULL : find(at, layer, "bias");
    cr_assert_not_null(sizes.weight, "there is no layer %s", layer);
    apply_linear(&sizes, x, y);
}

static void rotate(double *qkv)
{
    enum { HALF = W / HEADS / 2 };
    for (int row = 0; row < ROWS; row++)
        for (int head = 0; head < 2 * HEADS; head++)
            for (int i = 0; i < HALF; i++) {
                double *pair = &qkv[row * 3 * W + head * 2 * HALF + i], first = pair[0];
                double angle = row % T * pow(100, -(double)i / HALF);
                pair[0] = first * cos(angle) - pair[HALF] * sin(angle);
                pair[HALF] = first * sin(angle) + pair[HALF] * cos(angle);
            }
}

static void mix(const block *at, const double *x, double *y)
{
    double qkv[ROOM], mixed[ROOM];
    if (at->params->mixer) {
        dense(at, "mix", (reference_linear){.in = W, W, .activation = SEGUE_TANH}, x, y);
        return;
    }
    dense(at, "mix.qkv", (reference_linear){.in = W, 3 * W}, x, qkv);
    if (at->params->rotary)
        rotate(qkv);
    reference_batch batch = {SEGUE_SHAPE(B, T, 3 * W), lengths, B};
    apply_attention(
        &(reference_attention){batch, batch, W, HEADS, at->params->window, 0, at->params->causal},
        qkv, qkv, mixed);
    dense(at, "mix.out", (reference_linear){.in = W, W}, mixed, y);
}

static void cross(const block *at, const double *x, double *y)
{
    double queries[ROOM], keys[ROOM], mixed[ROOM];
    dense(at, "cross.q", (reference_linear){.in = W, W}, x, queries);
    dense(at, "cross.kv", (reference_linear){MEMORY_ROWS, MEMORY_WIDTH, .out = 2 * W},
          at->data->arrays[MEMORY], keys);
    apply_attention(&(reference_attention){{SEGUE_SHAPE(B, T, W), lengths, B},
                                           {SEGUE_SHAPE(MEMORY_ROWS, 2 * W), memory_lengths, B},
                                           W,
                                           .heads = HEADS},
                    queries, keys, mixed);
    dense(at, "cross.out", (reference_linear){.in = W, W}, mixed, y);
}

static void perceptron(const block *at, const double *x, double *y)
{
    size_t width = at->params->hidden ? (size_t)at->params->hidden : 4 * W;
    double gates[ROOM] = {0}, hidden[ROOM];
    if (at->params->swiglu) {
        dense(at, "mlp.up", (reference_linear){.in = W, 2 * width}, x, gates);
        for (size_t i = 0; i < ROWS * width; i++) {
            const double *gate = &gates[i + i / width * width];
            hidden[i] = reference_activation(SEGUE_SILU, gate[0]) * gate[width];
        }
    } else {
        segue_activation activation = at->params->activation ? at->params->activation : SEGUE_GELU;
        dense(at, "mlp.up", (reference_linear){.in = W, width, .activation = activation}, x,
              hidden);
    }
    dense(at, "mlp.down", (reference_linear){.in = width, W}, hidden, y);
}

static void add_part(const block *at, const char *norm_name,
                     void (*part)(const block *, const double *, double *), double *x)
{
    reference_norm norm = {ROWS,
                           W,
                           find(at, norm_name, "scale"),
                           find(at, norm_name, "shift"),
                           1e-5,
                           at->params->norm.rms};
    cr_assert(norm.scale && !norm.shift == norm.rms);
    double normal[ROWS * W], y[ROWS * W];
    apply_norm(&norm, x, normal);
    part(at, at->params->post_norm ? x : normal, y);
    for (int i = 0; i < ROWS * W; i++)
        x[i] = y[i] += x[i];
    if (at->params->post_norm)
        apply_norm(&norm, y, x);
}

static void reference(const test_data *data, double *result)
{
    const block_case *test = data->settings;
    memcpy(result, data->arrays[X], ROWS * W * sizeof *result);
    for (block at = {data, &test->params, 0}; at.number < test->blocks; at.number++) {
        add_part(&at, "mix_norm", mix, result);
        if (test->cross)
            add_part(&at, "cross_norm", cross, result);
        add_part(&at, "mlp_norm", perceptron, result);
    }
}

static void check(segue_context *context, segue_precision precision, block_case test)
{
    check_case(context,
               &(test_case){
                   test.name,
                   INPUTS({.shape = SEGUE_SHAPE(B, T, W)}, {SEGUE_SHAPE(B), .integers = lengths},
                          {.shape = SEGUE_SHAPE(MEMORY_ROWS, MEMORY_WIDTH)},
                          {SEGUE_SHAPE(B), .integers = memory_lengths}),
                   build,
                   reference,
                   &test,
                   precision,
               });
}

PRECISION_TEST(blocks, match_the_reference)
{
    int64_t width = W;
    check(context, precision,
          (block_case){"pre-norm, with idle dropout", 2,
                       .params = {.causal = true, .dropout = 0.5F}});
    check(context, precision,
          (block_case){"post-norm", 2,
                       .params = {true, .window = 3, .hidden = 21, .activation = SEGUE_GELU_TANH}});
    check(context, precision,
          (block_case){"a decoder",
                       2,
                       {.norm.rms = true,
                        .no_bias = true,
                        .causal = true,
                        .rotary = true,
                        .rotary_base = 100,
                        .hidden = 24,
                        .swiglu = true},
                       true});
    check(context, precision,
          (block_case){"a mixer", 1, .params = {.mixer = mix_nothing, .user = &width}});
}

DEVICE_TEST(checked, blocks)
{
    check(context, SEGUE_FP32, (block_case){"a block", 1, .params = {.hidden = 5}});
}

static uint64_t count_launches(segue_context *context, segue_precision precision, bool post_norm,
                               bool differentiates, int64_t blocks)
{
    segue_weights *weights = make_weights(context, 1);
    segue_graph *graph = make_graph(context, (segue_graph_params){weights, .precision = precision});
    segue_value *x = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(B, T, W), 1));
    x = segue_transformer_stack(graph, "s", x, blocks,
                                &(segue_block_params){post_norm, .heads = HEADS});
    segue_graph_output(graph, x, normal_tensor(context, SEGUE_SHAPE(B, T, W), 1));
    if (differentiates)
        segue_graph_differentiate(graph, x, NULL);
    require_ok(context, segue_graph_run(graph));
    uint64_t before = segue_context_usage(context).dispatches;
    require_ok(context, segue_graph_run(graph));
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    return segue_context_usage(context).dispatches - before;
}

/* Backward: three launches for each of four dense layers, and two for attention and each norm. */
PRECISION_TEST(blocks, need_no_launch_to_convert_or_add)
{
    for (int bits = 0; bits < 4; bits++) {
        bool post_norm = bits & 1, differentiates = bits & 2;
        uint64_t launches = count_launches(context, precision, post_norm, differentiates, 2) -
                            count_launches(context, precision, post_norm, differentiates, 1);
        cr_expect_eq(launches, differentiates ? 7 + 18 : 7, "%s: case %d takes %d",
                     device_id(context), bits, (int)launches);
    }
}

static void run_twice(segue_context *context, uint64_t seed, float *results[2])
{
    segue_weights *weights = make_weights(context, 1);
    segue_graph *graph =
        make_graph(context, (segue_graph_params){weights, .training = true, .seed = seed});
    segue_value *x = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(T, W), 1));
    segue_tensor *y = normal_tensor(context, SEGUE_SHAPE(T, W), 1);
    segue_graph_output(graph,
                       segue_transformer_block(
                           graph, "b", x, &(segue_block_params){.heads = HEADS, .dropout = 0.5F}),
                       y);
    float *given = read_floats(context, y);
    for (int run = 0; run < 2; run++) {
        require_ok(context, segue_graph_run(graph));
        results[run] = read_floats(context, y);
        int unchanged = 0;
        for (int i = 0; i < T * W; i++)
            unchanged += results[run][i] == given[i];
        cr_expect(unchanged > T * W / 10 && unchanged < T * W * 4 / 10, "both parts dropped %d",
                  unchanged);
    }
    free(given);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
}

DEVICE_TEST(blocks, dropout_follows_the_seed_and_the_run)
{
    float *results[6];
    for (size_t i = 0; i < 3; i++)
        run_twice(context, i / 2, &results[2 * i]);
    size_t bytes = T * W * sizeof(float);
    cr_expect_arr_eq(results[1], results[3], bytes);
    cr_expect_arr_neq(results[0], results[1], bytes);
    cr_expect_arr_neq(results[0], results[4], bytes);
    for (int i = 0; i < 6; i++)
        free(results[i]);
}

static void expect_refusal(segue_context *context, const char *name, segue_block_params params,
                           segue_status status, const char *cause)
{
    segue_weights *weights = make_weights(context, 1);
    segue_graph *graph = make_graph(context, (segue_graph_params){.weights = weights});
    segue_value *x = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(T, W), 1));
    cr_expect_null(segue_transformer_block(graph, name, x, &params));
    expect_failure(context, segue_graph_status(graph), status, cause);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
}

static segue_value *mix_badly(segue_graph *graph, const char *name, segue_value *x,
                              segue_value *residual, void *user)
{
    (void)residual;
    return mix_nothing(graph, name, x, NULL, user);
}

DEVICE_TEST(blocks, bad_arguments)
{
    char long_name[SEGUE_MAX_LAYER_NAME] = {0};
    memset(long_name, 'a', sizeof long_name - 1);
    expect_refusal(context, long_name, (segue_block_params){0}, SEGUE_PAST_LIMIT,
                   "more than 255 bytes");
    expect_refusal(context, NULL, (segue_block_params){0}, SEGUE_BAD_ARGUMENT, "name is required");
    expect_refusal(context, "b", (segue_block_params){.heads = 3}, SEGUE_BAD_ARGUMENT,
                   "heads is 3");
    expect_refusal(context, "b", (segue_block_params){.dropout = 1}, SEGUE_BAD_ARGUMENT,
                   "dropout is 1");
    expect_refusal(context, "b", (segue_block_params){.hidden = -1}, SEGUE_BAD_ARGUMENT,
                   "hidden is -1");
    expect_refusal(context, "b", (segue_block_params){.mixer = mix_badly, .user = &(int64_t){3}},
                   SEGUE_BAD_ARGUMENT, "the mixer's result has shape [7, 3]");
}
