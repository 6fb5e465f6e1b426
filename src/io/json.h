/* Jansson reports a lack of memory as bad text, or with no reason at all. Only errno tells. */
#ifndef SEGUE_IO_JSON_H
#define SEGUE_IO_JSON_H

#include "src/core/error.h"

#include <errno.h>
#include <jansson.h>

/* segue_error_set, unless memory was the cause. Clear errno before calling Jansson. */
#define JSON_FAILURE(error, ...)                                                                   \
    (errno == ENOMEM ? segue_error_no_host_memory(error) : segue_error_set(error, __VA_ARGS__))

#endif
