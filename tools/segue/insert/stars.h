/* Star graphs: directed paths that cross at one junction. A prompt is the shuffled edges, a source
 * and a goal, and its answer is the edges from the one to the other. */
#ifndef SEGUE_TOOL_INSERT_STARS_H
#define SEGUE_TOOL_INSERT_STARS_H

#include "puzzle.h"
#include "vocabulary.h"

enum star_tier { STAR_EASY, STAR_MEDIUM, STAR_HARD };

int star_nodes(enum star_tier tier);
void star_draw(enum star_tier tier, uint64_t *random, struct puzzle *puzzle);

/* Fails if the prompt is no graph. */
bool star_is_solved(segue_tokens prompt, segue_tokens answer, struct place place);

#endif
