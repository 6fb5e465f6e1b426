/* The PAL scan and its edges, as operations of a graph. */
#include "harness.h"
#include "preisach.h"

#include <float.h>
#include <stdlib.h>

enum { SIGNAL, LENGTHS, PREFIX, PREFIX_LENGTHS, GAPS, MEASURE };
enum { MOST_SEQUENCES = 3 };

typedef struct scan_case {
    const char *name;
    reference_batch signal, prefix; /* a prefix of rank 0 is none */
    int64_t levels;
    segue_pal_mode mode;
    bool has_constant_signal;
} scan_case;

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    const scan_case *test = settings;
    return segue_nn_pal(
        graph, inputs[SIGNAL],
        &(segue_nn_pal_params){
            segue_nn_pal_edges(graph, inputs[GAPS]),
            inputs[MEASURE],
            test->mode,
            .sequences.lengths = test->signal.lengths ? inputs[LENGTHS] : NULL,
            .prefix = test->prefix.shape.rank ? inputs[PREFIX] : NULL,
            .prefix_sequences.lengths = test->prefix.lengths ? inputs[PREFIX_LENGTHS] : NULL,
        });
}

static void reference(const test_data *data, double *result)
{
    const scan_case *test = data->settings;
    double *const *arrays = data->arrays;
    apply_pal(&(reference_pal){data->shapes[GAPS].size[0], test->levels, arrays[GAPS],
                               arrays[MEASURE], test->mode},
              (reference_signal){test->prefix, test->prefix.shape.rank ? arrays[PREFIX] : NULL},
              (reference_signal){test->signal, arrays[SIGNAL]}, result);
}

static test_input lengths_of(reference_batch batch)
{
    static const int32_t none[1];
    return (test_input){SEGUE_SHAPE(batch.lengths ? batch.count : 0),
                        .integers = batch.lengths ? batch.lengths : none};
}

static void check(segue_context *context, uint64_t seed, scan_case test)
{
    int64_t heads = test.signal.shape.size[test.signal.shape.rank - 1];
    check_case(
        context,
        &(test_case){
            test.name,
            INPUTS({test.signal.shape, .deviation = 2, .is_constant = test.has_constant_signal},
                   lengths_of(test.signal), {test.prefix.shape, .deviation = 2},
                   lengths_of(test.prefix), {.shape = SEGUE_SHAPE(heads, test.levels)},
                   {.shape = SEGUE_SHAPE(heads, test.levels, test.levels)}),
            build,
            reference,
            &test,
            .unaligned = seed % 2,
            .tolerance = 1e-4,
            .seed = seed,
        });
}

static const int32_t lengths[] = {5, 0, 3}, prefix_lengths[] = {0, 2, 4};

DEVICE_TEST(pal, matches_the_relays)
{
    const reference_batch padded = {SEGUE_SHAPE(3, 5, 2), lengths, 3};
    const reference_batch packed = {SEGUE_SHAPE(10, 2), lengths, 3};
    const reference_batch padded_prefix = {SEGUE_SHAPE(3, 6, 2), prefix_lengths, 3};
    const scan_case cases[] = {
        {"one sequence", {.shape = SEGUE_SHAPE(70, 3)}, .levels = 7},
        {"padded", padded, .levels = 4},
        {"packed, relays", packed, .levels = 4, SEGUE_PAL_RELAY},
        {"a constant signal", padded, .levels = 1, .has_constant_signal = true},
        {"a padded prefix", padded, padded_prefix, .levels = 4},
        {"a packed prefix", packed, {SEGUE_SHAPE(7, 2), prefix_lengths, 3}, .levels = 4},
        {"only the prefix is differentiated", padded, padded_prefix, 4,
         .has_constant_signal = true},
        {"an empty prefix", padded, {.shape = SEGUE_SHAPE(3, 0, 2)}, .levels = 4},
        {"an empty signal", {.shape = SEGUE_SHAPE(3, 0, 2)}, padded_prefix, .levels = 4},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check(context, i, cases[i]);
}

static reference_batch draw_batch(uint64_t *random, bool packed, int64_t count, int64_t heads,
                                  int32_t *drawn)
{
    int64_t room = random_between(random, 1, 12), rows = random_between(random, 1, 3);
    for (int64_t i = 0; i < count; i++)
        rows += drawn[i] = (int32_t)random_between(random, 0, room);
    bool has_lengths = (packed && count > 1) || random_between(random, 0, 1);
    return (reference_batch){packed ? SEGUE_SHAPE(rows, heads) : SEGUE_SHAPE(count, room, heads),
                             has_lengths ? drawn : NULL, count};
}

LIMITED_DEVICE_TEST(pal, goes_on_from_any_prefix, FLOOR_LIMITS)
{
    for (uint64_t seed = 0; seed < 16; seed++) {
        uint64_t random = seed;
        int32_t drawn[2][MOST_SEQUENCES];
        int64_t count = random_between(&random, 1, MOST_SEQUENCES),
                heads = random_between(&random, 1, 3);
        scan_case test = {"a random case", .levels = random_between(&random, 1, 6)};
        test.signal = draw_batch(&random, seed & 2, count, heads, drawn[0]);
        test.prefix = draw_batch(&random, seed & 2, count, heads, drawn[1]);
        check(context, seed, test);
    }
}

static segue_value *add_lengths(segue_context *context, segue_graph *graph, const int32_t *three)
{
    return segue_graph_input(graph, make_tensor(context, SEGUE_INT32, SEGUE_SHAPE(3), three));
}

DEVICE_TEST(pal, pushes_a_ragged_batch_as_it_scans_it)
{
    enum { ROWS = 10 };
    segue_tensor *edges =
        make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(1, 4), (float[]){-2, -0.5F, 1, 2});
    segue_tensor *measure = normal_tensor(context, SEGUE_SHAPE(1, 3, 3), 1);
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *signal = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(ROWS, 1), 2));
    segue_nn_pal_params push = {
        .sequences.lengths = add_lengths(context, graph, lengths),
        .prefix = segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(7, 1), 3)),
        .prefix_sequences.lengths = add_lengths(context, graph, prefix_lengths),
    };
    segue_nn_pal_params scan = push;
    scan.edges = segue_graph_input(graph, edges);
    scan.measure = segue_graph_input(graph, measure);
    require_ok(context, segue_pal_state_create(
                            context, &(segue_pal_state_params){edges, measure, .sequences = 3},
                            &push.state));
    segue_tensor *both = normal_tensor(context, SEGUE_SHAPE(2 * ROWS, 1), 4);
    segue_graph_output(graph,
                       segue_nn_join(graph, segue_nn_pal(graph, signal, &push),
                                     segue_nn_pal(graph, signal, &scan), 0),
                       both);
    require_ok(context, segue_graph_run(graph));
    float *outputs = read_floats(context, both);
    for (int row = 0; row < ROWS; row++)
        cr_expect_eq(outputs[row], outputs[ROWS + row], "%s: row %d", device_id(context), row);
    free(outputs);
    segue_graph_destroy(graph);
    segue_pal_state_destroy(push.state);
}

DEVICE_TEST(pal, edges_ascend_for_any_logits)
{
    enum { HEADS = 4, L = SEGUE_PAL_MAX_LEVELS };
    static const double sizes[HEADS] = {0, 3, 1e3, FLT_MAX / 8};
    float logits[HEADS][L];
    uint64_t random = 1;
    for (int i = 0; i < HEADS * L; i++)
        logits[i / L][i % L] = (float)(sizes[i / L] * random_normal(&random));
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_tensor *in = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(HEADS, L), logits);
    segue_tensor *out = make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(HEADS, L + 1), NULL);
    segue_graph_output(graph, segue_nn_pal_edges(graph, segue_graph_input(graph, in)), out);
    require_ok(context, segue_graph_run(graph));
    float *edges = read_floats(context, out);
    for (const float *row = edges; row < edges + HEADS * (L + 1); row += L + 1) {
        cr_expect_float_eq(row[0], -3, 1e-5);
        cr_expect_float_eq(row[L], 3, 1e-5);
        for (int i = 0; i < L; i++)
            cr_assert_gt(row[i + 1] - row[i], 0.99 * 6 / 16 / L, "%s", device_id(context));
    }
    free(edges);
    segue_graph_destroy(graph);
}

static void expect_refusal(segue_context *context, segue_shape signal, segue_shape prefix,
                           segue_shape edges, const char *cause)
{
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    const segue_shape shapes[] = {signal, prefix, edges, SEGUE_SHAPE(2, 4, 4)};
    segue_value *values[4];
    for (int i = 0; i < 4; i++)
        values[i] = segue_graph_input(graph, normal_tensor(context, shapes[i], 1));
    cr_expect_null(segue_nn_pal(graph, values[0],
                                &(segue_nn_pal_params){values[2], values[3], .prefix = values[1]}));
    expect_failure(context, segue_graph_status(graph), SEGUE_BAD_ARGUMENT, cause);
    segue_graph_destroy(graph);
}

DEVICE_TEST(pal, bad_arguments)
{
    const segue_shape good = SEGUE_SHAPE(3, 5, 2), wide = SEGUE_SHAPE(3, 5, 7),
                      edges = SEGUE_SHAPE(2, 5);
    expect_refusal(context, SEGUE_SHAPE(5), good, edges, "signal has shape [5]");
    expect_refusal(context, good, SEGUE_SHAPE(4, 5, 2), edges, "prefix has 4 sequences");
    expect_refusal(context, good, wide, edges, "in shape [3, 5, 7]");
    expect_refusal(context, SEGUE_SHAPE(1, 5, 2), SEGUE_SHAPE(5, 2), edges, "in shape [5, 2]");
    expect_refusal(context, wide, wide, edges, "measure has shape [2, 4, 4]; expected [7, 4, 4]");
    expect_refusal(context, good, good, SEGUE_SHAPE(2, 4),
                   "edges has shape [2, 4]; expected [2, 5]");
}
