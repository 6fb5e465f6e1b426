/* A table's rows, grouped by their text in some columns. */
#ifndef SEGUE_TOOL_SEGMENT_GROUPS_H
#define SEGUE_TOOL_SEGMENT_GROUPS_H

#include "table.h"

#include <jansson.h>

struct groups {
    size_t *numbers; /* for each row; groups are in the order of their first rows */
    size_t count;
    size_t runs;   /* of neighbouring rows that are of one group */
    json_t *names; /* an array: each group's texts, with slashes between them */
};

/* An empty field repeats the one above. Without columns, all rows are one group, named 1. */
struct groups group_by(const struct table *table, const size_t *columns, size_t count);
void groups_free(struct groups *groups);

#endif
