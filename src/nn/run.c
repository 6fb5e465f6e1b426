/* Queueing a graph: its nodes forward, then backward, then what it hands out. */
#include "nn_count_run.kernel.h"
#include "src/core/error.h"
#include "src/nn/arrays.h"
#include "src/nn/convert.h"

#include <stdlib.h>

enum { ONE_AS_BITS = 0x3f800000 };

typedef void action(segue_work *work, nn_node *node);

static segue_status take_step(nn_run *run, action *act, nn_node *node)
{
    segue_work work = segue_work_begin(run->graph->context);
    act(&work, node);
    segue_nn_add_shares(&work, run);
    bool is_too_large = work.status == SEGUE_PAST_LIMIT || work.status == SEGUE_OUT_OF_MEMORY;
    if (is_too_large && node->operation)
        segue_error_append(segue_context_message(work.context), " (at a value of shape %s)",
                           segue_shape_format(node->shape).text);
    segue_status status = segue_work_end(&work);
    if (!run->is_rehearsal)
        segue_nn_release_expired(run);
    run->step++;
    return status;
}

static void fetch(segue_work *work, nn_node *node)
{
    node->array = segue_nn_given_array(work, node, nn_source_of(node));
}

static void start_gradient(segue_work *work, nn_node *objective)
{
    const segue_graph *graph = objective->graph;
    nn_source given = {.tensor = graph->objective_gradient};
    if (segue_nn_is_mixed(graph))
        segue_nn_convert(work, &(nn_conversion){
                                   objective->rows,
                                   objective->width,
                                   segue_tensor_span(given.tensor),
                                   .state = graph->state,
                                   .to = segue_nn_gradient_target(work, objective, NN_ANY_TARGET),
                               });
    else if (given.tensor)
        objective->gradient = segue_nn_given_array(work, objective, &given);
    else
        segue_work_fill(work, segue_nn_write_gradient(work, objective), ONE_AS_BITS);
}

static void keep_gradient(segue_work *work, nn_node *parameter)
{
    nn_run *run = parameter->graph->run;
    segue_span span =
        segue_nn_parameter_span(work, run, nn_source_of(parameter)->parameter, NN_GRADIENTS);
    segue_nn_deliver(work, run, parameter->gradient, span);
}

static void write_output(segue_work *work, nn_run *run, const nn_output *output)
{
    segue_value *value = output->value;
    segue_span span = segue_tensor_span(output->tensor);
    if (output->is_gradient && value->gradient && segue_nn_is_mixed(run->graph))
        segue_nn_convert(
            work, &(nn_conversion){value->rows, value->width, segue_nn_read_gradient(work, value),
                                   .state = run->graph->state, .divides = true, .to.full = span});
    else
        segue_nn_deliver(work, run, output->is_gradient ? value->gradient : value->array, span);
}

static void finish(segue_work *work, nn_node *any)
{
    segue_graph *graph = any->graph;
    for (size_t index = 0; index < graph->parameter_count; index++)
        if (segue_graph_trains(graph, index))
            keep_gradient(work, graph->parameters[index]);
    for (size_t index = 0; index < graph->output_count; index++)
        write_output(work, graph->run, &graph->outputs[index]);
    if (graph->run->has_drawn && graph->own_state)
        launch_nn_count_run(work, (segue_grid){.threads = 1, .groups = {1}},
                            &(nn_count_run_launch){.state = graph->state});
}

static segue_status walk(nn_run *run)
{
    const segue_graph *graph = run->graph;
    run->step = 0;
    run->next_array = &run->arrays;
    for (size_t index = 0; index < graph->node_count; index++) {
        nn_node *node = graph->nodes[index];
        node->array = node->gradient = NULL;
        run->nodes_begun = index + 1;
        if (node->is_live && !nn_is_empty(node))
            SEGUE_TRY(take_step(run, node->operation ? node->operation->forward : fetch, node));
    }
    if (nn_needs_gradient(graph->objective))
        SEGUE_TRY(take_step(run, start_gradient, graph->objective));
    for (size_t index = graph->node_count; index-- > 0;) {
        nn_node *node = graph->nodes[index];
        if (node->gradient && nn_passes_gradient(node))
            SEGUE_TRY(take_step(run, node->operation->backward, node));
    }
    return graph->node_count ? take_step(run, finish, graph->nodes[0]) : SEGUE_OK;
}

static segue_status rehearse(nn_run *run)
{
    segue_context *context = run->graph->context;
    segue_mode mode = segue_swap_mode(context, (segue_mode){.measuring = true});
    run->is_rehearsal = true;
    segue_status status = walk(run);
    run->is_rehearsal = false;
    segue_swap_mode(context, mode);
    return status;
}

/* After a part of a run some states are ahead of others, and a second try would not mend it. */
static void spoil_states(const nn_run *run)
{
    segue_work state = segue_work_begin(run->graph->context);
    if (run->is_measured || segue_work_is_recorded(&state))
        return;
    for (size_t index = 0; index < run->nodes_begun; index++) {
        const nn_node *node = run->graph->nodes[index];
        if (node->is_live && node->spoil)
            node->spoil(node);
    }
}

static segue_status perform(nn_run *run)
{
    size_t steps = run->step;
    run->expiring = calloc(steps + 1, sizeof(struct nn_copy *));
    if (!run->expiring)
        return segue_error_no_host_memory(segue_context_message(run->graph->context));
    segue_status status = walk(run);
    if (status != SEGUE_OK)
        spoil_states(run);
    for (; run->step < steps; run->step++)
        segue_nn_release_expired(run);
    free(run->expiring);
    return status;
}

static segue_status queue(segue_graph *graph, bool is_measured)
{
    if (graph->params.weights && !is_measured)
        SEGUE_TRY(segue_weights_place(graph->params.weights));
    nn_run run = {.graph = graph, .is_measured = is_measured};
    graph->run = &run;
    segue_status status = rehearse(&run);
    if (status == SEGUE_OK)
        status = perform(&run);
    segue_nn_free_arrays(&run);
    graph->run = NULL;
    return status;
}

/* As a work, so that any failure spoils a recording in progress. */
static segue_status queue_as_work(segue_graph *graph)
{
    segue_work work = segue_work_begin(graph->context);
    work.status = segue_graph_seal(graph);
    if (work.status == SEGUE_OK)
        work.status = queue(graph, segue_work_is_measured(&work));
    return segue_work_end(&work);
}

/* A recording keeps a block of every size that it has used, so there may be room for a run and not
 * for that. */
static segue_status record(segue_graph *graph)
{
    SEGUE_TRY(segue_recording_begin(graph->context));
    queue_as_work(graph);
    segue_status status = segue_recording_end(graph->context, &graph->recording);
    graph->is_too_large_to_record = status == SEGUE_OUT_OF_MEMORY;
    return graph->is_too_large_to_record ? SEGUE_OK : status;
}

segue_status segue_graph_run(segue_graph *graph)
{
    if (!graph)
        return SEGUE_BAD_ARGUMENT;
    segue_work state = segue_work_begin(graph->context);
    if (segue_work_is_measured(&state) || segue_work_is_recorded(&state) ||
        graph->status != SEGUE_OK)
        return queue_as_work(graph);
    if (graph->has_run && !graph->recording && !graph->is_too_large_to_record)
        SEGUE_TRY(record(graph));
    if (graph->recording)
        return segue_recording_replay(graph->recording);
    SEGUE_TRY(queue_as_work(graph));
    graph->has_run = true;
    return SEGUE_OK;
}
