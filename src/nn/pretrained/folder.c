#include "src/nn/pretrained/folder.h"

#include "src/core/error.h"
#include "src/core/os.h"
#include "src/core/sizes.h"
#include "src/io/json.h"
#include "src/nn/lists.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHOLE "model.safetensors"
#define INDEX "model.safetensors.index.json"

segue_status segue_pretrained_read_json(const char *path, json_t **json, segue_error *error)
{
    segue_os_mapping file;
    SEGUE_TRY(segue_os_map(path, &file, error));
    json_error_t problem;
    errno = 0;
    *json = json_loadb(file.data ? (const char *)file.data : "", file.bytes, 0, &problem);
    segue_os_unmap(file);
    if (!*json)
        return JSON_FAILURE(error, SEGUE_BAD_FILE, "%s is not valid JSON: line %d: %s", path,
                            problem.line, problem.text);
    return SEGUE_OK;
}

static bool has_file(const char *folder, const char *name)
{
    char *path = segue_os_join_path(folder, name);
    bool found = !path || segue_os_look(path) != SEGUE_OS_NOTHING;
    free(path);
    return found;
}

static segue_status add_shard(model_shards *shards, const char *name, segue_error *error)
{
    segue_safetensors **files =
        nn_make_room(shards->files, shards->count, sizeof(segue_safetensors *));
    if (!files)
        return segue_error_no_host_memory(error);
    shards->files = files;
    char *path = segue_os_join_path(shards->folder, name);
    segue_status status = path ? segue_safetensors_open(path, &files[shards->count], error)
                               : segue_error_no_host_memory(error);
    shards->count += status == SEGUE_OK;
    free(path);
    return status;
}

static segue_status add_listed_shards(model_shards *shards, const char *path, json_t *index,
                                      segue_error *error)
{
    json_t *map = json_object_get(index, "weight_map"), *file;
    if (!json_is_object(map))
        return segue_error_set(error, SEGUE_BAD_FILE, "%s has no weight_map", path);
    const char *tensor;
    json_object_foreach (map, tensor, file) {
        const char *name = json_string_value(file);
        if (!name || strchr(name, '/'))
            return segue_error_set(error, SEGUE_BAD_FILE,
                                   "%s does not map %s to a file in its own folder", path, tensor);
        if (segue_shards_find(shards, tensor))
            continue;
        SEGUE_TRY(add_shard(shards, name, error));
        if (!segue_shards_find(shards, tensor))
            return segue_error_set(error, SEGUE_BAD_FILE, "%s maps %s to %s, which lacks it", path,
                                   tensor, name);
    }
    return SEGUE_OK;
}

segue_status segue_shards_open(const char *folder, model_shards *shards, segue_error *error)
{
    *shards = (model_shards){.folder = folder};
    if (has_file(folder, WHOLE))
        return add_shard(shards, WHOLE, error);
    if (!has_file(folder, INDEX))
        return segue_error_set(
            error, SEGUE_BAD_FILE, "%s has neither " WHOLE " nor " INDEX "%s", folder,
            has_file(folder, "pytorch_model.bin")
                ? "; pytorch_model.bin is a pickle, which transformers' save_pretrained converts"
                : "");
    char *path = segue_os_join_path(folder, INDEX);
    json_t *index = NULL;
    segue_status status =
        path ? segue_pretrained_read_json(path, &index, error) : segue_error_no_host_memory(error);
    if (status == SEGUE_OK)
        status = add_listed_shards(shards, path, index, error);
    json_decref(index);
    free(path);
    return status;
}

void segue_shards_close(model_shards *shards)
{
    for (size_t i = 0; i < shards->count; i++)
        segue_safetensors_close(shards->files[i]);
    free(shards->files);
}

const segue_safetensors *segue_shards_find(const model_shards *shards, const char *name)
{
    for (size_t i = 0; i < shards->count; i++)
        if (segue_safetensors_find(shards->files[i], name))
            return shards->files[i];
    return NULL;
}

static bool ends_with_words(const char *name, const char *ending)
{
    if (strlen(name) < strlen(ending))
        return false;
    const char *tail = name + strlen(name) - strlen(ending);
    return strcmp(tail, ending) == 0 && (tail == name || tail[-1] == '.');
}

segue_status segue_shards_find_prefix(const model_shards *shards, const char *ending, char *prefix,
                                      size_t capacity, segue_error *error)
{
    const char *found = NULL;
    for (size_t shard = 0; shard < shards->count; shard++)
        for (size_t i = 0; i < segue_safetensors_count(shards->files[shard]); i++) {
            const char *name = segue_safetensors_at(shards->files[shard], i)->name;
            if (!ends_with_words(name, ending))
                continue;
            if (found)
                return segue_error_set(error, SEGUE_BAD_FILE,
                                       "%s holds two models: it has both %s and %s", shards->folder,
                                       found, name);
            found = name;
        }
    if (!found)
        return segue_error_set(error, SEGUE_BAD_FILE, "the weights in %s have no tensor %s",
                               shards->folder, ending);
    snprintf(prefix, least(capacity, strlen(found) - strlen(ending) + 1), "%s", found);
    return SEGUE_OK;
}
