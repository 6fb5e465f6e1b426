/* Writing a command's arrays as .npy files: all of them, or none. */
#ifndef SEGUE_TOOL_OUTPUTS_H
#define SEGUE_TOOL_OUTPUTS_H

#include <segue/tensor.h>

enum { MAX_OUTPUTS = 16 };

struct outputs {
    const char *folder;
    int count;
    struct output {
        const char *name;
        const segue_tensor *tensor;
    } items[MAX_OUTPUTS];
};

/* Plans FOLDER/NAME.npy. */
void outputs_add(struct outputs *outputs, const char *name, const segue_tensor *tensor);

/* Makes the folder if needed, and refuses to overwrite an input. Earlier files are replaced only
 * once all the new ones are complete. */
void outputs_write(const struct outputs *outputs, const segue_context *context);

#endif
