/* A saved insertion model on a device, for the commands that use one. */
#ifndef SEGUE_TOOL_INSERT_MODEL_H
#define SEGUE_TOOL_INSERT_MODEL_H

#include "lines.h"

#define MODEL_LIMIT "the model's limit"

struct model {
    segue_context *context;
    segue_insertion_model *network;
    const segue_insertion_config *config;
    struct vocabulary vocabulary;
};

struct model model_open(const char *path, const char *device);
void model_close(struct model *model);

/* Fails at the first prompt that the model has no room for. */
void model_check_prompts(const struct model *model, const struct lines *lines);

/* Takes over `report`, and prints it with the device's id. */
void model_report(const struct model *model, json_t *report);

#endif
