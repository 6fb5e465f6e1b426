/* The plain float32 matrix product of a backend's own library. */
#ifndef SEGUE_CORE_GEMM_H
#define SEGUE_CORE_GEMM_H

#include "src/core/work.h"

/* result = left · right, each stored densely by rows. */
typedef struct segue_plain_product {
    uint32_t rows, columns, depth;
    segue_span left, right; /* [rows, depth] and [depth, columns] */
    bool left_transposed;   /* it is stored as [depth, rows] */
    bool right_transposed;  /* it is stored as [columns, depth] */
    segue_span result;      /* [rows, columns], apart from the other two */
} segue_plain_product;

/* Whether the context uses such a library, and it can take this product. `result` may be empty. */
bool segue_work_has_gemm(segue_work *work, const segue_plain_product *product);

/* Queues a product of which the above is true. It takes working memory. */
void segue_work_gemm(segue_work *work, const segue_plain_product *product);

/* For a new context: opens the library if the choice, and the device, call for it. */
segue_status segue_gemm_open(segue_context *context, segue_gemm_choice choice);

#endif
