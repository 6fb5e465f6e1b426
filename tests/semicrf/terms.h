/* The definition of the model: which scores a segmentation gains. */
#ifndef TESTS_SEMICRF_TERMS_H
#define TESTS_SEMICRF_TERMS_H

#include "problem.h"

/* Told that the segmentation gains element `index` of `array`, `times` times. */
typedef void term_visitor(void *user, enum array array, int64_t index, int64_t times);

/* Visits the terms of one sequence, those of arrays that were not given included. */
void visit_terms(const problem *p, segmentation path, int64_t sequence, term_visitor *visit,
                 void *user);

/* The position after the last of the segment that starts at `begin`. */
int64_t segment_end(const problem *p, segmentation path, int64_t sequence, int64_t begin);

/* Whether the constraints let a position have a label. */
bool admits_label(const problem *p, constraints c, int64_t row, int64_t label);

/* Whether a sequence's segmentation fits the constraints. */
bool fits(const problem *p, constraints c, segmentation path, int64_t sequence);

#endif
