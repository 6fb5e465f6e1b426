/* Ending the building of a graph: what is computed, and what is differentiated. */
#include "src/nn/graph.h"

#include <string.h>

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

void segue_graph_first_state(const segue_graph_params *params, float usual_loss_scale,
                             uint32_t words[STATE_WORDS])
{
    float scale = params->precision != SEGUE_MIXED ? 1
                  : params->loss_scale != 0        ? params->loss_scale
                                                   : usual_loss_scale;
    words[STATE_KEY] = (uint32_t)params->seed;
    words[STATE_KEY + 1] = (uint32_t)(params->seed >> 32);
    words[STATE_RUN] = 0;
    memcpy(&words[STATE_LOSS_SCALE], &scale, sizeof scale);
}

static void make_state(segue_graph *graph)
{
    uint32_t words[STATE_WORDS];
    segue_graph_first_state(&graph->params, graph->objective_gradient ? 1 : NN_DEFAULT_LOSS_SCALE,
                            words);
    segue_graph_adopt(graph,
                      segue_tensor_create(graph->context, SEGUE_INT32, SEGUE_SHAPE(STATE_WORDS),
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
    for (size_t index = 0; index < graph->node_count && !graph->objective; index++)
        if (graph->nodes[index]->fuse)
            graph->nodes[index]->fuse(graph->nodes[index]);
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
