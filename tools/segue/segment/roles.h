/* Which columns of a signal's table hold its values, its labels, its times and its records' names.
 */
#ifndef SEGUE_TOOL_SEGMENT_ROLES_H
#define SEGUE_TOOL_SEGMENT_ROLES_H

#include "formats.h"
#include "groups.h"

struct columns {
    size_t *items, count;
};

struct roles {
    size_t label, time; /* or NO_COLUMN */
    struct columns values, records;
    struct groups groups; /* the records */
};

/* By the options; then by what a settled schema remembers; then by names and contents. An unsettled
 * schema gets the result. It may find that the table's first row is a header. */
struct roles roles_find(struct table *table, const struct source *source, struct schema *schema);
void roles_free(struct roles *roles);

#endif
