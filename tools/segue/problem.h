/* A Semi-CRF problem on the device, and the tensors for its results. */
#ifndef SEGUE_TOOL_PROBLEM_H
#define SEGUE_TOOL_PROBLEM_H

#include "inputs.h"

#include <segue/semicrf.h>

/* The required arrays come first. */
enum score_array { EMISSION, DURATION, TRANSITION, TAIL, START, END, INITIAL, FINAL, SCORE_ARRAYS };

extern const char *const SCORE_NAMES[SCORE_ARRAYS];

/* Where a sequence lies among the rows of the arrays by position. */
struct sequence {
    int64_t first_row;
    int32_t length;
};

struct problem {
    segue_context *context;
    segue_tensor *scores[SCORE_ARRAYS]; /* NULL where not given */
    segue_tensor *lengths;              /* NULL for a full padded batch */
    bool centre;
    int64_t batch;
    struct sequence *sequences;
};

struct problem problem_load(segue_context *context, const struct archive *archive);
void problem_destroy(struct problem *problem);

segue_semicrf problem_model(const struct problem *problem);

/* [B,T], or [N] for a packed batch. */
segue_shape problem_rows(const struct problem *problem);
int64_t problem_positions(const struct problem *problem);
int64_t problem_longest(const struct problem *problem);

/* [B] float64. */
segue_tensor *problem_new_totals(const struct problem *problem);

/* Makes a tensor for the gradient of each given array, and with `boundaries` for those of `start`
 * and `end` in any case. The other entries of `tensors` become NULL. */
segue_semicrf_gradients problem_new_gradients(const struct problem *problem, bool boundaries,
                                              segue_tensor *tensors[SCORE_ARRAYS]);

/* Makes the score, the segment count and enough rows of segments. */
segue_semicrf_decoding problem_new_decoding(const struct problem *problem);

/* A view of the rows that decoding filled. Waits. */
segue_tensor *decoded_segments(const struct problem *problem,
                               const segue_semicrf_decoding *decoding);

#endif
