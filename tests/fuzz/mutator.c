/* Changes that keep a file's outer structure sound, so that they reach the checks behind it. A
 * share of the changes are libFuzzer's own, which break that structure too. */
#include "fuzz.h"
#include "src/core/sizes.h"

#include <ctype.h>
#include <float.h>
#include <jansson.h>
#include <math.h>
#include <segue/npy.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t capacity);

typedef struct buffer {
    char *data;
    size_t bytes, capacity;
} buffer;

typedef struct piece {
    size_t at, bytes;
} piece;

static unsigned random_state;

static size_t below(size_t limit)
{
    return limit ? (size_t)rand_r(&random_state) % limit : 0;
}

#define ANY(array) ((array)[below(COUNT_OF(array))])

static const int64_t SIZES[] = {
    0,   1,    2,     3,     4,       5,       8,       16,        63,         64,        65, 128,
    512, 1024, 65535, 65536, 1 << 20, 1 << 24, 1 << 30, INT32_MAX, UINT32_MAX, INT64_MAX, -1, -2};
static const double REALS[] = {0,       1,     -1,       0.5,       1e-30, 1e-310,  3e9,     1e30,
                               FLT_MAX, -1e30, INFINITY, -INFINITY, NAN,   DBL_MAX, -DBL_MAX};
static const char *const WORDS[] = {"",       "nan",  "inf",    "-inf", "1e308",
                                    "-1e308", "1e39", "1e-320", "0.5",  "1,5",
                                    "null",   "true", "[]",     "{}",   "\"\"",
                                    "NA",     "\xFF", "%s",     "#",    "99999999999999999999"};

/* Does nothing if the result would not fit. */
static void replace(buffer *in, piece old, const void *with, size_t bytes)
{
    if (in->bytes - old.bytes + bytes > in->capacity)
        return;
    char *copy = memcpy(malloc(bytes + 1), with, bytes);
    memmove(in->data + old.at + bytes, in->data + old.at + old.bytes,
            in->bytes - old.at - old.bytes);
    memcpy(in->data + old.at, copy, bytes);
    in->bytes += bytes - old.bytes;
    free(copy);
}

/* Fills `bytes` with as many copies of `from` as it takes. */
static void append_repeated(buffer *to, const char *from, size_t period, size_t bytes)
{
    for (size_t done = 0; done < bytes && period > 0; done += period)
        replace(to, (piece){to->bytes, 0}, from, least(period, bytes - done));
}

/* Text */

static int is_of_word(int byte)
{
    return isalnum(byte) || byte == '_' || byte == '.' || byte == '-';
}

static int is_of_line(int byte)
{
    return byte != '\n';
}

/* The first run of such bytes from a random place on. */
static piece any_run(const buffer *text, int (*belongs)(int))
{
    const unsigned char *bytes = (const unsigned char *)text->data;
    size_t begin = below(text->bytes);
    while (begin < text->bytes && !belongs(bytes[begin]))
        begin++;
    size_t end = begin;
    while (begin > 0 && belongs(bytes[begin - 1]))
        begin--;
    while (end < text->bytes && belongs(bytes[end]))
        end++;
    return (piece){begin, end - begin};
}

static void change_number(buffer *text)
{
    piece digits = any_run(text, isdigit);
    char number[24] = "";
    memcpy(number, text->data + digits.at, least(digits.bytes, 18));
    long long nearby = strtoll(number, NULL, 10) + (long long)below(7) - 3;
    int bytes = snprintf(number, sizeof number, "%lld", below(2) ? nearby : (long long)ANY(SIZES));
    replace(text, digits, number, (size_t)bytes);
}

static void change_text(buffer *text)
{
    piece word = any_run(text, is_of_word), other = any_run(text, is_of_word);
    piece line = any_run(text, is_of_line);
    line.bytes += line.at + line.bytes < text->bytes;
    const char *odd = ANY(WORDS);
    size_t choice = below(10);
    if (choice < 3)
        change_number(text);
    else if (choice < 5)
        replace(text, word, text->data + other.at, other.bytes);
    else if (choice == 5)
        replace(text, word, odd, strlen(odd));
    else if (choice == 6)
        replace(text, line, "", 0);
    else if (choice == 7)
        replace(text, (piece){any_run(text, is_of_line).at, 0}, text->data + line.at, line.bytes);
    else
        text->bytes = LLVMFuzzerMutate((uint8_t *)text->data, text->bytes, text->capacity);
}

/* Arrays */

static void change_element(char *values, size_t bytes, size_t width, bool is_floating)
{
    if (bytes < width)
        return;
    char *element = values + below(bytes / width) * width;
    int64_t whole = 0;
    memcpy(&whole, element, width);
    whole = below(2) ? (int64_t)((uint64_t)whole + below(5) - 2) : ANY(SIZES);
    double real = below(2) ? ANY(REALS) : (double)ANY(SIZES);
    float single = fabs(real) > FLT_MAX ? (real > 0 ? INFINITY : -INFINITY) : (float)real;
    if (is_floating && width >= sizeof single)
        memcpy(element, width == sizeof real ? (void *)&real : &single, width);
    else
        memcpy(element, &whole, width);
}

static segue_shape change_shape(segue_shape shape)
{
    if (shape.rank > 0 && below(8) == 0)
        shape.rank--;
    else if (shape.rank == 0 || (shape.rank < SEGUE_MAX_RANK && below(8) == 0))
        shape.size[shape.rank++] = 1;
    else
        shape.size[below((size_t)shape.rank)] = below(2) ? (int64_t)below(8) : ANY(SIZES);
    return shape;
}

static bool change_npy(buffer *file)
{
    segue_npy array;
    if (segue_npy_parse(file->data, file->bytes, &array, NULL) != SEGUE_OK)
        return false;
    size_t begin = (size_t)((const char *)array.data - file->data), bytes = file->bytes - begin;
    if (below(2)) {
        change_element(file->data + begin, bytes, least(array.element_bytes, 8),
                       array.kind == SEGUE_NPY_FLOAT);
        return true;
    }
    segue_shape shape = change_shape(array.shape);
    segue_dtype dtype = array.kind == SEGUE_NPY_FLOAT ? SEGUE_FLOAT32 : SEGUE_INT32;
    int64_t count = segue_shape_elements(shape);
    if (count < 0 || (size_t)count > file->capacity)
        return false;
    /* The old values are kept as far as they convert. */
    size_t kept = least((size_t)count, (size_t)segue_shape_elements(array.shape));
    char *values = calloc(kept + 1, 4), header[SEGUE_NPY_HEADER_BYTES];
    segue_npy_convert(&array, 0, (int64_t)kept, dtype, values, NULL);
    replace(file, (piece){0, file->bytes}, header, segue_npy_header(dtype, shape, header));
    append_repeated(file, values, 4 * most(kept, 1), 4 * (size_t)count);
    free(values);
    return true;
}

/* Safetensors */

static size_t element_bytes(const json_t *tensor)
{
    const char *type = json_string_value(json_object_get(tensor, "dtype"));
    size_t bits = type ? strtoul(type + strcspn(type, "0123456789"), NULL, 10) : 0;
    return bits == 16 || bits == 32 || bits == 64 ? bits / 8 : 1;
}

static piece place_of(const json_t *tensor, size_t limit)
{
    const json_t *offsets = json_object_get(tensor, "data_offsets");
    size_t end = least((size_t)json_integer_value(json_array_get(offsets, 1)), limit);
    size_t begin = least((size_t)json_integer_value(json_array_get(offsets, 0)), end);
    return (piece){begin, end - begin};
}

static void *any_member(json_t *object)
{
    void *member = json_object_iter(object);
    for (size_t skipped = below(json_object_size(object)); skipped > 0; skipped--)
        member = json_object_iter_next(object, member);
    return member;
}

static void change_note(json_t *notes)
{
    void *member = any_member(notes);
    const char *old = json_string_value(json_object_iter_value(member));
    if (!old)
        return;
    buffer text = {malloc(2 * strlen(old) + 64), 0, 2 * strlen(old) + 64};
    replace(&text, (piece){0, 0}, old, strlen(old));
    change_text(&text);
    json_t *changed = json_stringn(text.data, text.bytes);
    if (changed)
        json_object_iter_set_new(notes, member, changed);
    free(text.data);
}

/* Everywhere at once, so that the tensors and the notes may still agree. */
static void change_size(json_t *header, json_int_t old, json_int_t size)
{
    const char *key;
    json_t *value, *each;
    size_t axis;
    json_object_foreach (header, key, value)
        json_array_foreach (json_object_get(value, "shape"), axis, each)
            if (json_integer_value(each) == old)
                json_integer_set(each, size);
    char before[24], after[24];
    snprintf(before, sizeof before, "%lld", old);
    snprintf(after, sizeof after, "%lld", size);
    json_object_foreach (json_object_get(header, "__metadata__"), key, value)
        if (json_is_string(value) && !strstr(key, "version") &&
            strcmp(json_string_value(value), before) == 0)
            json_string_set(value, after);
}

static void change_contents(json_t *header, char *data, size_t bytes)
{
    void *member = any_member(header);
    json_t *tensor = json_object_iter_value(member), *shape = json_object_get(tensor, "shape");
    json_t *size = json_array_get(shape, below(json_array_size(shape)));
    const char *type = json_string_value(json_object_get(tensor, "dtype"));
    piece place = place_of(tensor, bytes);
    size_t choice = below(16);
    if (choice < 5)
        change_note(json_object_get(header, "__metadata__"));
    else if (choice < 11 && type)
        change_element(data + place.at, place.bytes, element_bytes(tensor), *type == 'F');
    else if (choice < 13)
        change_size(header, json_integer_value(size), ANY(SIZES));
    else if (choice == 13)
        json_integer_set(size, ANY(SIZES));
    else if (choice == 14 && type)
        json_object_set_new(
            tensor, "dtype",
            json_string(ANY(((const char *[]){"F64", "BF16", "F16", "I64", "U8"}))));
    else if (member)
        json_object_del(header, json_object_iter_key(member));
}

/* Gives each tensor the bytes that its shape calls for. */
static void lay_out(json_t *header, const char *old, size_t old_bytes, buffer *data)
{
    const char *name;
    json_t *tensor, *size;
    json_object_foreach (header, name, tensor) {
        if (!json_object_get(tensor, "shape"))
            continue;
        size_t bytes = element_bytes(tensor), axis;
        json_array_foreach (json_object_get(tensor, "shape"), axis, size)
            bytes = least(bytes * least((size_t)json_integer_value(size), data->capacity),
                          data->capacity);
        piece place = place_of(tensor, old_bytes);
        json_int_t begin = (json_int_t)data->bytes;
        append_repeated(data, old + place.at, place.bytes, bytes);
        json_object_set_new(tensor, "data_offsets",
                            json_pack("[II]", begin, (json_int_t)data->bytes));
    }
}

static bool change_safetensors(buffer *file)
{
    uint64_t bytes;
    if (file->bytes <= sizeof bytes)
        return false;
    memcpy(&bytes, file->data, sizeof bytes);
    char *text = file->data + sizeof bytes;
    json_t *header = bytes <= file->bytes - sizeof bytes ? json_loadb(text, bytes, 0, NULL) : NULL;
    if (!header)
        return false;
    size_t old_bytes = file->bytes - sizeof bytes - bytes;
    change_contents(header, text + bytes, old_bytes);
    buffer data = {malloc(file->capacity), 0, file->capacity};
    lay_out(header, text + bytes, old_bytes, &data);
    text = json_dumps(header, JSON_COMPACT);
    bytes = strlen(text);
    replace(file, (piece){0, file->bytes}, &bytes, sizeof bytes);
    replace(file, (piece){file->bytes, 0}, text, bytes);
    replace(file, (piece){file->bytes, 0}, data.data, data.bytes);
    free(text);
    free(data.data);
    json_decref(header);
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t capacity, unsigned seed)
{
    random_state = seed;
    buffer file = {(char *)data, bytes, capacity};
    if (below(8) > 0 && (change_npy(&file) || change_safetensors(&file)))
        return file.bytes;
    bool is_saved_state = bytes > 8 && memcmp(data, "SEGUE", 5) == 0;
    if (is_saved_state && below(8) > 0)
        change_element(file.data, bytes, 4, below(3) == 0);
    else
        change_text(&file);
    return file.bytes;
}
