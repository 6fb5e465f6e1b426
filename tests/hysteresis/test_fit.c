#include "../devices.h"
#include "../semicrf/random.h"

#include <string.h>

/* The true model has ten relays to the side of a cell, and every input lies midway between two of
 * them. Off the diagonal, these explicit relays then equal an even density exactly. */
enum { L = 6, FINE = 10, LEVELS = L * FINE, RECORDS = 60, LENGTH = 24, SAMPLES = RECORDS * LENGTH };

enum { TRIALS = 24 };

struct units {
    double origin, input, output;
};

static const struct units PLAIN = {0, 1, 1};

struct experiment {
    double edges[L + 1], measure[L][L], offset;
    double input[SAMPLES], output[SAMPLES];
    segue_record records[RECORDS];
};

/* Level k lies between relay thresholds k - 1 and k. Returns the mass that is then on. */
static double switch_relays(const struct experiment *truth, bool on[LEVELS][LEVELS], int level)
{
    double sum = 0;
    for (int alpha = 0; alpha < LEVELS; alpha++)
        for (int beta = 0; beta <= alpha; beta++) {
            on[alpha][beta] = level > alpha || (on[alpha][beta] && level > beta);
            double share = alpha / FINE == beta / FINE && alpha != beta ? 2 : 1;
            if (on[alpha][beta])
                sum += share * truth->measure[alpha / FINE][beta / FINE] / (FINE * FINE);
        }
    return sum;
}

/* Masses lie between `least` and 1. The records start from the two saturations in turn. */
static void run_experiment(struct experiment *made, uint64_t seed, struct units units, double least,
                           double noise)
{
    *made = (struct experiment){.offset = -3 * units.output};
    for (int i = 0; i <= L; i++)
        made->edges[i] = units.origin + units.input * (i - L / 2.0);
    for (int i = 0; i < L; i++)
        for (int j = 0; j <= i; j++)
            made->measure[i][j] = units.output * (least + (1 - least) * random_uniform(&seed));
    for (int r = 0; r < RECORDS; r++) {
        bool on[LEVELS][LEVELS];
        memset(on, r % 2, sizeof on);
        for (int t = r * LENGTH; t < (r + 1) * LENGTH; t++) {
            int level = (int)random_between(&seed, 0, LEVELS);
            made->input[t] = made->edges[0] + units.input * level / FINE;
            made->output[t] = made->offset + switch_relays(made, on, level) +
                              noise * units.output * random_normal(&seed);
        }
        made->records[r] = (segue_record){made->input + r * LENGTH, made->output + r * LENGTH,
                                          LENGTH, r % 2 ? SEGUE_START_HIGH : SEGUE_START_LOW};
    }
}

static segue_hysteresis fit(segue_context *context, const segue_record *records, size_t count,
                            segue_hysteresis_params params)
{
    segue_hysteresis model;
    require_ok(context, segue_hysteresis_fit(context, records, count, &params, &model, NULL));
    return model;
}

static double rms_error(segue_context *context, const segue_hysteresis *model,
                        const segue_record *records, size_t count)
{
    double predicted[SAMPLES], sum = 0;
    require_ok(context, segue_hysteresis_predict(context, model, records, count, predicted));
    int samples = 0;
    for (size_t r = 0; r < count; r++)
        for (int64_t t = 0; t < records[r].length; t++)
            sum += pow(predicted[samples++] - records[r].output[t], 2);
    return sqrt(sum / samples);
}

static void expect_recovery(segue_context *context, struct units units, bool non_negative)
{
    struct experiment truth;
    run_experiment(&truth, 1, units, non_negative ? 0 : -1, 0);
    segue_hysteresis model = fit(
        context, truth.records, RECORDS,
        (segue_hysteresis_params){.cells = L, .edges = truth.edges, .non_negative = non_negative});
    for (int i = 0; i < L; i++)
        for (int j = 0; j < L; j++)
            cr_expect_float_eq(model.measure[i * L + j], truth.measure[i][j], 1e-4 * units.output,
                               "%s: [%d, %d] is %g for %g", device_id(context), i, j,
                               model.measure[i * L + j], truth.measure[i][j]);
    cr_expect_float_eq(model.offset, truth.offset, 1e-4 * units.output);
    cr_expect_lt(rms_error(context, &model, truth.records, RECORDS), 1e-5 * units.output);
    segue_hysteresis_free(&model);
}

DEVICE_TEST(hysteresis, recovers_a_model_in_any_units)
{
    const struct units units[] = {PLAIN, {0, 1e5, 1e-9}, {1e9, 1, 1e60}, {0, 1e-60, 1e-60}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        expect_recovery(context, units[i], false);
        expect_recovery(context, units[i], true);
    }
}

LIMITED_DEVICE_TEST(hysteresis, recovers_it_a_few_heads_at_a_time, .binding_bytes = 1 << 18)
{
    expect_recovery(context, PLAIN, false);
}

DEVICE_TEST(hysteresis, the_defaults_see_through_noise)
{
    struct experiment clean, noisy;
    double smoothings[2];
    for (int i = 0; i < 2; i++) {
        double noise = i ? 0.5 : 0.1;
        run_experiment(&clean, 2, PLAIN, 0.5, 0);
        run_experiment(&noisy, 2, PLAIN, 0.5, noise);
        segue_hysteresis model;
        require_ok(context, segue_hysteresis_fit(context, noisy.records, RECORDS / 2, NULL, &model,
                                                 &smoothings[i]));
        cr_expect_lt(rms_error(context, &model, clean.records + RECORDS / 2, RECORDS / 2),
                     0.4 * noise);
        segue_hysteresis_free(&model);
    }
    cr_expect_gt(smoothings[1], 5 * smoothings[0]);
}

/* The error is convex, so a point that no single allowed move improves is the least. */
DEVICE_TEST(hysteresis, the_non_negative_fit_is_the_best_one)
{
    struct experiment truth;
    run_experiment(&truth, 3, PLAIN, -0.7, 0);
    segue_hysteresis model =
        fit(context, truth.records, RECORDS,
            (segue_hysteresis_params){
                .cells = L, .edges = truth.edges, .non_negative = true, .smoothing = 1e-12});
    double best = rms_error(context, &model, truth.records, RECORDS);
    int zeros = 0;
    for (int i = 0; i < L; i++)
        for (int j = 0; j <= i; j++) {
            double *mass = &model.measure[i * L + j], fitted = *mass;
            cr_expect_geq(fitted, 0);
            zeros += fitted < 1e-5;
            for (int sign = fitted < 0.005 ? 1 : -1; sign <= 1; sign += 2) {
                *mass = fitted + sign * 0.005;
                cr_expect_gt(rms_error(context, &model, truth.records, RECORDS), best);
            }
            *mass = fitted;
        }
    cr_expect_gt(zeros, 2);
    segue_hysteresis_free(&model);
}

DEVICE_TEST(hysteresis, edges_gather_where_the_output_moves)
{
    double input[SAMPLES], output[SAMPLES];
    for (int t = 0; t < SAMPLES; t++) {
        double phase = 2 * M_PI * t / SAMPLES;
        input[t] = -1000 * pow(cos(phase), 3);
        output[t] = tanh((input[t] - (sin(phase) > 0 ? 5 : -5)) / 4);
    }
    segue_record loop = {input, output, SAMPLES, SEGUE_START_LOW};
    segue_hysteresis model = fit(context, &loop, 1, (segue_hysteresis_params){0});
    double error = rms_error(context, &model, &loop, 1);
    for (int64_t i = 0; i <= model.cells; i++)
        model.edges[i] = 2000.0 * (double)i / (double)model.cells - 1000;
    segue_hysteresis even = fit(
        context, &loop, 1, (segue_hysteresis_params){.cells = model.cells, .edges = model.edges});
    cr_expect_lt(error, rms_error(context, &even, &loop, 1) / 10, "%g", error);
    segue_hysteresis_free(&even);
    segue_hysteresis_free(&model);
}

/* Under an even density the initial curve is the square of the input. */
DEVICE_TEST(hysteresis, a_demagnetised_start_follows_rayleighs_law)
{
    double edges[] = {-2, -1, 0, 1, 2}, measure[4][4];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            measure[i][j] = i == j ? 0.5 : j < i ? 1 : NAN;
    const double up[] = {0, 0.5, 1.5}, down[] = {-1, -2}, expected[] = {0, 0.25, 2.25, -1, -4};
    const segue_record records[] = {{up, NULL, 3, SEGUE_START_DEMAGNETISED},
                                    {NULL, NULL, 0, SEGUE_START_HIGH},
                                    {down, NULL, 2, SEGUE_START_DEMAGNETISED}};
    double predicted[5];
    require_ok(context,
               segue_hysteresis_predict(context, &(segue_hysteresis){4, edges, *measure, -4},
                                        records, 3, predicted));
    for (int t = 0; t < 5; t++)
        cr_expect_float_eq(predicted[t], expected[t], 0.003, "%g", predicted[t]);
}

DEVICE_TEST(hysteresis, degenerate_data_gives_a_finite_model)
{
    const double input[] = {1, 2, 3, 2}, flat[] = {7e-9, 7e-9, 7e-9, 7e-9}, fall[] = {3, 2, 1, 2};
    for (int non_negative = 0; non_negative < 2; non_negative++) {
        const struct {
            segue_record record;
            double error;
        } cases[] = {
            {{input, flat, 4, SEGUE_START_HIGH}, 0},
            {{input, input, 2, SEGUE_START_LOW}, 0.501},
            /* Nothing that rises does better than a constant. */
            {{input, fall, 4, SEGUE_START_LOW}, sqrt(0.5) + 1e-3},
        };
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            segue_hysteresis model = fit(context, &cases[i].record, 1,
                                         (segue_hysteresis_params){.non_negative = non_negative});
            cr_expect_leq(rms_error(context, &model, &cases[i].record, 1), cases[i].error, "%zu",
                          i);
            segue_hysteresis_free(&model);
        }
    }
}

/* A constant is among the models and has no roughness, so no fit may do worse. */
DEVICE_TEST(hysteresis, any_small_problem_is_solved)
{
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = trial;
        struct experiment truth;
        run_experiment(&truth, trial, PLAIN, -random_uniform(&seed), trial % 3 ? 0 : 1);
        size_t count = (size_t)random_between(&seed, 1, 8);
        int64_t length = random_between(&seed, 4, LENGTH);
        double sum = 0, squares = 0, samples = (double)count * (double)length;
        for (size_t r = 0; r < count; r++) {
            truth.records[r].length = length;
            truth.records[r].start = (segue_start)((r + trial / 2 % 2) % (2 + trial / 2 % 2));
            for (int64_t t = 0; t < length; t++) {
                sum += truth.records[r].output[t];
                squares += pow(truth.records[r].output[t], 2);
            }
        }
        segue_hysteresis model =
            fit(context, truth.records, count,
                (segue_hysteresis_params){.cells = random_between(&seed, 3, 16),
                                          .non_negative = trial % 2});
        cr_expect_leq(rms_error(context, &model, truth.records, count),
                      sqrt(squares / samples - pow(sum / samples, 2)) * 1.0001, "trial %d",
                      (int)trial);
        segue_hysteresis_free(&model);
    }
}

DEVICE_TEST(hysteresis, refuses_bad_input)
{
    const double good[] = {1, 2, 3, 4}, same[] = {5, 5}, nan[] = {1, NAN}, huge[] = {1, INFINITY};
    const segue_record sound = {good, good, 4, SEGUE_START_LOW};
    const struct {
        segue_record record;
        segue_hysteresis_params params;
        segue_status status;
        const char *cause;
    } cases[] = {
        {{nan, good, 2, 0}, {0}, SEGUE_BAD_VALUE, "records[0].input[1] is nan"},
        {{good, huge, 2, 0}, {0}, SEGUE_BAD_VALUE, "records[0].output[1] is inf"},
        {{same, good, 2, 0}, {0}, SEGUE_BAD_VALUE, "the input stays at 5"},
        {{good, NULL, 2, 0}, {0}, SEGUE_BAD_ARGUMENT, "records[0].output is NULL"},
        {{good, good, 0, 0}, {0}, SEGUE_BAD_ARGUMENT, "no samples"},
        {{good, good, -1, 0}, {0}, SEGUE_BAD_ARGUMENT, "length is -1"},
        {{good, good, INT64_MAX, 0}, {0}, SEGUE_PAST_LIMIT, "4000000 samples"},
        {{good, good, 2, (segue_start)3}, {0}, SEGUE_BAD_ARGUMENT, "start is 3"},
        {sound, {.cells = 2}, SEGUE_BAD_ARGUMENT, "cells is 2"},
        {sound, {.cells = 129}, SEGUE_PAST_LIMIT, "cells is 129"},
        {sound, {.edges = good}, SEGUE_BAD_ARGUMENT, "cells is 0"},
        {sound, {.cells = 3, .edges = (double[]){1, 2, 2, 3}}, SEGUE_BAD_ARGUMENT, "edges[2]"},
        {sound, {.smoothing = -1}, SEGUE_BAD_ARGUMENT, "smoothing is -1"},
        {sound, {.smoothing = 1e-300}, SEGUE_BAD_ARGUMENT, "undetermined"},
    };
    segue_hysteresis model;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_failure(
            context,
            segue_hysteresis_fit(context, &cases[i].record, 1, &cases[i].params, &model, NULL),
            cases[i].status, cases[i].cause);
        cr_expect_null(model.measure);
    }
    double output[4];
    expect_failure(context, segue_hysteresis_predict(context, &model, &sound, 1, output),
                   SEGUE_BAD_ARGUMENT, "model");
    model = fit(context, &sound, 1, (segue_hysteresis_params){0});
    expect_failure(context, segue_hysteresis_predict(context, &model, &sound, 1, NULL),
                   SEGUE_BAD_ARGUMENT, "output is NULL");
    require_ok(context, segue_hysteresis_predict(context, &model, NULL, 0, NULL));
    require_ok(context, segue_measure_begin(context));
    expect_failure(context, segue_hysteresis_predict(context, &model, &sound, 1, output),
                   SEGUE_BAD_ARGUMENT, "measured");
    require_ok(context, segue_measure_end(context, &(uint64_t){0}));
    segue_hysteresis_free(&model);
}
