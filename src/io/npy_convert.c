/* From a .npy file's elements, of any type and order, to row-major elements of a tensor's type. */
#include "src/core/error.h"
#include "src/core/work.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <segue/npy.h>
#include <string.h>

typedef union element {
    unsigned char bytes[sizeof(long double)];
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    long double extended;
} element;

/* Visits the elements in row-major order. */
typedef struct cursor {
    segue_shape index;
    int64_t stride[SEGUE_MAX_RANK];
    int64_t offset; /* of the element in the file's own order */
} cursor;

/* The array must not be empty. */
static cursor cursor_at(const segue_npy *array, int64_t position)
{
    const segue_shape *shape = &array->shape;
    cursor at = {.index.rank = shape->rank};
    int64_t stride = 1;
    for (int i = 0; i < shape->rank; i++) {
        int axis = array->fortran_order ? i : shape->rank - 1 - i;
        at.stride[axis] = stride;
        stride *= shape->size[axis];
    }
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        at.index.size[axis] = position % shape->size[axis];
        at.offset += at.index.size[axis] * at.stride[axis];
        position /= shape->size[axis];
    }
    return at;
}

static void advance(cursor *at, const segue_shape *shape)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        at->offset += at->stride[axis];
        if (++at->index.size[axis] < shape->size[axis])
            return;
        at->offset -= at->stride[axis] * shape->size[axis];
        at->index.size[axis] = 0;
    }
}

static float from_half(uint16_t bits)
{
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    element e = {.u32 = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13};
    if (exponent == 0)
        e.f32 = (float)fraction * 0x1p-24f;
    e.u32 |= (uint32_t)(bits >> 15) << 31;
    return e.f32;
}

static long double load(const segue_npy *array, int64_t offset)
{
    size_t bytes = array->element_bytes;
    const unsigned char *source = (const unsigned char *)array->data + (size_t)offset * bytes;
    element e = {{0}};
    if (array->swapped)
        for (size_t i = 0; i < bytes; i++)
            e.bytes[i] = source[bytes - 1 - i];
    else
        memcpy(e.bytes, source, bytes);

    switch (array->kind) {
    case SEGUE_NPY_FLOAT:
        return bytes == 2 ? from_half(e.u16) : bytes == 4 ? e.f32 : bytes == 8 ? e.f64 : e.extended;
    case SEGUE_NPY_SIGNED:
        return (long double)(bytes == 1 ? e.i8 : bytes == 2 ? e.i16 : bytes == 4 ? e.i32 : e.i64);
    case SEGUE_NPY_UNSIGNED:
        return (long double)(bytes == 1 ? e.u8 : bytes == 2 ? e.u16 : bytes == 4 ? e.u32 : e.u64);
    default:
        return e.u8 != 0;
    }
}

/* Returns NULL, or why the value does not convert. */
static const char *store(long double value, segue_dtype dtype, void *values, int64_t index)
{
    if (dtype == SEGUE_INT32) {
        if (value < INT32_MIN || value > INT32_MAX)
            return "outside the range of int32";
        if (isnan(value) || (int32_t)value != value)
            return "not a whole number";
        ((int32_t *)values)[index] = (int32_t)value;
        return NULL;
    }
    bool single = dtype == SEGUE_FLOAT32;
    long double largest = single ? FLT_MAX : DBL_MAX;
    if (value > largest && !isinf(value))
        return single ? "too large for float32" : "too large for float64";
    if (value < -largest)
        value = -INFINITY;
    if (single)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = (double)value;
    return NULL;
}

/* NumPy's default type gets a loop of its own. Returns false if a value is too large. */
static bool narrow_doubles(const char *from, int64_t count, float *to)
{
    for (int64_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, from + (size_t)i * sizeof value, sizeof value);
        if (value > FLT_MAX && !isinf(value))
            return false;
        to[i] = value < -FLT_MAX ? -INFINITY : (float)value;
    }
    return true;
}

/* So does the type in which models are often stored. */
static void widen_halves(const char *from, int64_t count, float *to)
{
    for (int64_t i = 0; i < count; i++) {
        uint16_t bits;
        memcpy(&bits, from + (size_t)i * sizeof bits, sizeof bits);
        to[i] = from_half(bits);
    }
}

static bool is_in_order(const segue_npy *array)
{
    return !array->swapped && (!array->fortran_order || array->shape.rank < 2);
}

bool segue_npy_is_native(const segue_npy *array, segue_dtype dtype)
{
    return array && is_in_order(array) &&
           array->kind == (dtype == SEGUE_INT32 ? SEGUE_NPY_SIGNED : SEGUE_NPY_FLOAT) &&
           array->element_bytes == segue_dtype_bytes(dtype);
}

segue_status segue_npy_convert(const segue_npy *array, int64_t first, int64_t count,
                               segue_dtype dtype, void *values, segue_error *error)
{
    if (!array || (!values && count))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", array ? "values" : "array");
    if ((unsigned)dtype > SEGUE_FLOAT64)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "dtype is %d, which is no type",
                               (int)dtype);
    int64_t total = segue_shape_elements(array->shape);
    if (first < 0 || count < 0 || first > total || count > total - first)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "first is %" PRId64 " and count %" PRId64
                               ", but the array has %" PRId64 " elements",
                               first, count, total);
    if (count == 0)
        return SEGUE_OK;
    const char *from = (const char *)array->data + (size_t)first * array->element_bytes;
    if (segue_npy_is_native(array, dtype)) {
        memcpy(values, from, (size_t)count * array->element_bytes);
        return SEGUE_OK;
    }
    if (dtype == SEGUE_FLOAT32 && segue_npy_is_native(array, SEGUE_FLOAT64) &&
        narrow_doubles(from, count, values))
        return SEGUE_OK;
    if (dtype == SEGUE_FLOAT32 && is_in_order(array) && array->kind == SEGUE_NPY_FLOAT &&
        array->element_bytes == 2) {
        widen_halves(from, count, values);
        return SEGUE_OK;
    }

    cursor at = cursor_at(array, first);
    for (int64_t i = 0; i < count; i++, advance(&at, &array->shape)) {
        long double value = load(array, at.offset);
        const char *problem = store(value, dtype, values, i);
        if (problem)
            return segue_error_set(error, SEGUE_BAD_VALUE, "element %s is %.15Lg, which is %s",
                                   segue_shape_format(at.index).text, value, problem);
    }
    return SEGUE_OK;
}
