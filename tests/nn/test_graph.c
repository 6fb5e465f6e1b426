/* The graph itself: how values are shared, what is left out, and what a run costs. */
#include "harness.h"
#include "layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { N = 6, SQUARE = N * N };

static void multiply(const double *x, const double *weight, const double *residual,
                     segue_activation activation, double *y)
{
    apply_linear(&(reference_linear){N, N, N, weight, NULL, residual, false, activation}, x, y);
}

static segue_value *linear(segue_graph *graph, segue_value *x, segue_value *weight,
                           segue_value *residual, segue_activation activation)
{
    return segue_nn_linear(graph, x, weight,
                           &(segue_linear_params){.activation = activation, .residual = residual});
}

/* One value in every role, an activation with two readers, and one whose only reader has it as its
 * weight. */
static segue_value *build_tangle(segue_graph *graph, segue_value *const *inputs,
                                 const void *settings)
{
    (void)settings;
    segue_value *x = inputs[0], *vector = inputs[1];
    segue_value *a = linear(graph, x, x, x, SEGUE_TANH), *b = linear(graph, a, x, NULL, SEGUE_GELU);
    segue_value *c = linear(graph, b, x, b, SEGUE_IDENTITY),
                *d = linear(graph, a, x, NULL, SEGUE_SIGMOID);
    return segue_nn_norm(graph, linear(graph, c, d, a, SEGUE_IDENTITY),
                         &(segue_norm_params){vector, .shift = vector});
}

static void tangle(const test_data *data, double *result)
{
    const double *x = data->arrays[0], *vector = data->arrays[1];
    double a[SQUARE], b[SQUARE], c[SQUARE], d[SQUARE], e[SQUARE];
    multiply(x, x, x, SEGUE_TANH, a);
    multiply(a, x, NULL, SEGUE_GELU, b);
    multiply(b, x, b, SEGUE_IDENTITY, c);
    multiply(a, x, NULL, SEGUE_SIGMOID, d);
    multiply(c, d, a, SEGUE_IDENTITY, e);
    apply_norm(&(reference_norm){N, N, vector, vector, 1e-5, false}, e, result);
}

PRECISION_TEST(graph, shared_values_add_up_their_gradients)
{
    check_case(context, &(test_case){"a tangle",
                                     INPUTS({SEGUE_SHAPE(N, N), .deviation = 0.5},
                                            {.shape = SEGUE_SHAPE(N)}),
                                     build_tangle, tangle, .precision = precision});
}

/* Rows of 6, 4 and 9 are padded differently in float16. */
static segue_value *build_reshaped(segue_graph *graph, segue_value *const *inputs,
                                   const void *settings)
{
    (void)settings;
    segue_value *y = linear(graph, inputs[0], inputs[0], NULL, SEGUE_TANH);
    y = linear(graph, segue_nn_reshape(graph, y, SEGUE_SHAPE(9, 4)),
               segue_nn_reshape(graph, y, SEGUE_SHAPE(4, 9)), NULL, SEGUE_IDENTITY);
    return segue_nn_reshape(graph, y, SEGUE_SHAPE(3, 27));
}

static void reshaped(const test_data *data, double *result)
{
    double y[SQUARE];
    multiply(data->arrays[0], data->arrays[0], NULL, SEGUE_TANH, y);
    apply_linear(&(reference_linear){9, 4, 9, .weight = y}, y, result);
}

PRECISION_TEST(graph, reshaping)
{
    check_case(context, &(test_case){"reshaping", INPUTS({SEGUE_SHAPE(N, N), .deviation = 0.5}),
                                     build_reshaped, reshaped, .precision = precision});
}

static segue_tensor *blank(segue_context *context, const segue_value *like)
{
    return normal_tensor(context, segue_value_shape(like), 99);
}

static bool same_bits(segue_context *context, const segue_tensor *first, const segue_tensor *second)
{
    float *a = read_floats(context, first), *b = read_floats(context, second);
    bool same = memcmp(a, b, segue_tensor_bytes(first)) == 0;
    free(a);
    free(b);
    return same;
}

static uint64_t count_launches(segue_context *context, segue_graph *graph)
{
    require_ok(context, segue_graph_run(graph));
    uint64_t before = segue_context_usage(context).dispatches;
    require_ok(context, segue_graph_run(graph));
    return segue_context_usage(context).dispatches - before;
}

DEVICE_TEST(graph, detached_and_unused_values)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_tensor *given = normal_tensor(context, SEGUE_SHAPE(N, N), 1),
                 *pull = normal_tensor(context, SEGUE_SHAPE(N, N), 2);
    segue_value *x = segue_graph_input(graph, given), *fixed = segue_nn_detach(graph, x);
    segue_value *unused = segue_nn_norm(graph, x, NULL),
                *y = linear(graph, fixed, fixed, x, SEGUE_IDENTITY);
    segue_tensor *outputs[5];
    for (int i = 0; i < 5; i++)
        outputs[i] = blank(context, x);
    segue_graph_differentiate(graph, y, pull);
    segue_graph_output_gradient(graph, x, outputs[0]);
    segue_graph_output_gradient(graph, unused, outputs[1]);
    segue_graph_output(graph, fixed, outputs[2]);
    segue_graph_output(graph, y, outputs[3]);
    segue_graph_output(graph, y, outputs[4]);
    cr_expect_eq(count_launches(context, graph), 1);
    cr_expect(same_bits(context, outputs[0], pull));
    cr_expect(same_bits(context, outputs[1],
                        make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(N, N), NULL)));
    cr_expect(same_bits(context, outputs[2], given));
    cr_expect(same_bits(context, outputs[3], outputs[4]) &&
              !same_bits(context, outputs[3], blank(context, x)));
    segue_graph_destroy(graph);
}

/* With the objective's default gradient of ones, the hidden value's is the row sums of the weight.
 */
PRECISION_TEST(graph, a_hidden_gradient_has_no_slopes_and_no_loss_scale)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){.precision = precision});
    segue_tensor *given = normal_tensor(context, SEGUE_SHAPE(N, N), 1);
    segue_value *x = segue_graph_input(graph, given),
                *hidden = linear(graph, x, x, NULL, SEGUE_TANH);
    segue_tensor *gradient = blank(context, hidden);
    segue_graph_differentiate(graph, linear(graph, hidden, x, NULL, SEGUE_IDENTITY), NULL);
    segue_graph_output_gradient(graph, hidden, gradient);
    require_ok(context, segue_graph_run(graph));
    float *weight = read_floats(context, given), *got = read_floats(context, gradient);
    for (int i = 0; i < SQUARE; i++) {
        double sum = 0;
        for (int j = 0; j < N; j++)
            sum += weight[i % N * N + j];
        cr_expect(fabs(got[i] - sum) < 5e-3, "%s: %g, not %g", device_id(context), got[i], sum);
    }
    free(weight);
    free(got);
    segue_graph_destroy(graph);
}

typedef struct chain {
    segue_weights *weights;
    segue_graph *graph;
    segue_tensor *x, *y;
} chain;

static chain make_chain(segue_context *context, int depth, bool differentiates)
{
    chain made = {make_weights(context, 1), .x = normal_tensor(context, SEGUE_SHAPE(64, 8), 1)};
    made.graph = make_graph(context, (segue_graph_params){.weights = made.weights});
    segue_value *weight =
        segue_graph_parameter(made.graph, "weight", SEGUE_SHAPE(8, 8), (segue_initial){0, 0.3F});
    segue_value *x = segue_graph_input(made.graph, made.x), *y = x;
    for (int i = 0; i < depth; i++)
        y = linear(made.graph, y, weight, y, SEGUE_TANH);
    made.y = blank(context, y);
    if (differentiates) {
        segue_graph_differentiate(made.graph, y, NULL);
        segue_graph_output_gradient(made.graph, x, made.y);
    } else {
        segue_graph_output(made.graph, y, made.y);
    }
    return made;
}

static void destroy_chain(chain made)
{
    segue_graph_destroy(made.graph);
    segue_weights_destroy(made.weights);
}

static uint64_t measure(segue_context *context, segue_graph *graph)
{
    uint64_t bytes = 0;
    segue_usage before = segue_context_usage(context);
    require_ok(context, segue_measure_begin(context));
    require_ok(context, segue_graph_run(graph));
    require_ok(context, segue_measure_end(context, &bytes));
    cr_expect_eq(segue_context_usage(context).dispatches, before.dispatches);
    return bytes;
}

DEVICE_TEST(graph, inference_memory_does_not_grow_with_depth)
{
    chain deep = make_chain(context, 40, false);
    uint64_t value_bytes = segue_tensor_bytes(deep.x);
    cr_expect_eq(measure(context, deep.graph), 2 * value_bytes);
    require_ok(context, segue_graph_run(deep.graph));
    uint64_t idle = segue_context_usage(context).bytes_in_use;
    require_ok(context, segue_graph_run(deep.graph));
    cr_expect_eq(segue_context_usage(context).bytes_in_use, idle + 2 * value_bytes);
    destroy_chain(deep);
}

DEVICE_TEST(graph, measuring_gives_the_peak_and_later_runs_allocate_nothing)
{
    uint64_t idle = segue_context_usage(context).bytes_in_use;
    chain made = make_chain(context, 5, true);
    uint64_t bytes = measure(context, made.graph);
    require_ok(context, segue_graph_run(made.graph));
    cr_expect_eq(segue_context_usage(context).peak_working_bytes, bytes);
    require_ok(context, segue_graph_run(made.graph));
    require_ok(context, segue_wait(context));
    segue_usage before = segue_context_usage(context);
    for (int run = 0; run < 3; run++) {
        require_ok(context, segue_graph_run(made.graph));
        require_ok(context, segue_wait(context));
    }
    segue_usage after = segue_context_usage(context);
    cr_expect(after.allocations == before.allocations &&
              after.kernels_built == before.kernels_built);
    segue_tensor_destroy(made.x);
    segue_tensor_destroy(made.y);
    destroy_chain(made);
    cr_expect_eq(segue_context_usage(context).bytes_in_use, idle);
}

/* The parameter gets its first values during the recording, but only once. */
DEVICE_TEST(graph, a_recorded_run_reads_new_inputs_and_weights)
{
    chain recorded = make_chain(context, 3, true), plain = make_chain(context, 3, true);
    segue_recording *recording;
    require_ok(context, segue_recording_begin(context));
    require_ok(context, segue_graph_run(recorded.graph));
    require_ok(context, segue_recording_end(context, &recording));
    float *values = read_floats(context, normal_tensor(context, SEGUE_SHAPE(64, 8), 5));
    for (int turn = 0; turn < 3; turn++) {
        require_ok(context, segue_graph_run(plain.graph));
        cr_expect(!same_bits(context, recorded.y, plain.y));
        require_ok(context, segue_recording_replay(recording));
        cr_expect(same_bits(context, recorded.y, plain.y));
        for (int i = 0; i < 2; i++) {
            const chain *next = i ? &plain : &recorded;
            require_ok(context,
                       turn
                           ? segue_weights_write(next->weights, "weight", SEGUE_SHAPE(8, 8), values)
                           : segue_tensor_write(next->x, values, segue_tensor_bytes(next->x)));
        }
    }
    free(values);
    destroy_chain(recorded);
    destroy_chain(plain);
}

LIMITED_DEVICE_TEST(graph, a_value_past_a_binding_is_refused_by_its_shape, SMALL_BINDINGS)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *x = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(200, 1), 1));
    segue_value *y = segue_nn_linear(graph, x, x, &(segue_linear_params){.transposed = true});
    segue_graph_output(graph, y, make_tensor(context, SEGUE_FLOAT32, segue_value_shape(y), NULL));
    expect_failure(context, segue_graph_run(graph), SEGUE_PAST_LIMIT, "value of shape [200, 200]");
    segue_graph_destroy(graph);
}

LIMITED_DEVICE_TEST(graph, running_out_of_memory_leaks_none, .memory_bytes = 1 << 18)
{
    chain made = make_chain(context, 200, true);
    expect_failure(context, segue_graph_run(made.graph), SEGUE_OUT_OF_MEMORY,
                   "a value of the graph");
    uint64_t in_use = segue_context_usage(context).bytes_in_use;
    cr_expect_leq(in_use, 3 * segue_tensor_bytes(made.x));
    expect_failure(context, segue_graph_run(made.graph), SEGUE_OUT_OF_MEMORY,
                   "a value of the graph");
    cr_expect_eq(segue_context_usage(context).bytes_in_use, in_use);
    destroy_chain(made);
}

/* The values grow, so a recording would need all of them at once, and a run only two. */
LIMITED_DEVICE_TEST(graph, without_room_for_a_recording_it_runs_again_all_the_same,
                    .memory_bytes = 1 << 19)
{
    enum { PIECE = 2048, PIECES = 16 };
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_tensor *x = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(PIECE), NULL);
    segue_tensor *y = make_tensor(context, SEGUE_FLOAT32, (segue_shape){0}, NULL);
    segue_value *piece = segue_graph_input(graph, x), *whole = piece;
    for (int i = 1; i < PIECES; i++)
        whole = segue_nn_join(graph, whole, piece, 0);
    segue_graph_output(graph, segue_nn_reduce(graph, whole, SEGUE_SUM, 0), y);
    for (int run = 1; run <= 3; run++) {
        float values[PIECE] = {(float)run}, sum = 0;
        require_ok(context, segue_tensor_write(x, values, sizeof values));
        require_ok(context, segue_graph_run(graph));
        require_ok(context, segue_tensor_read(y, &sum, sizeof sum));
        cr_expect_eq(sum, PIECES * run);
    }
    cr_expect_lt(segue_context_usage(context).bytes_in_use, 2 * segue_tensor_bytes(x));
    segue_graph_destroy(graph);
}

typedef struct bench {
    segue_context *context;
    segue_weights *weights;
    segue_graph *graph;
    segue_tensor *tensor;
    segue_value *x, *integers; /* [2, 3, 6] and [2] */
} bench;

static void reset(bench *at)
{
    segue_graph_destroy(at->graph);
    at->graph = make_graph(at->context, (segue_graph_params){.weights = at->weights});
    at->tensor = normal_tensor(at->context, SEGUE_SHAPE(2, 3, 6), 1);
    at->x = segue_graph_input(at->graph, at->tensor);
    at->integers =
        segue_graph_input(at->graph, make_tensor(at->context, SEGUE_INT32, SEGUE_SHAPE(2), NULL));
}

/* The first failure outlasts later calls, and other messages on the context. */
static void expect_refusal(bench *at, segue_status status, const char *cause)
{
    if (segue_graph_status(at->graph) != SEGUE_OK)
        cr_expect_null(segue_nn_norm(at->graph, at->x, NULL));
    cr_expect_neq(segue_tensor_write(at->tensor, NULL, 1), SEGUE_OK);
    expect_failure(at->context, segue_graph_run(at->graph), status, cause);
    expect_failure(at->context, segue_graph_status(at->graph), status, cause);
    reset(at);
}

#define REFUSES(call, cause) ((void)(call), expect_refusal(&at, SEGUE_BAD_ARGUMENT, cause))
#define PARAMETER(name, ...)                                                                       \
    segue_graph_parameter(at.graph, name, SEGUE_SHAPE(__VA_ARGS__), (segue_initial){0})

DEVICE_TEST(graph, bad_arguments)
{
    bench at = {context, .weights = make_weights(context, 1)}, other = at;
    reset(&at);
    reset(&other);
    REFUSES(segue_graph_input(at.graph, NULL), "segue_graph_input: tensor is required");
    REFUSES(segue_graph_input(at.graph, make_tensor(context, SEGUE_FLOAT64, SEGUE_SHAPE(1), NULL)),
            "is float64");
    REFUSES(segue_nn_norm(at.graph, other.x, NULL), "x belongs to another graph");
    REFUSES(segue_nn_norm(at.graph, at.integers, NULL), "x is int32; expected float32");
    REFUSES(segue_nn_norm(at.graph, at.x, &(segue_norm_params){.epsilon = -1}), "epsilon is -1");
    REFUSES(segue_nn_norm(at.graph, at.x, &(segue_norm_params){.scale = at.x}),
            "scale has shape [2, 3, 6]; expected [6]");
    REFUSES(segue_nn_linear(at.graph, at.x, PARAMETER("w", 5, 6), NULL),
            "weight has shape [5, 6]; expected [6, out]");
    REFUSES(PARAMETER("w", 6, 5), "parameter w has shape [5, 6], not [6, 5]");
    REFUSES(PARAMETER("v", -1), "negative size");
    REFUSES(linear(at.graph, at.x, PARAMETER("u", 6, 4), at.x, SEGUE_IDENTITY),
            "residual has shape");
    REFUSES(linear(at.graph, at.x, PARAMETER("u", 6, 4), NULL, (segue_activation)7),
            "activation is 7");
    REFUSES(segue_nn_reshape(at.graph, at.x, SEGUE_SHAPE(35)), "expected 36 elements");
    REFUSES(segue_nn_attention(at.graph, at.x, &(segue_attention_params){.heads = 3}),
            "heads is 3");
    REFUSES(segue_nn_attention(at.graph, at.x, &(segue_attention_params){.scale = NAN}),
            "scale is nan");
    REFUSES(segue_nn_attention(at.graph, at.x, &(segue_attention_params){.memory = at.x}),
            "expected 2 of width 12");
    REFUSES(
        segue_nn_attention(at.graph, at.x, &(segue_attention_params){.sequences.lengths = at.x}),
        "sequences.lengths is float32");
    REFUSES(
        segue_nn_attention(at.graph, at.x, &(segue_attention_params){.sequences.max_length = 2}),
        "max_length is 2");
    REFUSES(segue_graph_output(at.graph, at.integers, at.tensor),
            "tensor is float32; expected int32");
    REFUSES(segue_graph_output(at.graph, at.x, at.tensor), "overlaps");
    REFUSES(segue_graph_output_gradient(at.graph, at.x, other.tensor), "there is no objective");
    segue_graph_differentiate(at.graph, at.x, NULL);
    REFUSES(segue_graph_differentiate(at.graph, at.x, NULL), "an objective already");
    require_ok(context, segue_graph_run(at.graph));
    REFUSES(segue_nn_detach(at.graph, at.x), "a graph that has run");
    PARAMETER("huge", 1 << 16, 1 << 15);
    expect_refusal(&at, SEGUE_PAST_LIMIT, "the limit is 2147483647 elements");

    segue_graph *none;
    expect_failure(context,
                   segue_graph_create(context, &(segue_graph_params){.loss_scale = -1}, &none),
                   SEGUE_BAD_ARGUMENT, "loss_scale is -1");
    cr_expect(!none && !segue_nn_norm(NULL, NULL, NULL) &&
              segue_graph_run(NULL) == SEGUE_BAD_ARGUMENT);
    segue_graph_destroy(at.graph);
    segue_graph_destroy(other.graph);
    segue_weights_destroy(at.weights);
}
