/* Small enough for Oclgrind and the Vulkan validation layer. Each case runs every operation. */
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
    expect_agreement_with(context, tiny_batch(EVERYTHING), views);
}

LIMITED_DEVICE_TEST(checked, at_the_floor, FLOOR_LIMITS)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 6, AWKWARD_TABLES, .features = ALL_ARRAYS));
}

DEVICE_TEST(checked, more_durations_than_registers_hold)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 3, .K = SEGUE_SEMICRF_MAX_DURATIONS, .C = 3,
                                      .features = ALL_ARRAYS));
}

LIMITED_DEVICE_TEST(checked, across_bindings, .binding_bytes = 8192)
{
    expect_agreement_with(context,
                          PROBLEM(.B = 2, .T = 700, SMALL_TABLES, .features = ALL_ARRAYS,
                                  .lengths = (int32_t[]){700, 30}),
                          views);
}
