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
                            .owners = *(const bool *)node->settings,
                            .rows = nn_elements(node),
                            .sequences = extents ? extents->rows : 0,
                            .even_length = extents ? 0 : node->width,
                        });
}

static segue_value *locate(segue_graph *graph, const char *call, segue_shape rows,
                           const segue_sequences *sequences, bool owners)
{
    static const nn_operation operation = {forward, NULL};
    nn_extents extents;
    if (!segue_nn_begin(graph, call) ||
        !segue_nn_find_extents(graph, rows, sequences, "sequences", &extents))
        return NULL;
    return segue_nn_add_node(
        graph,
        &(nn_definition){&operation, {extents.value}, SEGUE_INT32, rows, NN_SETTINGS(owners)});
}

segue_value *segue_nn_positions(segue_graph *graph, segue_shape rows,
                                const segue_sequences *sequences)
{
    return locate(graph, __func__, rows, sequences, false);
}

segue_value *segue_nn_owners(segue_graph *graph, segue_shape rows, const segue_sequences *sequences)
{
    return locate(graph, __func__, rows, sequences, true);
}
