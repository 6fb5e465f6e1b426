/* A model's file is its weights' file, with the whole numbers of its config in notes. */
#ifndef SEGUE_NN_MODEL_FILE_H
#define SEGUE_NN_MODEL_FILE_H

#include <segue/graph.h>
#include <segue/notes.h>

/* A whole number, under the name that messages and files give it. */
typedef struct nn_setting {
    const char *name;
    int64_t value, low, high;
    bool is_size; /* and so `high` is a limit */
} nn_setting;

enum { NN_MAX_SETTINGS = 20 };

/* The list ends before the first without a name. */
typedef struct nn_settings {
    nn_setting list[NN_MAX_SETTINGS];
} nn_settings;

segue_status segue_nn_check_setting(nn_setting setting, segue_error *error);
segue_status segue_nn_check_settings(const nn_settings *settings, segue_error *error);

typedef struct nn_model_kind {
    const char *prefix;      /* of its own notes, with the dot */
    const char *description; /* with its article */
    int64_t version;
} nn_model_kind;

/* A list, for free(), of both sets of settings and then the caller's notes. */
segue_status segue_nn_model_notes(const nn_model_kind *kind, const nn_settings *settings,
                                  const nn_settings *more, const segue_note *given,
                                  segue_note **notes, segue_error *error);

segue_status segue_nn_save_model(const nn_model_kind *kind, const nn_settings *settings,
                                 segue_weights *weights, const char *path, const segue_note *notes);

/* Makes a model around the weights, which it then owns, even after a failure. */
typedef segue_status nn_restore(segue_context *context, const nn_settings *settings,
                                segue_weights *weights, void *model);

/* `settings` names those to read. `notes`, unless NULL, gets the notes that are not the kind's. */
segue_status segue_nn_load_model(segue_context *context, const char *path,
                                 const nn_model_kind *kind, nn_settings settings,
                                 nn_restore *restore, void *model, segue_note **notes);

/* Fails a graph of the whole model unless its parameters are just the first `stored` weights. */
void segue_nn_check_stored(segue_graph *graph, size_t stored);

#endif
