/* A .npy file is a magic string, a version, the header's length, a Python dictionary such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } and then the elements. */
#include "src/core/error.h"

#include <inttypes.h>
#include <segue/npy.h>
#include <stdio.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
static const char KIND_CODES[] = {
    [SEGUE_NPY_FLOAT] = 'f',
    [SEGUE_NPY_SIGNED] = 'i',
    [SEGUE_NPY_UNSIGNED] = 'u',
    [SEGUE_NPY_BOOL] = 'b',
};

enum { MAGIC_BYTES = 6, LENGTH_AT = 8, SHORT_PREFIX = 10, LONG_PREFIX = 12, DATA_ALIGNMENT = 64 };
enum { HAS_TYPE = 1, HAS_ORDER = 2, HAS_SHAPE = 4, HAS_ALL = 7 };

typedef struct text {
    const char *at, *end;
} text;

static char native_order(void)
{
    const uint16_t one = 1;
    return *(const unsigned char *)&one ? '<' : '>';
}

static void skip_spaces(text *rest)
{
    while (rest->at < rest->end && *rest->at && strchr(" \t\r\n", *rest->at))
        rest->at++;
}

static bool take(text *rest, const char *token)
{
    skip_spaces(rest);
    size_t length = strlen(token);
    if ((size_t)(rest->end - rest->at) < length || memcmp(rest->at, token, length) != 0)
        return false;
    rest->at += length;
    return true;
}

static bool take_string(text *rest, text *string)
{
    if (!take(rest, "'") && !take(rest, "\""))
        return false;
    *string = (text){rest->at, memchr(rest->at, rest->at[-1], (size_t)(rest->end - rest->at))};
    if (!string->end)
        return false;
    rest->at = string->end + 1;
    return true;
}

static bool equals(text string, const char *word)
{
    return take(&string, word) && string.at == string.end;
}

static bool take_size(text *rest, int64_t *size)
{
    skip_spaces(rest);
    const char *first = rest->at;
    for (*size = 0; rest->at < rest->end && *rest->at >= '0' && *rest->at <= '9'; rest->at++) {
        int digit = *rest->at - '0';
        if (*size > (INT64_MAX - digit) / 10)
            return false;
        *size = *size * 10 + digit;
    }
    return rest->at > first;
}

/* The rank may come out above SEGUE_MAX_RANK; the sizes past it are dropped. */
static bool take_shape(text *rest, segue_shape *shape)
{
    if (!take(rest, "("))
        return false;
    for (shape->rank = 0; !take(rest, ")");) {
        int64_t size;
        if (!take_size(rest, &size))
            return false;
        if (shape->rank < SEGUE_MAX_RANK)
            shape->size[shape->rank] = size;
        if (shape->rank <= SEGUE_MAX_RANK)
            shape->rank++;
        take(rest, "L"); /* from Python 2 */
        if (!take(rest, ","))
            return take(rest, ")");
    }
    return true;
}

static bool is_supported(segue_npy_kind kind, int64_t bytes)
{
    if (bytes == 2 || bytes == 4 || bytes == 8)
        return kind != SEGUE_NPY_BOOL;
    return bytes == (kind == SEGUE_NPY_FLOAT ? (int64_t)sizeof(long double) : 1);
}

static bool parse_type(text type, segue_npy *array)
{
    if (type.at < type.end && *type.at && strchr("<>|=", *type.at)) {
        array->swapped = strchr("<>", *type.at) && *type.at != native_order();
        type.at++;
    }
    const char *code =
        type.at < type.end ? memchr(KIND_CODES, *type.at++, sizeof KIND_CODES) : NULL;
    int64_t bytes;
    if (!code || !take_size(&type, &bytes) || type.at != type.end)
        return false;
    array->kind = (segue_npy_kind)(code - KIND_CODES);
    array->element_bytes = (size_t)bytes;
    return is_supported(array->kind, bytes);
}

/* Returns which entry it was, or 0 for one that is not understood. */
static int take_entry(text *rest, text *type, segue_npy *array)
{
    text key;
    if (!take_string(rest, &key) || !take(rest, ":"))
        return 0;
    if (equals(key, "descr"))
        return take_string(rest, type) ? HAS_TYPE : 0;
    if (equals(key, "shape"))
        return take_shape(rest, &array->shape) ? HAS_SHAPE : 0;
    if (!equals(key, "fortran_order"))
        return 0;
    array->fortran_order = take(rest, "True");
    return array->fortran_order || take(rest, "False") ? HAS_ORDER : 0;
}

static bool take_dictionary(text *rest, text *type, segue_npy *array)
{
    if (!take(rest, "{"))
        return false;
    for (int seen = 0; seen != HAS_ALL;) {
        int entry = seen == 0 || take(rest, ",") ? take_entry(rest, type, array) : 0;
        if (!entry || (seen & entry))
            return false;
        seen |= entry;
    }
    take(rest, ",");
    if (!take(rest, "}"))
        return false;
    skip_spaces(rest);
    return rest->at == rest->end;
}

static segue_status parse_dictionary(text rest, segue_npy *array, segue_error *error)
{
    static const char EXPECTED[] = "expected floats, integers or booleans";
    text type = {0};
    if (!take_dictionary(&rest, &type, array)) {
        if (!type.at && take(&rest, "[("))
            return segue_error_set(error, SEGUE_BAD_FILE, "the elements are records; %s", EXPECTED);
        return segue_error_set(
            error, SEGUE_BAD_FILE,
            "corrupt header: expected a type, an order and a shape of valid sizes");
    }
    if (!parse_type(type, array))
        return segue_error_set(error, SEGUE_BAD_FILE, "the elements are of type '%.*s'; %s",
                               type.end - type.at < 16 ? (int)(type.end - type.at) : 16, type.at,
                               EXPECTED);
    if (array->shape.rank > SEGUE_MAX_RANK)
        return segue_error_set(error, SEGUE_PAST_LIMIT, "the array has more than %d axes",
                               SEGUE_MAX_RANK);
    return SEGUE_OK;
}

static segue_status find_dictionary(const unsigned char *file, size_t bytes, text *dictionary,
                                    segue_error *error)
{
    if (bytes < MAGIC_BYTES || memcmp(file, MAGIC, MAGIC_BYTES) != 0)
        return segue_error_set(error, SEGUE_BAD_FILE, "not a .npy file: it does not begin as one");
    if (bytes >= LONG_PREFIX) {
        int major = file[MAGIC_BYTES], minor = file[MAGIC_BYTES + 1];
        if (major < 1 || major > 3 || minor != 0)
            return segue_error_set(error, SEGUE_BAD_FILE,
                                   "the .npy version is %d.%d; expected 1.0, 2.0 or 3.0", major,
                                   minor);
        size_t prefix = major == 1 ? SHORT_PREFIX : LONG_PREFIX, length = 0;
        for (size_t i = prefix; i-- > LENGTH_AT;)
            length = length << 8 | file[i];
        if (length <= bytes - prefix) {
            *dictionary = (text){(const char *)file + prefix, (const char *)file + prefix + length};
            return SEGUE_OK;
        }
    }
    return segue_error_set(error, SEGUE_BAD_FILE, "truncated: the file ends inside its header");
}

segue_status segue_npy_parse(const void *file, size_t bytes, segue_npy *array, segue_error *error)
{
    if (!array || (!file && bytes))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", array ? "file" : "array");
    segue_npy parsed = {0};
    text dictionary = {0};
    segue_status status = find_dictionary(file, bytes, &dictionary, error);
    if (status == SEGUE_OK)
        status = parse_dictionary(dictionary, &parsed, error);
    if (status != SEGUE_OK)
        return status;

    int64_t count = segue_shape_elements(parsed.shape);
    if (count < 0 || count > INT64_MAX / (int64_t)sizeof(long double))
        return segue_error_set(error, SEGUE_BAD_FILE, "corrupt header: the shape's size overflows");
    uint64_t needed = (uint64_t)count * parsed.element_bytes;
    uint64_t present = bytes - (size_t)(dictionary.end - (const char *)file);
    /* Extra bytes mean a wrong shape, or more arrays that would be dropped unnoticed. */
    if (present != needed)
        return segue_error_set(error, SEGUE_BAD_FILE,
                               "%s: its shape and type call for %" PRIu64
                               " bytes of data, but there "
                               "are %" PRIu64,
                               present < needed ? "truncated" : "too long", needed, present);
    parsed.data = dictionary.end;
    *array = parsed;
    return SEGUE_OK;
}

size_t segue_npy_header(segue_dtype dtype, segue_shape shape, char header[SEGUE_NPY_HEADER_BYTES])
{
    if (!header || (unsigned)dtype > SEGUE_FLOAT64 || segue_shape_elements(shape) < 0)
        return 0;
    const size_t capacity = SEGUE_NPY_HEADER_BYTES;
    size_t at = SHORT_PREFIX;
    at += (size_t)snprintf(
        header + at, capacity - at, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
        native_order(), dtype == SEGUE_INT32 ? 'i' : 'f', segue_dtype_bytes(dtype));
    for (int axis = 0; axis < shape.rank; axis++)
        at += (size_t)snprintf(header + at, capacity - at, "%s%" PRId64, axis ? ", " : "",
                               shape.size[axis]);
    at += (size_t)snprintf(header + at, capacity - at, "%s), }", shape.rank == 1 ? "," : "");

    size_t bytes = (at / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    memset(header + at, ' ', bytes - at);
    header[bytes - 1] = '\n';
    const unsigned char version_and_length[] = {1, 0, (unsigned char)(bytes - SHORT_PREFIX), 0};
    memcpy(header, MAGIC, MAGIC_BYTES);
    memcpy(header + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return bytes;
}
