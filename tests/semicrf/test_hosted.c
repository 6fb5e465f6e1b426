/* Arrays that stay on the host. Their stores check every access. */
#include "compare.h"

#include <string.h>

static const call_options all_hosted = {.hosted = HOSTABLE_BITS};

static problem short_batch(void)
{
    return PROBLEM(.B = 2, .T = 30, SMALL_TABLES,
                   .features = ALL_ARRAYS | CONSTRAINED | RAGGED | WEIGHTED);
}

static problem long_batch(unsigned features)
{
    return PROBLEM(.B = 4, .T = 900, SMALL_TABLES, .features = ALL_ARRAYS | features,
                   .lengths = (int32_t[]){900, 0, 3, 377});
}

DEVICE_TEST(hosted, each_tensor_alone_gives_the_same_or_is_refused)
{
    problem p = short_batch();
    for (int op = 0; op < OPS; op++) {
        results expected = device_run(context, &p, op);
        for (int slot = 0; slot < SLOTS; slot++) {
            call c = call_prepare(context, &p, op,
                                  (call_options){.hosted = SLOT_BIT(slot), .counts_chunks = true});
            if (c.stores[slot] && SLOT_BIT(slot) & HOSTABLE_BITS) {
                require_ok(context, call_queue(&c));
                results got = call_download(&c);
                expect_identical((subject){context, &p, op}, &got, &expected);
                results_free(&got);
            } else if (c.stores[slot]) {
                expect_failure(context, call_queue(&c), SEGUE_BAD_ARGUMENT, "is hosted");
                cr_expect_eq(c.stores[slot]->accesses, 0);
            }
            call_free(&c);
        }
        results_free(&expected);
    }
    problem_free(&p);
}

LIMITED_DEVICE_TEST(hosted, everything_across_windows, TINY_BINDINGS)
{
    expect_agreement_with(context, long_batch(CONSTRAINED | CENTRED | WEIGHTED), all_hosted);
    expect_agreement_with(context, long_batch(PACKED), all_hosted);
    expect_agreement_with(context, long_batch(EVERYTHING | CONSTRAINED | PACKED), all_hosted);
}

LIMITED_DEVICE_TEST(hosted, windows_of_whole_sequences, TINY_BINDINGS)
{
    expect_agreement_with(
        context,
        PROBLEM(.B = 50, .T = 41, SMALL_TABLES, .features = ALL_ARRAYS | CONSTRAINED | RAGGED),
        all_hosted);
}

DEVICE_TEST(hosted, an_empty_batch)
{
    expect_agreement_with(context, PROBLEM(.B = 2, .T = 0, SMALL_TABLES), all_hosted);
}

DEVICE_TEST(hosted, one_tensor_serves_as_two_inputs)
{
    problem p = short_batch();
    memcpy(p.scores[END], p.scores[START], (size_t)array_elements(&p, END) * sizeof(float));
    call c = call_prepare(context, &p, MARGINALS, all_hosted), shared = c;
    shared.tensors[END] = c.tensors[START];
    require_ok(context, call_queue(&shared));
    results got = call_download(&c);
    expect_correct((subject){context, &p, MARGINALS}, &got);
    results_free(&got);
    call_free(&c);
    problem_free(&p);
}

/* The first access fails, and then the last. */
static void expect_store_failure_returned(const call *c, int slot, int64_t accesses)
{
    host_array *store = c->stores[slot];
    const int64_t failing[] = {1, accesses};
    for (size_t i = 0; i < COUNT_OF(failing); i++) {
        store->accesses = 0;
        store->failing_access = failing[i];
        segue_status status = call_queue(c);
        expect_failure(c->context, status, SEGUE_BAD_FILE, HOST_ARRAY_FAILURE);
        expect_failure(c->context, status, SEGUE_BAD_FILE, slot_name(slot));
        cr_expect_eq(store->accesses, failing[i], "the call went on after a failure");
        require_ok(c->context, segue_wait(c->context));
    }
    store->failing_access = 0;
}

LIMITED_DEVICE_TEST(hosted, a_failing_store_ends_the_call_and_no_more, TINY_BINDINGS)
{
    problem p = PROBLEM(.B = 1, .T = 700, SMALL_TABLES, .features = ALL_ARRAYS | CONSTRAINED);
    for (int op = 0; op < OPS; op++) {
        call c = call_prepare(context, &p, op, all_hosted);
        uint64_t in_use = segue_context_usage(context).bytes_in_use;
        require_ok(context, call_queue(&c));
        int64_t accesses[SLOTS];
        for (int slot = 0; slot < SLOTS; slot++)
            accesses[slot] = c.stores[slot] ? c.stores[slot]->accesses : 0;
        /* The model's arrays take the same route in every operation. */
        for (int slot = 0; slot < SLOTS; slot++)
            if (c.stores[slot] &&
                (op == LOGZ || (slot >= ARRAYS && (slot < RULE_LABELS || slot > RULE_BOUNDARIES))))
                expect_store_failure_returned(&c, slot, accesses[slot]);
        cr_expect_eq(segue_context_usage(context).bytes_in_use, in_use);

        call_upload(&c, &p);
        require_ok(context, call_queue(&c));
        results got = call_download(&c);
        expect_correct((subject){context, &p, op}, &got);
        results_free(&got);
        call_free(&c);
    }
    problem_free(&p);
}

DEVICE_TEST(hosted, an_output_needs_a_store_that_writes)
{
    problem p = short_batch();
    call c = call_prepare(context, &p, MARGINALS, all_hosted), read_only = c;
    int slot = GRADIENTS + START;
    require_ok(context, segue_tensor_create_hosted(context, SEGUE_FLOAT32, array_shape(&p, START),
                                                   host_array_store(c.stores[slot], false),
                                                   &read_only.tensors[slot]));
    expect_failure(context, call_queue(&read_only), SEGUE_BAD_ARGUMENT, "start");
    call_free(&c);
    problem_free(&p);
}

DEVICE_TEST(hosted, calls_cannot_be_recorded)
{
    problem p = short_batch();
    for (int op = 0; op < OPS; op++) {
        for (int slot = 0; slot < SLOTS; slot++) {
            call c = call_prepare(context, &p, op,
                                  (call_options){.hosted = SLOT_BIT(slot) & HOSTABLE_BITS});
            if (c.stores[slot]) {
                segue_recording *recording;
                require_ok(context, segue_recording_begin(context));
                expect_failure(context, call_queue(&c), SEGUE_BAD_ARGUMENT, "recorded");
                cr_expect_neq(segue_recording_end(context, &recording), SEGUE_OK);
                cr_expect_eq(c.stores[slot]->accesses, 0);
            }
            call_free(&c);
        }
    }
    problem_free(&p);
}

typedef struct stage_progress {
    const char *name;
    uint64_t done, total;
    int partial_reports;
} stage_progress;

enum { MOST_STAGES = 8 };

/* A stage that has reached its total may start again, for another pass. */
static void note_progress(void *user, const char *name, uint64_t done, uint64_t total)
{
    stage_progress *stage = user, *last = stage + MOST_STAGES - 1;
    while (stage < last && stage->name && strcmp(stage->name, name) != 0)
        stage++;
    bool continues = stage->done < stage->total;
    cr_expect(done <= total && (!continues || (total == stage->total && done >= stage->done)),
              "%s went from %g of %g to %g of %g", name, (double)stage->done, (double)stage->total,
              (double)done, (double)total);
    *stage =
        (stage_progress){name, done, total, stage->partial_reports + (done > 0 && done < total)};
}

DEVICE_TEST(hosted, progress_rises_to_the_total_of_each_stage)
{
    stage_progress stages[MOST_STAGES];
    segue_context *watched = open_sibling(context, (segue_context_params){.limits = {TINY_BINDINGS},
                                                                          .progress = note_progress,
                                                                          .user = stages});
    problem p = long_batch(CENTRED | PACKED);
    for (int op = 0; op < OPS; op++) {
        memset(stages, 0, sizeof stages);
        results r = device_run_with(watched, &p, op, all_hosted);
        cr_expect_not_null(stages[0].name, "operation %d told of no progress", op);
        for (const stage_progress *s = stages; s < stages + MOST_STAGES && s->name; s++)
            cr_expect(s->done == s->total && s->partial_reports > 0,
                      "operation %d left %s at %g of %g", op, s->name, (double)s->done,
                      (double)s->total);
        results_free(&r);
    }
    problem_free(&p);
    segue_context_destroy(watched);
}
