/* How each kernel's work is laid out on a device. geometry/ has all the tuning. */
#ifndef SEGUE_SEMICRF_GEOMETRY_H
#define SEGUE_SEMICRF_GEOMETRY_H

#include "inputs.h"

/* See core/lanes.inc. */
typedef struct crf_teams {
    uint32_t lanes, pack, turns;
    uint32_t threads, count; /* in a workgroup; `count` includes every turn */
} crf_teams;

#define CRF_TEAMS(teams) .LANES = (teams).lanes, .PACK = (teams).pack, .TURNS = (teams).turns

typedef struct crf_scan_geometry {
    crf_teams teams;
    uint32_t mix_lanes, block;
    bool links_in_memory;
    bool split;                  /* the labels need several workgroups, and a step a launch */
    uint32_t chunk_rows, run_up; /* 0 for the sequential scan */
    uint32_t jobs, steps;        /* the most for one launch, in each direction */
    double step_seconds;         /* of such a launch */
    uint32_t step_loops;         /* iterations that a step takes of a thread's budget */
    double lone_step_seconds;    /* of a job that has its compute unit to itself */
    double cycles;               /* that the window is expected to take */
    bool forgets_slowly;         /* probably; it is then worth more and finer rounds of repair */
} crf_scan_geometry;

uint32_t segue_crf_steps_in_a_launch(const crf_problem *problem, double step_seconds,
                                     uint64_t step_loops);

/* `whole` has one piece for each sequence of a full window, and `most_chunks` is what memory
 * allows. */
crf_scan_geometry segue_crf_scan_geometry(const crf_problem *problem, const crf_pieces *whole,
                                          uint32_t ways, uint64_t most_chunks);

/* For a transition by duration. `targets` is how many of them fit in one binding. */
crf_teams segue_crf_dense_teams(const crf_problem *problem);
crf_scan_geometry segue_crf_dense_geometry(const crf_problem *problem, const crf_pieces *whole,
                                           uint32_t ways, uint64_t most_chunks, uint32_t targets);

typedef struct crf_sum_geometry {
    crf_teams teams;
    uint32_t piece_rows;
    uint32_t block;       /* rows in shared memory */
    double piece_seconds; /* with the device full */
} crf_sum_geometry;

/* For the window's pieces, of which a launch has room for `most_pieces`. */
crf_sum_geometry segue_crf_segments_geometry(const crf_problem *problem, crf_window window,
                                             uint32_t sum, uint64_t most_pieces);
crf_sum_geometry segue_crf_transitions_geometry(const crf_problem *problem, crf_window window);

#endif
