/* The features of text that a model has weights for. A reader gives each feature as a hash, and the
 * lexicon numbers those that training met, so that a new word borrows no other word's weights. */
#ifndef SEGUE_TOOL_SEGMENT_LEXICON_H
#define SEGUE_TOOL_SEGMENT_LEXICON_H

#include "records.h"

struct lexicon {
    int32_t *hashes; /* ascending */
    int64_t count;
};

/* Keeps the features that occur at least `least` times; more often, if those are too many. */
struct lexicon lexicon_gather(const struct record *records, int64_t count, int64_t columns,
                              int64_t least);
void lexicon_free(struct lexicon *lexicon);

/* Replaces the record's hashes by their numbers, or by -1. */
void lexicon_apply(const struct lexicon *lexicon, struct record *record, int64_t columns);

json_t *lexicon_as_json(const struct lexicon *lexicon);

/* Returns false if the list is no lexicon. */
bool lexicon_of_json(const json_t *list, struct lexicon *lexicon);

#endif
