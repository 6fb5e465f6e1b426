/* The mathematics of the Insertion Process, as parts of a graph, for use with any network.
 * insertion.h has a whole model that is made of them.
 *
 * A sequence y is built in an order: step i inserts y[order[i]]. Positions count from 0. Slots
 * count from 1: slot z has z - 1 tokens on its left. A batch has R draws, each a sequence that is
 * padded to L, which is from 1 to SEGUE_INSERTION_MAX_LENGTH. Padding may hold anything.
 *
 * A network outside Segue gives its scores and logits as inputs of a graph, and gets their
 * gradients from segue_graph_output_gradient. */
#ifndef SEGUE_INSERTION_PIECES_H
#define SEGUE_INSERTION_PIECES_H

#include <segue/nn.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_INSERTION_MAX_LENGTH SEGUE_NN_MAX_TOP

/* Orders and trajectories, on the host. Each of these undoes the other. */

/* The slot that each step of an order inserts at. The two arrays may not overlap. */
SEGUE_API segue_status segue_insertion_slots_of(const int32_t *order, int64_t length,
                                                int32_t *slots, segue_error *error);
SEGUE_API segue_status segue_insertion_order_of(const int32_t *slots, int64_t length,
                                                int32_t *order, segue_error *error);

/* The posterior over orders, q. It is Plackett-Luce: each step takes one of the remaining positions
 * in proportion to the exponential of its score. */

typedef enum segue_insertion_order {
    SEGUE_ORDER_LEARNED,
    SEGUE_ORDER_UNIFORM,
    SEGUE_ORDER_LEFT_TO_RIGHT,
} segue_insertion_order;

typedef struct segue_insertion_targets {
    segue_value *tokens;  /* int32 [R,L] */
    segue_value *lengths; /* int32 [R], each from 0 to L */
} segue_insertion_targets;

/* The scores, [R,L], with -inf in padding. `learned` is a network's finite scores, [R,L], and is
 * NULL for the other two kinds. */
SEGUE_API segue_value *segue_insertion_scores(segue_graph *graph, segue_insertion_targets targets,
                                              segue_insertion_order kind, segue_value *learned);

/* An order for each draw, int32 [R,L], by Gumbel top-k. `keys` are segue_nn_gumbel's, [R,2]. */
SEGUE_API segue_value *segue_insertion_draw_order(segue_graph *graph, segue_value *scores,
                                                  segue_value *keys);

/* The first steps of an order. All are int32. */
typedef struct segue_insertion_prefix {
    segue_insertion_targets targets;
    segue_value *order;   /* [R,L]: a permutation of each draw's positions, then padding */
    segue_value *steps;   /* [R]: t, from 0 to the length */
    segue_value *partial; /* [R,L]: the t tokens so far, for the decoder; then -1 */
    segue_value *slots;   /* [R,L]: where each remaining position would go; 0 for the others */
} segue_insertion_prefix;

SEGUE_API segue_insertion_prefix segue_insertion_cut(segue_graph *graph,
                                                     segue_insertion_targets targets,
                                                     segue_value *order, segue_value *steps);

/* log q(prefix), [R]. */
SEGUE_API segue_value *segue_insertion_log_prefix(segue_graph *graph, segue_value *scores,
                                                  const segue_insertion_prefix *prefix);

/* The decoder, p. */

typedef enum segue_insertion_stop {
    /* The end token's location logit competes with the slots'. */
    SEGUE_STOP_BY_POLICY,
    /* The content logits have one more column, the last: a stop token that only the last slot may
     * emit. The end token's row is not read. */
    SEGUE_STOP_BY_CLASSIFIER,
} segue_insertion_stop;

/* What a decoder makes of t tokens between a begin and an end token: t + 2 rows in a row. Slot z is
 * read from the token on its left, so slot 1 from the begin token. Other rows must be finite too.
 */
typedef struct segue_insertion_logits {
    segue_value *location; /* padded [R,T], or packed [N] */
    segue_value *content;  /* [R,T,V] or [N,V]; for training, finite in padding too */
    /* int32 [R]: each begin token's number among all the rows. If padded, NULL means that it is the
     * first of its T. */
    segue_value *first_rows;
    segue_insertion_stop stop;
} segue_insertion_logits;

/* The log-probability of each move after `steps` tokens, int32 [R], each at most L: [R,L+2], with
 * stopping in column 0, an insertion at slot z in column z, and -inf past the last slot. */
SEGUE_API segue_value *segue_insertion_moves(segue_graph *graph,
                                             const segue_insertion_logits *logits,
                                             segue_value *steps, int64_t length);

/* [R,L+1]: in column j, log p(slot) + log p(token | slot) for a remaining position j, and -inf for
 * any other; in column L, log p(stop). */
SEGUE_API segue_value *segue_insertion_next(segue_graph *graph,
                                            const segue_insertion_logits *logits,
                                            const segue_insertion_prefix *prefix);

/* The objective. */

/* (length + 1) F, [R], where F is the mean under q of log p - log q for the next step, summed
 * exactly, or log p(stop) once nothing remains. Over a uniform t and a prefix from q, its mean is
 * the ELBO. `next` is from segue_insertion_next. */
SEGUE_API segue_value *segue_insertion_elbo(segue_graph *graph, segue_value *scores,
                                            const segue_insertion_prefix *prefix,
                                            segue_value *next);

/* Each run of `draws` draws, at least 2, has the same sequence and t, and prefixes of its own. The
 * result, [R / draws], is their mean `elbo`. Its gradient is RLOO's unbiased estimate of the
 * ELBO's. */
SEGUE_API segue_value *segue_insertion_rloo(segue_graph *graph, segue_value *elbo,
                                            segue_value *log_prefix, int64_t draws);

#ifdef __cplusplus
}
#endif
#endif
