#include "spy.h"
#include "src/core/disk_cache.h"
#include "src/core/sizes.h"
#include "support.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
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
    cr_assert(remove(name.text) == 0 && mkfifo(name.text, 0600) == 0);
    cr_expect_eq(run(context, folder.text), COMPILED);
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

/* The rest needs no device. */

enum { BLOB_BYTES = 1 << 16, WRITERS = 4, STORES = 200 };

static const segue_cache_key KEY = {1, 1}, WEEDING_KEY = {1, 0};

/* Each filling has a size of its own. */
static bool store(const path *folder, segue_cache_key key, unsigned char filling)
{
    unsigned char data[BLOB_BYTES];
    memset(data, filling, sizeof data);
    return segue_cache_store(folder->text, key, (segue_blob){data, sizeof data - filling});
}

/* The filling, or -1 unless a whole blob is there. */
static int load(const path *folder)
{
    segue_blob blob = segue_cache_load(folder->text, KEY);
    const unsigned char *data = blob.data;
    bool is_whole =
        data && blob.bytes + data[0] == BLOB_BYTES && memcmp(data, data + 1, blob.bytes - 1) == 0;
    int filling = is_whole ? data[0] : -1;
    free(blob.data);
    return filling;
}

static void *store_and_load(void *folder)
{
    for (int i = 0; i < STORES; i++)
        if (!store(folder, KEY, (unsigned char)i) || load(folder) < 0)
            return NULL;
    return folder;
}

Test(cache, processes_and_threads_may_write_one_file_at_once)
{
    path folder = make_folder();
    pid_t children[WRITERS];
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        if ((children[i] = fork()) == 0)
            _exit(store_and_load(&folder) ? 0 : 1);
    for (int i = 0; i < WRITERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, store_and_load, &folder), 0);
    for (int i = 0; i < WRITERS; i++) {
        int status = -1;
        void *result = NULL;
        cr_expect(waitpid(children[i], &status, 0) > 0 && status == 0);
        cr_expect(pthread_join(threads[i], &result) == 0 && result);
    }
    only_file(&folder);
    remove_folder(&folder);
}

Test(cache, a_killed_writer_leaves_a_whole_file)
{
    path folder = make_folder();
    cr_assert(store(&folder, KEY, 0));
    for (long moment = 0; moment < 20; moment++) {
        pid_t child = fork();
        if (child == 0)
            _exit(store_and_load(&folder) ? 0 : 1);
        cr_assert_gt(child, 0);
        nanosleep(&(struct timespec){.tv_nsec = 1000000 + 50000 * moment}, NULL);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        cr_expect_geq(load(&folder), 0);
    }
    remove_folder(&folder);
}

Test(cache, a_full_disk_leaves_the_earlier_file_and_no_draft)
{
    path folder = make_folder();
    cr_assert(store(&folder, KEY, 1));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){BLOB_BYTES / 2, usual.rlim_max});
    bool stored = store(&folder, KEY, 2);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_expect_not(stored);
    cr_expect_eq(load(&folder), 1);
    only_file(&folder);
    remove_folder(&folder);
}

Test(cache, a_read_only_folder_is_still_read)
{
    enum { NOBODY = 65534 };
    path folder = make_folder();
    cr_assert(store(&folder, KEY, 1));
    cr_assert(chmod(only_file(&folder).text, 0444) == 0 && chmod(folder.text, 0555) == 0);
    bool is_root = geteuid() == 0;
    cr_assert(!is_root || seteuid(NOBODY) == 0);
    bool stored = store(&folder, KEY, 2) || store(&folder, WEEDING_KEY, 2);
    int filling = load(&folder);
    cr_assert(!is_root || seteuid(0) == 0);
    cr_expect(!stored && filling == 1);
    chmod(folder.text, 0700);
    remove_folder(&folder);
}

Test(cache, sheds_old_drafts_and_the_idlest_kernels_but_nothing_else)
{
#define DIGITS "0123456789abcdef0123456789abcde"
    static const struct {
        const char *name;
        int hours_idle;
        off_t bytes;
        bool stays;
    } FILES[] = {
        {DIGITS "0.segue-kernel", 2000, SEGUE_CACHE_BYTES / 3, false},
        {DIGITS "1.segue-kernel", 200, SEGUE_CACHE_BYTES / 3, false},
        {DIGITS "2.segue-kernel", 20, SEGUE_CACHE_BYTES / 2, true},
        {DIGITS "3.segue-kernel", 2, SEGUE_CACHE_BYTES / 3, true},
        {DIGITS "4.segue-kernel.aB3dE6", 2, 1, false},
        {DIGITS "5.segue-kernel.aB3dE6", 0, 1, true},
        {DIGITS "6.segue-kernel.old", 20000, 1, true},
        {DIGITS "7.bin", 20000, 1, true},
        {DIGITS "8.bin.backup", 2, 1, true},
        {"weights.bin", 20000, SEGUE_CACHE_BYTES, true},
    };
    path folder = make_folder();
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        int file = creat(join(folder.text, FILES[i].name).text, 0600);
        struct timespec then = {.tv_sec = time(NULL) - 3600L * FILES[i].hours_idle};
        cr_assert_eq(ftruncate(file, FILES[i].bytes), 0);
        cr_assert_eq(futimens(file, (struct timespec[]){then, then}), 0);
        close(file);
    }
    cr_assert(store(&folder, WEEDING_KEY, 0));
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        cr_expect_eq(access(join(folder.text, FILES[i].name).text, F_OK) == 0, FILES[i].stays, "%s",
                     FILES[i].name);
    remove_folder(&folder);
}
