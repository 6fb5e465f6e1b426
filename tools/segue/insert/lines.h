/* Text of one sequence a line, with an optional prompt before a tab. What cannot be read for
 * certain ends the process, with the line and the cause. */
#ifndef SEGUE_TOOL_INSERT_LINES_H
#define SEGUE_TOOL_INSERT_LINES_H

#include "vocabulary.h"

/* The zero value is for examples. */
struct line_format {
    bool only_prompts; /* a line is a prompt; in a file of examples, just its prompt is read */
    const char *gap;   /* unless NULL, a line is a pattern, with this marker */
};

struct lines {
    const char *source;
    segue_insertion_example *items;
    size_t *numbers; /* of the items' lines */
    int64_t count;   /* at least 1 */
    int32_t *ids;
};

struct command_option data_option(const char **path);

struct lines lines_read(const char *path, struct vocabulary *vocabulary, struct line_format format);

/* The one line that an option gives. */
struct lines lines_of_option(const char *option, const char *value, struct vocabulary *vocabulary,
                             struct line_format format);
void lines_free(struct lines *lines);

struct place place_of(const struct lines *lines, int64_t item);

/* A blank line is an empty sequence, which its author may not have meant. */
void lines_note_blanks(const struct lines *lines);

/* The same, but it is dropped where it can be no example: among molecules, or among lines that all
 * have prompts. */
void lines_settle_blanks(struct lines *lines, enum tokeniser tokeniser);

/* Each fails at the first that is too long. `why` names what sets the limit. */
void lines_limit_prompts(const struct lines *lines, int64_t most, const char *why);
void lines_limit_targets(const struct lines *lines, int64_t most, const char *why);

#endif
