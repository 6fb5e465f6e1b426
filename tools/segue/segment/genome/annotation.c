#include "annotation.h"

#include "arrays.h"
#include "command.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_COORDINATE ((uint64_t)1 << 48) /* so that sums of them do not overflow */

struct annotation annotation_new(const char *path)
{
    return (struct annotation){.path = path,
                               .labels = schema_new(),
                               .sequence_numbers = json_object(),
                               .name_numbers = json_object()};
}

void annotation_free(struct annotation *annotation)
{
    for (int64_t i = 0; i < annotation->count; i++) {
        free(annotation->sequences[i].name);
        free(annotation->sequences[i].features);
    }
    free(annotation->sequences);
    free(annotation->parents);
    json_decref(annotation->sequence_numbers);
    json_decref(annotation->name_numbers);
    schema_free(&annotation->labels);
}

struct annotated_sequence *annotation_find(const struct annotation *annotation, const char *name)
{
    json_t *number = json_object_get(annotation->sequence_numbers, name);
    return number ? &annotation->sequences[json_integer_value(number)] : NULL;
}

struct annotated_sequence *annotation_add_row(struct annotation *annotation,
                                              const struct text_file *file, const char *name,
                                              int64_t end)
{
    struct annotated_sequence *sequence = annotation_find(annotation, name);
    if (!sequence) {
        annotation->sequences = make_room(annotation->sequences, annotation->count + 1,
                                          &annotation->capacity, sizeof *sequence);
        json_object_set_new_nocheck(annotation->sequence_numbers, name,
                                    json_integer(annotation->count));
        sequence = &annotation->sequences[annotation->count++];
        *sequence =
            (struct annotated_sequence){.name = format_text("%s", name), .first_line = file->line};
    }
    if (end > sequence->reach) {
        sequence->reach = end;
        sequence->reach_line = file->line;
    }
    return sequence;
}

void add_feature(struct annotated_sequence *sequence, struct feature feature)
{
    sequence->features =
        make_room(sequence->features, sequence->count + 1, &sequence->capacity, sizeof feature);
    feature.order = sequence->count;
    sequence->features[sequence->count++] = feature;
}

int64_t annotation_name(struct annotation *annotation, const char *name)
{
    json_t *known = name ? json_object_get(annotation->name_numbers, name) : NULL;
    if (known)
        return json_integer_value(known);
    int64_t number = annotation->name_count++;
    annotation->parents = make_room(annotation->parents, annotation->name_count,
                                    &annotation->name_capacity, sizeof *annotation->parents);
    annotation->parents[number] = NO_NAME;
    if (name)
        json_object_set_new_nocheck(annotation->name_numbers, name, json_integer(number));
    return number;
}

char *trim(char *text)
{
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    if (end - text >= 2 && *text == '"' && end[-1] == '"') {
        text++;
        end--;
    }
    *end = '\0';
    return text;
}

int split_fields(char *line, char **fields, int most)
{
    char separator = strchr(line, '\t') ? '\t' : ' ';
    int count = 0;
    while (line) {
        line += strspn(line, " ");
        char *next = count + 1 < most ? strchr(line, separator) : NULL;
        if (next)
            *next++ = '\0';
        fields[count++] = trim(line);
        line = next;
    }
    while (count > 0 && !*fields[count - 1])
        count--;
    return count;
}

bool is_remark(char *const *fields, int count)
{
    return count == 0 || *fields[0] == '#' || strcmp(fields[0], "track") == 0 ||
           strcmp(fields[0], "browser") == 0;
}

bool is_header(const char *start)
{
    return strcasecmp(start, "start") == 0 || strcasecmp(start, "chromStart") == 0;
}

int64_t parse_coordinate(const struct text_file *file, const char *what, const char *field)
{
    const char *end = field;
    uint64_t number;
    if (!scan_number(&end, &number) || *end || number > MAX_COORDINATE)
        text_file_reject(file, "the %s is '%.40s', which is not a position in whole digits", what,
                         field);
    return (int64_t)number;
}
