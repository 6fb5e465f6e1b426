/* Sinusoidal and rotary positions. */
#include "axes.h"
#include "constants.h"
#include "launch.h"
#include "nn_rotary.kernel.h"
#include "nn_rotary_octets.kernel.h"
#include "nn_sinusoids.kernel.h"
#include "src/nn/graph.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_PHASE_WIDTH = 1 << 20 };

/* A row of the table of kernels/phases.inc. */
typedef struct frequency {
    uint32_t whole;
    float fraction;
} frequency;

/* Tabulates base^(-2i / width) in double precision, as an input of the graph. */
static segue_value *add_frequencies(segue_graph *graph, int64_t width, float base)
{
    if (!(base == 0 || (base >= 1 && isfinite(base))))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "base is %g; expected 0, or 1 or more",
                             base);
    if (width > MAX_PHASE_WIDTH)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT, "the width is %" PRId64 "; the limit is %d",
                             width, MAX_PHASE_WIDTH);
    const int64_t count = (width + 1) / 2;
    segue_work work = segue_work_begin(graph->context);
    frequency *table = segue_work_host_scratch(&work, sizeof *table * count);
    for (int64_t i = 0; table && i < count; i++) {
        double radians = pow(base == 0 ? 10000 : base, -2 * (double)i / (double)width);
        double units = radians / (2 * M_PI) * 0x1p32;
        table[i] = (frequency){(uint32_t)units, (float)(units - floor(units))};
    }
    segue_value *value =
        table ? segue_nn_add_constant(graph, SEGUE_INT32, SEGUE_SHAPE(count, 2), table) : NULL;
    return segue_graph_adopt(graph, segue_work_end(&work)) ? value : NULL;
}

static void sinusoids_forward(segue_work *work, nn_node *node)
{
    segue_span positions = segue_nn_read(work, node->inputs[0]);
    segue_span frequencies = segue_nn_read(work, node->inputs[1]);
    nn_matrix result = nn_result_matrix(work, node, NN_ANY_TARGET);
    launch_nn_sinusoids(work, segue_nn_quad_grid(result),
                        &(nn_sinusoids_launch){NN_MATRIX(result), .positions = positions,
                                               .frequencies = frequencies});
}

segue_value *segue_nn_sinusoids(segue_graph *graph, segue_value *positions, int64_t width,
                                float base)
{
    static const nn_operation operation = {sinusoids_forward, NULL};
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_check(graph, positions, "positions", SEGUE_INT32))
        return NULL;
    if (width < 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "width is %" PRId64 "; expected 0 or more",
                             width);
    segue_shape shape = positions->shape;
    if (!segue_nn_add_axis(graph, "positions", &shape, width) ||
        !segue_nn_check_size(graph, shape, "the result"))
        return NULL;
    segue_value *frequencies = add_frequencies(graph, width, base);
    return segue_nn_add_node(
        graph,
        &(nn_definition){&operation, {positions, frequencies}, SEGUE_FLOAT32, .shape = shape});
}

static void turn(segue_work *work, nn_node *node, segue_span x, float direction, nn_matrix result)
{
    const segue_rotary_params *settings = node->settings;
    const bool half = segue_nn_is_mixed(node->graph);
    segue_span positions = segue_nn_read(work, node->inputs[1]);
    segue_span frequencies = segue_nn_read(work, node->inputs[2]);
    const nn_live live = segue_nn_live(work, node);
    if (half && nn_is_only_half(result) && settings->head_width % 16 == 0 &&
        node->width % settings->head_width == 0) {
        launch_nn_rotary_octets(work, segue_nn_item_grid(nn_elements(node) / 16, 4),
                                &(nn_rotary_octets_launch){
                                    NN_LIVE(live),
                                    .x = x,
                                    .positions = positions,
                                    .frequencies = frequencies,
                                    .result = result.to.half,
                                    .rows = node->rows,
                                    .row_items = node->width / 16,
                                    .head_items = settings->head_width / 16,
                                    .turned_items = settings->columns / 16,
                                    .direction = direction,
                                });
        return;
    }
    launch_nn_rotary(work, segue_nn_quad_grid(result),
                     &(nn_rotary_launch){
                         NN_MATRIX(result),
                         .positions = positions,
                         .frequencies = frequencies,
                         .x = x,
                         .x_form = nn_form(x, node->width, half),
                         .pairs = settings->head_width / 2,
                         .columns = settings->columns,
                         .direction = direction,
                         .whole_quads = settings->head_width % 8 == 0,
                     });
}

static void rotary_forward(segue_work *work, nn_node *node)
{
    segue_span x = segue_nn_read_as(work, node->inputs[0], segue_nn_is_mixed(node->graph));
    turn(work, node, x, 1, nn_result_matrix(work, node, NN_ANY_TARGET));
}

static void rotary_backward(segue_work *work, nn_node *node)
{
    segue_span gradient = segue_nn_read_gradient_as(work, node, segue_nn_is_mixed(node->graph));
    turn(work, node, gradient, -1, nn_gradient_matrix(work, node->inputs[0], NN_ANY_TARGET));
}

segue_value *segue_nn_rotary(segue_graph *graph, segue_value *x, segue_value *positions,
                             const segue_rotary_params *params)
{
    static const nn_operation operation = {rotary_forward, rotary_backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check_rows(graph, x, "x", SEGUE_FLOAT32) ||
        !segue_nn_check_indices(graph, positions, "positions", nn_rows_shape(x->shape)))
        return NULL;
    segue_rotary_params settings = params ? *params : (segue_rotary_params){0};
    settings.head_width = settings.head_width ? settings.head_width : x->width;
    settings.columns = settings.columns ? settings.columns : x->width;
    if (settings.head_width <= 0 || settings.head_width % 2)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "head_width is %" PRId64 "; expected a positive even number",
                             settings.head_width);
    if (settings.columns < 0 || settings.columns > x->width ||
        settings.columns % settings.head_width)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "columns is %" PRId64 "; expected whole heads of %" PRId64
                             " within the width of x, %u",
                             settings.columns, settings.head_width, x->width);
    segue_value *frequencies = add_frequencies(graph, settings.head_width, settings.base);
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x, positions, frequencies},
                                                     SEGUE_FLOAT32,
                                                     x->shape,
                                                     .liveness = x->liveness,
                                                     NN_SETTINGS(settings)});
}
