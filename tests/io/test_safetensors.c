/* The format's corners. tests/tool reads files that NumPy wrote. */
#include "files.h"
#include "src/core/error.h"
#include "src/core/os.h"
#include "src/core/sizes.h"
#include "src/io/safetensors.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

TestSuite(safetensors, .init = make_folder, .fini = remove_folder);

static segue_error error;

static segue_safetensors *open_file(path name)
{
    segue_safetensors *file;
    cr_assert_eq(segue_safetensors_open(name.text, &file, &error), SEGUE_OK, "%s", error.message);
    return file;
}

static void expect_status(segue_status status, segue_status expected, const char *cause)
{
    cr_expect_eq(status, expected, "expected a complaint of %s", cause);
    cr_expect(strstr(error.message, cause), "\"%s\" lacks \"%s\"", error.message, cause);
}

static void expect_refusal(path name, const char *cause)
{
    segue_safetensors *file;
    expect_status(segue_safetensors_open(name.text, &file, &error), SEGUE_BAD_FILE, cause);
    cr_expect(strstr(error.message, name.text), "%s", error.message);
    cr_expect_null(file);
}

static segue_status read_typed(const char *type, const void *data, size_t bytes, int64_t count,
                               segue_dtype dtype, void *values)
{
    char header[200];
    snprintf(header, sizeof header,
             "{\"x\":{\"dtype\":\"%s\",\"shape\":[%d],\"data_offsets\":[0,%zu]}}", type, (int)count,
             bytes);
    segue_safetensors *file = open_file(write_safetensors(header, data, bytes));
    segue_status status =
        segue_safetensors_read(file, "x", dtype, SEGUE_SHAPE(count), values, &error);
    segue_safetensors_close(file);
    return status;
}

/* IEEE 754's definition of a 16-bit float with so many bits of fraction. */
static double defined_value(int bits, int fraction_bits)
{
    int top = 0x7fff >> fraction_bits, exponent = bits >> fraction_bits & top;
    double fraction = ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
    double magnitude = exponent == top ? (fraction > 0 ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, 1 - top / 2)
                                       : ldexp(1 + fraction, exponent - top / 2);
    return bits >> 15 ? -magnitude : magnitude;
}

Test(safetensors, reads_every_16_bit_float)
{
    enum { COUNT = 1 << 16 };
    static uint16_t bits[COUNT];
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        bits[i] = (uint16_t)i;
    for (int brain = 0; brain < 2; brain++) {
        cr_assert_eq(
            read_typed(brain ? "BF16" : "F16", bits, sizeof bits, COUNT, SEGUE_FLOAT32, values),
            SEGUE_OK);
        int wrong = 0;
        for (int i = 0; i < COUNT; i++) {
            double expected = defined_value(i, brain ? 7 : 10);
            wrong += isnan(expected) ? !isnan(values[i])
                                     : values[i] != expected || !signbit(values[i]) != !(i >> 15);
        }
        cr_expect_eq(wrong, 0);
    }
}

Test(safetensors, converts_wide_floats_and_integers)
{
    float reals[2];
    int32_t whole[2];
    cr_assert_eq(read_typed("F64", (double[]){0.1, -3}, 16, 2, SEGUE_FLOAT32, reals), SEGUE_OK);
    cr_expect(reals[0] == 0.1f && reals[1] == -3);
    cr_assert_eq(read_typed("I64", (int64_t[]){7, -9}, 16, 2, SEGUE_INT32, whole), SEGUE_OK);
    cr_expect(whole[0] == 7 && whole[1] == -9);
    cr_assert_eq(read_typed("U8", (uint8_t[]){200, 1}, 2, 2, SEGUE_INT32, whole), SEGUE_OK);
    cr_expect(whole[0] == 200 && whole[1] == 1);
    expect_status(read_typed("F64", (double[]){0, 1e300}, 16, 2, SEGUE_FLOAT32, reals),
                  SEGUE_BAD_FILE, "in tensor x, element [1] is 1e+300");
    expect_status(read_typed("F8_E4M3", "ab", 2, 2, SEGUE_FLOAT32, reals), SEGUE_BAD_FILE,
                  "unsupported type F8_E4M3");
}

#define TENSOR(name, type, shape, offsets)                                                         \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

Test(safetensors, finds_tensors_in_any_order)
{
    // clang-format off
    const char *header = "{" TENSOR("late", "F32", "[1,2]", "[4,12]") ","
                             TENSOR("empty", "F32", "[3,0]", "[4,4]") ",\"__metadata__\":null,"
                             TENSOR("scalar", "F32", "[]", "[0,4]") "}  ";
    // clang-format on
    segue_safetensors *file = open_file(write_safetensors(header, (float[]){1, 2, 3}, 12));
    cr_assert_eq(segue_safetensors_count(file), 3);
    cr_expect_str_eq(segue_safetensors_at(file, 1)->name, "empty");
    cr_expect_null(segue_safetensors_at(file, 3));
    float values[3];
    cr_assert(
        !segue_safetensors_read(file, "late", SEGUE_FLOAT32, SEGUE_SHAPE(1, 2), values, NULL));
    cr_assert(
        !segue_safetensors_read(file, "scalar", SEGUE_FLOAT32, (segue_shape){0}, values + 2, NULL));
    cr_expect(values[0] == 2 && values[1] == 3 && values[2] == 1);
    expect_status(segue_safetensors_expect(file, "late", SEGUE_SHAPE(2, 1), &error), SEGUE_BAD_FILE,
                  "tensor late has shape [1, 2]; expected [2, 1]");
    expect_status(segue_safetensors_expect(file, "lost", SEGUE_SHAPE(1), &error), SEGUE_BAD_FILE,
                  "has no tensor lost");
    expect_status(segue_safetensors_check_format(file, (segue_file_format){"test", 1}, &error),
                  SEGUE_BAD_FILE, "was not written by Segue");
    segue_safetensors_close(file);
}

Test(safetensors, refuses_unsound_headers)
{
    static const char *const CASES[][2] = {
        {"{\"x\":", "damaged header"},
        {"{} x", "damaged header"},
        {"{\"x\":3}", "tensor x"},
        {"{\"\xff\":3}", "damaged header"},
        {"{\"x\":{\"dtype\":\"F32\",\"shape\":[2]}}", "data_offsets"},
        {"{\"__metadata__\":{\"k\":1}}", "note k is not a string"},
        {"{\"__metadata__\":[]}", "not an object"},
        {"{}", "8 bytes after its last tensor"},
        {"{" TENSOR("x", "Q4", "[2]", "[0,8]") "}", "unsupported type Q4"},
        {"{" TENSOR("x", "F32", "[3]", "[0,8]") "}", "cannot hold"},
        {"{" TENSOR("x", "F32", "[2]", "[8,0]") "}", "cannot hold"},
        {"{" TENSOR("x", "F32", "[2]", "[-8,0]") "}", "cannot hold"},
        {"{" TENSOR("x", "F32", "[4611686018427387906]", "[0,8]") "}", "cannot hold"},
        {"{" TENSOR("x", "F32", "[2]", "[0,8,9]") "}", "tensor x"},
        {"{" TENSOR("x", "F32", "[-1,-2]", "[0,8]") "}", "shape of tensor x"},
        {"{" TENSOR("x", "F32", "[2.0]", "[0,8]") "}", "shape of tensor x"},
        {"{" TENSOR("x", "F32", "[4294967296,4294967296]", "[0,0]") "}", "shape of tensor x"},
        {"{" TENSOR("x", "F32", "[1,1,1,1,1,1,2]", "[0,8]") "}", "up to 6 sizes"},
        {"{" TENSOR("x", "F32", "[3]", "[0,12]") "}", "cut short"},
        {"{" TENSOR("x", "F32", "[1]", "[4,8]") "}", "x does not begin where another ends"},
        {"{" TENSOR("x", "F32", "[2]", "[0,8]") "," TENSOR("y", "F32", "[1]", "[4,8]") "}",
         "y does not begin where another ends"},
        {"{" TENSOR("x", "F32", "[1]", "[0,4]") "," TENSOR("x", "F32", "[1]", "[4,8]") "}",
         "duplicate"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        expect_refusal(write_safetensors(CASES[i][0], (char[8]){0}, 8), CASES[i][1]);
}

Test(safetensors, says_what_another_kind_of_file_is)
{
    static const char *const CASES[][2] = {
        {"", "empty"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"},
        {"PK\3\4 archive/data.pkl", "pickle"},
        {"\x80\2}q and the rest", "pickle"},
        {"<!doctype html>", "does not begin with a header"},
        {"12345678{}", "does not begin with a header"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        expect_refusal(write_file("other", CASES[i][0], strlen(CASES[i][0])), CASES[i][1]);
    expect_refusal(path_of("absent"), "cannot read");
    expect_refusal(path_of("."), "folder");
    cr_assert_eq(mkfifo(path_of("pipe").text, 0600), 0);
    expect_refusal(path_of("pipe"), "not a regular file");
}

static const float REALS[] = {1.5f, -2, 0.1f, 4, 5, 6};
static const int32_t WHOLE[] = {-7};
static const double TOTALS[] = {0.1, 1e300};
static const void *const VALUES[] = {REALS, NULL, WHOLE, TOTALS};
static const segue_to_store TENSORS[] = {
    {"\"réals\"", SEGUE_FLOAT32, {2, {2, 3}}},
    {"none", SEGUE_FLOAT32, {1, {0}}},
    {"whole", SEGUE_INT32, {0}},
    {"totals", SEGUE_FLOAT64, {1, {2}}},
};
static const segue_note NOTES[] = {{"wörds", "a\n\"b\""}, {"blank", ""}, {0}};
static const segue_note OWN_NOTES[] = {{"segue.step", "9"}, {0}};

/* With a `user`, the last tensor fails. */
static segue_status fill(void *user, size_t index, void *values, size_t bytes, segue_error *problem)
{
    memcpy(values, VALUES[index], bytes);
    return user && index == 3 ? segue_error_set(problem, SEGUE_DEVICE_FAILED, "lost") : SEGUE_OK;
}

static const segue_safetensors_contents SAMPLE = {{"test", 2},       NOTES, OWN_NOTES, TENSORS,
                                                  COUNT_OF(TENSORS), fill,  NULL};

static path write_sample(void)
{
    path name = path_of("sample");
    cr_assert_eq(segue_safetensors_write(name.text, &SAMPLE, &error), SEGUE_OK, "%s",
                 error.message);
    return name;
}

Test(safetensors, reads_what_it_wrote)
{
    umask(022);
    segue_safetensors *file = open_file(write_sample());
    cr_expect_eq((uintptr_t)segue_safetensors_at(file, 0)->data % 8, 0);
    for (size_t i = 0; i < COUNT_OF(TENSORS); i++) {
        double values[3];
        cr_assert(!segue_safetensors_read(file, TENSORS[i].name, TENSORS[i].dtype, TENSORS[i].shape,
                                          values, NULL));
        cr_expect(!VALUES[i] || !memcmp(values, VALUES[i], segue_safetensors_at(file, i)->bytes));
    }
    cr_expect_str_eq(segue_safetensors_note(file, "segue.step"), "9");
    cr_expect(!segue_safetensors_check_format(file, (segue_file_format){"test", 2}, NULL));
    cr_expect(!segue_safetensors_check_format(file, (segue_file_format){"test", 3}, NULL));
    expect_status(segue_safetensors_check_format(file, (segue_file_format){"test", 1}, &error),
                  SEGUE_BAD_FILE, "has version 2");
    expect_status(segue_safetensors_check_format(file, (segue_file_format){"other", 2}, &error),
                  SEGUE_BAD_FILE, "has the format \"test\"");
    segue_note *notes;
    cr_assert(!segue_safetensors_copy_notes(file, &notes, NULL));
    segue_safetensors_close(file);
    cr_expect_str_eq(segue_notes_find(notes, NOTES[0].key), NOTES[0].value);
    cr_expect_str_eq(segue_notes_find(notes, "blank"), "");
    cr_expect_null(notes[2].key);
    segue_notes_destroy(notes);

    struct stat facts;
    cr_assert_eq(stat(path_of("sample").text, &facts), 0);
    cr_expect_eq(facts.st_mode & 0777, 0644);
    cr_expect_eq(files_in_folder(), 1);
}

Test(safetensors, refuses_every_truncation_and_survives_every_damaged_byte)
{
    size_t bytes;
    unsigned char *whole = segue_os_read_file(write_sample().text, MEBIBYTE, &bytes);
    cr_assert_not_null(whole);
    for (size_t at = 0; at < bytes; at++) {
        expect_refusal(write_file("cut", whole, at), at > 8 ? "cut short" : "not a safetensors");
        unsigned char bit = (unsigned char)(1 << at % 8);
        whole[at] ^= bit;
        segue_safetensors *file;
        if (segue_safetensors_open(write_file("cut", whole, bytes).text, &file, NULL) == SEGUE_OK)
            cr_expect_eq(segue_safetensors_count(file), COUNT_OF(TENSORS));
        segue_safetensors_close(file);
        whole[at] ^= bit;
    }
    free(whole);
}

Test(safetensors, a_failed_write_leaves_the_old_file_and_nothing_else)
{
    path name = write_file("sample", "old", 3);
    segue_safetensors_contents contents = SAMPLE;
    contents.user = &contents;
    expect_status(segue_safetensors_write(name.text, &contents, &error), SEGUE_DEVICE_FAILED,
                  "lost");

    static const struct {
        segue_note notes[3];
        const char *cause;
    } CASES[] = {
        {{{"k", "1"}, {"k", "2"}}, "note name k is taken"},
        {{{"k", "\xff"}}, "note k is not UTF-8"},
        {{{"k", NULL}}, "note k is not UTF-8"},
        {{{"segue.version", "7"}}, "kept for the library"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        contents.notes = CASES[i].notes;
        expect_status(segue_safetensors_write(name.text, &contents, &error), SEGUE_BAD_ARGUMENT,
                      CASES[i].cause);
    }
    expect_status(segue_safetensors_write(path_of("no/such").text, &SAMPLE, &error), SEGUE_BAD_FILE,
                  "cannot write");
    expect_status(segue_safetensors_write(path_of(".").text, &SAMPLE, &error), SEGUE_BAD_FILE,
                  "cannot write");

    struct rlimit usual;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    segue_status status = segue_safetensors_write(name.text, &SAMPLE, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    expect_status(status, SEGUE_BAD_FILE, "cannot write");

    size_t bytes;
    char *kept = segue_os_read_file(name.text, 3, &bytes);
    cr_expect(kept && memcmp(kept, "old", 3) == 0);
    free(kept);
    cr_expect_eq(files_in_folder(), 1);
}
