/* Makes a Semi-CRF's `duration` [K,C] and `tail` [C] from a distribution of lengths for each label,
 * and carries their gradients back to its parameters. Both calls are queued and can be recorded.
 *
 * Lengths n start at 1. duration[n-1, c] is log P(n), and for n > K each further position adds
 * tail[c]. P sums to 1 over the allowed lengths, those beyond K included; the others get -inf.
 *
 * The tail is log(P(n+1) / P(n)) at n = K, or at the mean length 1 + m if that is greater, where it
 * is log(m / (1 + m)) in every family. So it is always negative, is continuous in the parameters,
 * and is exact for the geometric. The others are followed closely only if K is well past the mean.
 *
 * Bad values are reported, with their array and label, by the next wait or read. */
#ifndef SEGUE_DURATIONS_H
#define SEGUE_DURATIONS_H

#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With m = exp(log_mean), r = exp(log_shape) and k = n - 1, P(n) is proportional to: */
typedef enum segue_duration_family {
    SEGUE_DURATIONS_GEOMETRIC,         /* (m / (1 + m))^k: log_mean is the logit of going on */
    SEGUE_DURATIONS_NEGATIVE_BINOMIAL, /* Gamma(k + r) / k! * (m / (m + r))^k: variance m + m^2/r */
    SEGUE_DURATIONS_POISSON,           /* m^k / k! */
    SEGUE_DURATIONS_UNIFORM,           /* 1, with no tail */
    SEGUE_DURATIONS_TABLE, /* exp(table[k]), with the geometric's tail if log_mean is given */
} segue_duration_family;

/* A parameter that the family does not use must be NULL. `log_mean` and `log_shape` may be any
 * finite float32; one beyond -30 or 30 acts as that bound, and gets the gradient it has there. */
typedef struct segue_durations {
    segue_duration_family family;
    const segue_tensor *log_mean;  /* [C]: the log of the mean of n - 1, before any bound or tail */
    const segue_tensor *log_shape; /* [C] */
    /* [K,C]: scores as segue_semicrf takes them. -inf forbids a length, and in row K-1 the tail
     * too. Entries outside a label's bounds are ignored. */
    const segue_tensor *table;
    /* [C] int32, each from 1 to K, or 0 for no bound. Either may be NULL. They cut the distribution
     * off and do not shift it. A label with a greatest length has a tail of -inf. */
    const segue_tensor *least_length;
    const segue_tensor *greatest_length;
    bool without_tail; /* no label goes beyond K */
} segue_durations;

/* Each has the shape of the parameter of its name, and may be NULL. They are overwritten. */
typedef struct segue_durations_gradients {
    segue_tensor *log_mean;
    segue_tensor *log_shape;
    segue_tensor *table;
} segue_durations_gradients;

/* `duration` sets K and C, within the limits of segue_semicrf. `tail` is required if there is one:
 * that is, given `log_mean` and not `without_tail`. Otherwise it is NULL or is filled with -inf. */
SEGUE_API segue_status segue_durations_table(segue_context *context,
                                             const segue_durations *durations,
                                             segue_tensor *duration, segue_tensor *tail);

/* The gradients of the parameters, from those of `duration` and `tail`. It needs no earlier call to
 * segue_durations_table, and `tail_gradient` is required where `tail` is. The gradient of an entry
 * that is -inf is never read; the others must be finite. */
SEGUE_API segue_status segue_durations_backward(segue_context *context,
                                                const segue_durations *durations,
                                                const segue_tensor *duration_gradient,
                                                const segue_tensor *tail_gradient,
                                                const segue_durations_gradients *gradients);

#ifdef __cplusplus
}
#endif
#endif
