/* A problem of one sequence, fed to a stream. */
#ifndef TESTS_SEMICRF_STREAMING_H
#define TESTS_SEMICRF_STREAMING_H

#include "compare.h"

/* Runs its body for both forms of transition. */
#define FOR_EACH_FORM(form) for (unsigned(form) = 0; (form) <= BY_DURATION; (form) += BY_DURATION)

typedef struct feed {
    segue_context *context;
    const problem *p;
    segue_stream *stream;
    int64_t pushed;
    bool hosted;
    const int32_t *labels, *allowed, *boundaries; /* constraints on all of `p`, or NULL */
    segue_stream_segment *taken;
    size_t taken_count;
} feed;

typedef struct saved {
    uint8_t *data;
    size_t bytes;
} saved;

/* The tables' tensors are gone by the time that these return. */
segue_status create_stream(segue_context *context, const problem *p, segue_stream **stream);
feed feed_open(segue_context *context, const problem *p);
void feed_close(feed *f);

/* These push the rows up to `end`. The last cuts them at random, with empty and 1-row pushes. */
segue_status feed_try(feed *f, int64_t end);
void feed_to(feed *f, int64_t end);
void feed_in_parts(feed *f, int64_t end, int64_t longest, uint64_t seed);

segue_stream_reading feed_read(const feed *f);

/* Takes all that is settled, a few at a time. Returns the position that it reaches. */
int64_t feed_take(feed *f);

saved feed_save(const feed *f);

/* Replaces the stream with one restored on the given context. */
void feed_restore(feed *f, segue_context *context, saved state);

/* The two save the same bytes, and so will agree in everything. */
void expect_same_state(const feed *f, const feed *other);

/* The totals and the last marginals are the reference's for the rows pushed so far. */
void expect_prefix_agrees(const feed *f);

/* Finishes. The segments taken, before and now, must make up a best segmentation. */
void expect_best_path(feed *f);

/* All of the above on the way through the problem, which is then freed. */
void expect_stream_agrees(segue_context *context, problem p, int64_t longest_push);

#endif
