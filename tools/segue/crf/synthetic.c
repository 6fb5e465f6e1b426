#include "synthetic.h"

#include "arrays.h"
#include "device.h"
#include "random.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

segue_shape synthetic_shape(const struct synthetic *synthetic, enum score_array array)
{
    struct sizes sizes = synthetic->sizes;
    if (is_by_position(array))
        return SEGUE_SHAPE(sizes.batch, sizes.length, sizes.labels);
    if (array == DURATION)
        return SEGUE_SHAPE(sizes.durations, sizes.labels);
    if (array == TRANSITION)
        return synthetic->dense ? SEGUE_SHAPE(sizes.durations, sizes.labels, sizes.labels)
                                : SEGUE_SHAPE(sizes.labels, sizes.labels);
    return SEGUE_SHAPE(sizes.labels);
}

void synthetic_check(const struct synthetic *synthetic, const segue_context *context)
{
    check_limits(synthetic->sizes, synthetic->dense);
    uint64_t limit = segue_context_device(context)->limits.buffer_bytes;
    for (int array = EMISSION; array <= TRANSITION; array++) {
        uint64_t count = (uint64_t)segue_shape_elements(synthetic_shape(synthetic, array));
        if (count > limit / sizeof(float))
            fail("%s would be larger than the device's limit of %" PRIu64 " bytes a tensor",
                 SCORE_NAMES[array], limit);
    }
}

void synthetic_allocate(struct synthetic *synthetic)
{
    for (int array = 0; array < SCORE_ARRAYS; array++)
        if (array <= TRANSITION || (synthetic->optional & SCORE_BIT(array)))
            synthetic->scores[array] =
                allocate(segue_shape_elements(synthetic_shape(synthetic, array)), sizeof(float));
}

void synthetic_draw(struct synthetic *synthetic, uint64_t seed)
{
    synthetic_allocate(synthetic);
    for (int array = 0; array < SCORE_ARRAYS; array++) {
        if (!synthetic->scores[array])
            continue;
        double deviation = is_by_position(array) ? 1 : 0.1;
        int64_t count = segue_shape_elements(synthetic_shape(synthetic, array));
        for (int64_t i = 0; i < count; i++)
            synthetic->scores[array][i] = (float)(deviation * random_normal(&seed));
    }
}

void synthetic_keep_labels(struct synthetic *synthetic)
{
    int64_t labels = synthetic->sizes.labels;
    int64_t count = segue_shape_elements(synthetic_shape(synthetic, TRANSITION));
    for (int64_t i = 0; i < count; i++)
        synthetic->scores[TRANSITION][i] = i / labels % labels == i % labels ? 0 : -INFINITY;
}

void synthetic_destroy(struct synthetic *synthetic)
{
    for (int array = 0; array < SCORE_ARRAYS; array++)
        free(synthetic->scores[array]);
}

struct problem synthetic_upload(const struct synthetic *synthetic, segue_context *context)
{
    struct sizes sizes = synthetic->sizes;
    struct problem problem = {
        .context = context, .rows = SEGUE_SHAPE(sizes.batch, sizes.length), .batch = sizes.batch};
    problem.sequences = allocate(sizes.batch, sizeof *problem.sequences);
    for (int64_t b = 0; b < sizes.batch; b++)
        problem.sequences[b] = (struct sequence){b * sizes.length, (int32_t)sizes.length};
    for (int array = 0; array < SCORE_ARRAYS; array++)
        if (synthetic->scores[array])
            problem.scores[array] =
                new_tensor(context, SEGUE_FLOAT32, synthetic_shape(synthetic, array),
                           synthetic->scores[array]);
    return problem;
}
