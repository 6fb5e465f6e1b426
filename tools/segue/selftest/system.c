#include "system.h"

#include "arrays.h"
#include "text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static void set_text(json_t *object, const char *key, const char *text)
{
    char *printable = printable_text(text);
    json_object_set_new(object, key, json_string(printable));
    free(printable);
}

json_t *describe_system(void)
{
    json_t *system = json_object();
    struct utsname names;
    if (uname(&names) >= 0) {
        set_text(system, "os", names.sysname);
        set_text(system, "release", names.release);
        set_text(system, "machine", names.machine);
    }
    FILE *file = fopen("/etc/os-release", "r");
    for (char line[256], name[256]; file && fgets(line, sizeof line, file);)
        if (sscanf(line, "PRETTY_NAME=\"%255[^\"\n]", name) == 1)
            set_text(system, "distribution", name);
    if (file)
        fclose(file);
    set_text(system, "compiler", __VERSION__);
    return system;
}

/* These may hold spaces, and may end in the user's name. */
static size_t own_folder_length(const char *path)
{
    static const char *const VARIABLES[] = {"HOME", "PWD", "TMPDIR", "XDG_CACHE_HOME"};
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *folder = getenv(VARIABLES[i]);
        if (folder && strlen(folder) > longest && strncmp(path, folder, strlen(folder)) == 0)
            longest = strlen(folder);
    }
    return longest;
}

static size_t folders_length(const char *path)
{
    size_t length = own_folder_length(path);
    for (size_t at = length; path[at] && path[at] != ' '; at++)
        if (path[at] == '/')
            length = at;
    return length;
}

char *without_folders(const char *message)
{
    char *text = printable_text(message), *copy = allocate((int64_t)strlen(text) + 1, 3);
    char *end = copy;
    for (const char *at = text; *at;) {
        bool starts_path = *at == '/' && (at == text || !isalnum((unsigned char)at[-1]) ||
                                          own_folder_length(at) > 1);
        size_t length = starts_path ? folders_length(at) : 0;
        if (length)
            end = stpcpy(end, "...");
        at += length;
        if (*at)
            *end++ = *at++;
    }
    free(text);
    return copy;
}
