#include "samples.h"

#include "src/core/error.h"

#include <inttypes.h>
#include <string.h>

static segue_status check_tokens(const segue_multi_exit *model, int64_t sample,
                                 const int32_t *tokens, int32_t length)
{
    int64_t vocabulary = model->info.body.vocabulary;
    for (int32_t at = 0; at < length; at++)
        if (tokens[at] < 0 || tokens[at] >= vocabulary)
            return segue_error_set(model->error, SEGUE_BAD_VALUE,
                                   "sample %" PRId64 " has the token %" PRId32
                                   " at position %" PRId32 "; expected 0 to %" PRId64,
                                   sample, tokens[at], at, vocabulary - 1);
    return SEGUE_OK;
}

static segue_status check_range(const segue_multi_exit *model, int64_t sample, const char *what,
                                int32_t value, int64_t highest)
{
    if (value >= 0 && value <= highest)
        return SEGUE_OK;
    return segue_error_set(model->error, SEGUE_BAD_VALUE,
                           "sample %" PRId64 " has the %s %" PRId32 "; expected 0 to %" PRId64,
                           sample, what, value, highest);
}

segue_status segue_exit_check_samples(const segue_multi_exit *model,
                                      const segue_multi_exit_samples *samples, exit_need need)
{
    if (!samples)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "samples is NULL");
    if (samples->count < (need == NEEDS_LABELS))
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "there are %" PRId64 " samples; expected at least %d",
                               samples->count, need == NEEDS_LABELS);
    const char *missing = !samples->lengths                          ? "lengths"
                          : need >= NEEDS_TOKENS && !samples->tokens ? "tokens"
                          : need >= NEEDS_LABELS && !samples->labels ? "labels"
                                                                     : NULL;
    if (missing && samples->count > 0)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "the samples' %s are NULL",
                               missing);
    for (int64_t sample = 0, first = 0; sample < samples->count; sample++) {
        int32_t length = samples->lengths[sample];
        SEGUE_TRY(check_range(model, sample, "length", length, model->info.body.positions));
        if (need >= NEEDS_TOKENS)
            SEGUE_TRY(check_tokens(model, sample, samples->tokens + first, length));
        if (need >= NEEDS_LABELS)
            SEGUE_TRY(check_range(model, sample, "label", samples->labels[sample],
                                  model->info.classes - 1));
        first += length;
    }
    return SEGUE_OK;
}

segue_status segue_exit_resolve_batch(const segue_multi_exit *model, int64_t usual, int64_t *batch)
{
    if (*batch < 0 || *batch > SEGUE_MULTI_EXIT_MAX_BATCH)
        return segue_error_set(model->error, *batch < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               "batch is %" PRId64 "; expected 0 to %d", *batch,
                               SEGUE_MULTI_EXIT_MAX_BATCH);
    *batch = *batch ? *batch : usual;
    return SEGUE_OK;
}

exit_packing segue_exit_begin_packing(exit_batch room, int32_t *words)
{
    memset(words, 0, (size_t)room.samples * sizeof *words);
    /* The label -1 has no loss, and the token -1 is embedded as zeros. */
    memset(words + room.samples, 0xff, (size_t)(room.samples + room.rows) * sizeof *words);
    return (exit_packing){room, .words = words};
}

bool segue_exit_pack(exit_packing *packing, const int32_t *tokens, int32_t length, int32_t label)
{
    exit_batch room = packing->room;
    if (packing->samples == room.samples || length > room.rows - packing->rows)
        return false;
    memcpy(packing->words + 2 * room.samples + packing->rows, tokens,
           (size_t)length * sizeof *tokens);
    packing->words[room.samples + packing->samples] = label;
    packing->words[packing->samples++] = length;
    packing->rows += length;
    return true;
}
