/* Rows to fit to, what is learnt from them whatever the goal, and the policies made from that. Each
 * part is learnt when a policy first needs it. */
#ifndef SEGUE_CASCADE_SAMPLE_H
#define SEGUE_CASCADE_SAMPLE_H

#include "src/cascade/log.h"
#include "src/cascade/solve.h"
#include "src/cascade/target.h"

typedef struct segue_sample {
    const segue_cascade_graph *graph;
    segue_cascade_log log;
    int32_t bins, classes;
    segue_cascade_outcome singles[MAX_NODES];
    uint64_t shortlist; /* the few nodes among which routes are searched in full */

    /* calibration.c */
    double *cuts;   /* [nodes, CELLS - 1] */
    uint8_t *marks; /* [nodes, rows]: twice the confidence's cell, plus 1 for a right answer */
    float *scores;  /* as PART_CELL_SCORES */
    double lowest_score, highest_score;

    /* Each is one allocation, or NULL. */
    struct segue_chain *chain;
    struct segue_stages *stages;
    segue_cascade_outcome *patient; /* [nodes, nodes], by the last node and the patience */
} segue_sample;

/* Makes a fitted policy of which only the graph and the cuts are filled in. */
segue_status segue_sample_create_policy(const segue_sample *sample, segue_cascade_kind kind,
                                        int32_t stages, segue_cascade **policy, segue_error *error);

/* calibration.c */

segue_status segue_sample_calibrate(segue_sample *sample, segue_error *error);

/* Where a row's answer from a node is, in a table of cells. */
static inline size_t sample_cell(const segue_sample *sample, int64_t row, int32_t node)
{
    int32_t prediction = sample->log.predictions[row * sample->graph->nodes + node];
    return cell_row(sample->classes, node, prediction) +
           sample->marks[node * sample->log.rows + row] / 2;
}

/* chain.c */

/* The mean loss in each bin, from the sum and the count of those that fell there. */
void segue_bins_average(segue_binning binning, int32_t bins, const double *counts, double *sums);

/* Spreads each of `bins` values over its neighbours. What is known of a bin that was never seen
 * then comes from the nearest that were. */
void segue_bins_smooth(double *values, int32_t bins, size_t stride);

segue_status segue_sample_make_chain(segue_sample *sample, segue_cascade_kind kind,
                                     segue_terms terms, segue_cascade **policy, segue_error *error);

/* agreement.c */

segue_status segue_sample_make_agreement(segue_sample *sample, segue_terms terms,
                                         segue_cascade **policy, segue_error *error);

/* routes.c */

segue_status segue_sample_make_thresholds(const segue_sample *sample, segue_terms terms,
                                          segue_cascade **policy, segue_error *error);

/* Single and patience policies are so few that each is tried against the target. */
segue_status segue_sample_make_simple(segue_sample *sample, segue_cascade_kind kind,
                                      segue_target target, segue_cascade **policy,
                                      segue_error *error);

#endif
