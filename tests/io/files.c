#include "files.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[200];

void make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/segue-test-XXXXXX", parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(folder));
}

path path_of(const char *name)
{
    path made;
    snprintf(made.text, sizeof made.text, "%s/%s", folder, name);
    return made;
}

static int visit_files(int (*visit)(const char *path))
{
    int count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.') {
            count++;
            if (visit)
                visit(path_of(entry->d_name).text);
        }
    if (listing)
        closedir(listing);
    return count;
}

void remove_folder(void)
{
    visit_files(remove);
    remove(folder);
}

int files_in_folder(void)
{
    return visit_files(NULL);
}

static path put(const char *name, const char *mode, const void *data, size_t bytes)
{
    path made = path_of(name);
    FILE *file = fopen(made.text, mode);
    cr_assert_not_null(file);
    cr_assert(bytes == 0 || fwrite(data, bytes, 1, file) == 1);
    cr_assert_eq(fclose(file), 0);
    return made;
}

path write_file(const char *name, const void *data, size_t bytes)
{
    return put(name, "wb", data, bytes);
}

path write_safetensors(const char *header, const void *data, size_t bytes)
{
    uint64_t length = strlen(header);
    put("made", "wb", &length, sizeof length);
    put("made", "ab", header, length);
    return put("made", "ab", data, bytes);
}
