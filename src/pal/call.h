/* What all of PAL's calls share: checking tensors, and laying out grids. */
#ifndef SEGUE_PAL_CALL_H
#define SEGUE_PAL_CALL_H

#include "kernels/layout.h"
#include "src/core/arguments.h"
#include "src/core/sizes.h"

#include <segue/pal.h>

typedef struct pal_call {
    segue_work work;
    segue_arguments checked;
} pal_call;

/* Accepts NULL. A call that is only measured takes hosted tensors too. */
static inline void pal_check(pal_call *call, segue_argument argument, segue_dtype dtype,
                             segue_shape shape)
{
    if (segue_work_is_measured(&call->work))
        argument.use |= SEGUE_MAY_BE_HOSTED;
    segue_check_tensor(&call->work, &call->checked, argument, dtype, shape);
}

/* The most that a kernel can see of one array, which it indexes with 32 bits. */
static inline uint64_t pal_binding_bytes(const pal_call *call)
{
    return least(call->work.device->limits.binding_bytes, UINT64_C(4) * UINT32_MAX);
}

/* For a workgroup with barriers. */
static inline uint32_t pal_threads(const pal_call *call, uint32_t wanted)
{
    const segue_limits *limits = &call->work.device->limits;
    return limits->vector_width > 1 ? 1 : least(wanted, power_of_two_below(limits->threads));
}

/* A sample's searches take about as long as moving a line of the cache. */
static inline segue_grid pal_grid(uint32_t threads, uint32_t x, uint32_t y, uint64_t samples)
{
    return (segue_grid){threads, {x, y}, .bytes = 64 * samples};
}

/* For kernels/parts.inc: `parts` workgroups for each of `lanes`. */
static inline segue_grid pal_part_grid(uint32_t threads, uint64_t parts, uint32_t lanes,
                                       uint64_t samples)
{
    segue_grid grid = pal_grid(threads, 0, lanes, samples);
    grid.groups[2] = segue_count_layers(parts, grid.bytes);
    grid.groups[0] = divide_up(parts, grid.groups[2]);
    return grid;
}

/* A thread for each of `items`, without barriers. */
static inline segue_grid pal_item_grid(const pal_call *call, uint64_t items, uint32_t lanes,
                                       uint64_t samples)
{
    uint32_t threads = least(64, call->work.device->limits.threads);
    return pal_part_grid(threads, divide_up(items, threads), lanes, samples);
}

#endif
