#include "tensors.h"

#include "allocate.h"

segue_tensor *make_tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                          const void *values)
{
    segue_tensor *tensor;
    require_ok(context, segue_tensor_create(context, dtype, shape, values, &tensor));
    return tensor;
}

segue_tensor *floats(segue_context *context, segue_shape shape, const float *values)
{
    return make_tensor(context, SEGUE_FLOAT32, shape, values);
}

segue_tensor *integers(segue_context *context, segue_shape shape, const int32_t *values)
{
    return make_tensor(context, SEGUE_INT32, shape, values);
}

static void *read_tensor(segue_context *context, const segue_tensor *tensor)
{
    void *values = allocate(segue_tensor_bytes(tensor), 1);
    require_ok(context, segue_tensor_read(tensor, values, segue_tensor_bytes(tensor)));
    return values;
}

float *read_floats(segue_context *context, const segue_tensor *tensor)
{
    return read_tensor(context, tensor);
}

int32_t *read_integers(segue_context *context, const segue_tensor *tensor)
{
    return read_tensor(context, tensor);
}
