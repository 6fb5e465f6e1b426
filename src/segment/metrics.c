#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>
#include <segue/segment_metrics.h>

static double share(double part, int64_t whole)
{
    return whole > 0 ? part / (double)whole : NAN;
}

double segue_precision_of(segue_matches matches)
{
    return share((double)matches.right, matches.predicted);
}

double segue_recall_of(segue_matches matches)
{
    return share((double)matches.right, matches.actual);
}

double segue_f1_of(segue_matches matches)
{
    return share(2 * (double)matches.right, matches.predicted + matches.actual);
}

static segue_status check_segments(const char *name, const segue_segmenter_record *list,
                                   const segue_segment_tally *tally, bool has_posteriors,
                                   segue_error *error)
{
    if (list->segment_count < 0 || (list->segment_count > 0 && !list->segments))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "the %s segments are NULL, or their count is negative", name);
    for (int64_t i = 0, least = 0; i < list->segment_count; least = list->segments[i++].end) {
        segue_segment segment = list->segments[i];
        if (segment.begin < least || segment.end <= segment.begin || segment.end > list->length)
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "%s segment %" PRId64 " runs from %" PRId64 " to %" PRId64
                                   "; expected one that is not empty, within %" PRId64
                                   " to %" PRId64,
                                   name, i, segment.begin, segment.end, least, list->length);
        if (segment.label < 0 || segment.label >= tally->labels)
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "%s segment %" PRId64 " has label %d; expected 0 to %d", name, i,
                                   segment.label, tally->labels - 1);
        if (has_posteriors && segment.label != tally->background &&
            !(segment.posterior >= 0 && isfinite(segment.posterior)))
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "%s segment %" PRId64 " has posterior %g; expected 0 to 1", name,
                                   i, segment.posterior);
    }
    return SEGUE_OK;
}

/* Known positions with none unknown among them. */
struct stretch {
    int64_t begin, end;
    const segue_segment *truth; /* the first that no earlier prediction has passed */
    int64_t last_boundary;      /* that was predicted; at first its begin */
};

static void add_boundary(segue_segment_tally *tally, struct stretch *stretch, int64_t at,
                         bool is_true)
{
    if (at == stretch->last_boundary || at == stretch->end)
        return;
    stretch->last_boundary = at;
    tally->boundaries.predicted++;
    tally->boundaries.right += is_true;
}

/* Returns whether it is a true segment, once it is cut to the stretch. */
static bool add_prediction(segue_segment_tally *tally, struct stretch *stretch,
                           const segue_segment *predicted)
{
    int64_t begin = predicted->begin > stretch->begin ? predicted->begin : stretch->begin;
    int64_t end = predicted->end < stretch->end ? predicted->end : stretch->end;
    while (stretch->truth->end <= begin)
        stretch->truth++;
    const segue_segment *truth = stretch->truth;
    bool is_right = truth->begin == begin && truth->end == end && truth->label == predicted->label;
    tally->segments[predicted->label].predicted++;
    tally->segments[predicted->label].right += is_right;
    add_boundary(tally, stretch, begin, truth->begin == begin);

    segue_matches *positions = &tally->positions[predicted->label];
    positions->predicted += end - begin;
    for (int64_t at = begin;; at = truth++->end) {
        if (truth->label == predicted->label)
            positions->right += (truth->end < end ? truth->end : end) - at;
        if (truth->end >= end)
            break;
    }
    add_boundary(tally, stretch, end, truth->end == end);
    return is_right;
}

static void add_posterior(segue_segment_tally *tally, float posterior, bool is_right)
{
    double scaled = fmin((double)posterior * SEGUE_CALIBRATION_BINS, SEGUE_CALIBRATION_BINS - 1);
    segue_calibration_bin *bin = &tally->calibration[(int)scaled];
    bin->segments++;
    bin->right += is_right;
    bin->posterior_sum += fmin(posterior, 1);
}

/* Counts the true segments of the stretch that begins with segment `*next`, and moves past them. */
static struct stretch add_truth(segue_segment_tally *tally, const segue_segmenter_record *record,
                                int64_t *next)
{
    const segue_segment *truth = &record->segments[*next];
    struct stretch stretch = {truth->begin, truth->begin, truth, truth->begin};
    for (; *next < record->segment_count && truth->begin == stretch.end; ++*next, truth++) {
        tally->boundaries.actual += truth->begin > stretch.begin;
        tally->segments[truth->label].actual++;
        tally->positions[truth->label].actual += truth->end - truth->begin;
        stretch.end = truth->end;
    }
    return stretch;
}

segue_status segue_segment_tally_add(segue_segment_tally *tally,
                                     const segue_segmenter_record *record,
                                     const segue_segment *predicted, int64_t count,
                                     segue_error *error)
{
    if (!tally || !record)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "the tally or the record is NULL");
    if (tally->labels < 1 || tally->labels > SEGUE_SEGMENTER_MAX_LABELS)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "the tally has %d labels; expected 1 to %d", tally->labels,
                               SEGUE_SEGMENTER_MAX_LABELS);
    segue_segmenter_record guess = {record->length, NULL, predicted, count};
    SEGUE_TRY(check_segments("known", record, tally, false, error));
    SEGUE_TRY(check_segments("predicted", &guess, tally, tally->has_posteriors, error));

    for (int64_t next = 0, first = 0; next < record->segment_count;) {
        struct stretch stretch = add_truth(tally, record, &next);
        while (first < count && predicted[first].end <= stretch.begin)
            first++;
        for (int64_t i = first; i < count && predicted[i].begin < stretch.end; i++) {
            const segue_segment *segment = &predicted[i];
            bool is_right = add_prediction(tally, &stretch, segment);
            bool is_certain = (segment->begin > stretch.begin || stretch.begin == 0) &&
                              (segment->end < stretch.end || stretch.end == record->length);
            if (tally->has_posteriors && is_certain && segment->label != tally->background)
                add_posterior(tally, segment->posterior, is_right);
        }
    }
    return SEGUE_OK;
}

static void add_matches(segue_matches *sum, segue_matches more)
{
    sum->predicted += more.predicted;
    sum->actual += more.actual;
    sum->right += more.right;
}

static double calibration_error(const segue_calibration_bin *bins)
{
    double gaps = 0;
    int64_t segments = 0;
    for (int i = 0; i < SEGUE_CALIBRATION_BINS; i++) {
        gaps += fabs(bins[i].posterior_sum - (double)bins[i].right);
        segments += bins[i].segments;
    }
    return share(gaps, segments);
}

segue_segment_scores segue_segment_tally_scores(const segue_segment_tally *tally)
{
    segue_segment_scores scores = {.boundary_f1 = segue_f1_of(tally->boundaries),
                                   .ece = calibration_error(tally->calibration)};
    double f1_sum = 0;
    int64_t present = 0;
    for (int32_t label = 0; label < SEGUE_SEGMENTER_MAX_LABELS; label++) {
        add_matches(&scores.positions, tally->positions[label]);
        double f1 = segue_f1_of(tally->segments[label]);
        if (label == tally->background || isnan(f1))
            continue;
        add_matches(&scores.segments, tally->segments[label]);
        f1_sum += f1;
        present++;
    }
    scores.accuracy = segue_recall_of(scores.positions);
    scores.segment_f1 = segue_f1_of(scores.segments);
    scores.macro_f1 = share(f1_sum, present);
    return scores;
}
