/* Sums and maxima over axes, on spans. */
#ifndef SEGUE_NN_OPS_FOLD_H
#define SEGUE_NN_OPS_FOLD_H

#include "axes.h"
#include "map.h"

/* Folds the middle axis of x away. */
typedef struct nn_folding {
    uint32_t how;
    segue_span x;
    nn_split axes;
    float scale;       /* of a sum */
    segue_span maxima; /* for FOLD_PLACE */
    nn_target to;      /* float32 */
} nn_folding;

void segue_nn_fold(segue_work *work, nn_folding folding);

/* Sums x, times `scale`, over the axes along which `shape` was broadcast to make it. */
void segue_nn_sum_to_shape(segue_work *work, nn_operand x, float scale, segue_shape shape,
                           nn_target to);

#endif
