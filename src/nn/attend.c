#include "src/nn/attend.h"

#include "nn_attend.kernel.h"
#include "nn_attend_backward.kernel.h"
#include "src/core/sizes.h"
#include "src/nn/tiling.h"

#include <inttypes.h>

#define EVEN UINT32_MAX
#define UNBOUNDED (1 << 30)
#define LOG2_E 1.4426950408889634
#define SMALL_GPU_SPAN_VALUES (1 << 25) /* positions times a head's width */

/* What kernels/attention.inc needs to know of a pass. */
typedef struct pass_plan {
    const nn_attention *attention;
    nn_tiling tiling;
    segue_span extents, destination;
    uint32_t key_extents, blocks;
    int32_t before, after;
    bool loose;
    double flops; /* of a workgroup, at most */
} pass_plan;

static uint32_t words(const nn_attention *attention, uint64_t width)
{
    return (uint32_t)nn_row_bytes(width, attention->half) / 4;
}

/* Initialises that part of a launch, for a `pass` and its `tiling` in scope. */
#define ATTENTION_FIELDS                                                                           \
    NN_TILE_CONSTANTS,                                                                             \
        .queries = attention->queries.matrix, .keys = attention->keys.matrix,                      \
        .extents = pass.extents, .destination = pass.destination, .blocks = pass.blocks,           \
        .heads_together = nn_is_short(attention) ? attention->heads : 1,                           \
        .sequences = attention->sequences, .query_rows = attention->queries.rows,                  \
        .key_rows = attention->keys.rows,                                                          \
        .query_extents = attention->queries.extents.bytes ? 0 : EVEN,                              \
        .key_extents = pass.key_extents, .head_words = words(attention, attention->head_width),    \
        .result_pitch = words(attention, attention->heads * attention->head_width),                \
        .query_pitch = words(attention, attention->queries.width),                                 \
        .key_pitch = words(attention, attention->keys.width), .before = pass.before,               \
        .after = pass.after, .scale = (float)(attention->scale * LOG2_E), .LOOSE = pass.loose,     \
        .PASS = tiling.PASS, .TEAMS = tiling.TEAMS, .SLICES = tiling.SLICES, .HEAD = tiling.HEAD,  \
        .HOLDS = tiling.HOLDS

/* The gradient has no binding to spare, so both sides' extents go in one. */
static void join_extents(segue_work *work, pass_plan *pass)
{
    segue_span queries = pass->attention->queries.extents, keys = pass->attention->keys.extents;
    pass->extents = queries.bytes ? queries : keys;
    pass->key_extents = keys.bytes ? 0 : EVEN;
    if (!keys.bytes || (pass->extents.block == keys.block && pass->extents.offset == keys.offset))
        return;
    pass->extents = segue_work_scratch(work, queries.bytes + keys.bytes, "the sequences' extents");
    pass->key_extents = (uint32_t)(queries.bytes / 4);
    segue_work_copy(work, pass->extents, queries);
    segue_work_copy(work, segue_span_slice(pass->extents, queries.bytes, keys.bytes), keys);
}

static uint64_t longest(const nn_attention *attention, const nn_attention_side *side)
{
    if (!side->extents.bytes)
        return side->rows / attention->sequences;
    return side->max_length ? side->max_length : side->rows;
}

/* `is_guessed` if only the rows bound the sequences' lengths. */
static void check_span(segue_work *work, nn_tiling tiling, uint64_t seen, bool is_guessed)
{
    /* A bound on the iterations of all the loops of a step that may stay rolled. */
    uint64_t head_tiles = SLICE_WIDTH / tiling.TILE_COLUMNS, loops = 8 + 4 * tiling.TILES_DOWN;
    if (!tiling.HALVES)
        loops += (SLICE_WIDTH + TEAM_COLUMNS) / 2 / tiling.RUN + 2 * tiling.TILES_ACROSS + 4;
    uint64_t share = divide_up(TEAM_COLUMNS * HEAD_UNITS, tiling.threads);
    if (share > 16)
        loops += 2 * share;
    if (!tiling.HALVES && tiling.TILE_ROWS * tiling.TILE_COLUMNS <= 64)
        loops += head_tiles * (5 + tiling.TILE_COLUMNS / 2) + 24;
    uint64_t limit = (work->loop_budget - 1000 - 4 * loops) / loops * TEAM_COLUMNS;
    /* A workgroup goes through all that its rows see, and cannot be cut short. */
    if (segue_is_small_gpu(work->device) && !is_guessed)
        limit = least(limit, SMALL_GPU_SPAN_VALUES / tiling.HEAD);
    if (seen > limit)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "attention spans up to %" PRIu64
                        " positions; the limit on this device is %" PRIu64 "%s",
                        seen, limit,
                        is_guessed ? "; if the sequences are shorter, give max_length" : "");
}

static pass_plan begin_pass(segue_work *work, const nn_attention *attention, uint32_t kind,
                            segue_span destination)
{
    nn_tiling tiling = segue_nn_tile_attention(work->device, attention, kind);
    tiling.ALIKE = attention->half && segue_nn_tensor_cores(work->context) == NN_ALIKE_TILES;
    pass_plan pass = {.attention = attention, .tiling = tiling, .destination = destination};
    if (!tiling.threads)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "a head of width %u needs more than the device's %u bytes of shared memory",
                        attention->head_width, work->device->limits.shared_bytes);
    if (work->status != SEGUE_OK || attention->sequences == 0)
        return pass;

    bool owns_keys = kind == PASS_KEYS;
    int32_t earlier =
        attention->window ? (int32_t)least(attention->window - 1, UNBOUNDED) : UNBOUNDED;
    int32_t later = attention->causal ? 0 : earlier;
    pass.before = owns_keys ? later : earlier;
    pass.after = owns_keys ? earlier : later;

    const nn_attention_side *own = owns_keys ? &attention->keys : &attention->queries;
    const nn_attention_side *other = owns_keys ? &attention->queries : &attention->keys;
    pass.blocks = own->extents.bytes
                      ? own->rows / OWN_ROWS + attention->sequences
                      : divide_up(longest(attention, own), OWN_ROWS) * attention->sequences;
    uint64_t seen = least(longest(attention, other), (uint64_t)earlier + later + OWN_ROWS);
    pass.flops = 2.0 * (2 + kind) * OWN_ROWS * tiling.HEAD * (double)most(seen, 64);
    check_span(work, tiling, seen, other->extents.bytes && seen == other->rows);
    join_extents(work, &pass);

    segue_span arrays[] = {attention->queries.matrix, attention->keys.matrix, attention->result,
                           destination};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        pass.loose |= nn_form(arrays[i], attention->head_width, attention->half) == FORM_LOOSE;
    return pass;
}

/* The next launch of a pass, which has no workgroups after the last. */
static segue_grid next_grid(segue_work *work, const pass_plan *pass, uint32_t first_group)
{
    uint64_t groups = (uint64_t)pass->blocks * pass->attention->heads;
    if (work->status != SEGUE_OK || first_group >= groups)
        return (segue_grid){0};
    return segue_nn_tiled_grid(work, pass->tiling, groups - first_group, pass->flops);
}

/* No workgroup owns the rows between sequences. */
static void clear_padding(segue_work *work, const nn_attention *attention,
                          const nn_attention_side *side, segue_span matrix)
{
    if (side->extents.bytes || attention->sequences == 0)
        segue_work_fill(work, matrix, 0);
}

void segue_nn_run_attention(segue_work *work, const nn_attention *attention)
{
    pass_plan pass = begin_pass(work, attention, PASS_FORWARD, attention->result);
    nn_tiling tiling = pass.tiling;
    if (!attention->skips_padding)
        clear_padding(work, attention, &attention->queries, attention->result);
    nn_attend_launch launch = {
        ATTENTION_FIELDS,
        .log_totals = attention->log_totals,
        .writes_totals = attention->log_totals.bytes != 0,
    };
    for (segue_grid grid; (grid = next_grid(work, &pass, launch.first_group)).threads;
         launch.first_group += grid.groups[0])
        launch_nn_attend(work, grid, &launch);
}

void segue_nn_run_attention_backward(segue_work *work, const nn_attention *attention,
                                     segue_span result_gradient, segue_span queries_gradient,
                                     segue_span keys_gradient)
{
    segue_span means = segue_work_scratch(work, attention->log_totals.bytes, "attention's means");
    clear_padding(work, attention, &attention->queries, queries_gradient);
    if (!segue_spans_overlap(queries_gradient, keys_gradient))
        clear_padding(work, attention, &attention->keys, keys_gradient);
    for (uint32_t kind = PASS_QUERIES; kind <= PASS_KEYS; kind++) {
        pass_plan pass =
            begin_pass(work, attention, kind, kind == PASS_KEYS ? keys_gradient : queries_gradient);
        nn_tiling tiling = pass.tiling;
        pass.loose |= result_gradient.offset % 16 != 0;
        nn_attend_backward_launch launch = {
            ATTENTION_FIELDS,
            .result = attention->result,
            .result_gradient = result_gradient,
            .log_totals = attention->log_totals,
            .means = means,
        };
        for (segue_grid grid; (grid = next_grid(work, &pass, launch.first_group)).threads;
             launch.first_group += grid.groups[0])
            launch_nn_attend_backward(work, grid, &launch);
    }
}
