#include "call.h"

enum { GUARD_ELEMENTS = 67 };

const char *slot_name(int slot)
{
    static const char *const names[SLOTS] = {
        [LENGTHS] = "lengths",
        [WEIGHTS] = "weights",
        [GIVEN_LABELS] = "labels",
        [GIVEN_BOUNDARIES] = "boundaries",
        [TOTALS] = "totals",
        [BEST_LABELS] = "labels",
        [BEST_BOUNDARIES] = "boundaries",
        [SEGMENTS] = "segments",
        [SEGMENT_COUNT] = "segment_count",
    };
    return names[slot] ? names[slot] : array_names[slot < ARRAYS ? slot : slot - GRADIENTS];
}

static const void *input_data(const problem *p, int slot)
{
    switch (slot) {
    case LENGTHS:
        return p->lengths;
    case WEIGHTS:
        return p->weights;
    case GIVEN_LABELS:
        return p->given.labels;
    case GIVEN_BOUNDARIES:
        return p->given.boundaries;
    default:
        return p->scores[slot];
    }
}

static void poison(const call *c, segue_tensor *tensor)
{
    size_t bytes = segue_tensor_bytes(tensor);
    int64_t count = (int64_t)(bytes / sizeof(int32_t));
    int32_t *words = allocate(count, sizeof *words);
    for (int64_t i = 0; i < count; i++)
        words[i] = POISON;
    require_ok(c->context, segue_tensor_write(tensor, words, bytes));
    free(words);
}

static void add_tensor(call *c, call_options options, int slot, segue_dtype dtype,
                       segue_shape shape)
{
    if (options.omitted & SLOT_BIT(slot))
        return;
    segue_context *context = c->context;
    if (!options.views) {
        require_ok(context, segue_tensor_create(context, dtype, shape, NULL, &c->tensors[slot]));
        return;
    }
    segue_shape whole = SEGUE_SHAPE(GUARD_ELEMENTS + segue_shape_elements(shape) + GUARD_ELEMENTS);
    require_ok(context, segue_tensor_create(context, dtype, whole, NULL, &c->guarded[slot]));
    poison(c, c->guarded[slot]);
    require_ok(context,
               segue_tensor_view(c->guarded[slot], GUARD_ELEMENTS, shape, &c->tensors[slot]));
}

call call_prepare(segue_context *context, const problem *p, enum op op, call_options options)
{
    call c = {.context = context, .op = op};
    for (int array = 0; array < ARRAYS; array++) {
        if (p->scores[array])
            add_tensor(&c, options, array, SEGUE_FLOAT32, array_shape(p, array));
        if (has_gradients(op))
            add_tensor(&c, options, GRADIENTS + array, SEGUE_FLOAT32, array_shape(p, array));
    }
    if (p->features & (RAGGED | PACKED))
        add_tensor(&c, options, LENGTHS, SEGUE_INT32, SEGUE_SHAPE(p->B));
    if (p->features & WEIGHTED && has_gradients(op))
        add_tensor(&c, options, WEIGHTS, SEGUE_FLOAT32, SEGUE_SHAPE(p->B));
    if (op == SCORE || op == LOSS) {
        add_tensor(&c, options, GIVEN_LABELS, SEGUE_INT32, position_shape(p));
        add_tensor(&c, options, GIVEN_BOUNDARIES, SEGUE_INT32, position_shape(p));
    }
    if (op == DECODE) {
        add_tensor(&c, options, BEST_LABELS, SEGUE_INT32, position_shape(p));
        add_tensor(&c, options, BEST_BOUNDARIES, SEGUE_INT32, position_shape(p));
        add_tensor(&c, options, SEGMENTS, SEGUE_INT32, SEGUE_SHAPE(p->rows, 4));
        add_tensor(&c, options, SEGMENT_COUNT, SEGUE_INT32, SEGUE_SHAPE(1));
    }
    add_tensor(&c, options, TOTALS, options.float32_totals ? SEGUE_FLOAT32 : SEGUE_FLOAT64,
               SEGUE_SHAPE(p->B));
    call_upload(&c, p);
    return c;
}

void call_upload(call *c, const problem *p)
{
    c->p = p;
    for (int slot = 0; slot < SLOTS; slot++) {
        segue_tensor *tensor = c->tensors[slot];
        if (tensor && slot >= TOTALS)
            poison(c, tensor);
        else if (tensor)
            require_ok(c->context,
                       segue_tensor_write(tensor, input_data(p, slot), segue_tensor_bytes(tensor)));
    }
}

segue_status call_queue(const call *c)
{
    segue_tensor *const *t = c->tensors;
    segue_tensor *const *g = c->tensors + GRADIENTS;
    segue_semicrf model = {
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
    };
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
    default:
        return segue_semicrf_loss(c->context, &model, &given, t[WEIGHTS], t[TOTALS],
                                  any_gradient ? &gradients : NULL);
    }
}

static void *download(const call *c, const segue_tensor *tensor)
{
    if (!tensor)
        return NULL;
    size_t bytes = segue_tensor_bytes(tensor);
    void *data = allocate((int64_t)bytes, 1);
    require_ok(c->context, segue_tensor_read(tensor, data, bytes));
    return data;
}

static double *download_as_doubles(const call *c, const segue_tensor *tensor)
{
    if (!tensor || segue_tensor_dtype(tensor) == SEGUE_FLOAT64)
        return download(c, tensor);
    int64_t count = segue_shape_elements(segue_tensor_shape(tensor));
    float *floats = download(c, tensor);
    double *doubles = allocate(count, sizeof *doubles);
    for (int64_t i = 0; i < count; i++)
        doubles[i] = floats[i];
    free(floats);
    return doubles;
}

static void expect_guards_intact(const call *c, int slot)
{
    int32_t *words = download(c, c->guarded[slot]);
    size_t count = segue_tensor_bytes(c->guarded[slot]) / sizeof *words;
    size_t guard = (count - segue_tensor_bytes(c->tensors[slot]) / sizeof *words) / 2;
    bool intact = true;
    for (size_t i = 0; i < guard; i++)
        intact = intact && words[i] == POISON && words[count - 1 - i] == POISON;
    cr_expect(intact, "%s: memory beside the %s %s was written", device_id(c->context),
              slot < TOTALS ? "input" : "output", slot_name(slot));
    free(words);
}

results call_download(const call *c)
{
    results r = {
        .totals = download_as_doubles(c, c->tensors[TOTALS]),
        .best.labels = download(c, c->tensors[BEST_LABELS]),
        .best.boundaries = download(c, c->tensors[BEST_BOUNDARIES]),
        .segments = download(c, c->tensors[SEGMENTS]),
        .segment_count = download(c, c->tensors[SEGMENT_COUNT]),
    };
    for (int array = 0; array < ARRAYS; array++)
        r.gradients[array] = download_as_doubles(c, c->tensors[GRADIENTS + array]);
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
