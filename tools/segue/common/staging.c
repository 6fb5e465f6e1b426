#include "staging.h"

#include "inputs.h"
#include "report.h"
#include "temporaries.h"
#include "text.h"

#include <assert.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

/* Those up to the last slash. */
static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) == 0)
            temporaries_add(path);
        else if (errno != EEXIST)
            fail("cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
}

static char *make_staging(const char *folder)
{
    char *staging = format_text("%s/.segue-XXXXXX", folder);
    if (!mkdtemp(staging))
        fail("cannot write in %s: %s", folder, strerror(errno));
    temporaries_add(staging);
    return staging;
}

/* Unlike realpath, this follows a link to a file that is yet to be written. */
static char *follow_links(const char *path)
{
    char *target = format_text("%s", path), link[PATH_MAX];
    int count = 0;
    for (ssize_t bytes; (bytes = readlink(target, link, sizeof link)) > 0;) {
        if (++count > MOST_LINKS)
            fail("cannot write %s: %s", path, strerror(ELOOP));
        int kept = link[0] == '/' ? 0 : (int)(file_name(target) - target);
        char *next = format_text("%.*s%.*s", kept, target, (int)bytes, link);
        free(target);
        target = next;
    }
    return target;
}

char *prepare_destination(const char *path)
{
    /* Renaming would replace a pipe or a link, where the user means what is behind it. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        fail("cannot write %s: it is a folder, not a regular file", path);
    char *target = follow_links(path), *copy = format_text("%s", target);
    if (!*file_name(target) || (exists && !S_ISREG(status.st_mode)))
        fail("cannot write %s: it is not a regular file", path);
    char *folder = format_text("%s/", dirname(copy));
    temporaries_lock();
    make_folders(folder);
    temporaries_unlock();
    if (access(folder, W_OK) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
    free(folder);
    free(copy);
    return target;
}

void check_not_input(const char *path)
{
    if (is_input_path(path))
        fail("%s would overwrite an input; choose another --out", path);
}

struct staged_file *staged_files_add(struct staged_files *files, const char *path)
{
    assert(files->count < MAX_OUTPUTS);
    char *target = prepare_destination(path), *folder = format_text("%s", target);
    check_not_input(target);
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
