/* The outputs of a call that gives n segmentations: their checks, and writing them by position. */
#ifndef SEGUE_SEMICRF_ALTERNATIVES_PATHS_H
#define SEGUE_SEMICRF_ALTERNATIVES_PATHS_H

#include "src/semicrf/problem.h"

#include <segue/alternatives.h>

/* Returns n, or 0 once the work has failed. `name` is that of the argument. */
uint32_t segue_crf_check_paths(crf_problem *problem, const segue_semicrf_paths *paths,
                               const char *name, int64_t limit);

static inline bool crf_paths_are_hosted(const segue_semicrf_paths *paths)
{
    return segue_tensor_is_hosted(paths->labels) || segue_tensor_is_hosted(paths->boundaries);
}

/* The path words of some consecutive segmentations, [count][rows of the window]. */
typedef struct crf_path_rows {
    segue_span words;
    uint32_t first, count;
    crf_window window;
} crf_path_rows;

/* For hosted outputs, `staging` must be as large as the words. */
void segue_crf_write_paths(crf_problem *problem, const segue_semicrf_paths *paths,
                           crf_path_rows rows, segue_span staging);

#endif
