/* The attention kernels: softmax(Q Kᵀ · scale) V by blocks, and its gradient. */
#ifndef SEGUE_NN_ATTEND_H
#define SEGUE_NN_ATTEND_H

#include "src/nn/forms.h"

/* The rows of the queries, or of the keys and values. */
typedef struct nn_attention_side {
    segue_span matrix; /* [rows, width] */
    uint32_t rows, width;
    /* [sequences] pairs of a first row and a length, in order and within the rows; or empty if the
     * rows are shared out evenly. */
    segue_span extents;
    uint32_t max_length;
} nn_attention_side;

/* With W = heads * head_width, the queries are the first W columns of their matrix, and the keys
 * and values the last 2W of theirs. In self-attention the two sides are the same. */
typedef struct nn_attention {
    nn_attention_side queries, keys;
    uint32_t sequences, heads, head_width;
    float scale;
    bool causal;
    uint32_t window; /* 0 for none */
    /* The form of every matrix. It needs tensor cores, and segue_nn_attends_in_half. */
    bool half;
    segue_span result;     /* [queries.rows, W] */
    segue_span log_totals; /* [heads, queries.rows] float32, for the gradient; or empty */
    bool skips_padding;    /* of `result`, which otherwise gets zeros */
} nn_attention;

bool segue_nn_attends_in_half(const segue_device_info *device, uint32_t head_width);

/* Writes `result` and `log_totals`. */
/* Whether the sequences are ragged and, on average, only a block or two long. */
static inline bool nn_is_short(const nn_attention *attention)
{
    const uint64_t rows = UINT64_C(128) * attention->sequences;
    return attention->queries.extents.bytes && attention->queries.rows <= rows &&
           attention->keys.rows <= rows;
}

void segue_nn_run_attention(segue_work *work, const nn_attention *attention);

/* Reads those two, and overwrites the gradients of the two sides' matrices, which in self-attention
 * are one span. */
void segue_nn_run_attention_backward(segue_work *work, const nn_attention *attention,
                                     segue_span result_gradient, segue_span queries_gradient,
                                     segue_span keys_gradient);

#endif
