/* Sums and maxima over the paths through a lattice. */
#ifndef TESTS_SEGMENT_PATHS_H
#define TESTS_SEGMENT_PATHS_H

#include "lattice.h"

/* The zero value knows nothing. */
typedef struct knowledge {
    const segue_segment *segments;
    int64_t count;
    bool has_phases;
} knowledge;

/* The log of the summed weight of the paths that fit. */
double log_weight(const lattice *all, knowledge known);

/* The score of the best path that fits. `path`, unless NULL, gets its sites and then the end. */
double best_score(const lattice *all, knowledge known, int64_t *path);

/* As `arcs`. To be freed. */
double *arc_probabilities(const lattice *all);

/* [length, labels]. To be freed. */
double *label_marginals(const lattice *all, const double *probabilities);

/* Of the segment between two sites. */
double posterior_of(const lattice *all, const double *probabilities, int64_t from, int64_t to);

double reference_loss(const network *net, const segue_segmenter_record *record);

#endif
