/* Which columns of a signal's table hold its values, its labels, its times and its records' names.
 */
#ifndef SEGUE_TOOL_SEGMENT_ROLES_H
#define SEGUE_TOOL_SEGMENT_ROLES_H

#include "formats.h"
#include "table.h"

/* The rows that have the same text in some column. */
struct groups {
    size_t *numbers; /* for each row, in the order of their first rows */
    size_t count;
};

struct roles {
    size_t label, time, record; /* or NO_COLUMN */
    size_t *values, value_count;
    struct groups groups; /* the records */
};

/* By the options; then by what a settled schema remembers; then by names and contents. An unsettled
 * schema gets the result. It may find that the table's first row is a header, or is not. */
struct roles roles_find(struct table *table, const struct source *source, struct schema *schema);
void roles_free(struct roles *roles);

#endif
