/* Making, training, saving and loading models. */
#include "../io/files.h"
#include "task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(models, .init = make_folder, .fini = remove_folder);
TestSuite(slow_models, .init = make_folder, .fini = remove_folder);

DEVICE_TEST(models, a_saved_one_gives_the_same_logits)
{
    segue_multi_exit *model, *loaded;
    OK(segue_multi_exit_create(context, &(segue_multi_exit_params){TASK_SIZES, .seed = 5}, &model));
    path file = path_of("model");
    OK(segue_multi_exit_save(model, file.text, (segue_note[]){{"classes", "a b c d"}, {0}}));
    segue_note *notes;
    OK(segue_multi_exit_load(context, file.text, &loaded, &notes));
    cr_expect_str_eq(segue_notes_find(notes, "classes"), "a b c d");
    cr_expect_str_eq(segue_multi_exit_describe(loaded)->body.architecture, "segue");
    task *before = draw_task(1, 20), *after = draw_task(1, 20);
    log_task(context, model, before, SEGUE_FP32);
    log_task(context, loaded, after, SEGUE_FP32);
    cr_expect_arr_eq(before->logits, after->logits, sizeof before->logits);
    free(before);
    free(after);
    segue_notes_destroy(notes);
    segue_multi_exit_destroy(model);
    segue_multi_exit_destroy(loaded);
}

/* Loads the stored model with one piece of its header replaced by another as long. */
static void check_damage(segue_context *context, const char *old, const char *new,
                         const char *cause)
{
    static char bytes[1 << 16];
    FILE *file = fopen(STORED_MODEL, "rb");
    cr_assert_not_null(file);
    size_t count = fread(bytes, 1, sizeof bytes - 1, file);
    fclose(file);
    char *place = strstr(bytes + 8, old);
    cr_assert_not_null(place, "%s", old);
    for (; *new; new ++)
        *place++ = *new;
    segue_multi_exit *model;
    FAILS(segue_multi_exit_load(context, write_file("damaged", bytes, count).text, &model, NULL),
          SEGUE_BAD_FILE, cause);
    cr_expect_null(model);
}

DEVICE_TEST(models, damaged_files)
{
    check_damage(context, "multi-exit", "other-kind", "other-kind");
    check_damage(context, "segue.model", "segue.other", "sizes are damaged");
    check_damage(context, "post_norm", "past_norm", "post_norm");
    check_damage(context, "[1,2,3]", "[1,3,2]", "exit 2 comes after 2 layers");
    check_damage(context, "width\\\":16", "width\\\":18", "body.tokens");
    check_damage(context, "exits.1.bias", "exits.1.boas", "has no tensor exits.1.bias");
}

DEVICE_TEST(models, bad_params)
{
    const struct {
        segue_multi_exit_params params;
        const char *cause;
    } cases[] = {
        {{.classes = 1}, "classes is 1"},
        {{.classes = 2}, "vocabulary is 0"},
        {{2, NULL, 5, 5, 2, 8, .heads = 3}, "heads is 3"},
        {{TASK_SIZES, .folder = "somewhere"}, "both a folder and sizes"},
        {{TASK_SIZES, .exits = 2}, "depths is NULL"},
        {{TASK_SIZES, .exits = 2, .depths = (int64_t[]){2, 4}}, "exit 1 comes after 4 layers"},
    };
    segue_multi_exit *model;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        FAILS(segue_multi_exit_create(context, &cases[i].params, &model), SEGUE_BAD_ARGUMENT,
              cases[i].cause);

    model = load_model(context, STORED_MODEL);
    segue_trainer *trainer;
    OK(segue_trainer_create(segue_multi_exit_describe(model)->weights, NULL, &trainer));
    segue_multi_exit_course *course;
    segue_multi_exit_samples samples = {1, (int32_t[]){1}, (int32_t[]){0}, (int32_t[]){CLASSES}};
    FAILS(segue_multi_exit_course_create(model, &samples, NULL, trainer, &course), SEGUE_BAD_VALUE,
          "sample 0 has the label 4; expected 0 to 3");
    samples.count = 0;
    FAILS(segue_multi_exit_course_create(model, &samples, NULL, trainer, &course),
          SEGUE_BAD_ARGUMENT, "0 samples");
    segue_trainer_destroy(trainer);
    segue_multi_exit_destroy(model);
}

/* A new model, taken up to step `until` from wherever the checkpoint has it. */
static segue_multi_exit *train(segue_context *context, const char *checkpoint, int64_t until)
{
    segue_multi_exit *model;
    OK(segue_multi_exit_create(context, &(segue_multi_exit_params){TASK_SIZES}, &model));
    segue_trainer *trainer;
    OK(segue_trainer_create(segue_multi_exit_describe(model)->weights,
                            &(segue_trainer_params){60, .learning_rate = 0.01}, &trainer));
    task *data = draw_task(3, MAX_SAMPLES);
    segue_multi_exit_course *course;
    OK(segue_multi_exit_course_create(
        model, &data->samples, &(segue_multi_exit_course_params){.batch = 32}, trainer, &course));
    OK(segue_trainer_run(trainer,
                         &(segue_training_loop){segue_multi_exit_fill, .user = course,
                                                .until = until, .checkpoint = checkpoint},
                         NULL));
    segue_trainer_destroy(trainer);
    segue_multi_exit_course_destroy(course);
    free(data);
    return model;
}

FIRST_DEVICE_TEST(slow_models, every_exit_learns_and_training_resumes)
{
    path checkpoint = path_of(device_id(context));
    segue_multi_exit_destroy(train(context, checkpoint.text, 23));
    segue_multi_exit *resumed = train(context, checkpoint.text, 0),
                     *whole = train(context, NULL, 0);
    task *first = draw_task(4, 200), *second = draw_task(4, 200);
    log_task(context, whole, first, SEGUE_FP32);
    log_task(context, resumed, second, SEGUE_FP32);
    for (int exit = 0; exit < EXITS; exit++)
        cr_expect_gt(logged_accuracy(first, exit), 0.65);
    cr_expect_arr_eq(first->logits, second->logits, sizeof first->logits);
    free(first);
    free(second);
    segue_multi_exit_destroy(whole);
    segue_multi_exit_destroy(resumed);
}
