#include "conll.h"

#include "arrays.h"
#include "command.h"
#include "formats.h"
#include "report.h"
#include "sheet.h"
#include "spelling.h"
#include "table.h"
#include "tables.h"
#include "tags.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GIVEN_COLUMNS = 32 };

struct conll {
    struct schema *schema;
    struct sheet sheet;
    struct speller speller;
    size_t columns[MOST_GIVEN_COLUMNS], column_count; /* the token's, then further features' */
    size_t tag_column;                                /* or NO_COLUMN */
    bool reads_tags;
    const struct tag_scheme *scheme;
    size_t next_line, sentences;
};

static bool ends_sentence(const struct sheet_line *line)
{
    return line->kind != LINE_TOKEN && line->kind != LINE_COMMENT;
}

/* Foreign tags mark segments, but none with a label that is known, as chunks are to a model of
 * names. */
enum tags { NO_TAGS, ONLY_OUTSIDE, FOREIGN_TAGS, MARKING_TAGS };

/* What a column mostly holds. Without `known`, no tags are foreign. */
static enum tags tags_in(const struct sheet *sheet, size_t column, const struct schema *known)
{
    size_t invalid = 0, outside = 0, marking = 0;
    bool is_foreign = known != NULL;
    for (size_t i = 0; i < sheet->count; i++) {
        if (sheet->lines[i].kind != LINE_TOKEN)
            continue;
        struct tag tag = tag_parse(sheet_field(&sheet->lines[i], column));
        invalid += tag.role == TAG_INVALID;
        outside += tag.role == TAG_OUTSIDE;
        marking += tag.role >= TAG_BEGIN;
        if (is_foreign && tag.role >= TAG_BEGIN)
            is_foreign = schema_find_label(known, tag.label) == NO_LABEL;
    }
    if (outside + marking <= invalid)
        return NO_TAGS;
    return marking == 0 ? ONLY_OUTSIDE : is_foreign ? FOREIGN_TAGS : MARKING_TAGS;
}

/* The last column before `end` that holds these, or NO_COLUMN. */
static size_t find_tags(const struct sheet *sheet, size_t end, enum tags wanted,
                        const struct schema *known)
{
    for (size_t column = end; column-- > 1;)
        if (tags_in(sheet, column, known) == wanted)
            return column;
    return NO_COLUMN;
}

static size_t guess_tags(const struct sheet *sheet, const struct schema *schema, enum truth truth)
{
    size_t column = sheet->columns;
    if (truth == TRUTH_PREDICTED) {
        while (--column > 0 && tags_in(sheet, column, NULL) == NO_TAGS)
            continue;
        return column > 0 ? column : NO_COLUMN;
    }
    const struct schema *known = schema->is_settled ? schema : NULL;
    column = find_tags(sheet, sheet->columns, MARKING_TAGS, known);
    size_t rival = column == NO_COLUMN || truth == TRUTH_UNUSED
                       ? NO_COLUMN
                       : find_tags(sheet, column, MARKING_TAGS, known);
    if (rival != NO_COLUMN)
        note("%s: the tags are taken from column %zu; for those in column %zu, use --label-column",
             sheet->path, column + 1, rival + 1);
    if (column == NO_COLUMN)
        column = find_tags(sheet, sheet->columns, ONLY_OUTSIDE, known);
    if (column == NO_COLUMN && truth == TRUTH_REQUIRED)
        column = find_tags(sheet, sheet->columns, FOREIGN_TAGS, known);
    return column;
}

bool looks_like_conll(const char *path)
{
    struct sheet sheet = sheet_read(path);
    size_t column = find_tags(&sheet, sheet.columns, MARKING_TAGS, NULL), words = 0, numbers = 0;
    if (column == NO_COLUMN)
        column = find_tags(&sheet, sheet.columns, ONLY_OUTSIDE, NULL);
    for (size_t i = 0; i < sheet.count && column != NO_COLUMN; i++)
        for (size_t field = 0; field < column && field < sheet.lines[i].count; field++)
            ++*(parse_number(sheet.lines[i].fields[field], &(double){0}) ? &numbers : &words);
    sheet_free(&sheet);
    return 2 * words > numbers;
}

/* Some files begin each line with the token's number in its sentence. */
static bool is_numbered(const struct sheet *sheet)
{
    uint64_t position = 0, number;
    for (const struct sheet_line *line = sheet->lines; line < sheet->lines + sheet->count; line++) {
        if (ends_sentence(line))
            position = 0;
        if (line->kind != LINE_TOKEN)
            continue;
        const char *field = line->fields[0];
        if (!scan_number(&field, &number) || *field ||
            (number != position && number != position + 1))
            return false;
        position++;
    }
    return sheet->columns > 1;
}

static size_t parse_column(const struct sheet *sheet, const char *option, const char **text)
{
    const char *choice = *text;
    uint64_t number;
    if (!scan_number(text, &number) || (**text && **text != ','))
        fail_usage("--%s holds '%s'; for text, expected a column's number", option, choice);
    if (number < 1 || number > sheet->columns)
        fail("%s has %zu column%s, but --%s asks for column %" PRIu64, sheet->path, sheet->columns,
             sheet->columns == 1 ? "" : "s", option, number);
    return (size_t)number - 1;
}

/* An option counts first, and then the one that the model was trained with. */
static const char *choice_of(struct schema *schema, const char *key, const char *option)
{
    if (option && !schema->is_settled)
        json_object_set_new(schema->details, key, json_string(option));
    return option ? option : json_string_value(json_object_get(schema->details, key));
}

static void choose_features(struct conll *conll, const struct source *source)
{
    struct schema *schema = conll->schema;
    const char *rest =
        source->truth == TRUTH_PREDICTED ? NULL : choice_of(schema, "columns", source->columns);
    if (!rest)
        conll->columns[conll->column_count++] = is_numbered(&conll->sheet);
    for (; rest; rest = *rest ? rest + 1 : NULL) {
        if (conll->column_count == MOST_GIVEN_COLUMNS)
            fail_usage("--columns lists more than %d", MOST_GIVEN_COLUMNS);
        conll->columns[conll->column_count++] = parse_column(&conll->sheet, "columns", &rest);
    }
    int64_t columns = SPELLING_FEATURES + (int64_t)conll->column_count - 1;
    if (!schema->is_settled)
        schema->columns = columns;
    else if (columns != schema->columns && source->truth != TRUTH_PREDICTED)
        fail("--columns lists %zu, but the model takes %" PRId64, conll->column_count,
             schema->columns - SPELLING_FEATURES + 1);
}

static void choose_tags(struct conll *conll, const struct source *source)
{
    const struct sheet *sheet = &conll->sheet;
    bool is_required = source->truth == TRUTH_REQUIRED;
    const char *choice =
        is_required ? choice_of(conll->schema, "tags", source->label_column) : source->label_column;
    conll->tag_column = choice ? parse_column(sheet, "label-column", &choice)
                               : guess_tags(sheet, conll->schema, source->truth);
    if (conll->tag_column == NO_COLUMN && source->truth != TRUTH_UNUSED) {
        if (sheet->columns == 1)
            fail("%s has one column; expected a token and its tag on each line", sheet->path);
        conll->tag_column = sheet->columns - 1;
    }
    for (size_t i = 0; i < conll->column_count && is_required; i++)
        if (conll->columns[i] == conll->tag_column)
            fail("%s: column %zu holds the tags, so it cannot be an input too", sheet->path,
                 conll->tag_column + 1);
    conll->reads_tags =
        conll->tag_column != NO_COLUMN && (source->truth != TRUTH_UNUSED || source->shows_truth);
}

/* The file's own; or else that of the training data. */
static const struct tag_scheme *find_scheme(const struct conll *conll)
{
    struct tag_survey survey = {0};
    struct tag before = {0};
    for (size_t i = 0; i < conll->sheet.count && conll->tag_column != NO_COLUMN; i++) {
        const struct sheet_line *line = &conll->sheet.lines[i];
        if (ends_sentence(line))
            before = (struct tag){0};
        if (line->kind != LINE_TOKEN)
            continue;
        struct tag tag = tag_parse(sheet_field(line, conll->tag_column));
        tag_survey_add(&survey, before, tag);
        before = tag;
    }
    const struct tag_scheme *scheme = scheme_surveyed(&survey);
    if (!scheme)
        scheme = scheme_named(json_string_value(json_object_get(conll->schema->details, "scheme")));
    return scheme ? scheme : scheme_named("BIO");
}

static void settle(const struct conll *conll)
{
    struct schema *schema = conll->schema;
    schema->input = SEGUE_INPUT_TOKENS;
    schema->whole_ends = true;
    schema->background = schema_add_label(schema, OUTSIDE, conll->sheet.path, 1);
    json_object_set_new(schema->details, "features", json_string(SPELLING_SCHEME));
    json_object_set_new(schema->details, "scheme", json_string(conll->scheme->name));
}

static void *open_conll(const struct source *source, struct schema *schema)
{
    if (source->time_column || source->record_column)
        fail_usage("--time-column and --record-column are for signals, but %s is text",
                   source->input);
    const char *features = json_string_value(json_object_get(schema->details, "features"));
    if (schema->is_settled && (schema->input != SEGUE_INPUT_TOKENS || !features ||
                               strcmp(features, SPELLING_SCHEME) != 0))
        fail("the model takes other features than this version's, " SPELLING_SCHEME);
    struct conll *conll = allocate(1, sizeof *conll);
    *conll = (struct conll){
        .schema = schema, .sheet = sheet_read(source->input), .speller = speller_open()};
    sheet_check_columns(&conll->sheet);
    choose_features(conll, source);
    choose_tags(conll, source);
    conll->scheme = find_scheme(conll);
    if (!schema->is_settled)
        settle(conll);
    return conll;
}

static struct tag read_tag(struct conll *conll, size_t line, struct tag before, int64_t position,
                           struct segment_list *truth)
{
    const char *path = conll->sheet.path;
    const char *text = sheet_field(&conll->sheet.lines[line], conll->tag_column);
    struct tag tag = tag_parse(text);
    if (tag.role == TAG_INVALID)
        fail("%s, line %zu, column %zu: '%.40s' is no tag; expected O, one such as B-person or "
             "I-person, or _ if it is unknown",
             path, line + 1, conll->tag_column + 1, text);
    if (truth->count > 0 && tag_continues(before, tag)) {
        truth->items[truth->count - 1].end++;
    } else if (tag.role != TAG_UNKNOWN) {
        int32_t label = schema_add_label(conll->schema, tag.label, path, line + 1);
        segment_list_add(truth, (segue_segment){position, position + 1, .label = label});
    }
    return tag;
}

static void read_token(struct conll *conll, const struct sheet_line *line, int64_t position,
                       struct record *record)
{
    int32_t *features = (int32_t *)record->data + position * conll->schema->columns;
    record->marks[position] = sheet_field(line, conll->columns[0]);
    spell(&conll->speller, record->marks[position], features);
    for (size_t i = 1; i < conll->column_count; i++)
        features[SPELLING_FEATURES + i - 1] =
            spell_given(&conll->speller, sheet_field(line, conll->columns[i]), (int)i - 1);
}

static bool next_sentence(void *reader, struct record *record)
{
    struct conll *conll = reader;
    const struct sheet *sheet = &conll->sheet;
    size_t first = conll->next_line, end;
    while (first < sheet->count && sheet->lines[first].kind != LINE_TOKEN)
        first++;
    for (end = first; end < sheet->count && !ends_sentence(&sheet->lines[end]); end++)
        record->length += sheet->lines[end].kind == LINE_TOKEN;
    if (record->length == 0)
        return false;
    conll->next_line = end;
    record->name = format_text("%zu", ++conll->sentences);
    record->origin = first;
    record->data = allocate(record->length * conll->schema->columns, sizeof(int32_t));
    record->marks = allocate(record->length, sizeof *record->marks);
    record->mark_noun = "token";
    struct tag before = {0};
    for (size_t line = first, position = 0; line < end; line++) {
        if (sheet->lines[line].kind != LINE_TOKEN)
            continue;
        read_token(conll, &sheet->lines[line], (int64_t)position, record);
        if (conll->reads_tags)
            before = read_tag(conll, line, before, (int64_t)position, &record->truth);
        position++;
    }
    return true;
}

static void close_conll(void *reader)
{
    struct conll *conll = reader;
    sheet_free(&conll->sheet);
    speller_close(&conll->speller);
    free(conll);
}

static void write_fields(FILE *stream, const struct sheet *sheet, const struct sheet_line *line)
{
    for (size_t column = 0; column < sheet->columns; column++) {
        const char *field = sheet_field(line, column);
        fprintf(stream, "%s%c", *field || sheet->separator == '\t' ? field : "_", sheet->separator);
    }
}

/* A line that holds no token. */
static void copy_line(const struct destination *to, const struct sheet *sheet,
                      const struct sheet_line *line)
{
    if (line->kind == LINE_BLANK || line->kind == LINE_COMMENT) {
        fprintf(to->stream, "%s\n", line->kind == LINE_BLANK ? "" : line->text);
        return;
    }
    bool is_header = line->kind == LINE_HEADER;
    write_fields(to->stream, sheet, line);
    if (to->has_posteriors)
        fprintf(to->stream, "%s%c", is_header ? "posterior" : "1", sheet->separator);
    fputs(is_header ? "predicted\n" : OUTSIDE "\n", to->stream);
}

/* With the lines that lead up to the sentence, and after the last one with the rest. */
static void write_sentence(void *state, const struct record *record,
                           const struct prediction *prediction)
{
    const struct destination *to = state;
    const struct conll *conll = to->reader;
    const struct sheet *sheet = &conll->sheet;
    const struct sheet_line *line = &sheet->lines[record->origin],
                            *end = sheet->lines + sheet->count;
    while (line > sheet->lines && line[-1].kind != LINE_TOKEN)
        line--;
    if (line > sheet->lines && line->kind == LINE_BLANK)
        line++;
    for (int64_t position = 0, segment = 0; position < record->length; line++) {
        if (line->kind != LINE_TOKEN) {
            copy_line(to, sheet, line);
            continue;
        }
        segment += position == prediction->segments[segment].end;
        write_fields(to->stream, sheet, line);
        if (to->has_posteriors)
            fprintf(to->stream, "%.4f%c", prediction->segments[segment].posterior,
                    sheet->separator);
        tag_write(to->stream, conll->scheme, to->schema, prediction->segments, segment, position++);
        fputc('\n', to->stream);
    }
    const struct sheet_line *next = line;
    while (next < end && next->kind != LINE_TOKEN)
        next++;
    if (next < end)
        end = line + (line->kind == LINE_BLANK);
    for (; line < end; line++)
        copy_line(to, sheet, line);
}

#define CONLL_EXTENSIONS ".conll", ".conll03", ".bio", ".iob", ".iob2", ".bioes", ".bilou", ".bmes"

static const struct writer TAG_WRITER = {
    (const char *const[]){CONLL_EXTENSIONS, ".txt", ".tsv", NULL}, .write = write_sentence};

const struct format CONLL_FORMAT = {
    .name = "text",
    .extensions = (const char *const[]){CONLL_EXTENSIONS, NULL},
    .record_noun = "sentence",
    .position_noun = "token",
    .open = open_conll,
    .next = next_sentence,
    .close = close_conll,
    .segment_writers = (const struct writer *const[]){&TAG_WRITER, &SEGMENT_TABLE_WRITER, NULL},
    .track_writers = (const struct writer *const[]){&TRACK_TABLE_WRITER, NULL},
};
