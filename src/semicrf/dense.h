/* A transition by duration, K x C x C, rearranged for the scans and cut into slabs that each fit a
 * binding. kernels/layout.h has the layout. */
#ifndef SEGUE_SEMICRF_DENSE_H
#define SEGUE_SEMICRF_DENSE_H

#include "problem.h"

enum { CRF_MAX_SLABS = 256 };

typedef struct crf_dense_table {
    uint32_t first_way, ways;
    uint32_t ages;
    uint32_t slab_targets;
    uint64_t target_bytes;
    segue_span slabs[CRF_MAX_SLABS];
} crf_dense_table;

/* Also checks every entry of the transition. */
void segue_crf_load_dense(crf_problem *problem, uint32_t first_way, uint32_t ways,
                          crf_dense_table *table);

/* Only checks them. */
void segue_crf_check_dense(crf_problem *problem);

/* The number of targets from `target` to the end of its slab. */
uint32_t segue_crf_dense_run(const crf_problem *problem, const crf_dense_table *table,
                             uint32_t target);

/* That slab, from the row of `target` in the given direction on. */
segue_span segue_crf_dense_rows(const crf_problem *problem, const crf_dense_table *table,
                                uint32_t way, uint32_t target);

#endif
