#include "examples.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define PLACE_FORMAT "%s[%" PRId64 "].%s"
#define PLACE(place) (place).list, (place).index, (place).part

segue_status segue_insertion_check_tokens(segue_tokens tokens, insertion_place place, int64_t limit,
                                          int32_t lowest, int64_t vocabulary, segue_error *error)
{
    if (tokens.length < 0 || tokens.length > limit)
        return segue_error_set(error, tokens.length < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               PLACE_FORMAT " has %" PRId64 " tokens; expected 0 to %" PRId64,
                               PLACE(place), tokens.length, limit);
    if (tokens.length > 0 && !tokens.ids)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, PLACE_FORMAT ".ids is NULL",
                               PLACE(place));
    for (int64_t at = 0; at < tokens.length; at++)
        if (tokens.ids[at] < lowest || tokens.ids[at] >= vocabulary)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   PLACE_FORMAT ".ids[%" PRId64 "] is %d; expected %d to %" PRId64,
                                   PLACE(place), at, tokens.ids[at], lowest, vocabulary - 1);
    return SEGUE_OK;
}

void segue_insertion_count(insertion_census *census, const segue_insertion_example *example)
{
    census->count++;
    census->prompt_tokens += example->prompt.length;
    census->target_tokens += example->target.length;
    census->longest_prompt = most(census->longest_prompt, example->prompt.length);
    census->longest_target = most(census->longest_target, example->target.length);
    for (int64_t at = 0; at < example->prompt.length; at++)
        census->largest_token = most(census->largest_token, example->prompt.ids[at]);
    for (int64_t at = 0; at < example->target.length; at++)
        census->largest_token = most(census->largest_token, example->target.ids[at]);
}

segue_status segue_insertion_take_census(const segue_insertion_config *config,
                                         const segue_insertion_example *examples, int64_t count,
                                         insertion_census *census, segue_error *error)
{
    *census = (insertion_census){0};
    if (count < 0)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "count is %" PRId64 "; expected 0 or more", count);
    if (count > 0 && !examples)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "examples is NULL");
    for (int64_t index = 0; index < count; index++) {
        SEGUE_TRY(segue_insertion_check_tokens(examples[index].prompt,
                                               (insertion_place){"examples", index, "prompt"},
                                               config->max_prompt, 0, config->vocabulary, error));
        SEGUE_TRY(segue_insertion_check_tokens(examples[index].target,
                                               (insertion_place){"examples", index, "target"},
                                               config->max_length, 0, config->vocabulary, error));
        segue_insertion_count(census, &examples[index]);
    }
    return SEGUE_OK;
}

uint64_t segue_insertion_random(uint64_t seed, uint64_t first, uint64_t second)
{
    const uint64_t words[] = {seed, first, second};
    return XXH64(words, sizeof words, 0);
}
