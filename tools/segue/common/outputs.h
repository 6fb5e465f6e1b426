/* Writing a command's arrays as .npy files, through staging.h: all of them, or none. */
#ifndef SEGUE_TOOL_OUTPUTS_H
#define SEGUE_TOOL_OUTPUTS_H

#include "staging.h"

#include <segue/tensor.h>

struct output {
    const char *name;
    const char *path;
    int descriptor;
    segue_dtype dtype;
    /* The first size may change until the file is published. */
    segue_shape shape;
    size_t header_bytes;
};

struct outputs {
    const char *folder;
    struct staged_files files;
    int count;
    struct output items[MAX_OUTPUTS];
};

/* Begins FOLDER/NAME.npy. */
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

#endif
