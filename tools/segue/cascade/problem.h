/* The JSON file that `cascade solve` reads. A fault in it ends the process. */
#ifndef SEGUE_TOOL_CASCADE_PROBLEM_H
#define SEGUE_TOOL_CASCADE_PROBLEM_H

#include "setup.h"

/* The problem, and the arrays that it points to. */
struct problem_file {
    const char *path;
    segue_cascade_problem problem;
    double costs[MAX_MODELS], edge_costs[MAX_MODELS * MAX_MODELS], losses[SEGUE_CASCADE_MAX_LOSSES];
    int32_t parents[MAX_MODELS];
    double *transitions; /* to be freed */
};

/* `file` starts as zeros. */
void read_problem_file(struct problem_file *file, const char *path);

#endif
