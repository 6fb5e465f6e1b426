/* Subtracting each label's mean over a sequence from its emissions. */
#ifndef SEGUE_SEMICRF_CENTRING_H
#define SEGUE_SEMICRF_CENTRING_H

#include "problem.h"

/* The first call makes a pass over the emissions. */
void segue_crf_find_means(crf_problem *problem);

void segue_crf_centre_emissions(crf_problem *problem, crf_window window, segue_span centred);

/* Turns the gradient of the centred emissions into that of the given ones. */
void segue_crf_centre_gradient(crf_problem *problem, segue_tensor *gradient);

#endif
