#include "classes.h"

#include "report.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NUMBER_BYTES = 16 };

bool is_class_number(double value)
{
    return fabs(value) <= INT32_MAX && value == floor(value);
}

/* Equal whole numbers are spelt alike, in `spare`. */
static const char *name_in(const struct table *table, size_t row, size_t column,
                           char spare[NUMBER_BYTES])
{
    const char *field = table_field(table, row, column);
    double number = 0;
    bool numeric = parse_number(field, &number);
    if (!*field || (numeric && isnan(number)))
        table_reject_field(table, row, column, "is no class; expected a number or a name");
    if (!numeric || !is_class_number(number))
        return field;
    snprintf(spare, NUMBER_BYTES, "%d", (int)number);
    return spare;
}

/* To be freed. */
static char *key_of(const struct classes *classes, const char *name)
{
    char *key = format_text("%s", name);
    for (char *c = key; !classes->case_matters && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return key;
}

/* `spellings` holds the first name that had each key. */
static void check_spelling(struct classes *classes, json_t *spellings, const char *name)
{
    char *key = key_of(classes, name);
    const char *first = json_string_value(json_object_get(spellings, key));
    if (!first) {
        json_object_set_new_nocheck(spellings, key, json_string_nocheck(name));
    } else if (!classes->case_matters && strcmp(first, name) != 0) {
        note("%s: '%.40s' and '%.40s' both occur, so letter case tells its classes apart",
             classes->table->rows.path, first, name);
        classes->case_matters = true;
    }
    free(key);
}

static const char *known_name(const struct classes *classes, size_t number)
{
    return json_string_value(json_array_get(classes->names, number));
}

struct classes classes_begin(const struct table *table, const size_t *columns, size_t count,
                             json_t *names)
{
    struct classes classes = {table, names, .numbers = json_object()};
    json_t *spellings = json_object();
    for (size_t i = 0; i < json_array_size(names); i++)
        check_spelling(&classes, spellings, known_name(&classes, i));
    for (size_t i = 0; names && i < count; i++) {
        json_object_clear(spellings);
        for (size_t row = 0; row < table->count && !classes.case_matters; row++)
            check_spelling(&classes, spellings,
                           name_in(table, row, columns[i], (char[NUMBER_BYTES]){0}));
    }
    json_decref(spellings);
    for (size_t i = 0; i < json_array_size(names); i++) {
        char *key = key_of(&classes, known_name(&classes, i));
        json_object_set_new_nocheck(classes.numbers, key, json_integer((json_int_t)i));
        free(key);
    }
    return classes;
}

void classes_end(struct classes *classes)
{
    json_decref(classes->numbers);
}

int32_t classes_number(struct classes *classes, size_t row, size_t column)
{
    char spare[NUMBER_BYTES];
    const char *name = name_in(classes->table, row, column, spare);
    char *key = key_of(classes, name);
    json_t *number = json_object_get(classes->numbers, key);
    if (!number) {
        number = json_integer((json_int_t)json_array_size(classes->names));
        if (json_array_append_new(classes->names, json_string(name)))
            table_reject_field(classes->table, row, column, "is not UTF-8; save the file as UTF-8");
        json_object_set_new_nocheck(classes->numbers, key, number);
    }
    free(key);
    return (int32_t)json_integer_value(number);
}

bool classes_agree(const struct classes *classes, size_t row, size_t column, size_t other_column)
{
    char spares[2][NUMBER_BYTES];
    return (classes->case_matters ? strcmp : strcasecmp)(
               name_in(classes->table, row, column, spares[0]),
               name_in(classes->table, row, other_column, spares[1])) == 0;
}
