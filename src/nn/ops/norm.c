/* LayerNorm and RMSNorm. */
#include "nn_norm.kernel.h"
#include "nn_norm_backward.kernel.h"
#include "src/core/sizes.h"
#include "src/nn/grids.h"
#include "src/nn/ops/column_sums.h"
#include "src/nn/ops/launch.h"

#include <math.h>

enum { X, SCALE, SHIFT };
enum { MOMENTS };
enum { FORWARD_KEPT = 6, BACKWARD_KEPT = 3, MIN_LANES = 32, GROUPS_PER_UNIT = 3 };

typedef struct norm {
    float epsilon;
    bool rms;
} norm;

typedef struct teams {
    uint32_t threads, lanes, kept;
    uint64_t groups; /* if each team took one row */
} teams;

static teams form_teams(const segue_work *work, const nn_node *node, uint32_t max_kept)
{
    teams team = {.threads = segue_nn_group_threads(work)};
    uint64_t quads = HALF_PITCH(node->width) / 4;
    uint64_t lanes = most(divide_up(quads, max_kept), least(quads, MIN_LANES));
    team.lanes = segue_nn_team_lanes(work, lanes);
    team.kept = team.threads == 1 ? 0 : (uint32_t)least(divide_up(quads, team.lanes), max_kept);
    team.groups = divide_up((uint64_t)node->rows * team.lanes, team.threads);
    return team;
}

static uint32_t common_form(const nn_node *node, segue_span a, segue_span b, segue_span c,
                            segue_span d, segue_span e)
{
    return nn_form((segue_span){.offset = a.offset | b.offset | c.offset | d.offset | e.offset},
                   node->width, false);
}

#define SHARED_FIELDS(node, team, to)                                                              \
    .matrix = segue_nn_read(work, (node)->inputs[X]),                                              \
    .scale = segue_nn_read(work, (node)->inputs[SCALE]), .to_full = (to).full,                     \
    .to_half = (to).half, .rows = (node)->rows, .width = (node)->width,                            \
    .is_centred = !((const norm *)(node)->settings)->rms,                                          \
    .has_scale = (node)->inputs[SCALE] != NULL, .has_full = (to).full.bytes != 0,                  \
    .has_half = (to).half.bytes != 0, .LANES = (team).lanes, .PACK = 1, .TURNS = 1,                \
    .KEPT = (team).kept

static void forward(segue_work *work, nn_node *node)
{
    const norm *settings = node->settings;
    teams team = form_teams(work, node, FORWARD_KEPT);
    nn_target to = segue_nn_target(work, node, NN_FULL | NN_HALF);
    nn_live live = segue_nn_live(work, node);
    nn_norm_launch launch = {
        NN_LIVE(live),
        SHARED_FIELDS(node, team, to),
        .shift = segue_nn_read(work, node->inputs[SHIFT]),
        .moments = segue_nn_save(work, node, MOMENTS, 2 * sizeof(float) * node->rows),
        .has_shift = node->inputs[SHIFT] != NULL,
        .epsilon = settings->epsilon,
    };
    launch.has_moments = launch.moments.bytes != 0;
    launch.FORM = common_form(node, launch.matrix, launch.scale, launch.shift, to.full, to.addend);
    segue_grid grid = segue_nn_team_grid(work, node->rows, team.lanes, nn_elements(node) / 2);
    launch_nn_norm(work, grid, &launch);
}

/* Few workgroups leave few shares to add up, but a thread may only loop so often. */
static uint32_t count_turns(const segue_work *work, const nn_node *node, teams team)
{
    uint64_t turn_iterations = 64 + 2 * divide_up(node->width, 4 * team.lanes);
    uint64_t groups = least(GROUPS_PER_UNIT * work->device->limits.compute_units, MAX_GROUPS);
    return (uint32_t)between(divide_up(team.groups, groups), 1,
                             work->loop_budget / 2 / turn_iterations);
}

static void backward(segue_work *work, nn_node *node)
{
    teams team = form_teams(work, node, BACKWARD_KEPT);
    uint32_t turns = count_turns(work, node, team);
    uint32_t groups = (uint32_t)divide_up(team.groups, turns);
    bool has_shares =
        nn_needs_gradient(node->inputs[SCALE]) || nn_needs_gradient(node->inputs[SHIFT]);
    uint64_t share_bytes = has_shares ? 2 * nn_row_bytes(node->width, false) * groups : 0;
    nn_target to = segue_nn_gradient_target(work, node->inputs[X], NN_ANY_TARGET);
    nn_norm_backward_launch launch = {
        SHARED_FIELDS(node, team, to),
        .gradient = segue_nn_read_gradient(work, node),
        .addend = to.addend,
        .moments = segue_nn_load(work, node, MOMENTS),
        .shares = segue_nn_lingering_scratch(work, node, share_bytes),
        .turns = turns,
        .has_addend = to.addend.bytes != 0,
        .has_shares = has_shares,
    };
    launch.FORM =
        common_form(node, launch.matrix, launch.scale, launch.gradient, to.full, to.addend);
    segue_grid grid = {
        .threads = team.threads, .groups = {groups}, .bytes = 4 * launch.matrix.bytes};
    launch_nn_norm_backward(work, grid, &launch);
    if (has_shares) {
        nn_column_sums sums = {launch.shares, 2, groups, node->width, false};
        sums = segue_nn_start_column_sums(work, node, sums);
        segue_span of_scale = segue_nn_write_gradient(work, node->inputs[SCALE]);
        segue_nn_finish_column_sums(work, sums, of_scale,
                                    segue_nn_write_gradient(work, node->inputs[SHIFT]));
    }
}

segue_value *segue_nn_norm(segue_graph *graph, segue_value *x, const segue_norm_params *params)
{
    static const nn_operation operation = {forward, backward};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    segue_norm_params given = params ? *params : (segue_norm_params){0};
    if (x->shape.rank == 0)
        return segue_nn_refuse_shape(graph, "x", x->shape, "[..., width]");
    if (x->width > SEGUE_NN_MAX_NORM_WIDTH)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT, "the width is %u; the limit is %d", x->width,
                             SEGUE_NN_MAX_NORM_WIDTH);
    if (!isfinite(given.epsilon) || given.epsilon < 0)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "epsilon is %g; expected 0, or a finite positive number",
                             (double)given.epsilon);
    if (!segue_nn_check_optional(graph, given.scale, "scale", SEGUE_FLOAT32,
                                 SEGUE_SHAPE(x->width)) ||
        !segue_nn_check_optional(graph, given.shift, "shift", SEGUE_FLOAT32, SEGUE_SHAPE(x->width)))
        return NULL;
    norm settings = {given.epsilon != 0 ? given.epsilon : 1e-5F, given.rms};
    return segue_nn_add_node(graph, &(nn_definition){&operation,
                                                     {x, given.scale, given.shift},
                                                     .shape = x->shape,
                                                     NN_SETTINGS(settings),
                                                     .liveness = x->liveness});
}
