/* A model is written once, as its forward pass: a graph of the operations in nn.h. The graph runs
 * it, and differentiates it in reverse mode.
 *
 * Building queues nothing. A call that adds a value returns NULL if it fails, and the graph keeps
 * the first failure: later calls on it do nothing, and those that return a status return that one.
 * So a model is a straight list of calls, checked once at its end.
 *
 * A graph fixes its shapes and tensors, not the tensors' contents: write new data and run again. */
#ifndef SEGUE_GRAPH_H
#define SEGUE_GRAPH_H

#include <segue/weights.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct segue_graph segue_graph;

/* A float32 or int32 array that a graph computes or is given. It belongs to the graph, and has
 * memory only while a run needs it. */
typedef struct segue_value segue_value;

typedef enum segue_precision {
    SEGUE_FP32,
    /* Matrix products and attention take float16 operands on tensor cores, and sum in float32.
     * Parameters, norms, losses and the residual stream stay float32. On a device without working
     * tensor cores it means SEGUE_FP32. */
    SEGUE_MIXED,
} segue_precision;

typedef struct segue_graph_params {
    segue_weights *weights; /* may be NULL if the graph has no parameters */
    segue_precision precision;
    bool training; /* without it, dropout does nothing */
    uint64_t seed; /* with the number of earlier runs, decides what is dropped */
    /* In mixed precision, gradients are carried multiplied by this, to stay in float16's range.
     * 0 means 1,024 for a loss, and 1 where the objective's gradient is given. */
    float loss_scale;
} segue_graph_params;

/* `params` may be NULL, for the defaults. */
SEGUE_API segue_status segue_graph_create(segue_context *context, const segue_graph_params *params,
                                          segue_graph **graph);

/* Safe while a run is queued. Call it before destroying the context. NULL is ignored. */
SEGUE_API void segue_graph_destroy(segue_graph *graph);

/* The precision in use, after any fallback. */
SEGUE_API segue_precision segue_graph_precision(const segue_graph *graph);

/* The first failure in building the graph, which segue_context_error then describes. */
SEGUE_API segue_status segue_graph_status(const segue_graph *graph);

/* What a float32 or int32 tensor holds at each run. The graph keeps its memory alive. */
SEGUE_API segue_value *segue_graph_input(segue_graph *graph, const segue_tensor *tensor);

/* A new parameter's values are normal, with this mean and standard deviation. */
typedef struct segue_initial {
    float mean, deviation;
} segue_initial;

/* The parameter of that name in the graph's weights, which is added if it is not there yet. */
SEGUE_API segue_value *segue_graph_parameter(segue_graph *graph, const char *name,
                                             segue_shape shape, segue_initial initial);

/* Has each run write the value to a tensor of its type and shape. The tensor may not overlap any
 * other of the graph. What no output and no objective depends on is not computed. */
SEGUE_API segue_status segue_graph_output(segue_graph *graph, segue_value *value,
                                          segue_tensor *tensor);

/* Has each run also differentiate the sum of `objective` times `gradient`, a tensor of its shape or
 * NULL for ones. A graph has one objective. */
SEGUE_API segue_status segue_graph_differentiate(segue_graph *graph, segue_value *objective,
                                                 const segue_tensor *gradient);

/* Has each run write the objective's gradient with respect to a value to a tensor of its shape. */
SEGUE_API segue_status segue_graph_output_gradient(segue_graph *graph, segue_value *value,
                                                   segue_tensor *tensor);

/* Queues the work, after which nothing can be added to the graph. From its second run on, a graph
 * replays a recording of itself, if there is room, and keeps its working memory until it is
 * destroyed. It can also be measured, or made part of a larger recording. */
SEGUE_API segue_status segue_graph_run(segue_graph *graph);

/* A float32 of rank 0 for NULL. */
SEGUE_API segue_shape segue_value_shape(const segue_value *value);
SEGUE_API segue_dtype segue_value_dtype(const segue_value *value);

#ifdef __cplusplus
}
#endif
#endif
