#include "../nn/changed_file.h"
#include "models.h"
#include "network.h"

#include <string.h>
#include <unistd.h>

TestSuite(model_file, .init = make_folder, .fini = remove_folder);

static const segue_note NOTES[] = {{"labels", "a é \"c\""}, {0}};

static void check_round_trip(segue_context *context, segue_segmenter_config config)
{
    const path file = path_of("model");
    segue_segmenter *saved = noisy_model(context, config, 1), *loaded;
    segue_note *notes;
    OK(segue_segmenter_save(saved, file.text, NOTES));
    OK(segue_segmenter_load(context, file.text, &loaded, &notes));
    cr_expect(strcmp(notes[0].value, NOTES[0].value) == 0 && !notes[1].key);
    network before = read_network(saved), after = read_network(loaded);
    const segue_segmenter_config *a = &before.config, *b = &after.config;
    cr_expect(a->input == b->input && a->columns == b->columns && a->vocabulary == b->vocabulary &&
              a->labels == b->labels && a->whole_ends == b->whole_ends && a->width == b->width &&
              a->layers == b->layers && a->durations == b->durations && a->encoder == b->encoder &&
              a->centre == b->centre);
    cr_assert_eq(before.count, after.count);
    for (size_t index = 0; index < before.count; index++) {
        const parameter *own = &before.parameters[index];
        cr_expect_arr_eq(own->values, find_parameter(&after, own->name)->values,
                         own->count * sizeof *own->values, "%s", own->name);
    }
    free_network(&before);
    free_network(&after);
    segue_notes_destroy(notes);
    segue_segmenter_destroy(saved);
    segue_segmenter_destroy(loaded);
}

DEVICE_TEST(model_file, loads_what_was_saved)
{
    for (int input = 0; input <= SEGUE_INPUT_GENES; input++) {
        segue_segmenter_config config = small_config(input);
        config.encoder = input % 3;
        config.layers = 1;
        config.whole_ends = input == SEGUE_INPUT_TOKENS;
        config.centre = input == SEGUE_INPUT_DNA;
        check_round_trip(context, config);
    }
}

/* Never regenerate this file: it stands for what users have saved. It was trained on such records.
 */
DEVICE_TEST(model_file, of_version_1_still_does_what_it_learned)
{
    segue_segmenter *model;
    OK(segue_segmenter_load(context, FIXTURES "/values_v1.safetensors", &model, NULL));
    corpus set = {0};
    add_record(&set, SEGUE_INPUT_VALUES, 1000, 20, &(uint64_t){7});
    cr_expect_gt(accuracy_of(model, &set), 0.95);
    free_corpus(&set);
    segue_segmenter_destroy(model);
}

static void expect_refusal(segue_context *context, path file, const char *cause)
{
    segue_segmenter *model;
    segue_note *notes;
    FAILS(segue_segmenter_load(context, file.text, &model, &notes), SEGUE_BAD_FILE, cause);
    cr_expect(strstr(segue_context_error(context), file.text), "%s", segue_context_error(context));
    cr_expect(!model && !notes);
}

static path save_new(segue_context *context, segue_segmenter_input input)
{
    const path file = path_of("model");
    segue_segmenter *model = noisy_model(context, small_config(input), 1);
    OK(segue_segmenter_save(model, file.text, NULL));
    segue_segmenter_destroy(model);
    return file;
}

DEVICE_TEST(model_file, refuses_what_is_newer_or_does_not_add_up)
{
    const struct {
        segue_segmenter_input input;
        const char *key, *value, *cause;
    } changes[] = {
        {SEGUE_INPUT_VALUES, "segmenter.version", "2", "version 2"},
        {SEGUE_INPUT_VALUES, "segmenter.version", NULL, "not a segmenter"},
        {SEGUE_INPUT_VALUES, "segmenter.input", "4", "input is 4"},
        {SEGUE_INPUT_VALUES, "segmenter.columns", "3", "prior.scaling"},
        {SEGUE_INPUT_VALUES, "segmenter.labels", "257", "labels is 257"},
        {SEGUE_INPUT_VALUES, "segmenter.labels", "2", "head.weight"},
        {SEGUE_INPUT_VALUES, "segmenter.durations", "0", "durations is 0"},
        {SEGUE_INPUT_VALUES, "segmenter.durations", "5", "durations"},
        {SEGUE_INPUT_VALUES, "segmenter.layers", "1", "layers.1"},
        {SEGUE_INPUT_VALUES, "segmenter.layers", "3", "layers.2"},
        {SEGUE_INPUT_TOKENS, "segmenter.vocabulary", "5", "prior.tokens["},
        {SEGUE_INPUT_DNA, "segmenter.input", "3", "labels is 3"},
    };
    for (int64_t index = 0; index < COUNT(changes); index++) {
        const path file = save_new(context, changes[index].input);
        expect_refusal(context, with_note(context, file, changes[index].key, changes[index].value),
                       changes[index].cause);
    }
    const path file = save_new(context, SEGUE_INPUT_VALUES);
    cr_assert_eq(truncate(file.text, 5000), 0);
    expect_refusal(context, file, "cut short");
    expect_refusal(context, path_of("missing"), "missing");
}
