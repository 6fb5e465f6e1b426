/* How a large GPU's work is shared out, seen on a device that runs nothing. */
#include "../dry_backend.h"
#include "src/core/sizes.h"

#include <criterion/criterion.h>
#include <segue/segue.h>
#include <string.h>

typedef struct sizes {
    int64_t B, T, K, C;
    bool by_duration;
} sizes;

static void note_widest_scan(void *user, const segue_command *command, const segue_recipe *recipe)
{
    uint64_t *widest = user;
    if (recipe && strstr(recipe->kernel->name, "_scan"))
        *widest = most(*widest, (uint64_t)command->groups[0] * command->groups[2]);
}

static segue_tensor *unset(segue_context *context, segue_dtype dtype, segue_shape shape)
{
    segue_tensor *tensor;
    cr_assert_eq(segue_tensor_create(context, dtype, shape, NULL, &tensor), SEGUE_OK);
    return tensor;
}

static void expect_many_jobs(sizes of)
{
    uint64_t widest = 0;
    const dry_params params = {
        .kind = SEGUE_DEVICE_DISCRETE,
        .limits = {.threads = 1024,
                   .shared_bytes = 49152,
                   .subgroup_size = 32,
                   .vector_width = 1,
                   .compute_units = 132,
                   .binding_bytes = UINT32_MAX,
                   .buffer_bytes = UINT64_C(1) << 35,
                   .memory_bytes = UINT64_C(1) << 36,
                   .tensor_rows = 1,
                   .tensor_columns = 1,
                   .registers = 255},
        .on_command = note_widest_scan,
        .user = &widest,
    };
    segue_context *context;
    cr_assert_eq(dry_context_create(&params, &context, NULL), SEGUE_OK);
    const segue_shape scores = SEGUE_SHAPE(of.B, of.T, of.C);
    const segue_semicrf model = {
        .emission = unset(context, SEGUE_FLOAT32, scores),
        .duration = unset(context, SEGUE_FLOAT32, SEGUE_SHAPE(of.K, of.C)),
        .transition =
            unset(context, SEGUE_FLOAT32,
                  of.by_duration ? SEGUE_SHAPE(of.K, of.C, of.C) : SEGUE_SHAPE(of.C, of.C)),
    };
    segue_tensor *totals = unset(context, SEGUE_FLOAT32, SEGUE_SHAPE(of.B));
    const segue_semicrf_gradients gradients = {.emission = unset(context, SEGUE_FLOAT32, scores)};
    const segue_semicrf_decoding decoding = {
        .labels = unset(context, SEGUE_INT32, SEGUE_SHAPE(of.B, of.T))};
    for (int call = 0; call < 3; call++) {
        widest = 0;
        segue_status status =
            call == 0   ? segue_semicrf_logz(context, &model, totals)
            : call == 1 ? segue_semicrf_marginals(context, &model, NULL, totals, &gradients)
                        : segue_semicrf_decode(context, &model, &decoding);
        cr_assert(status == SEGUE_OK && segue_wait(context) == SEGUE_OK, "%s",
                  segue_context_error(context));
        cr_expect_geq(widest, 48, "call %d on %d, %d, %d, %d has %d jobs", call, (int)of.B,
                      (int)of.T, (int)of.K, (int)of.C, (int)widest);
    }
    segue_context_destroy(context);
}

Test(geometry, cuts_few_long_sequences_into_chunks_at_any_size)
{
    const sizes cases[] = {
        {1, 1000000, 200, 6, false},    {1, 100000000, 200, 6, false},
        {1, 10000000, 1000, 24, false}, {3, 10000000, 1000, 24, false},
        {1, 10000000, 16000, 3, false}, {2, 1000000, 600, 90, false},
        {1, 3000000, 16, 128, false},   {1, 200000000, 2, 2, false},
        {1, 1000000, 8, 1000, false},   {1, 20000, 20, 7, true},
        {2, 10000000, 30, 39, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_many_jobs(cases[i]);
}
