/* A call that fails says why, and leaves the stream as it was. */
#include "streaming.h"

DEVICE_TEST(stream_bad_input, a_bad_value_undoes_its_whole_push)
{
    /* The bad rows lie beyond the push's first window. */
    problem p = PROBLEM(.B = 1, .T = 8300, SMALL_TABLES, .features = ALL_ARRAYS);
    feed f = feed_open(context, &p), untroubled = feed_open(context, &p);
    feed_to(&f, 8150);
    feed_to(&untroubled, 8150);

    float *score = &p.scores[END][8250 * p.C + 2], good = *score;
    *score = INFINITY;
    expect_failure(context, feed_try(&f, p.T), SEGUE_BAD_VALUE, "end[8250, 2] is +inf");
    *score = good;
    int32_t *labels = allocate(p.T, sizeof *labels);
    labels[8299] = 3;
    f.labels = labels;
    expect_failure(context, feed_try(&f, p.T), SEGUE_BAD_VALUE, "labels[8299] is not below C");
    f.labels = NULL;
    free(labels);
    expect_same_state(&f, &untroubled);

    feed_to(&f, p.T);
    feed_to(&untroubled, p.T);
    expect_same_state(&f, &untroubled);
    feed_close(&f);
    feed_close(&untroubled);
    problem_free(&p);
}

DEVICE_TEST(stream_bad_input, bad_tables)
{
    segue_stream *stream;
    FOR_EACH_FORM (form) {
        problem p = PROBLEM(.B = 1, .T = 1, SMALL_TABLES, .features = ALL_ARRAYS | form);
        p.scores[TRANSITION][1] = NAN;
        expect_failure(context, create_stream(context, &p, &stream), SEGUE_BAD_VALUE,
                       form ? "transition[0, 0, 1] is NaN" : "transition[0, 1] is NaN");
        cr_expect_null(stream);
        problem_free(&p);
    }
    segue_tensor *table;
    require_ok(context,
               segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(5, 3), NULL, &table));
    const struct {
        const segue_stream_tables *tables;
        const char *cause;
    } cases[] = {
        {NULL, "tables"},
        {&(segue_stream_tables){.transition = table}, "duration"},
        {&(segue_stream_tables){.duration = table}, "transition"},
        {&(segue_stream_tables){.duration = table, .transition = table}, "transition"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_failure(context, segue_stream_create(context, cases[i].tables, &stream),
                       SEGUE_BAD_ARGUMENT, cases[i].cause);
}

DEVICE_TEST(stream_bad_input, bad_calls)
{
    problem p = PROBLEM(.B = 1, .T = 4, SMALL_TABLES, .features = ALL_ARRAYS);
    feed f = feed_open(context, &p);
    segue_tensor *fitting, *wide;
    require_ok(context,
               segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(2, 3), NULL, &fitting));
    require_ok(context,
               segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(2, 4), NULL, &wide));
    const segue_status bad = SEGUE_BAD_ARGUMENT;
    size_t size;
    expect_failure(context, segue_stream_push(f.stream, NULL), bad, "scores");
    expect_failure(context, segue_stream_push(f.stream, &(segue_stream_scores){0}), bad,
                   "emission");
    expect_failure(context, segue_stream_push(f.stream, &(segue_stream_scores){.emission = wide}),
                   bad, "expected [n, 3]");
    expect_failure(
        context,
        segue_stream_push(f.stream, &(segue_stream_scores){.emission = fitting, .start = wide}),
        bad, "start");
    expect_failure(context, segue_stream_read(f.stream, NULL), bad, "reading");
    expect_failure(context, segue_stream_probabilities(f.stream, 4, NULL, NULL), bad, "expected 3");
    expect_failure(context, segue_stream_take(f.stream, NULL, 1, &size), bad, "segments");
    expect_failure(context, segue_stream_save(f.stream, (char[8]){0}, 8, &size), bad, "capacity");

    segue_stream_scores scores = {.emission = fitting};
    uint64_t working_bytes;
    require_ok(context, segue_measure_begin(context));
    require_ok(context, segue_stream_push(f.stream, &scores));
    require_ok(context, segue_measure_end(context, &working_bytes));
    cr_expect_gt(working_bytes, 0);
    segue_recording *recording;
    require_ok(context, segue_recording_begin(context));
    expect_failure(context, segue_stream_push(f.stream, &scores), bad, "record");
    cr_expect_neq(segue_recording_end(context, &recording), SEGUE_OK);
    expect_prefix_agrees(&f);

    expect_best_path(&f);
    saved finished = feed_save(&f);
    feed_restore(&f, context, finished);
    expect_failure(context, feed_try(&f, 1), bad, "finished");
    free(finished.data);
    feed_close(&f);
    problem_free(&p);
}
