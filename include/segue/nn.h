/* The operations of a graph, each with its gradient.
 *
 * A value's last axis is its width, and its other axes number its rows. Values are float32 unless
 * a comment says int32. A `params` may be NULL, for the defaults, and a value in one may be NULL,
 * for none. A negative `axis` counts from the last. */
#ifndef SEGUE_NN_H
#define SEGUE_NN_H

#include <segue/graph.h>
#include <segue/semicrf.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_NN_MAX_HEAD_WIDTH 256
#define SEGUE_NN_MAX_NORM_WIDTH 524288
#define SEGUE_NN_MAX_TOP 1024          /* k, for the top k */
#define SEGUE_NN_MAX_TEAM_WIDTH 524288 /* for running totals, and for sampling */

/* Products */

typedef enum segue_activation {
    SEGUE_IDENTITY,
    SEGUE_RELU,
    SEGUE_GELU,      /* x times the normal distribution function */
    SEGUE_GELU_TANH, /* its approximation by tanh, as in GPT-2 */
    SEGUE_SILU,
    SEGUE_SIGMOID,
    SEGUE_TANH,
} segue_activation;

typedef struct segue_linear_params {
    segue_value *bias; /* [out] */
    segue_activation activation;
    segue_value *residual; /* [..., out] */
    bool transposed;       /* the weight is [out, in] */
} segue_linear_params;

/* activation(x · weight + bias) + residual, in one pass. x is [..., in] and weight [in, out]. */
SEGUE_API segue_value *segue_nn_linear(segue_graph *graph, segue_value *x, segue_value *weight,
                                       const segue_linear_params *params);

/* Sequences. A batch is padded, [B,T,width], or packed, [N,width] with one sequence after another.
 * Operations along a sequence never read padding or another sequence. */

typedef struct segue_sequences {
    /* [B] int32. Padded: each from 0 to T, by default T. Packed: with a sum of at most N, by
     * default one sequence of N; rows after the last sequence are padding. */
    segue_value *lengths;
    /* A bound on the lengths, or 0 for none. It saves launches in a packed batch. */
    int64_t max_length;
} segue_sequences;

typedef struct segue_attention_params {
    int64_t heads; /* 0 means 1 */
    float scale;   /* of the scores; 0 means one over the root of a head's width */
    /* These two place the last query of a sequence at its last key. */
    bool causal;    /* a query sees no later key */
    int64_t window; /* a query sees only keys fewer than this many positions away; 0 for all */
    segue_sequences sequences;
    /* For cross-attention: keys, then values, of width 2W. x then holds only the queries. */
    segue_value *memory;
    segue_sequences memory_sequences;
} segue_attention_params;

/* Softmax attention, in memory linear in the length. A row of x holds W queries, then W keys, then
 * W values, each head by head. The result has width W. It is 0 in padding, and for a query that
 * sees no key. */
SEGUE_API segue_value *segue_nn_attention(segue_graph *graph, segue_value *x,
                                          const segue_attention_params *params);

/* The mean of each sequence's rows, [B, width]; zeros for an empty one. */
SEGUE_API segue_value *segue_nn_pool(segue_graph *graph, segue_value *x,
                                     const segue_sequences *sequences);

/* Each row's sum with the rows before it in its sequence, or if `reversed` with those after it. It
 * is 0 in padding. */
SEGUE_API segue_value *segue_nn_accumulate(segue_graph *graph, segue_value *x,
                                           const segue_sequences *sequences, bool reversed);

typedef struct segue_compact_params {
    segue_value *leaving; /* [B] int32: not 0 for a sequence that is to become empty */
    /* Of the N rows, how many usually remain; 0 means all. It only chooses among kernels. */
    float expected_share;
} segue_compact_params;

/* Closes the gaps that the leaving sequences make in a packed batch, and replaces
 * `sequences->lengths` to match. The shapes and the sequences' numbers stay.
 *
 * In a graph without an objective, the work on the result's padding then ends, even if none leave:
 * products, norms, attention and others skip those rows from here on, and leave any numbers in
 * them. */
SEGUE_API segue_value *segue_nn_compact(segue_graph *graph, segue_value *x,
                                        segue_sequences *sequences,
                                        const segue_compact_params *params);

typedef struct segue_convolution_params {
    segue_linear_params linear; /* `transposed` must be false */
    int64_t dilation;           /* 0 means 1 */
    bool causal; /* the last tap is the position itself; otherwise tap (taps - 1) / 2 is */
    segue_sequences sequences;
} segue_convolution_params;

/* A 1-D convolution that keeps the length, with zeros beyond each sequence's ends. The weight is
 * [taps, in, out]. In padding, the sum over the taps is 0. */
SEGUE_API segue_value *segue_nn_convolution(segue_graph *graph, segue_value *x, segue_value *weight,
                                            const segue_convolution_params *params);

/* Each row's position in its sequence, as int32 of shape `rows`, [B,T] or [N]; -1 in padding.
 * Learned positions are segue_nn_embed of it. `sequences` may be NULL. */
SEGUE_API segue_value *segue_nn_positions(segue_graph *graph, segue_shape rows,
                                          const segue_sequences *sequences);

/* The same with the number that each row would have in a padded batch [B, max_length], so that
 * segue_nn_embed of it packs such a batch. `max_length` is required. */
SEGUE_API segue_value *segue_nn_padded_rows(segue_graph *graph, segue_shape rows,
                                            const segue_sequences *sequences);

/* Each sequence's first row, as int32 [B]. `lengths` is required. */
SEGUE_API segue_value *segue_nn_first_rows(segue_graph *graph, segue_shape rows,
                                           const segue_sequences *sequences);

/* [..., width] from int32 positions p: columns 2i and 2i+1 are the sine and cosine of
 * p / base^(2i / width). The base is at least 1, or 0 for 10,000. A negative position gives zeros.
 */
SEGUE_API segue_value *segue_nn_sinusoids(segue_graph *graph, segue_value *positions, int64_t width,
                                          float base);

typedef struct segue_rotary_params {
    int64_t head_width; /* d, which is even; 0 means the whole width */
    int64_t columns;    /* only this many are turned, such as the queries and keys; 0 means all */
    float base;         /* 0 means 10,000 */
} segue_rotary_params;

/* Turns columns i and i + d/2 of each head by the angle p / base^(2i / d), for the row's int32
 * position p. A row with a negative position is left as it is. */
SEGUE_API segue_value *segue_nn_rotary(segue_graph *graph, segue_value *x, segue_value *positions,
                                       const segue_rotary_params *params);

/* Rows */

typedef struct segue_norm_params {
    segue_value *scale, *shift; /* [width] */
    float epsilon;              /* 0 means 1e-5 */
    bool rms;                   /* RMSNorm: the mean is not subtracted */
} segue_norm_params;

/* LayerNorm over the width. */
SEGUE_API segue_value *segue_nn_norm(segue_graph *graph, segue_value *x,
                                     const segue_norm_params *params);

/* Over the width. -inf rules an entry out, and no gradient passes through it. A row of nothing else
 * gives zeros, or -inf as logs. */
SEGUE_API segue_value *segue_nn_softmax(segue_graph *graph, segue_value *x);
SEGUE_API segue_value *segue_nn_log_softmax(segue_graph *graph, segue_value *x);

/* Each row's -log softmax(logits)[target], for int32 targets; 0 where the target is negative,
 * whatever the row holds. A target that is ruled out gives +inf, and its row no gradient. */
SEGUE_API segue_value *segue_nn_cross_entropy(segue_graph *graph, segue_value *logits,
                                              segue_value *targets);

/* The int32 columns of each row's k largest entries, [..., k], largest first and the lower column
 * first in a tie. NaN counts as larger than +inf, and -inf is ranked like any number. k is at most
 * the width. segue_nn_pick gives the entries. */
SEGUE_API segue_value *segue_nn_top_k(segue_graph *graph, segue_value *x, int64_t k);

/* Each entry's sum with those before it in its row, or if `reversed` with those after it. */
SEGUE_API segue_value *segue_nn_running_sum(segue_graph *graph, segue_value *x, bool reversed);

/* The log of that for exp(x). -inf rules an entry out. */
SEGUE_API segue_value *segue_nn_running_log_sum(segue_graph *graph, segue_value *x, bool reversed);

/* Random choices. A row's numbers depend only on its key, any two words of `keys`, int32 [..., 2].
 * Write new keys for new numbers. */

/* Standard Gumbel noise, [..., width]. The top k of scores plus noise is a sample without
 * replacement from their softmax. */
SEGUE_API segue_value *segue_nn_gumbel(segue_graph *graph, segue_value *keys, int64_t width);

typedef struct segue_sample_params {
    float temperature; /* divides the logits; 0 means 1 */
    /* Then only the likeliest entries that add up to this probability are kept, with any that tie
     * with the last. 0 means 1. */
    float top_p;
    bool greedy; /* the first of the largest, whatever the rest says */
} segue_sample_params;

/* The int32 column that each row draws from softmax(logits), or -1 if all are -inf. NaN or +inf is
 * SEGUE_BAD_VALUE. */
SEGUE_API segue_value *segue_nn_sample(segue_graph *graph, segue_value *logits, segue_value *keys,
                                       const segue_sample_params *params);

/* Gathers, of float32 or int32. Indices are int32. A negative one gives zeros; one past the end is
 * SEGUE_BAD_VALUE. */

/* The rows of `table`, [rows, width], that `ids` name: [..., width] for ids of shape [...]. */
SEGUE_API segue_value *segue_nn_embed(segue_graph *graph, segue_value *table, segue_value *ids);

/* The entries of each row that `columns`, [..., k], name. */
SEGUE_API segue_value *segue_nn_pick(segue_graph *graph, segue_value *x, segue_value *columns);

/* Elements */

SEGUE_API segue_value *segue_nn_activate(segue_graph *graph, segue_value *x,
                                         segue_activation activation);

/* SiLU of the first half of each row, times its second half. */
SEGUE_API segue_value *segue_nn_swiglu(segue_graph *graph, segue_value *x);

SEGUE_API segue_value *segue_nn_exp(segue_graph *graph, segue_value *x);
SEGUE_API segue_value *segue_nn_log(segue_graph *graph, segue_value *x);

/* x * scale + shift. */
SEGUE_API segue_value *segue_nn_affine(segue_graph *graph, segue_value *x, float scale,
                                       float shift);

/* These broadcast as NumPy does. The first three also take two int32 values, and wrap round. */
SEGUE_API segue_value *segue_nn_add(segue_graph *graph, segue_value *a, segue_value *b);
SEGUE_API segue_value *segue_nn_subtract(segue_graph *graph, segue_value *a, segue_value *b);
SEGUE_API segue_value *segue_nn_multiply(segue_graph *graph, segue_value *a, segue_value *b);
SEGUE_API segue_value *segue_nn_divide(segue_graph *graph, segue_value *a, segue_value *b);

typedef enum segue_relation { SEGUE_LESS, SEGUE_LESS_OR_EQUAL, SEGUE_EQUAL } segue_relation;

/* int32: 1 where it holds, and otherwise 0, as it is with NaN. a and b are of one type, and
 * broadcast. */
SEGUE_API segue_value *segue_nn_compare(segue_graph *graph, segue_value *a, segue_relation relation,
                                        segue_value *b);

/* a where the int32 `condition` is not 0, and otherwise b, of the same type. All three broadcast.
 * What is not chosen may be NaN, and gets a gradient of 0. */
SEGUE_API segue_value *segue_nn_where(segue_graph *graph, segue_value *condition, segue_value *a,
                                      segue_value *b);

/* Between float32 and int32, with no gradient. A float is rounded towards 0, into int32's range,
 * and NaN gives 0. */
SEGUE_API segue_value *segue_nn_cast(segue_graph *graph, segue_value *x, segue_dtype dtype);

/* Constants of rank 0. */
SEGUE_API segue_value *segue_nn_number(segue_graph *graph, float number);
SEGUE_API segue_value *segue_nn_integer(segue_graph *graph, int32_t integer);

/* In training, zeroes each element with probability `rate` and divides the rest by 1 - rate. Then
 * adds `residual`, which may be NULL. The rate is below 1. What is dropped depends on the graph's
 * seed, the run and the node's place in the graph, and not on the device or the precision. */
SEGUE_API segue_value *segue_nn_dropout(segue_graph *graph, segue_value *x, float rate,
                                        segue_value *residual);

/* Shapes */

typedef enum segue_reduction { SEGUE_SUM, SEGUE_MEAN, SEGUE_MAX } segue_reduction;

#define SEGUE_ALL_AXES 100

/* Removes the axis. NaN is the largest number, and the gradient of a maximum goes to its first
 * place. Over an empty axis the sum and the mean are 0, and the maximum is -inf. */
SEGUE_API segue_value *segue_nn_reduce(segue_graph *graph, segue_value *x,
                                       segue_reduction reduction, int axis);

/* These three also take int32. */
SEGUE_API segue_value *segue_nn_reshape(segue_graph *graph, segue_value *x, segue_shape shape);
SEGUE_API segue_value *segue_nn_slice(segue_graph *graph, segue_value *x, int axis, int64_t first,
                                      int64_t count);
SEGUE_API segue_value *segue_nn_join(segue_graph *graph, segue_value *a, segue_value *b, int axis);

/* The same numbers, through which no gradient flows. */
SEGUE_API segue_value *segue_nn_detach(segue_graph *graph, segue_value *x);

/* The Semi-CRF, with the arrays of semicrf.h as values. */

typedef struct segue_nn_semicrf {
    segue_value *emission, *duration, *transition, *tail, *start, *end, *initial, *final;
    segue_sequences sequences;
    bool centre;
    /* What is known of the segmentation, as in segue_semicrf_constraints. */
    segue_value *labels, *allowed, *boundaries;
    /* False: `labels` and `boundaries` are a whole segmentation, as segue_semicrf_loss takes it.
     * True: the loss is segue_semicrf_partial_loss. */
    bool partial;
    /* Gives only the sum, of rank 0. Its gradient then needs no second scan. */
    bool total;
} segue_nn_semicrf;

/* Each sequence's negative log-likelihood, [B]. Packed rows without lengths give [1]. */
SEGUE_API segue_value *segue_nn_semicrf_loss(segue_graph *graph, const segue_nn_semicrf *model);

#ifdef __cplusplus
}
#endif
#endif
