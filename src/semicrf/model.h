/* Filling the `model` buffer, and reading the sequences' totals back out of it. */
#ifndef SEGUE_SEMICRF_MODEL_H
#define SEGUE_SEMICRF_MODEL_H

#include "problem.h"

/* Queues the checks of the tables, lengths and weights (which may be NULL), and their copies, in
 * `unit`s for each nat. */
void segue_crf_load(crf_problem *problem, const segue_tensor *weights, float unit);

/* The part of the buffer with the sequences' records. */
segue_span segue_crf_records(const crf_problem *problem);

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

/* Negates the weights, but zeroes those whose forward total is -inf, and copies those totals to
 * `kept_totals` unless it is empty. */
void segue_crf_turn_weights(crf_problem *problem, segue_span kept_totals);

/* A total for each sequence, such as a segmentation's score, as [B][parts] wide numbers. */
typedef struct crf_sums {
    segue_span span;
    uint32_t parts;
} crf_sums;

/* All zero. */
crf_sums segue_crf_sums(crf_problem *problem, uint32_t parts);

/* These write to `totals`, which may be NULL, a scan's total, the sums, or as a loss the forward
 * total less the sums. */
void segue_crf_write_scan_totals(crf_problem *problem, uint32_t way, segue_tensor *totals);
void segue_crf_write_sums(crf_problem *problem, crf_sums sums, bool as_loss, segue_tensor *totals);

/* The same for the wide number that starts each record, to the elements from `first` on. */
void segue_crf_write_records(crf_problem *problem, segue_span records, uint32_t record_words,
                             segue_tensor *totals, uint64_t first);

#endif
