/* Writing a command's files: all of them, or none. Until they are published they are temporaries,
 * in hidden folders beside their destinations. */
#ifndef SEGUE_TOOL_STAGING_H
#define SEGUE_TOOL_STAGING_H

#include <stdio.h>

enum { MAX_OUTPUTS = 16 };

/* The zero value is empty. */
struct staged_files {
    int count;
    struct staged_file {
        char *path, *staging, *staged_path;
        FILE *stream;
    } items[MAX_OUTPUTS];
};

/* Follows links, makes missing folders as temporaries, and fails unless a file can be written
 * there. Returns its path, to be freed. */
char *prepare_destination(const char *path);

void check_not_input(const char *path);

/* Does both of those. The caller must then make the file at its `staged_path`, or write to its
 * stream, whose errors are checked on publishing. */
struct staged_file *staged_files_add(struct staged_files *files, const char *path);
FILE *staged_stream(struct staged_file *file);

void staged_files_publish(struct staged_files *files);

#endif
