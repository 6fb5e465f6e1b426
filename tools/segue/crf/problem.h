/* A Semi-CRF problem as tensors, and the tensors for its results. */
#ifndef SEGUE_TOOL_PROBLEM_H
#define SEGUE_TOOL_PROBLEM_H

#include "inputs.h"

#include <segue/semicrf.h>

/* The required arrays come first. */
enum score_array { EMISSION, DURATION, TRANSITION, TAIL, START, END, INITIAL, FINAL, SCORE_ARRAYS };

extern const char *const SCORE_NAMES[SCORE_ARRAYS];

bool is_by_position(enum score_array array);

struct sizes {
    int64_t batch, length, durations, labels; /* B, T, K, C */
};

/* Fails if the library would refuse these sizes, before any time or memory is spent on them.
 * `dense` is for a transition of shape [K,C,C]. */
void check_limits(struct sizes sizes, bool dense);

/* Where a sequence lies among the rows of the arrays by position. */
struct sequence {
    int64_t first_row;
    int32_t length;
};

/* A row of a list of segments. */
struct segment {
    int32_t sequence, begin, end, label;
};

struct problem {
    segue_context *context;
    segue_tensor *scores[SCORE_ARRAYS]; /* NULL where not given */
    segue_tensor *lengths;              /* NULL for a full padded batch */
    segue_semicrf_constraints constraints;
    segue_semicrf_options options;
    bool centre;
    segue_shape rows; /* [B,T], or [N] for a packed batch */
    int64_t batch;
    struct sequence *sequences;
    struct source *sources; /* behind its hosted tensors */
};

/* Where the scores by position go. */
enum placement { ON_DEVICE, HOSTED };

struct problem problem_load(segue_context *context, const struct archive *archive,
                            enum placement placement);

/* From a folder or an .npz with any of labels, allowed and boundaries. */
void problem_load_constraints(struct problem *problem, const char *path);

void problem_destroy(struct problem *problem);

segue_semicrf problem_model(const struct problem *problem);

bool problem_is_constrained(const struct problem *problem);
int64_t problem_positions(const struct problem *problem);
int64_t problem_longest(const struct problem *problem);

/* [B] float64. */
segue_tensor *problem_new_totals(const struct problem *problem);

segue_semicrf_gradients as_gradients(segue_tensor *const tensors[SCORE_ARRAYS]);

/* Makes a tensor for the gradient of each given array. The other entries of `tensors` become NULL.
 */
segue_semicrf_gradients problem_new_gradients(const struct problem *problem,
                                              segue_tensor *tensors[SCORE_ARRAYS]);

/* Makes the segment count and enough rows of segments. */
segue_semicrf_decoding problem_new_segment_list(const struct problem *problem);

/* The number of rows that decoding filled. Waits. */
int32_t decoded_count(const segue_context *context, const segue_semicrf_decoding *decoding);

struct chunk_counts {
    int32_t chunks, reruns;
};

/* For segue_semicrf_options.chunk_counts. Reading waits. */
segue_tensor *new_chunk_counts(segue_context *context);
struct chunk_counts read_chunk_counts(const segue_context *context, const segue_tensor *tensor);

#endif
