/* What the host can see is refused at once, by a message that names the argument. */
#include "compare.h"

#include <stdio.h>

static problem example(unsigned features)
{
    return PROBLEM(.B = 2, .T = 9, SMALL_TABLES,
                   .features = ALL_ARRAYS | RAGGED | WEIGHTED | CONSTRAINED | features);
}

static segue_tensor *zeros(segue_context *context, segue_dtype dtype, segue_shape shape)
{
    segue_tensor *tensor;
    require_ok(context, segue_tensor_create(context, dtype, shape, NULL, &tensor));
    return tensor;
}

/* The header's name for the tensor in that slot. */
static const char *argument_name(enum op op, int slot)
{
    static const char *const totals[OPS] = {"log_z", "log_z", "score", "score",
                                            "loss",  "loss",  "log_z"};
    return slot == TOTALS ? totals[op] : slot_name(slot);
}

static void expect_refused_with(call c, int slot, segue_tensor *replacement)
{
    c.tensors[slot] = replacement;
    expect_failure(c.context, call_queue(&c), SEGUE_BAD_ARGUMENT, argument_name(c.op, slot));
}

/* Replaces each tensor of each operation in turn; `spoil` may return NULL to pass one over. */
static void expect_each_refused(segue_context *context,
                                segue_tensor *(*spoil)(segue_context *, int, const segue_tensor *))
{
    problem p = example(0);
    for (int op = 0; op < OPS; op++) {
        call c = call_prepare(context, &p, op, (call_options){.counts_chunks = true});
        for (int slot = 0; slot < SLOTS; slot++) {
            segue_tensor *spoilt = c.tensors[slot] ? spoil(context, slot, c.tensors[slot]) : NULL;
            if (spoilt)
                expect_refused_with(c, slot, spoilt);
            segue_tensor_destroy(spoilt);
        }
        call_free(&c);
    }
    expect_op_agrees(context, &p, LOGZ, (call_options){0});
    problem_free(&p);
}

static segue_tensor *with_longer_last_axis(segue_context *context, int slot,
                                           const segue_tensor *tensor)
{
    segue_shape shape = segue_tensor_shape(tensor);
    shape.size[shape.rank - 1]++;
    /* The emissions define the sizes, so it is the other arrays that would be at fault. */
    return slot == EMISSION ? NULL : zeros(context, segue_tensor_dtype(tensor), shape);
}

static segue_tensor *with_two_more_axes(segue_context *context, int slot,
                                        const segue_tensor *tensor)
{
    (void)slot;
    segue_shape shape = segue_tensor_shape(tensor);
    shape.size[shape.rank++] = 1;
    shape.size[shape.rank++] = 1;
    return zeros(context, segue_tensor_dtype(tensor), shape);
}

static segue_tensor *with_another_type(segue_context *context, int slot, const segue_tensor *tensor)
{
    (void)slot;
    segue_dtype dtype = segue_tensor_dtype(tensor) == SEGUE_INT32 ? SEGUE_FLOAT32 : SEGUE_INT32;
    return zeros(context, dtype, segue_tensor_shape(tensor));
}

DEVICE_TEST(bad_arguments, wrong_size)
{
    expect_each_refused(context, with_longer_last_axis);
}

DEVICE_TEST(bad_arguments, wrong_rank)
{
    expect_each_refused(context, with_two_more_axes);
}

DEVICE_TEST(bad_arguments, wrong_type)
{
    expect_each_refused(context, with_another_type);
}

DEVICE_TEST(bad_arguments, float64_scores)
{
    problem p = example(0);
    call c = call_prepare(context, &p, LOGZ, (call_options){0});
    for (int array = 0; array < ARRAYS; array++)
        expect_refused_with(c, array, zeros(context, SEGUE_FLOAT64, array_shape(&p, array)));
    problem_free(&p);
}

DEVICE_TEST(bad_arguments, transition_with_the_wrong_number_of_durations)
{
    problem p = example(0);
    call c = call_prepare(context, &p, LOGZ, (call_options){0});
    expect_refused_with(c, TRANSITION,
                        zeros(context, SEGUE_FLOAT32, SEGUE_SHAPE(p.K - 1, p.C, p.C)));
    problem_free(&p);
}

DEVICE_TEST(bad_arguments, missing_tensors)
{
    const int required[] = {EMISSION,     DURATION,         TRANSITION, LENGTHS,
                            GIVEN_LABELS, GIVEN_BOUNDARIES, TOTALS};
    problem p = example(PACKED);
    call c = call_prepare(context, &p, SCORE, (call_options){0});
    for (size_t i = 0; i < COUNT_OF(required); i++)
        expect_refused_with(c, required[i], NULL);
    expect_failure(context, segue_semicrf_logz(context, NULL, c.tensors[TOTALS]),
                   SEGUE_BAD_ARGUMENT, "model");
    problem_free(&p);
}

DEVICE_TEST(bad_arguments, negative_max_length)
{
    problem p = example(PACKED);
    p.max_length = -1;
    call c = call_prepare(context, &p, LOGZ, (call_options){0});
    expect_failure(context, call_queue(&c), SEGUE_BAD_ARGUMENT, "max_length");
    problem_free(&p);
}

DEVICE_TEST(bad_arguments, tensor_of_another_context)
{
    segue_context *other;
    segue_context_params params = {.device = device_id(context)};
    cr_assert_eq(segue_context_create(&params, &other, NULL), SEGUE_OK);
    problem p = example(0);
    call c = call_prepare(context, &p, LOGZ, (call_options){0});
    expect_refused_with(c, TAIL, zeros(other, SEGUE_FLOAT32, array_shape(&p, TAIL)));
    segue_context_destroy(other);
    problem_free(&p);
}

DEVICE_TEST(bad_arguments, overlapping_outputs)
{
    problem p = example(0);
    call c = call_prepare(context, &p, MARGINALS, (call_options){0});
    expect_refused_with(c, GRADIENTS + EMISSION, c.tensors[EMISSION]);
    expect_refused_with(c, GRADIENTS + START, c.tensors[GRADIENTS + END]);

    /* One shared element is too many, and none is fine. */
    segue_tensor *both = zeros(context, SEGUE_FLOAT32, SEGUE_SHAPE(2 * p.C)), *overlapping;
    segue_shape shape = SEGUE_SHAPE(p.C);
    require_ok(context, segue_tensor_view(both, 0, shape, &c.tensors[GRADIENTS + INITIAL]));
    require_ok(context, segue_tensor_view(both, p.C, shape, &c.tensors[GRADIENTS + FINAL]));
    require_ok(context, segue_tensor_view(both, p.C - 1, shape, &overlapping));
    expect_refused_with(c, GRADIENTS + FINAL, overlapping);
    require_ok(context, call_queue(&c));

    call decoding = call_prepare(context, &p, DECODE, (call_options){0});
    expect_refused_with(decoding, BEST_LABELS, decoding.tensors[BEST_BOUNDARIES]);
    problem_free(&p);
}

/* The message must give the size that was refused. */
static void expect_sizes_refused(segue_context *context, problem sizes, segue_status status,
                                 int64_t at_fault)
{
    segue_semicrf model = {
        .emission = zeros(context, SEGUE_FLOAT32, array_shape(&sizes, EMISSION)),
        .duration = zeros(context, SEGUE_FLOAT32, array_shape(&sizes, DURATION)),
        .transition = zeros(context, SEGUE_FLOAT32, array_shape(&sizes, TRANSITION)),
    };
    segue_semicrf_decoding decoding = {.segment_count =
                                           zeros(context, SEGUE_INT32, SEGUE_SHAPE(1))};
    char size[24];
    snprintf(size, sizeof size, "%lld", (long long)at_fault);
    expect_failure(context, segue_semicrf_decode(context, &model, &decoding), status, size);
}

DEVICE_TEST(bad_arguments, no_durations_or_no_labels)
{
    expect_sizes_refused(context, (problem){.B = 1, .T = 2, .K = 0, .C = 3}, SEGUE_BAD_ARGUMENT, 0);
    expect_sizes_refused(context, (problem){.B = 1, .T = 2, .K = 3, .C = 0}, SEGUE_BAD_ARGUMENT, 0);
}

DEVICE_TEST(bad_arguments, sizes_past_the_limits)
{
    int64_t K = SEGUE_SEMICRF_MAX_DURATIONS + 1, C = SEGUE_SEMICRF_MAX_LABELS + 1;
    int64_t B = SEGUE_SEMICRF_MAX_POSITIONS + 1;
    expect_sizes_refused(context, (problem){.B = 1, .T = 2, .K = K, .C = 2}, SEGUE_PAST_LIMIT, K);
    expect_sizes_refused(context, (problem){.B = 1, .T = 2, .K = 2, .C = C}, SEGUE_PAST_LIMIT, C);
    expect_sizes_refused(context, (problem){.B = B, .T = 0, .K = 2, .C = 2}, SEGUE_PAST_LIMIT, B);
}

DEVICE_TEST(slow_bad_arguments, transition_past_the_limit)
{
    problem sizes = {.B = 1, .T = 2, .K = 65, .C = 1024, .features = BY_DURATION};
    expect_sizes_refused(context, sizes, SEGUE_PAST_LIMIT, sizes.K);
}

LIMITED_DEVICE_TEST(bad_arguments, table_larger_than_a_binding, SMALL_BINDINGS)
{
    problem p = PROBLEM(.B = 1, .T = 4, .K = 3, .C = 150);
    call c = call_prepare(context, &p, LOGZ, (call_options){0});
    expect_failure(context, call_queue(&c), SEGUE_PAST_LIMIT, "bind");
    problem_free(&p);
}
