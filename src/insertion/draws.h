/* A batch with draws: prefixes of its sequences, for the decoder to go on from. */
#ifndef SEGUE_INSERTION_DRAWS_H
#define SEGUE_INSERTION_DRAWS_H

#include "batch.h"

typedef struct insertion_draws {
    insertion_batch batch;
    int32_t *sources; /* [draws]: each one's sequence, or -1 */
    int32_t *steps;
    int32_t *keys; /* [draws, 2], once the orders are added */
    int64_t used, used_rows;

    segue_value *source_values, *step_values;
    insertion_sequences wholes; /* each draw's own copy of its sequence */
    segue_insertion_targets targets;
} insertion_draws;

/* As segue_insertion_begin_batch. It ends with its batch. */
void segue_insertion_begin_draws(insertion_draws *draws, segue_insertion_model *model,
                                 segue_graph_params params, insertion_sizes sizes);

/* segue_insertion_next for these orders, which also gives their prefix. */
segue_value *segue_insertion_add_next(insertion_draws *draws, segue_value *orders, float dropout,
                                      segue_insertion_prefix *prefix);

/* segue_insertion_scores of the draws' sequences. */
segue_value *segue_insertion_add_scores(insertion_draws *draws, segue_insertion_order order,
                                        float dropout);

/* Orders that are drawn by the keys. */
segue_value *segue_insertion_add_orders(insertion_draws *draws, segue_value *scores);

typedef struct insertion_terms {
    segue_value *elbo, *log_prefix; /* [draws] */
} insertion_terms;

/* With scores and orders of its own. */
insertion_terms segue_insertion_add_terms(insertion_draws *draws, segue_insertion_order order,
                                          float dropout);

void segue_insertion_clear_draws(insertion_draws *draws);

static inline bool insertion_draws_fit(const insertion_draws *draws, int64_t count, int64_t rows)
{
    return draws->used + count <= draws->batch.sizes.draws &&
           draws->used_rows + count * rows <= draws->batch.sizes.rows;
}

/* Adds a draw of the batch's latest sequence, and returns its number. */
int64_t segue_insertion_put_draw(insertion_draws *draws, int64_t steps, uint64_t key);

/* Both have keys, and room for as many draws of sequences up to their own lengths. Returns
 * false if a sequence is too long for `to`. */
bool segue_insertion_copy_draws(const insertion_draws *from, insertion_draws *to);

#endif
