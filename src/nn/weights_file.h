/* What the loaders of weights share. */
#ifndef SEGUE_NN_WEIGHTS_FILE_H
#define SEGUE_NN_WEIGHTS_FILE_H

#include <segue/weights.h>

/* Fails if the weights hold that name with another shape. It lets a loader find every clash before
 * it changes anything. */
segue_status segue_weights_check_fit(const segue_weights *weights, const char *name,
                                     segue_shape shape);

#endif
