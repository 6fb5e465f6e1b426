/* Attention's node; ../attend.c has its kernels. */
#include "src/nn/attend.h"
#include "src/nn/sequences.h"

#include <inttypes.h>
#include <math.h>

enum { X, EXTENTS, MEMORY, MEMORY_EXTENTS };
enum { LOG_TOTALS };

static nn_attention_side read_side(segue_work *work, nn_attention_side side, segue_value *matrix,
                                   segue_value *extents, bool half)
{
    side.matrix = segue_nn_read_as(work, matrix, half);
    side.extents = segue_nn_read(work, extents);
    return side;
}

static nn_attention read_inputs(segue_work *work, nn_node *node)
{
    nn_attention attention = *(const nn_attention *)node->settings;
    segue_value *const *inputs = node->inputs;
    attention.queries =
        read_side(work, attention.queries, inputs[X], inputs[EXTENTS], attention.half);
    attention.keys = inputs[MEMORY] ? read_side(work, attention.keys, inputs[MEMORY],
                                                inputs[MEMORY_EXTENTS], attention.half)
                                    : attention.queries;
    return attention;
}

static void forward(segue_work *work, nn_node *node)
{
    nn_attention attention = read_inputs(work, node);
    nn_target to = segue_nn_target(work, node, attention.half ? NN_HALF : NN_FULL);
    attention.result = attention.half ? to.half : to.full;
    attention.log_totals =
        segue_nn_save(work, node, LOG_TOTALS, sizeof(float) * attention.heads * node->rows);
    attention.skips_padding = segue_nn_live(work, node).last_extent.bytes != 0;
    segue_nn_run_attention(work, &attention);
}

/* The kernels write both sides, needed or not. */
static segue_span gradient_of(segue_work *work, segue_value *side, bool half)
{
    if (!nn_needs_gradient(side))
        return segue_work_scratch(work, side->rows * nn_row_bytes(side->width, half),
                                  "an unused gradient");
    nn_target to = segue_nn_gradient_target(work, side, half ? NN_HALF : NN_FULL);
    return half ? to.half : to.full;
}

static void backward(segue_work *work, nn_node *node)
{
    nn_attention attention = read_inputs(work, node);
    bool half = attention.half;
    attention.result = segue_nn_read_as(work, node, half);
    attention.log_totals = segue_nn_load(work, node, LOG_TOTALS);
    segue_span gradient = segue_nn_read_gradient_as(work, node, half);
    segue_span queries = gradient_of(work, node->inputs[X], half);
    segue_span keys =
        node->inputs[MEMORY] ? gradient_of(work, node->inputs[MEMORY], half) : queries;
    segue_nn_run_attention_backward(work, &attention, gradient, queries, keys);
}

static void write_zeros(segue_work *work, nn_node *node)
{
    segue_work_fill(work, segue_nn_write(work, node), 0);
}

/* `parts` matrices of equal width, side by side. */
static bool find_side(segue_graph *graph, const segue_value *matrix, const char *name,
                      uint32_t parts, const segue_sequences *sequences, const char *sequences_name,
                      nn_extents *extents)
{
    static const char *const expected[] = {"[B, T, W] or [N, W]", "[B, T, 2W] or [N, 2W]",
                                           "[B, T, 3W] or [N, 3W]"};
    if (!segue_nn_check(graph, matrix, name, SEGUE_FLOAT32))
        return false;
    if ((matrix->shape.rank != 2 && matrix->shape.rank != 3) || matrix->width % parts)
        return segue_nn_refuse_shape(graph, name, matrix->shape, expected[parts - 1]);
    return segue_nn_find_extents(graph, nn_rows_shape(matrix->shape), sequences, sequences_name,
                                 extents);
}

static bool check_params(segue_graph *graph, const segue_attention_params *given, uint32_t width)
{
    if (given->heads < 1 || given->heads > INT32_MAX || width % given->heads)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "heads is %" PRId64 "; expected a divisor of the width, %u",
                             given->heads, width);
    if (width / given->heads > SEGUE_NN_MAX_HEAD_WIDTH)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT,
                             "a head's width is %" PRId64 "; the limit is %d", width / given->heads,
                             SEGUE_NN_MAX_HEAD_WIDTH);
    if (given->scale != 0 && !(given->scale >= 1e-6F && given->scale <= 1e6F))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "scale is %g; expected 0, or 1e-6 to 1e6",
                             (double)given->scale);
    if (given->window < 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "window is %" PRId64 "; expected at least 0", given->window);
    if (!given->memory && given->memory_sequences.lengths)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "memory_sequences has lengths, but there is no memory");
    return true;
}

segue_value *segue_nn_attention(segue_graph *graph, segue_value *x,
                                const segue_attention_params *params)
{
    static const nn_operation operation = {forward, backward}, without_keys = {write_zeros, NULL};
    segue_attention_params given = params ? *params : (segue_attention_params){0};
    given.heads = given.heads ? given.heads : 1;
    uint32_t parts = given.memory ? 1 : 3;
    nn_extents queries = {0};
    if (!segue_nn_begin(graph, __func__) ||
        !find_side(graph, x, "x", parts, &given.sequences, "sequences", &queries) ||
        !check_params(graph, &given, x->width / parts))
        return NULL;
    uint32_t width = x->width / parts, head_width = width / (uint32_t)given.heads;
    const segue_value *source = given.memory ? given.memory : x;
    nn_extents keys = queries;
    if (given.memory &&
        !find_side(graph, source, "memory", 2, &given.memory_sequences, "memory_sequences", &keys))
        return NULL;
    if (given.memory && (source->width != 2 * width || keys.count != queries.count))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "memory has %u sequences of width %u; expected %u of width %u",
                             keys.count, source->width, queries.count, 2 * width);
    nn_attention attention = {
        .queries = {.rows = x->rows, .width = x->width, .max_length = queries.max_length},
        .keys = {.rows = source->rows, .width = source->width, .max_length = keys.max_length},
        .sequences = queries.count,
        .heads = (uint32_t)given.heads,
        .head_width = head_width,
        .scale = given.scale != 0 ? given.scale : 1 / sqrtf(fmaxf((float)head_width, 1)),
        .causal = given.causal,
        /* A window that hides nothing is none. */
        .window = given.window < queries.max_length || given.window < keys.max_length
                      ? (uint32_t)given.window
                      : 0,
        .half = segue_nn_is_mixed(graph) &&
                segue_nn_attends_in_half(segue_nn_device(graph), head_width),
    };
    return segue_nn_add_node(
        graph,
        &(nn_definition){
            source->rows && queries.count ? &operation : &without_keys,
            {x, queries.value, given.memory, keys.value},
            .shape = nn_with_width(x->shape, width),
            NN_SETTINGS(attention),
            .liveness = x->liveness.extents == queries.value ? x->liveness : (nn_liveness){0},
        });
}
