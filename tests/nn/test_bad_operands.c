/* What the operations refuse as a graph is built, and what they report as it runs. */
#include "harness.h"

#include <math.h>
#include <segue/nn.h>

static segue_value *zeros(segue_context *context, segue_graph *graph, segue_dtype dtype,
                          segue_shape shape)
{
    return segue_graph_input(graph, make_tensor(context, dtype, shape, NULL));
}

#define FLOATS(...) zeros(context, graph, SEGUE_FLOAT32, SEGUE_SHAPE(__VA_ARGS__))
#define INTEGERS(...) zeros(context, graph, SEGUE_INT32, SEGUE_SHAPE(__VA_ARGS__))
#define SCALAR zeros(context, graph, SEGUE_FLOAT32, (segue_shape){0})

#define EXPECT_STATUS(status, cause, operation, ...)                                               \
    do {                                                                                           \
        segue_graph *graph = make_graph(context, (segue_graph_params){0});                         \
        cr_expect_null(segue_nn_##operation(graph, __VA_ARGS__));                                  \
        expect_failure(context, segue_graph_status(graph), status, cause);                         \
        segue_graph_destroy(graph);                                                                \
    } while (0)
#define EXPECT_REFUSAL(...) EXPECT_STATUS(SEGUE_BAD_ARGUMENT, __VA_ARGS__)

DEVICE_TEST(bad_operands, elements_and_axes)
{
    EXPECT_REFUSAL("x is required", exp, NULL);
    EXPECT_REFUSAL("x is int32", log, INTEGERS(2));
    EXPECT_REFUSAL("activation is 99", activate, FLOATS(2), 99);
    EXPECT_REFUSAL("do not broadcast", add, FLOATS(2, 3), FLOATS(2));
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "the result", multiply, FLOATS(65536, 1), FLOATS(65536));
    EXPECT_REFUSAL("an even width", swiglu, FLOATS(2, 3));
    EXPECT_REFUSAL("rate is 1", dropout, FLOATS(2), 1, NULL);
    EXPECT_REFUSAL("rate is nan", dropout, FLOATS(2), NAN, NULL);
    EXPECT_REFUSAL("residual has shape [1]", dropout, FLOATS(2), 0.5F, FLOATS(1));
    EXPECT_REFUSAL("reduction is 7", reduce, FLOATS(2), 7, 0);
    EXPECT_REFUSAL("axis is -2", reduce, FLOATS(2), SEGUE_SUM, -2);
    EXPECT_REFUSAL("axis is 0", slice, SCALAR, 0, 0, 0);
    EXPECT_REFUSAL("first is 2 and count 2", slice, FLOATS(3), 0, 2, 2);
    EXPECT_REFUSAL("first is 1", slice, FLOATS(3), 0, 1, INT64_MAX);
    EXPECT_REFUSAL("b has shape [3, 3]", join, FLOATS(2, 3), FLOATS(3, 3), 1);
    EXPECT_REFUSAL("b is int32", join, FLOATS(2), INTEGERS(2), 0);
}

DEVICE_TEST(bad_operands, rows)
{
    EXPECT_REFUSAL("at least one axis", softmax, SCALAR);
    EXPECT_REFUSAL("targets has shape [3]", cross_entropy, FLOATS(2, 3), INTEGERS(3));
    EXPECT_REFUSAL("a width of at least 1", cross_entropy, FLOATS(2, 0), INTEGERS(2));
    EXPECT_REFUSAL("k is 4", top_k, FLOATS(3), 4);
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "k is 1025", top_k, FLOATS(2000), SEGUE_NN_MAX_TOP + 1);
    EXPECT_REFUSAL("table has shape [3]", embed, FLOATS(3), INTEGERS(2));
    EXPECT_REFUSAL("ids is float32", embed, FLOATS(3, 2), FLOATS(2));
    EXPECT_REFUSAL("fewer axes", embed, FLOATS(3, 2), INTEGERS(1, 1, 1, 1, 1, 1));
    EXPECT_REFUSAL("columns has shape [3, 1]", pick, FLOATS(2, 3), INTEGERS(3, 1));
}

DEVICE_TEST(bad_operands, integers)
{
    EXPECT_REFUSAL("b is float32", add, INTEGERS(2), FLOATS(2));
    EXPECT_REFUSAL("a is int32", divide, INTEGERS(2), INTEGERS(2));
    EXPECT_REFUSAL("b is int32", compare, FLOATS(2), SEGUE_LESS, INTEGERS(2));
    EXPECT_REFUSAL("relation is 3", compare, FLOATS(2), SEGUE_EQUAL + 1, FLOATS(2));
    EXPECT_REFUSAL("do not broadcast", compare, FLOATS(2), SEGUE_LESS, FLOATS(3));
    EXPECT_REFUSAL("condition is required", where, NULL, FLOATS(2), FLOATS(2));
    EXPECT_REFUSAL("condition is float32", where, FLOATS(2), FLOATS(2), FLOATS(2));
    EXPECT_REFUSAL("b is int32", where, INTEGERS(2), FLOATS(2), INTEGERS(2));
    EXPECT_REFUSAL("do not broadcast", where, INTEGERS(3), FLOATS(2), FLOATS(2));
    EXPECT_REFUSAL("x is required", cast, NULL, SEGUE_INT32);
    EXPECT_REFUSAL("expected float32 or int32", cast, FLOATS(2), SEGUE_FLOAT64);
}

#define CHOICE(...)                                                                                \
    FLOATS(2, 3), INTEGERS(2, 2), &(segue_sample_params)                                           \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

DEVICE_TEST(bad_operands, running_totals_and_random_choices)
{
    enum { TOO_WIDE = SEGUE_NN_MAX_TEAM_WIDTH + 1 };
    EXPECT_REFUSAL("at least one axis", running_sum, SCALAR, false);
    EXPECT_REFUSAL("x is int32", running_log_sum, INTEGERS(2), false);
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "a width of 524289", running_sum, FLOATS(TOO_WIDE), true);
    EXPECT_REFUSAL("keys is float32", gumbel, FLOATS(2), 3);
    EXPECT_REFUSAL("keys has shape [2, 3]", gumbel, INTEGERS(2, 3), 3);
    EXPECT_REFUSAL("width is -1", gumbel, INTEGERS(2), -1);
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "the result", gumbel, INTEGERS(3, 2), INT32_MAX);
    EXPECT_REFUSAL("keys has shape [3, 2]", sample, FLOATS(2, 3), INTEGERS(3, 2), NULL);
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "the limit", sample, FLOATS(TOO_WIDE), INTEGERS(2), NULL);
    EXPECT_REFUSAL("temperature is -1", sample, CHOICE(.temperature = -1));
    EXPECT_REFUSAL("temperature is inf", sample, CHOICE(.temperature = INFINITY));
    EXPECT_REFUSAL("top_p is 1.5", sample, CHOICE(.top_p = 1.5F));
    EXPECT_REFUSAL("top_p is nan", sample, CHOICE(.top_p = NAN));
}

DEVICE_TEST(bad_operands, sequences)
{
    EXPECT_REFUSAL("[B, T] or [N]", padded_rows, SEGUE_SHAPE(1, 2, 3), NULL);
    EXPECT_REFUSAL("max_length is required", padded_rows, SEGUE_SHAPE(2, 3), NULL);
    EXPECT_REFUSAL("lengths is required", first_rows, SEGUE_SHAPE(2, 3), NULL);
    EXPECT_REFUSAL("[B, T] or [N]", positions, SEGUE_SHAPE(1, 2, 3), NULL);
    EXPECT_REFUSAL("width is -1", sinusoids, INTEGERS(2), -1, 0);
    EXPECT_REFUSAL("base is 0.5", sinusoids, INTEGERS(2), 4, 0.5F);
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "the limit", sinusoids, INTEGERS(2), INT64_MAX, 0);
    EXPECT_REFUSAL("head_width is 3", rotary, FLOATS(2, 3), INTEGERS(2), NULL);
    EXPECT_REFUSAL("columns is 6", rotary, FLOATS(2, 6), INTEGERS(2),
                   &(segue_rotary_params){.head_width = 4});
    EXPECT_REFUSAL("positions has shape [3]", rotary, FLOATS(2, 4), INTEGERS(3), NULL);
    EXPECT_REFUSAL("x has shape [3]", convolution, FLOATS(3), FLOATS(1, 3, 2), NULL);
    EXPECT_REFUSAL("[taps, 3, out]", convolution, FLOATS(5, 3), FLOATS(3, 2, 2), NULL);
    EXPECT_REFUSAL("transposed", convolution, FLOATS(5, 3), FLOATS(1, 3, 3),
                   &(segue_convolution_params){.linear.transposed = true});
    EXPECT_STATUS(SEGUE_PAST_LIMIT, "dilation", convolution, FLOATS(5, 3), FLOATS(3, 3, 3),
                  &(segue_convolution_params){.dilation = INT64_MAX});
}

#define MODEL(...)                                                                                 \
    &(segue_nn_semicrf)                                                                            \
    {                                                                                              \
        FLOATS(2, 5, 3), FLOATS(4, 3), FLOATS(3, 3), __VA_ARGS__                                   \
    }

DEVICE_TEST(bad_operands, semicrf)
{
    EXPECT_REFUSAL("model is required", semicrf_loss, NULL);
    EXPECT_REFUSAL("boundaries is required", semicrf_loss, MODEL(.labels = INTEGERS(2, 5)));
    EXPECT_REFUSAL("partial is false", semicrf_loss, MODEL(.allowed = INTEGERS(2, 5, 3)));
    EXPECT_REFUSAL("tail has shape [4]", semicrf_loss, MODEL(.tail = FLOATS(4), .partial = true));
}

DEVICE_TEST(bad_operands, indices_past_the_end)
{
    const char *const causes[] = {"ids[1, 0] is past the last row",
                                  "columns[1, 0] is past the last column",
                                  "targets[1, 0] is past the last column"};
    const int32_t indices[] = {2, 3, INT32_MAX};
    for (int i = 0; i < 3; i++) {
        segue_graph *graph = make_graph(context, (segue_graph_params){0});
        segue_value *given =
            segue_graph_input(graph, make_tensor(context, SEGUE_INT32, SEGUE_SHAPE(3, 1), indices));
        segue_value *x = i < 2 ? FLOATS(3, 3) : FLOATS(3, 1, 3);
        segue_value *y = i == 0   ? segue_nn_embed(graph, x, given)
                         : i == 1 ? segue_nn_pick(graph, x, given)
                                  : segue_nn_cross_entropy(graph, x, given);
        segue_graph_differentiate(graph, y, NULL);
        segue_graph_output_gradient(
            graph, x, make_tensor(context, SEGUE_FLOAT32, segue_value_shape(x), NULL));
        for (int run = 0; run < 3; run++) {
            require_ok(context, segue_graph_run(graph));
            expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, causes[i]);
        }
        segue_graph_destroy(graph);
    }
}

LIMITED_DEVICE_TEST(bad_operands, a_value_larger_than_a_binding, TINY_BINDINGS)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_graph_output(graph, segue_nn_exp(graph, FLOATS(3000)),
                       make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(3000), NULL));
    expect_failure(context, segue_graph_run(graph), SEGUE_PAST_LIMIT, "a binding holds");
    segue_graph_destroy(graph);
}

DEVICE_TEST(bad_operands, packing)
{
#define PACKED (&(segue_sequences){.lengths = INTEGERS(3)})
    EXPECT_REFUSAL("x has shape [4]", pool, FLOATS(4), NULL);
    EXPECT_REFUSAL("sequences.lengths has shape [3]", pool, FLOATS(2, 4, 4), PACKED);
    EXPECT_REFUSAL("a packed batch", compact, FLOATS(3, 4, 4), PACKED, NULL);
    EXPECT_REFUSAL("sequences.lengths is required", compact, FLOATS(4, 4), NULL, NULL);
    EXPECT_REFUSAL("leaving has shape [2]", compact, FLOATS(4, 4), PACKED,
                   &(segue_compact_params){.leaving = INTEGERS(2)});
    EXPECT_REFUSAL("expected_share is nan", compact, FLOATS(4, 4), PACKED,
                   &(segue_compact_params){.expected_share = NAN});
}
