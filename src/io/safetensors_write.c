#include "src/io/safetensors.h"

#include "src/core/error.h"
#include "src/core/os.h"
#include "src/core/sizes.h"
#include "src/io/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const TYPE_NAMES[] = {
    [SEGUE_FLOAT32] = "F32", [SEGUE_INT32] = "I32", [SEGUE_FLOAT64] = "F64"};

static size_t bytes_of(const segue_to_store *tensor)
{
    return (size_t)segue_shape_elements(tensor->shape) * segue_dtype_bytes(tensor->dtype);
}

/* Takes over `value`. Jansson refuses text that is not UTF-8. */
static segue_status add(json_t *object, const char *what, const char *key, json_t *value,
                        segue_error *error)
{
    if (json_object_get(object, key)) {
        json_decref(value);
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "the %s name %s is taken", what, key);
    }
    if (json_object_set_new(object, key, value) != 0)
        return JSON_FAILURE(error, SEGUE_BAD_ARGUMENT, "%s %s is not UTF-8 text", what, key);
    return SEGUE_OK;
}

static segue_status add_notes(json_t *object, const segue_note *notes, bool own, segue_error *error)
{
    for (; notes && notes->key; notes++) {
        if (!own && strncmp(notes->key, SAFETENSORS_OWN_NOTES, strlen(SAFETENSORS_OWN_NOTES)) == 0)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "note %s begins with \"%s\", which is kept for the library",
                                   notes->key, SAFETENSORS_OWN_NOTES);
        SEGUE_TRY(add(object, "note", notes->key, json_string(notes->value), error));
    }
    return SEGUE_OK;
}

static json_t *describe(const segue_to_store *tensor, size_t begin, size_t end)
{
    json_t *sizes = json_array();
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (json_array_append_new(sizes, json_integer(tensor->shape.size[axis])) != 0) {
            json_decref(sizes);
            return NULL;
        }
    return json_pack("{s:s, s:o, s:[II]}", "dtype", TYPE_NAMES[tensor->dtype], "shape", sizes,
                     "data_offsets", (json_int_t)begin, (json_int_t)end);
}

static segue_status fill_header(json_t *header, const segue_safetensors_contents *contents,
                                segue_error *error)
{
    char version[16];
    snprintf(version, sizeof version, "%d", contents->format.version);
    json_t *notes = json_pack("{s:s, s:s}", SAFETENSORS_FORMAT_NOTE, contents->format.name,
                              SAFETENSORS_VERSION_NOTE, version);
    if (json_object_set_new(header, SAFETENSORS_NOTES, notes) != 0)
        return segue_error_no_host_memory(error);
    SEGUE_TRY(add_notes(notes, contents->own_notes, true, error));
    SEGUE_TRY(add_notes(notes, contents->notes, false, error));
    for (size_t i = 0, begin = 0; i < contents->count; i++) {
        const segue_to_store *tensor = &contents->tensors[i];
        json_t *entry = describe(tensor, begin, begin + bytes_of(tensor));
        if (!entry)
            return segue_error_no_host_memory(error);
        SEGUE_TRY(add(header, "tensor", tensor->name, entry, error));
        begin += bytes_of(tensor);
    }
    return SEGUE_OK;
}

static segue_status write_header(segue_os_draft *draft, const json_t *header, segue_error *error)
{
    /* Spaces pad it, so that the data are aligned. */
    uint64_t bytes = round_up(json_dumpb(header, NULL, 0, JSON_COMPACT), sizeof bytes);
    if (bytes > SAFETENSORS_MAX_HEADER_BYTES)
        return segue_error_set(error, SEGUE_PAST_LIMIT,
                               "the notes and names take %zu bytes; the limit is %d", (size_t)bytes,
                               SAFETENSORS_MAX_HEADER_BYTES);
    char *text = malloc(sizeof bytes + bytes);
    if (!text)
        return segue_error_no_host_memory(error);
    memcpy(text, &bytes, sizeof bytes);
    memset(text + sizeof bytes, ' ', bytes);
    segue_status status = bytes && json_dumpb(header, text + sizeof bytes, bytes, JSON_COMPACT)
                              ? segue_os_draft_append(draft, text, sizeof bytes + bytes, error)
                              : segue_error_no_host_memory(error);
    free(text);
    return status;
}

segue_status segue_safetensors_fill_from(void *user, size_t index, void *values, size_t bytes,
                                         segue_error *error)
{
    (void)error;
    memcpy(values, ((const void *const *)user)[index], bytes);
    return SEGUE_OK;
}

static segue_status write_tensors(segue_os_draft *draft, const segue_safetensors_contents *contents,
                                  segue_error *error)
{
    size_t largest = 1;
    for (size_t i = 0; i < contents->count; i++)
        largest = most(largest, bytes_of(&contents->tensors[i]));
    void *values = malloc(largest);
    segue_status status = values ? SEGUE_OK : segue_error_no_host_memory(error);
    for (size_t i = 0; i < contents->count && status == SEGUE_OK; i++) {
        size_t bytes = bytes_of(&contents->tensors[i]);
        if (bytes)
            status = contents->fill(contents->user, i, values, bytes, error);
        if (status == SEGUE_OK)
            status = segue_os_draft_append(draft, values, bytes, error);
    }
    free(values);
    return status;
}

static segue_status write_description(segue_os_draft *draft,
                                      const segue_safetensors_contents *contents,
                                      segue_error *error)
{
    errno = 0;
    json_t *header = json_object();
    segue_status status = fill_header(header, contents, error);
    if (status == SEGUE_OK)
        status = write_header(draft, header, error);
    json_decref(header);
    return status;
}

segue_status segue_safetensors_write(const char *path, const segue_safetensors_contents *contents,
                                     segue_error *error)
{
    segue_os_draft draft;
    SEGUE_TRY(segue_os_draft_begin(path, &draft, error));
    segue_status status = write_description(&draft, contents, error);
    if (status == SEGUE_OK)
        status = write_tensors(&draft, contents, error);
    return segue_os_draft_end(&draft, status, error);
}

segue_status segue_safetensors_try(const char *path, const segue_safetensors_contents *contents,
                                   segue_error *error)
{
    segue_os_draft draft;
    SEGUE_TRY(segue_os_draft_begin(path, &draft, error));
    segue_status status = write_description(&draft, contents, error);
    segue_os_draft_end(&draft, SEGUE_BAD_FILE, NULL); /* which removes it */
    return status;
}
