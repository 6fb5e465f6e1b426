/* A graph with weights of its own, for the jobs that build one. */
#ifndef TESTS_TOUR_NETWORKS_H
#define TESTS_TOUR_NETWORKS_H

#include "steps.h"

/* Jobs share these sizes, and so their kernels. */
enum { BATCH = 2, LENGTH = 6, ROWS = BATCH * LENGTH, WIDTH = 16, TOKENS = 8 };

typedef struct tour_network {
    segue_weights *weights;
    segue_graph *graph;
} tour_network;

tour_network tour_network_begin(tour *at, bool training);
void tour_network_end(tour_network network);

segue_value *tour_input(tour *at, segue_graph *graph, segue_shape shape);
segue_value *tour_ids(tour *at, segue_graph *graph, segue_shape shape, int32_t bound);
/* BATCH of them, of up to LENGTH. */
segue_sequences tour_lengths(tour *at, segue_graph *graph);

/* Runs the graph until it replays itself, for `y` and its gradient with respect to `x`. */
void tour_differentiate(tour *at, segue_graph *graph, segue_value *x, segue_value *y);

#endif
