#include "axes.h"

nn_split segue_nn_split(segue_shape shape, int axis)
{
    nn_split split = {1, shape.size[axis], 1};
    for (int other = 0; other < shape.rank; other++)
        if (other != axis)
            *(other < axis ? &split.outer : &split.inner) *= (uint32_t)shape.size[other];
    return split;
}

bool segue_nn_check_axis(segue_graph *graph, const segue_value *x, const char *name, int *axis)
{
    int rank = x->shape.rank;
    if (*axis < -rank || *axis >= rank)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "axis is %d, but %s has shape %s", *axis,
                             name, segue_shape_format(x->shape).text);
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool segue_nn_check_rows(segue_graph *graph, const segue_value *value, const char *name,
                         segue_dtype dtype)
{
    if (!segue_nn_check(graph, value, name, dtype))
        return false;
    if (value->shape.rank == 0)
        return segue_nn_refuse_shape(graph, name, value->shape, "at least one axis");
    return true;
}

bool segue_nn_check_team_rows(segue_graph *graph, const segue_value *value, const char *name)
{
    if (!segue_nn_check_rows(graph, value, name, SEGUE_FLOAT32))
        return false;
    if (value->width > SEGUE_NN_MAX_TEAM_WIDTH)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT, "%s has a width of %u; the limit is %d", name,
                             value->width, SEGUE_NN_MAX_TEAM_WIDTH);
    return true;
}

bool segue_nn_check_indices(segue_graph *graph, const segue_value *value, const char *name,
                            segue_shape shape)
{
    return segue_nn_check(graph, value, name, SEGUE_INT32) &&
           segue_nn_check_optional(graph, value, name, SEGUE_INT32, shape);
}

bool segue_nn_add_axis(segue_graph *graph, const char *name, segue_shape *shape, int64_t width)
{
    if (shape->rank == SEGUE_MAX_RANK)
        return segue_nn_refuse_shape(graph, name, *shape, "fewer axes, as the result has one more");
    shape->size[shape->rank++] = width;
    return true;
}
