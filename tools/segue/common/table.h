/* CSV and TSV files of numbers, as people save them: with any usual separator, a title or notes
 * above the header or no header at all, empty rows, # comments and decimal commas. What cannot be
 * read for certain ends the process, with the file, the line and the cause. */
#ifndef SEGUE_TOOL_TABLE_H
#define SEGUE_TOOL_TABLE_H

#include "rows.h"

#define NO_COLUMN ((size_t)-1)

struct table {
    struct rows rows;
    const struct row *headers; /* one of names, and perhaps one of units */
    size_t header_count;
    const struct row *data;
    size_t count; /* of rows of data, at least 1 */
    size_t columns;
};

/* `text` is from read_text, and may be freed on return. */
struct table table_parse(const char *path, const char *text);

/* The same for a log's file, in which a request's text or name may begin with #. */
struct table table_read_records(const char *path);
void table_free(struct table *table);

/* The column, from 0, with this name in any letter case, or NO_COLUMN. */
size_t table_find(const struct table *table, const char *name);

/* The column that the user chose with `option`, by its name or its number from 1. */
size_t table_choose(const struct table *table, const char *option, const char *choice);

/* Fails with `problem`, and a list of the columns. */
_Noreturn void table_reject(const struct table *table, const char *problem);

/* Fails with the place of a field, its text and then `problem`. */
_Noreturn void table_reject_field(const struct table *table, size_t row, size_t column,
                                  const char *problem);

/* These two give "" where there is none. */
const char *table_name(const struct table *table, size_t column);
const char *table_field(const struct table *table, size_t row, size_t column);

/* A finite number for each row, to be freed. */
double *table_numbers(const struct table *table, size_t column);

/* Whether a field is empty, or a usual mark for no value, such as NA. */
bool is_missing(const char *field);

/* As table_numbers, but with NaN for those. */
double *table_measurements(const struct table *table, size_t column);

/* As table_numbers, but -inf is allowed. */
double *table_logarithms(const struct table *table, size_t column);

#endif
