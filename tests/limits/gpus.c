#include "gpus.h"

#include <criterion/criterion.h>

#define GIBIBYTE (UINT64_C(1) << 30)

static segue_context *open_gpu(segue_device_kind kind, uint32_t units, dry_params params)
{
    params.kind = kind;
    params.limits = (segue_limits){.threads = 256,
                                   .shared_bytes = 32768,
                                   .subgroup_size = 32,
                                   .vector_width = 1,
                                   .compute_units = units,
                                   .binding_bytes = 4 * GIBIBYTE - 1,
                                   .buffer_bytes = 16 * GIBIBYTE,
                                   .memory_bytes = 48 * GIBIBYTE,
                                   .tensor_rows = 1,
                                   .tensor_columns = 1};
    segue_context *context;
    segue_error error;
    cr_assert_eq(dry_context_create(&params, &context, &error), SEGUE_OK, "%s", error.message);
    return context;
}

segue_context *open_large_gpu(void)
{
    return open_gpu(SEGUE_DEVICE_DISCRETE, 132, (dry_params){0});
}

segue_context *open_small_gpu(uint32_t units, dry_params params)
{
    return open_gpu(SEGUE_DEVICE_INTEGRATED, units, params);
}
