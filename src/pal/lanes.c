#include "lanes.h"

#include "pal_gather.kernel.h"
#include "pal_tree.kernel.h"

/* Enough to fill any GPU, and a bound on working memory for all but longer lanes. */
enum { PASS_SLOTS = 1 << 26, PASS_TABLE_BYTES = 256 << 20 };
enum { WIDEST_SLOT_BYTES = 8, MOST_HEAD_BITS = 5, MOST_RUNS = 16 };

void segue_pal_begin(pal_scan *scan, segue_context *context, const segue_pal *pal)
{
    *scan = (pal_scan){.call.work = segue_work_begin(context)};
    segue_require(&scan->call.work, pal, "pal");
    if (!pal)
        return;
    scan->signal = pal->signal;
    scan->heads = segue_pal_check_heads(&scan->call, pal->edges, pal->measure, pal->mode);
    scan->batch = segue_pal_check_batch(&scan->call, pal->signal, pal->lengths, pal->max_length,
                                        scan->heads.count);
}

void segue_pal_check_samples(pal_scan *scan, segue_argument argument)
{
    pal_check(&scan->call, argument, SEGUE_FLOAT32, scan->batch.shape);
}

static void plan_passes(pal_scan *scan)
{
    const pal_batch *batch = &scan->batch;
    uint64_t binding = pal_binding_bytes(&scan->call);
    uint64_t slots = round_down(binding / WIDEST_SLOT_BYTES, LANE_MULTIPLE);
    uint64_t needed = (uint64_t)batch->rows + batch->sequences;
    segue_check_size(&scan->call.work, (int64_t)needed,
                     "for this device's bindings, the number of positions and sequences together",
                     (int64_t)slots - 1);
    scan->lane_slots = round_up(needed + 1, LANE_MULTIPLE);

    uint64_t lanes = least(least(slots, PASS_SLOTS) / scan->lane_slots,
                           least(binding, PASS_TABLE_BYTES) / pal_table_bytes(&scan->heads));
    /* Whole tiles of heads make the longest runs in the rows. */
    uint64_t tile_heads = least(power_of_two_below(lanes), 1 << MOST_HEAD_BITS);
    scan->most_lanes =
        lanes >= batch->heads ? batch->heads : most(round_down(lanes, tile_heads), 1);
    while (scan->head_bits < MOST_HEAD_BITS && 1U << scan->head_bits < scan->most_lanes)
        ++scan->head_bits;

    /* Shorter runs save a launch, if a search then passes no more than MOST_RUNS of them. */
    uint64_t built = UINT64_C(4) * TREE_FAN;
    while (built * MOST_RUNS < batch->longest)
        built *= TREE_FAN;
    scan->top_slots = between(power_of_two_below(batch->longest / 2), 8, built);
}

/* A packed sequence's rows may be as many as B + 1 below its places, and only the device knows. */
static uint64_t window_slack(const pal_batch *batch)
{
    return batch->form == FORM_PACKED ? batch->sequences + 1 : 0;
}

static void plan_windows(pal_scan *scan)
{
    const pal_batch *batch = &scan->batch;
    uint64_t tile_places = TILE >> scan->head_bits, places = MAX_GROUPS * tile_places;
    uint64_t rows = pal_binding_bytes(&scan->call) / (sizeof(float) * batch->heads);
    if (batch->rows > rows) {
        segue_check_size(&scan->call.work, (int64_t)(window_slack(batch) + tile_places),
                         "for this device's bindings, the number of rows needed at once",
                         (int64_t)rows);
        places = least(places, round_down(rows - window_slack(batch), tile_places));
    }
    scan->window_places = places;
}

bool segue_pal_plan(pal_scan *scan)
{
    static const char *const problems[] = {"is NaN"};
    pal_call *call = &scan->call;
    if (call->work.status != SEGUE_OK)
        return false;
    plan_passes(scan);
    plan_windows(scan);
    scan->table_sites = segue_pal_watch_heads(call, &scan->heads);
    segue_pal_place_sequences(call, &scan->batch);
    scan->nan_site = segue_work_watch(&call->work, "signal", scan->batch.shape, problems, 1);
    scan->tables = segue_work_scratch(&call->work, pal_table_bytes(&scan->heads) * scan->most_lanes,
                                      "the heads' tables");
    scan->keys = segue_pal_slots(scan, sizeof(uint32_t), "the samples' keys");
    scan->nodes = segue_pal_slots(scan, sizeof(uint32_t), "the tree of extrema");
    return call->work.status == SEGUE_OK;
}

segue_span segue_pal_slots(pal_scan *scan, uint64_t bytes_each, const char *purpose)
{
    return segue_work_scratch(&scan->call.work, bytes_each * scan->most_lanes * scan->lane_slots,
                              purpose);
}

/* The rows that come before a place, or for a packed batch the most that can. */
static uint64_t rows_before(const pal_batch *batch, uint64_t place)
{
    uint64_t gaps = batch->form == FORM_PACKED ? 0 : divide_up(place, batch->padded_length + 1);
    return place - least(gaps, batch->sequences);
}

bool segue_pal_next_window(const pal_scan *scan, const segue_tensor *rows, pal_window *window)
{
    const pal_batch *batch = &scan->batch;
    uint64_t first = window->end_place, end = least(first + scan->window_places, scan->lane_slots);
    uint64_t first_row = rows_before(batch, first), row_bytes = sizeof(float) * batch->heads;
    first_row = least(first_row - least(first_row, window_slack(batch)), batch->rows);
    *window = (pal_window){
        .first_place = first,
        .end_place = end,
        .first_row = first_row,
        .rows = segue_span_slice(segue_tensor_span(rows), first_row * row_bytes,
                                 (rows_before(batch, end) - first_row) * row_bytes),
        .grid = pal_grid(
            pal_threads(&scan->call, TILE / 4), divide_up(scan->lanes, 1U << scan->head_bits),
            divide_up(end - first, TILE >> scan->head_bits), (end - first) * scan->lanes),
    };
    return first < end && scan->call.work.status == SEGUE_OK;
}

static void gather(pal_scan *scan, const segue_tensor *rows, segue_span slots, bool makes_keys)
{
    for (pal_window window = {0}; segue_pal_next_window(scan, rows, &window);)
        launch_pal_gather(&scan->call.work, window.grid,
                          &(pal_gather_launch){
                              PAL_TILES(scan, window),
                              .slots = slots,
                              .makes_keys = makes_keys,
                              .nan_site = scan->nan_site,
                              .length_site = scan->batch.length_site,
                          });
}

void segue_pal_gather(pal_scan *scan, const segue_tensor *rows, segue_span slots)
{
    gather(scan, rows, slots, false);
}

bool segue_pal_next_pass(pal_scan *scan)
{
    scan->first_head += scan->lanes;
    scan->lanes = least(scan->heads.count - scan->first_head, scan->most_lanes);
    if (scan->lanes == 0 || scan->call.work.status != SEGUE_OK)
        return false;
    segue_pal_tabulate(&scan->call, &scan->heads, scan->table_sites, scan->first_head, scan->lanes,
                       scan->tables);
    gather(scan, scan->signal, scan->keys, true);
    return true;
}

void segue_pal_build_tree(pal_scan *scan, segue_span gradients, segue_span sums)
{
    uint32_t slots = scan->lanes * scan->lane_slots;
    for (uint64_t part_slots = 4; part_slots < scan->top_slots; part_slots *= TREE_FAN) {
        uint64_t parts = slots / part_slots;
        launch_pal_tree(&scan->call.work,
                        pal_part_grid(pal_threads(&scan->call, TREE_FAN / 2),
                                      divide_up(parts, TREE_FAN), 1, parts),
                        &(pal_tree_launch){
                            .keys = scan->keys,
                            .gradients = gradients,
                            .nodes = scan->nodes,
                            .sums = sums,
                            .slots = slots,
                            .part_slots = part_slots,
                            .has_sums = gradients.bytes != 0,
                        });
    }
}

segue_grid segue_pal_lane_grid(const pal_scan *scan, uint32_t threads, uint32_t group_slots)
{
    return pal_part_grid(threads, divide_up(scan->lane_slots, group_slots), scan->lanes,
                         (uint64_t)scan->lanes * scan->lane_slots);
}
