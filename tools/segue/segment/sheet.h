/* The lines of a CoNLL file, split into fields and told apart. Nothing in it is quoted. */
#ifndef SEGUE_TOOL_SEGMENT_SHEET_H
#define SEGUE_TOOL_SEGMENT_SHEET_H

#include <stdbool.h>
#include <stddef.h>

enum line_kind { LINE_BLANK, LINE_TOKEN, LINE_COMMENT, LINE_HEADER, LINE_DOCUMENT };

struct sheet_line {
    enum line_kind kind;
    const char *text;
    char **fields; /* without the spaces around them */
    size_t count;
};

struct sheet {
    const char *path;
    struct sheet_line *lines;
    size_t count, columns; /* most lines of tokens have that many fields */
    char separator;
    char *text, *split_text, **fields;
};

struct sheet sheet_read(const char *path);
void sheet_free(struct sheet *sheet);

/* Fails at the first line of a token that has other columns than most. */
void sheet_check_columns(const struct sheet *sheet);

/* "" past the line's last. */
const char *sheet_field(const struct sheet_line *line, size_t column);

#endif
