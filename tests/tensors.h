/* Tensors from arrays and back. The context frees the tensors. */
#ifndef TESTS_TENSORS_H
#define TESTS_TENSORS_H

#include "devices.h"

/* Each gives zeros if `values` is NULL. */
segue_tensor *floats(segue_context *context, segue_shape shape, const float *values);
segue_tensor *integers(segue_context *context, segue_shape shape, const int32_t *values);

/* To be freed. */
float *read_floats(segue_context *context, const segue_tensor *tensor);

#endif
