/* A policy is a gate for each exit. */
#ifndef SEGUE_EARLY_EXIT_POLICY_H
#define SEGUE_EARLY_EXIT_POLICY_H

#include "src/nn/ops/exit_gate.h"

/* A meta-classifier is the mean of this many networks, each trained without one fold. */
enum { EXIT_FOLDS = 5 };

/* A rule reads only those that its gates have. */
typedef struct exit_sizes {
    int32_t exits, classes, top, hidden, cells, groups, bins;
} exit_sizes;

struct segue_exit_policy {
    segue_exit_rule rule;
    exit_sizes sizes;
    float *tables; /* of all the gates, in order */
    size_t table_size;
    nn_gate gates[SEGUE_EXIT_MAX_EXITS];
};

static inline bool has_networks(segue_exit_rule rule)
{
    return rule == SEGUE_EXIT_EEFP_CURRENT || rule == SEGUE_EXIT_EEFP_HISTORY;
}

/* Its scales are 1, its tables 0, and it stops at once. */
segue_status segue_exit_policy_create(segue_exit_rule rule, exit_sizes sizes,
                                      segue_exit_policy **policy, segue_error *error);

/* The gates on the host */

/* Returns the score, and updates the state's answer and memory. */
float segue_exit_pass_gate(const nn_gate *gate, segue_exit_state *state, const float *logits);

/* `odds` gets the log-odds of the gate's top probabilities. */
void segue_exit_top_odds(const nn_gate *gate, const float *logits, float *odds);

/* What `count` hidden units from `first` on add to a network's score. */
float segue_exit_sum_units(const nn_gate *gate, const float *inputs, uint32_t first,
                           uint32_t count);

#endif
