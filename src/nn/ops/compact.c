/* Taking sequences out of a packed batch, and ending the work on its padding. */
#include "launch.h"
#include "nn_move_sequences.kernel.h"
#include "src/nn/sequences.h"

enum { X, X_EXTENTS, EXTENTS };
enum { ROW_LANES = 32, MAX_LANE_QUADS = 1024 };

/* Some rows, and where the sequences lie among them. */
typedef struct source {
    segue_span rows;
    segue_value *extents;
} source;

static void move(segue_work *work, source from, nn_matrix to, segue_value *extents, nn_live live)
{
    uint64_t quads = nn_quads(to);
    uint32_t lanes =
        segue_nn_team_lanes(work, between(quads, divide_up(quads, MAX_LANE_QUADS), ROW_LANES));
    launch_nn_move_sequences(work, segue_nn_team_grid(work, to.rows, lanes, 3 * quads * to.rows),
                             &(nn_move_sequences_launch){
                                 NN_MATRIX(to),
                                 NN_LIVE(live),
                                 .extents = segue_nn_read(work, extents),
                                 .sequences = extents->rows,
                                 .x = from.rows,
                                 .x_extents = segue_nn_read(work, from.extents),
                                 .x_form = nn_form(from.rows, to.width, false),
                                 .lanes = lanes,
                             });
}

static void forward(segue_work *work, nn_node *node)
{
    source from = {segue_nn_read(work, node->inputs[X]), node->inputs[X_EXTENTS]};
    move(work, from, nn_result_matrix(work, node, NN_FULL | NN_HALF), node->inputs[EXTENTS],
         segue_nn_live(work, node));
}

static void backward(segue_work *work, nn_node *node)
{
    source from = {segue_nn_read_gradient(work, node), node->inputs[EXTENTS]};
    move(work, from, nn_gradient_matrix(work, node->inputs[X], NN_ANY_TARGET),
         node->inputs[X_EXTENTS], (nn_live){0});
}

segue_value *segue_nn_compact(segue_graph *graph, segue_value *x, segue_sequences *sequences,
                              const segue_compact_params *params)
{
    static const nn_operation moving = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    segue_compact_params given = params ? *params : (segue_compact_params){0};
    if (x->shape.rank != 2)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[N, width], a packed batch");
    if (!sequences || !sequences->lengths)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "sequences.lengths is required");
    if (!(given.expected_share >= 0 && given.expected_share <= 1))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "expected_share is %g; expected 0 to 1",
                             (double)given.expected_share);
    nn_extents before;
    if (!segue_nn_find_extents(graph, nn_rows_shape(x->shape), sequences, "sequences", &before) ||
        !segue_nn_check_optional(graph, given.leaving, "leaving", SEGUE_INT32,
                                 SEGUE_SHAPE(before.count)))
        return NULL;
    segue_value *after = given.leaving
                             ? segue_nn_empty_sequences(graph, sequences, before, given.leaving)
                             : before.value;
    return segue_nn_add_node(
        graph, &(nn_definition){
                   given.leaving ? &moving : &segue_nn_alias,
                   {x, before.value, after},
                   .shape = x->shape,
                   .liveness = {after, given.expected_share != 0 ? given.expected_share : 1}});
}
