/* Subgroups and workgroups that no device here has. The library refuses a launch that does not fit
 * the device or fill its subgroups, so each call must be planned for every such GPU. */
#include "../devices.h"
#include "../dry_backend.h"
#include "../semicrf/random.h"
#include "calls.h"
#include "src/core/sizes.h"

#include <string.h>

enum { DRAWS = 60 };

static const struct {
    uint32_t subgroup_size, threads, shared_bytes;
} GPUS[] = {
    {64, 1024, 65536}, {64, 256, 32768}, {64, 128, 16384},   {32, 896, 65536},  {32, 448, 65536},
    {16, 448, 32768},  {8, 224, 16384},  {128, 1024, 32768}, {128, 128, 16384}, {1, 448, 16384},
};

/* Each with the largest of its sizes. */
static const struct {
    call *call;
    sizes largest;
} CALLS[] = {
    {crf_logz, {40, 20000, 1024, .depth = 4096}},
    {crf_gradients, {300, 2000, 1024, .depth = 4096}},
    {crf_gradients, {30, 2000, 200, 300, .by_duration = true}},
    {crf_decode, {300, 2000, 1024, 4096, .packed = true}},
    {crf_partial_loss, {30, 2000, 100, .depth = 300}},
    {crf_score, {30, 2000, 100, .depth = 300}},
    {crf_entropy, {30, 2000, 1024, .depth = 300}},
    {crf_posteriors, {30, 2000, 100, 300, .count = 100}},
    {crf_sample, {30, 2000, 300, 300, .count = 100}},
    {crf_n_best, {30, 2000, 300, 300, .count = 8}},
    {crf_stream, {1, 2000, 1024, .depth = 1000}},
    {duration_table, {.width = 1024, .depth = 4096}},
    {pal_backward, {30, 20000, 64, .depth = 200}},
    {pal_push, {30, 20, 64, 200, .count = 8}},
    {graph_linear, {1, 5000, 5000, .depth = 5000}},
    {graph_attention, {8, 3000, 128, .count = 3000}},
    {graph_sample, {1, 300, .width = 100000}},
    {graph_softmax, {1, 300, .width = 100000}},
    {graph_norm, {1, 3000, .width = 10000}},
    {graph_pool, {30, 3000, .width = 1000}},
    {graph_accumulate, {30, 3000, .width = 1000}},
    {graph_reduce, {1, 30000, .width = 1000}},
    {graph_training, {1, 300, 300, .depth = 3}},
};

/* Small sizes are as likely as large ones. */
static int64_t up_to(uint64_t *random, int64_t largest)
{
    return largest ? (int64_t)pow((double)largest + 1, 1 - random_uniform(random)) : 0;
}

static void expect_whole_teams(void *user, const segue_recipe *recipe)
{
    (void)user;
    for (uint32_t i = 0; i < recipe->kernel->constant_count; i++) {
        uint32_t lanes = recipe->constants[i];
        if (strcmp(recipe->kernel->constant_names[i], "LANES") == 0 &&
            (!lanes || lanes & (lanes - 1) || recipe->threads % lanes))
            cr_expect_fail("%s has teams of %u in %u threads", recipe->kernel->name, lanes,
                           recipe->threads);
    }
}

Test(slow_descriptions, of_other_gpus_suit_every_call)
{
    uint64_t random = 0;
    for (size_t draw = 0; draw < COUNT_OF(GPUS) * COUNT_OF(CALLS) * DRAWS; draw++) {
        size_t gpu = draw % COUNT_OF(GPUS), index = draw / COUNT_OF(GPUS) % COUNT_OF(CALLS);
        dry_params params = {.kind = SEGUE_DEVICE_DISCRETE,
                             .limits = {.threads = GPUS[gpu].threads,
                                        .shared_bytes = GPUS[gpu].shared_bytes,
                                        .subgroup_size = GPUS[gpu].subgroup_size,
                                        .vector_width = 1,
                                        .registers = (uint32_t)random_between(&random, 32, 256),
                                        .compute_units = (uint32_t)up_to(&random, 300),
                                        .binding_bytes = UINT32_MAX,
                                        .buffer_bytes = UINT32_MAX,
                                        .memory_bytes = UINT64_C(1) << 36,
                                        .tensor_rows = 1,
                                        .tensor_columns = 1},
                             .on_recipe = expect_whole_teams};
        sizes size = CALLS[index].largest;
        int64_t *each[] = {&size.batch, &size.length, &size.width, &size.depth, &size.count};
        for (size_t i = 0; i < COUNT_OF(each); i++)
            *each[i] = up_to(&random, *each[i]);

        segue_context *context;
        segue_error error;
        if (dry_context_create(&params, &context, &error) != SEGUE_OK)
            cr_assert_fail("%s", error.message);
        if (CALLS[index].call(&(arrays){.context = context}, size) != SEGUE_OK)
            cr_expect_fail("GPU %zu, call %zu, draw %zu: %s", gpu, index, draw,
                           segue_context_error(context));
        segue_context_destroy(context);
    }
}
