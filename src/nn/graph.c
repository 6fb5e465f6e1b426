/* The public calls that build a graph. seal.c ends the building, and run.c queues the graph. */
#include "src/nn/graph.h"

#include "src/core/error.h"
#include "src/nn/lists.h"
#include "src/nn/product.h"
#include "src/nn/weights.h"

#include <math.h>

static segue_status check_params(segue_context *context, const segue_graph_params *params)
{
    segue_error *error = segue_context_message(context);
    if (params->weights && params->weights->context != context)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "weights belongs to another context");
    if (params->precision != SEGUE_FP32 && params->precision != SEGUE_MIXED)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "precision is %d, which is no segue_precision",
                               (int)params->precision);
    if (params->loss_scale != 0 && !(isnormal(params->loss_scale) && params->loss_scale > 0))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "loss_scale is %g; expected 0, or a finite positive number",
                               (double)params->loss_scale);
    return SEGUE_OK;
}

segue_status segue_graph_create(segue_context *context, const segue_graph_params *params,
                                segue_graph **graph)
{
    if (graph)
        *graph = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (!graph)
        return segue_error_set(segue_context_message(context), SEGUE_BAD_ARGUMENT, "graph is NULL");
    segue_graph_params chosen = params ? *params : (segue_graph_params){0};
    SEGUE_TRY(check_params(context, &chosen));
    nn_tensor_cores cores =
        chosen.precision == SEGUE_MIXED ? segue_nn_tensor_cores(context) : NN_NO_TENSOR_CORES;
    if (cores == NN_NO_MEMORY_TO_TRY)
        return SEGUE_OUT_OF_MEMORY;
    if (cores == NN_NO_TENSOR_CORES)
        chosen.precision = SEGUE_FP32;
    *graph = malloc(sizeof **graph);
    if (!*graph)
        return segue_error_no_host_memory(segue_context_message(context));
    **graph = (segue_graph){.context = context, .params = chosen};
    return SEGUE_OK;
}

void segue_graph_destroy(segue_graph *graph)
{
    if (!graph)
        return;
    segue_recording_destroy(graph->recording);
    for (size_t index = 0; index < graph->node_count; index++) {
        nn_node *node = graph->nodes[index];
        if (!node->operation)
            segue_tensor_destroy(nn_source_of(node)->tensor);
        free(node);
    }
    for (size_t index = 0; index < graph->output_count; index++)
        segue_tensor_destroy(graph->outputs[index].tensor);
    segue_tensor_destroy(graph->objective_gradient);
    segue_tensor_destroy(graph->own_state);
    free(graph->nodes);
    free(graph->parameters);
    free(graph->outputs);
    free(graph);
}

segue_precision segue_graph_precision(const segue_graph *graph)
{
    return graph ? graph->params.precision : SEGUE_FP32;
}

segue_status segue_graph_status(const segue_graph *graph)
{
    if (!graph)
        return SEGUE_BAD_ARGUMENT;
    if (graph->status != SEGUE_OK)
        *segue_context_message(graph->context) = graph->failure;
    return graph->status;
}

segue_shape segue_value_shape(const segue_value *value)
{
    return value ? value->shape : (segue_shape){0};
}

segue_dtype segue_value_dtype(const segue_value *value)
{
    return value ? value->dtype : SEGUE_FLOAT32;
}

/* A view, which keeps the memory alive. It has the type and shape of `like`, unless that is NULL.
 */
static segue_tensor *keep(segue_graph *graph, const segue_tensor *tensor, const char *name,
                          const segue_value *like)
{
    const char *problem = !tensor ? "is required"
                          : segue_tensor_context(tensor) != graph->context
                              ? "belongs to another context"
                          : segue_tensor_is_hosted(tensor) ? "is hosted; it must be on the device"
                          : !like && segue_tensor_dtype(tensor) == SEGUE_FLOAT64
                              ? "is float64; expected float32 or int32"
                              : NULL;
    if (problem)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s %s", name, problem);
    if (like && segue_graph_check_dtype(graph, name, segue_tensor_dtype(tensor), like->dtype))
        segue_graph_check_shape(graph, name, segue_tensor_shape(tensor), like->shape);
    segue_tensor *view = NULL;
    if (graph->status == SEGUE_OK)
        segue_graph_adopt(
            graph, segue_tensor_view((segue_tensor *)tensor, 0, segue_tensor_shape(tensor), &view));
    return view;
}

segue_value *segue_graph_input(segue_graph *graph, const segue_tensor *tensor)
{
    if (!segue_nn_begin(graph, __func__))
        return NULL;
    nn_source source = {.tensor = keep(graph, tensor, "tensor", NULL), .parameter = NN_NOWHERE};
    segue_value *value =
        segue_nn_add_node(graph, &(nn_definition){.dtype = segue_tensor_dtype(tensor),
                                                  .shape = segue_tensor_shape(tensor),
                                                  NN_SETTINGS(source)});
    if (!value)
        segue_tensor_destroy(source.tensor);
    return value;
}

static nn_node **parameter_slot(segue_graph *graph, size_t index)
{
    while (graph->parameter_count <= index) {
        nn_node **slots =
            nn_make_room(graph->parameters, graph->parameter_count, sizeof(nn_node *));
        if (!segue_graph_allocated(graph, slots))
            return NULL;
        graph->parameters = slots;
        slots[graph->parameter_count++] = NULL;
    }
    return &graph->parameters[index];
}

segue_value *segue_graph_parameter(segue_graph *graph, const char *name, segue_shape shape,
                                   segue_initial initial)
{
    if (!segue_nn_begin(graph, __func__))
        return NULL;
    segue_weights *weights = graph->params.weights;
    if (!weights)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "the graph was made without weights");
    if (!isfinite(initial.mean) || !isfinite(initial.deviation) || initial.deviation < 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "initial is {%g, %g}; expected finite numbers, the second at least 0",
                             (double)initial.mean, (double)initial.deviation);
    nn_source source = {0};
    if (!segue_nn_check_size(graph, shape, name ? name : "the parameter") ||
        !segue_graph_adopt(graph,
                           segue_weights_declare(weights, name, shape, initial, &source.parameter)))
        return NULL;
    nn_node **slot = parameter_slot(graph, source.parameter);
    if (slot && !*slot)
        *slot = segue_nn_add_node(graph, &(nn_definition){.shape = shape, NN_SETTINGS(source)});
    return slot ? *slot : NULL;
}

static segue_status add_output(segue_graph *graph, const char *call, segue_value *value,
                               segue_tensor *tensor, bool is_gradient)
{
    if (!segue_nn_begin(graph, call) ||
        !segue_nn_check(graph, value, "value",
                        is_gradient ? SEGUE_FLOAT32 : segue_value_dtype(value)))
        return segue_graph_status(graph);
    nn_output *outputs = nn_make_room(graph->outputs, graph->output_count, sizeof *outputs);
    if (segue_graph_allocated(graph, outputs)) {
        graph->outputs = outputs;
        outputs[graph->output_count++] =
            (nn_output){value, keep(graph, tensor, "tensor", value), is_gradient};
    }
    return graph->status;
}

segue_status segue_graph_output(segue_graph *graph, segue_value *value, segue_tensor *tensor)
{
    return add_output(graph, __func__, value, tensor, false);
}

segue_status segue_graph_output_gradient(segue_graph *graph, segue_value *value,
                                         segue_tensor *tensor)
{
    return add_output(graph, __func__, value, tensor, true);
}

segue_status segue_graph_differentiate(segue_graph *graph, segue_value *objective,
                                       const segue_tensor *gradient)
{
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_check(graph, objective, "objective", SEGUE_FLOAT32))
        return segue_graph_status(graph);
    if (graph->objective)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "the graph has an objective already");
    else if (gradient)
        graph->objective_gradient = keep(graph, gradient, "gradient", objective);
    graph->objective = objective;
    for (size_t index = 0; index < graph->parameter_count; index++)
        if (graph->parameters[index])
            graph->parameters[index]->is_trainable =
                !graph->params.weights->parameters[index].frozen;
    return graph->status;
}
