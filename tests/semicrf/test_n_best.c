#include "paths.h"
#include "reference.h"

static path_set run_best(segue_context *context, const problem *p, path_request request)
{
    request.best = true;
    path_set set = run_paths(context, p, request);
    expect_valid_paths(context, p, &set);
    for (int64_t i = p->B; i < set.count * p->B; i++) {
        int64_t rank = i / p->B, b = i % p->B;
        bool repeats = false;
        for (int64_t earlier = 0; earlier < rank && isfinite(set.scores[i]); earlier++)
            repeats |= same_path(p, b, path_in(&set, p, rank), path_in(&set, p, earlier));
        if (repeats || set.scores[i] > set.scores[i - p->B])
            cr_assert_fail("%s: path %d of sequence %d %s", device_id(context), (int)rank, (int)b,
                           repeats ? "is a repeat" : "is out of order");
    }
    return set;
}

static int by_falling_score(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

static void expect_best_of_all(segue_context *context, const problem *p, path_request request)
{
    subject s = {context, p, DECODE};
    path_set set = run_best(context, p, request);
    for (int64_t b = 0; b < p->B; b++) {
        enumeration all = enumerate_paths(p, b);
        for (int64_t i = 0; i < set.count && isfinite(set.scores[i * p->B + b]); i++)
            expect_total(s, b, set.scores[i * p->B + b],
                         all.scores[path_code(p, path_in(&set, p, i), b)]);
        qsort(all.scores, (size_t)all.count, sizeof *all.scores, by_falling_score);
        for (int64_t i = 0; i < set.count; i++)
            if (!expect_total(s, b, set.scores[i * p->B + b],
                              i < all.count ? all.scores[i] : -INFINITY))
                break;
        free(all.scores);
    }
    path_set_free(&set);
}

static void check_ranks(segue_context *context, const problem *p)
{
    expect_best_of_all(context, p, (path_request){.count = 100});
}

DEVICE_TEST(n_best, match_enumeration)
{
    check_enumerable_batches(context, 5, 3, check_ranks);
}

DEVICE_TEST(slow_n_best, match_enumeration_with_short_tables)
{
    check_enumerable_batches(context, 1, 2, check_ranks);
    check_enumerable_batches(context, 2, 2, check_ranks);
}

/* There are 768 segmentations of five positions. */
DEVICE_TEST(n_best, list_every_segmentation_once_when_all_tie)
{
    problem p =
        PROBLEM(.B = 2, .T = 8, SMALL_TABLES, .features = ALL_ARRAYS, .lengths = (int32_t[]){5, 7});
    for (int array = 0; array < ARRAYS; array++)
        fill_scores(&p, array, 0);
    expect_best_of_all(context, &p, (path_request){.count = SEGUE_SEMICRF_MAX_BEST});
    problem_free(&p);
}

/* With a boundary forced every 8 positions and no scores between segments, blocks are independent,
 * and the best paths follow from the best of each block. */
DEVICE_TEST(n_best, of_a_long_sequence_match_those_of_its_blocks)
{
    enum { BLOCKS = 600, BLOCK = 8, COUNT = 12 };
    problem blocks = PROBLEM(.B = BLOCKS, .T = BLOCK, SMALL_TABLES, .features = ALL_ARRAYS);
    fill_scores(&blocks, TRANSITION, 0);
    fill_scores(&blocks, INITIAL, 0);
    fill_scores(&blocks, FINAL, 0);
    path_set parts = run_best(context, &blocks, (path_request){.count = COUNT});
    double sums[COUNT * COUNT] = {0};
    for (int i = 1; i < COUNT; i++)
        sums[i] = -INFINITY;
    for (int b = 0; b < BLOCKS; b++) {
        for (int i = COUNT * COUNT - 1; i >= 0; i--)
            sums[i] = sums[i % COUNT] + parts.scores[i / COUNT * BLOCKS + b];
        qsort(sums, COUNT_OF(sums), sizeof *sums, by_falling_score);
    }

    problem whole = blocks;
    whole.B = 1;
    whole.T = whole.rows;
    whole.lengths = (int32_t[]){BLOCKS * BLOCK};
    static int32_t forced[BLOCKS * BLOCK];
    for (int row = 0; row < BLOCKS * BLOCK; row += BLOCK)
        forced[row] = 1;
    whole.features |= FIXED_BOUNDARIES;
    whole.rules.boundaries = forced;
    for (uint64_t cap = 0; cap <= 300000; cap += 300000) {
        path_set set =
            run_best(context, &whole, (path_request){.count = COUNT, .working_bytes = cap});
        for (int i = 1; i < COUNT; i++)
            cr_expect_float_eq(set.scores[0] - set.scores[i], sums[0] - sums[i], 2e-5,
                               "%s: rank %d", device_id(context), i);
        path_set_free(&set);
    }
    path_set_free(&parts);
    problem_free(&blocks);
}

static void expect_viterbi_first(segue_context *context, problem p, int64_t count)
{
    path_set set = run_best(context, &p, (path_request){.count = count});
    results decoded = device_run(context, &p, DECODE);
    for (int64_t b = 0; b < p.B; b++) {
        expect_total((subject){context, &p, DECODE}, b, set.scores[b], decoded.totals[b]);
        cr_expect(same_path(&p, b, path_in(&set, &p, 0), decoded.best), "%s", device_id(context));
        cr_expect(isfinite(set.scores[(count - 1) * p.B + b]));
    }
    results_free(&decoded);
    path_set_free(&set);
    problem_free(&p);
}

DEVICE_TEST(n_best, of_a_long_sequence_begin_with_the_decoding)
{
    expect_viterbi_first(context,
                         PROBLEM(.B = 1, .T = 100000, SMALL_TABLES, .features = ALL_ARRAYS), 6);
}

DEVICE_TEST(n_best, are_found_when_guesses_never_come_right)
{
    expect_viterbi_first(context, periodic_problem(9002), 3);
}

DEVICE_TEST(slow_n_best, of_large_problems)
{
    expect_viterbi_first(context,
                         PROBLEM(.B = 1, .T = 100000, .K = 200, .C = 6, .features = WITH_TAIL), 5);
    expect_viterbi_first(context,
                         PROBLEM(.B = 2, .T = 1500, AWKWARD_TABLES, .features = BY_DURATION), 5);
}

LIMITED_DEVICE_TEST(n_best, span_many_bindings, SMALL_BINDINGS)
{
    expect_viterbi_first(context, PROBLEM(.B = 2, .T = 4000, SMALL_TABLES, .features = EVERYTHING),
                         4);
}

DEVICE_TEST(n_best, are_the_same_from_the_host_within_what_was_measured)
{
    problem p = PROBLEM(.B = 3, .T = 3000, SMALL_TABLES, .features = ALL_ARRAYS | PACKED | CENTRED,
                        .lengths = (int32_t[]){3000, 0, 700});
    path_request request = {.best = true, .count = 5, .hosted = true, .working_bytes = 150000};
    path_call c = prepare_paths(context, &p, request);
    uint64_t measured = 0;
    require_ok(context, segue_measure_begin(context));
    require_ok(context, queue_paths(&c));
    require_ok(context, segue_measure_end(context, &measured));
    require_ok(context, queue_paths(&c));
    path_set hosted = finish_paths(&c);
    cr_expect_eq(segue_context_usage(context).peak_working_bytes, measured);
    cr_expect_leq(measured, request.working_bytes);

    path_set plain = run_best(context, &p, (path_request){.count = 5});
    cr_expect_eq(differing_rows(&p, &hosted, &plain), 0, "%s", device_id(context));
    path_set_free(&hosted);
    path_set_free(&plain);
    problem_free(&p);
}

DEVICE_TEST(n_best, can_be_recorded_and_need_no_labels)
{
    problem p = enumerable_batch(5, 3, ALL_ARRAYS, 0);
    path_set plain = run_best(context, &p, (path_request){.count = 9});
    path_call c = prepare_paths(context, &p, (path_request){.best = true, .count = 9});
    c.outputs.labels = c.outputs.boundaries = NULL;
    segue_recording *recording = NULL;
    require_ok(context, segue_recording_begin(context));
    require_ok(context, queue_paths(&c));
    require_ok(context, segue_recording_end(context, &recording));
    require_ok(context, segue_recording_replay(recording));
    require_ok(context, segue_recording_replay(recording));
    path_set replayed = finish_paths(&c);
    for (int64_t i = 0; i < 9 * p.B; i++)
        cr_expect_eq(replayed.scores[i], plain.scores[i]);
    path_set_free(&replayed);
    path_set_free(&plain);
    problem_free(&p);
}

DEVICE_TEST(n_best, of_empty_batches)
{
    problem no_rows = PROBLEM(.B = 2, .T = 0, SMALL_TABLES, .features = ALL_ARRAYS);
    expect_best_of_all(context, &no_rows, (path_request){.count = 2});
    problem_free(&no_rows);

    problem no_sequences = PROBLEM(.B = 0, .T = 4, SMALL_TABLES, .features = ALL_ARRAYS | PACKED);
    path_set set = run_best(context, &no_sequences, (path_request){.count = 2});
    cr_expect_eq(set.all.labels[2 * no_sequences.rows - 1], -1);
    path_set_free(&set);
    problem_free(&no_sequences);
}

LIMITED_DEVICE_TEST(n_best, refuse_bad_arguments, .binding_bytes = 32768)
{
    problem p = PROBLEM(.B = 1, .T = 3, AWKWARD_TABLES, .features = BY_DURATION);
    path_call c = prepare_paths(context, &p, (path_request){.best = true, .count = 2});
    expect_failure(context, queue_paths(&c), SEGUE_PAST_LIMIT, "transition has 42772 bytes");
    cr_expect_eq(segue_semicrf_n_best(NULL, &c.model, &c.outputs), SEGUE_BAD_ARGUMENT);
    expect_failure(context, segue_semicrf_n_best(context, &c.model, NULL), SEGUE_BAD_ARGUMENT,
                   "best is required");
    c.outputs.count = -1;
    expect_failure(context, queue_paths(&c), SEGUE_BAD_ARGUMENT, "count is -1");
    c.outputs.count = SEGUE_SEMICRF_MAX_BEST + 1;
    expect_failure(context, queue_paths(&c), SEGUE_PAST_LIMIT, "the limit is 1024");
    discard_paths(&c);
    problem_free(&p);
}

DEVICE_TEST(checked, n_best)
{
    problem p = enumerable_batch(5, 3, EVERYTHING, 0);
    expect_best_of_all(context, &p, (path_request){.count = 4});
    problem_free(&p);
    expect_viterbi_first(context, PROBLEM(.B = 1, .T = 600, SMALL_TABLES, .features = ALL_ARRAYS),
                         3);
}
