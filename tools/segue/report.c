#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

#define NOTE_ARGUMENTS(format)                                                                     \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        fputs("segue: ", stderr);                                                                  \
        vfprintf(stderr, format, arguments);                                                       \
        fputc('\n', stderr);                                                                       \
        va_end(arguments);                                                                         \
    } while (0)

void note(const char *format, ...)
{
    NOTE_ARGUMENTS(format);
}

/* _Exit drops half-printed results, and does not tear a driver down under its running threads. */
void fail(const char *format, ...)
{
    NOTE_ARGUMENTS(format);
    _Exit(EXIT_FAILURE);
}

void fail_usage(const char *format, ...)
{
    NOTE_ARGUMENTS(format);
    _Exit(EXIT_USAGE);
}

void flush_results(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write to standard output: %s", strerror(errno));
}

void print_json(json_t *value)
{
    char *text = json_dumps(value, JSON_INDENT(2));
    if (!text)
        fail("cannot express the results as JSON");
    puts(text);
    free(text);
    json_decref(value);
}

json_t *json_number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void *allocate(int64_t count, size_t element_bytes)
{
    void *memory = NULL;
    if (count >= 0 && (uint64_t)count <= SIZE_MAX)
        memory = calloc(count ? (size_t)count : 1, element_bytes);
    if (!memory)
        fail("out of host memory for %" PRId64 " elements of %zu bytes", count, element_bytes);
    return memory;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int64_t bytes = (int64_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(bytes, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)bytes, format, arguments);
    va_end(arguments);
    return text;
}
