#include "../frequencies.h"
#include "paths.h"
#include "reference.h"

#include <string.h>

enum { MANY = 30000 };

/* Sorts paths, by their codes, into classes with numbers that are no larger. */
typedef int64_t classifier(const problem *p, int64_t sequence, int64_t code);

static int64_t by_path(const problem *p, int64_t sequence, int64_t code)
{
    (void)p, (void)sequence;
    return code;
}

/* Most paths are too rare to count one by one. */
static int64_t by_boundaries(const problem *p, int64_t sequence, int64_t code)
{
    int64_t pattern = 0;
    code /= p->C;
    for (int64_t t = 1; t < p->lengths[sequence]; t++, code /= p->C + 1)
        pattern = 2 * pattern + (code % (p->C + 1) < p->C);
    return pattern;
}

static double total_weight(enumeration all)
{
    double total = 0;
    for (int64_t code = 0; code < all.count; code++)
        total += exp(all.scores[code]);
    return total;
}

static void expect_class_frequencies(subject s, int64_t sequence, enumeration all,
                                     const path_set *set, classifier *class_of)
{
    double *weights = allocate(all.count, sizeof(double));
    double *seen = allocate(all.count, sizeof(double));
    for (int64_t code = 0; code < all.count; code++)
        weights[class_of(s.p, sequence, code)] += exp(all.scores[code]);
    char name[64];
    snprintf(name, sizeof name, "features %#x, sequence %d", s.p->features, (int)sequence);
    int64_t forbidden = 0;
    for (int64_t i = 0; i < set->count; i++) {
        int64_t code = path_code(s.p, path_in(set, s.p, i), sequence);
        forbidden += all.scores[code] == -INFINITY;
        seen[class_of(s.p, sequence, code)]++;
    }
    cr_expect_eq(forbidden, 0, "%s: %s: a sample is forbidden", device_id(s.context), name);
    expect_frequencies(s.context, name, weights, seen, all.count);
    free(weights);
    free(seen);
}

static void check_frequencies(segue_context *context, const problem *p)
{
    subject s = {context, p, LOGZ};
    path_set set = run_paths(context, p, (path_request){.count = MANY});
    expect_valid_paths(context, p, &set);
    for (int64_t b = 0; b < p->B; b++) {
        enumeration all = enumerate_paths(p, b);
        bool possible = total_weight(all) > 0;
        expect_total(s, b, set.log_z[b], log(total_weight(all)));
        int64_t drawn = 0;
        for (int64_t i = 0; i < MANY; i++)
            drawn += set.scores[i * p->B + b] > -INFINITY;
        cr_assert_eq(drawn, possible ? MANY : 0, "%s: sequence %d", device_id(context), (int)b);
        if (possible) {
            expect_class_frequencies(s, b, all, &set, by_path);
            expect_class_frequencies(s, b, all, &set, by_boundaries);
        }
        free(all.scores);
    }
    path_set_free(&set);
}

DEVICE_TEST(samples, are_as_frequent_as_enumeration_says)
{
    check_enumerable_batches(context, 5, 3, check_frequencies);
}

FIRST_DEVICE_TEST(slow_samples, are_as_frequent_with_short_tables)
{
    check_enumerable_batches(context, 1, 2, check_frequencies);
    check_enumerable_batches(context, 2, 2, check_frequencies);
}

/* The mean numbers of positions and of segments of each label. Neighbouring positions agree, so
 * the standard error is taken from the samples. */
static void expect_mean_counts(segue_context *context, const problem *p, const path_set *set)
{
    results exact = reference_run(p, MARGINALS);
    for (int64_t kind = 0; kind < 2 * p->C; kind++) {
        int64_t label = kind / 2;
        bool starts_only = kind % 2;
        double expected = 0, sum = 0, squares = 0, n = (double)set->count;
        for (int64_t row = 0; row < p->rows; row++)
            expected += exact.gradients[starts_only ? START : EMISSION][row * p->C + label];
        for (int64_t i = 0; i < set->count; i++) {
            segmentation path = path_in(set, p, i);
            double excess = -expected;
            for (int64_t row = 0; row < p->rows; row++)
                excess += path.labels[row] == label && (!starts_only || path.boundaries[row]);
            sum += excess;
            squares += excess * excess;
        }
        double error = sqrt((squares / n - pow(sum / n, 2)) / (n - 1));
        cr_expect_lt(fabs(sum / n), 5 * error, "%s: count %d is %g, not %g +- %g",
                     device_id(context), (int)kind, expected + sum / n, expected, error);
    }
    results_free(&exact);
}

static void expect_fair_samples(segue_context *context, problem p, int64_t count)
{
    path_set set = run_paths(context, &p, (path_request){.count = count});
    expect_valid_paths(context, &p, &set);
    expect_mean_counts(context, &p, &set);
    path_set_free(&set);
    problem_free(&p);
}

DEVICE_TEST(samples, fit_the_marginals_of_a_long_sequence)
{
    expect_fair_samples(context, PROBLEM(.B = 1, .T = 100000, SMALL_TABLES, .features = ALL_ARRAYS),
                        24);
}

DEVICE_TEST(samples, fit_the_marginals_when_segments_last_for_many_tiles)
{
    problem p = PROBLEM(.B = 1, .T = 20000, SMALL_TABLES, .features = ALL_ARRAYS);
    fill_scores(&p, EMISSION, 0);
    fill_scores(&p, TAIL, -0.001F);
    fill_scores(&p, TRANSITION, -5);
    expect_fair_samples(context, p, 48);
}

FIRST_DEVICE_TEST(slow_samples, fit_the_marginals_of_large_problems)
{
    expect_fair_samples(context,
                        PROBLEM(.B = 1, .T = 100000, .K = 200, .C = 6, .features = WITH_TAIL), 16);
    expect_fair_samples(context,
                        PROBLEM(.B = 2, .T = 1500, AWKWARD_TABLES, .features = BY_DURATION), 32);
}

static void expect_first_of(segue_context *context, const problem *p, const path_set *all,
                            path_request request)
{
    path_set set = run_paths(context, p, request);
    expect_valid_paths(context, p, &set);
    /* Rounding may tip a choice, after which the walks soon meet again. */
    cr_expect_leq(differing_rows(p, &set, all), 20, "%s", device_id(context));
    path_set_free(&set);
}

/* Many samples are each walked whole, and few in tiles. */
DEVICE_TEST(samples, depend_on_the_seed_but_not_on_the_count_or_the_windows)
{
    static const unsigned kinds[] = {ALL_ARRAYS | PACKED | FORBIDDING, EVERYTHING};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        problem p = PROBLEM(.B = 3, .T = 3000, SMALL_TABLES, .features = kinds[i],
                            .lengths = (int32_t[]){3000, 0, 700});
        path_set all = run_paths(context, &p, (path_request){.count = 300, .seed = 7});
        expect_first_of(context, &p, &all, (path_request){.count = 1, .seed = 7});
        expect_first_of(context, &p, &all,
                        (path_request){.count = 3, .seed = 7, .working_bytes = 200000});
        expect_first_of(
            context, &p, &all,
            (path_request){.count = 3, .seed = 7, .working_bytes = 200000, .hosted = true});
        expect_first_of(context, &p, &all, (path_request){.count = 3, .seed = 7, .hosted = true});

        path_set other =
            run_paths(context, &p, (path_request){.count = 1, .seed = 7 + (UINT64_C(1) << 32)});
        cr_expect_not(same_path(&p, 0, path_in(&all, &p, 0), path_in(&other, &p, 0)));
        path_set_free(&other);
        path_set_free(&all);
        problem_free(&p);
    }
}

DEVICE_TEST(samples, of_equal_sequences_differ)
{
    problem p = PROBLEM(.B = 2, .T = 100, SMALL_TABLES, .features = ALL_ARRAYS);
    for (int array = 0; array < ARRAYS; array++)
        fill_scores(&p, array, 0);
    path_set set = run_paths(context, &p, (path_request){.count = 1});
    cr_expect(memcmp(set.all.labels, set.all.labels + p.T, (size_t)p.T * sizeof(int32_t)) != 0);
    path_set_free(&set);
    problem_free(&p);
}

static void expect_valid_samples(segue_context *context, problem p, int64_t count)
{
    path_set set = run_paths(context, &p, (path_request){.count = count});
    cr_expect(isfinite(set.scores[(count - 1) * p.B]));
    expect_valid_paths(context, &p, &set);
    path_set_free(&set);
    problem_free(&p);
}

DEVICE_TEST(samples, are_valid_when_guesses_never_come_right)
{
    expect_valid_samples(context, periodic_problem(9002), 1);
}

LIMITED_DEVICE_TEST(samples, span_many_bindings, SMALL_BINDINGS)
{
    expect_valid_samples(context, PROBLEM(.B = 2, .T = 9000, SMALL_TABLES, .features = ALL_ARRAYS),
                         5);
    expect_valid_samples(context, enumerable_batch(5, 3, ALL_ARRAYS, 0), 3000);
}

LIMITED_DEVICE_TEST(slow_samples, at_the_floor, FLOOR_LIMITS)
{
    expect_fair_samples(context, PROBLEM(.B = 1, .T = 9000, SMALL_TABLES, .features = ALL_ARRAYS),
                        24);
}

DEVICE_TEST(samples, refuse_bad_arguments)
{
    problem p = enumerable_batch(5, 3, ALL_ARRAYS, 0);
    path_call good = prepare_paths(context, &p, (path_request){.count = 2}), c = good;
    cr_expect_eq(segue_semicrf_sample(NULL, &c.model, 0, NULL, &c.outputs), SEGUE_BAD_ARGUMENT);
    expect_failure(context, segue_semicrf_sample(context, NULL, 0, NULL, &c.outputs),
                   SEGUE_BAD_ARGUMENT, "model is required");
    expect_failure(context, segue_semicrf_sample(context, &c.model, 0, NULL, NULL),
                   SEGUE_BAD_ARGUMENT, "samples is required");
    c.outputs.count = 0;
    expect_failure(context, queue_paths(&c), SEGUE_BAD_ARGUMENT, "count is 0");
    c.outputs.count = 3;
    expect_failure(context, queue_paths(&c), SEGUE_BAD_ARGUMENT, "scores has shape [2, 5]");
    c.outputs.scores = NULL;
    expect_failure(context, queue_paths(&c), SEGUE_BAD_ARGUMENT, "expected [3, 5, 8]");
    c.outputs = (segue_semicrf_paths){.count = SEGUE_SEMICRF_MAX_SAMPLES};
    expect_failure(context, queue_paths(&c), SEGUE_PAST_LIMIT, "count * B");
    c = good;
    c.outputs.boundaries = c.outputs.labels;
    expect_failure(context, queue_paths(&c), SEGUE_BAD_ARGUMENT, "boundaries overlaps labels");
    discard_paths(&good);

    p.scores[EMISSION][element_at(&p, 3, 2, 1)] = NAN;
    c = prepare_paths(context, &p, (path_request){.count = 2});
    require_ok(context, queue_paths(&c));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, "emission[3, 2, 1] is NaN");
    discard_paths(&c);
    problem_free(&p);
}

DEVICE_TEST(checked, samples)
{
    expect_valid_samples(context, enumerable_batch(5, 3, EVERYTHING, 0), 3);
    expect_valid_samples(context, PROBLEM(.B = 1, .T = 600, SMALL_TABLES, .features = ALL_ARRAYS),
                         1);
}
