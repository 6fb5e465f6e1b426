#include "compare.h"
#include "reference.h"
#include "terms.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

double total_tolerance(const problem *p, int64_t sequence, double value)
{
    return 1e-6 * (fabs(value) + p->lengths[sequence] + p->large_score) + 1e-4;
}

double marginal_tolerance(const problem *p)
{
    return (p->never_forgets ? 2e-3 : 1e-4) + 1e-6 * p->large_score;
}

bool expect_close(subject s, const char *name, segue_shape shape, int64_t index, double got,
                  double expected, double tolerance)
{
    if (isinf(expected) ? got == expected : fabs(got - expected) <= tolerance)
        return true;

    static const char *const op_names[OPS] = {"logz", "marginals",    "decode",  "score",
                                              "loss", "partial loss", "entropy", "posteriors"};
    char position[SEGUE_MAX_RANK * 24] = "";
    int64_t stride = segue_shape_elements(shape);
    for (int axis = 0, used = 0; axis < shape.rank; axis++) {
        stride /= shape.size[axis];
        used += snprintf(position + used, sizeof position - (size_t)used, "%s%" PRId64,
                         axis ? ", " : "", index / stride % shape.size[axis]);
    }
    const problem *p = s.p;
    cr_expect_fail("%s, %s, B=%" PRId64 " T=%" PRId64 " K=%" PRId64 " C=%" PRId64
                   " features=%#x: %s[%s] is %.10g, expected %.10g within %.2g",
                   device_id(s.context), op_names[s.op], p->B, p->T, p->K, p->C, p->features, name,
                   position, got, expected, tolerance);
    return false;
}

bool expect_total(subject s, int64_t sequence, double got, double expected)
{
    return expect_close(s, "totals", SEGUE_SHAPE(s.p->B), sequence, got, expected,
                        total_tolerance(s.p, sequence, expected));
}

static void expect_totals(subject s, const double *got, const double *expected)
{
    results log_z = is_loss(s.op) ? reference_run(s.p, LOGZ) : (results){0};
    for (int64_t b = 0; b < s.p->B; b++) {
        /* A loss has the error of the two totals whose difference it is. */
        double tolerance = total_tolerance(s.p, b, expected[b]);
        if (log_z.totals)
            tolerance = total_tolerance(s.p, b, log_z.totals[b]) +
                        total_tolerance(s.p, b, log_z.totals[b] - expected[b]);
        if (!expect_close(s, "totals", SEGUE_SHAPE(s.p->B), b, got[b], expected[b], tolerance))
            break;
    }
    results_free(&log_z);
}

void expect_similar_marginals(subject s, int64_t sequence, const double *got, const double *other)
{
    int64_t first = element_at(s.p, sequence, 0, 0);
    for (int64_t i = 0; i < s.p->lengths[sequence] * s.p->C; i++)
        if (!expect_close(s, "emission", array_shape(s.p, EMISSION), first + i, got[i], other[i],
                          marginal_tolerance(s.p)))
            return;
}

void expect_distributions(subject s, const double *marginals, const double *log_z)
{
    const problem *p = s.p;
    segue_shape by_label = array_shape(p, EMISSION), by_position = position_shape(p);
    for (int64_t b = 0; b < p->B; b++) {
        for (int64_t row = p->first_row[b]; row < p->first_row[b] + p->lengths[b]; row++) {
            double sum = 0;
            for (int64_t i = row * p->C; i < (row + 1) * p->C; i++) {
                if (!expect_close(s, "probability", by_label, i, marginals[i], 0.5, 0.5))
                    return;
                sum += marginals[i];
            }
            if (!expect_close(s, "sum of marginals", by_position, row, sum, !isinf(log_z[b]), 1e-4))
                return;
        }
    }
}

/* The expected counts before weights of both signs, or a given segmentation, cancel them. */
static results uncancelled_counts(const problem *p)
{
    problem positive = *p;
    positive.weights = allocate(p->B, sizeof(float));
    for (int64_t b = 0; b < p->B; b++)
        positive.weights[b] = fabsf(p->weights[b]);
    results counts = reference_run(&positive, MARGINALS);
    free(positive.weights);
    return counts;
}

/* Counts are held to a relative error, and those below 1 to the error of a marginal. */
static void expect_gradient(subject s, enum array array, const double *got, const double *expected,
                            const double *counts)
{
    const problem *p = s.p;
    double unit = 1;
    for (int64_t b = 0; b < p->B; b++)
        unit = fmax(unit, fabsf(p->weights[b]));

    segue_shape shape = array_shape(p, array);
    for (int64_t i = 0, count = segue_shape_elements(shape); i < count; i++) {
        double size = unit;
        if (!is_by_position(array))
            size = fmax(size, fmax(fabs(expected[i]), counts[i]));
        bool is_padding = is_by_position(array) && p->given.labels[i / p->C] < 0;
        bool is_forbidden = p->scores[array] ? forbids(p->scores[array][i]) : array == TAIL;
        double tolerance = is_padding || is_forbidden ? 0 : marginal_tolerance(p) * size;
        if (!expect_close(s, array_names[array], shape, i, got[i], expected[i], tolerance))
            return;
    }
}

static void expect_gradients(subject s, const results *got, const results *expected)
{
    bool cancels = is_loss(s.op) || s.p->features & WEIGHTED;
    results counts = cancels ? uncancelled_counts(s.p) : *expected;
    for (int array = 0; array < ARRAYS; array++)
        if (got->gradients[array])
            expect_gradient(s, array, got->gradients[array], expected->gradients[array],
                            counts.gradients[array]);
    if (cancels)
        results_free(&counts);
    else if (!(s.p->features & CENTRED) && got->gradients[EMISSION])
        expect_distributions(s, got->gradients[EMISSION], expected->totals);
}

static bool expect_integers(subject s, const char *name, segue_shape shape, const int32_t *got,
                            const int32_t *expected)
{
    for (int64_t i = 0, count = segue_shape_elements(shape); i < count; i++)
        if (!expect_close(s, name, shape, i, got[i], expected[i], 0))
            return false;
    return true;
}

/* The outputs of decoding as they must be, if the path is the one that `path` describes. Labels
 * out of range become 0, so that they differ and can be scored. */
static results canonical_decoding(const problem *p, segmentation path, const double *best_scores)
{
    results r = {
        .best.labels = allocate(p->rows, sizeof(int32_t)),
        .best.boundaries = allocate(p->rows, sizeof(int32_t)),
        .segments = allocate(4 * p->rows, sizeof(int32_t)),
        .segment_count = allocate(1, sizeof(int32_t)),
    };
    for (int64_t row = 0; row < p->rows; row++)
        r.best.labels[row] = -1;
    for (int64_t i = 0; i < 4 * p->rows; i++)
        r.segments[i] = POISON;

    for (int64_t b = 0; b < p->B; b++) {
        int64_t first = p->first_row[b];
        int64_t length = isinf(best_scores[b]) ? 0 : p->lengths[b];
        for (int64_t begin = 0, end; begin < length; begin = end) {
            end = segment_end(p, path, b, begin);
            int32_t label = path.labels[first + begin];
            if (label < 0 || label >= p->C)
                label = 0;
            for (int64_t t = begin; t < end; t++)
                r.best.labels[first + t] = label;
            r.best.boundaries[first + begin] = 1;
            int32_t segment[] = {(int32_t)b, (int32_t)begin, (int32_t)end, label};
            memcpy(r.segments + 4 * (int64_t)(*r.segment_count)++, segment, sizeof segment);
        }
    }
    return r;
}

static void expect_same_decoding(subject s, const results *got, const results *expected)
{
    const struct {
        int slot;
        segue_shape shape;
        const int32_t *got, *expected;
    } outputs[] = {
        {BEST_LABELS, position_shape(s.p), got->best.labels, expected->best.labels},
        {BEST_BOUNDARIES, position_shape(s.p), got->best.boundaries, expected->best.boundaries},
        {SEGMENT_COUNT, SEGUE_SHAPE(1), got->segment_count, expected->segment_count},
        {SEGMENTS, SEGUE_SHAPE(s.p->rows, 4), got->segments, expected->segments},
    };
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i].got && !expect_integers(s, slot_name(outputs[i].slot), outputs[i].shape,
                                               outputs[i].got, outputs[i].expected))
            return;
}

/* Near ties make the path itself ambiguous, so it is judged by its score. */
static void expect_best_path(subject s, const results *got, const double *best_scores)
{
    const problem *p = s.p;
    results canonical = canonical_decoding(p, got->best, best_scores);
    expect_same_decoding(s, got, &canonical);
    for (int64_t b = 0; b < p->B; b++)
        if (!isinf(best_scores[b]) &&
            !expect_close(s, "score of the decoded path", SEGUE_SHAPE(p->B), b,
                          reference_score(p, canonical.best, b), best_scores[b],
                          total_tolerance(p, b, best_scores[b])))
            break;
    results_free(&canonical);
}

static bool expect_probability(subject s, const char *name, segue_shape shape, int64_t index,
                               double got, double expected, double tolerance)
{
    return expect_close(s, name, shape, index, got, expected, tolerance) &&
           expect_close(s, name, shape, index, got, 0.5, 0.5);
}

static void expect_uncertainty(subject s, const results *got, const results *expected)
{
    const problem *p = s.p;
    for (int64_t b = 0; got->entropy && b < p->B; b++)
        if (!expect_close(s, "entropy", SEGUE_SHAPE(p->B), b, got->entropy[b], expected->entropy[b],
                          total_tolerance(p, b, expected->totals[b])))
            break;
    for (int64_t b = 0; got->boundary_entropy && b < p->B; b++)
        if (!expect_close(s, "boundary_entropy", SEGUE_SHAPE(p->B), b, got->boundary_entropy[b],
                          expected->boundary_entropy[b],
                          marginal_tolerance(p) * fmax(1, expected->boundary_entropy[b])))
            break;
    for (int64_t row = 0; got->boundaries && row < p->rows; row++)
        if (!expect_probability(s, "boundaries", position_shape(p), row, got->boundaries[row],
                                expected->boundaries[row],
                                p->given.labels[row] < 0 ? 0 : marginal_tolerance(p)))
            break;
    for (int64_t i = 0; got->posteriors && i < p->query_count; i++)
        if (!expect_probability(s, "posteriors", SEGUE_SHAPE(p->query_rows), i, got->posteriors[i],
                                expected->posteriors[i], marginal_tolerance(p)))
            break;
}

void expect_matches(subject s, const results *got, const results *expected)
{
    if (got->totals)
        expect_totals(s, got->totals, expected->totals);
    if (has_gradients(s.op))
        expect_gradients(s, got, expected);
    if (s.op == DECODE)
        expect_best_path(s, got, expected->totals);
    expect_uncertainty(s, got, expected);
}

void expect_correct(subject s, const results *got)
{
    results expected = reference_run(s.p, s.op);
    expect_matches(s, got, &expected);
    results_free(&expected);
}

static void expect_same_doubles(subject s, const char *name, segue_shape shape, const double *got,
                                const double *expected)
{
    for (int64_t i = 0, count = got ? segue_shape_elements(shape) : 0; i < count; i++)
        if (!expect_close(s, name, shape, i, got[i], expected[i], 0))
            return;
}

void expect_identical(subject s, const results *got, const results *expected)
{
    expect_same_doubles(s, "totals", SEGUE_SHAPE(s.p->B), got->totals, expected->totals);
    for (int array = 0; array < ARRAYS; array++)
        expect_same_doubles(s, array_names[array], array_shape(s.p, array), got->gradients[array],
                            expected->gradients[array]);
    expect_same_decoding(s, got, expected);
    expect_same_doubles(s, "entropy", SEGUE_SHAPE(s.p->B), got->entropy, expected->entropy);
    expect_same_doubles(s, "boundaries", position_shape(s.p), got->boundaries,
                        expected->boundaries);
    expect_same_doubles(s, "boundary_entropy", SEGUE_SHAPE(s.p->B), got->boundary_entropy,
                        expected->boundary_entropy);
    expect_same_doubles(s, "posteriors", SEGUE_SHAPE(s.p->query_count), got->posteriors,
                        expected->posteriors);
}

void expect_bounded_memory(const segue_context *context, const problem *p)
{
    const double mebibyte = 1 << 20;
    double emissions = 4.0 * (double)array_elements(p, EMISSION);
    double tables = 4.0 * (double)(array_elements(p, DURATION) + array_elements(p, TRANSITION));
    double rings = 8 * tables * (double)p->B + 8 * mebibyte; /* those of chunks too */
    double allowed = 4 * emissions + 48 * mebibyte + rings;
    double peak = (double)segue_context_usage(context).peak_working_bytes;
    cr_expect_leq(peak, allowed, "%s: %.1f MiB of working memory, where %.1f MiB are allowed",
                  device_id(context), peak / mebibyte, allowed / mebibyte);
}

void expect_op_agrees(segue_context *context, const problem *p, enum op op, call_options options)
{
    results got = device_run_with(context, p, op, options);
    expect_correct((subject){context, p, op}, &got);
    results_free(&got);
}

void expect_repeatable(segue_context *context, const problem *p, enum op op)
{
    results first = device_run(context, p, op);
    for (int repeat = 0; repeat < 3; repeat++) {
        results again = device_run(context, p, op);
        expect_identical((subject){context, p, op}, &again, &first);
        results_free(&again);
    }
    results_free(&first);
}

void expect_agreement_with(segue_context *context, problem p, call_options options)
{
    for (int op = 0; op < OPS; op++)
        expect_op_agrees(context, &p, op, options);
    problem_free(&p);
}

void expect_agreement(segue_context *context, problem p)
{
    expect_agreement_with(context, p, (call_options){0});
}

chunk_counts expect_op_agrees_in_chunks(segue_context *context, const problem *p, enum op op,
                                        call_options options)
{
    options.counts_chunks = true;
    results got = device_run_with(context, p, op, options);
    expect_correct((subject){context, p, op}, &got);
    chunk_counts counts = {got.chunk_counts[0], got.chunk_counts[1]};
    cr_expect(op == SCORE ? counts.chunks == 0 : counts.chunks > p->B,
              "%s, operation %d: %d chunks", device_id(context), op, counts.chunks);
    results_free(&got);
    return counts;
}

void expect_agreement_in_chunks(segue_context *context, problem p, call_options options)
{
    for (int op = 0; op < OPS; op++)
        expect_op_agrees_in_chunks(context, &p, op, options);
    problem_free(&p);
}
