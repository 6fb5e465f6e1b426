#include "streaming.h"

#include "random.h"
#include "reference.h"

#include <string.h>

static segue_tensor *table_of(segue_context *context, const problem *p, enum array array)
{
    segue_tensor *tensor = NULL;
    if (p->scores[array])
        require_ok(context, segue_tensor_create(context, SEGUE_FLOAT32, array_shape(p, array),
                                                p->scores[array], &tensor));
    return tensor;
}

segue_status create_stream(segue_context *context, const problem *p, segue_stream **stream)
{
    segue_tensor *t[] = {table_of(context, p, DURATION), table_of(context, p, TRANSITION),
                         table_of(context, p, TAIL), table_of(context, p, INITIAL),
                         table_of(context, p, FINAL)};
    segue_status status =
        segue_stream_create(context, &(segue_stream_tables){t[0], t[1], t[2], t[3], t[4]}, stream);
    for (size_t i = 0; i < COUNT_OF(t); i++)
        segue_tensor_destroy(t[i]);
    return status;
}

feed feed_open(segue_context *context, const problem *p)
{
    feed f = {context, p, .taken = allocate(p->T + 1, sizeof *f.taken)};
    require_ok(context, create_stream(context, p, &f.stream));
    return f;
}

void feed_close(feed *f)
{
    segue_stream_destroy(f->stream);
    free(f->taken);
}

static segue_status read_words(void *user, int64_t first, int64_t count, void *to,
                               segue_error *error)
{
    (void)error;
    memcpy(to, (const int32_t *)user + first, count * sizeof(int32_t));
    return SEGUE_OK;
}

static segue_tensor *rows_of(const feed *f, const void *array, segue_dtype dtype, segue_shape shape)
{
    if (!array)
        return NULL;
    int32_t *first = (int32_t *)array + f->pushed * (shape.rank == 2 ? shape.size[1] : 1);
    segue_host_store store = {.read = read_words, .user = first};
    segue_tensor *tensor;
    require_ok(f->context,
               f->hosted ? segue_tensor_create_hosted(f->context, dtype, shape, store, &tensor)
                         : segue_tensor_create(f->context, dtype, shape, first, &tensor));
    return tensor;
}

segue_status feed_try(feed *f, int64_t end)
{
    segue_shape rows = SEGUE_SHAPE(end - f->pushed), cells = SEGUE_SHAPE(end - f->pushed, f->p->C);
    segue_tensor *t[] = {
        rows_of(f, f->p->scores[EMISSION], SEGUE_FLOAT32, cells),
        rows_of(f, f->p->scores[START], SEGUE_FLOAT32, cells),
        rows_of(f, f->p->scores[END], SEGUE_FLOAT32, cells),
        rows_of(f, f->labels, SEGUE_INT32, rows),
        rows_of(f, f->allowed, SEGUE_INT32, cells),
        rows_of(f, f->boundaries, SEGUE_INT32, rows),
    };
    segue_status status =
        segue_stream_push(f->stream, &(segue_stream_scores){t[0], t[1], t[2], {t[3], t[4], t[5]}});
    for (size_t i = 0; i < COUNT_OF(t); i++)
        segue_tensor_destroy(t[i]);
    if (status == SEGUE_OK)
        f->pushed = end;
    return status;
}

void feed_to(feed *f, int64_t end)
{
    require_ok(f->context, feed_try(f, end));
}

void feed_in_parts(feed *f, int64_t end, int64_t longest, uint64_t seed)
{
    while (f->pushed < end) {
        int64_t rows = random_between(&seed, 0, random_chance(&seed, 0.5) ? 2 : longest);
        feed_to(f, rows < end - f->pushed ? f->pushed + rows : end);
    }
}

segue_stream_reading feed_read(const feed *f)
{
    segue_stream_reading reading;
    require_ok(f->context, segue_stream_read(f->stream, &reading));
    return reading;
}

int64_t feed_take(feed *f)
{
    size_t count;
    do {
        require_ok(f->context, segue_stream_take(f->stream, f->taken + f->taken_count, 2, &count));
        f->taken_count += count;
    } while (count == 2);
    return f->taken_count ? f->taken[f->taken_count - 1].end : 0;
}

saved feed_save(const feed *f)
{
    saved state;
    require_ok(f->context, segue_stream_save(f->stream, NULL, 0, &state.bytes));
    state.data = allocate((int64_t)state.bytes, 1);
    require_ok(f->context, segue_stream_save(f->stream, state.data, state.bytes, &state.bytes));
    return state;
}

void feed_restore(feed *f, segue_context *context, saved state)
{
    segue_stream_destroy(f->stream);
    f->context = context;
    require_ok(context, segue_stream_restore(context, state.data, state.bytes, &f->stream));
}

void expect_same_state(const feed *f, const feed *other)
{
    saved one = feed_save(f), two = feed_save(other);
    cr_expect(one.bytes == two.bytes && memcmp(one.data, two.data, one.bytes) == 0,
              "%s: K = %d, C = %d, features %#x: the states differ at length %d",
              device_id(f->context), (int)f->p->K, (int)f->p->C, f->p->features, (int)f->pushed);
    free(one.data);
    free(two.data);
}

static problem prefix_of(const feed *f, int32_t *length)
{
    problem prefix = *f->p;
    *length = (int32_t)f->pushed;
    prefix.lengths = length;
    return prefix;
}

static double reference_best(const problem *p)
{
    results best = reference_run(p, DECODE);
    double score = best.totals[0];
    results_free(&best);
    return score;
}

void expect_prefix_agrees(const feed *f)
{
    int32_t length;
    problem prefix = prefix_of(f, &length);
    subject sums = {f->context, &prefix, MARGINALS};
    segue_stream_reading reading = feed_read(f);
    results expected = reference_run(&prefix, MARGINALS);
    cr_expect(reading.length == length && reading.labels == prefix.C);
    expect_total(sums, 0, reading.log_z, expected.totals[0]);
    expect_total((subject){f->context, &prefix, DECODE}, 0, reading.best_score,
                 reference_best(&prefix));

    float *if_ended = allocate(prefix.C, sizeof *if_ended);
    require_ok(f->context, segue_stream_probabilities(f->stream, prefix.C, if_ended, NULL));
    for (int64_t c = 0; c < prefix.C; c++)
        expect_close(sums, "if_ended", SEGUE_SHAPE(prefix.C), c, if_ended[c],
                     length ? expected.gradients[EMISSION][(length - 1) * prefix.C + c] : 0,
                     marginal_tolerance(&prefix));
    free(if_ended);
    results_free(&expected);
}

void expect_best_path(feed *f)
{
    int32_t length;
    problem prefix = prefix_of(f, &length);
    subject s = {f->context, &prefix, DECODE};
    double score, best = reference_best(&prefix);
    require_ok(f->context, segue_stream_finish(f->stream, &score));
    expect_total(s, 0, score, best);
    cr_assert_eq(feed_take(f), length);

    segmentation path = {allocate(length, sizeof(int32_t)), allocate(length, sizeof(int32_t))};
    int64_t position = 0;
    for (size_t i = 0; i < f->taken_count; i++) {
        cr_assert(f->taken[i].begin == position && f->taken[i].end > position);
        path.boundaries[position] = 1;
        while (position < f->taken[i].end)
            path.labels[position++] = f->taken[i].label;
    }
    expect_total(s, 0, reference_score(&prefix, path, 0), best);
    free(path.labels);
    free(path.boundaries);
}

void expect_stream_agrees(segue_context *context, problem p, int64_t longest_push)
{
    feed whole = feed_open(context, &p), cut = feed_open(context, &p);
    feed_to(&whole, p.T);
    for (int64_t part = 1; part <= 3; part++) {
        feed_in_parts(&cut, p.T * part / 3, longest_push, p.T + part);
        feed_take(&cut);
        expect_prefix_agrees(&cut);
        saved state = feed_save(&cut);
        feed_restore(&cut, context, state);
        free(state.data);
    }
    feed_take(&whole);
    expect_same_state(&cut, &whole);
    expect_best_path(&cut);
    expect_best_path(&whole);
    feed_close(&whole);
    feed_close(&cut);
    problem_free(&p);
}
