/* Scanning a batch window by window, in one direction or in both at once.
 *
 * Windows are always visited from the first to the last. Where sequences cross their edges, the
 * mirrored scan first runs through them backwards, to leave a checkpoint at each edge. */
#ifndef SEGUE_SEMICRF_SCAN_H
#define SEGUE_SEMICRF_SCAN_H

#include "dense.h"
#include "geometry.h"
#include "inputs.h"

/* Added to KEEP_MESSAGES, it leaves the forward ones undefined. */
#define CRF_MIRRORED_ONLY 0x100u

typedef struct crf_scan {
    crf_problem *problem;
    uint32_t keep; /* KEEP_NOTHING scans forward, KEEP_MESSAGES both ways, the rest mirrored */
    uint32_t first_way, ways;
    crf_scan_geometry geometry;
    crf_scan_geometry stretch_geometry; /* for reruns of many chunks, where latency counts */
    crf_dense_table dense;
    uint32_t slot_words;
    segue_span states, checkpoints;
    bool reuses_checkpoints; /* set it before starting over on the same scores */

    /* After each step: */
    uint32_t windows_done;
    crf_inputs inputs; /* of the window and its margin */
    segue_span kept;   /* from the inputs' first row on */
    /* The rows that are newly complete. With messages, where sequences are cut, these lag K rows
     * behind the window, so that the messages and inputs reach K rows beyond them on both sides. */
    crf_window ready;
} crf_scan;

/* Loads a transition by duration, and sets `slot_words`. segue_crf_scan_begin starts with this. */
void segue_crf_lay_out_slots(crf_scan *scan);

/* For the scan's kernel, on a problem with the same tables. The rest is as in geometry.h. */
crf_scan_geometry segue_crf_choose_geometry(const crf_scan *scan, const crf_problem *problem,
                                            const crf_pieces *whole, uint64_t most_chunks);

segue_span segue_crf_state_slot(const crf_scan *scan, uint32_t index);

/* Plans the problem's windows; `needs` is what the caller takes besides. */
void segue_crf_scan_begin(crf_scan *scan, crf_problem *problem, uint32_t keep, crf_needs needs);

/* Scans the next window. After the last it returns false, and may be started over. */
bool segue_crf_scan_next(crf_scan *scan);

/* Scans them all, for the totals. */
void segue_crf_scan_all(crf_scan *scan);

#endif
