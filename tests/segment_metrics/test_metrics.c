/* The tally against one that looks at every position, and every pair of positions, by itself. */
#include "tests/semicrf/random.h"

#include <criterion/criterion.h>
#include <segue/segment_metrics.h>
#include <string.h>

enum { LABELS = 3, LONGEST = 14, NOTHING = -1 };

struct labelling {
    segue_segment segments[LONGEST];
    int64_t count;
    int owners[LONGEST]; /* the segment at each position, or NOTHING */
};

static struct labelling draw(int64_t length, double gaps, uint64_t *random)
{
    struct labelling drawn = {0};
    for (int64_t begin = 0, end; begin < length; begin = end) {
        end = random_between(random, begin + 1, begin + 3 < length ? begin + 3 : length);
        bool is_gap = random_chance(random, gaps);
        for (int64_t at = begin; at < end; at++)
            drawn.owners[at] = is_gap ? NOTHING : (int)drawn.count;
        if (!is_gap)
            drawn.segments[drawn.count++] =
                (segue_segment){begin, end, (int32_t)random_between(random, 0, LABELS - 1),
                                .posterior = (float)random_between(random, 0, 16) / 16};
    }
    return drawn;
}

struct example {
    int64_t length;
    struct labelling truth, guess;
};

/* What is not known belongs to no segment of either. */
static int owner_at(const struct example *example, const struct labelling *of, int64_t at)
{
    bool is_known = at >= 0 && at < example->length && example->truth.owners[at] != NOTHING;
    return is_known ? of->owners[at] : NOTHING;
}

static int label_between(const struct example *example, const struct labelling *of, int64_t begin,
                         int64_t end)
{
    int owner = owner_at(example, of, begin);
    for (int64_t at = begin - 1; at <= end; at++)
        if ((owner_at(example, of, at) == owner) != (at >= begin && at < end))
            return NOTHING;
    return of->segments[owner].label;
}

static void count_labels(segue_matches *by_label, int actual, int predicted)
{
    if (actual != NOTHING)
        by_label[actual].actual++;
    if (predicted != NOTHING) {
        by_label[predicted].predicted++;
        by_label[predicted].right += predicted == actual;
    }
}

static void count_span(segue_segment_tally *tally, const struct example *example, int64_t begin,
                       int64_t end)
{
    const struct labelling *truth = &example->truth, *guess = &example->guess;
    int actual = label_between(example, truth, begin, end), predicted = NOTHING;
    if (guess->owners[begin] != NOTHING)
        predicted = label_between(example, guess, begin, end);
    count_labels(tally->segments, actual, predicted);
    if (predicted == NOTHING || predicted == tally->background ||
        (begin > 0 && truth->owners[begin - 1] == NOTHING) ||
        (end < example->length && truth->owners[end] == NOTHING))
        return;
    float posterior = guess->segments[guess->owners[begin]].posterior;
    segue_calibration_bin *bin = &tally->calibration[posterior < 1 ? (int)(posterior * 10) : 9];
    *bin = (segue_calibration_bin){bin->segments + 1, bin->right + (predicted == actual),
                                   bin->posterior_sum + posterior};
}

static void count_slowly(segue_segment_tally *tally, const struct example *example)
{
    const struct labelling *truth = &example->truth, *guess = &example->guess;
    for (int64_t at = 0; at < example->length; at++) {
        int actual = truth->owners[at], predicted = guess->owners[at];
        if (actual == NOTHING)
            continue;
        count_labels(tally->positions, truth->segments[actual].label,
                     predicted == NOTHING ? NOTHING : guess->segments[predicted].label);
        if (owner_at(example, truth, at - 1) != NOTHING)
            count_labels(&tally->boundaries, truth->owners[at - 1] != actual ? 0 : NOTHING,
                         guess->owners[at - 1] != predicted ? 0 : NOTHING);
        for (int64_t end = at + 1; end <= example->length; end++)
            count_span(tally, example, at, end);
    }
}

Test(metrics, counts_equal_brute_force)
{
    segue_segment_tally found = {.labels = LABELS, .background = 1, .has_posteriors = true};
    segue_segment_tally expected = found;
    uint64_t random = 1;
    for (int trial = 0; trial < 5000; trial++) {
        struct example example = {.length = trial % (LONGEST + 1)};
        example.truth = draw(example.length, trial % 2 * 0.3, &random);
        example.guess = draw(example.length, trial / 2 % 2 * 0.3, &random);
        segue_segmenter_record record = {example.length, NULL, example.truth.segments,
                                         example.truth.count};
        cr_assert_eq(segue_segment_tally_add(&found, &record, example.guess.segments,
                                             example.guess.count, NULL),
                     SEGUE_OK);
        count_slowly(&expected, &example);
        cr_assert_arr_eq(&found.boundaries, &expected.boundaries, sizeof found.boundaries);
        cr_assert_arr_eq(found.positions, expected.positions, sizeof found.positions);
        cr_assert_arr_eq(found.segments, expected.segments, sizeof found.segments);
        cr_assert_arr_eq(found.calibration, expected.calibration, sizeof found.calibration);
    }
    cr_assert_gt(found.calibration[SEGUE_CALIBRATION_BINS - 1].right, 0);
}

Test(metrics, scores_of_a_worked_example)
{
    const segue_segment truth[] = {
        {0, 2, .label = 0}, {2, 4, .label = 1}, {4, 6, .label = 1}, {6, 10, .label = 2}};
    const segue_segment guess[] = {{0, 2, 0, 0, 1}, {2, 4, 1, 0, 0.75F}, {4, 10, 2, 0, 0.5F}};
    segue_segment_tally tally = {.labels = 4, .background = 0, .has_posteriors = true};
    segue_segment_scores scores = segue_segment_tally_scores(&tally);
    cr_assert(isnan(scores.accuracy) && isnan(scores.segment_f1) && isnan(scores.ece));

    cr_assert_eq(segue_segment_tally_add(&tally, &(segue_segmenter_record){10, NULL, truth, 4},
                                         guess, 3, NULL),
                 SEGUE_OK);
    scores = segue_segment_tally_scores(&tally);
    cr_assert_float_eq(scores.accuracy, 0.8, 1e-12);
    cr_assert_float_eq(scores.boundary_f1, 0.8, 1e-12);
    cr_assert_float_eq(scores.segment_f1, 0.4, 1e-12);
    cr_assert_float_eq(segue_precision_of(scores.segments), 0.5, 1e-12);
    cr_assert_float_eq(scores.macro_f1, 1.0 / 3, 1e-12);
    cr_assert_float_eq(scores.ece, (0.25 + 0.5) / 2, 1e-12);
}

Test(metrics, bad_segments_are_refused_and_not_counted)
{
    const struct {
        segue_segment second;
        const char *message;
    } cases[] = {
        {{1, 4, .label = 0}, "predicted segment 1 runs from 1 to 4"},
        {{2, 2, .label = 0}, "runs from 2 to 2"},
        {{2, 5, .label = 0}, "within 2 to 4"},
        {{2, 4, .label = LABELS}, "has label 3; expected 0 to 2"},
        {{2, 4, 1, .posterior = NAN}, "has posterior"},
    };
    segue_segment_tally tally = {.labels = LABELS, .has_posteriors = true};
    segue_segmenter_record record = {4, NULL, &(segue_segment){.end = 4}, 1};
    segue_error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const segue_segment guess[] = {{.end = 2}, cases[i].second};
        cr_assert_eq(segue_segment_tally_add(&tally, &record, guess, 2, &error), SEGUE_BAD_VALUE);
        cr_assert(strstr(error.message, cases[i].message), "%s", error.message);
    }
    cr_assert_eq(segue_segment_tally_add(&tally, &record, NULL, 1, NULL), SEGUE_BAD_ARGUMENT);
    cr_assert_eq(segue_segment_tally_add(&tally, NULL, NULL, 0, NULL), SEGUE_BAD_ARGUMENT);
    cr_assert_eq(tally.positions[0].actual, 0);
}
