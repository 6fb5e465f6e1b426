#include "../devices.h"
#include "../io/files.h"

#include <math.h>
#include <string.h>

TestSuite(weights_file, .init = make_folder, .fini = remove_folder);

static segue_weights *new_weights(segue_context *context)
{
    segue_weights *weights;
    require_ok(context, segue_weights_create(context, 1, &weights));
    return weights;
}

static void expect_values(segue_context *context, segue_weights *weights, const char *name,
                          const float *expected, size_t count)
{
    float found[8];
    require_ok(context, segue_weights_read(weights, name, found, count * sizeof *found));
    cr_expect_arr_eq(found, expected, count * sizeof *found, "%s", name);
}

static const float MATRIX[] = {1, -2, 0.1f, 1e-30f, -INFINITY, 6}, SCALAR[] = {0.5f};

/* What weights_v1.safetensors holds. */
static void expect_sample(segue_context *context, const char *file)
{
    segue_weights *weights = new_weights(context);
    require_ok(context, segue_weights_write(weights, "kept", SEGUE_SHAPE(2), MATRIX));
    require_ok(context, segue_weights_write(weights, "scalar", (segue_shape){0}, MATRIX));
    segue_note *notes;
    require_ok(context, segue_weights_load(weights, file, &notes));
    cr_expect_eq(segue_weights_count(weights), 4);
    segue_shape shape;
    cr_assert(segue_weights_find(weights, "head.weight", &shape));
    cr_expect(shape.rank == 2 && shape.size[0] == 2 && shape.size[1] == 3);
    expect_values(context, weights, "head.weight", MATRIX, 6);
    expect_values(context, weights, "scalar", SCALAR, 1);
    expect_values(context, weights, "kept", MATRIX, 2);
    cr_expect_str_eq(segue_notes_find(notes, "labels"), "non oui été");
    cr_expect_null(notes[1].key);
    segue_notes_destroy(notes);
    segue_weights_destroy(weights);
}

DEVICE_TEST(weights_file, loads_what_was_saved)
{
    segue_weights *weights = new_weights(context);
    require_ok(context, segue_weights_write(weights, "head.weight", SEGUE_SHAPE(2, 3), MATRIX));
    require_ok(context, segue_weights_write(weights, "empty", SEGUE_SHAPE(0, 3), MATRIX));
    require_ok(context, segue_weights_write(weights, "scalar", (segue_shape){0}, SCALAR));
    path file = path_of("saved");
    require_ok(context, segue_weights_save(weights, file.text,
                                           (segue_note[]){{"labels", "non oui été"}, {0}}));
    segue_weights_destroy(weights);
    expect_sample(context, file.text);
}

DEVICE_TEST(weights_file, loads_version_1)
{
    expect_sample(context, FIXTURES "/weights_v1.safetensors");
}

#define HEADER(version, type)                                                                      \
    "{\"__metadata__\":{\"segue.format\":\"weights\",\"segue.version\":\"" version "\"},"          \
    "\"x\":{\"dtype\":\"" type "\",\"shape\":[1],\"data_offsets\":[0,4]}}"

DEVICE_TEST(weights_file, a_refused_file_changes_nothing)
{
    segue_weights *weights = new_weights(context);
    require_ok(context, segue_weights_write(weights, "scalar", SEGUE_SHAPE(2), MATRIX));
    segue_note *notes;
    expect_failure(context, segue_weights_load(weights, FIXTURES "/weights_v1.safetensors", &notes),
                   SEGUE_BAD_ARGUMENT, "scalar has shape [] in the file, but [2] in the weights");
    cr_expect_null(notes);
    path file = write_safetensors(HEADER("2", "F32"), SCALAR, 4);
    expect_failure(context, segue_weights_load(weights, file.text, NULL), SEGUE_BAD_FILE,
                   "has version 2");
    file = write_safetensors(HEADER("1", "I32"), SCALAR, 4);
    expect_failure(context, segue_weights_load(weights, file.text, NULL), SEGUE_BAD_FILE,
                   "expected F32");
    expect_failure(context, segue_weights_load(weights, NULL, NULL), SEGUE_BAD_ARGUMENT, "path");
    expect_failure(context, segue_weights_save(weights, NULL, NULL), SEGUE_BAD_ARGUMENT, "path");
    expect_failure(context, segue_weights_save(weights, path_of("no/such").text, NULL),
                   SEGUE_BAD_FILE, "cannot write");
    cr_expect_eq(segue_weights_count(weights), 1);
    segue_weights_destroy(weights);
}
