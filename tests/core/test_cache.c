#include "spy.h"
#include "support.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct path {
    char text[512];
} path;

static path join(const char *folder, const char *name)
{
    path joined;
    cr_assert_lt(snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name),
                 (int)sizeof joined.text);
    return joined;
}

static path make_folder(void)
{
    const char *temporary = getenv("TMPDIR");
    path folder = join(temporary ? temporary : "/tmp", "segue-cache-XXXXXX");
    cr_assert_not_null(mkdtemp(folder.text));
    return folder;
}

static int remove_entry(const char *name, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    return remove(name);
}

static void remove_folder(const path *folder)
{
    cr_expect_eq(nftw(folder->text, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static path only_file(const path *folder)
{
    glob_t found;
    cr_assert_eq(glob(join(folder->text, "*").text, 0, NULL, &found), 0);
    cr_assert_eq(found.gl_pathc, 1);
    path file;
    snprintf(file.text, sizeof file.text, "%s", found.gl_pathv[0]);
    globfree(&found);
    return file;
}

typedef enum outcome { COMPILED, COMPILED_BUT_NOT_KEPT, LOADED } outcome;

static void note_complaint(void *complained, const char *message)
{
    *(bool *)complained |= strstr(message, "cannot keep kernel add_words") != NULL;
}

/* Runs one kernel in a new context, checks its result and tells where it came from. */
static outcome run_with(segue_context *device, const char *folder, uint32_t step, bool refuse_saved)
{
    bool complained = false;
    segue_context *context = open_sibling(
        device,
        (segue_context_params){.cache_folder = folder, .log = note_complaint, .user = &complained});
    spy_on(context)->refuses_saved_pipelines = refuse_saved;
    segue_tensor *tensor = ramp(context, 10, 0);
    segue_work work = segue_work_begin(context);
    segue_span span = segue_tensor_span(tensor);
    queue_add(&work, span, span, (segue_span){0}, step, 0);
    OK(segue_work_end(&work));
    expect_words(tensor, (int32_t)step, 1);
    cr_expect_str_empty(segue_context_error(context));
    bool loaded = segue_context_usage(context).cache_hits == 1;
    segue_context_destroy(context);
    return loaded ? LOADED : complained ? COMPILED_BUT_NOT_KEPT : COMPILED;
}

static outcome run(segue_context *device, const char *folder)
{
    return run_with(device, folder, 1, false);
}

DEVICE_TEST(cache, serves_only_the_same_constants)
{
    path root = make_folder(), folder = join(root.text, "not/yet/made");
    cr_expect_eq(run(context, folder.text), COMPILED);
    cr_expect_eq(run_with(context, folder.text, 2, false), COMPILED);
    cr_expect_eq(run(context, folder.text), LOADED);
    remove_folder(&root);
}

/* What is saved at first may only stand for an entry in the driver's own cache. */
DEVICE_TEST(cache, a_kernel_that_is_reused_ends_up_saved_for_good)
{
    path folder = make_folder();
    struct stat second, third;
    cr_expect_eq(run(context, folder.text), COMPILED);
    cr_expect_eq(run(context, folder.text), LOADED);
    cr_assert_eq(stat(only_file(&folder).text, &second), 0);
    cr_expect_eq(run(context, folder.text), LOADED);
    cr_assert_eq(stat(only_file(&folder).text, &third), 0);
    cr_expect_eq(third.st_ino, second.st_ino, "it was saved again");
    if (strstr(segue_context_device(context)->id, "opencl"))
        cr_expect_gt(third.st_size, 256, "that is no binary");
    remove_folder(&folder);
}

DEVICE_TEST(cache, a_damaged_or_refused_file_is_replaced)
{
    path folder = make_folder();
    run(context, folder.text);
    path name = only_file(&folder);
    FILE *file = fopen(name.text, "r+b");
    cr_assert_not_null(file);
    fseek(file, -12, SEEK_END);
    int byte = fgetc(file);
    fseek(file, -12, SEEK_END);
    fputc(byte ^ 1, file);
    fclose(file);
    cr_expect_eq(run(context, folder.text), COMPILED);

    cr_assert_eq(truncate(name.text, 5), 0);
    cr_expect_eq(run(context, folder.text), COMPILED);
    cr_expect_eq(run_with(context, folder.text, 1, true), COMPILED);
    cr_expect_eq(run(context, folder.text), LOADED);
    remove_folder(&folder);
}

/* Permissions would not stop a test run as root, but a name of the wrong kind does. */
DEVICE_TEST(cache, a_place_that_cannot_be_written_is_only_logged)
{
    path folder = make_folder();
    run(context, folder.text);
    path name = only_file(&folder);
    cr_expect_eq(run(context, join(name.text, "below-a-file").text), COMPILED_BUT_NOT_KEPT);

    cr_assert(remove(name.text) == 0 && mkdir(name.text, 0700) == 0);
    cr_expect_eq(run(context, folder.text), COMPILED_BUT_NOT_KEPT);
    cr_expect_str_eq(only_file(&folder).text, name.text, "a draft was left behind");
    remove_folder(&folder);
}

DEVICE_TEST(cache, is_in_the_users_folder_unless_turned_off)
{
    path root = make_folder();
    /* The driver has already chosen where its own cache is. */
    setenv("XDG_CACHE_HOME", root.text, 1);
    cr_expect_eq(run(context, ""), COMPILED);
    cr_expect_eq(run(context, NULL), COMPILED);
    cr_expect_eq(run(context, join(root.text, "segue").text), LOADED);
    cr_expect_eq(run(context, ""), COMPILED);
    unsetenv("XDG_CACHE_HOME");
    remove_folder(&root);
}

DEVICE_TEST(cache, many_kernels_are_each_built_once)
{
    enum { STEPS = 6 };
    segue_tensor *tensor = zeros(context, 10);
    segue_span span = segue_tensor_span(tensor);
    segue_work work = segue_work_begin(context);
    for (uint32_t launch = 0; launch < 2 * STEPS; launch++)
        queue_add(&work, span, span, (segue_span){0}, 1 + launch % STEPS, 0);
    OK(segue_work_end(&work));
    expect_words(tensor, STEPS * (STEPS + 1), 0);
    cr_expect_eq(segue_context_usage(context).kernels_built, STEPS);
}
