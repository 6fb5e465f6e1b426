#include "arrays.h"

#include "report.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

void *allocate(int64_t count, size_t element_bytes)
{
    void *memory = NULL;
    if (count >= 0 && (uint64_t)count <= SIZE_MAX)
        memory = calloc(count ? (size_t)count : 1, element_bytes);
    if (!memory)
        fail("out of host memory for %" PRId64 " elements of %zu bytes", count, element_bytes);
    return memory;
}

void *make_room(void *items, int64_t count, int64_t *capacity, size_t element_bytes)
{
    if (items && count <= *capacity)
        return items;
    *capacity = count > 2 * *capacity ? count : 2 * *capacity;
    bool fits = (uint64_t)*capacity < SIZE_MAX / element_bytes;
    items = fits ? realloc(items, (size_t)*capacity * element_bytes + 1) : NULL;
    if (!items)
        fail("out of host memory for %" PRId64 " elements of %zu bytes", count, element_bytes);
    return items;
}
