/* The outputs are sums of one change for each sample, so the gradients are those of the changes,
 * each weighted by the outputs' gradients over the sample's time on the stack. */
#include "lanes.h"
#include "pal_signal_gradient.kernel.h"
#include "pal_table_gradients.kernel.h"
#include "pal_tally.kernel.h"
#include "pal_weigh.kernel.h"

enum { THREADS = 256, TOTAL_BYTES = 8 };

typedef struct pal_tallies {
    segue_span gradients, sums, parents, weights, inherited, bins, peaks;
    float inherited_one; /* as large as the longest sequence's sums allow */
} pal_tallies;

static pal_tallies take_tallies(pal_scan *scan)
{
    segue_work *work = &scan->call.work;
    uint64_t lanes = scan->most_lanes;
    pal_tallies made = {
        .inherited_one = 0x1p61F / (float)power_of_two_above(scan->batch.longest),
    };
    made.gradients = segue_pal_slots(scan, sizeof(float), "the outputs' gradients");
    made.sums = segue_pal_slots(scan, sizeof(float) / 2, "the sums of the outputs' gradients");
    made.parents = segue_pal_slots(scan, sizeof(uint32_t), "the samples' parents");
    made.weights = segue_pal_slots(scan, sizeof(float), "the samples' weights");
    if (scan->heads.mode == SEGUE_PAL_DENSITY)
        made.inherited = segue_pal_slots(scan, TOTAL_BYTES, "the turning points' gradients");
    made.bins = segue_work_scratch(work, lanes * BIN_COUNT(scan->heads.levels) * TOTAL_BYTES,
                                   "the heads' gradients");
    made.peaks = segue_work_scratch(work, lanes * sizeof(uint32_t), "the gradients' scales");
    return made;
}

static void weigh(pal_scan *scan, const pal_tallies *tallies)
{
    launch_pal_weigh(&scan->call.work,
                     segue_pal_lane_grid(scan, pal_threads(&scan->call, THREADS), WEIGH_SLOTS),
                     &(pal_weigh_launch){
                         PAL_TREE(scan),
                         .gradients = tallies->gradients,
                         .sums = tallies->sums,
                         .parents = tallies->parents,
                         .weights = tallies->weights,
                         .peaks = tallies->peaks,
                         .slots = scan->lanes * scan->lane_slots,
                     });
}

/* More slots spread the cost of a workgroup's bins; fewer make more workgroups. */
static uint32_t tally_slots(const pal_scan *scan)
{
    enum { LEAST = THREADS * TALLY_RUN, MOST = 16384, GROUPS_A_UNIT = 8 };
    uint64_t groups = (uint64_t)scan->call.work.device->limits.compute_units * GROUPS_A_UNIT;
    return round_up(between((uint64_t)scan->lanes * scan->lane_slots / groups, 1, MOST), LEAST);
}

static void tally(pal_scan *scan, const pal_tallies *tallies)
{
    uint32_t slots = tally_slots(scan);
    launch_pal_tally(&scan->call.work,
                     segue_pal_lane_grid(scan, pal_threads(&scan->call, THREADS), slots),
                     &(pal_tally_launch){
                         PAL_TABLES(scan->heads, scan->tables),
                         .keys = scan->keys,
                         .parents = tallies->parents,
                         .weights = tallies->weights,
                         .inherited = tallies->inherited,
                         .bins = tallies->bins,
                         .peaks = tallies->peaks,
                         .lane_slots = scan->lane_slots,
                         .group_slots = slots,
                         .inherited_one = tallies->inherited_one,
                     });
}

static void write_gradients(pal_scan *scan, const pal_tallies *tallies,
                            const segue_pal_gradients *gradients)
{
    segue_work *work = &scan->call.work;
    launch_pal_table_gradients(work, segue_pal_head_grid(&scan->call, &scan->heads, scan->lanes),
                               &(pal_table_gradients_launch){
                                   PAL_TABLES(scan->heads, scan->tables),
                                   .peaks = tallies->peaks,
                                   .bins = tallies->bins,
                                   .edge_gradient = segue_tensor_span(gradients->edges),
                                   .measure_gradient = segue_tensor_span(gradients->measure),
                                   .first_head = scan->first_head,
                                   .has_edges = gradients->edges != NULL,
                                   .has_measure = gradients->measure != NULL,
                               });
    if (!gradients->signal)
        return;
    for (pal_window window = {0}; segue_pal_next_window(scan, gradients->signal, &window);)
        launch_pal_signal_gradient(work, window.grid,
                                   &(pal_signal_gradient_launch){
                                       PAL_TILES(scan, window),
                                       .peaks = tallies->peaks,
                                       .keys = scan->keys,
                                       .own = tallies->weights,
                                       .inherited = tallies->inherited,
                                       .inherited_unit = 1 / tallies->inherited_one,
                                   });
}

static void differentiate(pal_scan *scan, const segue_tensor *output_gradient,
                          segue_pal_gradients gradients)
{
    segue_work *work = &scan->call.work;
    if (scan->heads.mode == SEGUE_PAL_RELAY) {
        segue_work_fill(work, segue_tensor_span(gradients.signal), 0);
        segue_work_fill(work, segue_tensor_span(gradients.edges), 0);
        gradients.signal = gradients.edges = NULL;
    }
    pal_tallies tallies = take_tallies(scan);
    while (segue_pal_next_pass(scan)) {
        segue_pal_gather(scan, output_gradient, tallies.gradients);
        segue_work_fill(work, tallies.peaks, UINT32_MAX);
        segue_work_fill(work, tallies.bins, 0);
        segue_work_fill(work, tallies.inherited, 0);
        segue_pal_build_tree(scan, tallies.gradients, tallies.sums);
        weigh(scan, &tallies);
        tally(scan, &tallies);
        write_gradients(scan, &tallies, &gradients);
    }
}

static void check_gradients(pal_scan *scan, const segue_pal_gradients *gradients)
{
    int64_t heads = scan->heads.count, levels = scan->heads.levels;
    segue_pal_check_samples(scan,
                            (segue_argument){"gradients.signal", gradients->signal, SEGUE_OUTPUT});
    pal_check(&scan->call, (segue_argument){"gradients.edges", gradients->edges, SEGUE_OUTPUT},
              SEGUE_FLOAT32, SEGUE_SHAPE(heads, levels + 1));
    pal_check(&scan->call, (segue_argument){"gradients.measure", gradients->measure, SEGUE_OUTPUT},
              SEGUE_FLOAT32, SEGUE_SHAPE(heads, levels, levels));
}

segue_status segue_pal_backward(segue_context *context, const segue_pal *pal,
                                const segue_tensor *output_gradient,
                                const segue_pal_gradients *gradients)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    pal_scan scan;
    segue_pal_begin(&scan, context, pal);
    segue_require(&scan.call.work, output_gradient, "output_gradient");
    segue_require(&scan.call.work, gradients, "gradients");
    segue_pal_check_samples(&scan,
                            (segue_argument){"output_gradient", output_gradient, SEGUE_INPUT});
    if (gradients) {
        check_gradients(&scan, gradients);
        if (segue_pal_plan(&scan))
            differentiate(&scan, output_gradient, *gradients);
    }
    return segue_work_end(&scan.call.work);
}
