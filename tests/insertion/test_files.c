#include "../nn/changed_file.h"
#include "toy.h"

#include <string.h>
#include <unistd.h>

TestSuite(model_file, .init = make_folder, .fini = remove_folder);

static const segue_note NOTES[] = {{"vocabulary", "a é \"c\""}, {0}};

/* The file holds NOTES. */
static segue_insertion_model *load(segue_context *context, const char *file)
{
    segue_insertion_model *model;
    segue_note *notes;
    OK(segue_insertion_load(context, file, &model, &notes));
    cr_expect_str_eq(segue_notes_find(notes, NOTES[0].key), NOTES[0].value);
    cr_expect_null(notes[1].key);
    segue_notes_destroy(notes);
    return model;
}

DEVICE_TEST(model_file, loads_what_was_saved)
{
    const path file = path_of("model");
    FOR_ORDERS (order) {
        segue_insertion_model *saved = noisy_model(context, small_config(order, order % 2), order);
        OK(segue_insertion_save(saved, file.text, NOTES));
        segue_insertion_model *loaded = load(context, file.text);
        cr_expect_arr_eq(segue_insertion_describe(loaded), segue_insertion_describe(saved),
                         sizeof(segue_insertion_config));
        cr_expect(same_weights(context, saved, loaded, ""));
        segue_insertion_destroy(saved);
        segue_insertion_destroy(loaded);
    }
}

/* Never regenerate this file: it stands for what users have saved. It was trained on the toy. */
DEVICE_TEST(model_file, of_version_1_still_does_what_it_learned)
{
    segue_insertion_model *model = load(context, FIXTURES "/model_v1.safetensors");
    cr_expect_eq(count_reversed(context, model, TOY_COUNT, SEGUE_FP32), TOY_COUNT);
    segue_insertion_destroy(model);
}

DEVICE_TEST(model_file, a_failed_save_keeps_the_old_file)
{
    const path file = path_of("model");
    segue_insertion_model *model = new_model(context, small_config(0, 0), 1);
    OK(segue_insertion_save(model, file.text, NOTES));
    FAILS(segue_insertion_save(model, file.text, (segue_note[]){{"insertion.stop", "1"}, {0}}),
          SEGUE_BAD_ARGUMENT, "insertion.stop");
    FAILS(segue_insertion_save(model, NULL, NULL), SEGUE_BAD_ARGUMENT, "path");
    FAILS(segue_insertion_save(model, path_of("no/such").text, NULL), SEGUE_BAD_FILE, "no/such");
    cr_expect_eq(files_in_folder(), 1);
    segue_insertion_destroy(load(context, file.text));
    segue_insertion_destroy(model);
}

static void expect_refusal(segue_context *context, path file, const char *cause)
{
    segue_insertion_model *model;
    segue_note *notes;
    FAILS(segue_insertion_load(context, file.text, &model, &notes), SEGUE_BAD_FILE, cause);
    cr_expect(strstr(segue_context_error(context), file.text), "%s", segue_context_error(context));
    cr_expect(!model && !notes);
}

DEVICE_TEST(model_file, refuses_what_is_newer_or_does_not_add_up)
{
    const char *const changes[][3] = {
        {"insertion.version", "2", "version 2"},
        {"insertion.version", NULL, "not an insertion model"},
        {"insertion.decoder.heads", NULL, "insertion.decoder.heads"},
        {"insertion.decoder.heads", "0", "decoder.heads is 0"},
        {"insertion.decoder.heads", "3", "decoder.heads is 3"},
        {"insertion.max_length", "4x", "\"4x\""},
        {"insertion.max_length", "99999999999999999999", "insertion.max_length"},
        {"insertion.max_length", "2000", "max_length is 2000"},
        {"insertion.order", "3", "order is 3"},
        {"insertion.vocabulary", "4", "tokens"},
        {"insertion.stop", "1", "decoder.content"},
        {"insertion.decoder.layers", "1", "decoder.layers.1"},
        {"insertion.decoder.layers", "3", "decoder.layers.2"},
    };
    const path file = path_of("model");
    segue_insertion_model *model = new_model(context, small_config(0, 0), 1);
    OK(segue_insertion_save(model, file.text, NULL));
    segue_insertion_destroy(model);
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        expect_refusal(context, with_note(context, file, changes[i][0], changes[i][1]),
                       changes[i][2]);

    cr_assert_eq(truncate(file.text, 20000), 0);
    expect_refusal(context, file, "cut short");
    expect_refusal(context, write_file("empty", "", 0), "empty");
    expect_refusal(context, path_of("missing"), "missing");
}
