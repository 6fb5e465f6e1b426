/* Element-by-element arithmetic with broadcasting, on spans. */
#ifndef SEGUE_NN_OPS_MAP_H
#define SEGUE_NN_OPS_MAP_H

#include "launch.h"

typedef struct nn_operand {
    segue_span span;
    segue_shape shape;
} nn_operand;

/* to = operation(a, b) * scale + shift, in float32, or an operation on words. The operands
 * broadcast to `shape`. */
typedef struct nn_mapping {
    uint32_t operation;
    segue_activation activation;
    nn_operand a, b, c;
    bool integers; /* a and b are int32 */
    float scale, shift;
    segue_shape shape;
    nn_target to;
} nn_mapping;

void segue_nn_map(segue_work *work, const nn_mapping *mapping);

static inline nn_operand nn_read_operand(segue_work *work, segue_value *value)
{
    return (nn_operand){segue_nn_read(work, value), value->shape};
}

/* Widens `shape` to what it and the value broadcast to. False, with the graph failed, if they do
 * not. `others` names what `shape` is from. */
bool segue_nn_broadcast(segue_graph *graph, const char *others, segue_shape *shape,
                        const char *name, const segue_value *value);

/* Maps to scratch, and returns that. */
nn_operand segue_nn_map_to_scratch(segue_work *work, nn_mapping mapping);

/* The size of the axis that is `back` before the last, as broadcasting sees it. */
static inline int64_t nn_size_from_end(segue_shape shape, int back)
{
    return back < shape.rank ? shape.size[shape.rank - 1 - back] : 1;
}

#endif
