#ifndef TESTS_ALLOCATE_H
#define TESTS_ALLOCATE_H

#include <stdio.h>
#include <stdlib.h>

/* Zeros, to be freed, and never NULL: the process ends if there is no memory. */
static inline void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count ? count : 1, bytes);
    if (!memory) {
        perror("calloc");
        abort();
    }
    return memory;
}

#endif
