#include "src/core/arguments.h"

#include <inttypes.h>
#include <string.h>

const char *segue_dtype_name(segue_dtype dtype)
{
    return dtype == SEGUE_FLOAT32 ? "float32" : dtype == SEGUE_INT32 ? "int32" : "float64";
}

bool segue_shapes_equal(segue_shape a, segue_shape b)
{
    return a.rank == b.rank && memcmp(a.size, b.size, (size_t)a.rank * sizeof a.size[0]) == 0;
}

void segue_require(segue_work *work, const void *argument, const char *name)
{
    if (!argument)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s is required", name);
}

void segue_refuse_shape(segue_work *work, const char *name, segue_shape shape, const char *expected)
{
    segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s has shape %s; expected %s", name,
                    segue_shape_format(shape).text, expected);
}

uint32_t segue_check_size(segue_work *work, int64_t size, const char *what, int64_t limit)
{
    if (size <= limit)
        return (uint32_t)size;
    segue_work_fail(work, SEGUE_PAST_LIMIT, "%s is %" PRId64 "; the limit is %" PRId64, what, size,
                    limit);
    return 0;
}

static bool clash(segue_argument first, segue_argument second)
{
    return ((first.use | second.use) & SEGUE_OUTPUT) &&
           (first.tensor == second.tensor ||
            segue_spans_overlap(segue_tensor_span(first.tensor), segue_tensor_span(second.tensor)));
}

void segue_check_tensor(segue_work *work, segue_arguments *checked, segue_argument argument,
                        segue_dtype dtype, segue_shape shape)
{
    const segue_tensor *tensor = argument.tensor;
    if (!tensor || work->status != SEGUE_OK)
        return;
    if (segue_tensor_context(tensor) != work->context)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s belongs to another context", argument.name);
    if (segue_tensor_dtype(tensor) != dtype)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s is %s; expected %s", argument.name,
                        segue_dtype_name(segue_tensor_dtype(tensor)), segue_dtype_name(dtype));
    if (!segue_shapes_equal(segue_tensor_shape(tensor), shape))
        segue_refuse_shape(work, argument.name, segue_tensor_shape(tensor),
                           segue_shape_format(shape).text);
    if (segue_tensor_is_hosted(tensor) && !(argument.use & SEGUE_MAY_BE_HOSTED))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s is hosted; it must be on the device",
                        argument.name);
    for (uint32_t i = 0; i < checked->count; ++i)
        if (clash(argument, checked->list[i]))
            segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                            "%s overlaps %s; an output needs memory of its own", argument.name,
                            checked->list[i].name);
    checked->list[checked->count++] = argument;
}
