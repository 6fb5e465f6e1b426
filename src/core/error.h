/* Filling in a segue_error. */
#ifndef SEGUE_CORE_ERROR_H
#define SEGUE_CORE_ERROR_H

#include <segue/status.h>

/* Writes the message, unless `error` is NULL, and returns `status`. */
__attribute__((format(printf, 3, 4))) segue_status
segue_error_set(segue_error *error, segue_status status, const char *format, ...);

/* Adds to the message as much as fits. */
__attribute__((format(printf, 2, 3))) void segue_error_append(segue_error *error,
                                                              const char *format, ...);

segue_status segue_error_no_host_memory(segue_error *error);

/* Returns from the calling function if `call` fails. */
#define SEGUE_TRY(call)                                                                            \
    do {                                                                                           \
        segue_status tried = (call);                                                               \
        if (tried != SEGUE_OK)                                                                     \
            return tried;                                                                          \
    } while (0)

#endif
