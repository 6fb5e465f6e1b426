/* Checking an operation's arguments, and adding its node. */
#include "src/core/error.h"
#include "src/nn/graph.h"
#include "src/nn/lists.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

segue_value *segue_nn_share_node(segue_graph *graph, const nn_definition *definition)
{
    const segue_value *input = definition->inputs[0];
    for (size_t index = input ? input->index : 0; index < graph->node_count; index++) {
        nn_node *node = graph->nodes[index];
        if (node->operation == definition->operation &&
            memcmp(node->inputs, definition->inputs, sizeof node->inputs) == 0 &&
            segue_shapes_equal(node->shape, definition->shape) &&
            memcmp(node->settings, definition->settings, definition->settings_bytes) == 0)
            return node;
    }
    return segue_nn_add_node(graph, definition);
}

bool segue_nn_is_training(const segue_graph *graph)
{
    return graph->params.training;
}

bool segue_nn_is_mixed(const segue_graph *graph)
{
    return graph->params.precision == SEGUE_MIXED;
}

const segue_device_info *segue_nn_device(const segue_graph *graph)
{
    return segue_context_device(graph->context);
}

bool segue_nn_begin(segue_graph *graph, const char *call)
{
    if (!graph)
        return false;
    graph->call = call;
    if (graph->is_sealed)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "nothing can be added to a graph that has run");
    return graph->status == SEGUE_OK;
}

segue_value *segue_nn_fail(segue_graph *graph, segue_status status, const char *format, ...)
{
    if (graph->status != SEGUE_OK)
        return NULL;
    segue_error cause;
    va_list values;
    va_start(values, format);
    vsnprintf(cause.message, sizeof cause.message, format, values);
    va_end(values);
    graph->status = segue_error_set(&graph->failure, status, "%s: %s", graph->call, cause.message);
    *segue_context_message(graph->context) = graph->failure;
    return NULL;
}

bool segue_graph_adopt(segue_graph *graph, segue_status status)
{
    if (status != SEGUE_OK)
        segue_nn_fail(graph, status, "%s", segue_context_error(graph->context));
    return graph->status == SEGUE_OK;
}

void *segue_graph_allocated(segue_graph *graph, void *memory)
{
    if (!memory)
        segue_graph_adopt(graph, segue_error_no_host_memory(segue_context_message(graph->context)));
    return memory;
}

segue_value *segue_nn_refuse_shape(segue_graph *graph, const char *name, segue_shape shape,
                                   const char *expected)
{
    return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s has shape %s; expected %s", name,
                         segue_shape_format(shape).text, expected);
}

bool segue_graph_check_dtype(segue_graph *graph, const char *name, segue_dtype dtype,
                             segue_dtype expected)
{
    if (dtype != expected)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s is %s; expected %s", name,
                      segue_dtype_name(dtype), segue_dtype_name(expected));
    return graph->status == SEGUE_OK;
}

bool segue_graph_check_shape(segue_graph *graph, const char *name, segue_shape shape,
                             segue_shape expected)
{
    if (!segue_shapes_equal(shape, expected))
        segue_nn_refuse_shape(graph, name, shape, segue_shape_format(expected).text);
    return graph->status == SEGUE_OK;
}

bool segue_nn_check(segue_graph *graph, const segue_value *value, const char *name,
                    segue_dtype dtype)
{
    if (!value || value->graph != graph) {
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s %s", name,
                      value ? "belongs to another graph" : "is required");
        return false;
    }
    return segue_graph_check_dtype(graph, name, value->dtype, dtype);
}

bool segue_nn_check_optional(segue_graph *graph, const segue_value *value, const char *name,
                             segue_dtype dtype, segue_shape shape)
{
    if (value && segue_nn_check(graph, value, name, dtype))
        segue_graph_check_shape(graph, name, value->shape, shape);
    return graph->status == SEGUE_OK;
}

bool segue_nn_check_size(segue_graph *graph, segue_shape shape, const char *name)
{
    if (shape.rank < 0 || shape.rank > SEGUE_MAX_RANK)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s would have rank %d; expected 0 to %d", name,
                      shape.rank, SEGUE_MAX_RANK);
    /* Leaving out the sizes of 0 bounds every product of axes. */
    int64_t product = 1;
    for (int axis = 0; axis < shape.rank && graph->status == SEGUE_OK; axis++) {
        int64_t size = shape.size[axis];
        if (size < 0)
            segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s would have shape %s, with a negative size",
                          name, segue_shape_format(shape).text);
        else if (size > INT32_MAX / product)
            segue_nn_fail(graph, SEGUE_PAST_LIMIT,
                          "%s would have shape %s; the limit is %d elements", name,
                          segue_shape_format(shape).text, INT32_MAX);
        else if (size > 0)
            product *= size;
    }
    return graph->status == SEGUE_OK;
}

bool segue_nn_check_activation(segue_graph *graph, segue_activation activation)
{
    if ((unsigned)activation > SEGUE_TANH)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "activation is %d, which is no segue_activation",
                      (int)activation);
    return graph->status == SEGUE_OK;
}

segue_value *segue_nn_add_node(segue_graph *graph, const nn_definition *definition)
{
    segue_shape shape = definition->shape;
    if (!segue_nn_check_size(graph, shape, "the result"))
        return NULL;
    nn_node **nodes = segue_graph_allocated(
        graph, nn_make_room(graph->nodes, graph->node_count, sizeof(nn_node *)));
    if (!nodes)
        return NULL;
    graph->nodes = nodes;
    nn_node *node = segue_graph_allocated(graph, malloc(sizeof *node + definition->settings_bytes));
    if (!node)
        return NULL;
    *node = (nn_node){
        .graph = graph,
        .index = (uint32_t)graph->node_count,
        .operation = definition->operation,
        .dtype = definition->dtype,
        .shape.rank = shape.rank,
        .rows = shape.rank ? (uint32_t)segue_shape_elements(nn_rows_shape(shape)) : 1,
        .width = shape.rank ? (uint32_t)shape.size[shape.rank - 1] : 1,
        .liveness = definition->liveness,
        .fuse = definition->fuse,
        .spoil = definition->spoil,
    };
    memcpy(node->shape.size, shape.size, (size_t)shape.rank * sizeof *shape.size);
    memcpy(node->inputs, definition->inputs, sizeof node->inputs);
    if (definition->settings)
        node->settings = memcpy(node + 1, definition->settings, definition->settings_bytes);
    return nodes[graph->node_count++] = node;
}
