/* Matrices on the device, as the kernels of src/nn take them. */
#ifndef SEGUE_NN_HOST_FORMS_H
#define SEGUE_NN_HOST_FORMS_H

#include "src/core/work.h"
#include "src/nn/kernels/forms.h"

/* Where a kernel puts a result: it adds `addend`, and writes the sum in each form. Any of the three
 * may be empty, and `addend` may be `full` itself. */
typedef struct nn_target {
    segue_span addend, full; /* float32 */
    segue_span half;
} nn_target;

/* The rows that a kernel must compute, which only the device knows: those up to the end of a packed
 * batch's last sequence. With the zero value, all. */
typedef struct nn_live {
    segue_span last_extent; /* that sequence's first row and length */
    uint32_t expected_rows;
} nn_live;

/* Initialises the part of a launch that kernels/live.inc declares. */
#define NN_LIVE(live)                                                                              \
    .last_extent = (live).last_extent, .has_last_extent = (live).last_extent.bytes != 0

static inline uint32_t nn_form(segue_span span, uint64_t width, bool half)
{
    return half ? FORM_HALF : width % 4 == 0 && span.offset % 16 == 0 ? FORM_ALIGNED : FORM_LOOSE;
}

static inline uint32_t nn_optional_form(segue_span span, uint64_t width, bool half)
{
    return span.bytes ? nn_form(span, width, half) : NO_FORM;
}

static inline uint64_t nn_row_bytes(uint64_t width, bool half)
{
    return half ? 2 * HALF_PITCH(width) : 4 * width;
}

#endif
