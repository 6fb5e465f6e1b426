/* Filling the `model` buffer, and reading the sequences' totals back out of it. */
#ifndef SEGUE_SEMICRF_MODEL_H
#define SEGUE_SEMICRF_MODEL_H

#include "problem.h"

/* Queues the checks of the tables, lengths and weights (which may be NULL), and their copies, in
 * `unit`s for each nat. */
void segue_crf_load(crf_problem *problem, const segue_tensor *weights, float unit);

/* Records of `stride` words from `first_word` on, each an offset and then a count. */
typedef struct crf_offsets {
    segue_span records;
    uint32_t first_word, stride, count;
    uint32_t total_word; /* where the running sum is kept */
    bool restarts;       /* from 0 */
    uint32_t limit, site;
} crf_offsets;

/* Sets each offset to the sum of the counts before it. */
void segue_crf_sum_offsets(crf_problem *problem, crf_offsets offsets);

/* The score of a given segmentation, as [B][parts] wide numbers to be summed. */
typedef struct crf_path_scores {
    segue_span sums;
    uint32_t parts;
} crf_path_scores;

/* These write to `totals`, which may be NULL, a scan's total, a segmentation's score, or the first
 * less the second. */
void segue_crf_write_scan_totals(crf_problem *problem, uint32_t way, segue_tensor *totals);
void segue_crf_write_path_totals(crf_problem *problem, crf_path_scores path, bool as_loss,
                                 segue_tensor *totals);

#endif
