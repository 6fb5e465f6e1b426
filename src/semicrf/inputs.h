/* The scores by position as the kernels are to see them, a window at a time. */
#ifndef SEGUE_SEMICRF_INPUTS_H
#define SEGUE_SEMICRF_INPUTS_H

#include "pieces.h"

typedef struct crf_inputs {
    uint32_t first_row;
    segue_span emission, start, end;
} crf_inputs;

/* Valid until the next call. Centred emissions are made here. */
crf_inputs segue_crf_inputs(crf_problem *problem, crf_window window);

/* Turns the gradient of the centred emissions into that of the given ones. */
void segue_crf_centre_gradient(crf_problem *problem, segue_tensor *gradient);

/* How many workgroups share the rows of one sequence in a sum over them. */
uint32_t segue_crf_sum_parts(const crf_problem *problem);

#endif
