#include "call.h"

#include <string.h>

enum { GUARD_ELEMENTS = 67 };

const char *slot_name(int slot)
{
    static const char *const names[SLOTS] = {
        [LENGTHS] = "lengths",
        [WEIGHTS] = "weights",
        [GIVEN_LABELS] = "labels",
        [GIVEN_BOUNDARIES] = "boundaries",
        [RULE_LABELS] = "labels",
        [RULE_ALLOWED] = "allowed",
        [RULE_BOUNDARIES] = "boundaries",
        [KNOWN_LABELS] = "labels",
        [KNOWN_ALLOWED] = "allowed",
        [KNOWN_BOUNDARIES] = "boundaries",
        [QUERIES] = "segments",
        [QUERY_COUNT] = "segment_count",
        [TOTALS] = "totals",
        [BEST_LABELS] = "labels",
        [BEST_BOUNDARIES] = "boundaries",
        [SEGMENTS] = "segments",
        [SEGMENT_COUNT] = "segment_count",
        [ENTROPIES] = "entropy",
        [BOUNDARY_CHANCES] = "boundaries",
        [BOUNDARY_ENTROPIES] = "boundary_entropy",
        [QUERY_POSTERIORS] = "posteriors",
        [CHUNK_COUNTS] = "chunk_counts",
    };
    return names[slot] ? names[slot] : array_names[slot < ARRAYS ? slot : slot - GRADIENTS];
}

static const void *input_data(const problem *p, int slot)
{
    const void *const inputs[TOTALS] = {
        [LENGTHS] = p->lengths,
        [WEIGHTS] = p->weights,
        [GIVEN_LABELS] = p->given.labels,
        [GIVEN_BOUNDARIES] = p->given.boundaries,
        [RULE_LABELS] = p->rules.labels,
        [RULE_ALLOWED] = p->rules.allowed,
        [RULE_BOUNDARIES] = p->rules.boundaries,
        [KNOWN_LABELS] = p->known.labels,
        [KNOWN_ALLOWED] = p->known.allowed,
        [KNOWN_BOUNDARIES] = p->known.boundaries,
        [QUERIES] = p->queries,
        [QUERY_COUNT] = &p->query_count,
    };
    return slot < ARRAYS ? p->scores[slot] : inputs[slot];
}

/* `store` is NULL for a tensor on the device. */
static void upload(const call *c, segue_tensor *tensor, host_array *store, const void *data)
{
    size_t bytes = segue_tensor_bytes(tensor);
    if (store)
        memcpy(store->words, data, bytes);
    else
        require_ok(c->context, segue_tensor_write(tensor, data, bytes));
}

static void poison(const call *c, segue_tensor *tensor, host_array *store)
{
    size_t bytes = segue_tensor_bytes(tensor);
    int64_t count = (int64_t)(bytes / sizeof(int32_t));
    int32_t *words = allocate(count, sizeof *words);
    for (int64_t i = 0; i < count; i++)
        words[i] = POISON;
    upload(c, tensor, store, words);
    free(words);
}

static void add_tensor(call *c, int slot, segue_dtype dtype, segue_shape shape)
{
    uint64_t bit = SLOT_BIT(slot);
    if (c->options.omitted & bit || (slot < TOTALS && !input_data(c->p, slot)))
        return;
    segue_context *context = c->context;
    if (c->options.hosted & bit) {
        host_array *store = c->stores[slot] = allocate(1, sizeof *store);
        store->count = segue_shape_elements(shape);
        store->words = allocate(store->count, segue_dtype_bytes(dtype));
        require_ok(context, segue_tensor_create_hosted(context, dtype, shape,
                                                       host_array_store(store, slot >= TOTALS),
                                                       &c->tensors[slot]));
        return;
    }
    if (!c->options.views) {
        require_ok(context, segue_tensor_create(context, dtype, shape, NULL, &c->tensors[slot]));
        return;
    }
    segue_shape whole = SEGUE_SHAPE(GUARD_ELEMENTS + segue_shape_elements(shape) + GUARD_ELEMENTS);
    require_ok(context, segue_tensor_create(context, dtype, whole, NULL, &c->guarded[slot]));
    poison(c, c->guarded[slot], NULL);
    require_ok(context,
               segue_tensor_view(c->guarded[slot], GUARD_ELEMENTS, shape, &c->tensors[slot]));
}

static void add_constraints(call *c, int labels, int allowed, int boundaries)
{
    add_tensor(c, labels, SEGUE_INT32, position_shape(c->p));
    add_tensor(c, allowed, SEGUE_INT32, array_shape(c->p, EMISSION));
    add_tensor(c, boundaries, SEGUE_INT32, position_shape(c->p));
}

call call_prepare(segue_context *context, const problem *p, enum op op, call_options options)
{
    call c = {.context = context, .p = p, .op = op, .options = options};
    for (int array = 0; array < ARRAYS; array++) {
        add_tensor(&c, array, SEGUE_FLOAT32, array_shape(p, array));
        if (has_gradients(op))
            add_tensor(&c, GRADIENTS + array, SEGUE_FLOAT32, array_shape(p, array));
    }
    if (p->features & (RAGGED | PACKED))
        add_tensor(&c, LENGTHS, SEGUE_INT32, SEGUE_SHAPE(p->B));
    if (p->features & WEIGHTED && has_gradients(op))
        add_tensor(&c, WEIGHTS, SEGUE_FLOAT32, SEGUE_SHAPE(p->B));
    if (op == SCORE || op == LOSS) {
        add_tensor(&c, GIVEN_LABELS, SEGUE_INT32, position_shape(p));
        add_tensor(&c, GIVEN_BOUNDARIES, SEGUE_INT32, position_shape(p));
    }
    if (op == DECODE) {
        add_tensor(&c, BEST_LABELS, SEGUE_INT32, position_shape(p));
        add_tensor(&c, BEST_BOUNDARIES, SEGUE_INT32, position_shape(p));
        add_tensor(&c, SEGMENTS, SEGUE_INT32, SEGUE_SHAPE(p->rows, 4));
        add_tensor(&c, SEGMENT_COUNT, SEGUE_INT32, SEGUE_SHAPE(1));
    }
    add_constraints(&c, RULE_LABELS, RULE_ALLOWED, RULE_BOUNDARIES);
    if (op == PARTIAL_LOSS)
        add_constraints(&c, KNOWN_LABELS, KNOWN_ALLOWED, KNOWN_BOUNDARIES);
    segue_dtype totals = options.float32_totals ? SEGUE_FLOAT32 : SEGUE_FLOAT64;
    if (op == ENTROPY) {
        add_tensor(&c, ENTROPIES, totals, SEGUE_SHAPE(p->B));
        add_tensor(&c, BOUNDARY_CHANCES, SEGUE_FLOAT32, position_shape(p));
        add_tensor(&c, BOUNDARY_ENTROPIES, totals, SEGUE_SHAPE(p->B));
    }
    if (op == POSTERIORS) {
        add_tensor(&c, QUERIES, SEGUE_INT32, SEGUE_SHAPE(p->query_rows, 4));
        add_tensor(&c, QUERY_COUNT, SEGUE_INT32, SEGUE_SHAPE(1));
        add_tensor(&c, QUERY_POSTERIORS, SEGUE_FLOAT32, SEGUE_SHAPE(p->query_rows));
    } else {
        add_tensor(&c, TOTALS, totals, SEGUE_SHAPE(p->B));
    }
    if (options.counts_chunks)
        add_tensor(&c, CHUNK_COUNTS, SEGUE_INT32, SEGUE_SHAPE(2));
    call_upload(&c, p);
    return c;
}

void call_upload(call *c, const problem *p)
{
    c->p = p;
    for (int slot = 0; slot < SLOTS; slot++) {
        segue_tensor *tensor = c->tensors[slot];
        if (tensor && slot >= TOTALS)
            poison(c, tensor, c->stores[slot]);
        else if (tensor)
            upload(c, tensor, c->stores[slot], input_data(p, slot));
    }
}

segue_semicrf call_model(const call *c)
{
    segue_tensor *const *t = c->tensors;
    return (segue_semicrf){
        .emission = t[EMISSION],
        .duration = t[DURATION],
        .transition = t[TRANSITION],
        .tail = t[TAIL],
        .start = t[START],
        .end = t[END],
        .initial = t[INITIAL],
        .final = t[FINAL],
        .lengths = t[LENGTHS],
        .max_length = c->p->max_length,
        .centre = (c->p->features & CENTRED) != 0,
        .constraints = {t[RULE_LABELS], t[RULE_ALLOWED], t[RULE_BOUNDARIES]},
        .options = {c->options.working_bytes, c->options.sequential, t[CHUNK_COUNTS]},
    };
}

segue_status call_queue(const call *c)
{
    segue_tensor *const *t = c->tensors;
    segue_tensor *const *g = c->tensors + GRADIENTS;
    segue_semicrf model = call_model(c);
    segue_semicrf_gradients gradients = {
        .emission = g[EMISSION],
        .duration = g[DURATION],
        .transition = g[TRANSITION],
        .tail = g[TAIL],
        .start = g[START],
        .end = g[END],
        .initial = g[INITIAL],
        .final = g[FINAL],
    };
    segue_semicrf_decoding decoding = {
        .score = t[TOTALS],
        .labels = t[BEST_LABELS],
        .boundaries = t[BEST_BOUNDARIES],
        .segments = t[SEGMENTS],
        .segment_count = t[SEGMENT_COUNT],
    };
    segue_semicrf_segmentation given = {t[GIVEN_LABELS], t[GIVEN_BOUNDARIES]};
    segue_semicrf_constraints known = {t[KNOWN_LABELS], t[KNOWN_ALLOWED], t[KNOWN_BOUNDARIES]};
    segue_semicrf_uncertainty uncertainty = {t[TOTALS], t[ENTROPIES], t[BOUNDARY_CHANCES],
                                             t[BOUNDARY_ENTROPIES]};
    bool any_gradient = false;
    for (int array = 0; array < ARRAYS; array++)
        any_gradient = any_gradient || g[array];

    switch (c->op) {
    case LOGZ:
        return segue_semicrf_logz(c->context, &model, t[TOTALS]);
    case MARGINALS:
        return segue_semicrf_marginals(c->context, &model, t[WEIGHTS], t[TOTALS], &gradients);
    case DECODE:
        return segue_semicrf_decode(c->context, &model, &decoding);
    case SCORE:
        return segue_semicrf_score(c->context, &model, &given, t[TOTALS]);
    case PARTIAL_LOSS:
        return segue_semicrf_partial_loss(c->context, &model, &known, t[WEIGHTS], t[TOTALS],
                                          any_gradient ? &gradients : NULL);
    case ENTROPY:
        return segue_semicrf_entropy(c->context, &model, &uncertainty);
    case POSTERIORS:
        return segue_semicrf_posteriors(c->context, &model, t[QUERIES], t[QUERY_COUNT],
                                        t[QUERY_POSTERIORS]);
    default:
        return segue_semicrf_loss(c->context, &model, &given, t[WEIGHTS], t[TOTALS],
                                  any_gradient ? &gradients : NULL);
    }
}

static void *read_tensor(const call *c, const segue_tensor *tensor, const host_array *store)
{
    if (!tensor)
        return NULL;
    size_t bytes = segue_tensor_bytes(tensor);
    void *data = allocate((int64_t)bytes, 1);
    if (store)
        memcpy(data, store->words, bytes);
    else
        require_ok(c->context, segue_tensor_read(tensor, data, bytes));
    return data;
}

static void *download(const call *c, int slot)
{
    return read_tensor(c, c->tensors[slot], c->stores[slot]);
}

static double *download_as_doubles(const call *c, int slot)
{
    const segue_tensor *tensor = c->tensors[slot];
    if (!tensor || segue_tensor_dtype(tensor) == SEGUE_FLOAT64)
        return download(c, slot);
    int64_t count = segue_shape_elements(segue_tensor_shape(tensor));
    float *floats = download(c, slot);
    double *doubles = allocate(count, sizeof *doubles);
    for (int64_t i = 0; i < count; i++)
        doubles[i] = floats[i];
    free(floats);
    return doubles;
}

static void expect_guards_intact(const call *c, int slot)
{
    int32_t *words = read_tensor(c, c->guarded[slot], NULL);
    size_t count = segue_tensor_bytes(c->guarded[slot]) / sizeof *words;
    size_t guard = (count - segue_tensor_bytes(c->tensors[slot]) / sizeof *words) / 2;
    bool intact = true;
    for (size_t i = 0; i < guard; i++)
        intact = intact && words[i] == POISON && words[count - 1 - i] == POISON;
    cr_expect(intact, "%s: memory beside the %s %s was written", device_id(c->context),
              slot < TOTALS ? "input" : "output", slot_name(slot));
    free(words);
}

static void expect_unused_posteriors_intact(const call *c)
{
    int32_t *words = download(c, QUERY_POSTERIORS);
    for (int64_t i = c->p->query_count; i >= 0 && i < c->p->query_rows; i++)
        cr_expect_eq(words[i], POISON, "%s: an unused posterior was written",
                     device_id(c->context));
    free(words);
}

results call_download(const call *c)
{
    require_ok(c->context, segue_wait(c->context));
    results r = {
        .totals = download_as_doubles(c, TOTALS),
        .best.labels = download(c, BEST_LABELS),
        .best.boundaries = download(c, BEST_BOUNDARIES),
        .segments = download(c, SEGMENTS),
        .segment_count = download(c, SEGMENT_COUNT),
        .entropy = download_as_doubles(c, ENTROPIES),
        .boundaries = download_as_doubles(c, BOUNDARY_CHANCES),
        .boundary_entropy = download_as_doubles(c, BOUNDARY_ENTROPIES),
        .posteriors = download_as_doubles(c, QUERY_POSTERIORS),
        .chunk_counts = download(c, CHUNK_COUNTS),
    };
    if (r.posteriors)
        expect_unused_posteriors_intact(c);
    for (int array = 0; array < ARRAYS; array++)
        r.gradients[array] = download_as_doubles(c, GRADIENTS + array);
    for (int slot = 0; slot < SLOTS; slot++)
        if (c->guarded[slot])
            expect_guards_intact(c, slot);
    return r;
}

void call_free(call *c)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        segue_tensor_destroy(c->tensors[slot]);
        segue_tensor_destroy(c->guarded[slot]);
        if (c->stores[slot])
            free(c->stores[slot]->words);
        free(c->stores[slot]);
    }
}

results device_run_with(segue_context *context, const problem *p, enum op op, call_options options)
{
    call c = call_prepare(context, p, op, options);
    require_ok(context, call_queue(&c));
    results r = call_download(&c);
    call_free(&c);
    return r;
}

results device_run(segue_context *context, const problem *p, enum op op)
{
    return device_run_with(context, p, op, (call_options){0});
}
