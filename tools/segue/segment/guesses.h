/* The roles that a table's names and contents suggest, for the columns that have none yet.
 * docs/segment-files.md has the rules. */
#ifndef SEGUE_TOOL_SEGMENT_GUESSES_H
#define SEGUE_TOOL_SEGMENT_GUESSES_H

#include "roles.h"

bool is_taken(const struct roles *roles, size_t column);

/* These give a column, or NO_COLUMN. */
size_t guess_named_labels(const struct table *table, const struct roles *roles);
size_t guess_unnamed_labels(const struct table *table, const struct roles *roles);
size_t guess_predictions(const struct table *table, const struct roles *roles);

void guess_records(const struct table *table, struct roles *roles);

/* These two need the roles' groups. The values come last, and may bring a time to light. */
size_t guess_time(const struct table *table, const struct roles *roles);
void guess_values(const struct table *table, struct roles *roles);

#endif
