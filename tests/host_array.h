/* A store for hosted tensors that checks every access, counts them, and can be made to fail. */
#ifndef TESTS_HOST_ARRAY_H
#define TESTS_HOST_ARRAY_H

#include <segue/tensor.h>

#define HOST_ARRAY_FAILURE "the disk is full"

typedef struct host_array {
    int32_t *words; /* NULL if the store must not be touched */
    int64_t count;
    int64_t accesses;
    int64_t failing_access; /* counted from 1; it gives SEGUE_BAD_FILE */
} host_array;

segue_host_store host_array_store(host_array *array, bool writable);

#endif
