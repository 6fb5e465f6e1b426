/* Checking the tensors that a public call was given. Each check fails the work with a message that
 * names the argument, and does nothing once the work has failed. */
#ifndef SEGUE_CORE_ARGUMENTS_H
#define SEGUE_CORE_ARGUMENTS_H

#include "src/core/work.h"

enum { SEGUE_MAX_TENSORS = 32 };

/* How a call uses a tensor. */
enum { SEGUE_INPUT = 0, SEGUE_OUTPUT = 1, SEGUE_MAY_BE_HOSTED = 2 };

typedef struct segue_argument {
    const char *name;
    const segue_tensor *tensor;
    unsigned use;
} segue_argument;

/* The tensors checked so far. The zero value is empty. */
typedef struct segue_arguments {
    segue_argument list[SEGUE_MAX_TENSORS];
    uint32_t count;
} segue_arguments;

void segue_require(segue_work *work, const void *argument, const char *name);

/* Checks its context, type and shape, and that no output overlaps another argument. Accepts a
 * NULL tensor. */
void segue_check_tensor(segue_work *work, segue_arguments *checked, segue_argument argument,
                        segue_dtype dtype, segue_shape shape);

void segue_refuse_shape(segue_work *work, const char *name, segue_shape shape,
                        const char *expected);

/* Returns `size`, or fails and returns 0 if it is past `limit`. */
uint32_t segue_check_size(segue_work *work, int64_t size, const char *what, int64_t limit);

#endif
