/* The forward pass, which the backward pass repeats. */
#ifndef SEGUE_DURATIONS_TABLE_H
#define SEGUE_DURATIONS_TABLE_H

#include "problem.h"

/* Fills `duration`, and `tail` unless it is empty. Returns the records of kernels/ratio.inc. */
segue_span segue_dur_tabulate(dur_problem *problem, segue_span duration, segue_span tail);

#endif
