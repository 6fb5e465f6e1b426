/* Tags such as B-person, and the schemes by which they mark segments. */
#ifndef SEGUE_TOOL_SEGMENT_TAGS_H
#define SEGUE_TOOL_SEGMENT_TAGS_H

#include "records.h"

#include <stdio.h>

#define OUTSIDE "O"

enum tag_role {
    TAG_INVALID,
    TAG_UNKNOWN,
    TAG_OUTSIDE,
    TAG_BEGIN,
    TAG_INSIDE,
    TAG_END,
    TAG_SINGLE,
};

struct tag {
    enum tag_role role;
    char letter;       /* in upper case */
    const char *label; /* "_" for a bare letter */
};

struct tag tag_parse(const char *text);

/* As in conlleval, an I that can continue nothing begins a segment. `before` is zero at a
 * sentence's start. */
bool tag_continues(struct tag before, struct tag tag);

/* What a file's tags say of its scheme. The zero value has seen none. */
struct tag_survey {
    bool letters['Z' + 1];
    int64_t begun_by_inside, needless_begins;
};

void tag_survey_add(struct tag_survey *survey, struct tag before, struct tag tag);

struct tag_scheme {
    const char *name;
    char begin, inside, end, single;
    bool begins_only_to_divide; /* a segment from one of the same label */
};

/* NULL if the tags marked no segment, or if none has this name. */
const struct tag_scheme *scheme_surveyed(const struct tag_survey *survey);
const struct tag_scheme *scheme_named(const char *name);

/* Of a position in segment `index`. */
void tag_write(FILE *stream, const struct tag_scheme *scheme, const struct schema *schema,
               const segue_segment *segments, int64_t index, int64_t position);

#endif
