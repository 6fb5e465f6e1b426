/* How sure a Semi-CRF is: entropy, the posteriors of segments, samples and runners-up.
 * All are exact, at any length; semicrf.h's rules hold here too. */
#ifndef SEGUE_UNCERTAINTY_H
#define SEGUE_UNCERTAINTY_H

#include <segue/semicrf.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each may be NULL. Entropies are in nats: 0 for an empty sequence, and -inf, like its other
 * totals, for one with no valid segmentation. */
typedef struct segue_semicrf_uncertainty {
    segue_tensor *log_z;   /* [B] */
    segue_tensor *entropy; /* [B]: of the distribution over whole segmentations */
    /* [B,T] or [N] float32: the probability that a segment starts at each position. */
    segue_tensor *boundaries;
    /* [B]: of those probabilities, scaled to sum to 1 over the sequence. It is the log of the
     * number of segments if the boundaries are certain, and log T if they could be anywhere. */
    segue_tensor *boundary_entropy;
} segue_semicrf_uncertainty;

SEGUE_API segue_status segue_semicrf_entropy(segue_context *context, const segue_semicrf *model,
                                             const segue_semicrf_uncertainty *uncertainty);

/* The probability that each given segment, with exactly its label and its two ends, is part of the
 * segmentation. `segments` is [M,4] int32, as decoding writes it but in any order, and may overlap.
 * `segment_count` is [1] int32 and tells how many rows are used, or is NULL if all are.
 * `posteriors` is [M] float32; unused rows are left as they were. A segment that does not lie in
 * its sequence is SEGUE_BAD_VALUE. */
SEGUE_API segue_status segue_semicrf_posteriors(segue_context *context, const segue_semicrf *model,
                                                const segue_tensor *segments,
                                                const segue_tensor *segment_count,
                                                segue_tensor *posteriors);

#ifdef __cplusplus
}
#endif
#endif
