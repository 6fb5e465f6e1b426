#include "sheet.h"

#include "arrays.h"
#include "report.h"
#include "rows.h"
#include "tags.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t"

enum { MOST_COLUMNS = 256 };

static char *trim(char *field)
{
    field += strspn(field, " ");
    for (size_t length = strlen(field); length > 0 && field[length - 1] == ' ';)
        field[--length] = '\0';
    return field;
}

/* Where tabs separate, a token may hold a space and a field may be empty. */
static void split(struct sheet_line *line, char *text, bool by_tabs)
{
    for (char *field; (field = strsep(&text, by_tabs ? "\t" : SPACES));)
        if (by_tabs || *field)
            line->fields[line->count++] = trim(field);
    while (line->count > 0 && !*line->fields[line->count - 1])
        line->count--;
}

static bool has_inner_tab(const char *text)
{
    const char *tab = strchr(text, '\t');
    return tab && tab[strspn(tab, SPACES)];
}

static void split_lines(struct sheet *sheet)
{
    int64_t lines = 1, spaces = 0;
    for (const char *c = sheet->text; *c; c++) {
        lines += *c == '\n';
        spaces += *c == ' ' || *c == '\t';
    }
    sheet->split_text = format_text("%s", sheet->text);
    sheet->lines = allocate(lines, sizeof *sheet->lines);
    char **fields = sheet->fields = allocate(lines + spaces, sizeof *fields);
    int64_t votes_for_spaces = 0;
    for (char *rest = sheet->text, *copy = sheet->split_text; rest && *rest;) {
        struct sheet_line *line = &sheet->lines[sheet->count++];
        *line = (struct sheet_line){.text = strsep(&rest, "\n"), .fields = fields};
        bool by_tabs = has_inner_tab(line->text);
        split(line, strsep(&copy, "\n"), by_tabs);
        fields += line->count;
        if (line->count > 1 && *line->text != '#')
            votes_for_spaces += by_tabs ? -1 : 1;
    }
    sheet->separator = votes_for_spaces > 0 ? ' ' : '\t';
}

/* Tokens whose tag is empty may be most of a file, so one field counts only where all have one. */
static size_t usual_columns(const struct sheet *sheet)
{
    size_t votes[MOST_COLUMNS + 1] = {0}, usual = 1;
    for (const struct sheet_line *line = sheet->lines; line < sheet->lines + sheet->count; line++) {
        bool may_lack_tag =
            line->count > 0 && strchr(line->text, '\t') && !has_inner_tab(line->text);
        if (line->count <= MOST_COLUMNS && *line->text != '#' && !may_lack_tag)
            votes[line->count]++;
    }
    for (size_t count = 2; count <= MOST_COLUMNS; count++)
        usual = votes[count] > 0 && votes[count] >= votes[usual] ? count : usual;
    return usual;
}

static bool has_tag(const struct sheet_line *line)
{
    for (size_t i = 1; i < line->count; i++)
        if (tag_parse(line->fields[i]).role != TAG_INVALID)
            return true;
    return false;
}

/* "#" and "#monday" are tokens too. */
static bool is_comment(const struct sheet *sheet, const struct sheet_line *line)
{
    if (*line->text != '#' || strchr(line->text, '\t'))
        return false;
    return line->count != sheet->columns ||
           (line->count > 1 && strcmp(line->fields[0], "#") == 0 && !has_tag(line));
}

static bool is_header(const struct sheet_line *line)
{
    static const char *const NAMES[] = {"token", "tokens", "word", "words", "form", "text"};
    for (size_t i = 0; i < COUNT_OF(NAMES) * line->count; i++)
        if (strcasecmp(line->fields[i / COUNT_OF(NAMES)], NAMES[i % COUNT_OF(NAMES)]) == 0)
            return line->count > 1 && !has_tag(line);
    return false;
}

struct sheet sheet_read(const char *path)
{
    struct sheet sheet = {.path = path, .text = read_text(path)};
    split_lines(&sheet);
    sheet.columns = usual_columns(&sheet);
    bool is_tagged = false, has_begun = false;
    for (size_t i = 0; i < sheet.count && !is_tagged; i++)
        is_tagged = has_tag(&sheet.lines[i]);
    for (struct sheet_line *line = sheet.lines; line < sheet.lines + sheet.count; line++) {
        if (line->count == 0)
            line->kind = LINE_BLANK;
        else if (strcmp(line->fields[0], "-DOCSTART-") == 0)
            line->kind = LINE_DOCUMENT;
        else if (is_comment(&sheet, line))
            line->kind = LINE_COMMENT;
        else
            line->kind = is_tagged && !has_begun && is_header(line) ? LINE_HEADER : LINE_TOKEN;
        has_begun |= line->kind == LINE_HEADER || line->kind == LINE_TOKEN;
    }
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->lines);
    free(sheet->text);
    free(sheet->split_text);
    free(sheet->fields);
}

void sheet_check_columns(const struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->count; i++) {
        const struct sheet_line *line = &sheet->lines[i];
        size_t tabs = 0;
        for (const char *c = line->text; *c; c++)
            tabs += *c == '\t';
        bool ends_empty = line->count < sheet->columns && tabs + 1 >= sheet->columns;
        if (line->kind == LINE_TOKEN && line->count != sheet->columns && !ends_empty)
            fail("%s, line %zu: '%.40s' has %zu column%s, but most lines have %zu", sheet->path,
                 i + 1, line->text, line->count, line->count == 1 ? "" : "s", sheet->columns);
    }
}

const char *sheet_field(const struct sheet_line *line, size_t column)
{
    return column < line->count ? line->fields[column] : "";
}
