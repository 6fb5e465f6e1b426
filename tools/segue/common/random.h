/* Seeded random numbers for generated problems. The state is the seed itself (SplitMix64). */
#ifndef SEGUE_TOOL_RANDOM_H
#define SEGUE_TOOL_RANDOM_H

#include <stdint.h>

uint64_t random_bits(uint64_t *state);
int random_below(uint64_t *state, int bound);
double random_uniform(uint64_t *state); /* in (0, 1) */
double random_normal(uint64_t *state);

#endif
