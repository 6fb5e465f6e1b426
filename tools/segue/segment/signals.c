/* Signals: a table with a row for each position. */
#include "arrays.h"
#include "formats.h"
#include "report.h"
#include "roles.h"
#include "tables.h"
#include "text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct signals {
    struct schema *schema;
    struct table table;
    struct roles roles;
    bool reads_labels, is_disordered;
    float *values; /* [rows, columns of values] */
    /* The rows, record after record, and where in that order each record ends. */
    size_t *order, *ends, next_record;
};

static float *read_values(const struct table *table, const struct roles *roles)
{
    float *values = allocate((int64_t)(table->count * roles->values.count), sizeof *values);
    for (size_t i = 0; i < roles->values.count; i++) {
        double *numbers = table_measurements(table, roles->values.items[i]);
        for (size_t row = 0; row < table->count; row++) {
            if (fabs(numbers[row]) > FLT_MAX)
                table_reject_field(table, row, roles->values.items[i], "is too large for a float");
            values[row * roles->values.count + i] = (float)numbers[row];
        }
        free(numbers);
    }
    return values;
}

/* A log of several devices interleaves their rows. */
static void group_rows(struct signals *signals)
{
    size_t rows = signals->table.count;
    const size_t *numbers = signals->roles.groups.numbers;
    size_t *ends = signals->ends = allocate((int64_t)signals->roles.groups.count + 1, sizeof *ends);
    for (size_t row = 0; row < rows; row++)
        ends[numbers[row] + 1]++;
    for (size_t record = 1; record < signals->roles.groups.count; record++)
        ends[record] += ends[record - 1];
    signals->order = allocate((int64_t)rows, sizeof *signals->order);
    for (size_t row = 0; row < rows; row++)
        signals->order[ends[numbers[row]]++] = row;
}

/* Where the first column is text, such as dates, a remark is told by being last, and unlike it. */
static size_t first_suspect(const struct table *table)
{
    if (table->columns > 1 && parse_number(table_field(table, 0, 0), &(double){0}))
        return 0;
    size_t last = table->count - 1;
    bool is_unlike = table->columns > 2 && last > 0 &&
                     strlen(table_field(table, last, 0)) != strlen(table_field(table, last - 1, 0));
    return is_unlike ? last : table->count;
}

/* It would pass for a row whose values are all missing. */
static void refuse_remarks(const struct table *table)
{
    for (size_t row = first_suspect(table); row < table->count; row++) {
        const char *field = table_field(table, row, 0);
        if (table->data[row].count == 1 && !is_missing(field) && !parse_number(field, &(double){0}))
            table_reject_field(table, row, 0,
                               "is no row of data; remove it, or begin it with '# '");
    }
}

static void *open_signals(const struct source *source, struct schema *schema)
{
    struct signals *signals = allocate(1, sizeof *signals);
    signals->schema = schema;
    signals->table = table_read_records(source->input);
    signals->roles = roles_find(&signals->table, source, schema);
    refuse_remarks(&signals->table);
    signals->reads_labels =
        signals->roles.label != NO_COLUMN && (source->truth != TRUTH_UNUSED || source->shows_truth);
    signals->values = read_values(&signals->table, &signals->roles);
    group_rows(signals);
    return signals;
}

/* "None" and "-" are usual names of labels. */
static int32_t read_label(struct signals *signals, size_t row)
{
    const struct table *table = &signals->table;
    const char *field = table_field(table, row, signals->roles.label);
    if (is_missing(field) && strcasecmp(field, "none") != 0 && strcmp(field, "-") != 0)
        return NO_LABEL;
    return schema_add_alike(signals->schema, field, table->rows.path, table->data[row].line);
}

static void read_truth(struct signals *signals, const size_t *rows, struct record *record)
{
    const char *before = NULL;
    int32_t label = NO_LABEL;
    for (int64_t at = 0; at < record->length; at++) {
        const char *field = table_field(&signals->table, rows[at], signals->roles.label);
        int32_t last = label;
        if (!before || strcmp(field, before) != 0)
            label = read_label(signals, rows[at]);
        before = field;
        if (label != NO_LABEL && label == last)
            record->truth.items[record->truth.count - 1].end++;
        else if (label != NO_LABEL)
            segment_list_add(&record->truth, (segue_segment){at, at + 1, .label = label});
    }
}

/* Of numbers, and of dates that are written as in 2024-01-31 and so sort as text. */
static bool goes_back(const char *before, const char *after)
{
    double first, second;
    if (parse_number(before, &first) && parse_number(after, &second))
        return second < first;
    return strspn(before, "0123456789") == 4 && before[4] == '-' &&
           strlen(before) == strlen(after) && strcmp(after, before) < 0;
}

static void check_times(struct signals *signals, const size_t *rows, const struct record *record)
{
    for (int64_t at = 1; at < record->length && !signals->is_disordered; at++) {
        signals->is_disordered = goes_back(record->marks[at - 1], record->marks[at]);
        if (signals->is_disordered)
            note("%s, line %zu: the time goes back, but rows are taken in the file's order; sort "
                 "them, or name the recordings with --record-column",
                 signals->table.rows.path, signals->table.data[rows[at]].line);
    }
}

static bool next_signal(void *reader, struct record *record)
{
    struct signals *signals = reader;
    if (signals->next_record == signals->roles.groups.count)
        return false;
    const struct table *table = &signals->table;
    const struct roles *roles = &signals->roles;
    size_t first = signals->next_record ? signals->ends[signals->next_record - 1] : 0;
    size_t length = signals->ends[signals->next_record++] - first, columns = roles->values.count;
    const size_t *rows = signals->order + first;
    const json_t *name = json_array_get(roles->groups.names, roles->groups.numbers[rows[0]]);
    record->name = format_text("%s", json_string_value(name));
    record->length = (int64_t)length;
    float *values = record->data = allocate((int64_t)(length * columns), sizeof *values);
    for (size_t at = 0; at < length; at++)
        memcpy(values + at * columns, signals->values + rows[at] * columns,
               columns * sizeof *values);
    if (roles->time != NO_COLUMN) {
        record->mark_noun = "time";
        record->marks = allocate(record->length, sizeof *record->marks);
        for (size_t at = 0; at < length; at++)
            record->marks[at] = table_field(table, rows[at], roles->time);
        check_times(signals, rows, record);
    }
    if (signals->reads_labels)
        read_truth(signals, rows, record);
    return true;
}

static void close_signals(void *reader)
{
    struct signals *signals = reader;
    table_free(&signals->table);
    roles_free(&signals->roles);
    free(signals->values);
    free(signals->order);
    free(signals->ends);
    free(signals);
}

const struct format SIGNAL_FORMAT = {
    .name = "signal",
    .extensions = (const char *const[]){".csv", NULL},
    .record_noun = "record",
    .position_noun = "row",
    .open = open_signals,
    .next = next_signal,
    .close = close_signals,
    .segment_writers = (const struct writer *const[]){&SEGMENT_TABLE_WRITER, NULL},
    .track_writers = (const struct writer *const[]){&TRACK_TABLE_WRITER, NULL},
};
