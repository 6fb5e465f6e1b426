/* A model's file is its weights' file, with the config in notes. */
#include "model_file.h"

#include <errno.h>
#include <inttypes.h>
#include <segue/weights_file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OWN "insertion."

enum { VERSION = 1 };

static bool is_own(const segue_note *note)
{
    return strncmp(note->key, OWN, strlen(OWN)) == 0;
}

segue_status segue_insertion_make_notes(const segue_insertion_model *model,
                                        const insertion_setting *more, size_t more_count,
                                        const segue_note *given, segue_note **notes)
{
    size_t given_count = 0;
    for (; given && given[given_count].key; given_count++)
        if (is_own(&given[given_count]))
            return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                                   "the note %s begins with \"" OWN "\", which is the model's own",
                                   given[given_count].key);
    typedef struct texts {
        char key[48], value[24];
    } texts;
    const size_t own_count = INSERTION_SETTINGS + more_count, count = own_count + given_count;
    segue_note *list = calloc(1, (count + 1) * sizeof *list + own_count * sizeof(texts));
    if (!list)
        return segue_error_no_host_memory(model->error);
    const insertion_settings settings = segue_insertion_settings_of(&model->config);
    texts *text = (texts *)(list + count + 1);
    for (size_t index = 0; index < own_count; index++, text++) {
        const insertion_setting *setting =
            index < INSERTION_SETTINGS ? &settings.list[index] : &more[index - INSERTION_SETTINGS];
        snprintf(text->key, sizeof text->key, OWN "%s", setting->name);
        snprintf(text->value, sizeof text->value, "%" PRId64, setting->value);
        list[index] = (segue_note){text->key, text->value};
    }
    for (size_t index = 0; index < given_count; index++)
        list[own_count + index] = given[index];
    *notes = list;
    return SEGUE_OK;
}

segue_status segue_insertion_save(segue_insertion_model *model, const char *path,
                                  const segue_note *notes)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    const insertion_setting version = {"version", .value = VERSION};
    segue_note *all = NULL;
    SEGUE_TRY(segue_insertion_make_notes(model, &version, 1, notes, &all));
    segue_status status = segue_weights_save(model->weights, path, all);
    free(all);
    return status;
}

static segue_status read_setting(const segue_note *notes, insertion_setting *setting,
                                 segue_error *error)
{
    char key[48], *end;
    snprintf(key, sizeof key, OWN "%s", setting->name);
    const char *text = segue_notes_find(notes, key);
    if (!text)
        return segue_error_set(error, SEGUE_BAD_FILE, "not an insertion model: it has no %s", key);
    errno = 0;
    setting->value = strtoll(text, &end, 10);
    if (errno || end == text || *end || setting->value < 0 || setting->value > INT32_MAX)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s is \"%.40s\"; expected a count", key,
                               text);
    return SEGUE_OK;
}

static segue_status read_config(const segue_note *notes, segue_insertion_config *config,
                                segue_error *error)
{
    insertion_setting version = {.name = "version"};
    SEGUE_TRY(read_setting(notes, &version, error));
    if (version.value != VERSION)
        return segue_error_set(error, SEGUE_BAD_FILE,
                               "the model is of version %" PRId64 ", and this Segue reads %d",
                               version.value, VERSION);
    insertion_settings settings = segue_insertion_settings_of(config);
    for (int index = 0; index < INSERTION_SETTINGS; index++)
        SEGUE_TRY(read_setting(notes, &settings.list[index], error));
    *config = segue_insertion_config_of(&settings);
    return SEGUE_OK;
}

/* Takes the weights. */
static segue_status restore(segue_context *context, segue_weights *weights, const segue_note *notes,
                            segue_insertion_model **model)
{
    segue_error *error = segue_context_message(context);
    segue_insertion_config config = {0};
    const size_t stored = segue_weights_count(weights);
    segue_status status = read_config(notes, &config, error);
    if (status != SEGUE_OK) {
        segue_weights_destroy(weights);
        return status;
    }
    SEGUE_TRY(segue_insertion_assemble(context, &config, weights, model));
    if (segue_weights_count(weights) == stored)
        return SEGUE_OK;
    segue_error_set(error, SEGUE_BAD_FILE, "%s is missing", segue_weights_name(weights, stored));
    segue_insertion_destroy(*model);
    *model = NULL;
    return SEGUE_BAD_FILE;
}

static void drop_own_notes(segue_note *notes)
{
    segue_note *kept = notes;
    for (; notes->key; notes++)
        if (!is_own(notes))
            *kept++ = *notes;
    *kept = *notes;
}

segue_status segue_insertion_load(segue_context *context, const char *path,
                                  segue_insertion_model **model, segue_note **notes)
{
    if (model)
        *model = NULL;
    if (notes)
        *notes = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(context);
    if (!model)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "model is NULL");
    segue_weights *weights;
    segue_note *stored;
    SEGUE_TRY(segue_weights_create(context, 0, &weights));
    segue_status status = segue_weights_load(weights, path, &stored);
    if (status != SEGUE_OK) {
        segue_weights_destroy(weights);
        return status;
    }
    status = restore(context, weights, stored, model);
    if (status == SEGUE_OK && notes) {
        drop_own_notes(stored);
        *notes = stored;
        return SEGUE_OK;
    }
    segue_notes_destroy(stored);
    if (status != SEGUE_BAD_ARGUMENT && status != SEGUE_PAST_LIMIT && status != SEGUE_BAD_FILE)
        return status;
    const segue_error cause = *error;
    return segue_error_set(error, SEGUE_BAD_FILE, "%s: %s", path, cause.message);
}
