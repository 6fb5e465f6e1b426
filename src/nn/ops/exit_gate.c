#include "exit_gate.h"

#include "launch.h"
#include "nn_exit_gate.kernel.h"
#include "src/nn/graph.h"

#include <stdio.h>

/* A node has one result. The gate writes its other two into blank nodes that are its inputs. */
enum { LOGITS, TABLE, MEMORY, ANSWERS, NEXT_MEMORY };
enum { ROW_LANES = 32, LANE_CLASSES = 16 };

static void forward(segue_work *work, nn_node *node)
{
    const nn_gate *gate = node->settings;
    segue_value *const *inputs = node->inputs;
    const uint32_t rows = inputs[LOGITS]->rows;
    nn_exit_gate_launch launch = {
        .logits = segue_nn_read(work, inputs[LOGITS]),
        .table = segue_nn_read(work, inputs[TABLE]),
        .memory = segue_nn_read(work, inputs[MEMORY]),
        .lanes = segue_nn_team_lanes(work, most(ROW_LANES, gate->classes / LANE_CLASSES)),
        .rows = rows,
        .classes = gate->classes,
        .mode = gate->mode,
        .scale = gate->scale,
        .threshold = gate->threshold,
        .top = gate->top,
        .remembered = gate->remembered,
        .kept = gate->kept,
        .hidden = gate->hidden,
        .cells = gate->cells,
        .groups = gate->groups,
        .bins = gate->bins,
    };
    launch.stops = segue_nn_write(work, node);
    launch.answers = segue_nn_write(work, inputs[ANSWERS]);
    if (inputs[NEXT_MEMORY])
        launch.next_memory = segue_nn_write(work, inputs[NEXT_MEMORY]);
    uint64_t row_accesses = (uint64_t)gate->classes * (gate->top + 1) +
                            (uint64_t)gate->hidden * (gate->remembered + gate->top);
    launch_nn_exit_gate(work, segue_nn_team_grid(work, rows, launch.lanes, rows * row_accesses),
                        &launch);
}

static void leave_blank(segue_work *work, nn_node *node)
{
    (void)work, (void)node;
}

static segue_value *add_blank(segue_graph *graph, segue_dtype dtype, segue_shape shape)
{
    static const nn_operation operation = {leave_blank, NULL};
    return segue_nn_add_node(graph, &(nn_definition){&operation, .dtype = dtype, .shape = shape});
}

/* What the gate has written in a blank node, or NULL for none. */
static segue_value *filled(segue_graph *graph, segue_value *blank, segue_value *gate)
{
    return blank ? segue_nn_add_node(graph, &(nn_definition){&segue_nn_alias,
                                                             {blank, gate},
                                                             blank->dtype,
                                                             .shape = blank->shape})
                 : NULL;
}

static segue_value *add_table(segue_graph *graph, const nn_gate *gate)
{
    int64_t size = (int64_t)nn_gate_table_size(gate);
    segue_tensor *tensor;
    if (size == 0 ||
        !segue_graph_adopt(graph, segue_tensor_create(graph->context, SEGUE_FLOAT32,
                                                      SEGUE_SHAPE(size), gate->table, &tensor)))
        return NULL;
    segue_value *table = segue_graph_input(graph, tensor);
    segue_tensor_destroy(tensor);
    return table;
}

static bool check_operands(segue_graph *graph, const nn_gate *gate, const segue_value *logits,
                           const segue_value *memory)
{
    if (!segue_nn_check(graph, logits, "logits", SEGUE_FLOAT32))
        return false;
    if (logits->shape.rank != 2 || logits->width != gate->classes) {
        char expected[64];
        snprintf(expected, sizeof expected, "[B, %u], for the policy's classes", gate->classes);
        return segue_nn_refuse_shape(graph, "logits", logits->shape, expected) != NULL;
    }
    return !gate->remembered ||
           (segue_nn_check(graph, memory, "memory", SEGUE_FLOAT32) &&
            segue_nn_check_optional(graph, memory, "memory", SEGUE_FLOAT32,
                                    SEGUE_SHAPE(logits->rows, gate->remembered)));
}

segue_exit_decision segue_nn_exit_gate(segue_graph *graph, const nn_gate *gate, segue_value *logits,
                                       segue_value *memory)
{
    static const nn_operation operation = {forward, NULL};
    if (!check_operands(graph, gate, logits, memory))
        return (segue_exit_decision){0};
    nn_definition node = {&operation,
                          {[LOGITS] = logits, [MEMORY] = gate->remembered ? memory : NULL},
                          SEGUE_INT32,
                          SEGUE_SHAPE(logits->rows),
                          NN_SETTINGS(*gate)};
    node.inputs[TABLE] = add_table(graph, gate);
    node.inputs[ANSWERS] = add_blank(graph, SEGUE_INT32, node.shape);
    if (gate->kept)
        node.inputs[NEXT_MEMORY] =
            add_blank(graph, SEGUE_FLOAT32, SEGUE_SHAPE(logits->rows, gate->kept));
    segue_exit_decision decision = {.stop = segue_nn_add_node(graph, &node)};
    decision.answer = filled(graph, node.inputs[ANSWERS], decision.stop);
    decision.memory = filled(graph, node.inputs[NEXT_MEMORY], decision.stop);
    return decision;
}
