/* Preisach attention: H hysteresis operators, or heads, over B sequences of up to T samples.
 * docs/pal.md defines them and states their accuracy.
 *
 * A relay (alpha, beta) turns on when its input is at least alpha, turns off when it is at most
 * beta, and otherwise holds. All start off. A head's output is the mass of its relays that are on.
 *
 * Arrays are float32 and on the device. A sample may be infinite. A NaN among the samples, edges
 * that do not ascend and a mass that is not finite are reported, with their position, by the next
 * wait or read. An output must not overlap an input or another output.
 *
 * An output's error is a share of its head's summed |measure|, not of the output itself.
 *
 * On one device, a sample's output has the same bits whatever else is in the batch, and whether it
 * comes from segue_pal_apply or from a state, however that was pushed to, saved and restored. */
#ifndef SEGUE_PAL_H
#define SEGUE_PAL_H

#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_PAL_MAX_LEVELS 1024         /* L */
#define SEGUE_PAL_MAX_HEADS 65535         /* H */
#define SEGUE_PAL_MAX_POSITIONS (1 << 29) /* B * T, or N; also B */
#define SEGUE_PAL_MAX_SAMPLES 4000000000  /* positions * H */
#define SEGUE_PAL_MAX_DEPTH (1 << 24)     /* of a state's stacks */
#define SEGUE_PAL_DEFAULT_DEPTH 1024

typedef enum segue_pal_mode {
    /* measure[i,j] is spread evenly over alpha from edges[i] to edges[i+1] and beta from edges[j]
     * to edges[j+1], where alpha > beta. The output is continuous in the signal and the edges. */
    SEGUE_PAL_DENSITY,
    /* measure[i,j] sits on the one relay alpha = edges[i+1], beta = edges[j]. */
    SEGUE_PAL_RELAY,
} segue_pal_mode;

/* A batch is padded, of shape [B,T,H], or packed, with the sequences one after another in shape
 * [N,H]. Padding is never read, and gets 0 in outputs and gradients.
 *
 * A head remembers nothing but its input. So to let one signal go on from the final stacks of
 * another, with gradients to both, join the two in time. */
typedef struct segue_pal {
    const segue_tensor *signal;  /* [B,T,H] or [N,H] */
    const segue_tensor *edges;   /* [H,L+1], strictly ascending */
    const segue_tensor *measure; /* [H,L,L]; only measure[h,i,j] with j <= i is read */
    segue_pal_mode mode;
    /* [B] int32. Padded: each from 0 to T, by default T. Packed: required, with a sum of at most
     * N; rows after the last sequence are padding. */
    const segue_tensor *lengths;
    /* A bound on the lengths, or 0 for none. It saves work in a packed batch. */
    int64_t max_length;
} segue_pal;

/* Each has the shape of the input of its name, may be NULL, and is overwritten. In relay mode those
 * of the signal and the edges are 0. That of the measure is 0 above the diagonal. */
typedef struct segue_pal_gradients {
    segue_tensor *signal;
    segue_tensor *edges;
    segue_tensor *measure;
} segue_pal_gradients;

/* `output` has the signal's shape. */
SEGUE_API segue_status segue_pal_apply(segue_context *context, const segue_pal *pal,
                                       segue_tensor *output);

/* The gradients of the sum of output_gradient * output. It needs no earlier segue_pal_apply. A
 * value of `output_gradient` that is not finite is no error: it makes its head's gradients NaN. */
SEGUE_API segue_status segue_pal_backward(segue_context *context, const segue_pal *pal,
                                          const segue_tensor *output_gradient,
                                          const segue_pal_gradients *gradients);

/* The extremum stacks of B * H signals that arrive a part at a time, kept on the device.
 *
 * A stack lists, oldest first, the extrema that no later input has reached or passed: a maximum, a
 * minimum, a lower maximum and so on, ending with the latest input. Inputs are first clamped to the
 * outer edges, and the lowest edge empties the stack. In relay mode they are also moved to edges,
 * so that a stack never has more than L entries. */
typedef struct segue_pal_state segue_pal_state;

typedef struct segue_pal_state_params {
    const segue_tensor *edges; /* as in segue_pal, as are the next two */
    const segue_tensor *measure;
    segue_pal_mode mode;
    int64_t sequences; /* B */
    /* The most entries that a stack may have, at 12 bytes each. 0 means SEGUE_PAL_DEFAULT_DEPTH in
     * density mode, and L in relay mode. */
    int64_t depth;
} segue_pal_state_params;

typedef struct segue_pal_state_info {
    int64_t sequences, heads, levels, depth;
    segue_pal_mode mode;
} segue_pal_state_info;

/* Checks and copies the edges and the measure, so they may change or be destroyed on return. All
 * stacks start empty. Waits as segue_wait does. */
SEGUE_API segue_status segue_pal_state_create(segue_context *context,
                                              const segue_pal_state_params *params,
                                              segue_pal_state **state);

/* Must come before the context is destroyed. NULL is ignored. */
SEGUE_API void segue_pal_state_destroy(segue_pal_state *state);

SEGUE_API segue_pal_state_info segue_pal_state_describe(const segue_pal_state *state);

/* Queues the next samples. `signal` and `lengths` are a batch of the state's B sequences, as in
 * segue_pal; `output` has the signal's shape, or is NULL. It can be recorded. A short padded push
 * is one launch, whose cost does not grow with the history. Signals run side by side, but each
 * takes its samples in turn.
 *
 * A NaN, or a sample that would take its stack past the depth, is reported by the next wait. That
 * stack then refuses every sample, and cannot be read or saved, until it is reset. So do all the
 * stacks if a push, or the run of a graph that pushes, fails halfway for lack of memory. */
SEGUE_API segue_status segue_pal_state_push(segue_pal_state *state, const segue_tensor *signal,
                                            const segue_tensor *lengths, segue_tensor *output);

/* Empties the stacks of `count` sequences from `first` on. It is queued, and can be recorded. */
SEGUE_API segue_status segue_pal_state_reset(segue_pal_state *state, int64_t first, int64_t count);

/* Waits as segue_wait does, and copies out the oldest `capacity` entries of one stack. `depth` gets
 * the number that it has. */
SEGUE_API segue_status segue_pal_state_read(const segue_pal_state *state, int64_t sequence,
                                            int64_t head, float *extrema, size_t capacity,
                                            size_t *depth);

/* Waits as segue_wait does, and writes all that the state needs to go on, on any device and in any
 * later release. `bytes` gets the size, which is all that happens if `data` is NULL. */
SEGUE_API segue_status segue_pal_state_save(const segue_pal_state *state, void *data,
                                            size_t capacity, size_t *bytes);

/* `depth` replaces the saved state's, which is how a state grows; 0 keeps it. Data that is cut
 * short, damaged or from a newer format is SEGUE_BAD_FILE. */
SEGUE_API segue_status segue_pal_state_restore(segue_context *context, const void *data,
                                               size_t bytes, int64_t depth,
                                               segue_pal_state **state);

#ifdef __cplusplus
}
#endif
#endif
