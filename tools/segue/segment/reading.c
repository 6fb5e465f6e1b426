#include "reading.h"

#include "arrays.h"
#include "inputs.h"
#include "report.h"
#include "tables.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

/* What a record costs besides its positions, in positions. It bounds a batch of empty ones. */
enum { RECORD_COST = 64 };

size_t reading_options(struct reading *reading, struct command_option *options, size_t count)
{
    struct source *source = &reading->source;
    const struct command_option own[READING_OPTIONS] = {
        {"input", "FILE", "FASTA, CoNLL, CSV or TSV; train and eval take several", true,
         .list = &reading->inputs},
        {"annotation", "FILE", "GFF3, GTF or BED, for each FASTA", .list = &reading->annotations},
        {"format", "NAME", "genome, text or signal (default: by the extension)",
         .text = &reading->format_name},
        {"records", "NAMES", "only these, such as Chr2,Chr3", .text = &reading->record_names},
        {"feature", "TYPES", "label a genome by these types of row, not by genes",
         .text = &source->feature},
        {"clip", NULL, "leave out what an annotation has beyond its FASTA", .flag = &source->clip},
        {"columns", "LIST", "a signal's values; or text's tokens and further features",
         .text = &source->columns},
        {"label-column", "C", "by its name or its number from 1", .text = &source->label_column},
        {"time-column", "C", "of a signal; it is copied, and is no input",
         .text = &source->time_column},
        {"record-column", "C", "names each row's recording; or several: subject,trial",
         .text = &source->record_column},
    };
    memcpy(options + count, own, sizeof own);
    return count + READING_OPTIONS;
}

static void check_options(const struct reading *reading)
{
    const struct source *source = &reading->source;
    const char *input = reading->inputs.items[0];
    size_t annotations = reading->annotations.count;
    if (!reading->format->is_annotated_apart) {
        if (annotations > 0 || source->feature || source->clip)
            fail_usage(
                "--annotation, --feature and --clip are for genomes; %s holds its own labels",
                input);
        return;
    }
    if (source->columns || source->label_column || source->time_column || source->record_column)
        fail_usage("the options about columns are for text and signals, but %s is a genome", input);
    if (annotations == 0 && source->truth != TRUTH_UNUSED)
        fail_usage("--annotation FILE is missing, to label %s", input);
    if (annotations > 0 && annotations != reading->inputs.count)
        fail_usage("--input is given %zu times and --annotation %zu; expected one for each",
                   reading->inputs.count, annotations);
}

static json_t *parse_names(const char *list)
{
    json_t *names = json_object();
    char *copy = format_text("%s", list);
    for (char *rest = copy; rest;) {
        rest += strspn(rest, " ");
        json_object_set_new_nocheck(names, strsep(&rest, ","), json_false());
    }
    free(copy);
    return names;
}

static void open_as(struct reading *reading, const struct format *format, struct schema *schema,
                    enum truth truth)
{
    size_t files = reading->inputs.count;
    reading->format = format;
    reading->schema = schema;
    reading->source.truth = truth;
    reading->source.is_selective = reading->record_names != NULL;
    check_options(reading);
    reading->sources = allocate((int64_t)files, sizeof *reading->sources);
    reading->readers = allocate((int64_t)files, sizeof *reading->readers);
    for (size_t file = 0; file < files; file++) {
        struct source *source = &reading->sources[file];
        *source = reading->source;
        source->input = reading->inputs.items[file];
        source->annotation = reading->annotations.count ? reading->annotations.items[file] : NULL;
        /* Outputs are opened before these are read, if they ever are. */
        remember_read(source->input);
        if (source->annotation)
            remember_read(source->annotation);
    }
    reading->chosen = reading->record_names ? parse_names(reading->record_names) : NULL;
    reading->readers[0] = reading->format->open(reading->sources, schema);
}

void reading_open(struct reading *reading, const struct format *expected, struct schema *schema,
                  enum truth truth)
{
    for (size_t file = 0; file < reading->inputs.count; file++)
        expected = format_choose(reading->format_name, reading->inputs.items[file], expected);
    open_as(reading, expected, schema, truth);
}

void reading_close(struct reading *reading)
{
    for (size_t file = 0; file < reading->inputs.count; file++)
        if (reading->readers[file])
            reading->format->close(reading->readers[file]);
    free(reading->readers);
    free(reading->sources);
    free(reading->inputs.items);
    free(reading->annotations.items);
    json_decref(reading->chosen);
}

static struct text_list list_of(const char *item)
{
    struct text_list list = {allocate(1, sizeof *list.items), 1};
    list.items[0] = item;
    return list;
}

struct reading reading_of_predictions(const struct reading *of, const char *path)
{
    if (is_segment_table(path)) {
        struct reading reading = {.inputs = list_of(path), .record_names = of->record_names};
        open_as(&reading, &SEGMENT_TABLE_FORMAT, of->schema, TRUTH_PREDICTED);
        return reading;
    }
    bool is_apart = of->format->is_annotated_apart;
    struct reading reading = {.inputs = list_of(is_apart ? of->inputs.items[0] : path),
                              .annotations = is_apart ? list_of(path) : (struct text_list){0},
                              .record_names = of->record_names,
                              .source = {.feature = of->source.feature,
                                         .clip = of->source.clip,
                                         .record_column = of->source.record_column}};
    open_as(&reading, of->format, of->schema, TRUTH_PREDICTED);
    return reading;
}

static void check_complete(const struct reading *reading)
{
    const char *input = reading->inputs.items[0], *name;
    const char *others = reading->inputs.count > 1 ? " and the other inputs" : "";
    const struct format *format = reading->format;
    json_t *was_met;
    json_object_foreach (reading->chosen, name, was_met) {
        if (json_is_false(was_met))
            fail("--records lists '%s', but no %s in %s%s has that name", name, format->record_noun,
                 input, others);
    }
    if (reading->positions == 0 && reading->source.truth == TRUTH_REQUIRED)
        fail("there is no %s in %s%s", format->position_noun, input, others);
    if (reading->known_positions == 0 && reading->source.truth == TRUTH_REQUIRED)
        fail("no %s in %s%s has a label", format->position_noun, input, others);
}

static bool next_of_any_file(struct reading *reading, struct record *record)
{
    while (reading->file < reading->inputs.count) {
        void **reader = &reading->readers[reading->file];
        if (!*reader)
            *reader = reading->format->open(&reading->sources[reading->file], reading->schema);
        *record = (struct record){0};
        if (reading->format->next(*reader, record))
            return true;
        reading->schema->is_settled = true;
        reading->file++;
    }
    check_complete(reading);
    return false;
}

static bool next_chosen(struct reading *reading, struct record *record)
{
    for (; next_of_any_file(reading, record); record_free(record)) {
        if (reading->chosen && !json_object_get(reading->chosen, record->name))
            continue;
        if (reading->chosen)
            json_object_set_new_nocheck(reading->chosen, record->name, json_true());
        reading->records++;
        reading->positions += record->length;
        for (int64_t i = 0; i < record->truth.count; i++)
            reading->known_positions += record->truth.items[i].end - record->truth.items[i].begin;
        return true;
    }
    return false;
}

struct batch reading_next(struct reading *reading, int64_t positions)
{
    struct batch batch = {0};
    struct record record;
    for (int64_t capacity = 0; positions > 0 && next_chosen(reading, &record);) {
        batch.records = make_room(batch.records, batch.count + 1, &capacity, sizeof record);
        batch.records[batch.count++] = record;
        positions -= record.length + RECORD_COST;
    }
    batch.views = allocate(batch.count, sizeof *batch.views);
    for (int64_t i = 0; i < batch.count; i++)
        batch.views[i] = record_view(&batch.records[i]);
    return batch;
}

void batch_free(struct batch *batch)
{
    for (int64_t i = 0; i < batch->count; i++)
        record_free(&batch->records[i]);
    free(batch->records);
    free(batch->views);
}
