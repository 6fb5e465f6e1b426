/* Tables of durations are compared with their formulas, and gradients with those formulas' slopes.
 */
#include "arrays.h"
#include "checks.h"
#include "device.h"

#include <math.h>
#include <segue/durations.h>
#include <stdlib.h>

/* K is well past the means, so the tails start from the last row. */
enum { K = 37, C = 3, ENTRIES = K * C };
enum { LOG_MEAN, LOG_SHAPE, TABLE, PARAMETERS };

struct example {
    segue_duration_family family;
    double *parameters[PARAMETERS];
    double *duration_weights, *tail_weights; /* the objective is the weighted sum of the results */
};

static double log_weight(const struct example *example, int k, int label)
{
    if (example->family == SEGUE_DURATIONS_TABLE)
        return example->parameters[TABLE][k * C + label];
    double m = exp(example->parameters[LOG_MEAN][label]);
    if (example->family == SEGUE_DURATIONS_POISSON)
        return k * log(m) - lgamma(k + 1);
    double r = exp(example->parameters[LOG_SHAPE][label]);
    return lgamma(k + r) - lgamma(k + 1) + k * log(m / (m + r));
}

static void compute(const struct example *example, double duration[ENTRIES], double tail[C])
{
    for (int c = 0; c < C; c++) {
        tail[c] = example->family == SEGUE_DURATIONS_TABLE
                      ? -log1p(exp(-example->parameters[LOG_MEAN][c]))
                      : log_weight(example, K, c) - log_weight(example, K - 1, c);
        double total = exp(log_weight(example, K - 1, c)) / expm1(-tail[c]);
        for (int k = 0; k < K; k++)
            total += exp(log_weight(example, k, c));
        for (int k = 0; k < K; k++)
            duration[k * C + c] = log_weight(example, k, c) - log(total);
    }
}

static double objective(const void *user)
{
    const struct example *example = user;
    double duration[ENTRIES], tail[C], sum = 0;
    compute(example, duration, tail);
    for (int i = 0; i < ENTRIES; i++)
        sum += example->duration_weights[i] * duration[i];
    for (int c = 0; c < C; c++)
        sum += example->tail_weights[c] * tail[c];
    return sum;
}

static void check_family(struct trial *trial)
{
    static const char *const NAMES[PARAMETERS] = {"log_mean", "log_shape", "table"};
    segue_context *context = trial->context;
    struct example example = {.family = *(const segue_duration_family *)trial->subject};
    const bool used[PARAMETERS] = {true, example.family == SEGUE_DURATIONS_NEGATIVE_BINOMIAL,
                                   example.family == SEGUE_DURATIONS_TABLE};
    const segue_shape rows = SEGUE_SHAPE(K, C), row = SEGUE_SHAPE(C);
    segue_tensor *given[PARAMETERS] = {0}, *gradients[PARAMETERS] = {0};
    for (int i = 0; i < PARAMETERS; i++) {
        if (!used[i])
            continue;
        given[i] = draw_tensor(trial, i == TABLE ? rows : row, 0.5, &example.parameters[i]);
        gradients[i] = new_tensor(context, SEGUE_FLOAT32, i == TABLE ? rows : row, NULL);
    }
    segue_durations durations = {.family = example.family,
                                 .log_mean = given[LOG_MEAN],
                                 .log_shape = given[LOG_SHAPE],
                                 .table = given[TABLE]};

    segue_tensor *duration = new_tensor(context, SEGUE_FLOAT32, rows, NULL);
    segue_tensor *tail = new_tensor(context, SEGUE_FLOAT32, row, NULL);
    check(context, segue_durations_table(context, &durations, duration, tail));
    double expected[ENTRIES], expected_tail[C];
    compute(&example, expected, expected_tail);
    compare_tensor(trial, "duration", duration, expected, 1e-4, 1e-5);
    compare_tensor(trial, "tail", tail, expected_tail, 1e-4, 1e-5);

    duration = draw_tensor(trial, rows, 0.1, &example.duration_weights);
    tail = draw_tensor(trial, row, 0.1, &example.tail_weights);
    segue_durations_gradients outputs = {gradients[LOG_MEAN], gradients[LOG_SHAPE],
                                         gradients[TABLE]};
    check(context, segue_durations_backward(context, &durations, duration, tail, &outputs));
    for (int i = 0; i < PARAMETERS; i++) {
        for (int at = 0; used[i] && at < (i == TABLE ? ENTRIES : C); at++)
            expected[at] = slope_in(&example.parameters[i][at], objective, &example);
        if (used[i])
            compare_tensor(trial, NAMES[i], gradients[i], expected, 1e-4, 1e-4);
    }
    for (int i = 0; i < PARAMETERS; i++)
        free(example.parameters[i]);
    free(example.duration_weights);
    free(example.tail_weights);
}

void add_duration_checks(struct check_list *list)
{
    static const segue_duration_family FAMILIES[] = {
        SEGUE_DURATIONS_NEGATIVE_BINOMIAL, SEGUE_DURATIONS_POISSON, SEGUE_DURATIONS_TABLE};
    static const char *const NAMES[] = {"negative binomial", "Poisson", "table"};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        add_check(list, (struct check){"durations", NAMES[i], check_family, &FAMILIES[i]});
}
