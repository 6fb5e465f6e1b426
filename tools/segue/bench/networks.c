/* segue bench gemm | attention | transformer */
#include "arrays.h"
#include "graphs.h"
#include "report.h"

#include <inttypes.h>
#include <segue/transformer.h>

enum { HEAD_WIDTH = 64 };

/* Both operands are parameters, whose float16 copies last, so that a run is the product alone. */
static segue_value *build_gemm(struct trial *trial)
{
    int64_t rows = trial->sizes.size[0], columns = trial->sizes.size[1];
    int64_t depth = trial->sizes.size[2];
    segue_graph *graph = trial->graph;
    segue_initial normal = {.deviation = 1};
    segue_value *left = segue_graph_parameter(graph, "left", SEGUE_SHAPE(rows, depth), normal);
    segue_value *right = segue_graph_parameter(graph, "right", SEGUE_SHAPE(depth, columns), normal);
    return segue_nn_linear(graph, left, right, NULL);
}

static double gemm_flops(const struct trial *trial)
{
    const int64_t *size = trial->sizes.size;
    return 2 * (double)size[0] * (double)size[1] * (double)size[2];
}

int run_bench_gemm(const struct invocation *call)
{
    static const struct sample_shape SAMPLES[] = {
        {NULL, {3, {4096, 4096, 4096}}, ON_GPU}, {NULL, {3, {4096, 3072, 768}}, ON_GPU},
        {NULL, {3, {4099, 1001, 777}}, ON_GPU},  {NULL, {3, {512, 512, 512}}, ON_CPU},
        {NULL, {3, {515, 251, 197}}, ON_CPU},    {NULL, {3, {128, 768, 3072}}, ON_BOTH},
    };
    static const struct graph_part GEMM = {
        .axes = "M,N,K",
        .shape_help = "an M x K matrix times a K x N one; may be repeated",
        .samples = SAMPLES,
        .sample_count = COUNT_OF(SAMPLES),
        .only_operation = "gemm",
        .build = build_gemm,
        .flops = gemm_flops,
    };
    return run_graph_bench(call, &GEMM);
}

/* For each position: its scores, and its sum of values. */
static double attention_flops_per_row(const struct trial *trial, double length, double width)
{
    return (trial->causal ? 2 : 4) * length * width;
}

static segue_value *build_attention(struct trial *trial)
{
    int64_t batch = trial->sizes.size[0], length = trial->sizes.size[1];
    int64_t heads = trial->sizes.size[2], head_width = trial->sizes.size[3];
    if (head_width > SEGUE_NN_MAX_HEAD_WIDTH)
        fail("D is %" PRId64 "; expected at most %d", head_width, SEGUE_NN_MAX_HEAD_WIDTH);
    segue_value *x = trial_input(trial, SEGUE_SHAPE(batch, length, 3 * heads * head_width));
    return segue_nn_attention(trial->graph, x,
                              &(segue_attention_params){.heads = heads, .causal = trial->causal});
}

static double attention_flops(const struct trial *trial)
{
    const int64_t *size = trial->sizes.size;
    double length = (double)size[1], width = (double)(size[2] * size[3]);
    return (double)size[0] * length * attention_flops_per_row(trial, length, width);
}

int run_bench_attention(const struct invocation *call)
{
    static const struct sample_shape SAMPLES[] = {
        {NULL, {4, {1, 256, 8, HEAD_WIDTH}}, ON_CPU},
        {NULL, {4, {1, 1024, 8, HEAD_WIDTH}}, ON_BOTH},
        {NULL, {4, {1, 4096, 8, HEAD_WIDTH}}, ON_GPU},
        {NULL, {4, {1, 16384, 8, HEAD_WIDTH}}, ON_GPU},
        {NULL, {4, {1, 65536, 8, HEAD_WIDTH}}, ON_GPU},
    };
    static const struct graph_part ATTENTION = {
        .axes = "B,T,H,D",
        .shape_help = "H heads of width D; may be repeated",
        .samples = SAMPLES,
        .sample_count = COUNT_OF(SAMPLES),
        .attends = true,
        .build = build_attention,
        .flops = attention_flops,
    };
    return run_graph_bench(call, &ATTENTION);
}

/* The model of PyTorch's nn.TransformerEncoder, with GELU and without dropout. */
static segue_value *build_transformer(struct trial *trial)
{
    int64_t layers = trial->sizes.size[0], width = trial->sizes.size[1];
    int64_t batch = trial->sizes.size[2], length = trial->sizes.size[3];
    if (width % HEAD_WIDTH)
        fail_usage("the width is %" PRId64 "; expected a multiple of %d", width, HEAD_WIDTH);
    segue_value *x = trial_input(trial, SEGUE_SHAPE(batch, length, width));
    segue_block_params block = {
        .post_norm = true, .heads = width / HEAD_WIDTH, .causal = trial->causal};
    return segue_transformer_stack(trial->graph, "encoder", x, layers, &block);
}

static double transformer_flops(const struct trial *trial)
{
    const int64_t *size = trial->sizes.size;
    double width = (double)size[1], length = (double)size[3], weights = 12 * width * width;
    return (double)(size[0] * size[2]) * length *
           (2 * weights + attention_flops_per_row(trial, length, width));
}

int run_bench_transformer(const struct invocation *call)
{
    static const struct sample_shape SAMPLES[] = {
        {"tiny", {4, {2, 128, 8, 64}}, ON_CPU},   {"bert-1", {4, {12, 768, 1, 128}}, ON_GPU},
        {"small", {4, {6, 256, 64, 64}}, ON_GPU}, {"bert-32", {4, {12, 768, 32, 128}}, ON_GPU},
        {"long", {4, {4, 512, 1, 8192}}, ON_GPU},
    };
    static const struct graph_part TRANSFORMER = {
        .axes = "L,W,B,T",
        .shape_help =
            "L layers of width W, or tiny, bert-1, small, bert-32 or long; may be repeated",
        .samples = SAMPLES,
        .sample_count = COUNT_OF(SAMPLES),
        .attends = true,
        .build = build_transformer,
        .flops = transformer_flops,
    };
    return run_graph_bench(call, &TRANSFORMER);
}
