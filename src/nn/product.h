/* The matrix product, with what can be fused into it. */
#ifndef SEGUE_NN_PRODUCT_H
#define SEGUE_NN_PRODUCT_H

#include "src/nn/forms.h"

#include <segue/nn.h>

#define NN_MAX_PART_DEPTH 32768 /* bounds the rounding error, and a thread's loops */

/* to = activation(left · right + bias) + to.addend; or, for the gradient that enters an activation,
 * to = (left · right) * slopes + to.addend. Each span must fit one binding. */
typedef struct nn_product {
    uint32_t rows, columns, depth;
    bool half;              /* the form of left, right and slopes; it needs tensor cores */
    segue_span left, right; /* [rows, depth] and [depth, columns] */
    bool left_transposed;   /* it is stored as [depth, rows] */
    bool right_transposed;  /* it is stored as [columns, depth] */
    segue_span bias;        /* [columns] float32, or empty */
    segue_activation activation;
    /* [rows, columns], or empty. With an activation its slopes are written; without, read. */
    segue_span slopes;
    /* `right` has twice the columns, and the product goes through SwiGLU. It is for float16, with
     * `right` by depth, columns in multiples of 8, and a depth of up to NN_MAX_PART_DEPTH. */
    bool gated;
    nn_target to;
    nn_live live;
} nn_product;

static inline uint64_t nn_product_sums(const nn_product *product)
{
    return (uint64_t)product->columns << product->gated;
}

void segue_nn_run_product(segue_work *work, const nn_product *product);

typedef enum nn_tensor_cores {
    NN_NO_MEMORY_TO_TRY = -1,
    NN_NO_TENSOR_CORES, /* or none that give right answers */
    NN_UNLIKE_TILES,
    NN_ALIKE_TILES, /* a thread has the same elements of sums and of left operands */
} nn_tensor_cores;

/* The first call on a context tries them, and waits. */
nn_tensor_cores segue_nn_tensor_cores(segue_context *context);

#endif
