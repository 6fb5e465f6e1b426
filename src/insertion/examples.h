/* Checking and measuring users' examples, and random numbers for them. */
#ifndef SEGUE_INSERTION_EXAMPLES_H
#define SEGUE_INSERTION_EXAMPLES_H

#include "model.h"

enum { INSERTION_FRAME = 2 }; /* the begin and the end token */

typedef struct insertion_census {
    uint64_t count, prompt_tokens, target_tokens;
    uint64_t longest_prompt, longest_target, largest_token;
} insertion_census;

/* "LIST[index].PART", for messages. */
typedef struct insertion_place {
    const char *list;
    int64_t index;
    const char *part;
} insertion_place;

/* That there are at most `limit`, each from `lowest` up to the vocabulary. */
segue_status segue_insertion_check_tokens(segue_tokens tokens, insertion_place place, int64_t limit,
                                          int32_t lowest, int64_t vocabulary, segue_error *error);

/* Checks them against the config's vocabulary and lengths, and counts them. */
segue_status segue_insertion_take_census(const segue_insertion_config *config,
                                         const segue_insertion_example *examples, int64_t count,
                                         insertion_census *census, segue_error *error);

void segue_insertion_count(insertion_census *census, const segue_insertion_example *example);

/* The mean rows of an example with this share of its target. */
static inline double insertion_mean_rows(const insertion_census *census, double share)
{
    return INSERTION_FRAME +
           ((double)census->prompt_tokens + share * (double)census->target_tokens) /
               (double)most(census->count, 1);
}

static inline uint64_t insertion_most_rows(const insertion_census *census)
{
    return INSERTION_FRAME + census->longest_prompt + census->longest_target;
}

/* Random bits that depend only on these three. */
uint64_t segue_insertion_random(uint64_t seed, uint64_t first, uint64_t second);

#endif
