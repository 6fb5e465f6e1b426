/* Delimited text as rows of fields. table.h finds the header and the columns in them. */
#ifndef SEGUE_TOOL_ROWS_H
#define SEGUE_TOOL_ROWS_H

#include <stdbool.h>
#include <stddef.h>

struct row {
    char **fields; /* without the spaces around them, or the empty ones at the row's end */
    size_t count;  /* at least 1, as empty rows are left out */
    size_t line;
    bool after_gap;  /* whether an empty row comes before it */
    bool is_comment; /* for table.c to say */
};

struct rows {
    const char *path;
    char separator;
    struct row *items;
    size_t count;
    char **fields, *characters; /* of all the rows */
};

/* A file's text, to be freed, without a byte order mark and with \n for every kind of line end. The
 * file may be gzipped. */
char *read_text(const char *path);

/* The likeliest of tab, semicolon, bar, comma and space, for a table that holds numbers. */
char find_separator(const char *text);

/* `path` is for messages. A run of spaces is one separator. */
struct rows rows_split(const char *path, const char *text, char separator);
void rows_free(struct rows *rows);

/* Reads a decimal number with a point or a comma. It may be NaN or infinite. */
bool parse_number(const char *field, double *number);

#endif
