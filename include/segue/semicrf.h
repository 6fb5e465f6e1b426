/* Exact inference in a semi-Markov CRF: B sequences of up to T positions, C labels, and a duration
 * table of K rows. docs/semicrf.md defines the model and states its accuracy.
 *
 * Scores are float32. -inf, or any score of -1e8 or less, forbids exactly. NaN, +inf and scores
 * above 1e15 are reported, with their array and position, by the next wait or read.
 *
 * Totals (log Z, scores, losses) go to tensors of shape [B], float64 or float32. A sequence with
 * no valid segmentation gets -inf, zero gradients and no segments, and affects no other.
 * An output must not overlap an input or another output.
 *
 * Arrays by position, inputs and outputs alike, and lists of segments may be hosted tensors. */
#ifndef SEGUE_SEMICRF_H
#define SEGUE_SEMICRF_H

#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_SEMICRF_MAX_DURATIONS 16384       /* K */
#define SEGUE_SEMICRF_MAX_LABELS 1024           /* C */
#define SEGUE_SEMICRF_MAX_TRANSITIONS (1 << 26) /* K * C * C, for a transition of that shape */
#define SEGUE_SEMICRF_MAX_POSITIONS (1 << 30)   /* B * T, or N; also B */
#define SEGUE_SEMICRF_MAX_EMISSIONS 4000000000  /* positions * C */

/* What is known of the segmentation, by position. Each is int32, and may be NULL. Only the
 * segmentations that fit all three are counted. */
typedef struct segue_semicrf_constraints {
    const segue_tensor *labels;  /* [B,T] or [N]: the position's label, or negative if unknown */
    const segue_tensor *allowed; /* as emission: 0 rules a label out at a position */
    /* As labels: positive where a segment must start, negative where none may, and 0 if unknown.
     * One always starts at position 0. */
    const segue_tensor *boundaries;
} segue_semicrf_constraints;

/* How a call runs. These change its results only within the stated accuracy. */
typedef struct segue_semicrf_options {
    /* A cap on the call's working memory, or 0 for the default: four times the emissions and
     * 48 MiB, besides the rings, and no more than the context has left. With less, the call keeps
     * checkpoints and scans more often. segue_measure_begin tells what a call will take. */
    uint64_t working_bytes;
    /* Turns off the scan that is parallel in time. */
    bool sequential;
    /* An output, [2] int32: how many chunks were scanned in parallel in time, and how many reruns
     * they needed. */
    segue_tensor *chunk_counts;
} segue_semicrf_options;

/* A batch is padded, with arrays by position of shape [B,T,...], or packed, with the sequences one
 * after another in arrays of shape [N,...]. Padding is never read. Only `emission`, `duration` and
 * `transition` are required. A segment of label c over positions s ... s+n-1 gains: */
typedef struct segue_semicrf {
    const segue_tensor *emission;   /* [B,T,C] or [N,C]: the sum of emission[s ... s+n-1, c] */
    const segue_tensor *duration;   /* [K,C]: duration[min(n,K)-1, c] */
    const segue_tensor *transition; /* [C,C]: transition[previous, c], unless it is the first;
                                       or [K,C,C]: transition[min(n,K)-1, previous, c] */
    const segue_tensor *tail;       /* [C]: (n-K) * tail[c] if n > K. Without it, n <= K. */
    const segue_tensor *start;      /* as emission: start[s, c] */
    const segue_tensor *end;        /* as emission: end[s+n-1, c] */
    const segue_tensor *initial;    /* [C]: initial[c] if it is the first */
    const segue_tensor *final;      /* [C]: final[c] if it is the last */
    /* [B] int32. Padded: each from 0 to T, by default T. Packed: required, with a sum of at most
     * N; rows after the last sequence are padding. */
    const segue_tensor *lengths;
    /* A bound on the lengths, or 0 for none. It saves work and memory in a packed batch. */
    int64_t max_length;
    /* Subtracts from each label's emissions their mean over the sequence, leaving out those that
     * forbid. This changes the model; the gradient of `emission` accounts for it. */
    bool centre;
    segue_semicrf_constraints constraints;
    segue_semicrf_options options;
} segue_semicrf;

/* Each has the shape of the input of its name, whether or not that input was given, and may be
 * NULL. They are overwritten; padding gets 0. */
typedef struct segue_semicrf_gradients {
    segue_tensor *emission; /* of log Z: the probability of each label at each position */
    segue_tensor *duration; /* of log Z: expected counts, as are the other tables' */
    segue_tensor *transition;
    segue_tensor *tail;
    segue_tensor *start; /* of log Z: the probability that a segment of that label starts there */
    segue_tensor *end;   /* of log Z: the same for its last position */
    segue_tensor *initial;
    segue_tensor *final;
} segue_semicrf_gradients;

/* A segmentation by position, as int32 arrays of shape [B,T] or [N]. Both are needed, since
 * neighbouring segments may share a label. */
typedef struct segue_semicrf_segmentation {
    const segue_tensor *labels;
    /* Not 0 where a segment starts. One also starts at position 0 and where the label changes. */
    const segue_tensor *boundaries;
} segue_semicrf_segmentation;

/* The outputs of decoding. Each may be NULL. */
typedef struct segue_semicrf_decoding {
    segue_tensor *score;      /* [B] */
    segue_tensor *labels;     /* [B,T] or [N] int32; -1 in padding and impossible sequences */
    segue_tensor *boundaries; /* as labels: 1 where a segment starts, else 0 */
    /* [M,4] int32: rows of sequence, begin, end (exclusive) and label, in order. One row for each
     * position always suffices; too few is SEGUE_BAD_VALUE. Unused rows are left as they were. */
    segue_tensor *segments;
    segue_tensor *segment_count; /* [1] int32: the number of segments in the batch */
} segue_semicrf_decoding;

/* The log of the summed weight of all segmentations; 0 for an empty sequence. */
SEGUE_API segue_status segue_semicrf_logz(segue_context *context, const segue_semicrf *model,
                                          segue_tensor *log_z);

/* log Z (may be NULL) and the gradients of the sum over b of weights[b] * log Z[b].
 * `weights` is [B] float32, or NULL for ones. */
SEGUE_API segue_status segue_semicrf_marginals(segue_context *context, const segue_semicrf *model,
                                               const segue_tensor *weights, segue_tensor *log_z,
                                               const segue_semicrf_gradients *gradients);

/* The best segmentation of each sequence. Where two tie within rounding, a call picks the same
 * one on every run, but another device, batch or cap on memory may pick the other. */
SEGUE_API segue_status segue_semicrf_decode(segue_context *context, const segue_semicrf *model,
                                            const segue_semicrf_decoding *decoding);

/* The score of a given segmentation: -inf if the model forbids it, as it does a segment longer
 * than K whose label has no tail. */
SEGUE_API segue_status segue_semicrf_score(segue_context *context, const segue_semicrf *model,
                                           const segue_semicrf_segmentation *segmentation,
                                           segue_tensor *score);

/* The negative log-likelihood, log Z less the segmentation's score, and, unless `gradients` is
 * NULL, the gradients of the sum over b of weights[b] * loss[b]. A forbidden segmentation has a
 * loss of +inf and adds nothing to the gradients. */
SEGUE_API segue_status segue_semicrf_loss(segue_context *context, const segue_semicrf *model,
                                          const segue_semicrf_segmentation *segmentation,
                                          const segue_tensor *weights, segue_tensor *loss,
                                          const segue_semicrf_gradients *gradients);

/* The same for partial labels: log Z less the log of the summed weight of the segmentations that
 * fit `known`. Labels by position without boundaries leave open where a run of one label is cut. */
SEGUE_API segue_status segue_semicrf_partial_loss(segue_context *context,
                                                  const segue_semicrf *model,
                                                  const segue_semicrf_constraints *known,
                                                  const segue_tensor *weights, segue_tensor *loss,
                                                  const segue_semicrf_gradients *gradients);

#ifdef __cplusplus
}
#endif
#endif
