/* The Semi-CRF's loss as a node, against the enumeration of all segmentations. */
#include "harness.h"
#include "layers.h"

#include <math.h>
#include <stdlib.h>

enum { K = 5, C = 3, FEATURES = 4, MAX_ROWS = 12 };
enum {
    X,
    WEIGHT,
    DURATION,
    TRANSITION,
    TAIL,
    EDGE,
    INITIAL,
    FINAL,
    LENGTHS,
    LABELS,
    BOUNDARIES,
    ALLOWED
};

typedef struct setup {
    reference_batch batch;
    bool partial, centre, total;
} setup;

/* `start` and `end` are one value, which so gets two shares of gradient from one call. */
static segue_value *build(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const setup *given = settings;
    return segue_nn_semicrf_loss(
        graph, &(segue_nn_semicrf){.emission = segue_nn_linear(graph, x[X], x[WEIGHT], NULL),
                                   .duration = x[DURATION],
                                   .transition = x[TRANSITION],
                                   .tail = x[TAIL],
                                   .start = x[EDGE],
                                   .end = x[EDGE],
                                   .initial = x[INITIAL],
                                   .final = x[FINAL],
                                   .sequences.lengths = given->batch.lengths ? x[LENGTHS] : NULL,
                                   .labels = x[LABELS],
                                   .boundaries = given->partial ? NULL : x[BOUNDARIES],
                                   .allowed = given->partial ? x[ALLOWED] : NULL,
                                   .centre = given->centre,
                                   .partial = given->partial,
                                   .total = given->total});
}

typedef struct sequence {
    const test_data *data;
    const double *emission;
    size_t end; /* the row after its last */
    bool keeps_labels, keeps_boundaries, keeps_allowed;
} sequence;

/* The summed weight of the ways to go on from a row, after a segment of that label or -1. */
static double weight_from(const sequence *rows, size_t begin, int previous)
{
    double *const *scores = rows->data->arrays;
    if (begin == rows->end)
        return previous < 0 ? 1 : exp(scores[FINAL][previous]);
    double total = 0;
    for (int label = 0; label < C; label++) {
        double score =
            scores[EDGE][begin * C + label] +
            (previous < 0 ? scores[INITIAL][label] : scores[TRANSITION][previous * C + label]);
        for (size_t last = begin, length = 1; last < rows->end; last++, length++) {
            if ((rows->keeps_labels && scores[LABELS][last] >= 0 &&
                 scores[LABELS][last] != label) ||
                (rows->keeps_allowed && scores[ALLOWED][last * C + label] == 0) ||
                (rows->keeps_boundaries && (scores[BOUNDARIES][last] != 0) != (last == begin)))
                break;
            score += rows->emission[last * C + label] + (length > K ? scores[TAIL][label] : 0);
            total += exp(score + scores[DURATION][((length < K ? length : K) - 1) * C + label] +
                         scores[EDGE][last * C + label]) *
                     weight_from(rows, last + 1, label);
        }
    }
    return total;
}

static void reference(const test_data *data, double *losses)
{
    const setup *given = data->settings;
    double emission[MAX_ROWS * C];
    apply_linear(&(reference_linear){count_of(data->shapes[LABELS]), FEATURES, C,
                                     .weight = data->arrays[WEIGHT]},
                 data->arrays[X], emission);
    losses[0] = 0;
    for (size_t i = 0; i < sequences_in(&given->batch); i++) {
        size_t first = first_row_of(&given->batch, i);
        sequence all = {data, emission, .end = first + length_of(&given->batch, i)};
        sequence fitting = {data, emission, all.end, true, !given->partial, given->partial};
        double means[C] = {0};
        for (size_t cell = first * C; given->centre && cell < all.end * C; cell++)
            means[cell % C] += emission[cell] / (double)(all.end - first);
        for (size_t cell = first * C; cell < all.end * C; cell++)
            emission[cell] -= means[cell % C];
        const double loss = log(weight_from(&all, first, -1) / weight_from(&fitting, first, -1));
        losses[given->total ? 0 : i] = loss + (given->total ? losses[0] : 0);
    }
}

static test_case make_case(const setup *given, segue_precision precision)
{
    static const int32_t labels[MAX_ROWS] = {1, 1, 1, 1, 1, 1, 2, 0, 0, 0, 1, 1};
    static const int32_t some_labels[MAX_ROWS] = {1, -1, 1, -1, -1, -1, 2, 2, 1, 1, 0, -1};
    static const int32_t boundaries[MAX_ROWS] = {1, 0, 0, 0, 0, 0, 1, 1, 1, 0, 1, 0};
    static int32_t allowed[MAX_ROWS * C];
    for (int cell = 0; cell < MAX_ROWS * C; cell++)
        allowed[cell] = cell != 3 * C;
    segue_shape cells = given->batch.shape, rows = cells;
    cells.size[cells.rank - 1] = C;
    rows.size[--rows.rank] = 0;
    return (test_case){
        "semicrf",
        INPUTS({.shape = given->batch.shape}, {SEGUE_SHAPE(FEATURES, C), .deviation = 0.5},
               {.shape = SEGUE_SHAPE(K, C)}, {.shape = SEGUE_SHAPE(C, C)},
               {.shape = SEGUE_SHAPE(C)}, {.shape = cells}, {.shape = SEGUE_SHAPE(C)},
               {SEGUE_SHAPE(C), .is_constant = given->partial},
               {SEGUE_SHAPE((int64_t)given->batch.count), .integers = given->batch.lengths},
               {rows, .integers = given->partial ? some_labels : labels},
               {rows, .integers = boundaries}, {cells, .integers = allowed}),
        .build = build,
        .reference = reference,
        .settings = given,
        .precision = precision};
}

PRECISION_TEST(semicrf_loss, through_a_linear_layer)
{
    const reference_batch batches[] = {
        {SEGUE_SHAPE(2, 6, FEATURES), (int32_t[]){6, 3}, 2},
        {SEGUE_SHAPE(MAX_ROWS, FEATURES), (int32_t[]){6, 0, 4}, 3},
        {SEGUE_SHAPE(6, FEATURES), NULL, 0},
        {SEGUE_SHAPE(2, 0, FEATURES), NULL, 0},
    };
    for (int i = 0; i < 16; i++) {
        setup given = {batches[i / 2 % 4], i % 2, i == 2, i >= 8};
        test_case test = make_case(&given, precision);
        check_case(context, &test);
    }
}

DEVICE_TEST(semicrf_loss, can_be_measured_and_recorded)
{
    const setup given = {{SEGUE_SHAPE(2, 6, FEATURES), (int32_t[]){6, 3}, 2}, false, false, false};
    const test_case test = make_case(&given, SEGUE_FP32);
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_value *inputs[MAX_INPUTS] = {0};
    for (size_t i = 0; i < test.input_count; i++) {
        const test_input *input = &test.inputs[i];
        inputs[i] =
            segue_graph_input(graph, input->integers ? make_tensor(context, SEGUE_INT32,
                                                                   input->shape, input->integers)
                                                     : normal_tensor(context, input->shape, i));
    }
    segue_tensor *gradient = make_tensor(context, SEGUE_FLOAT32, given.batch.shape, NULL);
    segue_graph_differentiate(graph, build(graph, inputs, &given), NULL);
    segue_graph_output_gradient(graph, inputs[X], gradient);

    uint64_t bytes = 0;
    require_ok(context, segue_measure_begin(context));
    require_ok(context, segue_graph_run(graph));
    require_ok(context, segue_measure_end(context, &bytes));
    cr_expect_eq(segue_context_usage(context).dispatches, 0);

    segue_recording *recording;
    require_ok(context, segue_recording_begin(context));
    require_ok(context, segue_graph_run(graph));
    require_ok(context, segue_recording_end(context, &recording));
    require_ok(context, segue_recording_replay(recording));
    float *replayed = read_floats(context, gradient);
    require_ok(context, segue_graph_run(graph));
    float *direct = read_floats(context, gradient);
    cr_expect_neq(replayed[0], 0);
    cr_expect_arr_eq(replayed, direct, segue_tensor_bytes(gradient));
    cr_expect_geq(bytes, segue_context_usage(context).peak_working_bytes);
    free(replayed);
    free(direct);
    segue_graph_destroy(graph);
}
