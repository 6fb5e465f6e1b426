#include "host_array.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static segue_status admit(host_array *array, int64_t first, int64_t count, segue_error *error)
{
    if (!array->words || first < 0 || count <= 0 || count > array->count - first)
        cr_assert_fail("a store of %lld elements was asked for %lld from %lld on",
                       (long long)array->count, (long long)count, (long long)first);
    if (++array->accesses != array->failing_access)
        return SEGUE_OK;
    snprintf(error->message, sizeof error->message, HOST_ARRAY_FAILURE);
    return SEGUE_BAD_FILE;
}

static segue_status read_words(void *user, int64_t first, int64_t count, void *to,
                               segue_error *error)
{
    host_array *array = user;
    segue_status status = admit(array, first, count, error);
    if (status == SEGUE_OK)
        memcpy(to, array->words + first, (size_t)count * sizeof *array->words);
    return status;
}

static segue_status write_words(void *user, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    host_array *array = user;
    segue_status status = admit(array, first, count, error);
    if (status == SEGUE_OK)
        memcpy(array->words + first, from, (size_t)count * sizeof *array->words);
    return status;
}

segue_host_store host_array_store(host_array *array, bool writable)
{
    return (segue_host_store){read_words, writable ? write_words : NULL, array};
}
