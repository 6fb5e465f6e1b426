/* The labels of a log's samples, from a .npy array or a table. */
#ifndef SEGUE_TOOL_EXIT_LABELS_H
#define SEGUE_TOOL_EXIT_LABELS_H

#include "table.h"

#include <jansson.h>
#include <segue/early_exit.h>

/* The samples that a log's column 'sample' names. */
struct names {
    const char *path;
    json_t *numbers; /* an object from each name to its sample, in order; NULL without names */
};

/* A class for each row, to be freed. */
int32_t *column_labels(const struct table *table, size_t column, int64_t classes);

/* One for each sample of the log, to be freed. */
int32_t *labels_read(const char *path, const segue_exit_log *log, struct names names);

#endif
