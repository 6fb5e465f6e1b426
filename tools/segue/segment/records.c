#include "records.h"

#include "arrays.h"
#include "report.h"
#include "rows.h"
#include "text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct schema schema_new(void)
{
    return (struct schema){.background = NO_LABEL, .details = json_object()};
}

void schema_free(struct schema *schema)
{
    for (int32_t label = 0; label < schema->label_count; label++)
        free(schema->labels[label]);
    json_decref(schema->details);
}

int32_t schema_find_label(const struct schema *schema, const char *name)
{
    for (int32_t label = 0; label < schema->label_count; label++)
        if (strcmp(schema->labels[label], name) == 0)
            return label;
    return NO_LABEL;
}

int32_t schema_add_label(struct schema *schema, const char *name, const char *path, size_t line)
{
    int32_t label = schema_find_label(schema, name);
    if (label != NO_LABEL)
        return label;
    char *copy = printable_text(name);
    if (strcmp(copy, name) != 0)
        fail("%s, line %zu: the label '%.40s' is not UTF-8, or has a control character", path, line,
             copy);
    if (schema->label_count == SEGUE_SEGMENTER_MAX_LABELS)
        fail("%s, line %zu: with '%.40s' there are more than %d labels", path, line, name,
             SEGUE_SEGMENTER_MAX_LABELS);
    schema->labels[schema->label_count] = copy;
    return schema->label_count++;
}

int32_t schema_add_alike(struct schema *schema, const char *name, const char *path, size_t line)
{
    /* pandas writes 1 as 1.0 in a column with gaps. */
    double number;
    char whole[32];
    if (parse_number(name, &number) && fabs(number) < 1e15 && number == floor(number)) {
        snprintf(whole, sizeof whole, "%lld", (long long)number);
        name = whole;
    }
    /* Walk is walk, but codes such as A and a may well differ. */
    for (int32_t label = 0; label < schema->label_count && strlen(name) > 2; label++)
        if (strcasecmp(name, schema->labels[label]) == 0)
            return label;
    return schema_add_label(schema, name, path, line);
}

void schema_name_labels(struct schema *schema, int32_t count)
{
    static const char *const GENES[SEGUE_GENE_LABELS] = {"intergenic", "coding+", "intron+",
                                                         "coding-", "intron-"};
    for (int32_t label = schema->label_count; label < count; label++)
        schema->labels[schema->label_count++] = schema->input == SEGUE_INPUT_GENES
                                                    ? format_text("%s", GENES[label])
                                                    : format_text("%d", (int)label);
    schema->background = schema->input == SEGUE_INPUT_VALUES ? NO_LABEL : 0;
}

int32_t schema_choose_label(const struct schema *schema, const char *option, const char *name)
{
    int32_t label = schema_find_label(schema, name);
    if (label == NO_LABEL)
        fail("--%s is '%s', but the labels are %.400s", option, name,
             json_dumps(labels_as_json(schema), 0));
    return label;
}

json_t *labels_as_json(const struct schema *schema)
{
    json_t *names = json_array();
    for (int32_t label = 0; label < schema->label_count; label++)
        json_array_append_new(names, json_string(schema->labels[label]));
    return names;
}

void segment_list_add(struct segment_list *list, segue_segment segment)
{
    list->items = make_room(list->items, list->count + 1, &list->capacity, sizeof *list->items);
    list->items[list->count++] = segment;
}

segue_segmenter_record record_view(const struct record *record)
{
    return (segue_segmenter_record){record->length, record->data, record->truth.items,
                                    record->truth.count};
}

void record_free(struct record *record)
{
    free(record->name);
    free(record->data);
    free(record->truth.items);
    free(record->marks);
}
