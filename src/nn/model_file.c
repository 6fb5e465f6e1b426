#include "model_file.h"

#include "graph.h"
#include "src/core/error.h"
#include "weights.h"

#include <errno.h>
#include <inttypes.h>
#include <segue/weights_file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_of(const nn_settings *settings)
{
    size_t count = 0;
    while (count < NN_MAX_SETTINGS && settings->list[count].name)
        count++;
    return count;
}

segue_status segue_nn_check_setting(nn_setting setting, segue_error *error)
{
    if (setting.value >= setting.low && setting.value <= setting.high)
        return SEGUE_OK;
    const bool is_past_limit = setting.is_size && setting.value > setting.high;
    return segue_error_set(error, is_past_limit ? SEGUE_PAST_LIMIT : SEGUE_BAD_ARGUMENT,
                           "%s is %" PRId64 "; expected %" PRId64 " to %" PRId64, setting.name,
                           setting.value, setting.low, setting.high);
}

segue_status segue_nn_check_settings(const nn_settings *settings, segue_error *error)
{
    for (size_t index = 0; index < count_of(settings); index++)
        SEGUE_TRY(segue_nn_check_setting(settings->list[index], error));
    return SEGUE_OK;
}

static bool is_own(const nn_model_kind *kind, const segue_note *note)
{
    return strncmp(note->key, kind->prefix, strlen(kind->prefix)) == 0;
}

segue_status segue_nn_model_notes(const nn_model_kind *kind, const nn_settings *settings,
                                  const nn_settings *more, const segue_note *given,
                                  segue_note **notes, segue_error *error)
{
    size_t given_count = 0;
    for (; given && given[given_count].key; given_count++)
        if (is_own(kind, &given[given_count]))
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "the note %s begins with \"%s\", which is the model's own",
                                   given[given_count].key, kind->prefix);
    typedef struct texts {
        char key[48], value[24];
    } texts;
    const size_t first_count = count_of(settings), own_count = first_count + count_of(more),
                 count = own_count + given_count;
    segue_note *list = calloc(1, (count + 1) * sizeof *list + own_count * sizeof(texts));
    if (!list)
        return segue_error_no_host_memory(error);
    texts *text = (texts *)(list + count + 1);
    for (size_t index = 0; index < own_count; index++, text++) {
        const nn_setting *setting =
            index < first_count ? &settings->list[index] : &more->list[index - first_count];
        snprintf(text->key, sizeof text->key, "%s%s", kind->prefix, setting->name);
        snprintf(text->value, sizeof text->value, "%" PRId64, setting->value);
        list[index] = (segue_note){text->key, text->value};
    }
    for (size_t index = 0; index < given_count; index++)
        list[own_count + index] = given[index];
    *notes = list;
    return SEGUE_OK;
}

segue_status segue_nn_save_model(const nn_model_kind *kind, const nn_settings *settings,
                                 segue_weights *weights, const char *path, const segue_note *notes)
{
    const nn_settings version = {{{"version", .value = kind->version}}};
    segue_note *all = NULL;
    SEGUE_TRY(segue_nn_model_notes(kind, settings, &version, notes, &all,
                                   segue_context_message(weights->context)));
    segue_status status = segue_weights_save(weights, path, all);
    free(all);
    return status;
}

static segue_status read_setting(const nn_model_kind *kind, const segue_note *notes,
                                 nn_setting *setting, segue_error *error)
{
    char key[48], *end;
    snprintf(key, sizeof key, "%s%s", kind->prefix, setting->name);
    const char *text = segue_notes_find(notes, key);
    if (!text)
        return segue_error_set(error, SEGUE_BAD_FILE, "not %s: it has no %s", kind->description,
                               key);
    errno = 0;
    setting->value = strtoll(text, &end, 10);
    if (errno || end == text || *end || setting->value < 0 || setting->value > INT32_MAX)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s is \"%.40s\"; expected a count", key,
                               text);
    return SEGUE_OK;
}

static segue_status read_settings(const nn_model_kind *kind, const segue_note *notes,
                                  nn_settings *settings, segue_error *error)
{
    nn_setting version = {.name = "version"};
    SEGUE_TRY(read_setting(kind, notes, &version, error));
    if (version.value != kind->version)
        return segue_error_set(error, SEGUE_BAD_FILE,
                               "the model is of version %" PRId64 ", and this Segue reads %" PRId64,
                               version.value, kind->version);
    for (size_t index = 0; index < count_of(settings); index++)
        SEGUE_TRY(read_setting(kind, notes, &settings->list[index], error));
    return SEGUE_OK;
}

static void drop_own_notes(const nn_model_kind *kind, segue_note *notes)
{
    segue_note *kept = notes;
    for (; notes->key; notes++)
        if (!is_own(kind, notes))
            *kept++ = *notes;
    *kept = *notes;
}

segue_status segue_nn_load_model(segue_context *context, const char *path,
                                 const nn_model_kind *kind, nn_settings settings,
                                 nn_restore *restore, void *model, segue_note **notes)
{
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
    status = read_settings(kind, stored, &settings, error);
    if (status == SEGUE_OK)
        status = restore(context, &settings, weights, model);
    else
        segue_weights_destroy(weights);
    if (status == SEGUE_OK && notes) {
        drop_own_notes(kind, stored);
        *notes = stored;
        return SEGUE_OK;
    }
    segue_notes_destroy(stored);
    if (status != SEGUE_BAD_ARGUMENT && status != SEGUE_PAST_LIMIT && status != SEGUE_BAD_FILE)
        return status;
    const segue_error cause = *error;
    return segue_error_set(error, SEGUE_BAD_FILE, "%s: %s", path, cause.message);
}

void segue_nn_check_stored(segue_graph *graph, size_t stored)
{
    if (!graph || segue_graph_status(graph) != SEGUE_OK)
        return;
    const segue_weights *weights = graph->params.weights;
    for (size_t index = 0; index < stored; index++)
        if (index >= graph->parameter_count || !graph->parameters[index])
            segue_nn_fail(graph, SEGUE_BAD_FILE, "%s is no parameter of such a model",
                          segue_weights_name(weights, index));
    if (segue_weights_count(weights) > stored)
        segue_nn_fail(graph, SEGUE_BAD_FILE, "%s is missing", segue_weights_name(weights, stored));
}
