/* The files of a model's folder. */
#ifndef SEGUE_NN_FOLDER_H
#define SEGUE_NN_FOLDER_H

#include "src/io/safetensors.h"

#include <jansson.h>

segue_status segue_pretrained_read_json(const char *path, json_t **json, segue_error *error);

/* model.safetensors, or the files that model.safetensors.index.json names. */
typedef struct model_shards {
    const char *folder;
    segue_safetensors **files;
    size_t count;
} model_shards;

/* Close them even after a failure. */
segue_status segue_shards_open(const char *folder, model_shards *shards, segue_error *error);
void segue_shards_close(model_shards *shards);

/* The file that holds a tensor, or NULL. */
const segue_safetensors *segue_shards_find(const model_shards *shards, const char *name);

/* What comes before `ending` in the name of the one tensor that ends with it, such as the "bert."
 * that a task head puts before every name. */
segue_status segue_shards_find_prefix(const model_shards *shards, const char *ending, char *prefix,
                                      size_t capacity, segue_error *error);

#endif
