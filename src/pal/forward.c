/* Every sample finds the turning point under it, its parent, on its own. An output is then the sum
 * of the changes along a path of parents: first within blocks, then between them. */
#include "lanes.h"
#include "pal_link.kernel.h"
#include "pal_outputs.kernel.h"
#include "pal_settle.kernel.h"

enum { LINK_THREADS = 128, PATH_BYTES = 8 };

/* Returns whichever of `bases` holds the result. */
static segue_span settle(pal_scan *scan, segue_span paths, const segue_span bases[2])
{
    /* A path can end after one link for each block that its sequence reaches. */
    uint64_t blocks = divide_up(scan->lane_slots, BLOCK), links = scan->batch.longest / BLOCK + 2;
    uint32_t round = 0;
    for (uint64_t reach = 1; reach < links; reach *= HOPS, ++round)
        launch_pal_settle(&scan->call.work,
                          pal_item_grid(&scan->call, blocks, scan->lanes, blocks * scan->lanes),
                          &(pal_settle_launch){
                              .paths = paths,
                              .earlier_bases = bases[(round + 1) % 2],
                              .bases = bases[round % 2],
                              .lane_slots = scan->lane_slots,
                              .is_first = round == 0,
                          });
    return bases[(round + 1) % 2];
}

static void apply(pal_scan *scan, segue_tensor *output)
{
    segue_work *work = &scan->call.work;
    segue_span paths = segue_pal_slots(scan, PATH_BYTES, "the samples' paths"), bases[2];
    for (int i = 0; i < 2; ++i)
        bases[i] = segue_work_scratch(
            work, PATH_BYTES * divide_up(scan->lane_slots, BLOCK) * scan->most_lanes,
            "the blocks' bases");
    while (segue_pal_next_pass(scan)) {
        segue_pal_build_tree(scan, (segue_span){0}, (segue_span){0});
        launch_pal_link(work,
                        segue_pal_lane_grid(scan, pal_threads(&scan->call, LINK_THREADS), BLOCK),
                        &(pal_link_launch){PAL_TREE(scan), PAL_TABLES(scan->heads, scan->tables),
                                           .paths = paths});
        segue_span settled = settle(scan, paths, bases);
        for (pal_window window = {0}; segue_pal_next_window(scan, output, &window);)
            launch_pal_outputs(
                work, window.grid,
                &(pal_outputs_launch){PAL_TILES(scan, window), .paths = paths, .bases = settled});
    }
}

segue_status segue_pal_apply(segue_context *context, const segue_pal *pal, segue_tensor *output)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    pal_scan scan;
    segue_pal_begin(&scan, context, pal);
    segue_require(&scan.call.work, output, "output");
    segue_pal_check_samples(&scan, (segue_argument){"output", output, SEGUE_OUTPUT});
    if (segue_pal_plan(&scan))
        apply(&scan, output);
    return segue_work_end(&scan.call.work);
}
