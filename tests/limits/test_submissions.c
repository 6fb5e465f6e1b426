/* The largest calls go to a device that runs nothing, and no submission may hold more than a second
 * of a slow GPU's work. That is judged twice. Each case says from its sizes alone how long all the
 * launches of its heaviest kernel take, and a submission gets the share that it has of their
 * workgroups. The library's own estimates then cover the other kernels. */
#include "../devices.h"
#include "calls.h"
#include "gpus.h"
#include "src/core/context.h"
#include "src/core/sizes.h"

#include <math.h>
#include <string.h>

#define LONGEST_SECONDS 1.0

/* Seconds on a GPU of 0.3 TFLOP/s and 20 GB/s. A multiply-add is one instruction. */
#define COMPUTING(instructions) ((instructions) / 1.5e11)
#define MOVING(bytes) ((bytes) / 2e10)

typedef struct workload {
    call *call;
    sizes size;
    const char *kernel;
    double seconds;
} workload;

typedef struct tally {
    const segue_context *context;
    const char *kernel;
    bool is_repairing; /* the seams of a scan, which as a rule takes no time */
    double groups, all_groups, most_groups;
    double transferred, longest_transfer, longest_estimate;
} tally;

static void on_command(void *user, const segue_command *command, const segue_recipe *recipe)
{
    tally *seen = user;
    if (!recipe) {
        seen->transferred += (double)(command->ranges[0].bytes + command->ranges[1].bytes);
        return;
    }
    const char *name = recipe->kernel->name;
    if (strcmp(name, "crf_seams") == 0 || strcmp(name, "crf_settle") == 0)
        seen->is_repairing = strcmp(name, "crf_seams") == 0;
    if (strcmp(name, seen->kernel) == 0 && !seen->is_repairing)
        seen->groups += (double)command->groups[0] * command->groups[1] * command->groups[2];
}

static void on_submit(void *user)
{
    tally *seen = user;
    if (!seen->context)
        return;
    const segue_queue *queue = &seen->context->queue;
    double estimate = queue->submissions[queue->submitted % SEGUE_MAX_SUBMISSIONS].load.seconds;
    seen->longest_estimate = fmax(seen->longest_estimate, estimate);
    seen->longest_transfer = fmax(seen->longest_transfer, MOVING(seen->transferred));
    seen->most_groups = fmax(seen->most_groups, seen->groups);
    seen->all_groups += seen->groups;
    seen->groups = seen->transferred = 0;
}

static void check_submissions(const workload *work, size_t index, uint32_t units)
{
    tally seen = {.kernel = work->kernel};
    segue_context *context = open_small_gpu(
        units, (dry_params){.on_command = on_command, .on_submit = on_submit, .user = &seen});
    seen.context = context;
    segue_status status = work->call(&(arrays){.context = context}, work->size);
    cr_expect_eq(status, SEGUE_OK, "case %zu: %s", index, segue_context_error(context));
    OK(segue_wait(context));
    double longest = work->seconds * seen.most_groups / seen.all_groups;
    cr_expect(longest <= LONGEST_SECONDS, "case %zu, on %u units: %.2f s of %s in one submission",
              index, units, longest, work->kernel);
    cr_expect_leq(seen.longest_transfer, LONGEST_SECONDS, "case %zu: fills and copies", index);
    cr_expect_leq(seen.longest_estimate, LONGEST_SECONDS, "case %zu, on %u units: estimated %.2f s",
                  index, units, seen.longest_estimate);
    segue_context_destroy(context);
}

/* Such a GPU has 3 compute units, and where its driver does not say so it is taken to have 8. */
static void check_all(const workload *list, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        check_submissions(&list[index], index, 3);
        check_submissions(&list[index], index, 8);
    }
}

#define CHECK_ALL(...)                                                                             \
    const workload list[] = {__VA_ARGS__};                                                         \
    check_all(list, COUNT_OF(list))

/* Each length and each source of a label costs about 8 instructions, and the label itself 100. */
#define SCAN(positions, labels, durations)                                                         \
    COMPUTING((positions) * (labels) * (8.0 * ((labels) + (durations)) + 100))

Test(submissions, of_scans_are_short)
{
    CHECK_ALL(
        {crf_logz, {1, 1 << 30, 3, .depth = 4}, "crf_scan", SCAN(0x1p30, 3, 4)},
        {crf_logz, {1, 1 << 28, 6, .depth = 200}, "crf_scan", SCAN(0x1p28, 6, 200)},
        /* A step of one workgroup takes at least 300 cycles. */
        {crf_logz, {1, 1 << 30, 1, 1, .sequential = true}, "crf_scan", 0x1p30 * 3e-7},
        {crf_logz, {1 << 20, 1024, 3, .depth = 8}, "crf_scan", SCAN(0x1p30, 3, 8)},
        {crf_logz, {8, 20000, 1024, .depth = 16384}, "crf_scan", MOVING(16e4 * 1024 * 16384 * 8)},
        {crf_logz,
         {64, 100, 1024, 64, .by_duration = true},
         "crf_dense_scan",
         MOVING(6400 * 0x1p28)},
        {crf_logz,
         {1024, 10000, 16, 200, .by_duration = true},
         "crf_dense_scan",
         SCAN(1e7, 16, 3200)},
        {crf_logz, {100000000, 1, 2, 1, .packed = true}, "crf_offsets", 1e8 / 128 * 2 * 5e-7},
        {crf_decode, {1, 1 << 30, 2, .depth = 4}, "crf_scan", SCAN(0x1p30, 2, 4)},
        {crf_decode, {1 << 18, 4096, 1, .depth = 4}, "crf_trace", 0x1p30 * 1e-7 / 12},
        {crf_stream,
         {1, 2000, 1024, .depth = 2048},
         "crf_scan",
         MOVING(2 * 2e3 * 1024 * 2048 * 8)});
}

Test(submissions, of_what_follows_a_scan_are_short)
{
    CHECK_ALL(
        {crf_gradients,
         {1, 60000, 1024, .depth = 16384},
         "crf_segments",
         4 * SCAN(6e4, 1024, 15360)},
        {crf_gradients,
         {1, 40000, 8, 16384, .by_duration = true},
         "crf_segments",
         20 * SCAN(4e4, 8, 16384)},
        {crf_gradients, {256, 1000, 1024, .depth = 2}, "crf_transitions", SCAN(256e3, 1024, 0)},
        {crf_gradients, {1, 1 << 30, 3, .depth = 4}, "crf_positions", MOVING(0x1p30 * 3 * 44)},
        {crf_partial_loss, {1 << 18, 1024, 8, .depth = 4}, "crf_constrain", MOVING(0x1p31 * 8)},
        {crf_partial_loss, {1, 1 << 28, 8, .depth = 4}, "crf_centre", MOVING(6 * 0x1p31 * 8)},
        {crf_entropy, {1 << 20, 256, 8, 4, .packed = true}, "crf_boundaries", MOVING(0x1p31 * 8)},
        {crf_score, {1, 1 << 30, 3, .depth = 16384}, "crf_mark_path", MOVING(0x1p30 * 64)},
        /* All the rows may be one sequence's, which 128 threads then go through. */
        {crf_score,
         {1 << 20, 1024, 1, 4, .packed = true, .unbounded = true},
         "crf_score_path",
         0x1p30 / 128 * 5e-7},
        {crf_posteriors,
         {1, 1 << 23, 2, 4, .count = 1 << 18},
         "crf_weigh_given",
         COMPUTING(0x1p33 * 30)},
        {crf_posteriors,
         {1, 100, 1024, 8, 1 << 18, .by_duration = true},
         "crf_dense_entries",
         MOVING(0x1p28 * 128)},
        {crf_sample,
         {1, 1000, 24, 100, .count = 1 << 24},
         "crf_sample",
         COMPUTING(0x1p24 * 1000 * 124 * 20)},
        {crf_sample,
         {1, 20000, 1024, 16384, 1, .sequential = true},
         "crf_sample",
         2e4 * 17408 * 2e-7},
        {crf_n_best,
         {4096, 100, 64, 64, .count = 1024},
         "crf_sidetracks",
         COMPUTING(0x1p23 * 100 * 128 * 20)},
        {duration_table,
         {.width = 1024, .depth = 16384},
         "dur_weigh",
         COMPUTING(2 * 0x1p24 * 500)});
}

/* A sample's search takes about 300 instructions. */
Test(submissions, of_the_preisach_scan_are_short)
{
    CHECK_ALL(
        {pal_apply, {1, (1 << 29) - 4096, 1, .depth = 16}, "pal_link", COMPUTING(0x1p29 * 300)},
        {pal_backward, {1, (1 << 29) - 4096, 1, .depth = 1024}, "pal_tally", MOVING(0x1p29 * 128)},
        {pal_backward, {60, 1000, 65535, .depth = 16}, "pal_weigh", COMPUTING(4e9 * 300)},
        {pal_apply, {1 << 27, 2, 1, 16, .packed = true}, "pal_extents", 0x1p27 / 128 * 2 * 5e-7},
        {pal_push, {1 << 27, 4, 1, 16, .count = 2}, "pal_push", COMPUTING(0x1p29 * 300)},
        {pal_push, {1, 1 << 24, 1, 16, .count = 64}, "pal_push", 0x1p24 * 3e-6},
        {pal_push, {1, 1, 250, 1024, .count = 64}, "pal_tables", MOVING(250 * 0x1p20 * 128)});
}

/* A product and its gradient are three products, and attention's gradient is seven. */
Test(submissions, of_products_and_attention_are_short)
{
    CHECK_ALL(
        {graph_linear, {1, 32000, 32000, .depth = 32000}, "nn_multiply", COMPUTING(3 * 3.3e13)},
        {graph_linear, {1, 2000000, 512, .depth = 512}, "nn_multiply", COMPUTING(3 * 5.2e11)},
        /* No tile is smaller than 32 by 32. */
        {graph_linear, {1, 1, 1, .depth = 1000000000}, "nn_multiply", COMPUTING(3e9 * 1024)},
        {graph_attention, {1, 524288, 64, .count = 524288}, "nn_attend", COMPUTING(2 * 0x1p44)},
        {graph_attention,
         {1, 131072, 256, .count = 131072},
         "nn_attend_backward",
         COMPUTING(7 * 0x1p42)},
        {graph_attention, {1000000, 4, 64, .count = 4}, "nn_attend", COMPUTING(2e6 * 64 * 32 * 32)},
        {graph_training, {1, 4096, 8192, .depth = 16}, "nn_multiply", COMPUTING(2 * 47 * 0x1p38)},
        {graph_training, {1, 1, 8192, .depth = 24}, "train_update", MOVING(2 * 24 * 0x1p26 * 32)});
}

Test(submissions, of_other_operations_are_short)
{
    const double elements = 1e9;
    CHECK_ALL(
        {graph_sample, {1, 2000, .width = 500000}, "nn_sample", MOVING(34 * 4 * elements)},
        {graph_top_k, {1, 2000, 500000, .count = 16}, "nn_select", COMPUTING(16 * 12 * elements)},
        {graph_top_k, {1, 1, 1000000000, .count = 1024}, "nn_merge", COMPUTING(1000 * elements)},
        {graph_embed, {1, 1000000000, 1, .count = 1000000}, "nn_scatter", MOVING(64 * elements)},
        {graph_softmax, {1, 1, .width = 1000000000}, "nn_softmax", MOVING(32 * elements)},
        {graph_norm, {1, 2000, .width = 500000}, "nn_norm", MOVING(16 * elements)},
        {graph_pool, {8, 125000000, .width = 1}, "nn_pool_backward", MOVING(16 * elements)},
        {graph_accumulate, {1, 500000, .width = 2000}, "nn_running", MOVING(2 * 128 * elements)},
        {graph_multiply, {1, 1000000, .width = 1000}, "nn_map", MOVING(28 * elements)},
        {graph_reduce, {1, 1000000000, .width = 1}, "nn_fold", MOVING(8 * elements)},
        {graph_convolution, {1, 250000, 1, .depth = 4000}, "nn_taps", MOVING(68 * elements)},
        {graph_pal_edges,
         {.width = 65535, .depth = 1024},
         "nn_pal_edges",
         COMPUTING(2 * 0x1p36 * 30)});
}

Test(submissions, that_could_not_be_short_are_refused)
{
    segue_context *context = open_small_gpu(8, (dry_params){0});
    arrays on = {.context = context};
    FAILS(graph_attention(&on, (sizes){1, 1, 64, .count = 524289}), SEGUE_PAST_LIMIT,
          "attention spans up to 524289 positions; the limit on this device is 524288");
    FAILS(graph_pool(&on, (sizes){1, (1 << 27) + 1, .width = 1}), SEGUE_PAST_LIMIT,
          "the limit on this device is 134217728");
    OK(graph_pool(&(arrays){.context = context}, (sizes){1000, 140000, 1, .packed = true}));
    segue_context_destroy(context);
}

static uint64_t count_launches(const workload *work, bool has_watchdog)
{
    segue_context *context = open_large_gpu();
    if (!has_watchdog)
        context->queue.launch_seconds = 1e6;
    OK(work->call(&(arrays){.context = context}, work->size));
    uint64_t launches = segue_context_usage(context).dispatches;
    segue_context_destroy(context);
    return launches;
}

Test(submissions, cost_a_large_gpu_no_launches_at_usual_sizes)
{
    const workload list[] = {
        {crf_gradients, .size = {64, 1000, 24, .depth = 100}},
        {crf_gradients, .size = {1, 100000, 6, .depth = 200}},
        {crf_partial_loss, .size = {256, 200, 24, 16, .packed = true}},
        {crf_decode, .size = {1, 100000, 6, .depth = 200}},
        {crf_posteriors, .size = {1, 100000, 6, 200, .count = 20000}},
        {pal_backward, .size = {16, 65536, 64, .depth = 16}},
        {graph_training, .size = {32, 512, 1024, .depth = 12}},
        {graph_attention, .size = {96, 2048, 64, .count = 2048}},
        {graph_softmax, .size = {32, 512, .width = 50000}},
        {graph_sample, .size = {1, 512, .width = 50000}},
    };
    for (size_t index = 0; index < COUNT_OF(list); index++)
        cr_expect_eq(count_launches(&list[index], true), count_launches(&list[index], false),
                     "case %zu", index);
}
