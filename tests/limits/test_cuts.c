/* Work that is cut into more launches gives the same results. */
#include "../tensors.h"
#include "calls.h"
#include "src/core/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void fill(segue_tensor *input)
{
    size_t count = segue_tensor_bytes(input) / sizeof(float);
    float *values = malloc(count * sizeof *values);
    uint32_t state = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)((state = state * 1664525 + 1013904223) >> 8) * 0x1p-24F;
    cr_assert_eq(segue_tensor_write(input, values, count * sizeof *values), SEGUE_OK);
    free(values);
}

static void expect_same_bits(segue_context *context, const segue_tensor *a, const segue_tensor *b)
{
    size_t bytes = segue_tensor_bytes(a);
    char *both = malloc(2 * bytes);
    OK(segue_tensor_read(a, both, bytes));
    OK(segue_tensor_read(b, both + bytes, bytes));
    cr_expect(memcmp(both, both + bytes, bytes) == 0, "on %s", device_id(context));
    free(both);
}

static void compare(segue_context *context, call *run, sizes size, double launch_seconds)
{
    arrays whole = {context, .fill = fill}, cut = whole;
    const double usual_seconds = context->queue.launch_seconds;
    const uint64_t before = context->usage.dispatches;
    OK(run(&whole, size));
    const uint64_t between = context->usage.dispatches;
    context->queue.launch_seconds = launch_seconds;
    OK(run(&cut, size));
    context->queue.launch_seconds = usual_seconds;
    cr_expect_gt(context->usage.dispatches - between, between - before);
    for (int i = 0; i < whole.output_count; i++)
        expect_same_bits(context, whole.outputs[i], cut.outputs[i]);
}

LIMITED_DEVICE_TEST(slow_cuts, of_networks_change_no_bits, .compute_units = 1)
{
    compare(context, graph_linear, (sizes){1, 5, 7, .depth = 100000}, 1e-9);
    compare(context, graph_sample, (sizes){1, 301, .width = 5000}, 1e-9);
}

LIMITED_DEVICE_TEST(slow_cuts, of_the_preisach_scan_change_no_bits, .compute_units = 1)
{
    compare(context, pal_push, (sizes){1, 3, 5, 8, .count = 8}, 1e-9);
}

FIRST_DEVICE_TEST(slow_cuts, between_layers_of_samples_change_no_bits)
{
    compare(context, pal_backward, (sizes){3, 2800001, 1, .depth = 8}, 1e-9);
}

TEST_ON(on_last_device, slow_cuts, of_the_semi_crf_change_no_bits, .compute_units = 1)
{
    const sizes size = {7, 300, 3, 5, 1000, .sequential = true};
    compare(context, crf_posteriors, size, 1e-5);
    compare(context, crf_decode, size, 1e-5);
    compare(context, crf_score, size, 1e-9);
}

/* With so many labels a launch takes few steps, and the rows would allow hundreds of launches. */
LAST_DEVICE_TEST(slow_cuts, a_packed_batch_is_scanned_only_as_far_as_its_longest_sequence)
{
    enum { SEQUENCES = 20, LENGTH = 3, LABELS = 300, ROWS = 20000 };
    int32_t lengths[SEQUENCES];
    for (int i = 0; i < SEQUENCES; i++)
        lengths[i] = i == 15 ? LENGTH : i % LENGTH;
    segue_tensor *log_z = floats(context, SEGUE_SHAPE(SEQUENCES), NULL);
    segue_semicrf model = {
        .emission = floats(context, SEGUE_SHAPE(ROWS, LABELS), NULL),
        .duration = floats(context, SEGUE_SHAPE(1, LABELS), NULL),
        .transition = floats(context, SEGUE_SHAPE(LABELS, LABELS), NULL),
        .lengths = integers(context, SEGUE_SHAPE(SEQUENCES), lengths),
        .options.sequential = true,
    };
    OK(segue_semicrf_logz(context, &model, log_z));
    cr_expect_lt(segue_context_usage(context).dispatches, 20);
    float *found = read_floats(context, log_z);
    for (int i = 0; i < SEQUENCES; i++)
        cr_expect_float_eq(found[i], lengths[i] * log(LABELS), 1e-4);
    free(found);
}

/* In one launch, its 128 threads would each loop more often than lavapipe lets them. */
LAST_DEVICE_TEST(slow_cuts, one_long_sequence_among_many_empty_ones_is_scored_whole)
{
    enum { ROWS = 9000000, SEQUENCES = 5000 };
    float *ones = malloc(ROWS * sizeof *ones), score[SEQUENCES];
    for (int row = 0; row < ROWS; row++)
        ones[row] = 1;
    segue_tensor *path = integers(context, SEGUE_SHAPE(ROWS), NULL);
    segue_tensor *scores = floats(context, SEGUE_SHAPE(SEQUENCES), NULL);
    segue_semicrf model = {
        .emission = floats(context, SEGUE_SHAPE(ROWS, 1), ones),
        .duration = floats(context, SEGUE_SHAPE(1, 1), NULL),
        .transition = floats(context, SEGUE_SHAPE(1, 1), NULL),
        .tail = floats(context, SEGUE_SHAPE(1), NULL),
        .lengths = integers(context, SEGUE_SHAPE(SEQUENCES), (int32_t[SEQUENCES]){ROWS}),
        .options.working_bytes = 1 << 30,
    };
    OK(segue_semicrf_score(context, &model, &(segue_semicrf_segmentation){path, path}, scores));
    OK(segue_tensor_read(scores, score, sizeof score));
    cr_expect_float_eq(score[0], ROWS, 2);
    free(ones);
}
