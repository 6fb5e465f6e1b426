/* Answers for tiny problems, from a list of all their segmentations. */
#ifndef TESTS_SEMICRF_ENUMERATE_H
#define TESTS_SEMICRF_ENUMERATE_H

#include "results.h"

/* Makes the queries every segment that lies in a sequence, the last first. */
void query_every_segment(problem *p);

/* Each position starts a segment of one of C labels or, after the first, continues one. Returns
 * false once `code` is past the last segmentation. */
bool spell_path(const problem *p, int64_t sequence, int64_t code, segmentation path);

/* As reference_run for LOGZ, DECODE, PARTIAL_LOSS, ENTROPY and POSTERIORS, without gradients. */
results enumerate_run(const problem *p, enum op op);

#endif
