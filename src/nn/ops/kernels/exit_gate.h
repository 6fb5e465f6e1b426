/* What the host and the kernel share of a gate: the test that a row takes at one exit of a network.
 * The row gets a score, and stops if that reaches a threshold. */
#ifndef SEGUE_NN_OPS_KERNELS_EXIT_GATE_H
#define SEGUE_NN_OPS_KERNELS_EXIT_GATE_H

/* The score is the confidence, which is minus the odds against the top class. That rises with the
 * top probability, but is not rounded away where that would be 1. */
#define GATE_CONFIDENCE 0u
/* It is the number of equal answers in a row. The memory holds the answer, then that. */
#define GATE_STREAK 1u
/* It comes from one hidden layer over the memory and the top probabilities' log-odds, all of which
 * are the next memory. The table holds the weights [inputs, hidden], the biases [hidden], the
 * output's weights [hidden], and its bias. */
#define GATE_NETWORK 2u
/* It is looked up by the bin of this answer's loss and the least bin so far. The memory holds the
 * answer of that bin, then the bin. The table holds the cuts between cells of the confidence
 * [cells - 1], the bins [groups, cells], and the scores [bins, bins]. A class's group is itself, or
 * else the last. */
#define GATE_INDEX 3u

#define GATE_MAX_TOP 8u
/* Logits are kept within this of 0, and NaN counts as the least. */
#define GATE_MAX_LOGIT 1e30f
/* Added to both sides of the odds, so that rounding near 0 and 1 means little. */
#define GATE_ODDS_FLOOR 1e-4f

#endif
