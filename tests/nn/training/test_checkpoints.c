#include "tests/io/files.h"
#include "tests/nn/training/toy.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static path checkpoint;

static void set_up(void)
{
    make_folder();
    checkpoint = path_of("run");
}

TestSuite(checkpoints, .init = set_up, .fini = remove_folder);

static const segue_note SETTINGS[] = {{"data", "toy"}, {0}};

/* checkpoint_v1.safetensors is this after 10 steps. */
static const toy_recipe USUAL = {
    .params = {.steps = 20, .learning_rate = 0.05, .average_decay = 0.8, .settings = SETTINGS}};

typedef struct file {
    size_t bytes;
    char data[8192];
} file;

static file read_file(void)
{
    file found = {0};
    FILE *stream = fopen(checkpoint.text, "rb");
    cr_assert(stream);
    found.bytes = fread(found.data, 1, sizeof found.data, stream);
    cr_assert(feof(stream));
    fclose(stream);
    return found;
}

static void expect_file(const file *expected)
{
    file found = read_file();
    cr_expect(found.bytes == expected->bytes && !memcmp(found.data, expected->data, found.bytes));
}

static void run_anew(segue_context *context, toy_recipe recipe, int64_t until)
{
    toy_model *toy = toy_open(context, recipe);
    OK(toy_run(toy, until, checkpoint.text));
    toy_close(toy);
}

static file first_checkpoint(segue_context *context, toy_recipe recipe, int64_t until)
{
    remove(checkpoint.text);
    run_anew(context, recipe, until);
    return read_file();
}

/* With tensor cores, this loss scale overflows at first, and again whenever it has grown. */
DEVICE_TEST(checkpoints, resume_to_the_same_bits)
{
    for (segue_precision precision = SEGUE_FP32; precision <= SEGUE_MIXED; precision++) {
        toy_recipe recipe = USUAL;
        recipe.params.growth_steps = 2;
        recipe.graph_params =
            (segue_graph_params){.precision = precision, .seed = 5, .loss_scale = 0x1p22f};
        recipe.dropout = 0.3f;
        recipe.two_graphs = true;
        file unbroken = first_checkpoint(context, recipe, 0);
        file early = first_checkpoint(context, recipe, 3);
        cr_expect(memcmp(early.data, unbroken.data, early.bytes) != 0);
        run_anew(context, recipe, 12);
        run_anew(context, recipe, 0);
        expect_file(&unbroken);

        toy_model *toy = toy_open(context, recipe);
        OK(toy_run(toy, 0, checkpoint.text));
        cr_expect_eq(toy_progress(toy).skipped > 0,
                     segue_graph_precision(toy->graphs[0]) == SEGUE_MIXED);
        write_file("run", early.data, early.bytes);
        OK(segue_trainer_load(toy->trainer, checkpoint.text));
        OK(toy_run(toy, 0, checkpoint.text));
        expect_file(&unbroken);
        toy_close(toy);
    }
}

static void expect_refusal(segue_context *context, toy_recipe recipe, const file *contents,
                           const char *cause)
{
    write_file("run", contents->data, contents->bytes);
    toy_model *toy = toy_open(context, recipe);
    toy_values before = toy_read(toy->weights);
    FAILS(toy_run(toy, 0, checkpoint.text), SEGUE_BAD_FILE, cause);
    cr_expect_eq(toy_progress(toy).step, 0);
    cr_expect(toy_values_equal(toy_read(toy->weights), before));
    expect_file(contents);
    toy_close(toy);
}

#define EXPECT_REFUSAL_WITH(field, value, cause)                                                   \
    do {                                                                                           \
        toy_recipe changed = USUAL;                                                                \
        changed.field = value;                                                                     \
        expect_refusal(context, changed, &saved, cause);                                           \
    } while (0)

DEVICE_TEST(checkpoints, of_other_settings_or_models_are_refused_by_name)
{
    static const segue_note other[] = {{"data", "real"}, {0}};
    static const segue_note more[] = {{"data", "toy"}, {"heads", "2"}, {0}};
    file saved = first_checkpoint(context, USUAL, 2);
    EXPECT_REFUSAL_WITH(params.steps, 21, "steps is 20 there, and 21 here");
    EXPECT_REFUSAL_WITH(params.learning_rate, 0.0500001, "learning_rate is 0.05 there");
    EXPECT_REFUSAL_WITH(params.average_decay, 0, "average_decay is 0.8 there, and 0 here");
    EXPECT_REFUSAL_WITH(params.settings, other, "data is toy there, and real here");
    EXPECT_REFUSAL_WITH(params.settings, more, "heads is not set there, and 2 here");
    EXPECT_REFUSAL_WITH(params.settings, NULL, "data is toy there, and not set here");
    EXPECT_REFUSAL_WITH(graph_params.seed, 1, "seed is 0 there, and 1 here");
    EXPECT_REFUSAL_WITH(two_graphs, true, "inputs is [8] [8] [1] there");
    EXPECT_REFUSAL_WITH(more_classes, 1, "head has shape [8, 4] there, and [8, 5] here");
    EXPECT_REFUSAL_WITH(frozen, "bias", "bias is fixed here, but not there");
    EXPECT_REFUSAL_WITH(idle, 1, "idle is not trained, and has other values");
    EXPECT_REFUSAL_WITH(extra, "gate", "gate is fixed here, but not there");

    toy_recipe larger = USUAL;
    larger.extra = "gate";
    saved = first_checkpoint(context, larger, 2);
    expect_refusal(context, USUAL, &saved, "gate is there, but not here");
}

/* Both texts have the same length. */
static file with_header(file contents, const char *from, const char *to)
{
    char *place = strstr(contents.data + sizeof(uint64_t), from);
    cr_assert(place, "%s", from);
    for (; *to; to++)
        *place++ = *to;
    return contents;
}

DEVICE_TEST(checkpoints, that_are_damaged_or_newer_are_refused_and_kept)
{
    file saved = first_checkpoint(context, USUAL, 2);
    file bad = with_header(saved, "version\":\"1", "version\":\"2");
    expect_refusal(context, USUAL, &bad, "version 2");
    bad = with_header(saved, "F32", "I32");
    expect_refusal(context, USUAL, &bad, "has type I32");
    for (size_t back = 1; back < 1200; back += 97) {
        bad = saved;
        bad.data[bad.bytes - back] ^= 1;
        expect_refusal(context, USUAL, &bad, "checksum");
    }
    for (bad = saved, bad.bytes = 0; bad.bytes < saved.bytes; bad.bytes += saved.bytes / 7)
        expect_refusal(context, USUAL, &bad, checkpoint.text);
}

DEVICE_TEST(checkpoints, outlive_a_run_that_diverges)
{
    remove(checkpoint.text);
    toy_model *toy = toy_open(context, USUAL);
    segue_training_loop loop = {toy_fill, .user = toy, .checkpoint = checkpoint.text,
                                .checkpoint_seconds = 1e-9};
    toy->bad_loss_step = 9;
    FAILS(segue_trainer_run(toy->trainer, &loop, NULL), SEGUE_BAD_VALUE, "step 9");
    file saved = read_file();
    FAILS(segue_trainer_save(toy->trainer, checkpoint.text), SEGUE_BAD_VALUE, "step 9");
    expect_file(&saved);

    toy->bad_loss_step = 0;
    OK(segue_trainer_load(toy->trainer, checkpoint.text));
    OK(toy_run(toy, 0, NULL));
    float bias[TOY_TOKENS] = {INFINITY};
    OK(segue_weights_write(toy->weights, "bias", SEGUE_SHAPE(TOY_TOKENS), bias));
    FAILS(segue_trainer_save(toy->trainer, checkpoint.text), SEGUE_BAD_VALUE,
          "weights/bias is not finite");
    expect_file(&saved);
    toy_close(toy);
}

DEVICE_TEST(checkpoints, that_cannot_be_written_fail_before_the_first_step)
{
    path nowhere = path_of("absent/run");
    toy_model *toy = toy_open(context, USUAL);
    FAILS(toy_run(toy, 0, nowhere.text), SEGUE_BAD_FILE, "cannot write");
    cr_expect_eq(toy_progress(toy).step, 0);
    FAILS(segue_trainer_load(toy->trainer, nowhere.text), SEGUE_BAD_FILE, "cannot read");
    FAILS(segue_trainer_save(toy->trainer, NULL), SEGUE_BAD_ARGUMENT, "path is NULL");
    toy_close(toy);

    static const segue_note bad[][3] = {
        {{"segue.data", "toy"}}, {{"data", "caf\xe9"}}, {{"data", "a"}, {"data", "b"}}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        toy = toy_open(context, (toy_recipe){.params.settings = bad[i]});
        FAILS(toy_run(toy, 0, checkpoint.text), SEGUE_BAD_ARGUMENT, "data");
        cr_expect_eq(toy_progress(toy).step, 0);
        toy_close(toy);
    }
}

DEVICE_TEST(checkpoints, of_version_1_still_resume)
{
    toy_model *toys[] = {toy_open(context, USUAL), toy_open(context, USUAL)};
    OK(segue_trainer_load(toys[0]->trainer, CHECKPOINT_V1));
    cr_expect_eq(toy_progress(toys[0]).step, 10);
    toy_values averages[2];
    for (int which = 0; which < 2; which++) {
        segue_weights *average;
        OK(toy_run(toys[which], 0, NULL));
        OK(segue_trainer_average(toys[which]->trainer, &average));
        averages[which] = toy_read(average);
    }
    for (int i = 0; i < TOY_MOST_FLOATS; i++)
        cr_expect_float_eq(averages[0].of[i], averages[1].of[i], 1e-4);
    cr_expect_float_eq(toy_progress(toys[0]).smooth_loss, toy_progress(toys[1]).smooth_loss, 1e-4);
    toy_close(toys[0]);
    toy_close(toys[1]);
}
