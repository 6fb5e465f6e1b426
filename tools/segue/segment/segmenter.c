#include "segmenter.h"

#include "device.h"
#include "inputs.h"
#include "report.h"
#include "temporaries.h"

#include <stdlib.h>

#define NOTE_KEY "files"

enum { NOTE_VERSION = 1 };

void segmenter_save(const struct segmenter *segmenter, const char *path)
{
    const struct schema *schema = &segmenter->schema;
    json_t *description =
        json_pack("{si ss so si sO so}", "version", NOTE_VERSION, "format", segmenter->format->name,
                  "labels", labels_as_json(schema), "background", schema->background, "details",
                  schema->details, "lexicon", lexicon_as_json(&segmenter->lexicon));
    char *text = json_dumps(description, JSON_COMPACT);
    if (!text)
        fail("cannot express the model's labels and columns as JSON");
    const segue_note notes[] = {{NOTE_KEY, text}, {0}};
    /* An interrupt would leave the library's own temporary file behind. */
    temporaries_lock();
    check(segmenter->context, segue_segmenter_save(segmenter->model, path, notes));
    temporaries_unlock();
    free(text);
    json_decref(description);
}

static bool read_description(struct segmenter *segmenter, json_t *description, const char *path)
{
    const segue_segmenter_config *config = segue_segmenter_describe(segmenter->model);
    struct schema *schema = &segmenter->schema;
    const char *format;
    json_t *labels, *lexicon;
    if (json_unpack(description, "{ss so si sO so}", "format", &format, "labels", &labels,
                    "background", &schema->background, "details", &schema->details, "lexicon",
                    &lexicon) != 0)
        return false;
    for (size_t i = 0; i < json_array_size(labels); i++)
        if (json_is_string(json_array_get(labels, i)))
            schema_add_label(schema, json_string_value(json_array_get(labels, i)), path, 1);
    segmenter->format = format_named(format);
    bool takes_letters = config->input == SEGUE_INPUT_DNA || config->input == SEGUE_INPUT_GENES;
    return segmenter->format && takes_letters == (segmenter->format == &GENOME_FORMAT) &&
           schema->label_count == config->labels && schema->background >= NO_LABEL &&
           schema->background < schema->label_count && json_is_object(schema->details) &&
           lexicon_of_json(lexicon, &segmenter->lexicon) &&
           segmenter->lexicon.count <= config->vocabulary;
}

static void read_note(struct segmenter *segmenter, const char *text, const char *path)
{
    json_t *description = json_loads(text, 0, NULL);
    if (json_integer_value(json_object_get(description, "version")) > NOTE_VERSION)
        fail("%s was made by a newer version of segue", path);
    if (!read_description(segmenter, description, path))
        fail("%s is damaged: its note '" NOTE_KEY "' does not fit its model", path);
    json_decref(description);
}

/* For a model that was trained through the library. */
static void do_without_note(struct segmenter *segmenter, int64_t labels, const char *path)
{
    struct schema *schema = &segmenter->schema;
    if (schema->input == SEGUE_INPUT_TOKENS)
        fail("%s does not say which words have which ids, as 'segue segment train' did not make it",
             path);
    segmenter->format = schema->input == SEGUE_INPUT_VALUES ? &SIGNAL_FORMAT : &GENOME_FORMAT;
    schema->details = json_object();
    schema_name_labels(schema, (int32_t)labels);
}

struct segmenter segmenter_load(segue_context *context, const char *path)
{
    struct segmenter segmenter = {.context = context};
    segue_note *notes;
    check(context, segue_segmenter_load(context, path, &segmenter.model, &notes));
    remember_read(path);
    const segue_segmenter_config *config = segue_segmenter_describe(segmenter.model);
    segmenter.schema = (struct schema){.is_settled = true,
                                       .input = config->input,
                                       .columns = config->columns,
                                       .whole_ends = config->whole_ends};
    const char *text = segue_notes_find(notes, NOTE_KEY);
    if (text)
        read_note(&segmenter, text, path);
    else
        do_without_note(&segmenter, config->labels, path);
    segue_notes_destroy(notes);
    return segmenter;
}

void segmenter_free(struct segmenter *segmenter)
{
    segue_segmenter_destroy(segmenter->model);
    schema_free(&segmenter->schema);
    lexicon_free(&segmenter->lexicon);
}

void segmenter_prepare(const struct segmenter *segmenter, struct record *records, int64_t count)
{
    for (int64_t i = 0; i < count && segmenter->schema.input == SEGUE_INPUT_TOKENS; i++)
        lexicon_apply(&segmenter->lexicon, &records[i], segmenter->schema.columns);
}
