/* Launching the scan kernels over one window, in sequence or in chunks. */
#ifndef SEGUE_SEMICRF_SCAN_PASS_H
#define SEGUE_SEMICRF_SCAN_PASS_H

#include "scan.h"

typedef struct crf_scan_pass {
    const crf_scan *scan; /* for its geometry, tables and states */
    crf_pieces pieces;    /* set by segue_crf_run_pass */
    crf_inputs inputs;
    segue_span kept; /* empty to keep nothing this time */
    uint32_t first_way, ways;
    uint32_t phase; /* see kernels/crf_scan.kernel */
} crf_scan_pass;

void segue_crf_run_pass(crf_scan_pass pass, crf_window window);

#endif
