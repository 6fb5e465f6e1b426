/* The reference: every hidden segment of a record and its margins, as an arc between two sites. */
#ifndef TESTS_SEGMENT_LATTICE_H
#define TESTS_SEGMENT_LATTICE_H

#include "network.h"

/* A way to begin a hidden segment. */
typedef struct site {
    int64_t position, step;
    int64_t edge; /* where the label changes, within the record */
    int32_t label, kind, law;
    bool has_frame;
    double score;
} site;

/* The sites are in the order of their steps, and one more after them ends the last segment. */
typedef struct lattice {
    int64_t length, stride, labels, count;
    site *sites;
    double *initial; /* [count] */
    double *arcs;    /* [count, count + 1]: a segment, the transition after it and the next site */
} lattice;

/* K is at most 12 steps, so that each length has a knot of its own. */
lattice build_lattice(const network *net, const segue_segmenter_record *record);
void free_lattice(lattice *all);

/* No segment is followed by one that begins at those positions. */
void forbid_sites(lattice *all, int64_t begin, int64_t end);

static inline double arc_of(const lattice *all, int64_t from, int64_t to)
{
    return all->arcs[from * (all->count + 1) + to];
}

#endif
