#include "constants.h"

#include "src/nn/graph.h"

segue_value *segue_nn_add_constant(segue_graph *graph, segue_dtype dtype, segue_shape shape,
                                   const void *data)
{
    segue_tensor *tensor = NULL;
    if (graph->status == SEGUE_OK)
        segue_graph_adopt(graph, segue_tensor_create(graph->context, dtype, shape, data, &tensor));
    if (!tensor)
        return NULL;
    segue_value *value = segue_graph_input(graph, tensor);
    segue_tensor_destroy(tensor);
    return value;
}

segue_value *segue_nn_number(segue_graph *graph, float number)
{
    return segue_nn_begin(graph, __func__)
               ? segue_nn_add_constant(graph, SEGUE_FLOAT32, (segue_shape){0}, &number)
               : NULL;
}

segue_value *segue_nn_integer(segue_graph *graph, int32_t integer)
{
    return segue_nn_begin(graph, __func__)
               ? segue_nn_add_constant(graph, SEGUE_INT32, (segue_shape){0}, &integer)
               : NULL;
}
