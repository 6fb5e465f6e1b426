/* More segmentations than the best one: random samples, and the n best. Both are exact, for the
 * whole model and at any length; semicrf.h's rules hold here too. A transition of shape [K,C,C]
 * must fit one binding of the device. */
#ifndef SEGUE_ALTERNATIVES_H
#define SEGUE_ALTERNATIVES_H

#include <segue/semicrf.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_SEMICRF_MAX_SAMPLES (1 << 24) /* n * B, for samples */
#define SEGUE_SEMICRF_MAX_BEST 1024         /* n, for the n best */

/* n segmentations of each sequence. Each output may be NULL, and those by position may be hosted.
 * A segmentation that does not exist has a score of -inf. */
typedef struct segue_semicrf_paths {
    int64_t count;        /* n, at least 1 */
    segue_tensor *scores; /* [n,B] float64 or float32, as segue_semicrf_score would give them */
    /* [n,B,T] or [n,N] int32; -1 in padding and in a segmentation that does not exist. */
    segue_tensor *labels;
    segue_tensor *boundaries; /* as labels: 1 where a segment starts, else 0 */
} segue_semicrf_paths;

/* Draws independent segmentations, each with probability exp(score - log Z). `log_z` is [B], and
 * may be NULL. The random numbers of sample i of sequence b depend only on `seed`, i and b, so a
 * call repeats exactly. Another count, memory cap or device gives the same samples too, except
 * around a choice that rounding tips, about one in a million. A recording fixes the seed. */
SEGUE_API segue_status segue_semicrf_sample(segue_context *context, const segue_semicrf *model,
                                            uint64_t seed, segue_tensor *log_z,
                                            const segue_semicrf_paths *samples);

/* The n best distinct segmentations, best first. Two that cut a run of one label differently are
 * distinct. An empty sequence has one, of score 0. Ties are broken the same way on every run.
 * It takes one scan and n light passes if the batch fits the working memory at 32 * C bytes a
 * position, and otherwise a scan for each rank. */
SEGUE_API segue_status segue_semicrf_n_best(segue_context *context, const segue_semicrf *model,
                                            const segue_semicrf_paths *best);

#ifdef __cplusplus
}
#endif
#endif
