/* Gumbel noise, and sampling by it. */
#include "axes.h"
#include "launch.h"
#include "nn_gumbel.kernel.h"
#include "nn_sample.kernel.h"

#include <inttypes.h>

enum { LANE_ENTRIES = 8, NUCLEUS_PASSES = 32 };

static void gumbel_forward(segue_work *work, nn_node *node)
{
    segue_span keys = segue_nn_read(work, node->inputs[0]);
    nn_matrix result = nn_result_matrix(work, node, NN_FULL);
    launch_nn_gumbel(work, segue_nn_quad_grid(result),
                     &(nn_gumbel_launch){NN_MATRIX(result), .keys = keys});
}

segue_value *segue_nn_gumbel(segue_graph *graph, segue_value *keys, int64_t width)
{
    static const nn_operation operation = {gumbel_forward, NULL};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check_rows(graph, keys, "keys", SEGUE_INT32))
        return NULL;
    if (keys->width != 2)
        return segue_nn_refuse_shape(graph, "keys", keys->shape, "[..., 2]");
    if (width < 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "width is %" PRId64 "; expected 0 or more",
                             width);
    return segue_nn_add_node(
        graph, &(nn_definition){
                   &operation, {keys}, SEGUE_FLOAT32, .shape = nn_with_width(keys->shape, width)});
}

static void sample_forward(segue_work *work, nn_node *node)
{
    static const char *const problem[] = {"is NaN or +inf"};
    const segue_sample_params *settings = node->settings;
    segue_value *logits = node->inputs[0];
    segue_span given = segue_nn_read(work, logits), keys = segue_nn_read(work, node->inputs[1]);
    const uint32_t lanes = segue_nn_team_lanes(work, divide_up(logits->width, LANE_ENTRIES));
    const uint64_t passes = settings->top_p < 1 ? NUCLEUS_PASSES : 1;
    launch_nn_sample(work,
                     segue_nn_team_grid(work, logits->rows, lanes, passes * nn_elements(logits)),
                     &(nn_sample_launch){
                         .logits = given,
                         .keys = keys,
                         .choices = segue_nn_write(work, node),
                         .lanes = lanes,
                         .rows = logits->rows,
                         .width = logits->width,
                         .logits_form = nn_form(given, logits->width, false),
                         .coldness = 1 / settings->temperature,
                         .top_p = settings->top_p,
                         .greedy = settings->greedy,
                         .site = segue_work_watch(work, "logits", logits->shape, problem, 1),
                     });
}

segue_value *segue_nn_sample(segue_graph *graph, segue_value *logits, segue_value *keys,
                             const segue_sample_params *params)
{
    static const nn_operation operation = {sample_forward, NULL};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check_team_rows(graph, logits, "logits") ||
        !segue_nn_check_indices(graph, keys, "keys", nn_with_width(logits->shape, 2)))
        return NULL;
    segue_sample_params settings = params ? *params : (segue_sample_params){0};
    if (!(settings.temperature == 0 ||
          (settings.temperature >= 1e-30F && settings.temperature <= 1e30F)))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "temperature is %g; expected 0, or 1e-30 to 1e+30",
                             (double)settings.temperature);
    if (!(settings.top_p >= 0 && settings.top_p <= 1))
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "top_p is %g; expected 0 to 1",
                             (double)settings.top_p);
    settings.temperature = settings.temperature == 0 || settings.greedy ? 1 : settings.temperature;
    settings.top_p = settings.top_p == 0 ? 1 : settings.top_p;
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {logits, keys},
                                                     SEGUE_INT32,
                                                     nn_rows_shape(logits->shape),
                                                     NN_SETTINGS(settings)});
}
