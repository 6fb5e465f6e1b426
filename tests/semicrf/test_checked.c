/* Small enough for Oclgrind and the Vulkan validation layer. Together they reach every kernel. */
#include "compare.h"

static const call_options views = {.views = true};

static problem tiny_batch(unsigned features)
{
    problem p = PROBLEM(.B = 4, .T = 13, SMALL_TABLES, .features = features,
                        .lengths = (int32_t[]){13, 0, 1, 8});
    fill_position(&p, EMISSION, 3, 4, -INFINITY);
    return p;
}

/* Without guard zones, so that a checker sees any access past a tensor's end. */
DEVICE_TEST(checked, required_arrays_only)
{
    expect_agreement(context, PROBLEM(.B = 2, .T = 9, SMALL_TABLES));
}

DEVICE_TEST(checked, all_arrays_packed)
{
    expect_agreement_with(context, tiny_batch(ALL_ARRAYS | PACKED | WEIGHTED),
                          (call_options){.views = true, .float32_totals = true});
}

DEVICE_TEST(checked, everything)
{
    expect_agreement_with(context, tiny_batch(EVERYTHING | CONSTRAINED), views);
}

/* Threads that share work cost the most to compile on a CPU, so these two stand for the others. */
LIMITED_DEVICE_TEST(checked, at_the_floor, FLOOR_LIMITS)
{
    problem p = PROBLEM(.B = 1, .T = 9, SMALL_TABLES, .features = ALL_ARRAYS);
    expect_op_agrees(context, &p, MARGINALS, views);
    expect_op_agrees(context, &p, DECODE, views);
    problem_free(&p);
}

LIMITED_DEVICE_TEST(checked, hosted_across_windows, .binding_bytes = 4096)
{
    expect_agreement_with(context,
                          PROBLEM(.B = 2, .T = 350, SMALL_TABLES, .features = ALL_ARRAYS,
                                  .lengths = (int32_t[]){350, 30}),
                          (call_options){.views = true, .hosted = HOSTABLE_BITS});
}

/* Labels that never mix break every seam. There are 49 chunks, and stretches are rerun from 48. */
LIMITED_DEVICE_TEST(checked, chunks_and_their_repair, MANY_UNITS)
{
    problem p = PROBLEM(.B = 1, .T = 880, SMALL_TABLES, .features = ALL_ARRAYS);
    fill_scores(&p, TRANSITION, -INFINITY);
    p.never_forgets = true;
    cr_expect_gt(expect_op_agrees_in_chunks(context, &p, MARGINALS, views).reruns, 0);
    cr_expect_gt(expect_op_agrees_in_chunks(context, &p, DECODE, views).reruns, 0);
    expect_op_agrees(context, &p, POSTERIORS, views);
    problem_free(&p);
}

/* So little shared memory that the labels cannot be in one workgroup. */
LIMITED_DEVICE_TEST(checked, labels_split_over_workgroups, .shared_bytes = 4096)
{
    problem p = PROBLEM(.B = 1, .T = 2, .K = 2, .C = 256);
    expect_op_agrees(context, &p, LOGZ, views);
    problem_free(&p);
}
