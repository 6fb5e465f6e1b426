#include "../devices.h"
#include "../io/files.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

TestSuite(hysteresis_file, .init = make_folder, .fini = remove_folder);

/* What hysteresis_v1.safetensors holds. */
static double EDGES[] = {-1e5, 0.1, 1.0 / 3, 2e5};
static double MEASURE[] = {1e-9, 0, 0, -2e-9, 3e-60, 0, 4e-9, 5e-9, 0.6};
static const segue_hysteresis SAMPLE = {3, EDGES, MEASURE, -7e-9};
static const segue_note NOTES[] = {{"y", "µ₀M"}, {0}};

static void expect_sample(const char *file)
{
    segue_hysteresis model;
    segue_note *notes;
    segue_error error;
    cr_assert_eq(segue_hysteresis_load(file, &model, &notes, &error), SEGUE_OK, "%s",
                 error.message);
    cr_assert_eq(model.cells, 3);
    for (int i = 0; i < 4; i++)
        cr_expect_eq(model.edges[i], EDGES[i]);
    for (int i = 0; i < 9; i++)
        cr_expect_eq(model.measure[i], MEASURE[i]);
    cr_expect_eq(model.offset, SAMPLE.offset);
    cr_expect_str_eq(segue_notes_find(notes, "y"), NOTES[0].value);
    segue_notes_destroy(notes);
    segue_hysteresis_free(&model);
}

Test(hysteresis_file, loads_what_was_saved)
{
    path file = path_of("model");
    cr_assert_eq(segue_hysteresis_save(&SAMPLE, file.text, NOTES, NULL), SEGUE_OK);
    expect_sample(file.text);
}

Test(hysteresis_file, loads_version_1)
{
    expect_sample(FIXTURES "/hysteresis_v1.safetensors");
}

Test(hysteresis_file, a_failed_save_keeps_the_old_file)
{
    path file = path_of("model");
    cr_assert_eq(segue_hysteresis_save(&SAMPLE, file.text, NOTES, NULL), SEGUE_OK);
    segue_hysteresis bad = SAMPLE;
    bad.offset = NAN;
    cr_expect_eq(segue_hysteresis_save(&bad, file.text, NULL, NULL), SEGUE_BAD_ARGUMENT);
    cr_expect_eq(
        segue_hysteresis_save(&SAMPLE, file.text, (segue_note[]){{"x", "\xff"}, {0}}, NULL),
        SEGUE_BAD_ARGUMENT);
    cr_expect_eq(segue_hysteresis_save(&SAMPLE, NULL, NULL, NULL), SEGUE_BAD_ARGUMENT);
    cr_expect_eq(segue_hysteresis_save(&SAMPLE, path_of("no/such").text, NULL, NULL),
                 SEGUE_BAD_FILE);
    cr_expect_eq(files_in_folder(), 1);
    expect_sample(file.text);
}

struct contents {
    const char *format, *version, *first_name, *measure_shape;
    double values[14]; /* edges, measure and offset */
};

static void expect_refusal(struct contents contents, const char *cause)
{
    char header[512];
    snprintf(header, sizeof header,
             "{\"__metadata__\":{\"segue.format\":\"%s\",\"segue.version\":\"%s\"},"
             "\"%s\":{\"dtype\":\"F64\",\"shape\":[4],\"data_offsets\":[0,32]},"
             "\"measure\":{\"dtype\":\"F64\",\"shape\":%s,\"data_offsets\":[32,104]},"
             "\"offset\":{\"dtype\":\"F64\",\"shape\":[],\"data_offsets\":[104,112]}}",
             contents.format, contents.version, contents.first_name, contents.measure_shape);
    path file = write_safetensors(header, contents.values, sizeof contents.values);
    segue_hysteresis model;
    segue_error error;
    cr_expect_eq(segue_hysteresis_load(file.text, &model, NULL, &error), SEGUE_BAD_FILE);
    cr_expect(strstr(error.message, cause) && strstr(error.message, file.text), "%s",
              error.message);
    cr_expect_null(model.edges);
}

Test(hysteresis_file, refuses_what_is_not_a_model)
{
    expect_refusal((struct contents){"weights", "1", "edges", "[3,3]", {0, 1, 2, 3}}, "weights");
    expect_refusal((struct contents){"hysteresis", "2", "edges", "[3,3]", {0, 1, 2, 3}},
                   "version 2");
    expect_refusal((struct contents){"hysteresis", "1", "other", "[3,3]", {0, 1, 2, 3}}, "edges");
    expect_refusal((struct contents){"hysteresis", "1", "edges", "[9]", {0, 1, 2, 3}}, "[3, 3]");
    expect_refusal((struct contents){"hysteresis", "1", "edges", "[3,3]", {0, 1, 1, 3}},
                   "edges[2]");
    expect_refusal((struct contents){"hysteresis", "1", "edges", "[3,3]", {0, 1, 2, 3, NAN}},
                   "measure[0, 0]");
}
