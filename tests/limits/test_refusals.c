/* Just past each limit, the refusal names it, and comes before any kernel or working memory. */
#include "../devices.h"
#include "calls.h"
#include "gpus.h"
#include "src/core/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void expect_refusal(segue_context *context, segue_status status, int64_t limit)
{
    const char *message = segue_context_error(context);
    char digits[24];
    snprintf(digits, sizeof digits, " %" PRId64, limit);
    cr_expect_eq(status, SEGUE_PAST_LIMIT, "for the limit%s: %s", digits, message);
    cr_expect(strstr(message, digits), "'%s' lacks%s", message, digits);
    segue_usage usage = segue_context_usage(context);
    cr_expect_eq(usage.kernels_built, 0, "%s", message);
    cr_expect_leq(usage.peak_working_bytes, MEBIBYTE, "%s", message);
}

Test(refusals, of_calls_come_first)
{
    const struct {
        call *call;
        sizes size;
        int64_t limit;
    } list[] = {
        {crf_logz, {1, 10, 2, .depth = 16385}, 16384},
        {crf_gradients, {1, 10, 1025, .depth = 2}, 1024},
        {crf_decode, {1, 10, 1024, 65, .by_duration = true}, 1 << 26},
        {crf_entropy, {1, (1 << 30) + 1, 1, .depth = 2}, 1 << 30},
        {crf_logz, {(1 << 15) + 1, 1 << 15, 1, .depth = 2}, 1 << 30},
        {crf_logz, {1, 1000000001, 4, .depth = 2}, 4000000000},
        {crf_sample, {2, 10, 2, 2, .count = (1 << 23) + 1}, 1 << 24},
        {crf_n_best, {1, 10, 2, 2, .count = 1025}, 1024},
        {crf_stream, {1, 10, 1025, .depth = 2}, 1024},
        {crf_stream, {1, 10, 2, .depth = 16385}, 16384},
        {duration_table, {.width = 2, .depth = 16385}, 16384},
        {pal_apply, {1, 10, 1, .depth = 1025}, 1024},
        {pal_backward, {1, 10, 65536, .depth = 2}, 65535},
        {pal_apply, {1, (1 << 29) + 1, 1, .depth = 2}, 1 << 29},
        {pal_apply, {1, 400000001, 10, .depth = 2}, 4000000000},
        {pal_push, {1, 10, 1, 2, .count = (1 << 24) + 1}, 1 << 24},
        {graph_softmax, {1, 2, .width = 1 << 30}, INT32_MAX},
        {graph_attention, {1, 2, 257, .count = 2}, 256},
        {graph_top_k, {1, 1, 2000, .count = 1025}, 1024},
        {graph_norm, {1, 1, .width = 524289}, 524288},
        {graph_sample, {1, 1, .width = 524289}, 524288},
        {graph_accumulate, {1, 524289, .width = 1}, 524288},
        {graph_convolution, {1, 10, 1, .depth = 4097}, 4096},
        {graph_pool, {(1 << 20) + 1, 1, 1, .packed = true}, 1 << 20},
        {graph_pal_edges, {.width = 1, .depth = 1025}, 1024},
    };
    for (size_t index = 0; index < COUNT_OF(list); index++) {
        segue_context *context = open_large_gpu();
        segue_status status = list[index].call(&(arrays){.context = context}, list[index].size);
        expect_refusal(context, status, list[index].limit);
        segue_context_destroy(context);
    }
}

Test(refusals, spare_what_users_bring)
{
    const struct {
        const char *what;
        call *call;
        sizes size;
    } list[] = {
        {"the longest human chromosome", crf_decode, {1, 249000000, 6, .depth = 200}},
        {"the longest of wheat", crf_logz, {1, 850000000, 4, .depth = 100}},
        {"a corpus of sentences", crf_gradients, {1000000, 30, 73, 16, .packed = true}},
        {"phones with their contexts", crf_logz, {32, 1500, 1000, .depth = 50}},
        {"a day at 1 kHz", pal_backward, {1, 86400000, 8, .depth = 128}},
        {"a long context", graph_attention, {1, 131072, 256, .count = 131072}},
        {"the mean of a chromosome's track", graph_pool, {1, 249000000, .width = 1}},
        {"a large vocabulary", graph_sample, {1, 256, .width = 262208}},
        {"its embedding", graph_embed, {8, 2048, 5376, .count = 262208}},
    };
    for (size_t index = 0; index < COUNT_OF(list); index++) {
        segue_context *context = open_large_gpu();
        cr_expect_eq(list[index].call(&(arrays){.context = context}, list[index].size), SEGUE_OK,
                     "%s: %s", list[index].what, segue_context_error(context));
        segue_context_destroy(context);
    }
}
