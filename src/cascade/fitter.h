#ifndef SEGUE_CASCADE_FITTER_H
#define SEGUE_CASCADE_FITTER_H

#include "src/cascade/sample.h"

enum { FOLDS = 5 };

struct segue_cascade_fitter {
    segue_cascade_graph graph;
    double costs[MAX_NODES], edge_costs[MAX_NODES * MAX_NODES];
    int32_t parents[MAX_NODES];
    int32_t order[MAX_NODES]; /* the caller's number for each node of this graph and the samples */
    segue_prices prices;
    segue_sample whole;
    struct segue_fold {
        segue_sample sample;
        segue_cascade_log left_out;
    } folds[FOLDS];
};

#endif
