#include "semicrf.h"

#include "arrays.h"
#include "device.h"

#include <math.h>
#include <segue/uncertainty.h>
#include <stdlib.h>

static const double MARGINAL_TOLERANCE = 1e-4;

struct solved solved_draw(struct trial *trial)
{
    struct solved solved = {.host = *(const struct synthetic *)trial->subject};
    synthetic_draw(&solved.host, trial->seed);
    solved.answers = solved.host.sizes.length <= MAX_ENUMERATED_LENGTH
                         ? answers_by_enumeration(&solved.host)
                         : answers_by_independence(&solved.host);
    solved.problem = synthetic_upload(&solved.host, trial->context);
    solved.problem.options.chunk_counts = new_chunk_counts(trial->context);
    solved.model = problem_model(&solved.problem);
    return solved;
}

void solved_finish(struct trial *trial, struct solved *solved)
{
    trial->chunks = read_chunk_counts(trial->context, solved->problem.options.chunk_counts).chunks;
    problem_destroy(&solved->problem);
    answers_destroy(&solved->answers);
    synthetic_destroy(&solved->host);
}

void compare_total(struct trial *trial, const char *array, int64_t index, double found,
                   double expected)
{
    double length = (double)((const struct synthetic *)trial->subject)->sizes.length;
    compare_number(trial, array, index, found, expected, 1e-6 * (fabs(expected) + length) + 1e-4);
}

static void compare_totals(struct trial *trial, const char *array, const segue_tensor *tensor,
                           const double *expected)
{
    double *found = download_numbers(trial, tensor);
    for (int64_t b = 0; b < segue_tensor_shape(tensor).size[0]; b++)
        compare_total(trial, array, b, found[b], expected[b]);
    free(found);
}

static void compare_gradients(struct trial *trial, segue_tensor *const *tensors,
                              double *const *expected)
{
    for (int array = 0; array < SCORE_ARRAYS; array++)
        if (expected[array])
            compare_tensor(trial, SCORE_NAMES[array], tensors[array], expected[array],
                           MARGINAL_TOLERANCE, MARGINAL_TOLERANCE);
}

static void compare_log_z(struct trial *trial, struct solved *solved)
{
    segue_tensor *log_z = problem_new_totals(&solved->problem);
    check(trial->context, segue_semicrf_logz(trial->context, &solved->model, log_z));
    compare_totals(trial, "log_z", log_z, solved->answers.log_z);
    solved_finish(trial, solved);
}

static void check_log_z(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    compare_log_z(trial, &solved);
}

static void check_sequential(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    solved.model.options.sequential = true;
    compare_log_z(trial, &solved);
}

static void check_centred(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    struct sizes sizes = solved.host.sizes;
    for (int64_t i = 0; i < sizes.batch * sizes.labels; i++) {
        float *column = solved.host.scores[EMISSION] +
                        i / sizes.labels * sizes.length * sizes.labels + i % sizes.labels;
        double mean = 0;
        for (int64_t t = 0; t < sizes.length; t++)
            mean += column[t * sizes.labels] / (double)sizes.length;
        for (int64_t t = 0; t < sizes.length; t++)
            column[t * sizes.labels] -= (float)mean;
    }
    answers_destroy(&solved.answers);
    solved.answers = answers_by_enumeration(&solved.host);
    solved.model.centre = true;
    compare_log_z(trial, &solved);
}

static void check_marginals(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    segue_tensor *log_z = problem_new_totals(&solved.problem), *tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients = problem_new_gradients(&solved.problem, tensors);
    check(trial->context,
          segue_semicrf_marginals(trial->context, &solved.model, NULL, log_z, &gradients));
    compare_totals(trial, "log_z", log_z, solved.answers.log_z);
    compare_gradients(trial, tensors, solved.answers.gradients);
    solved_finish(trial, &solved);
}

/* The best segmentations' segments, to be freed. */
static struct segment *best_segments(const struct solved *solved, int64_t *count)
{
    int64_t positions = problem_positions(&solved->problem), length = solved->host.sizes.length;
    const struct known_answers *answers = &solved->answers;
    struct segment *rows = allocate(positions, sizeof *rows);
    *count = 0;
    for (int64_t i = 0; i < positions; i++)
        if (answers->best_ends[i])
            rows[(*count)++] = (struct segment){(int32_t)(i / length), (int32_t)(i % length),
                                                answers->best_ends[i], answers->best_labels[i]};
    return rows;
}

static void check_decode(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    segue_semicrf_decoding decoding = problem_new_segment_list(&solved.problem);
    decoding.score = problem_new_totals(&solved.problem);
    check(trial->context, segue_semicrf_decode(trial->context, &solved.model, &decoding));
    compare_totals(trial, "score", decoding.score, solved.answers.best_score);

    int64_t count;
    struct segment *expected = best_segments(&solved, &count);
    struct segment *found = download(trial->context, decoding.segments);
    compare_number(trial, "segment_count", 0, decoded_count(trial->context, &decoding),
                   (double)count, 0);
    for (int64_t i = 0; i < count; i++) {
        compare_number(trial, "ends", i, found[i].end, expected[i].end, 0);
        compare_number(trial, "labels", i, found[i].label, expected[i].label, 0);
    }
    free(found);
    free(expected);
    solved_finish(trial, &solved);
}

static segue_semicrf_segmentation upload_best(const struct solved *solved)
{
    const struct problem *problem = &solved->problem;
    return (segue_semicrf_segmentation){
        new_tensor(problem->context, SEGUE_INT32, problem->rows, solved->answers.best_labels),
        new_tensor(problem->context, SEGUE_INT32, problem->rows, solved->answers.best_ends)};
}

static void check_score(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    segue_semicrf_segmentation best = upload_best(&solved);
    segue_tensor *score = problem_new_totals(&solved.problem);
    check(trial->context, segue_semicrf_score(trial->context, &solved.model, &best, score));
    compare_totals(trial, "score", score, solved.answers.best_score);
    solved_finish(trial, &solved);
}

/* The losses turn the answers of log Z into their own. */
static void check_loss(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    struct known_answers *answers = &solved.answers;
    segue_semicrf_segmentation best = upload_best(&solved);
    segue_tensor *loss = problem_new_totals(&solved.problem), *tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients = problem_new_gradients(&solved.problem, tensors);
    check(trial->context,
          segue_semicrf_loss(trial->context, &solved.model, &best, NULL, loss, &gradients));
    for (int64_t b = 0, length = solved.host.sizes.length; b < solved.problem.batch; b++)
        answers->log_z[b] -= score_path(&solved.host, b, answers->best_labels + b * length,
                                        answers->best_ends + b * length, answers->gradients);
    compare_totals(trial, "loss", loss, answers->log_z);
    compare_gradients(trial, tensors, answers->gradients);
    solved_finish(trial, &solved);
}

/* Makes every other position's best label known, and gives the answers for what fits them. */
static struct known_answers reveal_labels(struct solved *solved)
{
    int32_t *known = solved->answers.best_labels;
    int64_t labels = solved->host.sizes.labels;
    for (int64_t i = 0; i < problem_positions(&solved->problem) * labels; i++) {
        if (i / labels % 2)
            known[i / labels] = -1;
        else if (i % labels != known[i / labels])
            solved->host.scores[EMISSION][i] = -INFINITY;
    }
    return answers_by_enumeration(&solved->host);
}

static void check_partial_loss(struct trial *trial)
{
    const float weight = 0.5f;
    struct solved solved = solved_draw(trial);
    struct known_answers *answers = &solved.answers, fitting = reveal_labels(&solved);
    segue_semicrf_constraints known = {.labels = upload_best(&solved).labels};
    float *weights = allocate(solved.problem.batch, sizeof *weights);
    for (int64_t b = 0; b < solved.problem.batch; b++) {
        weights[b] = weight;
        answers->log_z[b] -= fitting.log_z[b];
    }
    for (int array = 0; array < SCORE_ARRAYS; array++)
        for (int64_t i = segue_shape_elements(synthetic_shape(&solved.host, array)); i-- > 0;)
            answers->gradients[array][i] =
                weight * (answers->gradients[array][i] - fitting.gradients[array][i]);

    segue_tensor *loss = problem_new_totals(&solved.problem), *tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients = problem_new_gradients(&solved.problem, tensors);
    segue_tensor *given =
        new_tensor(trial->context, SEGUE_FLOAT32, SEGUE_SHAPE(solved.problem.batch), weights);
    check(trial->context, segue_semicrf_partial_loss(trial->context, &solved.model, &known, given,
                                                     loss, &gradients));
    compare_totals(trial, "loss", loss, answers->log_z);
    compare_gradients(trial, tensors, answers->gradients);
    free(weights);
    answers_destroy(&fitting);
    solved_finish(trial, &solved);
}

static void check_entropy(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    segue_semicrf_uncertainty uncertainty = {
        .entropy = problem_new_totals(&solved.problem),
        .boundaries = new_tensor(trial->context, SEGUE_FLOAT32, solved.problem.rows, NULL),
    };
    check(trial->context, segue_semicrf_entropy(trial->context, &solved.model, &uncertainty));
    compare_totals(trial, "entropy", uncertainty.entropy, solved.answers.entropy);
    compare_tensor(trial, "boundaries", uncertainty.boundaries, solved.answers.boundaries,
                   MARGINAL_TOLERANCE, 0);
    solved_finish(trial, &solved);
}

static void check_posteriors(struct trial *trial)
{
    segue_context *context = trial->context;
    struct solved solved = solved_draw(trial);
    int64_t count, length = solved.host.sizes.length;
    struct segment *rows = best_segments(&solved, &count);
    segue_tensor *segments = new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(count, 4), rows);
    segue_tensor *posteriors = new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(count), NULL);
    check(context, segue_semicrf_posteriors(context, &solved.model, segments, NULL, posteriors));

    double *found = download_numbers(trial, posteriors);
    for (int64_t i = 0; i < count; i++)
        compare_number(trial, "posteriors", i, found[i],
                       solved.answers.best_posteriors[rows[i].sequence * length + rows[i].begin],
                       MARGINAL_TOLERANCE);
    free(found);
    free(rows);
    solved_finish(trial, &solved);
}

enum { PLAIN = 1, FULL = 2, DENSE = 4, LONG = 8 };

void add_semicrf_checks(struct check_list *list)
{
    static const struct {
        const char *name;
        unsigned bit;
        struct synthetic form;
    } CASES[] = {
        {"semicrf plain", PLAIN, {.sizes = {2, 7, 3, 3}}},
        {"semicrf all scores", FULL, {.sizes = {2, 7, 3, 3}, .optional = ~0u}},
        {"semicrf K x C x C", DENSE, {.sizes = {2, 6, 3, 3}, .dense = true, .optional = ~0u}},
        /* Longer than some drivers let one loop run, and long enough to be scanned in chunks. */
        {"semicrf long", LONG, {.sizes = {1, 70000, 37, 5}, .optional = INDEPENDENT_ARRAYS}},
    };
    /* Most of the time goes on building kernels, so each call has only the cases that matter. */
    static const struct {
        const char *name;
        void (*run)(struct trial *trial);
        unsigned cases;
    } CALLS[] = {
        {"logz", check_log_z, PLAIN | FULL | DENSE | LONG},
        {"sequential", check_sequential, LONG},
        {"centred", check_centred, FULL},
        {"marginals", check_marginals, PLAIN | FULL | DENSE | LONG},
        {"decode", check_decode, PLAIN | FULL | DENSE | LONG},
        {"score", check_score, FULL | DENSE | LONG},
        {"loss", check_loss, FULL | DENSE},
        {"partial loss", check_partial_loss, FULL},
        {"entropy", check_entropy, FULL | DENSE | LONG},
        {"posteriors", check_posteriors, FULL | DENSE | LONG},
        {"samples", check_samples, FULL},
        {"n best", check_n_best, FULL},
        {"stream", check_stream, FULL},
    };
    for (size_t c = 0; c < COUNT_OF(CASES); c++)
        for (size_t i = 0; i < COUNT_OF(CALLS); i++)
            if (CALLS[i].cases & CASES[c].bit)
                add_check(list, (struct check){CASES[c].name, CALLS[i].name, CALLS[i].run,
                                               &CASES[c].form});
}
