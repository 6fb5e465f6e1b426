#include "tags.h"

#include "arrays.h"

#include <ctype.h>
#include <string.h>

#define NO_TYPE "_"

enum { BIO, IOB1, BIOES, BILOU, BMES };
static const struct tag_scheme SCHEMES[] = {
    [BIO] = {"BIO", 'B', 'I', 'I', 'B', false},     [IOB1] = {"IOB1", 'B', 'I', 'I', 'B', true},
    [BIOES] = {"BIOES", 'B', 'I', 'E', 'S', false}, [BILOU] = {"BILOU", 'B', 'I', 'L', 'U', false},
    [BMES] = {"BMES", 'B', 'M', 'E', 'S', false},
};

static enum tag_role role_of(char letter)
{
    for (const struct tag_scheme *scheme = SCHEMES; scheme < SCHEMES + COUNT_OF(SCHEMES); scheme++)
        if (letter == scheme->begin)
            return TAG_BEGIN;
        else if (letter == scheme->inside)
            return TAG_INSIDE;
        else if (letter == scheme->end)
            return TAG_END;
        else if (letter == scheme->single)
            return TAG_SINGLE;
    return TAG_INVALID;
}

struct tag tag_parse(const char *text)
{
    char letter = (char)toupper((unsigned char)*text);
    if (!letter || ((letter == '_' || letter == '?') && !text[1]))
        return (struct tag){TAG_UNKNOWN, 0, ""};
    if (!text[1])
        return letter == *OUTSIDE ? (struct tag){TAG_OUTSIDE, letter, OUTSIDE}
                                  : (struct tag){role_of(letter), letter, NO_TYPE};
    bool has_type = (text[1] == '-' || text[1] == '_') && text[2] && strcmp(text + 2, OUTSIDE) != 0;
    return (struct tag){has_type ? role_of(letter) : TAG_INVALID, letter, text + 2};
}

bool tag_continues(struct tag before, struct tag tag)
{
    if (tag.role == TAG_OUTSIDE)
        return before.role == TAG_OUTSIDE;
    return (before.role == TAG_BEGIN || before.role == TAG_INSIDE) &&
           (tag.role == TAG_INSIDE || tag.role == TAG_END) && strcmp(before.label, tag.label) == 0;
}

void tag_survey_add(struct tag_survey *survey, struct tag before, struct tag tag)
{
    if (tag.role < TAG_BEGIN)
        return;
    survey->letters[(int)tag.letter] = true;
    if (before.role == TAG_UNKNOWN)
        return;
    bool follows_its_like = before.role >= TAG_BEGIN && strcmp(before.label, tag.label) == 0;
    survey->begun_by_inside += tag.role == TAG_INSIDE && !follows_its_like;
    survey->needless_begins += tag.role == TAG_BEGIN && !follows_its_like;
}

const struct tag_scheme *scheme_surveyed(const struct tag_survey *survey)
{
    const bool *has = survey->letters;
    if (has['M'])
        return &SCHEMES[BMES];
    if (has['E'] || has['S'])
        return &SCHEMES[BIOES];
    if (has['L'] || has['U'])
        return &SCHEMES[BILOU];
    if (has['B'] || has['I'])
        return &SCHEMES[survey->begun_by_inside > survey->needless_begins ? IOB1 : BIO];
    return NULL;
}

const struct tag_scheme *scheme_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(SCHEMES); i++)
        if (strcmp(SCHEMES[i].name, name) == 0)
            return &SCHEMES[i];
    return NULL;
}

void tag_write(FILE *stream, const struct tag_scheme *scheme, const struct schema *schema,
               const segue_segment *segments, int64_t index, int64_t position)
{
    const segue_segment *segment = &segments[index];
    const char *label = schema->labels[segment->label];
    if (strcmp(label, OUTSIDE) == 0) {
        fputs(OUTSIDE, stream);
        return;
    }
    bool divides = index > 0 && segment[-1].label == segment->label;
    bool is_first = position == segment->begin && (divides || !scheme->begins_only_to_divide);
    if (position + 1 == segment->end)
        fputc(is_first ? scheme->single : scheme->end, stream);
    else
        fputc(is_first ? scheme->begin : scheme->inside, stream);
    if (strcmp(label, NO_TYPE) != 0)
        fprintf(stream, "-%s", label);
}
