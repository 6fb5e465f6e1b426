/* The steps that the forward and backward scans share. Both take the heads a pass at a time, with
 * the samples of a pass in lanes, as kernels/layout.h describes. */
#ifndef SEGUE_PAL_LANES_H
#define SEGUE_PAL_LANES_H

#include "batch.h"
#include "heads.h"

typedef struct pal_scan {
    pal_call call;
    pal_heads heads;
    pal_batch batch;
    const segue_tensor *signal;
    pal_table_sites table_sites;
    uint32_t nan_site;
    uint32_t lane_slots, top_slots, most_lanes;
    uint32_t head_bits, window_places;
    uint32_t first_head, lanes; /* of the pass in progress */
    segue_span tables, keys, nodes;
} pal_scan;

/* The places that one launch moves between lanes and rows. */
typedef struct pal_window {
    uint32_t first_place, end_place, first_row;
    segue_span rows;
    segue_grid grid;
} pal_window;

/* The arguments of tile.inc and everett.inc, and the window's rows. */
#define PAL_TILES(scan, window)                                                                    \
    PAL_BATCH((scan)->batch), PAL_TABLES((scan)->heads, (scan)->tables),                           \
        .values = (window).rows, .rows = (scan)->batch.rows, .window_row = (window).first_row,     \
        .first_place = (window).first_place, .first_head = (scan)->first_head,                     \
        .lanes = (scan)->lanes, .lane_slots = (scan)->lane_slots, .head_bits = (scan)->head_bits

/* The arguments of tree.inc and lanes_grid.inc. */
#define PAL_TREE(scan)                                                                             \
    .keys = (scan)->keys, .nodes = (scan)->nodes, .top_slots = (scan)->top_slots,                  \
    .lane_slots = (scan)->lane_slots

/* Begins the work and checks `pal`, but queues nothing. */
void segue_pal_begin(pal_scan *scan, segue_context *context, const segue_pal *pal);

/* Checks a tensor of the signal's shape, or NULL. */
void segue_pal_check_samples(pal_scan *scan, segue_argument argument);

/* Follows all checks. Returns false once the work has failed. */
bool segue_pal_plan(pal_scan *scan);

/* Working memory for every slot of a pass. */
segue_span segue_pal_slots(pal_scan *scan, uint64_t bytes_each, const char *purpose);

/* Moves on to the next heads, if there are any, and makes their tables and keys. */
bool segue_pal_next_pass(pal_scan *scan);

/* Moves on from the zero value through the windows of `rows`, a tensor of the signal's shape. */
bool segue_pal_next_window(const pal_scan *scan, const segue_tensor *rows, pal_window *window);

void segue_pal_gather(pal_scan *scan, const segue_tensor *rows, segue_span slots);

/* With `gradients`, the tree also gets their `sums`. */
void segue_pal_build_tree(pal_scan *scan, segue_span gradients, segue_span sums);

/* A workgroup for each `group_slots` of each lane. */
segue_grid segue_pal_lane_grid(const pal_scan *scan, uint32_t threads, uint32_t group_slots);

#endif
