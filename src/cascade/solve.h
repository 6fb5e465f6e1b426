/* Optimal policies for a Markov model of the losses. */
#ifndef SEGUE_CASCADE_SOLVE_H
#define SEGUE_CASCADE_SOLVE_H

#include "src/cascade/policy.h"

/* What a policy is made for. */
typedef struct segue_terms {
    double price;  /* of a unit of cost, in loss */
    int32_t first; /* the node that must run first, or NO_NODE. Indices ignore it */
    int trim;      /* by how many cells to lower the first of the thresholds, once they are tuned */
} segue_terms;

static inline bool may_begin(segue_terms terms, int32_t node)
{
    return terms.first == NO_NODE || terms.first == node;
}

/* Whether going on is better than `present` by more than rounding. */
static inline bool improves(double value, double present)
{
    return value + 1e-13 * (value < 0 ? -value : value) < present;
}

/* Completes an index or no-recall policy that has its losses. `transitions` is as in
 * segue_cascade_problem. The first call chooses between the other two. */
segue_status segue_cascade_plan(segue_cascade *policy, const double *transitions, segue_terms terms,
                                segue_error *error);
segue_status segue_cascade_plan_indices(segue_cascade *policy, const double *transitions,
                                        double price, segue_error *error);
segue_status segue_cascade_plan_moves(segue_cascade *policy, const double *transitions,
                                      segue_terms terms, segue_error *error);

/* For qsort. */
int segue_cascade_compare(const void *first, const void *second);

#endif
