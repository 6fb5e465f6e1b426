/* Tensors from arrays and back. The context frees the tensors. */
#ifndef TESTS_TENSORS_H
#define TESTS_TENSORS_H

#include "devices.h"

/* Each gives zeros if `values` is NULL. */
segue_tensor *make_tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                          const void *values);
segue_tensor *floats(segue_context *context, segue_shape shape, const float *values);
segue_tensor *integers(segue_context *context, segue_shape shape, const int32_t *values);

/* To be freed. */
float *read_floats(segue_context *context, const segue_tensor *tensor);
int32_t *read_integers(segue_context *context, const segue_tensor *tensor);

#endif
