#include "roles.h"

#include "arrays.h"
#include "guesses.h"
#include "report.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* `chosen` is one of the roles' own. */
static void choose_columns(const struct table *table, const struct roles *roles, const char *option,
                           const char *list, struct columns *chosen)
{
    char *copy = format_text("%s", list);
    for (char *rest = copy; rest;) {
        rest += strspn(rest, " ");
        const char *choice = strsep(&rest, ",");
        size_t column = table_choose(table, option, choice);
        if (is_taken(roles, column))
            fail_usage("--%s lists '%s', which is already in use", option, choice);
        chosen->items[chosen->count++] = column;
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

static json_t *remember_all(const struct table *table, struct columns columns)
{
    json_t *memories = json_array();
    for (size_t i = 0; i < columns.count; i++)
        json_array_append_new(memories, remember(table, columns.items[i]));
    return memories;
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
        roles->values.items[roles->values.count++] = column;
    }
}

/* Those that this table has. The memory is one column's, or an array of them. */
static void recall_records(const struct table *table, struct roles *roles, const json_t *memory)
{
    for (size_t i = 0; i < (json_is_array(memory) ? json_array_size(memory) : 1); i++) {
        size_t column = recall(table, json_is_array(memory) ? json_array_get(memory, i) : memory);
        if (column != NO_COLUMN && !is_taken(roles, column))
            roles->records.items[roles->records.count++] = column;
    }
}

static void settle(const struct table *table, const struct roles *roles, struct schema *schema)
{
    if (roles->values.count > SEGUE_SEGMENTER_MAX_COLUMNS)
        fail("%s has %zu columns of values; the limit is %d", table->rows.path, roles->values.count,
             SEGUE_SEGMENTER_MAX_COLUMNS);
    schema->input = SEGUE_INPUT_VALUES;
    schema->columns = (int64_t)roles->values.count;
    json_object_set_new(schema->details, "values", remember_all(table, roles->values));
    json_object_set_new(schema->details, "label", remember(table, roles->label));
    json_object_set_new(schema->details, "time", remember(table, roles->time));
    json_object_set_new(schema->details, "record",
                        roles->records.count ? remember_all(table, roles->records) : json_null());
}

/* A table's data begins at its first row with numbers, but pandas names columns by numbers. */
static void correct_header(struct table *table)
{
    if (table->header_count > 0 || table->count == 1)
        return;
    for (size_t column = 0; column < table->columns; column++)
        if (strcasecmp(table_field(table, 0, column), "label") == 0) {
            table->headers = table->data++;
            table->header_count = 1;
            table->count--;
            return;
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
    const json_t *details = schema->details, *values = json_object_get(details, "values");
    struct roles roles = {
        choose(table, "label-column", source->label_column, json_object_get(details, "label")),
        choose(table, "time-column", source->time_column, json_object_get(details, "time")),
        .values.items = allocate((int64_t)table->columns, sizeof(size_t)),
        .records.items = allocate((int64_t)table->columns, sizeof(size_t))};
    if (source->record_column)
        choose_columns(table, &roles, "record-column", source->record_column, &roles.records);
    else
        recall_records(table, &roles, json_object_get(details, "record"));
    bool needs_values = source->truth != TRUTH_PREDICTED;
    if (needs_values && source->columns)
        choose_columns(table, &roles, "columns", source->columns, &roles.values);
    else if (needs_values)
        recall_values(table, &roles, values);

    /* Predictions are often saved beside the truth. */
    size_t predicted = needs_values ? NO_COLUMN : guess_predictions(table, &roles);
    if (predicted != NO_COLUMN)
        roles.label = predicted;
    if (roles.label == NO_COLUMN)
        roles.label = guess_named_labels(table, &roles);
    if (roles.records.count == 0)
        guess_records(table, &roles);
    roles.groups = group_by(table, roles.records.items, roles.records.count);
    if (roles.time == NO_COLUMN)
        roles.time = guess_time(table, &roles);
    if (roles.label == NO_COLUMN && source->truth != TRUTH_UNUSED)
        roles.label = guess_unnamed_labels(table, &roles);
    if (roles.label == NO_COLUMN && source->truth != TRUTH_UNUSED)
        table_reject(table, "cannot tell which column holds the labels; name it 'label', or choose "
                            "it with --label-column");
    if (needs_values && roles.values.count == 0)
        guess_values(table, &roles);
    if (!schema->is_settled)
        settle(table, &roles, schema);
    if (needs_values &&
        (schema->input != SEGUE_INPUT_VALUES || (int64_t)roles.values.count != schema->columns))
        fail("%s gives %zu columns of values, but the model takes %" PRId64
             "; choose them with --columns",
             table->rows.path, roles.values.count, schema->columns);
    return roles;
}

void roles_free(struct roles *roles)
{
    free(roles->values.items);
    free(roles->records.items);
    groups_free(&roles->groups);
}
