#include "staging.h"

#include "inputs.h"
#include "report.h"
#include "temporaries.h"

#include <assert.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void make_folders(const char *folder)
{
    char *path = format_text("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) == 0)
            temporaries_add(path);
        else if (errno != EEXIST)
            fail("cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    free(path);
}

static char *make_staging(const char *folder)
{
    make_folders(folder);
    char *staging = format_text("%s/.segue-XXXXXX", folder);
    if (!mkdtemp(staging))
        fail("cannot write in %s: %s", folder, strerror(errno));
    temporaries_add(staging);
    return staging;
}

static char *find_target(const char *path)
{
    /* Renaming would replace a pipe or a link, where the user means what is behind it. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        fail("cannot write %s: it is a folder, not a regular file", path);
    if (path[strlen(path) - 1] == '/' || (exists && !S_ISREG(status.st_mode)))
        fail("cannot write %s: it is not a regular file", path);
    char *target = exists ? realpath(path, NULL) : format_text("%s", path);
    if (!target)
        fail("cannot write %s: %s", path, strerror(errno));
    return target;
}

struct staged_file *staged_files_add(struct staged_files *files, const char *path)
{
    assert(files->count < MAX_OUTPUTS);
    char *target = find_target(path), *folder = format_text("%s", target);
    if (is_input_path(target))
        fail("%s would overwrite an input; choose another --out", target);
    temporaries_lock();
    struct staged_file *file = &files->items[files->count++];
    *file = (struct staged_file){.path = target, .staging = make_staging(dirname(folder))};
    file->staged_path = format_text("%s/%s", file->staging, file_name(target));
    temporaries_add(file->staged_path);
    temporaries_unlock();
    free(folder);
    for (const struct staged_file *other = files->items; other < file; other++)
        if (same_but_for_case(other->path, target))
            fail("two outputs would both be written to %s", path);
    return file;
}

FILE *staged_stream(struct staged_file *file)
{
    temporaries_lock();
    file->stream = fopen(file->staged_path, "w+x");
    if (!file->stream)
        fail("cannot write %s: %s", file->path, strerror(errno));
    temporaries_unlock();
    return file->stream;
}

static void close_stream(const struct staged_file *file)
{
    /* The cause of an earlier failure is forgotten by now, so one more write has to tell it. */
    bool has_failed = ferror(file->stream);
    if (has_failed)
        fputc(0, file->stream);
    int cause = fclose(file->stream) != 0 ? errno : has_failed ? EIO : 0;
    if (cause)
        fail("cannot write %s: %s", file->path, strerror(cause));
}

void staged_files_publish(struct staged_files *files)
{
    struct staged_file *end = files->items + files->count;
    for (struct staged_file *file = files->items; file < end; file++)
        if (file->stream)
            close_stream(file);
    temporaries_lock();
    for (struct staged_file *file = files->items; file < end; file++) {
        if (rename(file->staged_path, file->path) != 0)
            fail("cannot write %s: %s", file->path, strerror(errno));
        rmdir(file->staging);
        free(file->path);
        free(file->staging);
        free(file->staged_path);
    }
    temporaries_forget();
    temporaries_unlock();
}
