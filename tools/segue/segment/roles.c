#include "roles.h"

#include "report.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* In the order of preference. A name may go on, as in "time (s)" and "subject_id". */
static const char *const LABEL_NAMES[] = {"label",      "labels", "class", "state", "activity",
                                          "annotation", "target", "tag",   "stage", NULL};
static const char *const PREDICTION_NAMES[] = {"predicted", "prediction", "pred", NULL};
static const char *const RECORD_NAMES[] = {"record", "recording", "sequence", "session", "series",
                                           "trial",  "subject",   "file",     "id",      NULL};
static const char *const TIME_NAMES[] = {"time",  "timestamp", "datetime", "date",
                                         "index", "unnamed",   NULL};
/* These name a clock only if it never goes back: t may be a temperature. */
static const char *const COUNTER_NAMES[] = {"t",     "ts",  "seconds", "ms", "sample",   "step",
                                            "frame", "row", "idx",     "id", "position", NULL};

/* Fewer rows than this may rise by chance. */
enum { RISING_ROWS = 20 };

static bool is_named(const struct table *table, size_t column, const char *word)
{
    const char *name = table_name(table, column);
    size_t length = strlen(word);
    if (strncasecmp(name, word, length) != 0)
        return false;
    return !isalnum((unsigned char)name[length]) || strcasecmp(name + length, "id") == 0;
}

static bool has_name_among(const struct table *table, size_t column, const char *const *words)
{
    while (*words && !is_named(table, column, *words))
        words++;
    return *words != NULL;
}

/* An empty field goes on with the group above. Without a column, all rows are one group. */
static struct groups group_by(const struct table *table, size_t column)
{
    struct groups groups = {allocate((int64_t)table->count, sizeof *groups.numbers), 1};
    json_t *known = json_object();
    for (size_t row = 0; row < table->count && column != NO_COLUMN; row++) {
        const char *name = table_field(table, row, column);
        if (row > 0 && !*name) {
            groups.numbers[row] = groups.numbers[row - 1];
            continue;
        }
        if (!json_object_get(known, name))
            json_object_set_new_nocheck(known, name,
                                        json_integer((json_int_t)json_object_size(known)));
        groups.numbers[row] = (size_t)json_integer_value(json_object_get(known, name));
        groups.count = json_object_size(known);
    }
    json_decref(known);
    return groups;
}

struct contents {
    size_t numbers, texts; /* the rest are missing */
    size_t changes;        /* of text, from a row to the next */
    bool has_fractions;
};

static struct contents survey(const struct table *table, size_t column)
{
    struct contents contents = {0};
    const char *last = "";
    for (size_t row = 0; row < table->count; row++) {
        const char *field = table_field(table, row, column);
        if (is_missing(field))
            continue;
        double number = 0;
        ++*(parse_number(field, &number) ? &contents.numbers : &contents.texts);
        contents.has_fractions |= number != floor(number);
        contents.changes += strcmp(field, last) != 0;
        last = field;
    }
    return contents;
}

/* As labels and records' names do: they recur, and are no fractions. */
static bool names_groups(const struct table *table, size_t column)
{
    struct groups groups = group_by(table, column);
    free(groups.numbers);
    return 2 * groups.count <= table->count && !survey(table, column).has_fractions;
}

static bool is_taken(const struct roles *roles, size_t column)
{
    for (size_t i = 0; i < roles->value_count; i++)
        if (roles->values[i] == column)
            return true;
    return column == roles->label || column == roles->time || column == roles->record;
}

/* A whole name comes before one that only begins so. */
static size_t find_named(const struct table *table, const struct roles *roles,
                         const char *const *words)
{
    for (int whole = 1; whole >= 0; whole--)
        for (const char *const *word = words; *word; word++)
            for (size_t column = 0; column < table->columns; column++) {
                if (is_taken(roles, column) || !is_named(table, column, *word) ||
                    (whole && strcasecmp(table_name(table, column), *word) != 0))
                    continue;
                if (words == TIME_NAMES || (words != RECORD_NAMES && whole) ||
                    names_groups(table, column))
                    return column;
            }
    return NO_COLUMN;
}

/* The one column of text that comes in runs, as dates and remarks do not. */
static size_t find_unnamed_labels(const struct table *table, const struct roles *roles)
{
    size_t found = NO_COLUMN;
    for (size_t column = 0; column < table->columns; column++) {
        if (is_taken(roles, column))
            continue;
        struct contents contents = survey(table, column);
        if (contents.texts <= contents.numbers || contents.changes < 2 ||
            2 * contents.changes > table->count)
            continue;
        if (found != NO_COLUMN)
            return NO_COLUMN;
        found = column;
    }
    return found;
}

static bool is_clock(const struct table *table, size_t column, struct groups records)
{
    if (has_name_among(table, column, TIME_NAMES))
        return true;
    double *latest = allocate((int64_t)records.count, sizeof *latest), number;
    for (size_t record = 0; record < records.count; record++)
        latest[record] = NAN;
    size_t rises = 0, falls = 0;
    for (size_t row = 0; row < table->count && falls == 0; row++) {
        if (!parse_number(table_field(table, row, column), &number))
            continue;
        double *before = &latest[records.numbers[row]];
        rises += number > *before;
        falls += number < *before;
        *before = number;
    }
    free(latest);
    return falls == 0 && (has_name_among(table, column, COUNTER_NAMES) ||
                          (rises == table->count - records.count && rises >= RISING_ROWS));
}

/* A clock would let the model learn when things happened in training, which never recurs. */
static void find_values(const struct table *table, struct roles *roles)
{
    for (size_t column = 0; column < table->columns; column++) {
        if (is_taken(roles, column))
            continue;
        struct contents contents = survey(table, column);
        bool counts = is_clock(table, column, roles->groups);
        if (counts && roles->time == NO_COLUMN)
            roles->time = column;
        else if (!counts && contents.numbers > contents.texts)
            roles->values[roles->value_count++] = column;
        else if (contents.numbers + contents.texts > 0)
            note("%s: column %zu, '%.40s', is left out, as it %s", table->rows.path, column + 1,
                 table_name(table, column), counts ? "counts time or rows" : "holds text");
    }
    if (roles->value_count == 0)
        table_reject(table, "no column holds a signal's values; choose some with --columns");
}

static void choose_values(const struct table *table, struct roles *roles, const char *list)
{
    char *copy = format_text("%s", list);
    for (char *rest = copy; rest;) {
        const char *choice = strsep(&rest, ",");
        size_t column = table_choose(table, "columns", choice);
        if (is_taken(roles, column))
            fail_usage("--columns lists '%s', which is already in use", choice);
        roles->values[roles->value_count++] = column;
    }
    free(copy);
}

/* A column is remembered by its name, or by its number if no name singles it out. */
static json_t *remember(const struct table *table, size_t column)
{
    if (column == NO_COLUMN)
        return json_null();
    const char *name = table_name(table, column);
    size_t namesakes = 0;
    for (size_t other = 0; other < table->columns; other++)
        namesakes += strcmp(table_name(table, other), name) == 0;
    json_t *text = *name && namesakes == 1 ? json_string(name) : NULL;
    return text ? text : json_integer((json_int_t)column + 1);
}

static size_t recall(const struct table *table, const json_t *memory)
{
    if (json_is_string(memory))
        return table_find(table, json_string_value(memory));
    json_int_t number = json_integer_value(memory);
    return number >= 1 && (size_t)number <= table->columns ? (size_t)number - 1 : NO_COLUMN;
}

static void recall_values(const struct table *table, struct roles *roles, const json_t *memories)
{
    for (size_t i = 0; i < json_array_size(memories); i++) {
        const json_t *memory = json_array_get(memories, i);
        size_t column = recall(table, memory);
        if (column == NO_COLUMN || is_taken(roles, column))
            table_reject(table,
                         format_text("the model takes its values from the columns %.200s; name "
                                     "them so, or choose others with --columns",
                                     json_dumps(memories, 0)));
        roles->values[roles->value_count++] = column;
    }
}

static void settle(const struct table *table, const struct roles *roles, struct schema *schema)
{
    if (roles->value_count > SEGUE_SEGMENTER_MAX_COLUMNS)
        fail("%s has %zu columns of values; the limit is %d", table->rows.path, roles->value_count,
             SEGUE_SEGMENTER_MAX_COLUMNS);
    schema->input = SEGUE_INPUT_VALUES;
    schema->columns = (int64_t)roles->value_count;
    json_t *values = json_array();
    for (size_t i = 0; i < roles->value_count; i++)
        json_array_append_new(values, remember(table, roles->values[i]));
    json_object_set_new(schema->details, "values", values);
    json_object_set_new(schema->details, "label", remember(table, roles->label));
    json_object_set_new(schema->details, "time", remember(table, roles->time));
    json_object_set_new(schema->details, "record", remember(table, roles->record));
}

/* A table's data begins at its first row with numbers. But pandas names columns by numbers, and a
 * first row whose values are all missing passes for a row of units, in which a dash means none. */
static void correct_header(struct table *table)
{
    if (table->header_count == 0 && table->count > 1) {
        bool names_labels = false;
        for (size_t column = 0; column < table->columns; column++)
            names_labels |= strcasecmp(table_field(table, 0, column), LABEL_NAMES[0]) == 0;
        if (names_labels) {
            table->headers = table->data++;
            table->header_count = 1;
            table->count--;
        }
    } else if (table->header_count == 2 && table->headers + 2 == table->data) {
        const struct row *row = &table->headers[1];
        bool has_units = false;
        for (size_t column = 0; column < row->count; column++)
            has_units |=
                parse_number(table_field(table, 0, column), &(double){0}) &&
                (!is_missing(row->fields[column]) || strcmp(row->fields[column], "-") == 0);
        if (!has_units) {
            table->header_count--;
            table->data--;
            table->count++;
        }
    }
}

static size_t choose(const struct table *table, const char *option, const char *choice,
                     const json_t *memory)
{
    return choice ? table_choose(table, option, choice) : recall(table, memory);
}

struct roles roles_find(struct table *table, const struct source *source, struct schema *schema)
{
    correct_header(table);
    const json_t *details = schema->details;
    struct roles roles = {
        choose(table, "label-column", source->label_column, json_object_get(details, "label")),
        choose(table, "time-column", source->time_column, json_object_get(details, "time")),
        choose(table, "record-column", source->record_column, json_object_get(details, "record")),
        .values = allocate((int64_t)table->columns, sizeof *roles.values)};
    bool needs_values = source->truth != TRUTH_PREDICTED;
    if (needs_values && source->columns)
        choose_values(table, &roles, source->columns);
    else if (needs_values && schema->is_settled)
        recall_values(table, &roles, json_object_get(details, "values"));

    /* Predictions are often saved beside the truth. */
    size_t predicted = needs_values ? NO_COLUMN : find_named(table, &roles, PREDICTION_NAMES);
    if (predicted != NO_COLUMN)
        roles.label = predicted;
    if (roles.label == NO_COLUMN)
        roles.label = find_named(table, &roles, LABEL_NAMES);
    if (roles.record == NO_COLUMN)
        roles.record = find_named(table, &roles, RECORD_NAMES);
    roles.groups = group_by(table, roles.record);
    if (roles.time == NO_COLUMN)
        roles.time = find_named(table, &roles, TIME_NAMES);
    if (roles.label == NO_COLUMN && source->truth != TRUTH_UNUSED)
        roles.label = find_unnamed_labels(table, &roles);
    if (roles.label == NO_COLUMN && source->truth != TRUTH_UNUSED)
        table_reject(table, "cannot tell which column holds the labels; name it 'label', or choose "
                            "it with --label-column");
    if (!schema->is_settled) {
        if (!source->columns)
            find_values(table, &roles);
        settle(table, &roles, schema);
    }
    if (needs_values &&
        (schema->input != SEGUE_INPUT_VALUES || (int64_t)roles.value_count != schema->columns))
        fail("%s gives %zu columns of values, but the model takes %" PRId64, table->rows.path,
             roles.value_count, schema->columns);
    return roles;
}

void roles_free(struct roles *roles)
{
    free(roles->values);
    free(roles->groups.numbers);
}
