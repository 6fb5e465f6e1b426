/* segue selftest */
#include "selftest.h"

#include "command.h"
#include "device.h"
#include "known_answers.h"
#include "report.h"

#include <math.h>
#include <segue/uncertainty.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    struct synthetic form;
} CASES[] = {
    {"plain", {.sizes = {2, 7, 3, 3}}},
    {"all scores", {.sizes = {2, 7, 3, 3}, .optional = ~0u}},
    {"K x C x C", {.sizes = {2, 6, 3, 3}, .dense = true, .optional = ~0u}},
    /* Longer than some drivers let one loop run, and long enough to be scanned in chunks. */
    {"long", {.sizes = {1, 70000, 37, 5}, .optional = SCORE_BIT(TAIL)}},
};

enum check_kind { LOGZ, SEQUENTIAL, MARGINALS, DECODE, LOSS, ENTROPY, POSTERIORS, CHECKS };
static const char *const CHECK_NAMES[CHECKS] = {"logz", "sequential", "marginals", "decode",
                                                "loss", "entropy",    "posteriors"};

struct outcome {
    double error;
    int32_t chunks; /* that were scanned in parallel in time */
};

double worse(double worst, double found, double expected, double tolerance)
{
    double error = fabs(found - expected) / tolerance;
    return fmax(worst, isnan(error) ? INFINITY : error);
}

json_t *add_check(json_t *checks, const char *name, const char *op, double error)
{
    json_t *entry = json_pack("{ss ss sb so si}", "case", name, "op", op, "ok", error <= 1, "error",
                              json_number_or_null(error), "chunks", 0);
    json_array_append_new(checks, entry);
    return entry;
}

/* Each function below returns its worst error as a multiple of the documented tolerance. */

static double totals_error(const struct problem *problem, const segue_tensor *tensor,
                           const double *expected)
{
    double *found = download(problem->context, tensor), worst = 0;
    for (int64_t b = 0; b < problem->batch; b++)
        worst = worse(worst, found[b], expected[b],
                      1e-6 * (fabs(expected[b]) + problem->sequences[b].length) + 1e-4);
    free(found);
    return worst;
}

static double log_z_error(const struct problem *problem, const struct known_answers *answers,
                          bool sequential)
{
    segue_semicrf model = problem_model(problem);
    model.options.sequential = sequential;
    segue_tensor *log_z = problem_new_totals(problem);
    check(problem->context, segue_semicrf_logz(problem->context, &model, log_z));
    return totals_error(problem, log_z, answers->log_z);
}

static double marginals_error(const struct problem *problem, const struct known_answers *answers)
{
    segue_context *context = problem->context;
    segue_semicrf model = problem_model(problem);
    segue_tensor *log_z = problem_new_totals(problem), *tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients = problem_new_gradients(problem, tensors);
    check(context, segue_semicrf_marginals(context, &model, NULL, log_z, &gradients));
    double worst = totals_error(problem, log_z, answers->log_z);
    for (int array = 0; array < SCORE_ARRAYS; array++) {
        const double *expected = answers->gradients[array];
        if (!expected)
            continue;
        float *found = download(context, tensors[array]);
        size_t count = segue_tensor_bytes(tensors[array]) / sizeof *found;
        for (size_t i = 0; i < count; i++)
            worst = worse(worst, found[i], expected[i], 1e-4 * fmax(1, expected[i]));
        free(found);
    }
    return worst;
}

static double decode_error(const struct problem *problem, const struct known_answers *answers,
                           segue_semicrf_segmentation *best)
{
    segue_context *context = problem->context;
    segue_semicrf model = problem_model(problem);
    segue_semicrf_decoding decoding = {
        .score = problem_new_totals(problem),
        .labels = new_tensor(context, SEGUE_INT32, problem->rows, NULL),
        .boundaries = new_tensor(context, SEGUE_INT32, problem->rows, NULL),
    };
    check(context, segue_semicrf_decode(context, &model, &decoding));
    *best = (segue_semicrf_segmentation){decoding.labels, decoding.boundaries};
    double worst = totals_error(problem, decoding.score, answers->best_score);
    int32_t *labels = download(context, decoding.labels);
    for (int64_t i = problem_positions(problem); i-- > 0;)
        if (labels[i] != answers->best_labels[i])
            worst = INFINITY;
    free(labels);
    return worst;
}

static double loss_error(const struct problem *problem, const struct known_answers *answers,
                         const segue_semicrf_segmentation *best)
{
    segue_context *context = problem->context;
    segue_semicrf model = problem_model(problem);
    segue_tensor *loss = problem_new_totals(problem);
    check(context, segue_semicrf_loss(context, &model, best, NULL, loss, NULL));
    double *expected = allocate(problem->batch, sizeof *expected);
    for (int64_t b = 0; b < problem->batch; b++)
        expected[b] = answers->log_z[b] - answers->best_score[b];
    double worst = totals_error(problem, loss, expected);
    free(expected);
    return worst;
}

static double entropy_error(const struct problem *problem, const struct known_answers *answers)
{
    segue_semicrf model = problem_model(problem);
    segue_semicrf_uncertainty uncertainty = {.entropy = problem_new_totals(problem)};
    check(problem->context, segue_semicrf_entropy(problem->context, &model, &uncertainty));
    return totals_error(problem, uncertainty.entropy, answers->entropy);
}

static double posteriors_error(const struct problem *problem, const struct known_answers *answers)
{
    segue_context *context = problem->context;
    int64_t positions = problem_positions(problem), length = problem_longest(problem), count = 0;
    struct segment *rows = allocate(positions, sizeof *rows);
    for (int64_t i = 0; i < positions; i++)
        if (answers->best_ends[i])
            rows[count++] = (struct segment){(int32_t)(i / length), (int32_t)(i % length),
                                             answers->best_ends[i], answers->best_labels[i]};
    segue_tensor *segments = new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(count, 4), rows);
    segue_tensor *posteriors = new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(count), NULL);
    segue_semicrf model = problem_model(problem);
    check(context, segue_semicrf_posteriors(context, &model, segments, NULL, posteriors));

    float *found = download(context, posteriors);
    double worst = 0;
    for (int64_t i = 0; i < count; i++)
        worst = worse(worst, found[i],
                      answers->best_posteriors[rows[i].sequence * length + rows[i].begin], 1e-4);
    free(found);
    free(rows);
    return worst;
}

static struct outcome outcome_of(const struct problem *problem, double error)
{
    return (struct outcome){
        error, read_chunk_counts(problem->context, problem->options.chunk_counts).chunks};
}

static void run_case(segue_context *context, struct synthetic synthetic, uint64_t seed,
                     struct outcome outcomes[CHECKS])
{
    synthetic_draw(&synthetic, seed);
    struct known_answers answers = synthetic.sizes.length <= MAX_ENUMERATED_LENGTH
                                       ? answers_by_enumeration(&synthetic)
                                       : answers_by_independence(&synthetic);
    struct problem problem = synthetic_upload(&synthetic, context);
    segue_semicrf_segmentation best;
    problem.options.chunk_counts = new_chunk_counts(context);
    outcomes[LOGZ] = outcome_of(&problem, log_z_error(&problem, &answers, false));
    outcomes[SEQUENTIAL] = outcome_of(&problem, log_z_error(&problem, &answers, true));
    outcomes[MARGINALS] = outcome_of(&problem, marginals_error(&problem, &answers));
    outcomes[DECODE] = outcome_of(&problem, decode_error(&problem, &answers, &best));
    outcomes[LOSS] = outcome_of(&problem, loss_error(&problem, &answers, &best));
    outcomes[ENTROPY] = outcome_of(&problem, entropy_error(&problem, &answers));
    outcomes[POSTERIORS] = outcome_of(&problem, posteriors_error(&problem, &answers));
    problem_destroy(&problem);
    answers_destroy(&answers);
    synthetic_destroy(&synthetic);
}

static void print_check(const json_t *entry)
{
    const json_t *error = json_object_get(entry, "error");
    printf("%-7s%-12s%-11s%5d chunks, error %.2g of the tolerance\n",
           json_is_true(json_object_get(entry, "ok")) ? "ok" : "FAILED",
           json_string_value(json_object_get(entry, "case")),
           json_string_value(json_object_get(entry, "op")),
           (int)json_integer_value(json_object_get(entry, "chunks")),
           json_is_null(error) ? INFINITY : json_number_value(error));
}

int run_selftest(const struct invocation *call)
{
    const char *name;
    uint64_t seed;
    bool json;
    const struct command_option options[] = {device_option(&name), seed_option(&seed),
                                             json_option(&json)};
    parse_arguments(call, options, COUNT_OF(options));

    segue_context *context = open_device(name);
    json_t *checks = json_array();
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcomes[CHECKS];
        run_case(context, CASES[i].form, seed + i, outcomes);
        for (int kind = 0; kind < CHECKS; kind++)
            json_object_set_new(
                add_check(checks, CASES[i].name, CHECK_NAMES[kind], outcomes[kind].error), "chunks",
                json_integer(outcomes[kind].chunks));
    }
    check_networks(context, seed, checks);
    check_pal(context, seed, checks);
    segue_device_info device = *segue_context_device(context);
    segue_context_destroy(context);

    int passed = 0, count = (int)json_array_size(checks);
    for (int i = 0; i < count; i++) {
        const json_t *entry = json_array_get(checks, (size_t)i);
        passed += json_is_true(json_object_get(entry, "ok"));
        if (!json)
            print_check(entry);
    }
    int failed = count - passed;
    if (json)
        print_json(json_pack("{ss si si sO}", "device", device.id, "passed", passed, "failed",
                             failed, "checks", checks));
    else
        printf("%d passed, %d failed on %s, %s\n", passed, failed, device.id, device.name);
    json_decref(checks);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
