/* Walkers that each trace a segmentation of every sequence through the mirrored scan's messages, a
 * window at a time and in parallel over it. kernels/walk.inc is the other half. */
#ifndef SEGUE_SEMICRF_ALTERNATIVES_WALKS_H
#define SEGUE_SEMICRF_ALTERNATIVES_WALKS_H

#include "kernels/records.h"
#include "paths.h"
#include "src/semicrf/scan.h"

typedef struct crf_walks crf_walks;

/* One launch of a kernel that includes walk.inc, which says what the fields are. */
typedef struct crf_walk_launch {
    const crf_walks *walks;
    segue_grid grid;
    crf_pieces tiles;
    uint32_t first_walker, walkers, tiles_each;
    uint32_t pass, stretch, parity, first_tile, tile_count;
} crf_walk_launch;

struct crf_walks {
    /* The caller's: */
    crf_problem *problem;
    const segue_semicrf_paths *outputs;
    uint32_t walkers, record_words;
    void (*launch)(const crf_walk_launch *launch);
    const void *user;

    crf_scan scan;
    segue_span records, trails, staging;
    crf_teams teams;
    uint32_t tile_rows, launch_tiles; /* the most that a team walks in one launch */
    uint64_t tile_loops;
};

/* Plans the windows, for a scan that keeps `keep`, and zeroes the records. */
void segue_crf_walks_begin(crf_walks *walks, uint32_t keep);

/* The records of those walkers, or of as many as exist. */
segue_span segue_crf_walk_records(const crf_walks *walks, uint64_t first, uint64_t count);

/* The most walkers whose records fit one binding. */
uint64_t segue_crf_bound_walkers(const crf_walks *walks);

/* Takes the first `walkers` through the scan's ready rows, and writes out the paths of the first
 * `written` of them, as the segmentations from `first_path` on. */
void segue_crf_walk_window(const crf_walks *walks, uint32_t walkers, uint32_t written,
                           uint32_t first_path);

/* The arguments that forks.inc and walk.inc declare. */
#define CRF_WALK(launch, problem)                                                                  \
    CRF_PIECES(problem, (launch)->tiles), CRF_INPUTS((launch)->walks->scan.inputs),                \
        .messages = (launch)->walks->scan.kept,                                                    \
        .transition =                                                                              \
            segue_tensor_span((problem)->by_duration ? (problem)->given.transition : NULL),        \
        .walks =                                                                                   \
            segue_crf_walk_records((launch)->walks, (launch)->first_walker, (launch)->walkers),    \
        .trails = (launch)->walks->trails, .labels = (problem)->labels,                            \
        .durations = (problem)->durations, .pass = (launch)->pass, .walkers = (launch)->walkers,   \
        .walk_words = (launch)->walks->record_words, .batch = (problem)->sequences,                \
        .piece_count = (launch)->tiles.count, .tiles_each = (launch)->tiles_each,                  \
        .stretch = (launch)->stretch, .parity = (launch)->parity,                                  \
        .first_tile = (launch)->first_tile, .tile_count = (launch)->tile_count,                    \
        .DENSE = (problem)->by_duration, CRF_TEAMS((launch)->walks->teams)

#endif
