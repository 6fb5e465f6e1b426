/* Scanning a batch window by window, in one direction or in both at once.
 *
 * Windows are always visited from the first to the last. Where sequences cross their edges, the
 * mirrored scan first runs through them backwards, to leave a checkpoint at each edge. */
#ifndef SEGUE_SEMICRF_SCAN_H
#define SEGUE_SEMICRF_SCAN_H

#include "dense.h"
#include "geometry.h"
#include "inputs.h"

typedef struct crf_scan {
    crf_problem *problem;
    crf_windows windows;
    uint32_t keep; /* KEEP_NOTHING scans forward, KEEP_POINTERS mirrored, KEEP_MESSAGES both */
    uint32_t first_way, ways;
    crf_scan_geometry geometry;
    crf_dense_table dense;
    uint32_t slot_words;
    segue_span states, checkpoints;
} crf_scan;

void segue_crf_scan_begin(crf_scan *scan, crf_problem *problem, uint32_t keep, crf_windows windows);

/* `kept` starts at the inputs' first row. */
void segue_crf_scan_window(crf_scan *scan, uint32_t index, const crf_inputs *inputs, segue_span kept);

/* The whole forward scan, for its totals alone. */
void segue_crf_scan_for_totals(crf_problem *problem);

#endif
