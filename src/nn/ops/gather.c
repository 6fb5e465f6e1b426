/* Embedding and picking. To pick is to embed from a table of width 1, a part of it for each row. */
#include "axes.h"
#include "nn_gather.kernel.h"
#include "nn_scatter.kernel.h"
#include "rank.h"

/* As in kernels/lookup.inc. */
typedef struct lookup {
    uint32_t lists, count, range, width;
    const char *name, *const *problem; /* of the indices */
} lookup;

/* As many of the table's rows as one binding holds. */
typedef struct window {
    uint32_t first, rows;
    segue_span span;
} window;

/* Starts from the zero value. Even a table without rows has one window. */
static bool next_window(const segue_work *work, const lookup *sizes, segue_span table, window *at)
{
    const uint64_t row_bytes = sizeof(float) * sizes->width, rows = sizes->lists * sizes->range;
    const uint64_t first = at->first + at->rows;
    at->first = first;
    at->rows = most(least(rows - first, work->device->limits.binding_bytes / row_bytes), 1);
    at->span = segue_span_slice(table, first * row_bytes, at->rows * row_bytes);
    return first < most(rows, 1);
}

#define LOOKUP(sizes, window)                                                                      \
    .count = (sizes)->count, .range = (sizes)->range, .window_first = (window).first,              \
    .window_rows = (window).rows, .table = (window).span,                                          \
    .table_form = nn_form((window).span, (sizes)->width, false)

static void forward(segue_work *work, nn_node *node)
{
    const lookup *sizes = node->settings;
    segue_span table = segue_nn_read(work, node->inputs[0]);
    segue_span indices = segue_nn_read(work, node->inputs[1]);
    nn_matrix result = {
        {.full = segue_nn_write(work, node)}, sizes->lists * sizes->count, sizes->width};
    uint32_t site = segue_work_watch(work, sizes->name, node->inputs[1]->shape, sizes->problem, 1);
    for (window at = {0}; next_window(work, sizes, table, &at);)
        launch_nn_gather(work, segue_nn_quad_grid(result),
                         &(nn_gather_launch){LOOKUP(sizes, at), NN_MATRIX(result),
                                             .indices = indices, .site = site});
}

static void backward(segue_work *work, nn_node *node)
{
    const lookup *sizes = node->settings;
    segue_span indices = segue_nn_read(work, node->inputs[1]);
    segue_span values = segue_nn_read_gradient(work, node);
    nn_target to = segue_nn_gradient_target(work, node->inputs[0], NN_FULL | NN_ADDS);
    if (to.addend.bytes)
        segue_work_copy(work, to.full, to.addend);
    else
        segue_work_fill(work, to.full, 0);

    segue_span places = segue_work_scratch(work, sizeof(uint32_t) * sizes->lists * sizes->count,
                                           "the indices' order");
    segue_span sorted = segue_nn_rank(work, &(nn_ranking){RANK_INDICES, indices, sizes->lists,
                                                          sizes->count, sizes->count, places});
    for (uint32_t entries = sizes->count, stride = 1; entries > 0; stride *= SCATTER_BLOCK) {
        uint32_t next_entries = entries > SCATTER_BLOCK ? divide_up(entries, SCATTER_BLOCK) : 0;
        segue_span next = segue_work_scratch(
            work, sizeof(float) * sizes->lists * next_entries * sizes->width, "partial sums");
        segue_grid grid =
            segue_nn_item_grid((uint64_t)sizes->lists * entries * divide_up(sizes->width, 4), 4);
        for (window at = {0}; next_window(work, sizes, to.full, &at);)
            launch_nn_scatter(work, grid,
                              &(nn_scatter_launch){
                                  LOOKUP(sizes, at),
                                  .indices = sorted,
                                  .places = places,
                                  .values = values,
                                  .next_values = next,
                                  .lists = sizes->lists,
                                  .entries = entries,
                                  .stride = stride,
                                  .width = sizes->width,
                                  .values_form = nn_form(values, sizes->width, false),
                                  .next_form = nn_form(next, sizes->width, false),
                              });
        values = next;
        entries = next_entries;
    }
}

static const nn_operation GATHER = {forward, backward};

segue_value *segue_nn_embed(segue_graph *graph, segue_value *table, segue_value *ids)
{
    static const char *const problem[] = {"is past the last row of the table"};
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_check(graph, table, "table", segue_value_dtype(table)) ||
        !segue_nn_check(graph, ids, "ids", SEGUE_INT32))
        return NULL;
    if (table->shape.rank != 2)
        return segue_nn_refuse_shape(graph, "table", table->shape, "[rows, width]");
    segue_shape shape = ids->shape;
    if (!segue_nn_add_axis(graph, "ids", &shape, table->width))
        return NULL;
    lookup sizes = {1, nn_elements(ids), table->rows, table->width, "ids", problem};
    return segue_nn_add_node(
        graph, &(nn_definition){&GATHER, {table, ids}, table->dtype, shape, NN_SETTINGS(sizes)});
}

segue_value *segue_nn_pick(segue_graph *graph, segue_value *x, segue_value *columns)
{
    static const char *const problem[] = {"is past the last column of x"};
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_check_rows(graph, x, "x", segue_value_dtype(x)) ||
        !segue_nn_check_rows(graph, columns, "columns", SEGUE_INT32) ||
        !segue_nn_check_indices(graph, columns, "columns", nn_with_width(x->shape, columns->width)))
        return NULL;
    lookup sizes = {x->rows, columns->width, x->width, 1, "columns", problem};
    return segue_nn_add_node(
        graph,
        &(nn_definition){&GATHER, {x, columns}, x->dtype, columns->shape, NN_SETTINGS(sizes)});
}
