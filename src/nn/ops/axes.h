/* Checks of axes that several operations share. They return false once the graph has failed. */
#ifndef SEGUE_NN_OPS_AXES_H
#define SEGUE_NN_OPS_AXES_H

#include "src/nn/node.h"

/* An array as three axes, round the one that an operation works along. */
typedef struct nn_split {
    uint32_t outer, length, inner;
} nn_split;

nn_split segue_nn_split(segue_shape shape, int axis);

/* That x has the axis, which it makes count from the first. */
bool segue_nn_check_axis(segue_graph *graph, const segue_value *x, const char *name, int *axis);

/* That the value is there, of this type, and has a width. */
bool segue_nn_check_rows(segue_graph *graph, const segue_value *value, const char *name,
                         segue_dtype dtype);

/* That it is float32, with rows that one team can go through. */
bool segue_nn_check_team_rows(segue_graph *graph, const segue_value *value, const char *name);

/* That the value is there and is int32 of this shape. */
bool segue_nn_check_indices(segue_graph *graph, const segue_value *value, const char *name,
                            segue_shape shape);

/* Adds a last axis to the shape of the value of that name. */
bool segue_nn_add_axis(segue_graph *graph, const char *name, segue_shape *shape, int64_t width);

#endif
