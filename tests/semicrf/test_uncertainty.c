/* Entropy and the posteriors of segments. Most other tests cover them too, as two more operations.
 */
#include "compare.h"
#include "enumerate.h"
#include "terms.h"

#include <string.h>

DEVICE_TEST(uncertainty, matches_enumeration_for_every_segment)
{
    const unsigned features[] = {0, ALL_ARRAYS, ALL_ARRAYS | PACKED | CONSTRAINED | FORBIDDING,
                                 EVERYTHING, EVERYTHING | PACKED | CONSTRAINED};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        problem p = PROBLEM(.B = 4, .T = 7, SMALL_TABLES, .features = features[i], .seed = i,
                            .lengths = (int32_t[]){7, 0, 1, 6});
        query_every_segment(&p);
        for (int op = ENTROPY; op <= POSTERIORS; op++) {
            results got = device_run(context, &p, op), all = enumerate_run(&p, op);
            expect_matches((subject){context, &p, op}, &got, &all);
            results_free(&got);
            results_free(&all);
        }
        problem_free(&p);
    }
}

DEVICE_TEST(uncertainty, any_subset_of_the_outputs)
{
    problem p = PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = ALL_ARRAYS | RAGGED);
    for (uint64_t subset = 0; subset < 16; subset++)
        expect_op_agrees(
            context, &p, ENTROPY,
            (call_options){.omitted = (subset & 1) << TOTALS | (subset >> 1) << ENTROPIES});
    problem_free(&p);
}

DEVICE_TEST(uncertainty, lists_without_a_count_or_without_segments)
{
    problem p = PROBLEM(.B = 2, .T = 9, SMALL_TABLES, .features = ALL_ARRAYS);
    const uint64_t places[] = {0, HOSTABLE_BITS};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        call_options counted = {.hosted = places[i]}, uncounted = counted;
        uncounted.omitted = SLOT_BIT(QUERY_COUNT);
        query_every_segment(&p);
        expect_op_agrees(context, &p, POSTERIORS, uncounted);
        p.query_count = 0;
        expect_op_agrees(context, &p, POSTERIORS, counted);
        resize_queries(&p, 0);
        expect_op_agrees(context, &p, POSTERIORS, uncounted);
    }
    problem_free(&p);
}

/* Decoded segments are the likely ones, and they cross every edge of a window that they can. */
static void expect_decoded_segments_weighed(segue_context *context, problem p)
{
    results decoded = device_run(context, &p, DECODE);
    resize_queries(&p, *decoded.segment_count);
    for (int64_t i = 0; i < p.query_count; i++) {
        int64_t shuffled = i % 2 ? i / 2 : p.query_count - 1 - i / 2;
        memcpy(&p.queries[i], decoded.segments + 4 * shuffled, sizeof *p.queries);
    }
    expect_op_agrees(context, &p, POSTERIORS, (call_options){.views = true});
    expect_op_agrees(context, &p, POSTERIORS, (call_options){.hosted = HOSTABLE_BITS});
    results_free(&decoded);
    problem_free(&p);
}

LIMITED_DEVICE_TEST(uncertainty, of_decoded_segments_across_windows, TINY_BINDINGS)
{
    const unsigned features[] = {ALL_ARRAYS | RAGGED, EVERYTHING | PACKED | CONSTRAINED};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        expect_decoded_segments_weighed(
            context, PROBLEM(.B = 3, .T = 2500, SMALL_TABLES, .features = features[i]));
}

/* Segments are so dear that a few cover the sequence, and each is much longer than a window. */
LIMITED_DEVICE_TEST(uncertainty, of_segments_longer_than_a_window, TINY_BINDINGS)
{
    const unsigned features[] = {ALL_ARRAYS, ALL_ARRAYS | BY_DURATION};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        problem p = PROBLEM(.B = 1, .T = 6000, SMALL_TABLES, .features = features[i]);
        fill_scores(&p, TRANSITION, -60);
        fill_scores(&p, TAIL, 0);
        for (int64_t t = 0; t < p.T; t++)
            p.scores[EMISSION][element_at(&p, 0, t, t / 2000)] += 1;
        expect_decoded_segments_weighed(context, p);
    }
}

static void expect_certain(segue_context *context, problem p)
{
    int64_t segments = 0;
    resize_queries(&p, p.T);
    for (int64_t begin = 0, end; begin < p.T; begin = end) {
        end = segment_end(&p, p.given, 0, begin);
        p.queries[segments++] =
            (listed_segment){0, (int32_t)begin, (int32_t)end, p.given.labels[begin]};
        for (int64_t t = begin; t < end; t++) {
            p.rules.labels[t] = p.given.labels[t];
            p.rules.boundaries[t] = t == begin ? 1 : -1;
        }
    }
    p.query_count = (int32_t)segments;

    subject s = {context, &p, ENTROPY};
    results spread = device_run(context, &p, ENTROPY), each = device_run(context, &p, POSTERIORS);
    expect_total(s, 0, spread.entropy[0], 0);
    expect_close(s, "boundary_entropy", SEGUE_SHAPE(1), 0, spread.boundary_entropy[0],
                 log((double)segments), marginal_tolerance(&p));
    for (int64_t i = 0; i < segments; i++)
        if (!expect_close(s, "posteriors", SEGUE_SHAPE(segments), i, each.posteriors[i], 1,
                          marginal_tolerance(&p)))
            break;
    results_free(&spread);
    results_free(&each);
    problem_free(&p);
}

DEVICE_TEST(uncertainty, is_none_with_one_segmentation)
{
    const unsigned features = ALL_ARRAYS | CONSTRAINED;
    expect_certain(context, PROBLEM(.B = 1, .T = 3000, SMALL_TABLES, .features = features));
    expect_certain(context,
                   PROBLEM(.B = 1, .T = 300, SMALL_TABLES, .features = features | BY_DURATION));
}

/* With equal scores, each later position starts one of C segments or none, independently. */
DEVICE_TEST(uncertainty, of_equally_likely_segmentations_is_the_log_of_their_number)
{
    problem p = PROBLEM(.B = 1, .T = 5000, SMALL_TABLES, .features = ALL_ARRAYS);
    for (int array = 0; array < ARRAYS; array++)
        fill_scores(&p, array, array == EMISSION ? -0.75f : 0);
    results got = device_run(context, &p, ENTROPY);
    expect_total((subject){context, &p, ENTROPY}, 0, got.entropy[0],
                 log(3) + (double)(p.T - 1) * log(4));
    results_free(&got);
    problem_free(&p);
}
