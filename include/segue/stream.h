/* A Semi-CRF over one sequence that arrives a part at a time and need never end. semicrf.h's rules
 * for scores hold here too, and docs/streams.md has the definitions and the saved format.
 *
 * On one device, all results are bit-identical however the input is cut into pushes, and whether or
 * not the stream was saved and restored on the way. Failures are told by segue_context_error. */
#ifndef SEGUE_STREAM_H
#define SEGUE_STREAM_H

#include <segue/semicrf.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct segue_stream segue_stream;

/* As in segue_semicrf. Only `duration` and `transition` are required. */
typedef struct segue_stream_tables {
    const segue_tensor *duration;   /* [K,C] */
    const segue_tensor *transition; /* [C,C] or [K,C,C] */
    const segue_tensor *tail;       /* [C], as are the next two */
    const segue_tensor *initial;
    const segue_tensor *final;
} segue_stream_tables;

/* The next n positions; n may be 0. Only `emission` is required, and each may be hosted. */
typedef struct segue_stream_scores {
    const segue_tensor *emission; /* [n,C], as are the next two */
    const segue_tensor *start;
    const segue_tensor *end;
    segue_semicrf_constraints constraints; /* [n], and `allowed` [n,C] */
} segue_stream_scores;

typedef struct segue_stream_reading {
    int64_t length; /* the positions pushed so far */
    int64_t labels; /* C */
    /* As if the sequence ended here: 0 at length 0, and -inf where it cannot end. */
    double log_z, best_score;
    bool dead; /* every segmentation is forbidden, whatever comes next */
} segue_stream_reading;

typedef struct segue_stream_segment {
    int64_t begin, end; /* positions in the stream; `end` is exclusive */
    int32_t label;
} segue_stream_segment;

/* Checks and copies the tables, so they may be destroyed on return. Waits as segue_wait does. */
SEGUE_API segue_status segue_stream_create(segue_context *context,
                                           const segue_stream_tables *tables,
                                           segue_stream **stream);

/* Must come before the context is destroyed. NULL is ignored. */
SEGUE_API void segue_stream_destroy(segue_stream *stream);

/* Waits as segue_wait does, so it cannot be recorded. A push that fails leaves the stream as it
 * was, and a bad value is named by its position in the stream. */
SEGUE_API segue_status segue_stream_push(segue_stream *stream, const segue_stream_scores *scores);

SEGUE_API segue_status segue_stream_read(const segue_stream *stream, segue_stream_reading *reading);

/* The probability of each label at the latest position: `if_ended` given that the sequence ends
 * there, and `filtered` with its last segment free to go on. Each holds `labels` floats, which must
 * be C, or is NULL. They are all 0 where nothing is possible, and at length 0. */
SEGUE_API segue_status segue_stream_probabilities(const segue_stream *stream, size_t labels,
                                                  float *if_ended, float *filtered);

/* Takes up to `capacity` settled segments: those that begin the best segmentation whatever comes
 * next. Each comes out once, in order; those not taken are kept. A dead stream has none. */
SEGUE_API segue_status segue_stream_take(segue_stream *stream, segue_stream_segment *segments,
                                         size_t capacity, size_t *count);

/* Ends the sequence, which settles the rest of its best segmentation for segue_stream_take, and
 * gives its score unless `best_score` is NULL. Later pushes are refused. */
SEGUE_API segue_status segue_stream_finish(segue_stream *stream, double *best_score);

/* Writes all that the stream needs to go on, on any device and in any later release. `bytes` gets
 * the size, which is all that happens if `data` is NULL. */
SEGUE_API segue_status segue_stream_save(const segue_stream *stream, void *data, size_t capacity,
                                         size_t *bytes);

/* Data that is cut short, damaged or from a newer format is SEGUE_BAD_FILE. */
SEGUE_API segue_status segue_stream_restore(segue_context *context, const void *data, size_t bytes,
                                            segue_stream **stream);

#ifdef __cplusplus
}
#endif
#endif
