/* Building a graph. run.c queues it. */
#include "src/nn/graph.h"

#include "src/core/error.h"
#include "src/nn/kernels/state.h"
#include "src/nn/lists.h"
#include "src/nn/product.h"
#include "src/nn/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
    segue_mode mode = segue_swap_mode(context, (segue_mode){0});
    if (chosen.precision == SEGUE_MIXED && segue_nn_tensor_cores(context) == NN_NO_TENSOR_CORES)
        chosen.precision = SEGUE_FP32;
    segue_swap_mode(context, mode);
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

/* Makes the failure of a call on the context the graph's. */
static bool succeeds(segue_graph *graph, segue_status status)
{
    if (status != SEGUE_OK)
        segue_nn_fail(graph, status, "%s", segue_context_error(graph->context));
    return graph->status == SEGUE_OK;
}

static void *allocated(segue_graph *graph, void *memory)
{
    if (!memory)
        succeeds(graph, segue_error_no_host_memory(segue_context_message(graph->context)));
    return memory;
}

segue_value *segue_nn_refuse_shape(segue_graph *graph, const char *name, segue_shape shape,
                                   const char *expected)
{
    return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s has shape %s; expected %s", name,
                         segue_shape_format(shape).text, expected);
}

static bool check_dtype(segue_graph *graph, const char *name, segue_dtype dtype,
                        segue_dtype expected)
{
    if (dtype != expected)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "%s is %s; expected %s", name,
                      segue_dtype_name(dtype), segue_dtype_name(expected));
    return graph->status == SEGUE_OK;
}

static bool check_shape(segue_graph *graph, const char *name, segue_shape shape,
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
    return check_dtype(graph, name, value->dtype, dtype);
}

bool segue_nn_check_optional(segue_graph *graph, const segue_value *value, const char *name,
                             segue_dtype dtype, segue_shape shape)
{
    if (value && segue_nn_check(graph, value, name, dtype))
        check_shape(graph, name, value->shape, shape);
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

segue_value *segue_nn_add_node(segue_graph *graph, const nn_definition *definition)
{
    segue_shape shape = definition->shape;
    if (!segue_nn_check_size(graph, shape, "the result"))
        return NULL;
    nn_node **nodes =
        allocated(graph, nn_make_room(graph->nodes, graph->node_count, sizeof(nn_node *)));
    if (!nodes)
        return NULL;
    graph->nodes = nodes;
    nn_node *node = allocated(graph, malloc(sizeof *node + definition->settings_bytes));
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
    };
    memcpy(node->shape.size, shape.size, (size_t)shape.rank * sizeof *shape.size);
    memcpy(node->inputs, definition->inputs, sizeof node->inputs);
    if (definition->settings)
        node->settings = memcpy(node + 1, definition->settings, definition->settings_bytes);
    return nodes[graph->node_count++] = node;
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
    if (like && check_dtype(graph, name, segue_tensor_dtype(tensor), like->dtype))
        check_shape(graph, name, segue_tensor_shape(tensor), like->shape);
    segue_tensor *view = NULL;
    if (graph->status == SEGUE_OK)
        succeeds(graph,
                 segue_tensor_view((segue_tensor *)tensor, 0, segue_tensor_shape(tensor), &view));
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
        if (!allocated(graph, slots))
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
        !succeeds(graph, segue_weights_declare(weights, name, shape, initial, &source.parameter)))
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
    if (allocated(graph, outputs)) {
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

void segue_graph_use_state(segue_graph *graph, segue_span state)
{
    graph->state = state;
}

static bool overlap(const segue_tensor *first, const segue_tensor *second)
{
    return segue_spans_overlap(segue_tensor_span(first), segue_tensor_span(second));
}

static void check_output(segue_graph *graph, size_t number)
{
    const nn_output *output = &graph->outputs[number];
    if (output->is_gradient && !graph->objective)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                      "a gradient is an output, but there is no objective");
    bool clashes = overlap(output->tensor, graph->objective_gradient);
    for (size_t index = 0; index < number; index++)
        clashes |= overlap(output->tensor, graph->outputs[index].tensor);
    for (size_t index = 0; index < graph->node_count; index++)
        if (!graph->nodes[index]->operation)
            clashes |= overlap(output->tensor, nn_source_of(graph->nodes[index])->tensor);
    if (clashes)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                      "output %zu, of shape %s, overlaps another of the graph's tensors; an output "
                      "needs memory of its own",
                      number, segue_shape_format(output->value->shape).text);
}

/* Marks the values that depend on one whose gradient is wanted. */
static void spread_need(segue_graph *graph)
{
    for (size_t index = 0; index < graph->output_count; index++)
        graph->outputs[index].value->needs_gradient |= graph->outputs[index].is_gradient;
    for (size_t index = 0; index < graph->node_count; index++) {
        nn_node *node = graph->nodes[index];
        node->needs_gradient |= node->operation ? nn_passes_gradient(node) : node->is_trainable;
        node->needs_gradient &= node->dtype == SEGUE_FLOAT32 && !nn_is_empty(node);
    }
}

/* Keeps that mark on the values that the objective depends on, and marks what must be computed. */
static void spread_use(segue_graph *graph)
{
    if (graph->objective) {
        graph->objective->is_live = true;
        graph->objective->gradient_users++;
    }
    for (size_t index = 0; index < graph->output_count; index++)
        graph->outputs[index].value->is_live |= !graph->outputs[index].is_gradient;
    for (size_t index = graph->node_count; index-- > 0;) {
        nn_node *node = graph->nodes[index];
        node->needs_gradient &= node->gradient_users > 0;
        for (int slot = 0; slot < NN_MAX_INPUTS && node->is_live; slot++) {
            segue_value *input = node->inputs[slot];
            if (input)
                input->is_live = true;
            if (input && node->needs_gradient && node->operation->backward)
                input->gradient_user = input->gradient_users++ ? NULL : node;
        }
    }
    for (size_t index = 0; index < graph->output_count; index++)
        if (graph->outputs[index].is_gradient)
            graph->outputs[index].value->gradient_user = NULL;
}

static void make_state(segue_graph *graph)
{
    float scale = graph->params.loss_scale;
    if (scale == 0)
        scale = graph->objective_gradient ? 1 : NN_DEFAULT_LOSS_SCALE;
    uint32_t words[STATE_WORDS] = {
        [STATE_KEY] = (uint32_t)graph->params.seed,
        [STATE_KEY + 1] = (uint32_t)(graph->params.seed >> 32),
    };
    memcpy(&words[STATE_LOSS_SCALE], &scale, sizeof scale);
    succeeds(graph, segue_tensor_create(graph->context, SEGUE_INT32, SEGUE_SHAPE(STATE_WORDS),
                                        words, &graph->own_state));
    graph->state = segue_tensor_span(graph->own_state);
}

segue_status segue_graph_seal(segue_graph *graph)
{
    if (!graph || graph->is_sealed || !segue_nn_begin(graph, "segue_graph_run"))
        return segue_graph_status(graph);
    graph->is_sealed = true;
    for (size_t index = 0; index < graph->output_count; index++)
        check_output(graph, index);
    spread_need(graph);
    spread_use(graph);
    if (graph->state.bytes == 0 && graph->status == SEGUE_OK)
        make_state(graph);
    return graph->status;
}

bool segue_graph_trains(const segue_graph *graph, size_t parameter)
{
    const nn_node *node = parameter < graph->parameter_count ? graph->parameters[parameter] : NULL;
    return nn_needs_gradient(node) && node->is_trainable;
}
