/* What an operation of a graph uses: adding a node, and then its arrays while the graph runs.
 *
 * An operation declares nothing about memory, forms or lifetimes. Before a run, the graph calls
 * every `forward` and `backward` once with launches skipped, as segue_measure_begin does, and notes
 * what each asks for. So they must ask for the same arrays each time, whatever spans they are
 * given, and should ask only for those that they use. A span lasts for that call alone, and may
 * start at any multiple of 4 bytes, or be larger than a binding. Each call has a segue_work of its
 * own, whose scratch is returned after it. Neither is called for a node with no elements. */
#ifndef SEGUE_NN_NODE_H
#define SEGUE_NN_NODE_H

#include "src/nn/forms.h"

#include <segue/nn.h>

enum { NN_MAX_INPUTS = 14, NN_MAX_SAVED = 10 };

/* A node and its result are one object. */
typedef segue_value nn_node;

typedef struct nn_operation {
    void (*forward)(segue_work *work, nn_node *node);
    /* Called only if some input needs a gradient. NULL if none flows through the operation. */
    void (*backward)(segue_work *work, nn_node *node);
} nn_operation;

/* Sharing the memory of the first input, and passing it the gradient. */
extern const nn_operation segue_nn_alias;

/* That a packed batch's padding need not be computed. An operation that treats each row alone
 * copies this from its input. */
typedef struct nn_liveness {
    segue_value *extents; /* as in sequences.h; NULL if all the rows count */
    float expected_share; /* of the rows */
} nn_liveness;

/* Called as a graph without an objective is sealed. It may make the node do its inputs' work too.
 */
typedef void nn_fusion(nn_node *node);

/* For a node that changes something outside the graph. It is called if a run fails after that. */
typedef void nn_spoiling(const nn_node *node);

struct segue_value {
    segue_graph *graph;
    uint32_t index; /* in the order of building; it tells one node's random stream from another's */
    const nn_operation *operation;
    segue_value *inputs[NN_MAX_INPUTS]; /* any may be NULL */
    const void *settings;
    segue_dtype dtype;
    segue_shape shape;
    uint32_t rows, width; /* the product is below 2^31; a scalar has one of each */
    nn_liveness liveness;
    nn_fusion *fuse;
    nn_spoiling *spoil;

    /* The rest is the graph's own. */
    bool is_trainable; /* a parameter that was not frozen when the objective was given */
    bool is_live, needs_gradient;
    uint32_t gradient_users; /* as the input of a differentiated node, or as the objective */
    nn_node *gradient_user;  /* the only one, if that is a node and the gradient is no output */
    struct nn_array *array, *gradient, *saved[NN_MAX_SAVED];
};

/* Building. The checks return false once the graph has failed, so they can be joined by ||. */

/* Starts each public call. False for NULL, or for a graph that has failed or run. `call` is static,
 * and begins the messages below. */
bool segue_nn_begin(segue_graph *graph, const char *call);

/* Fails the graph, unless it has failed already, and returns NULL. */
__attribute__((format(printf, 3, 4))) segue_value *
segue_nn_fail(segue_graph *graph, segue_status status, const char *format, ...);

/* "NAME has shape [2, 3]; expected EXPECTED". */
segue_value *segue_nn_refuse_shape(segue_graph *graph, const char *name, segue_shape shape,
                                   const char *expected);

/* That the value is there, of this graph, and of this type. */
bool segue_nn_check(segue_graph *graph, const segue_value *value, const char *name,
                    segue_dtype dtype);

/* The same with a shape, for a value that may be NULL. */
bool segue_nn_check_optional(segue_graph *graph, const segue_value *value, const char *name,
                             segue_dtype dtype, segue_shape shape);

/* That a value could have this shape. */
bool segue_nn_check_size(segue_graph *graph, segue_shape shape, const char *name);

bool segue_nn_check_activation(segue_graph *graph, segue_activation activation);

typedef struct nn_definition {
    const nn_operation *operation;
    segue_value *inputs[NN_MAX_INPUTS];
    segue_dtype dtype;
    segue_shape shape;    /* of the result; it is checked */
    const void *settings; /* which are copied */
    size_t settings_bytes;
    nn_liveness liveness;
    nn_fusion *fuse;    /* or NULL */
    nn_spoiling *spoil; /* or NULL */
} nn_definition;

#define NN_SETTINGS(object) .settings = &(object), .settings_bytes = sizeof(object)

/* NULL if the graph has failed. */
segue_value *segue_nn_add_node(segue_graph *graph, const nn_definition *definition);

/* The same, unless the graph has such a node already. It is for int32 results, as sharing a value
 * would merge its gradients. The settings may have no padding. */
segue_value *segue_nn_share_node(segue_graph *graph, const nn_definition *definition);

bool segue_nn_is_training(const segue_graph *graph);
bool segue_nn_is_mixed(const segue_graph *graph);
const segue_device_info *segue_nn_device(const segue_graph *graph);

static inline bool nn_is_empty(const segue_value *value)
{
    return value->rows == 0 || value->width == 0;
}

/* Without the last axis, and with another in its place. The rank must be at least 1. */
static inline segue_shape nn_rows_shape(segue_shape shape)
{
    shape.size[--shape.rank] = 0;
    return shape;
}

static inline segue_shape nn_with_width(segue_shape shape, int64_t width)
{
    shape.size[shape.rank - 1] = width;
    return shape;
}

/* Running, in float32 or int32, which is all that most operations need. */

/* An input, or in `backward` the node's own result. Empty for NULL. */
segue_span segue_nn_read(segue_work *work, segue_value *value);

/* Where `forward` must write all of the result. */
segue_span segue_nn_write(segue_work *work, nn_node *node);

/* The rows of the result that `forward` must write, if it can skip the others. A gradient sums over
 * rows, so in a graph with an objective these are all. */
nn_live segue_nn_live(segue_work *work, const nn_node *node);

/* Memory that lasts from `forward` to `backward`. Empty if `backward` will not load it. */
segue_span segue_nn_save(segue_work *work, nn_node *node, uint32_t slot, uint64_t bytes);
segue_span segue_nn_load(segue_work *work, nn_node *node, uint32_t slot);

/* Scratch that the next node will not reuse, so that it need not wait for this one's last launch.
 * Only for `backward`. */
segue_span segue_nn_lingering_scratch(segue_work *work, const nn_node *node, uint64_t bytes);

/* False for NULL and for an empty value. For the node itself, it says whether `backward` is to
 * come. */
static inline bool nn_needs_gradient(const segue_value *value)
{
    return value && value->needs_gradient;
}

/* The gradient of the node's result. */
segue_span segue_nn_read_gradient(segue_work *work, nn_node *node);

/* Where `backward` must write all of its share of an input's gradient, which the graph then adds
 * to the others. Empty if the input needs none. */
segue_span segue_nn_write_gradient(segue_work *work, segue_value *input);

/* Gives an input of as many elements the node's own gradient as its share, without a copy. */
void segue_nn_pass_gradient(segue_work *work, nn_node *node, segue_value *input);

/* For a public call. While measuring, spans have no memory, and would all seem to overlap. */
static inline segue_tensor *nn_tensor(segue_work *work, segue_span span, segue_dtype dtype,
                                      segue_shape shape)
{
    return segue_work_tensor(work, segue_work_is_measured(work) ? (segue_span){0} : span, dtype,
                             shape);
}

/* The words of kernels/state.h. */
segue_span segue_nn_random_state(const nn_node *node);

/* Running, for kernels that know float16 or that can add. */

/* What a kernel can do with a nn_target. It gets the forms that are wanted of those that it can
 * write, and at least one; the graph converts and adds for it otherwise. */
enum { NN_FULL = 1, NN_HALF = 2, NN_ADDS = 4, NN_ANY_TARGET = 7 };

segue_span segue_nn_read_as(segue_work *work, segue_value *value, bool half);
segue_span segue_nn_read_gradient_as(segue_work *work, nn_node *node, bool half);

/* Its addend is empty. */
nn_target segue_nn_target(segue_work *work, nn_node *node, unsigned abilities);

/* With NN_ADDS, the addend is the sum of the earlier shares, if any, in memory apart from `full`.
 * Launch before asking about another input, which may be the same value. */
nn_target segue_nn_gradient_target(segue_work *work, segue_value *input, unsigned abilities);

#endif
