/* One call's arguments, checked, with the tables and sequence records that its kernels share. */
#ifndef SEGUE_SEMICRF_PROBLEM_H
#define SEGUE_SEMICRF_PROBLEM_H

#include "kernels/layout.h"
#include "src/core/sizes.h"
#include "src/core/work.h"

#include <segue/semicrf.h>

enum { CRF_MAX_ARGUMENTS = 24 };

typedef struct crf_argument {
    const char *name;
    segue_span span;
    bool is_output;
} crf_argument;

typedef struct crf_problem {
    segue_work work;
    segue_semicrf given;
    uint32_t threads; /* in a workgroup of a light kernel */
 uint32_t sequences, labels;
    uint32_t rows;       /* positions in all, padding included */
    uint32_t stride;     /* T, or 0 in a packed batch */
    uint32_t max_length; /* a bound on the lengths */
    uint32_t durations;  /* K, less most of the rows that no segment is long enough to reach */
    bool packed, by_duration, has_tail;

    crf_argument arguments[CRF_MAX_ARGUMENTS]; /* those checked so far */
    uint32_t argument_count;

    /* Set by segue_crf_load. */
    float unit; /* of the kernels' scores, for one nat */
    segue_span model;
    uint32_t emission_site, start_site, end_site, transition_site;
    segue_span centre_sums, centred;
} crf_problem;

/* Begins the work and checks the model. Everything below does nothing once the work has failed. */
void segue_crf_begin(crf_problem *problem, segue_context *context, const segue_semicrf *model);

static inline bool crf_ok(const crf_problem *problem)
{
    return problem->work.status == SEGUE_OK;
}

/* The shapes [B], and [B,T] or [N]. */
segue_shape segue_crf_sequence_shape(const crf_problem *problem);
segue_shape segue_crf_position_shape(const crf_problem *problem);

/* These check an argument's context, type and shape, and that no output overlaps another argument.
 * All but the first accept NULL. */
void segue_crf_require(crf_problem *problem, const void *argument, const char *name);
void segue_crf_check_input(crf_problem *problem, const segue_tensor *tensor, const char *name,
                           segue_dtype dtype, segue_shape shape);
void segue_crf_check_output(crf_problem *problem, const segue_tensor *tensor, const char *name,
                            segue_dtype dtype, segue_shape shape);
void segue_crf_check_totals(crf_problem *problem, const segue_tensor *tensor, const char *name);

/* Working memory that a kernel must see all at once. */
segue_span segue_crf_bound_scratch(crf_problem *problem, uint64_t bytes, const char *purpose);

#endif
