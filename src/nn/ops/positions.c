/* Where rows and sequences lie in a batch. */
#include "launch.h"
#include "nn_positions.kernel.h"
#include "src/nn/sequences.h"

static void forward(segue_work *work, nn_node *node)
{
    segue_value *extents = node->inputs[0];
    segue_span given = segue_nn_read(work, extents);
    launch_nn_positions(work, segue_nn_item_grid(nn_elements(node), 4),
                        &(nn_positions_launch){
                            .extents = given,
                            .positions = segue_nn_write(work, node),
                            .pitch = *(const uint32_t *)node->settings,
                            .rows = nn_elements(node),
                            .sequences = extents ? extents->rows : 0,
                            .even_length = extents ? 0 : node->width,
                        });
}

static const nn_operation OPERATION = {forward, NULL};

static segue_value *locate(segue_graph *graph, segue_shape rows, nn_extents extents, uint32_t pitch)
{
    return segue_nn_share_node(
        graph,
        &(nn_definition){&OPERATION, {extents.value}, SEGUE_INT32, rows, NN_SETTINGS(pitch)});
}

segue_value *segue_nn_positions(segue_graph *graph, segue_shape rows,
                                const segue_sequences *sequences)
{
    nn_extents extents;
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_find_extents(graph, rows, sequences, "sequences", &extents))
        return NULL;
    return locate(graph, rows, extents, 0);
}

segue_value *segue_nn_padded_rows(segue_graph *graph, segue_shape rows,
                                  const segue_sequences *sequences)
{
    nn_extents extents;
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_find_extents(graph, rows, sequences, "sequences", &extents))
        return NULL;
    if (!sequences || sequences->max_length == 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "sequences.max_length is required");
    if (!segue_nn_check_size(graph, SEGUE_SHAPE(extents.count, sequences->max_length),
                             "the padded batch"))
        return NULL;
    return locate(graph, rows, extents, (uint32_t)sequences->max_length);
}

segue_value *segue_nn_first_rows(segue_graph *graph, segue_shape rows,
                                 const segue_sequences *sequences)
{
    nn_extents extents;
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_find_extents(graph, rows, sequences, "sequences", &extents))
        return NULL;
    if (!extents.value)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "sequences.lengths is required");
    return segue_nn_reshape(graph, segue_nn_slice(graph, extents.value, -1, 0, 1),
                            SEGUE_SHAPE(extents.count));
}
