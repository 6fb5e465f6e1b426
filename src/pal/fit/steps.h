/* The steps of a fit, in their order. None may be called once the work has failed. */
#ifndef SEGUE_PAL_FIT_STEPS_H
#define SEGUE_PAL_FIT_STEPS_H

#include "src/pal/fit/records.h"
#include "src/pal/fit/unknowns.h"

/* The mean square of the error that float32 leaves in an output of range 1. No fit does better. */
#define FIT_ROUNDING 1e-13

void segue_fit_place_edges(segue_work *work, const segue_records *records, segue_hysteresis *model);

/* Adds every sample to the problem, with its output less the middle of the range, over the range.
 */
void segue_fit_add_samples(segue_work *work, const segue_records *records, const double *edges,
                           segue_fit_problem *problem);

/* Adds the roughness to the problem's error, solves it, and returns the roughness's weight, which
 * is chosen if `smoothing` is 0. `factor` is working memory of the problem's size. */
double segue_fit_smooth(segue_work *work, segue_fit_problem *problem, double smoothing,
                        segue_symmetric *factor, double *unknowns);

/* Solves it with no mass below 0, give or take rounding. */
void segue_fit_non_negative(segue_work *work, const segue_fit_problem *problem,
                            segue_symmetric *factor, double *unknowns);

#endif
