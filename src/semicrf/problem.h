/* One call's arguments, checked, with the working memory that its kernels share.
 *
 * A call goes through segue_crf_begin, the checks of its own arguments, segue_crf_load (model.h),
 * and a plan of windows (windows.h), which a scan (scan.h) makes for it. */
#ifndef SEGUE_SEMICRF_PROBLEM_H
#define SEGUE_SEMICRF_PROBLEM_H

#include "kernels/layout.h"
#include "kernels/parts.h"
#include "src/core/arguments.h"
#include "src/core/sizes.h"

#include <segue/semicrf.h>

#define SEGMENT_BYTES UINT64_C(16) /* a row of a list of segments */

/* Every position of the batch, padding included, is a row. */
typedef struct crf_window {
    uint32_t first, last;
} crf_window;

typedef struct crf_windows {
    uint32_t count;
    uint32_t rows;   /* in each but the last */
    uint32_t margin; /* rows that must be kept from before each window */
    bool cut;        /* a sequence may cross from one into the next */
} crf_windows;

/* The rows of a hosted tensor that are on the device. */
typedef struct crf_staged {
    segue_span span;
    crf_window window;
} crf_staged;

typedef struct crf_problem {
    segue_work work;
    segue_arguments arguments;
    segue_semicrf given;
    uint32_t threads; /* in a workgroup of a light kernel */
    uint32_t sequences, labels, rows;
    uint32_t stride;     /* T, or 0 in a packed batch */
    uint32_t max_length; /* a bound on the lengths */
    uint32_t durations;  /* K, less most of the rows that no segment is long enough to reach */
    uint32_t stream_part;
    bool packed, by_duration, has_tail;
    bool has_constraints, has_breaks;       /* in any pass of the call */
    const segue_semicrf_constraints *known; /* on top of the model's, in the current pass */
    uint64_t hosted_row_bytes;

    float unit; /* of the kernels' scores, for one nat */
    segue_span model;
    uint32_t emission_site, start_site, end_site, transition_site;

    crf_windows windows;
    const uint32_t *host_records;         /* a copy of the sequences' records, or NULL */
    uint32_t found_longest;               /* of their lengths, or 0 until it is needed */
    crf_staged staged[SEGUE_MAX_TENSORS]; /* by the index of the argument */
    segue_span centre_sums, emission_copy, start_copy;
    bool has_means;
} crf_problem;

/* Begins the work and checks the model. Nothing else does anything once the work has failed. */
void segue_crf_begin(crf_problem *problem, segue_context *context, const segue_semicrf *model);

/* The same for a part of a stream, whose arrays by position have no axis for the sequence. */
void segue_crf_begin_part(crf_problem *problem, segue_context *context, const segue_semicrf *model,
                          uint32_t stream_part);

static inline bool crf_ok(const crf_problem *problem)
{
    return problem->work.status == SEGUE_OK;
}

/* Whether any of the arrays is given. Accepts NULL. */
static inline bool crf_constrains(const segue_semicrf_constraints *constraints)
{
    return constraints && (constraints->labels || constraints->allowed || constraints->boundaries);
}

/* The shapes [B]; [B,T] or [N]; and that of the emissions. */
segue_shape segue_crf_sequence_shape(const crf_problem *problem);
segue_shape segue_crf_position_shape(const crf_problem *problem);
segue_shape segue_crf_cell_shape(const crf_problem *problem);

/* These accept NULL. `use` is SEGUE_INPUT or SEGUE_OUTPUT. An array by position may be hosted. */
void segue_crf_check(crf_problem *problem, const segue_tensor *tensor, const char *name,
                     unsigned use, segue_dtype dtype, segue_shape shape);
void segue_crf_check_by_position(crf_problem *problem, const segue_tensor *tensor, const char *name,
                                 unsigned use, segue_dtype dtype, segue_shape shape);
void segue_crf_check_totals(crf_problem *problem, const segue_tensor *tensor, const char *name);
void segue_crf_check_constraints(crf_problem *problem,
                                 const segue_semicrf_constraints *constraints);

/* A list of segments, [M,4], which may be hosted. Returns M. */
uint64_t segue_crf_check_segments(crf_problem *problem, const segue_tensor *segments, unsigned use);

/* Working memory that a kernel must see all at once. */
segue_span segue_crf_bound_scratch(crf_problem *problem, uint64_t bytes, const char *purpose);

#endif
