/* Semi-CRF problems made on the host: full padded batches. */
#ifndef SEGUE_TOOL_SYNTHETIC_H
#define SEGUE_TOOL_SYNTHETIC_H

#include "problem.h"

#define SCORE_BIT(array) (1u << (array))

struct synthetic {
    struct sizes sizes;
    bool dense;        /* the transition is [K,C,C] */
    unsigned optional; /* the SCORE_BIT of each optional array that it has */
    float *scores[SCORE_ARRAYS];
};

/* Fails if the sizes are past a limit. Making the scores could take minutes and all the host's
 * memory, so this comes first. */
void synthetic_check(const struct synthetic *synthetic, const segue_context *context);

/* Allocates the scores that the other fields call for, as zeros. */
void synthetic_allocate(struct synthetic *synthetic);

/* The same, as normal numbers: of deviation 1 in the arrays by position, and 0.1 in the tables. */
void synthetic_draw(struct synthetic *synthetic, uint64_t seed);

/* Makes the transition the identity, so that the scan never forgets where it started. */
void synthetic_keep_labels(struct synthetic *synthetic);

void synthetic_destroy(struct synthetic *synthetic);

segue_shape synthetic_shape(const struct synthetic *synthetic, enum score_array array);
struct problem synthetic_upload(const struct synthetic *synthetic, segue_context *context);

#endif
