/* The PAL scan's node. A head remembers nothing but its input, so a prefix is chained in front of
 * the signal and the two are scanned, and differentiated, as one. */
#include "nn_pal_chain.kernel.h"
#include "src/nn/graph.h"
#include "src/nn/ops/launch.h"
#include "src/nn/sequences.h"
#include "src/pal/state.h"

#include <inttypes.h>
#include <segue/pal_layers.h>

/* A part of the chain is three inputs, from PREFIX or SIGNAL on. */
enum { SAMPLES, LENGTHS, EXTENTS, PART_INPUTS };
enum { PREFIX = 0, SIGNAL = PART_INPUTS, EDGES = 2 * PART_INPUTS, MEASURE };

typedef struct scan {
    segue_pal_mode mode;
    segue_pal_state *state;
    uint32_t sequences;
    int64_t max_length; /* of the chain */
} scan;

static segue_tensor *read_tensor(segue_work *work, segue_value *value)
{
    return value ? nn_tensor(work, segue_nn_read(work, value), value->dtype, value->shape) : NULL;
}

/* Packed rows without lengths are one sequence, which pal.h takes as a batch of one. */
static segue_tensor *part_tensor(segue_work *work, const nn_node *node, int part, segue_span span)
{
    const segue_value *samples = node->inputs[part];
    bool is_one = samples->shape.rank == 2 && !node->inputs[part + LENGTHS];
    return nn_tensor(work, span, SEGUE_FLOAT32,
                     is_one ? SEGUE_SHAPE(1, samples->rows, samples->width) : samples->shape);
}

static segue_tensor *read_part(segue_work *work, const nn_node *node, int part)
{
    return part_tensor(work, node, part, segue_nn_read(work, node->inputs[part]));
}

static segue_shape chain_shape(const segue_value *prefix, const segue_value *signal)
{
    segue_shape shape = signal->shape;
    shape.size[shape.rank - 2] += prefix->shape.size[shape.rank - 2];
    return shape;
}

typedef struct chain {
    segue_span span;
    segue_tensor *tensor;
} chain;

static chain new_chain(segue_work *work, const nn_node *node)
{
    segue_shape shape = chain_shape(node->inputs[PREFIX], node);
    segue_span span = segue_work_scratch(
        work, sizeof(float) * (uint64_t)segue_shape_elements(shape), "a signal after its prefix");
    return (chain){span, nn_tensor(work, span, SEGUE_FLOAT32, shape)};
}

static uint32_t even_length(const nn_node *node, int part)
{
    const segue_shape *shape = &node->inputs[part]->shape;
    return node->inputs[part + EXTENTS] ? 0 : (uint32_t)shape->size[shape->rank - 2];
}

/* `launch` has what is copied, where to and which way. */
static void copy_part(segue_work *work, const nn_node *node, int part, nn_pal_chain_launch launch)
{
    int other = part == SIGNAL ? PREFIX : SIGNAL;
    launch.extents = segue_nn_read(work, node->inputs[part + EXTENTS]);
    launch.other_extents = segue_nn_read(work, node->inputs[other + EXTENTS]);
    launch.sequences = ((const scan *)node->settings)->sequences;
    launch.even_length = even_length(node, part);
    launch.other_even_length = even_length(node, other);
    launch.rows = node->inputs[part]->rows;
    launch.width = node->width;
    launch.is_second = part == SIGNAL;
    launch.writes_lengths = launch.lengths.bytes != 0;
    launch_nn_pal_chain(
        work, segue_nn_item_grid(most(nn_elements(node->inputs[part]), launch.sequences), 2),
        &launch);
}

static segue_pal read_heads(segue_work *work, const nn_node *node)
{
    const scan *settings = node->settings;
    segue_value *const *inputs = node->inputs;
    segue_pal pal = {.mode = settings->mode, .max_length = settings->max_length};
    pal.edges = read_tensor(work, inputs[EDGES]);
    pal.measure = read_tensor(work, inputs[MEASURE]);
    if (!inputs[PREFIX]) {
        pal.signal = read_part(work, node, SIGNAL);
        pal.lengths = read_tensor(work, inputs[SIGNAL + LENGTHS]);
        return pal;
    }
    chain signal = new_chain(work, node);
    segue_span lengths = segue_work_scratch(work, sizeof(int32_t) * settings->sequences, "lengths");
    for (int part = PREFIX; part <= SIGNAL; part += PART_INPUTS)
        copy_part(work, node, part,
                  (nn_pal_chain_launch){.source = segue_nn_read(work, inputs[part]),
                                        .result = signal.span,
                                        .lengths = part == SIGNAL ? lengths : (segue_span){0},
                                        .goes_in = true});
    pal.signal = signal.tensor;
    pal.lengths = nn_tensor(work, lengths, SEGUE_INT32, SEGUE_SHAPE(settings->sequences));
    return pal;
}

static void forward(segue_work *work, nn_node *node)
{
    segue_pal pal = read_heads(work, node);
    segue_span result = segue_nn_write(work, node);
    chain output = node->inputs[PREFIX] ? new_chain(work, node)
                                        : (chain){result, part_tensor(work, node, SIGNAL, result)};
    if (work->status == SEGUE_OK)
        work->status = segue_pal_apply(work->context, &pal, output.tensor);
    if (node->inputs[PREFIX])
        copy_part(work, node, SIGNAL,
                  (nn_pal_chain_launch){.source = output.span, .result = result});
}

static segue_tensor *gradient_tensor(segue_work *work, segue_value *input)
{
    return nn_needs_gradient(input)
               ? nn_tensor(work, segue_nn_write_gradient(work, input), SEGUE_FLOAT32, input->shape)
               : NULL;
}

static void differentiate(segue_work *work, const nn_node *node, const segue_tensor *pull,
                          segue_tensor *signal_gradient)
{
    segue_pal pal = read_heads(work, node);
    segue_pal_gradients gradients = {.signal = signal_gradient};
    gradients.edges = gradient_tensor(work, node->inputs[EDGES]);
    gradients.measure = gradient_tensor(work, node->inputs[MEASURE]);
    if (work->status == SEGUE_OK)
        work->status = segue_pal_backward(work->context, &pal, pull, &gradients);
}

static void differentiate_chain(segue_work *work, nn_node *node)
{
    segue_value *const *inputs = node->inputs;
    chain pull = new_chain(work, node), gradient = {0};
    if (nn_needs_gradient(inputs[PREFIX]) || nn_needs_gradient(inputs[SIGNAL]))
        gradient = new_chain(work, node);
    segue_work_fill(work, pull.span, 0);
    copy_part(work, node, SIGNAL,
              (nn_pal_chain_launch){.source = segue_nn_read_gradient(work, node),
                                    .result = pull.span,
                                    .goes_in = true});
    differentiate(work, node, pull.tensor, gradient.tensor);
    for (int part = PREFIX; part <= SIGNAL; part += PART_INPUTS)
        if (nn_needs_gradient(inputs[part]))
            copy_part(work, node, part,
                      (nn_pal_chain_launch){.source = gradient.span,
                                            .result = segue_nn_write_gradient(work, inputs[part])});
}

static void backward(segue_work *work, nn_node *node)
{
    if (node->inputs[PREFIX]) {
        differentiate_chain(work, node);
        return;
    }
    segue_value *signal = node->inputs[SIGNAL];
    segue_tensor *pull = part_tensor(work, node, SIGNAL, segue_nn_read_gradient(work, node));
    differentiate(work, node, pull,
                  nn_needs_gradient(signal)
                      ? part_tensor(work, node, SIGNAL, segue_nn_write_gradient(work, signal))
                      : NULL);
}

static void push_part(segue_work *work, const nn_node *node, int part, segue_tensor *output)
{
    const segue_tensor *samples = read_part(work, node, part);
    const segue_tensor *lengths = read_tensor(work, node->inputs[part + LENGTHS]);
    if (work->status == SEGUE_OK)
        work->status =
            segue_pal_state_push(((const scan *)node->settings)->state, samples, lengths, output);
}

static void push(segue_work *work, nn_node *node)
{
    if (node->inputs[PREFIX])
        push_part(work, node, PREFIX, NULL);
    push_part(work, node, SIGNAL, part_tensor(work, node, SIGNAL, segue_nn_write(work, node)));
}

static void spoil(const nn_node *node)
{
    segue_pal_state_spoil(((const scan *)node->settings)->state);
}

static void refuse_gradient(segue_work *work, nn_node *node)
{
    (void)node;
    segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                    "segue_nn_pal: no gradient can pass through a state or a memory");
}

static const nn_operation SCAN = {forward, backward}, PUSH = {push, refuse_gradient};

static bool find_part(segue_graph *graph, const segue_value *samples, const char *name,
                      const segue_sequences *sequences, const char *sequences_name,
                      nn_extents *extents)
{
    if (!segue_nn_check(graph, samples, name, SEGUE_FLOAT32))
        return false;
    if (samples->shape.rank != 2 && samples->shape.rank != 3)
        return segue_nn_refuse_shape(graph, name, samples->shape, "[B, T, H] or [N, H]");
    return segue_nn_find_extents(graph, nn_rows_shape(samples->shape), sequences, sequences_name,
                                 extents);
}

static bool check_prefix(segue_graph *graph, const segue_value *signal, uint32_t sequences,
                         const segue_nn_pal_params *params, nn_extents *extents)
{
    const segue_value *prefix = params->prefix;
    if (!prefix)
        return !params->prefix_sequences.lengths ||
               segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "prefix_sequences has lengths, but there is no prefix");
    if (!find_part(graph, prefix, "prefix", &params->prefix_sequences, "prefix_sequences", extents))
        return false;
    if (prefix->shape.rank != signal->shape.rank || prefix->width != signal->width ||
        extents->count != sequences)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "prefix has %u sequences in shape %s; expected %u, with the rank and "
                             "the width of the signal, %s",
                             extents->count, segue_shape_format(prefix->shape).text, sequences,
                             segue_shape_format(signal->shape).text);
    if (params->state && nn_is_empty(signal) && !nn_is_empty(prefix))
        return segue_nn_refuse_shape(graph, "signal", signal->shape,
                                     "a row at least, for the prefix to be pushed");
    return segue_nn_check_size(graph, chain_shape(prefix, signal), "the prefix and the signal");
}

/* Limits on the sizes are left to the call itself. */
static bool check_heads(segue_graph *graph, int64_t heads, const segue_nn_pal_params *params)
{
    if (!segue_nn_check(graph, params->edges, "edges", SEGUE_FLOAT32) ||
        !segue_nn_check(graph, params->measure, "measure", SEGUE_FLOAT32))
        return false;
    int64_t levels = segue_value_shape(params->measure).size[1];
    return segue_nn_check_optional(graph, params->measure, "measure", SEGUE_FLOAT32,
                                   SEGUE_SHAPE(heads, levels, levels)) &&
           segue_nn_check_optional(graph, params->edges, "edges", SEGUE_FLOAT32,
                                   SEGUE_SHAPE(heads, levels + 1));
}

static bool check_state(segue_graph *graph, uint32_t sequences, uint32_t heads,
                        const segue_nn_pal_params *params)
{
    segue_pal_state_info info = segue_pal_state_describe(params->state);
    if (params->edges || params->measure)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "edges or measure is given, but the state has its own");
    if (info.sequences != sequences || info.heads != heads)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "the signal has %u sequences of %u heads; the state has %" PRId64
                             " of %" PRId64,
                             sequences, heads, info.sequences, info.heads);
    for (size_t index = 0; index < graph->node_count; index++)
        if (graph->nodes[index]->operation == &PUSH &&
            ((const scan *)graph->nodes[index]->settings)->state == params->state)
            return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                                 "the graph pushes to this state already; layers of one name "
                                 "need a memory each");
    return true;
}

segue_value *segue_nn_pal(segue_graph *graph, segue_value *signal,
                          const segue_nn_pal_params *params)
{
    segue_nn_pal_params given = params ? *params : (segue_nn_pal_params){0};
    nn_extents extents = {0}, before = {0};
    if (!segue_nn_begin(graph, __func__) ||
        !find_part(graph, signal, "signal", &given.sequences, "sequences", &extents) ||
        !check_prefix(graph, signal, extents.count, &given, &before) ||
        !(given.state ? check_state(graph, extents.count, signal->width, &given)
                      : check_heads(graph, signal->width, &given)))
        return NULL;
    scan settings = {given.mode, given.state, extents.count,
                     (int64_t)extents.max_length + before.max_length};
    nn_definition definition = {
        given.state ? &PUSH : &SCAN,
        {[SIGNAL] = signal, given.sequences.lengths, [EDGES] = given.edges, given.measure},
        .shape = signal->shape,
        NN_SETTINGS(settings),
        .spoil = given.state ? spoil : NULL,
    };
    if (given.prefix && !nn_is_empty(given.prefix)) {
        definition.inputs[PREFIX] = given.prefix;
        definition.inputs[PREFIX + LENGTHS] = given.prefix_sequences.lengths;
        definition.inputs[PREFIX + EXTENTS] = before.value;
        definition.inputs[SIGNAL + EXTENTS] = extents.value;
    }
    return segue_nn_add_node(graph, &definition);
}
