/* Logs of what several models returned: a table with the columns predN, confN, correctN or label,
 * and perhaps costN; or a .npy array [rows, models, 3 or 4] of the same. */
#ifndef SEGUE_TOOL_CASCADE_LOG_H
#define SEGUE_TOOL_CASCADE_LOG_H

#include "split.h"

#include <jansson.h>
#include <segue/cascade.h>

struct log {
    const char *path;
    int32_t models;
    int64_t rows;
    int32_t *predictions; /* these are [rows, models] */
    double *confidences, *costs;
    bool *correct;
    json_t *classes; /* the names that the predictions number, or NULL if they were numbers */
};

/* `classes`, unless NULL, is a list of names that keep their numbers. The log takes it over. */
struct log log_read(const char *path, json_t *classes);
void log_free(struct log *log);

/* Puts the rows in the split's order. */
void log_arrange(struct log *log, const struct split *split);

segue_cascade_log log_rows(const struct log *log, int64_t first, int64_t count);

#endif
