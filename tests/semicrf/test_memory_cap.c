/* A cap on working memory, and the query for what a call will need. */
#include "compare.h"

#include <string.h>

#define MEBIBYTE (UINT64_C(1) << 20)

static segue_status measure(call c, uint64_t cap, uint64_t *bytes)
{
    c.options.working_bytes = cap;
    require_ok(c.context, segue_measure_begin(c.context));
    segue_status status = call_queue(&c);
    require_ok(c.context, segue_measure_end(c.context, bytes));
    return status;
}

/* A cap that is enough, where one byte fewer is not. */
static uint64_t least_cap(call c)
{
    uint64_t too_little = 1, enough = 1024 * MEBIBYTE, bytes;
    require_ok(c.context, measure(c, enough, &bytes));
    while (too_little + 1 < enough) {
        uint64_t cap = (too_little + enough) / 2;
        *(measure(c, cap, &bytes) == SEGUE_OK ? &enough : &too_little) = cap;
    }
    return enough;
}

/* The peak is a high-water mark, so the caps rise, on a context that has run nothing else. */
static void expect_caps_kept(segue_context *context, const problem *p, enum op op, uint64_t hosted)
{
    segue_context *fresh = open_sibling(context, (segue_context_params){0});
    call c = call_prepare(fresh, p, op, (call_options){.hosted = hosted});
    uint64_t least = least_cap(c), peak = 0, measured;
    const uint64_t caps[] = {least, 3 * least, 1024 * MEBIBYTE};
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        require_ok(fresh, measure(c, caps[i], &measured));
        c.options.working_bytes = caps[i];
        call_upload(&c, p);
        require_ok(fresh, call_queue(&c));
        results got = call_download(&c);
        expect_correct((subject){fresh, p, op}, &got);
        results_free(&got);

        peak = measured > peak ? measured : peak;
        uint64_t used = segue_context_usage(fresh).peak_working_bytes;
        cr_expect(used == peak && used <= caps[i],
                  "%s, operation %d: took %g bytes of %g, but measured %g", device_id(fresh), op,
                  (double)used, (double)caps[i], (double)measured);
    }
    if (hosted)
        cr_expect_gt(peak, 2 * least, "operation %d: the cap never bound", op);
    call_free(&c);
    segue_context_destroy(fresh);
}

static void expect_all_keep_caps(segue_context *context, unsigned features, uint64_t hosted)
{
    problem p = PROBLEM(.B = 2, .T = 1000, SMALL_TABLES, .features = ALL_ARRAYS | features,
                        .lengths = (int32_t[]){1000, 333});
    for (int op = 0; op < OPS; op++)
        expect_caps_kept(context, &p, op, hosted);
    problem_free(&p);
}

DEVICE_TEST(memory_cap, is_kept_down_to_the_least)
{
    expect_all_keep_caps(context, 0, 0);
}

DEVICE_TEST(memory_cap, is_kept_with_hosted_tensors)
{
    expect_all_keep_caps(context, PACKED | CONSTRAINED | CENTRED, HOSTABLE_BITS);
}

FIRST_DEVICE_TEST(slow_memory_cap, is_kept_with_a_transition_by_duration)
{
    expect_all_keep_caps(context, EVERYTHING | CONSTRAINED, 0);
    expect_all_keep_caps(context, BY_DURATION | PACKED, HOSTABLE_BITS);
}

static void expect_need_stated(call c, uint64_t cap, uint64_t least)
{
    c.options.working_bytes = cap;
    expect_failure(c.context, call_queue(&c), SEGUE_OUT_OF_MEMORY, "needs about ");
    const char *phrase = strstr(segue_context_error(c.context), "needs about ");
    if (!phrase)
        return;
    uint64_t stated = strtoull(phrase + strlen("needs about "), NULL, 10), bytes;
    cr_expect(stated <= 2 * least && measure(c, stated, &bytes) == SEGUE_OK,
              "operation %d with a cap of %g asks for %g, where the least is %g", c.op, (double)cap,
              (double)stated, (double)least);
}

DEVICE_TEST(memory_cap, that_is_too_small_is_an_error_that_says_what_is_enough)
{
    problem p = PROBLEM(.B = 1, .T = 3000, SMALL_TABLES, .features = ALL_ARRAYS | CENTRED);
    for (int op = 0; op < OPS; op++) {
        call c = call_prepare(context, &p, op, (call_options){0});
        uint64_t least = least_cap(c);
        expect_need_stated(c, least - 1, least);
        expect_need_stated(c, op == SCORE ? least - 8 : least / 2, least);
        c.options.working_bytes = 1;
        expect_failure(context, call_queue(&c), SEGUE_OUT_OF_MEMORY, "bytes for the tables");
        call_free(&c);
    }
    require_ok(context, segue_wait(context));
    expect_op_agrees(context, &p, MARGINALS, (call_options){0});
    problem_free(&p);
}

DEVICE_TEST(memory_cap, measuring_neither_runs_nor_allocates)
{
    problem p = PROBLEM(.B = 2, .T = 300, SMALL_TABLES, .features = EVERYTHING | CONSTRAINED);
    for (int op = 0; op < OPS; op++) {
        call c =
            call_prepare(context, &p, op, (call_options){.hosted = op % 2 ? HOSTABLE_BITS : 0});
        segue_usage before = segue_context_usage(context);
        uint64_t bytes = 0;
        require_ok(context, measure(c, 0, &bytes));
        segue_usage after = segue_context_usage(context);
        cr_expect_gt(bytes, 0);
        cr_expect_arr_eq(&after, &before, sizeof before);
        for (int slot = 0; slot < SLOTS; slot++)
            cr_expect(!c.stores[slot] || c.stores[slot]->accesses == 0);
        call_free(&c);
    }
    problem_free(&p);
}

/* The same call on one sequence of T positions, whose stores must not be touched. */
static call stretched(call c, int64_t T)
{
    static host_array untouchable;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!c.tensors[slot] || !(SLOT_BIT(slot) & (BY_POSITION_BITS | SLOT_BIT(SEGMENTS))))
            continue;
        segue_shape shape = segue_tensor_shape(c.tensors[slot]);
        shape.size[slot == SEGMENTS ? 0 : 1] = T;
        require_ok(c.context, segue_tensor_create_hosted(
                                  c.context, segue_tensor_dtype(c.tensors[slot]), shape,
                                  host_array_store(&untouchable, true), &c.tensors[slot]));
    }
    return c;
}

DEVICE_TEST(memory_cap, the_least_grows_like_the_root_of_the_length)
{
    problem p = PROBLEM(.B = 1, .T = 1, SMALL_TABLES, .features = ALL_ARRAYS);
    for (int op = 0; op < OPS; op++) {
        call c = call_prepare(context, &p, op, (call_options){0});
        uint64_t least = least_cap(stretched(c, 30000)), bytes;
        cr_expect_eq(measure(stretched(c, 100 * 30000), 10 * least, &bytes), SEGUE_OK,
                     "operation %d: %s", op, segue_context_error(context));
        call_free(&c);
    }
    problem_free(&p);
}

LIMITED_DEVICE_TEST(memory_cap, a_chromosome_fits_a_gibibyte_unasked,
                    .memory_bytes = 1024 * MEBIBYTE)
{
    problem p = PROBLEM(.B = 1, .T = 1, .K = 200, .C = 6, .features = WITH_TAIL);
    for (int op = 0; op < OPS; op++) {
        call c = call_prepare(context, &p, op, (call_options){0});
        uint64_t bytes;
        require_ok(context, measure(stretched(c, 250000000), 0, &bytes));
        cr_expect_leq(bytes, 1024 * MEBIBYTE);
        call_free(&c);
    }
    problem_free(&p);
}

DEVICE_TEST(memory_cap, a_context_with_little_memory_makes_calls_adapt)
{
    const uint64_t limit = 256 << 10;
    segue_context *small =
        open_sibling(context, (segue_context_params){.limits.memory_bytes = limit});
    problem p = PROBLEM(.B = 1, .T = 10000, SMALL_TABLES, .features = ALL_ARRAYS | CONSTRAINED);
    call_options hosted = {.hosted = HOSTABLE_BITS};
    for (int op = 0; op < OPS; op++) {
        call roomy = call_prepare(context, &p, op, hosted);
        uint64_t usual;
        require_ok(context, measure(roomy, 0, &usual));
        cr_assert_gt(usual, limit);
        call_free(&roomy);
        expect_op_agrees(small, &p, op, hosted);
        cr_expect_leq(segue_context_usage(small).bytes_reserved, limit);
    }
    problem_free(&p);
    segue_context_destroy(small);
}
