#include "src/core/work.h"

#include <inttypes.h>
#include <stdio.h>

size_t segue_dtype_bytes(segue_dtype dtype)
{
    switch (dtype) {
    case SEGUE_FLOAT32:
    case SEGUE_INT32:
        return 4;
    case SEGUE_FLOAT64:
        return 8;
    }
    return 0;
}

int64_t segue_shape_elements(segue_shape shape)
{
    if (shape.rank < 0 || shape.rank > SEGUE_MAX_RANK)
        return -1;
    int64_t product = 1;
    bool empty = false, overflows = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = shape.size[axis];
        if (size < 0)
            return -1;
        if (size == 0)
            empty = true;
        else if (product > INT64_MAX / size)
            overflows = true;
        else
            product *= size;
    }
    return empty ? 0 : overflows ? -1 : product;
}

segue_shape_text segue_shape_format(segue_shape shape)
{
    segue_shape_text result = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape.rank && axis < SEGUE_MAX_RANK; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis ? ", " : "", shape.size[axis]);
    result.text[length] = ']';
    return result;
}
