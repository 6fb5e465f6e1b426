/* CLBlast as the OpenCL backend's matrix product. */
#include "src/core/gemm.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>

static const segue_context_params WITH_CLBLAST = {.gemm = SEGUE_GEMM_CLBLAST};

/* The matrices lie in one tensor, at odd offsets and with NaN all around them. */
typedef struct example {
    segue_context *context;
    segue_plain_product product;
    segue_tensor *tensor;
    float *host;
} example;

static segue_span next_span(uint64_t *used, uint64_t elements)
{
    segue_span span = {.offset = 4 * (*used + 3), .bytes = 4 * elements};
    *used += elements + 6;
    return span;
}

static void draw_operands(const example *e, uint32_t seed)
{
    size_t bytes = segue_tensor_bytes(e->tensor);
    for (size_t i = 0; i < bytes / 4; i++)
        e->host[i] = NAN;
    const segue_span operands[] = {e->product.left, e->product.right};
    for (int side = 0; side < 2; side++)
        for (uint64_t i = 0; i < operands[side].bytes / 4; i++) {
            seed = seed * 1664525 + 1013904223;
            e->host[operands[side].offset / 4 + i] = (float)(seed >> 8) * 0x1p-23f - 1;
        }
    require_ok(e->context, segue_tensor_write(e->tensor, e->host, bytes));
}

static example new_example(segue_context *context, segue_plain_product p)
{
    uint64_t used = 0;
    p.left = next_span(&used, (uint64_t)p.rows * p.depth);
    p.right = next_span(&used, (uint64_t)p.depth * p.columns);
    p.result = next_span(&used, (uint64_t)p.rows * p.columns);
    example e = {context, p, .host = malloc(4 * used)};
    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE((int64_t)used), NULL, &e.tensor));
    e.product.left.block = e.product.right.block = e.product.result.block =
        segue_tensor_span(e.tensor).block;
    draw_operands(&e, 1);
    return e;
}

static segue_status multiply(const example *e)
{
    segue_work work = segue_work_begin(e->context);
    cr_assert(segue_work_has_gemm(&work, &e->product));
    segue_work_gemm(&work, &e->product);
    return segue_work_end(&work);
}

/* Compares every `stride`th element with float64, and releases the example. */
static void expect_product(example e, uint64_t stride)
{
    const segue_plain_product *p = &e.product;
    require_ok(e.context, segue_tensor_read(e.tensor, e.host, segue_tensor_bytes(e.tensor)));
    const float *left = e.host + p->left.offset / 4, *right = e.host + p->right.offset / 4;
    const float *result = e.host + p->result.offset / 4;
    uint64_t count = (uint64_t)p->rows * p->columns;
    for (uint64_t i = 0; i < count; i += stride) {
        uint64_t row = i / p->columns, column = i % p->columns;
        double sum = 0;
        for (uint64_t k = 0; k < p->depth; k++)
            sum += (double)left[p->left_transposed ? k * p->rows + row : row * p->depth + k] *
                   right[p->right_transposed ? column * p->depth + k : k * p->columns + column];
        if (!(fabs(result[i] - sum) <= 1e-6 * p->depth))
            cr_assert_fail("element %zu is %g, not %g", (size_t)i, result[i], sum);
    }
    cr_expect(isnan(result[-1]) && isnan(result[count]));
    segue_tensor_destroy(e.tensor);
    free(e.host);
}

static void expect_each_layout(segue_context *context, segue_plain_product p, uint64_t stride)
{
    for (int layout = 0; layout < 4; layout++) {
        p.left_transposed = layout & 1;
        p.right_transposed = layout & 2;
        example e = new_example(context, p);
        OK(multiply(&e));
        expect_product(e, stride);
    }
}

DEVICE_TEST(gemm, is_a_choice_that_only_opencl_has)
{
    segue_plain_product product = {.rows = 2, .columns = 2, .depth = 2};
    segue_context *own = open_sibling(context, (segue_context_params){.gemm = SEGUE_GEMM_OWN});
    segue_work work = segue_work_begin(own);
    cr_expect_not(segue_work_has_gemm(&work, &product));
    segue_context_destroy(own);

    segue_context_params params = {.device = device_id(context), .gemm = SEGUE_GEMM_CLBLAST + 1};
    segue_context *other;
    segue_error error;
    cr_expect_eq(segue_context_create(&params, &other, &error), SEGUE_BAD_ARGUMENT);
    params.gemm = SEGUE_GEMM_CLBLAST;
    cr_assert_eq(segue_context_create(&params, &other, &error),
                 is_opencl(context) ? SEGUE_OK : SEGUE_NO_DEVICE);
    if (other) {
        work = segue_work_begin(other);
        cr_expect(segue_work_has_gemm(&work, &product));
        product.left.offset = UINT64_C(1) << 33;
        cr_expect_not(segue_work_has_gemm(&work, &product));
        cr_expect_not(segue_work_has_gemm(&work, &(segue_plain_product){.rows = 2, .columns = 2}));
    }
    segue_context_destroy(other);
}

static void expect_measured_and_replayed(segue_context *context, segue_plain_product product)
{
    example e = new_example(context, product);
    uint64_t bytes;
    OK(segue_measure_begin(context));
    OK(multiply(&e));
    OK(segue_measure_end(context, &bytes));
    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(multiply(&e));
    OK(segue_recording_end(context, &recording));
    cr_expect_eq(segue_context_usage(context).peak_working_bytes, bytes);
    draw_operands(&e, 2);
    OK(segue_recording_replay(recording));
    expect_product(e, 1);
}

static void check_clblast(segue_context *context)
{
    segue_plain_product small = {.rows = 37, .columns = 19, .depth = 45};
    segue_context *first = open_sibling(context, WITH_CLBLAST);
    expect_measured_and_replayed(first, small);
    expect_each_layout(first, small, 1);

    /* This one is cut in two, and goes through working memory. It outlives the first, which empties
     * CLBlast's cache as it goes. */
    segue_context_params slow = WITH_CLBLAST;
    slow.limits.compute_units = 1;
    segue_context *second = open_sibling(context, slow);
    example e = new_example(second, small);
    require_ok(second, multiply(&e));
    segue_context_destroy(first);
    expect_product(e, 1);
    expect_each_layout(second, (segue_plain_product){.rows = 2051, .columns = 1027, .depth = 1001},
                       997);
    segue_context_destroy(second);
}

static int devices_with_clblast;

static void check_if_opencl(segue_context *context)
{
    if (is_opencl(context)) {
        check_clblast(context);
        devices_with_clblast++;
    }
}

/* In one test, since CLBlast takes seconds to build. */
Test(slow_gemm, clblast_agrees_with_float64)
{
    on_each_device(check_if_opencl, (segue_limits){0});
    if (devices_with_clblast == 0)
        SKIP("only OpenCL has CLBlast");
}
