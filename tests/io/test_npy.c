/* The format's corners. tests/tool reads and writes files against NumPy itself. */
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <segue/npy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct file {
    unsigned char bytes[512];
    size_t size;
} file;

/* Nothing is padded, so the data are rarely aligned. */
static file make_file(int version, const char *dictionary, const void *data, size_t data_bytes)
{
    size_t prefix = version == 1 ? 10 : 12;
    file made = {{0x93, 'N', 'U', 'M', 'P', 'Y', (unsigned char)version}, 0};
    size_t length = (size_t)sprintf((char *)made.bytes + prefix, "%s\n", dictionary);
    made.bytes[8] = (unsigned char)length;
    memcpy(made.bytes + prefix + length, data, data_bytes);
    made.size = prefix + length + data_bytes;
    return made;
}

static segue_npy parse_array(file *storage, const char *type, const char *fortran,
                             const char *shape, const void *data, size_t data_bytes)
{
    char dictionary[200];
    snprintf(dictionary, sizeof dictionary, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }",
             type, fortran, shape);
    *storage = make_file(1, dictionary, data, data_bytes);
    segue_npy array;
    segue_error error;
    cr_assert_eq(segue_npy_parse(storage->bytes, storage->size, &array, &error), SEGUE_OK, "%s: %s",
                 dictionary, error.message);
    return array;
}

/* Parses a copy of exactly the file's size, so that the sanitizers see any read past its end. */
static segue_status parse_exactly(const file *source, size_t size, segue_error *error)
{
    unsigned char *copy = malloc(size ? size : 1);
    cr_assert_not_null(copy);
    memcpy(copy, source->bytes, size);
    segue_npy array;
    segue_status status = segue_npy_parse(copy, size, &array, error);
    float values[sizeof source->bytes];
    if (status == SEGUE_OK)
        segue_npy_convert(&array, 0, segue_shape_elements(array.shape), SEGUE_FLOAT32, values,
                          NULL);
    free(copy);
    return status;
}

Test(npy, reads_every_version_and_spelling)
{
    const char *dictionaries[] = {
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }    ",
        "{\"shape\":(2,3,),\"descr\":\"u1\",\"fortran_order\":False}",
        "{ 'fortran_order' : False , 'descr' : '=u1' , 'shape' : ( 2L , 3L ) }",
    };
    for (int version = 1; version <= 3; version++) {
        for (size_t i = 0; i < COUNT_OF(dictionaries); i++) {
            file made = make_file(version, dictionaries[i], "abcdef", 6);
            segue_npy array;
            cr_assert_eq(segue_npy_parse(made.bytes, made.size, &array, NULL), SEGUE_OK);
            cr_expect(array.shape.rank == 2 && array.shape.size[0] == 2 &&
                      array.shape.size[1] == 3);
            cr_expect_arr_eq(array.data, "abcdef", 6);
        }
    }
}

Test(npy, converts_every_type_in_both_byte_orders)
{
    const struct {
        const char *type, *big_endian;
        double value;
    } cases[] = {
        {"b1", "\x02", 1},
        {"i1", "\xfe", -2},
        {"u1", "\xfe", 254},
        {"i2", "\xff\x00", -256},
        {"u2", "\xff\x00", 65280},
        {"i4", "\x80\x00\x00\x01", -2147483647},
        {"u4", "\x80\x00\x00\x01", 2147483649},
        {"i8", "\xff\xff\xff\x00\x00\x00\x00\x00", -0x1p40},
        {"u8", "\x80\x00\x00\x00\x00\x00\x00\x00", 0x1p63},
        {"f2", "\xc1\x00", -2.5},
        {"f2", "\x00\x01", 0x1p-24},
        {"f2", "\x7b\xff", 65504},
        {"f2", "\xfc\x00", -INFINITY},
        {"f4", "\x3f\xc0\x00\x00", 1.5},
        {"f8", "\x3f\xf0\x00\x00\x00\x00\x00\x01", 1 + DBL_EPSILON},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int little = 0; little < 2; little++) {
            size_t bytes = (size_t)(cases[i].type[1] - '0');
            char type[] = {little ? '<' : '>', cases[i].type[0], cases[i].type[1], 0}, data[8];
            for (size_t at = 0; at < bytes; at++)
                data[at] = cases[i].big_endian[little ? bytes - 1 - at : at];
            file storage;
            segue_npy array = parse_array(&storage, type, "False", "()", data, bytes);
            double value;
            cr_assert_eq(segue_npy_convert(&array, 0, 1, SEGUE_FLOAT64, &value, NULL), SEGUE_OK);
            cr_expect_eq(value, cases[i].value, "%s gave %g", type, value);
        }
    }
}

Test(npy, converts_any_range_of_a_fortran_array_in_row_major_order)
{
    int32_t data[4][3][2];
    for (int i = 0; i < 24; i++)
        data[i % 4][i / 4 % 3][i / 12] = i;
    file storage;
    segue_npy array = parse_array(&storage, "=i4", "True", "(2, 3, 4)", data, sizeof data);
    cr_expect_not(segue_npy_is_native(&array, SEGUE_INT32));
    for (int first = 0; first <= 24; first++) {
        for (int count = 0; first + count <= 24; count++) {
            int32_t values[25];
            values[count] = -1;
            cr_assert_eq(segue_npy_convert(&array, first, count, SEGUE_INT32, values, NULL),
                         SEGUE_OK);
            for (int i = 0; i <= count; i++)
                cr_assert_eq(values[i], i < count ? first + i : -1);
        }
    }
}

Test(npy, refuses_ranges_outside_the_array)
{
    file storage;
    segue_npy array = parse_array(&storage, "|u1", "False", "(3,)", "abc", 3);
    const int64_t ranges[][2] = {{-1, 1}, {0, -1}, {0, 4}, {3, 1}, {4, 0}, {1, INT64_MAX}};
    float values[4];
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        cr_expect_eq(
            segue_npy_convert(&array, ranges[i][0], ranges[i][1], SEGUE_FLOAT32, values, NULL),
            SEGUE_BAD_ARGUMENT);
}

Test(npy, keeps_non_finite_floats_and_reads_very_negative_as_minus_infinity)
{
    const double data[] = {-1e300, INFINITY, NAN, FLT_MAX};
    file storage;
    segue_npy array = parse_array(&storage, "=f8", "False", "(4,)", data, sizeof data);
    float values[4];
    cr_assert_eq(segue_npy_convert(&array, 0, 4, SEGUE_FLOAT32, values, NULL), SEGUE_OK);
    cr_expect(values[0] == -INFINITY && values[1] == INFINITY);
    cr_expect(isnan(values[2]) && values[3] == FLT_MAX);
}

Test(npy, names_the_element_that_does_not_convert)
{
    const struct {
        double value;
        segue_dtype dtype;
        const char *message;
    } cases[] = {
        {1e300, SEGUE_FLOAT32, "element [1, 0] is 1e+300, which is too large for float32"},
        {1.5, SEGUE_INT32, "element [1, 0] is 1.5, which is not a whole number"},
        {NAN, SEGUE_INT32, "element [1, 0] is nan, which is not a whole number"},
        {0x1p31, SEGUE_INT32, "element [1, 0] is 2147483648, which is outside the range of int32"},
        {-INFINITY, SEGUE_INT32, "element [1, 0] is -inf, which is outside the range of int32"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const double data[] = {INT32_MIN, cases[i].value, INT32_MAX, 0};
        file storage;
        segue_npy array = parse_array(&storage, "=f8", "True", "(2, 2)", data, sizeof data);
        int32_t values[4];
        segue_error error;
        cr_assert_eq(segue_npy_convert(&array, 0, 4, cases[i].dtype, values, &error),
                     SEGUE_BAD_VALUE);
        cr_expect_str_eq(error.message, cases[i].message);
    }
}

Test(npy, says_what_is_wrong_with_a_header)
{
#define WITH_TYPE(type) "{'descr': " type ", 'fortran_order': False, 'shape': (1,)}"
#define WITH_SHAPE(shape) "{'descr': '<f4', 'fortran_order': False, 'shape': " shape "}"
    const char *cases[][2] = {
        {WITH_TYPE("'<c8'"), "type '<c8'"},
        {WITH_TYPE("'|O'"), "type '|O'"},
        {WITH_TYPE("'<f3'"), "type '<f3'"},
        {WITH_TYPE("''"), "type ''"},
        {WITH_TYPE("[('x', '<f4')]"), "records"},
        {WITH_SHAPE("(2,)"), "truncated"},
        {WITH_SHAPE("(0,)"), "too long"},
        {WITH_SHAPE("(-1,)"), "corrupt"},
        {WITH_SHAPE("(1 1)"), "corrupt"},
        {WITH_SHAPE("(99999999999999999999,)"), "corrupt"},
        {WITH_SHAPE("(4294967296, 4294967296)"), "overflows"},
        {WITH_SHAPE("(4611686018427387905,)"), "overflows"},
        {WITH_SHAPE("(1, 1, 1, 1, 1, 1, 1, 1)"), "more than 6 axes"},
        {"{'descr': '<f4', 'shape': (1,)}", "corrupt"},
        {"{'descr': '<f4", "corrupt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        file made = make_file(1, cases[i][0], "abcd", 4);
        segue_error error;
        cr_assert_neq(parse_exactly(&made, made.size, &error), SEGUE_OK, "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s: %s", cases[i][0], error.message);
    }
    file future = make_file(4, WITH_SHAPE("(1,)"), "abcd", 4);
    segue_error error;
    cr_assert_eq(parse_exactly(&future, future.size, &error), SEGUE_BAD_FILE);
    cr_expect(strstr(error.message, "version is 4.0"));
}

Test(npy, refuses_every_truncation_and_every_damaged_prefix)
{
    file made = make_file(2, WITH_SHAPE("(2,)"), "abcdefgh", 8);
    cr_assert_eq(parse_exactly(&made, made.size, NULL), SEGUE_OK);
    for (size_t size = 0; size < made.size; size++)
        cr_expect_eq(parse_exactly(&made, size, NULL), SEGUE_BAD_FILE, "%zu bytes", size);
    for (size_t at = 0; at < made.size - 8; at++) {
        file damaged = made;
        damaged.bytes[at] ^= 0x80;
        cr_expect_eq(parse_exactly(&damaged, made.size, NULL), SEGUE_BAD_FILE, "byte %zu", at);
    }
}

Test(npy, writes_aligned_headers_that_it_reads_back)
{
    const int64_t huge = INT64_MAX;
    const segue_shape shapes[] = {{0}, SEGUE_SHAPE(3), SEGUE_SHAPE(0, huge, 1, 1, 1, 1)};
    for (segue_dtype dtype = SEGUE_FLOAT32; dtype <= SEGUE_FLOAT64; dtype++) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            char bytes[SEGUE_NPY_HEADER_BYTES + 24] = {0};
            size_t size = segue_npy_header(dtype, shapes[i], bytes);
            cr_assert(size > 0 && size % 64 == 0 && bytes[size - 1] == '\n');
            size += (size_t)segue_shape_elements(shapes[i]) * segue_dtype_bytes(dtype);
            segue_npy array;
            cr_assert_eq(segue_npy_parse(bytes, size, &array, NULL), SEGUE_OK);
            cr_expect(segue_npy_is_native(&array, dtype));
            cr_expect_eq(array.shape.rank, shapes[i].rank);
            cr_expect_arr_eq(array.shape.size, shapes[i].size, sizeof array.shape.size);
        }
    }
    char header[SEGUE_NPY_HEADER_BYTES];
    cr_expect_eq(segue_npy_header(SEGUE_FLOAT32, SEGUE_SHAPE(-1), header), 0);
}
