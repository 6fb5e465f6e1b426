/* The inside of a graph, for the code that runs it and for trainers. Operations use node.h. */
#ifndef SEGUE_NN_GRAPH_H
#define SEGUE_NN_GRAPH_H

#include "src/nn/kernels/state.h"
#include "src/nn/node.h"

#include <segue/recording.h>

#define NN_DEFAULT_LOSS_SCALE 1024.0f

typedef struct nn_output {
    segue_value *value;
    segue_tensor *tensor; /* the graph's own view */
    bool is_gradient;
} nn_output;

/* What an input or a parameter reads: the settings of a node that has no operation. */
typedef struct nn_source {
    segue_tensor *tensor; /* the graph's own view; NULL for a parameter */
    size_t parameter;
} nn_source;

struct segue_graph {
    segue_context *context;
    segue_graph_params params; /* with the precision in use */
    segue_status status;
    segue_error failure;
    const char *call; /* the public one in progress */

    nn_node **nodes;
    size_t node_count;
    nn_node **parameters; /* by their index in the weights; NULL for those not used */
    size_t parameter_count;
    nn_output *outputs;
    size_t output_count;
    segue_value *objective;
    segue_tensor *objective_gradient;

    bool is_sealed;
    segue_tensor *own_state; /* NULL if a trainer has given its own */
    segue_span state;
    bool has_run, is_too_large_to_record;
    segue_recording *recording;
    struct nn_run *run; /* while one is being queued */
};

static inline const nn_source *nn_source_of(const nn_node *node)
{
    return node->settings;
}

/* Whether the node's `backward` has anything to do. */
static inline bool nn_passes_gradient(const nn_node *node)
{
    bool is_needed = false;
    for (int slot = 0; slot < NN_MAX_INPUTS; slot++)
        is_needed |= nn_needs_gradient(node->inputs[slot]);
    return is_needed && node->operation->backward;
}

/* Makes the failure of a call on the context the graph's. False once the graph has failed. */
bool segue_graph_adopt(segue_graph *graph, segue_status status);

/* Returns `memory`, having failed the graph if that is NULL. */
void *segue_graph_allocated(segue_graph *graph, void *memory);

/* As the checks of node.h. */
bool segue_graph_check_dtype(segue_graph *graph, const char *name, segue_dtype dtype,
                             segue_dtype expected);
bool segue_graph_check_shape(segue_graph *graph, const char *name, segue_shape shape,
                             segue_shape expected);

/* The words of kernels/state.h before the first run. */
void segue_graph_first_state(const segue_graph_params *params, float usual_loss_scale,
                             uint32_t words[STATE_WORDS]);

/* Has the graph use these words of kernels/state.h, which it then never changes: their owner counts
 * the runs, and keeps the memory alive. Call it before the graph is sealed. */
void segue_graph_use_state(segue_graph *graph, segue_span state);

/* Ends the building, as the first run does, and decides what is computed and differentiated. */
segue_status segue_graph_seal(segue_graph *graph);

/* Whether each run of a sealed graph overwrites this parameter's part of NN_GRADIENTS. In mixed
 * precision what it writes is multiplied by the loss scale. Other parts may hold anything. */
bool segue_graph_trains(const segue_graph *graph, size_t parameter);

#endif
