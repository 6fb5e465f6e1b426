/* The scores by position as the kernels are to see them, a window at a time: centred, then
 * constrained. */
#ifndef SEGUE_SEMICRF_INPUTS_H
#define SEGUE_SEMICRF_INPUTS_H

#include "pieces.h"

typedef struct crf_inputs {
    uint32_t first_row;
    segue_span emission, start, end; /* the last two may be empty */
    uint32_t breaks_at;              /* see kernels/breaks.inc */
} crf_inputs;

/* Valid until the next call. */
crf_inputs segue_crf_inputs(crf_problem *problem, crf_window window);

/* As the arguments of a kernel that reads all of them, or only some. */
#define CRF_INPUTS(inputs)                                                                         \
    CRF_BOUNDARY_INPUTS(inputs), .emission = (inputs).emission, .breaks_at = (inputs).breaks_at
#define CRF_BOUNDARY_INPUTS(inputs)                                                                \
    .start = (inputs).start, .end = (inputs).end, .has_start = (inputs).start.bytes > 0,           \
    .has_end = (inputs).end.bytes > 0, .input_row = (inputs).first_row
#define CRF_EMISSION_INPUTS(inputs)                                                                \
    .emission = (inputs).emission, .breaks_at = (inputs).breaks_at, .input_row = (inputs).first_row

static inline bool crf_has_boundaries(const crf_problem *problem)
{
    return problem->given.start || problem->given.end || problem->has_breaks;
}

#endif
