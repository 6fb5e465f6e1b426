/* Arrays in host memory. A shortage of it ends the process. */
#ifndef SEGUE_TOOL_ARRAYS_H
#define SEGUE_TOOL_ARRAYS_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory, or failure. */
__attribute__((returns_nonnull)) void *allocate(int64_t count, size_t element_bytes);

/* Returns `items`, which may be NULL, with room for `count`. It grows by doubling. */
__attribute__((returns_nonnull)) void *make_room(void *items, int64_t count, int64_t *capacity,
                                                 size_t element_bytes);

#endif
