/* A table of segments, read back as predictions for input of any format. */
#include "arrays.h"
#include "groups.h"
#include "report.h"
#include "tables.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SEARCHED_LINES = 20 };
enum { BEGIN, END, LABEL, NEEDED };

static const char *const NAMES[NEEDED] = {"begin", "end", "label"};

static bool is_header(char *line)
{
    unsigned found = 0;
    for (const char *word; (word = strsep(&line, ",;|\t \""));)
        for (int i = 0; i < NEEDED; i++)
            found |= (unsigned)(strcasecmp(word, NAMES[i]) == 0) << i;
    return found == (1U << NEEDED) - 1;
}

bool is_segment_table(const char *path)
{
    if (!has_extension(path, (const char *const[]){".csv", ".tsv", ".tab", ".txt", NULL}))
        return false;
    char *text = read_text(path), *rest = text;
    bool found = false;
    for (int number = 0; number < SEARCHED_LINES && rest && !found; number++) {
        char *line = strsep(&rest, "\n");
        found = *line != '#' && is_header(line);
    }
    free(text);
    return found;
}

struct listed_segment {
    size_t record, row;
    segue_segment segment;
};

struct segment_table {
    struct table table;
    struct groups records;
    struct listed_segment *segments; /* one for each row, by record and then by position */
    size_t next;
};

/* Without the apostrophe that keeps a spreadsheet from running it. */
static const char *unguarded(const char *text)
{
    return text + (*text == '\'' && text[1] && strchr(FORMULA_MARKS, text[1]));
}

static int64_t read_position(const struct table *table, size_t row, size_t column)
{
    double number;
    const char *field = table_field(table, row, column);
    if (strchr(field, ',') || !parse_number(field, &number) || number != floor(number) ||
        number < 0 || number > SEGUE_SEGMENTER_MAX_LENGTH)
        table_reject_field(table, row, column, "is not a position in whole digits");
    return (int64_t)number;
}

static int compare_places(const void *first, const void *second)
{
    const struct listed_segment *a = first, *b = second;
    if (a->record != b->record)
        return a->record < b->record ? -1 : 1;
    if (a->segment.begin != b->segment.begin)
        return a->segment.begin < b->segment.begin ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

static void *open_segments(const struct source *source, struct schema *schema)
{
    struct segment_table *reader = allocate(1, sizeof *reader);
    reader->table = table_read_records(source->input);
    const struct table *table = &reader->table;
    size_t columns[NEEDED], record = table_find(table, "record");
    for (int i = 0; i < NEEDED; i++)
        if ((columns[i] = table_find(table, NAMES[i])) == NO_COLUMN)
            table_reject(table, format_text("the column '%s' is missing", NAMES[i]));
    reader->records = group_by(table, &record, record != NO_COLUMN);
    reader->segments = allocate((int64_t)table->count, sizeof *reader->segments);
    for (size_t row = 0; row < table->count; row++) {
        segue_segment segment = {.begin = read_position(table, row, columns[BEGIN]),
                                 .end = read_position(table, row, columns[END])};
        if (segment.end <= segment.begin)
            table_reject_field(table, row, columns[END], "is not past the segment's begin");
        const char *label = unguarded(table_field(table, row, columns[LABEL]));
        if (!*label)
            table_reject_field(table, row, columns[LABEL], "is empty; expected a label");
        segment.label = schema_add_alike(schema, label, source->input, table->data[row].line);
        reader->segments[row] = (struct listed_segment){reader->records.numbers[row], row, segment};
    }
    qsort(reader->segments, table->count, sizeof *reader->segments, compare_places);
    return reader;
}

static bool next_record(void *state, struct record *record)
{
    struct segment_table *reader = state;
    const struct table *table = &reader->table;
    if (reader->next == table->count)
        return false;
    size_t number = reader->segments[reader->next].record;
    const char *name = json_string_value(json_array_get(reader->records.names, number));
    record->name = format_text("%s", unguarded(name));
    for (; reader->next < table->count; reader->next++) {
        struct listed_segment listed = reader->segments[reader->next];
        if (listed.record != number)
            break;
        if (listed.segment.begin != record->length)
            fail("%s, line %zu: the segment begins at %" PRId64 "; expected %" PRId64
                 ", as positions count from 0, ends are exclusive, and segments cover a record",
                 table->rows.path, table->data[listed.row].line, listed.segment.begin,
                 record->length);
        segment_list_add(&record->truth, listed.segment);
        record->length = listed.segment.end;
    }
    return true;
}

static void close_segments(void *state)
{
    struct segment_table *reader = state;
    table_free(&reader->table);
    groups_free(&reader->records);
    free(reader->segments);
    free(reader);
}

const struct format SEGMENT_TABLE_FORMAT = {
    .record_noun = "record",
    .position_noun = "position",
    .open = open_segments,
    .next = next_record,
    .close = close_segments,
};
