/* Reading arrays: a .npy file, or named arrays from a folder or an .npz. */
#ifndef SEGUE_TOOL_INPUTS_H
#define SEGUE_TOOL_INPUTS_H

#include "mapping.h"

#include <segue/npy.h>

struct input {
    segue_npy array;
    char *path; /* for messages */
    struct mapping file;
};

bool is_npy_path(const char *path);

struct input input_open(const char *path);
void input_close(struct input *input);

/* As segue_npy_convert, but a failure ends the process. */
void input_convert(const struct input *input, int64_t first, int64_t count, segue_dtype dtype,
                   void *values);

/* Fails if the file was written to since it was opened, as what was read may be of both versions.
 */
void input_check_unchanged(const struct input *input);

/* All the elements, to be freed. */
void *input_values(const struct input *input, segue_dtype dtype);

/* Fails with the array's shape and a description of the `expected` one. */
_Noreturn void input_reject_shape(const struct input *input, const char *expected);

struct archive {
    const char *path;
    struct zip *zip; /* NULL for a folder */
};

struct archive archive_open(const char *path);
void archive_close(struct archive *archive);

bool archive_has(const struct archive *archive, const char *name);

/* Opens NAME.npy, in any letter case. Returns false if there is none. */
bool archive_find(const struct archive *archive, const char *name, struct input *input);

/* The same for an array that must be there. */
struct input archive_require(const struct archive *archive, const char *name);

/* The same without unpacking it: only its shape and type may be used. */
struct input archive_peek(const struct archive *archive, const char *name);

/* Whether the paths have one folder, and names that differ at most in letter case. */
bool same_but_for_case(const char *first, const char *second);

/* For a file that is read by other means than these. */
void remember_read(const char *path);

/* Whether writing to `path` would replace or shadow a file that this process has read. */
bool is_input_path(const char *path);

#endif
