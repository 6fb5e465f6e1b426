#include "src/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *segue_status_name(segue_status status)
{
    switch (status) {
    case SEGUE_OK:
        return "success";
    case SEGUE_BAD_ARGUMENT:
        return "bad argument";
    case SEGUE_BAD_VALUE:
        return "bad value";
    case SEGUE_PAST_LIMIT:
        return "past a limit";
    case SEGUE_NO_DEVICE:
        return "no device";
    case SEGUE_OUT_OF_MEMORY:
        return "out of memory";
    case SEGUE_DEVICE_FAILED:
        return "device failed";
    case SEGUE_BAD_FILE:
        return "bad file";
    }
    return "unknown status";
}

const char *segue_version(void)
{
    return SEGUE_VERSION;
}

segue_status segue_error_set(segue_error *error, segue_status status, const char *format, ...)
{
    if (error) {
        va_list values;
        va_start(values, format);
        vsnprintf(error->message, sizeof error->message, format, values);
        va_end(values);
    }
    return status;
}

void segue_error_append(segue_error *error, const char *format, ...)
{
    if (error) {
        size_t length = strlen(error->message);
        va_list values;
        va_start(values, format);
        vsnprintf(error->message + length, sizeof error->message - length, format, values);
        va_end(values);
    }
}

segue_status segue_error_no_host_memory(segue_error *error)
{
    return segue_error_set(error, SEGUE_OUT_OF_MEMORY, "the host is out of memory");
}
