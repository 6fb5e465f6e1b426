/* From the messages of both scans to probabilities, a window at a time and in parallel over it. */
#ifndef SEGUE_SEMICRF_WEIGHING_H
#define SEGUE_SEMICRF_WEIGHING_H

#include "scan.h"

typedef struct crf_weighing {
    crf_problem *problem;
    crf_scan scan;        /* its `ready` rows are the ones being weighed */
    bool has_path;        /* the row words hold a segmentation, whose counts are subtracted */
    segue_span row_words; /* from the first ready row on */
    segue_span counts;    /* of the pieces of one launch */
} crf_weighing;

/* `needs` is what the caller takes besides. Then step through it with segue_crf_scan_next. */
void segue_crf_weighing_begin(crf_weighing *weighing, crf_problem *problem, crf_needs needs);

/* Fills in each row's scale, which all other weighing needs, and writes the weighted probabilities
 * of each label, of its starting and of its ending there. The last two may be empty. */
void segue_crf_weigh_positions(const crf_weighing *weighing, segue_span marginals,
                               segue_span starts, segue_span ends);

/* For each launch of a kernel that sums over pieces, `take` is told what it left in `counts`. */
typedef struct crf_counted {
    const crf_weighing *weighing;
    const crf_pieces *pieces;
    uint32_t first_pass, passes; /* see kernels/crf_segments.kernel */
    const void *user;
} crf_counted;
typedef void crf_take_counts(crf_counted counted);

/* `sum` is SUM_COUNTS or SUM_ENTROPY. */
void segue_crf_sum_segments(const crf_weighing *weighing, uint32_t sum, crf_take_counts *take,
                            const void *user);
void segue_crf_sum_transitions(const crf_weighing *weighing, uint32_t sum, crf_take_counts *take,
                               const void *user);

#endif
