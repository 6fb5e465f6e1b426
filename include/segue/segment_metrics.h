/* How well predicted segments agree with known ones. It runs on the host, and takes any program's
 * predictions. docs/segment-files.md defines the scores. */
#ifndef SEGUE_SEGMENT_METRICS_H
#define SEGUE_SEGMENT_METRICS_H

#include <segue/segmenter.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_CALIBRATION_BINS 10

/* Of positions, boundaries or segments: how many were predicted, are true, and both. */
typedef struct segue_matches {
    int64_t predicted, actual, right;
} segue_matches;

/* Here and below, a share of nothing is NaN. */
SEGUE_API double segue_precision_of(segue_matches matches);
SEGUE_API double segue_recall_of(segue_matches matches);
SEGUE_API double segue_f1_of(segue_matches matches);

typedef struct segue_calibration_bin {
    int64_t segments, right;
    double posterior_sum;
} segue_calibration_bin;

/* Counts over any number of records. Set the first three fields, and leave the rest at zero. */
typedef struct segue_segment_tally {
    int32_t labels;
    int32_t background; /* a label whose segments are not sought, such as O; or SEGUE_NONE */
    bool has_posteriors;

    segue_matches boundaries;
    segue_matches positions[SEGUE_SEGMENTER_MAX_LABELS], segments[SEGUE_SEGMENTER_MAX_LABELS];
    /* Bins of equal width. They leave out the background, and what touches an unknown position. */
    segue_calibration_bin calibration[SEGUE_CALIBRATION_BINS];
} segue_segment_tally;

/* Adds a record, whose data is not read. Each stretch of known positions counts as a record of its
 * own, to which the predicted segments are cut. Those are in order and without overlaps, and a
 * known position that none covers is wrong. A failure leaves the tally as it was. */
SEGUE_API segue_status segue_segment_tally_add(segue_segment_tally *tally,
                                               const segue_segmenter_record *record,
                                               const segue_segment *predicted, int64_t count,
                                               segue_error *error);

typedef struct segue_segment_scores {
    segue_matches positions, segments; /* over all labels, but for the background's segments */
    double accuracy, boundary_f1, segment_f1;
    double macro_f1; /* the mean of the same labels' segment F1, where it is defined */
    double ece;      /* the expected calibration error of the segments' posteriors */
} segue_segment_scores;

SEGUE_API segue_segment_scores segue_segment_tally_scores(const segue_segment_tally *tally);

#ifdef __cplusplus
}
#endif
#endif
