/* Short names for the arithmetic on indices and masks. All accept the NULL of a failed graph. */
#ifndef SEGUE_INSERTION_VALUES_H
#define SEGUE_INSERTION_VALUES_H

#include "src/nn/ops/axes.h"

#include <math.h>
#include <segue/insertion_pieces.h>

static inline int64_t size_of(const segue_value *x, int axis)
{
    return segue_value_shape(x).size[axis];
}

static inline int64_t elements_of(const segue_value *x)
{
    return segue_shape_elements(segue_value_shape(x));
}

/* 0, 1 and so on. */
static inline segue_value *range(segue_graph *graph, int64_t count)
{
    return segue_nn_positions(graph, SEGUE_SHAPE(count), NULL);
}

static inline segue_value *as_column(segue_graph *graph, segue_value *x)
{
    return segue_nn_reshape(graph, x, SEGUE_SHAPE(elements_of(x), 1));
}

static inline segue_value *plus(segue_graph *graph, segue_value *x, int64_t amount)
{
    return segue_nn_add(graph, x, segue_nn_integer(graph, (int32_t)amount));
}

static inline segue_value *times(segue_graph *graph, segue_value *x, int64_t factor)
{
    return segue_nn_multiply(graph, x, segue_nn_integer(graph, (int32_t)factor));
}

static inline segue_value *less(segue_graph *graph, segue_value *a, segue_value *b)
{
    return segue_nn_compare(graph, a, SEGUE_LESS, b);
}

static inline segue_value *at_most(segue_graph *graph, segue_value *a, segue_value *b)
{
    return segue_nn_compare(graph, a, SEGUE_LESS_OR_EQUAL, b);
}

static inline segue_value *equal(segue_graph *graph, segue_value *a, segue_value *b)
{
    return segue_nn_compare(graph, a, SEGUE_EQUAL, b);
}

/* These three give x where the mask is not 0, and elsewhere -inf, 0 and no index. */
static inline segue_value *or_ruled_out(segue_graph *graph, segue_value *mask, segue_value *x)
{
    return segue_nn_where(graph, mask, x, segue_nn_number(graph, -INFINITY));
}

static inline segue_value *or_zero(segue_graph *graph, segue_value *mask, segue_value *x)
{
    return segue_nn_where(graph, mask, x, segue_nn_number(graph, 0));
}

static inline segue_value *or_none(segue_graph *graph, segue_value *mask, segue_value *x)
{
    return segue_nn_where(graph, mask, x, segue_nn_integer(graph, -1));
}

/* The elements of x, whatever its shape, that the indices name; 0 for a negative one. */
static inline segue_value *take(segue_graph *graph, segue_value *x, segue_value *indices)
{
    return segue_nn_reshape(graph, segue_nn_embed(graph, as_column(graph, x), indices),
                            segue_value_shape(indices));
}

/* Checks, as those of nn/node.h. */

static inline bool check_floats(segue_graph *graph, const segue_value *value, const char *name,
                                segue_shape shape)
{
    return segue_nn_check(graph, value, name, SEGUE_FLOAT32) &&
           segue_nn_check_optional(graph, value, name, SEGUE_FLOAT32, shape);
}

bool segue_insertion_check_prefix(segue_graph *graph, const segue_insertion_prefix *prefix);

#endif
