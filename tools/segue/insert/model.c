#include "model.h"

#include "device.h"
#include "inputs.h"
#include "json_output.h"

struct model model_open(const char *path, const char *device)
{
    struct model model = {.context = open_device(device)};
    segue_note *notes;
    check(model.context, segue_insertion_load(model.context, path, &model.network, &notes));
    remember_read(path);
    model.config = segue_insertion_describe(model.network);
    model.vocabulary = vocabulary_of_notes(path, notes, model.config->vocabulary);
    segue_notes_destroy(notes);
    return model;
}

void model_close(struct model *model)
{
    vocabulary_free(&model->vocabulary);
    segue_insertion_destroy(model->network);
    segue_context_destroy(model->context);
}

void model_check_prompts(const struct model *model, const struct lines *lines)
{
    int64_t most = model->config->max_prompt;
    lines_limit_prompts(lines, most,
                        most ? MODEL_LIMIT : "the model was trained without prompts, so its limit");
}

void model_report(const struct model *model, json_t *report)
{
    json_object_set_new(report, "device", json_string(segue_context_device(model->context)->id));
    print_json(report);
}
