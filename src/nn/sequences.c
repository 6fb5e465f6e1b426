#include "src/nn/sequences.h"

#include "nn_extents.kernel.h"
#include "src/core/sizes.h"
#include "src/nn/graph.h"
#include "src/nn/grids.h"

#include <inttypes.h>
#include <stdio.h>

/* The source is the lengths, or the extents from which sequences leave. */
enum { SOURCE, LEAVING };

typedef struct batch {
    uint32_t lengths; /* that value's index */
    uint32_t rows, max_length, is_packed;
} batch;

static void forward(segue_work *work, nn_node *node)
{
    static const char *const problems[] = {"is negative",
                                           "is more than max_length or the rows allow",
                                           "takes the sum of the lengths past the rows"};
    const batch *given = node->settings;
    segue_value *leaving = node->inputs[LEAVING];
    segue_span source = segue_nn_read(work, node->inputs[SOURCE]);
    launch_nn_extents(
        work, segue_nn_lone_grid(work, UINT64_C(2) * node->rows),
        &(nn_extents_launch){
            .lengths = segue_span_slice(source, leaving ? sizeof(int32_t) : 0, source.bytes),
            .leaving = segue_nn_read(work, leaving),
            .extents = segue_nn_write(work, node),
            .count = node->rows,
            .rows = given->rows,
            .max_length = given->max_length,
            .is_packed = given->is_packed,
            .lengths_pitch = leaving ? 2 : 1,
            .has_leaving = leaving != NULL,
            .site = segue_work_watch(work, "lengths", SEGUE_SHAPE(node->rows), problems,
                                     COUNT_OF(problems)),
        });
}

static const nn_operation operation = {forward, NULL};

static segue_value *find_node(segue_graph *graph, segue_value *lengths, batch wanted)
{
    for (size_t index = lengths->index; index < graph->node_count; index++) {
        nn_node *node = graph->nodes[index];
        if (node->operation == &operation && memcmp(node->settings, &wanted, sizeof wanted) == 0)
            return node;
    }
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {lengths},
                                                     SEGUE_INT32,
                                                     SEGUE_SHAPE(lengths->width, 2),
                                                     NN_SETTINGS(wanted)});
}

static bool check_lengths(segue_graph *graph, const segue_value *lengths, segue_shape rows,
                          const char *name)
{
    char field[64];
    snprintf(field, sizeof field, "%s.lengths", name);
    int64_t count = rows.rank == 2 ? rows.size[0] : lengths->width;
    if (count > NN_MAX_SEQUENCES)
        segue_nn_fail(graph, SEGUE_PAST_LIMIT, "%s has %" PRId64 " sequences; the limit is %d",
                      name, count, NN_MAX_SEQUENCES);
    return segue_nn_check_optional(graph, lengths, field, SEGUE_INT32, SEGUE_SHAPE(count));
}

bool segue_nn_find_extents(segue_graph *graph, segue_shape rows, const segue_sequences *sequences,
                           const char *name, nn_extents *extents)
{
    *extents = (nn_extents){0};
    segue_sequences given = sequences ? *sequences : (segue_sequences){0};
    if (rows.rank != 1 && rows.rank != 2)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                      "the rows of %s have shape %s; expected [B, T] or [N]", name,
                      segue_shape_format(rows).text);
    if (!segue_nn_check_size(graph, rows, "the rows") ||
        (given.lengths && !check_lengths(graph, given.lengths, rows, name)))
        return false;
    int64_t room = rows.size[rows.rank - 1];
    if (given.max_length < 0 || (!given.lengths && given.max_length && given.max_length < room))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "%s.max_length is %" PRId64 "; expected 0, or at least %" PRId64, name,
                             given.max_length, given.lengths ? 1 : room);
    extents->count = rows.rank == 2  ? (uint32_t)rows.size[0]
                     : given.lengths ? given.lengths->width
                                     : 1;
    extents->max_length =
        (uint32_t)(given.max_length && given.max_length < room ? given.max_length : room);
    if (given.lengths)
        extents->value =
            find_node(graph, given.lengths,
                      (batch){given.lengths->index, (uint32_t)segue_shape_elements(rows),
                              extents->max_length, rows.rank == 1});
    return graph->status == SEGUE_OK;
}

segue_value *segue_nn_empty_sequences(segue_graph *graph, segue_sequences *sequences,
                                      nn_extents extents, segue_value *leaving)
{
    /* Operations find the new extents, so these lengths are computed only for other readers. */
    segue_value *lengths =
        segue_nn_where(graph, leaving, segue_nn_integer(graph, 0), sequences->lengths);
    if (!lengths)
        return NULL;
    sequences->lengths = lengths;
    batch settings = *(const batch *)extents.value->settings;
    settings.lengths = lengths->index;
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {extents.value, leaving},
                                                     SEGUE_INT32,
                                                     extents.value->shape,
                                                     NN_SETTINGS(settings)});
}
