/* Writing a command's arrays as .npy files, or its other files: all of them, or none. Until they
 * are published they are temporaries, in a hidden folder beside their destinations. */
#ifndef SEGUE_TOOL_OUTPUTS_H
#define SEGUE_TOOL_OUTPUTS_H

#include <segue/tensor.h>
#include <stdio.h>

enum { MAX_OUTPUTS = 16 };

struct output {
    const char *name;
    char *path, *staged_path;
    int descriptor;
    segue_dtype dtype;
    /* The first size may change until the file is published. */
    segue_shape shape;
    size_t header_bytes;
};

struct outputs {
    const char *folder;
    char *staging;
    int count;
    struct output items[MAX_OUTPUTS];
};

/* Begins FOLDER/NAME.npy. Makes the folder if needed, and refuses to overwrite an input. */
struct output *outputs_add(struct outputs *outputs, const char *name, segue_dtype dtype,
                           segue_shape shape);

/* The same for a command's one file, at a path of the user's. */
struct output *outputs_add_only(struct outputs *outputs, const char *path, segue_dtype dtype,
                                segue_shape shape);

void output_write(const struct output *output, int64_t first, int64_t count, const void *values);

/* A hosted tensor, of the output's present shape, whose elements are those in the file. */
segue_tensor *output_tensor(struct output *output, segue_context *context);

/* Completes the files, and only then replaces earlier ones. The outputs keep only their names. */
void outputs_publish(struct outputs *outputs);

/* Files of any format, each at a path of the user's. The zero value is empty. */
struct staged_files {
    int count;
    struct staged_file {
        char *path, *staging, *staged_path;
        FILE *stream;
    } items[MAX_OUTPUTS];
};

/* Checks the destination as outputs_add_only does. The caller must then make the file at its
 * `staged_path`, or write to its stream, whose errors are checked on publishing. */
struct staged_file *staged_files_add(struct staged_files *files, const char *path);
FILE *staged_stream(struct staged_file *file);

void staged_files_publish(struct staged_files *files);

#endif
