/* The one elementwise kernel that changes a matrix's form, adds to it or scales it. */
#ifndef SEGUE_NN_CONVERT_H
#define SEGUE_NN_CONVERT_H

#include "src/nn/forms.h"

/* to = from * slopes * scale + to.addend, where an empty factor is 1. Spans may be of any size. */
typedef struct nn_conversion {
    uint64_t rows, width;
    segue_span from, slopes;
    bool from_is_half, slopes_are_half;
    segue_span state; /* whose loss scale is the scale */
    bool divides;     /* by the scale */
    nn_target to;
} nn_conversion;

void segue_nn_convert(segue_work *work, const nn_conversion *conversion);

#endif
