/* An MLP, whose passes use every way of finishing a product, with either library's kernels. */
#include "harness.h"
#include "layers.h"

#include <string.h>

enum { ROWS = 21, WIDTH = 13, HIDDEN = 36 };
enum { X, UP, BIAS, DOWN };

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    (void)settings;
    segue_value *hidden =
        segue_nn_linear(graph, inputs[X], inputs[UP],
                        &(segue_linear_params){.bias = inputs[BIAS], .activation = SEGUE_GELU});
    return segue_nn_linear(graph, hidden, inputs[DOWN],
                           &(segue_linear_params){.residual = inputs[X], .transposed = true});
}

static void reference(const test_data *data, double *result)
{
    double hidden[ROWS * HIDDEN], *const *arrays = data->arrays;
    apply_linear(
        &(reference_linear){ROWS, WIDTH, HIDDEN, arrays[UP], arrays[BIAS], NULL, false, SEGUE_GELU},
        arrays[X], hidden);
    apply_linear(&(reference_linear){ROWS, HIDDEN, WIDTH, arrays[DOWN], NULL, arrays[X], true,
                                     SEGUE_IDENTITY},
                 hidden, result);
}

/* Returns how many of Segue's own kernels it launched. */
static uint64_t check_with(const segue_context *sibling, segue_gemm_choice gemm)
{
    segue_context *context = open_sibling(sibling, (segue_context_params){.gemm = gemm});
    check_case(context, &(test_case){
                            "an MLP",
                            INPUTS({.shape = SEGUE_SHAPE(ROWS, WIDTH)},
                                   {SEGUE_SHAPE(WIDTH, HIDDEN), .deviation = 0.3},
                                   {.shape = SEGUE_SHAPE(HIDDEN)},
                                   {SEGUE_SHAPE(WIDTH, HIDDEN), .deviation = 0.2}),
                            .build = build,
                            .reference = reference,
                        });
    uint64_t launches = segue_context_usage(context).dispatches;
    segue_context_destroy(context);
    return launches;
}

DEVICE_TEST(slow_gemm_choice, either_agrees_with_float64)
{
    uint64_t launches = check_with(context, SEGUE_GEMM_OWN);
    if (strstr(device_id(context), "opencl"))
        cr_expect_lt(check_with(context, SEGUE_GEMM_CLBLAST), launches);
}
