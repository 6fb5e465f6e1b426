#include "groups.h"

#include "arrays.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

/* To be freed. */
static char *join(const char *const *texts, size_t count)
{
    char *name = format_text("%s", count > 0 ? texts[0] : "1");
    for (size_t i = 1; i < count; i++) {
        char *longer = format_text("%s/%s", name, texts[i]);
        free(name);
        name = longer;
    }
    return name;
}

struct groups group_by(const struct table *table, const size_t *columns, size_t count)
{
    struct groups groups = {allocate((int64_t)table->count, sizeof *groups.numbers),
                            .names = json_array()};
    const char **texts = allocate((int64_t)count, sizeof *texts);
    json_t *known = json_object();
    for (size_t row = 0; row < table->count; row++) {
        bool has_changed = row == 0;
        for (size_t i = 0; i < count; i++) {
            const char *field = table_field(table, row, columns[i]);
            if (row == 0 || (*field && strcmp(field, texts[i]) != 0)) {
                texts[i] = field;
                has_changed = true;
            }
        }
        if (!has_changed) {
            groups.numbers[row] = groups.numbers[row - 1];
            continue;
        }
        char *name = join(texts, count);
        if (!json_object_get(known, name)) {
            json_object_set_new_nocheck(known, name, json_integer((json_int_t)groups.count++));
            json_array_append_new(groups.names, json_string_nocheck(name));
        }
        groups.numbers[row] = (size_t)json_integer_value(json_object_get(known, name));
        groups.runs++;
        free(name);
    }
    json_decref(known);
    free(texts);
    return groups;
}

void groups_free(struct groups *groups)
{
    free(groups->numbers);
    json_decref(groups->names);
}
