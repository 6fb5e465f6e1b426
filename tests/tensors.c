#include "tensors.h"

#include <stdlib.h>

static segue_tensor *create(segue_context *context, segue_dtype dtype, segue_shape shape,
                            const void *values)
{
    segue_tensor *tensor;
    require_ok(context, segue_tensor_create(context, dtype, shape, values, &tensor));
    return tensor;
}

segue_tensor *floats(segue_context *context, segue_shape shape, const float *values)
{
    return create(context, SEGUE_FLOAT32, shape, values);
}

segue_tensor *integers(segue_context *context, segue_shape shape, const int32_t *values)
{
    return create(context, SEGUE_INT32, shape, values);
}

float *read_floats(segue_context *context, const segue_tensor *tensor)
{
    float *values = malloc(segue_tensor_bytes(tensor) + 1); /* never of 0 bytes */
    cr_assert_not_null(values);
    require_ok(context, segue_tensor_read(tensor, values, segue_tensor_bytes(tensor)));
    return values;
}
