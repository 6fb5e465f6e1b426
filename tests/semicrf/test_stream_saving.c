/* The saved format, with offsets as docs/streams.md gives them. */
#include "streaming.h"

#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { VERSION_AT = 8, LENGTH_AT = 32, SEGMENT_COUNT_AT = 40, TAKEN_AT = 44, SEGMENTS_AT = 52 };

static uint64_t field(const uint8_t *at, int bytes)
{
    uint64_t value = 0;
    while (bytes-- > 0)
        value = value << 8 | at[bytes];
    return value;
}

static void set_field(uint8_t *at, uint64_t value)
{
    for (int i = 0; i < 8; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static void seal(saved state)
{
    set_field(state.data + state.bytes - 8, XXH64(state.data, state.bytes - 8, 0));
}

static problem saved_problem(unsigned form)
{
    return PROBLEM(.B = 1, .T = 80, SMALL_TABLES, .features = ALL_ARRAYS | form, .seed = 1);
}

static saved save_half(feed *f)
{
    feed_to(f, f->p->T / 2);
    return feed_save(f);
}

static void expect_good_ending(feed *f)
{
    feed_to(f, f->p->T);
    expect_prefix_agrees(f);
    expect_best_path(f);
}

static saved travelling[2];

static void go_on_from_the_other_device(segue_context *context)
{
    FOR_EACH_FORM (form) {
        problem p = saved_problem(form);
        feed f = feed_open(context, &p);
        saved own = save_half(&f), *other = &travelling[form != 0];
        if (other->data) {
            feed_restore(&f, context, *other);
            expect_good_ending(&f);
        }
        free(other->data);
        *other = own;
        feed_close(&f);
        problem_free(&p);
    }
}

Test(slow_stream_saving, a_state_moves_between_devices)
{
    for (int round = 0; round < 2; round++)
        on_each_device(go_on_from_the_other_device, (segue_limits){0});
}

/* Never regenerate these files: they stand for what users have saved. Each is save_half of
 * saved_problem, so the generator must go on giving the same scores. */
DEVICE_TEST(stream_saving, version_1_still_opens)
{
    FOR_EACH_FORM (form) {
        problem p = saved_problem(form);
        feed f = feed_open(context, &p);
        const char *path = form ? FIXTURES "/stream_v1_by_duration.bin" : FIXTURES "/stream_v1.bin";
        FILE *file = fopen(path, "rb");
        cr_assert_not_null(file, "cannot open %s", path);
        uint8_t data[4096];
        saved state = {data, fread(data, 1, sizeof data, file)};
        fclose(file);
        feed_restore(&f, context, state);
        f.pushed = p.T / 2;
        expect_prefix_agrees(&f);
        expect_good_ending(&f);
        feed_close(&f);
        problem_free(&p);
    }
}

DEVICE_TEST(stream_saving, positions_go_past_32_bits)
{
    const int64_t shift = (INT64_C(1) << 32) - 50;
    problem p = saved_problem(0);
    feed f = feed_open(context, &p);
    saved state = save_half(&f);
    set_field(state.data + LENGTH_AT, p.T / 2 + shift);
    set_field(state.data + TAKEN_AT, shift);
    for (uint64_t i = 0; i < field(state.data + SEGMENT_COUNT_AT, 4); i++) {
        uint8_t *end = state.data + SEGMENTS_AT + 16 * i;
        set_field(end, field(end, 8) + shift);
    }
    seal(state);
    feed_restore(&f, context, state);
    feed_to(&f, 60);

    float *score = &p.scores[EMISSION][70 * p.C + 1], good = *score;
    *score = NAN;
    expect_failure(context, feed_try(&f, p.T), SEGUE_BAD_VALUE, "emission[4294967316, 1] is NaN");
    *score = good;
    feed_to(&f, p.T);
    cr_expect_eq(feed_read(&f).length, p.T + shift);
    require_ok(context, segue_stream_finish(f.stream, NULL));
    cr_assert_eq(feed_take(&f), p.T + shift);
    for (size_t i = 0; i < f.taken_count; i++) {
        f.taken[i].begin -= shift;
        f.taken[i].end -= shift;
    }
    expect_best_path(&f);
    free(state.data);
    feed_close(&f);
    problem_free(&p);
}

static void expect_refused(segue_context *context, saved state, const char *cause)
{
    /* A copy of the exact size, so that a sanitizer sees any read beyond it. */
    uint8_t *copy = memcpy(allocate((int64_t)state.bytes, 1), state.data, state.bytes);
    segue_stream *stream;
    expect_failure(context, segue_stream_restore(context, copy, state.bytes, &stream),
                   SEGUE_BAD_FILE, cause);
    cr_expect_null(stream);
    free(copy);
}

DEVICE_TEST(stream_saving, damaged_data_is_refused)
{
    problem p = saved_problem(0);
    feed f = feed_open(context, &p);
    saved state = save_half(&f);
    for (size_t i = 0; i < state.bytes; i++) {
        expect_refused(context, (saved){state.data, i}, "cut short");
        state.data[i] ^= 0x10;
        expect_refused(context, state,
                       i < VERSION_AT  ? "not a saved stream"
                       : i < LENGTH_AT ? "the saved stream"
                                       : "checksum");
        state.data[i] ^= 0x10;
    }
    state.data[VERSION_AT] = 2;
    seal(state);
    expect_refused(context, state, "format version 2");
    free(state.data);
    feed_close(&f);
    problem_free(&p);
}

/* As a faulty writer would leave it. What is accepted must be safe to go on with. */
DEVICE_TEST(stream_saving, wrong_fields_under_a_right_checksum_do_no_harm)
{
    FOR_EACH_FORM (form) {
        problem p = saved_problem(form);
        feed f = feed_open(context, &p);
        saved state = save_half(&f);
        int refused = 0;
        for (size_t at = VERSION_AT; at < state.bytes - 8; at += 4) {
            const uint8_t words[][4] = {{0xff, 0xff, 0xff, 0x7f}, {1, 0, 0, 0}};
            uint8_t original[4];
            memcpy(original, state.data + at, 4);
            for (size_t i = 0; i < COUNT_OF(words); i++) {
                memcpy(state.data + at, words[i], 4);
                seal(state);
                segue_stream_destroy(f.stream);
                segue_status status =
                    segue_stream_restore(context, state.data, state.bytes, &f.stream);
                if (status != SEGUE_OK) {
                    cr_expect_eq(status, SEGUE_BAD_FILE);
                    refused++;
                    continue;
                }
                f.pushed = 0;
                f.taken_count = 0;
                feed_to(&f, 2);
                double score;
                require_ok(context, segue_stream_finish(f.stream, &score));
                cr_expect(!isnan(score) && feed_take(&f) <= feed_read(&f).length);
            }
            memcpy(state.data + at, original, 4);
        }
        cr_expect_gt(refused, (int)state.bytes / 8);
        free(state.data);
        feed_close(&f);
        problem_free(&p);
    }
}
