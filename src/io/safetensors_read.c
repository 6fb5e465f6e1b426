#include "src/io/safetensors.h"

#include "src/core/error.h"
#include "src/core/os.h"
#include "src/core/sizes.h"
#include "src/core/work.h"
#include "src/io/json.h"
#include "src/io/notes.h"

#include <inttypes.h>
#include <segue/npy.h>
#include <stdlib.h>
#include <string.h>

struct segue_safetensors {
    char *path;
    segue_os_mapping mapping;
    json_t *header; /* in which each tensor's entry is replaced by its number */
    json_t *notes;
    segue_stored *tensors;
    size_t count;
};

typedef struct stored_type {
    const char *name;
    segue_npy_kind kind;
    size_t bytes;
} stored_type;

static const stored_type TYPES[] = {
    {"F64", SEGUE_NPY_FLOAT, 8},     {"F32", SEGUE_NPY_FLOAT, 4},
    {"F16", SEGUE_NPY_FLOAT, 2},     {"BF16", SEGUE_NPY_FLOAT, 2},
    {"F8_E4M3", SEGUE_NPY_FLOAT, 1}, {"F8_E5M2", SEGUE_NPY_FLOAT, 1},
    {"I64", SEGUE_NPY_SIGNED, 8},    {"I32", SEGUE_NPY_SIGNED, 4},
    {"I16", SEGUE_NPY_SIGNED, 2},    {"I8", SEGUE_NPY_SIGNED, 1},
    {"U64", SEGUE_NPY_UNSIGNED, 8},  {"U32", SEGUE_NPY_UNSIGNED, 4},
    {"U16", SEGUE_NPY_UNSIGNED, 2},  {"U8", SEGUE_NPY_UNSIGNED, 1},
    {"BOOL", SEGUE_NPY_BOOL, 1},
};

static const stored_type *type_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, name) == 0)
            return &TYPES[i];
    return NULL;
}

#define REFUSE(file, error, format, ...)                                                           \
    segue_error_set(error, SEGUE_BAD_FILE, "%s" format, (file)->path, __VA_ARGS__)

static bool begins_with(segue_os_mapping file, const char *text)
{
    return file.bytes >= strlen(text) && memcmp(file.data, text, strlen(text)) == 0;
}

/* For a file that does not begin as safetensors do. */
static const char *what_it_is(segue_os_mapping file)
{
    if (file.bytes == 0)
        return "it is empty";
    if (begins_with(file, "version https://git-lfs"))
        return "it is a Git LFS pointer; `git lfs pull` fetches the file itself";
    if (begins_with(file, "PK\3\4") || begins_with(file, "\x80\2") || begins_with(file, "\x80\4"))
        return "it is a pickle or a zip archive, such as torch.save writes";
    return "it does not begin with a header";
}

static segue_status parse_header(segue_safetensors *file, segue_os_mapping *data,
                                 segue_error *error)
{
    segue_os_mapping whole = file->mapping;
    uint64_t bytes = UINT64_MAX;
    if (whole.bytes > sizeof bytes && whole.data[sizeof bytes] == '{')
        memcpy(&bytes, whole.data, sizeof bytes);
    if (bytes > SAFETENSORS_MAX_HEADER_BYTES && bytes < whole.bytes)
        return REFUSE(file, error, " has a header of %" PRIu64 " bytes; the limit is %d", bytes,
                      SAFETENSORS_MAX_HEADER_BYTES);
    if (bytes > SAFETENSORS_MAX_HEADER_BYTES)
        return REFUSE(file, error, " is not a safetensors file: %s", what_it_is(whole));
    if (bytes > whole.bytes - sizeof bytes)
        return REFUSE(file, error, " is cut short: it ends within its header of %" PRIu64 " bytes",
                      bytes);
    const unsigned char *text = whole.data + sizeof bytes;
    json_error_t problem;
    errno = 0;
    file->header = json_loadb((const char *)text, bytes, JSON_REJECT_DUPLICATES, &problem);
    if (!file->header)
        return JSON_FAILURE(error, SEGUE_BAD_FILE, "%s has a damaged header: %s", file->path,
                            problem.text);
    *data = (segue_os_mapping){text + bytes, whole.bytes - sizeof bytes - bytes};
    return SEGUE_OK;
}

static segue_status take_notes(segue_safetensors *file, segue_error *error)
{
    file->notes = json_incref(json_object_get(file->header, SAFETENSORS_NOTES));
    json_object_del(file->header, SAFETENSORS_NOTES);
    if (file->notes && !json_is_null(file->notes) && !json_is_object(file->notes))
        return REFUSE(file, error, " has a damaged header: %s is not an object", SAFETENSORS_NOTES);
    const char *key;
    json_t *value;
    json_object_foreach (file->notes, key, value)
        if (!json_is_string(value))
            return REFUSE(file, error, " has a damaged header: note %s is not a string", key);
    return SEGUE_OK;
}

static bool parse_shape(const json_t *sizes, segue_shape *shape)
{
    if (!json_is_array(sizes) || json_array_size(sizes) > SEGUE_MAX_RANK)
        return false;
    shape->rank = (int)json_array_size(sizes);
    for (int axis = 0; axis < shape->rank; axis++) {
        const json_t *size = json_array_get(sizes, (size_t)axis);
        shape->size[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
    }
    return segue_shape_elements(*shape) >= 0;
}

static segue_status parse_tensor(const segue_safetensors *file, segue_os_mapping data,
                                 json_t *entry, segue_stored *tensor, segue_error *error)
{
    const char *name = tensor->name, *type_name;
    json_t *sizes;
    json_int_t begin, end;
    json_error_t problem;
    errno = 0;
    if (json_unpack_ex(entry, &problem, 0, "{s:s, s:o, s:[II!]}", "dtype", &type_name, "shape",
                       &sizes, "data_offsets", &begin, &end) != 0)
        return JSON_FAILURE(error, SEGUE_BAD_FILE, "%s has a damaged header: tensor %s: %s",
                            file->path, name, problem.text);
    const stored_type *type = type_named(type_name);
    if (!type)
        return REFUSE(file, error, ": tensor %s has the unsupported type %s", name, type_name);
    if (!parse_shape(sizes, &tensor->shape))
        return REFUSE(file, error, ": the shape of tensor %s is not a list of up to %d sizes", name,
                      SEGUE_MAX_RANK);
    uint64_t bytes = (uint64_t)end - (uint64_t)begin;
    if (begin < 0 || end < begin || bytes % type->bytes ||
        bytes / type->bytes != (uint64_t)segue_shape_elements(tensor->shape))
        return REFUSE(file, error,
                      " has a damaged header: bytes %lld to %lld cannot hold tensor %s, %s %s",
                      begin, end, name, type->name, segue_shape_format(tensor->shape).text);
    if ((uint64_t)end > data.bytes)
        return REFUSE(file, error,
                      " is cut short: it has %zu bytes of data, and tensor %s ends at %lld",
                      data.bytes, name, end);
    tensor->type = type->name;
    tensor->floating = type->kind == SEGUE_NPY_FLOAT;
    tensor->data = data.data + begin;
    tensor->bytes = bytes;
    return SEGUE_OK;
}

static segue_status parse_tensors(segue_safetensors *file, segue_os_mapping data,
                                  segue_error *error)
{
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors);
    if (!file->tensors)
        return segue_error_no_host_memory(error);
    for (void *at = json_object_iter(file->header); at;
         at = json_object_iter_next(file->header, at)) {
        segue_stored *tensor = &file->tensors[file->count];
        tensor->name = json_object_iter_key(at);
        SEGUE_TRY(parse_tensor(file, data, json_object_iter_value(at), tensor, error));
        if (json_object_iter_set_new(file->header, at, json_integer((json_int_t)file->count++)))
            return segue_error_no_host_memory(error);
    }
    return SEGUE_OK;
}

static int compare_places(const void *first, const void *second)
{
    const segue_stored *a = first, *b = second;
    if (a->data != b->data)
        return a->data < b->data ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* The format allows neither gaps nor overlaps. */
static segue_status check_places(const segue_safetensors *file, segue_os_mapping data,
                                 segue_error *error)
{
    segue_stored *sorted = calloc(file->count + 1, sizeof *sorted);
    if (!sorted)
        return segue_error_no_host_memory(error);
    memcpy(sorted, file->tensors, file->count * sizeof *sorted);
    qsort(sorted, file->count, sizeof *sorted, compare_places);
    size_t placed = 0, filled = 0;
    while (placed < file->count && sorted[placed].data == data.data + filled)
        filled += sorted[placed++].bytes;
    const char *misplaced = sorted[placed].name;
    free(sorted);
    if (misplaced)
        return REFUSE(file, error,
                      " has a damaged header: tensor %s does not begin where another ends",
                      misplaced);
    if (filled != data.bytes)
        return REFUSE(file, error, " is damaged: it has %zu bytes after its last tensor",
                      data.bytes - filled);
    return SEGUE_OK;
}

static segue_status load(segue_safetensors *file, const char *path, segue_error *error)
{
    file->path = strdup(path);
    if (!file->path)
        return segue_error_no_host_memory(error);
    segue_os_mapping data = {0};
    SEGUE_TRY(segue_os_map(path, &file->mapping, error));
    SEGUE_TRY(parse_header(file, &data, error));
    SEGUE_TRY(take_notes(file, error));
    SEGUE_TRY(parse_tensors(file, data, error));
    return check_places(file, data, error);
}

segue_status segue_safetensors_open(const char *path, segue_safetensors **file, segue_error *error)
{
    *file = calloc(1, sizeof **file);
    segue_status status = *file ? load(*file, path, error) : segue_error_no_host_memory(error);
    if (status != SEGUE_OK) {
        segue_safetensors_close(*file);
        *file = NULL;
    }
    return status;
}

void segue_safetensors_close(segue_safetensors *file)
{
    if (!file)
        return;
    free(file->tensors);
    json_decref(file->notes);
    json_decref(file->header);
    segue_os_unmap(file->mapping);
    free(file->path);
    free(file);
}

const char *segue_safetensors_note(const segue_safetensors *file, const char *key)
{
    return json_string_value(json_object_get(file->notes, key));
}

segue_status segue_safetensors_check_format(const segue_safetensors *file, segue_file_format format,
                                            segue_error *error)
{
    const char *name = segue_safetensors_note(file, SAFETENSORS_FORMAT_NOTE);
    const char *version = segue_safetensors_note(file, SAFETENSORS_VERSION_NOTE);
    if (!name || !version)
        return REFUSE(file, error, " was not written by Segue: expected its format \"%s\"",
                      format.name);
    if (strcmp(name, format.name) != 0)
        return REFUSE(file, error, " has the format \"%s\"; expected \"%s\"", name, format.name);
    char *end;
    long number = strtol(version, &end, 10);
    if (*end || number < 1 || number > format.version)
        return REFUSE(file, error,
                      " has version %s of the format \"%s\"; Segue %s reads up to version %d",
                      version, name, segue_version(), format.version);
    return SEGUE_OK;
}

segue_status segue_safetensors_copy_notes(const segue_safetensors *file, segue_note **notes,
                                          segue_error *error)
{
    segue_note *found = calloc(json_object_size(file->notes) + 1, sizeof *found), *next = found;
    if (!found)
        return segue_error_no_host_memory(error);
    const char *key;
    json_t *value;
    json_object_foreach (file->notes, key, value)
        if (strncmp(key, SAFETENSORS_OWN_NOTES, strlen(SAFETENSORS_OWN_NOTES)) != 0)
            *next++ = (segue_note){key, json_string_value(value)};
    segue_status status = segue_notes_copy(found, notes, error);
    free(found);
    return status;
}

segue_status segue_safetensors_load(const char *path, segue_file_format format,
                                    segue_safetensors_reader *read, void *user, segue_note **notes,
                                    segue_error *error)
{
    if (!path)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "path is NULL");
    segue_safetensors *file;
    SEGUE_TRY(segue_safetensors_open(path, &file, error));
    segue_status status = segue_safetensors_check_format(file, format, error);
    if (status == SEGUE_OK)
        status = read(file, path, user, error);
    if (status == SEGUE_OK && notes)
        status = segue_safetensors_copy_notes(file, notes, error);
    segue_safetensors_close(file);
    return status;
}

size_t segue_safetensors_count(const segue_safetensors *file)
{
    return file->count;
}

const segue_stored *segue_safetensors_at(const segue_safetensors *file, size_t index)
{
    return index < file->count ? &file->tensors[index] : NULL;
}

const segue_stored *segue_safetensors_find(const segue_safetensors *file, const char *name)
{
    const json_t *number = json_object_get(file->header, name);
    return number ? &file->tensors[json_integer_value(number)] : NULL;
}

segue_status segue_safetensors_expect(const segue_safetensors *file, const char *name,
                                      segue_shape shape, segue_error *error)
{
    const segue_stored *tensor = segue_safetensors_find(file, name);
    if (!tensor)
        return REFUSE(file, error, " has no tensor %s", name);
    if (!segue_shapes_equal(tensor->shape, shape))
        return REFUSE(file, error, ": tensor %s has shape %s; expected %s", name,
                      segue_shape_format(tensor->shape).text, segue_shape_format(shape).text);
    return SEGUE_OK;
}

/* A bfloat16 is the upper half of a float32. */
static void widen_bfloat16(const segue_stored *tensor, unsigned char *to)
{
    for (size_t at = 0; at < tensor->bytes; at += sizeof(uint16_t)) {
        uint16_t half;
        memcpy(&half, tensor->data + at, sizeof half);
        uint32_t whole = (uint32_t)half << 16;
        memcpy(to + 2 * at, &whole, sizeof whole);
    }
}

segue_status segue_safetensors_read(const segue_safetensors *file, const char *name,
                                    segue_dtype dtype, segue_shape shape, void *values,
                                    segue_error *error)
{
    SEGUE_TRY(segue_safetensors_expect(file, name, shape, error));
    const segue_stored *tensor = segue_safetensors_find(file, name);
    const stored_type *type = type_named(tensor->type);
    bool bfloat16 = strcmp(type->name, "BF16") == 0;
    if (bfloat16 && dtype == SEGUE_FLOAT32) {
        widen_bfloat16(tensor, values);
        return SEGUE_OK;
    }
    if (bfloat16 || (tensor->floating && type->bytes == 1))
        return REFUSE(file, error, ": tensor %s has the unsupported type %s", name, type->name);
    segue_npy array = {
        .shape = shape, .kind = type->kind, .element_bytes = type->bytes, .data = tensor->data};
    segue_error problem;
    if (segue_npy_convert(&array, 0, segue_shape_elements(shape), dtype, values, &problem))
        return REFUSE(file, error, ": in tensor %s, %s", name, problem.message);
    return SEGUE_OK;
}
