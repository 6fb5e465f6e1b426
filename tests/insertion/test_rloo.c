/* The mean of RLOO, in value and in gradient, is the ELBO of an enumeration of orders. The decoder
 * is a table, with logits of its own for each set of inserted positions. */
#include "../allocate.h"
#include "../nn/harness.h"
#include "process.h"

#include <math.h>

enum { L = 3, V = 2, T = L + 2, SETS = 1 << L, TABLE_ROWS = SETS * T };
enum input { SCORES, LOCATION, CONTENT, ORDERS_OR_KEYS, STEPS, WEIGHTS, ROW_TOKENS };

static const int32_t TOKENS[L] = {1, 0, 1};
static const float GIVEN_SCORES[L] = {0.5F, -0.75F, 0.125F};

typedef struct estimate {
    int64_t draws, groups;
    segue_insertion_stop stop;
    bool sampled;
} estimate;

/* [R,T]: the table's rows for each prefix. A position that remains has a slot. */
static segue_value *rows_for(segue_graph *graph, const segue_insertion_prefix *prefix, int64_t R)
{
    segue_value *rows = segue_nn_positions(graph, SEGUE_SHAPE(R, T), NULL);
    for (int position = 0; position < L; position++) {
        segue_value *later = segue_nn_add(graph, rows, segue_nn_integer(graph, T << position));
        rows = segue_nn_where(graph, segue_nn_slice(graph, prefix->slots, 1, position, 1), rows,
                              later);
    }
    return rows;
}

static segue_value *build(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const estimate *how = settings;
    const int64_t R = how->draws * how->groups;
    segue_value *zeros = segue_nn_subtract(graph, x[STEPS], x[STEPS]);
    segue_value *column = segue_nn_reshape(graph, zeros, SEGUE_SHAPE(R, 1));
    segue_insertion_targets targets = {segue_nn_add(graph, column, x[ROW_TOKENS]),
                                       segue_nn_add(graph, zeros, segue_nn_integer(graph, L))};
    segue_value *scores = segue_insertion_scores(graph, targets, SEGUE_ORDER_LEARNED,
                                                 segue_nn_embed(graph, x[SCORES], zeros));
    segue_value *order = how->sampled ? segue_insertion_draw_order(graph, scores, x[ORDERS_OR_KEYS])
                                      : x[ORDERS_OR_KEYS];
    segue_insertion_prefix prefix = segue_insertion_cut(graph, targets, order, x[STEPS]);
    segue_value *rows = rows_for(graph, &prefix, R);
    segue_insertion_logits logits = {
        segue_nn_reshape(graph, segue_nn_embed(graph, x[LOCATION], rows), SEGUE_SHAPE(R, T)),
        segue_nn_embed(graph, x[CONTENT], rows), .stop = how->stop};
    segue_value *elbo =
        segue_insertion_elbo(graph, scores, &prefix, segue_insertion_next(graph, &logits, &prefix));
    segue_value *estimates = segue_insertion_rloo(
        graph, elbo, segue_insertion_log_prefix(graph, scores, &prefix), how->draws);
    return segue_nn_reduce(graph, segue_nn_multiply(graph, estimates, x[WEIGHTS]), SEGUE_SUM, 0);
}

static reading look_up(void *user, draw at)
{
    const test_data *data = user;
    const segue_insertion_stop stop = ((const estimate *)data->settings)->stop;
    size_t first = 0;
    for (int step = 0; step < at.steps; step++)
        first += T << at.order[step];
    return (reading){data->arrays[LOCATION] + first,
                     data->arrays[CONTENT] + first * content_width(V, stop), at.steps, V, stop};
}

static void reference(const test_data *data, double *y)
{
    draw sequence = {TOKENS, .length = L, .scores = data->arrays[SCORES]};
    *y = enumerate_orders(sequence, look_up, (void *)data).elbo;
}

/* The groups take each t in turn. Unless they are sampled, they take each tuple of orders too, and
 * are weighted by its probability. */
static void check_estimate(segue_context *context, estimate how, double tolerance)
{
    int32_t orders[MAX_ORDERS][MAX_ENUMERATED];
    const int order_count = list_orders(L, orders);
    const double scores[L] = {GIVEN_SCORES[0], GIVEN_SCORES[1], GIVEN_SCORES[2]};
    if (!how.sampled)
        how.groups = (L + 1) * llround(pow(order_count, (double)how.draws));
    const int64_t R = how.draws * how.groups, width = how.sampled ? 2 : L;
    int32_t *words = allocate(R * width, sizeof *words), *steps = allocate(R, sizeof *steps);
    float *weights = allocate(how.groups, sizeof *weights);
    for (int64_t group = 0, r = 0; group < how.groups; group++) {
        double weight = how.sampled ? 1.0 / (double)how.groups : 1.0 / (L + 1);
        for (int64_t tuple = group / (L + 1); r < (group + 1) * how.draws; r++) {
            const int32_t *order = orders[tuple % order_count];
            tuple /= order_count;
            steps[r] = (int32_t)(group % (L + 1));
            for (int i = 0; i < width; i++)
                words[r * width + i] = how.sampled ? (int32_t)r : order[i];
            if (!how.sampled)
                weight *= exp(log_prefix((draw){TOKENS, order, L, L, .scores = scores}));
        }
        weights[group] = (float)weight;
    }
    check_case(
        context,
        &(test_case){how.sampled ? "sampled RLOO" : "enumerated RLOO",
                     INPUTS({SEGUE_SHAPE(1, L), .values = GIVEN_SCORES},
                            {.shape = SEGUE_SHAPE(TABLE_ROWS, 1)},
                            {.shape = SEGUE_SHAPE(TABLE_ROWS, content_width(V, how.stop))},
                            {SEGUE_SHAPE(R, width), .integers = words},
                            {SEGUE_SHAPE(R), .integers = steps},
                            {SEGUE_SHAPE(how.groups), .values = weights, .is_constant = true},
                            {SEGUE_SHAPE(L), .integers = TOKENS}),
                     .build = build, .reference = reference, .settings = &how,
                     .tolerance = tolerance, .seed = how.draws});
    free(words);
    free(steps);
    free(weights);
}

DEVICE_TEST(rloo, is_unbiased)
{
    FOR_STOPS (stop) {
        check_estimate(context, (estimate){2, .stop = stop}, 0);
        check_estimate(context, (estimate){3, .stop = stop}, 0);
    }
}

FIRST_DEVICE_TEST(slow_rloo, is_unbiased_with_drawn_orders)
{
    check_estimate(context, (estimate){2, 40000, .sampled = true}, 0.05);
}

static segue_value *build_alone(segue_graph *graph, segue_value *const *x, const void *settings)
{
    return segue_insertion_rloo(graph, x[0], x[1], *(const int64_t *)settings);
}

static void reference_alone(const test_data *data, double *y)
{
    const size_t S = *(const int64_t *)data->settings;
    for (size_t r = 0; r < count_of(data->shapes[0]); r++)
        y[r / S] = (r % S ? y[r / S] : 0) + data->arrays[0][r] / (double)S;
}

static void gradient_alone(const test_data *data, const double *pull, size_t array,
                           double *gradient)
{
    const size_t S = *(const int64_t *)data->settings;
    for (size_t r = 0; r < count_of(data->shapes[0]); r++) {
        double advantage = 0;
        for (size_t other = r / S * S; other < (r / S + 1) * S; other++)
            advantage += (data->arrays[0][r] - data->arrays[0][other]) / (double)(S - 1);
        gradient[r] = pull[r / S] * (array == 0 ? 1 : advantage) / (double)S;
    }
}

/* Any baseline would be unbiased, but only this one is RLOO's. */
DEVICE_TEST(rloo, leaves_one_out)
{
    for (int64_t draws = 2; draws <= 5; draws++)
        check_case(context, &(test_case){"rloo",
                                         INPUTS({SEGUE_SHAPE(7 * draws), .mean = -5},
                                                {SEGUE_SHAPE(7 * draws), .mean = -300}),
                                         .build = build_alone, .reference = reference_alone,
                                         .gradient = gradient_alone, .settings = &draws});
}
