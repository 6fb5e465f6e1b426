#include "rank.h"

#include "axes.h"
#include "nn_merge.kernel.h"
#include "nn_select.kernel.h"

#include <inttypes.h>

enum {
    MOST_SELECTED = 16, /* for more, merging is quicker than a pass for each */
    SELECTED_SPAN = 4096,
    LANE_CANDIDATES = 16,
    FEW_CANDIDATES = 1 << 16, /* up to here, launches cost more than comparisons */
};

/* How many runs are merged at once. */
static uint64_t fan_in(uint64_t candidates, uint32_t run_length)
{
    if (candidates <= FEW_CANDIDATES)
        return run_length == 1 ? 64 : 8;
    return run_length == 1 ? 16 : 4;
}

segue_span segue_nn_rank(segue_work *work, const nn_ranking *ranking)
{
    const bool selects = ranking->source == RANK_FLOATS && ranking->kept <= MOST_SELECTED;
    const uint32_t lists = ranking->lists;
    /* Stages never grow, so they take turns with two pairs of buffers. */
    segue_span spare_keys[2] = {{0}}, spare_places[2] = {{0}};
    segue_span keys = ranking->words, places = {0};
    for (uint32_t stage = 0, count = ranking->count, run_length = 1;; stage++) {
        const uint64_t candidates = (uint64_t)lists * count;
        const uint32_t span =
            least(selects ? SELECTED_SPAN : run_length * fan_in(candidates, run_length), count);
        const uint32_t kept = least(span, ranking->kept);
        const uint32_t next_count = count / span * kept + least(count % span, kept);
        const uint64_t bytes = sizeof(uint32_t) * lists * next_count;
        const bool is_last = span == count;
        if (stage < 2) {
            spare_keys[stage] = segue_work_scratch(work, bytes, "ranked keys");
            spare_places[stage] = segue_work_scratch(work, is_last ? 0 : bytes, "ranked places");
        }
        segue_span next_keys = spare_keys[stage % 2];
        segue_span next_places = is_last ? ranking->places : spare_places[stage % 2];
#define STAGE                                                                                      \
    .keys = keys, .places = places, .next_keys = next_keys, .next_places = next_places,            \
    .source = stage ? RANK_KEYS : ranking->source, .lists = lists, .count = count, .span = span,   \
    .kept = kept, .next_count = next_count
        if (selects) {
            uint32_t lanes = segue_nn_team_lanes(work, divide_up(span, LANE_CANDIDATES));
            launch_nn_select(work,
                             segue_nn_team_grid(work, lists * divide_up(count, span), lanes,
                                                candidates * divide_up(kept, 4)),
                             &(nn_select_launch){STAGE, .lanes = lanes,
                                                 .keys_form = nn_form(keys, count, false)});
        } else {
            launch_nn_merge(work, segue_nn_item_grid(candidates, 8),
                            &(nn_merge_launch){STAGE, .run_length = run_length});
        }
#undef STAGE
        if (is_last)
            return next_keys;
        keys = next_keys;
        places = next_places;
        count = next_count;
        run_length = kept;
    }
}

static void top_forward(segue_work *work, nn_node *node)
{
    segue_value *x = node->inputs[0];
    nn_ranking ranking = {RANK_FLOATS, segue_nn_read(work, x), x->rows, x->width,
                          .kept = node->width};
    ranking.places = segue_nn_write(work, node);
    segue_nn_rank(work, &ranking);
}

segue_value *segue_nn_top_k(segue_graph *graph, segue_value *x, int64_t k)
{
    static const nn_operation operation = {top_forward, NULL};
    if (!segue_nn_begin(graph, __func__) || !segue_nn_check_rows(graph, x, "x", SEGUE_FLOAT32))
        return NULL;
    if (k < 0 || k > x->width)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "k is %" PRId64 "; expected 0 to the width of x, %u", k, x->width);
    if (k > SEGUE_NN_MAX_TOP)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT, "k is %" PRId64 "; the limit is %d", k,
                             SEGUE_NN_MAX_TOP);
    return segue_nn_add_node(
        graph, &(nn_definition){&operation, {x}, SEGUE_INT32, .shape = nn_with_width(x->shape, k)});
}
