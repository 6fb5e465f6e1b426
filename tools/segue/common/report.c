#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char NOTE_PREFIX[] = "segue: ";

static bool status_is_shown;
static void (*failure_clean_up)(void);

void clear_status(void)
{
    if (status_is_shown)
        fputs("\r\033[K", stderr);
    status_is_shown = false;
}

void show_status(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputc('\r', stderr);
    vfprintf(stderr, format, arguments);
    fputs("\033[K", stderr);
    va_end(arguments);
    status_is_shown = true;
}

#define NOTE_ARGUMENTS(format)                                                                     \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        clear_status();                                                                            \
        fputs(NOTE_PREFIX, stderr);                                                                \
        vfprintf(stderr, format, arguments);                                                       \
        fputc('\n', stderr);                                                                       \
        va_end(arguments);                                                                         \
    } while (0)

void note(const char *format, ...)
{
    NOTE_ARGUMENTS(format);
}

const char *message_of_note(const char *line)
{
    size_t length = strlen(NOTE_PREFIX);
    return strncmp(line, NOTE_PREFIX, length) == 0 ? line + length : NULL;
}

void on_failure(void (*clean_up)(void))
{
    failure_clean_up = clean_up;
}

/* _Exit drops half-printed results, and does not tear a driver down under its running threads. */
static _Noreturn void end_failed(int status)
{
    if (failure_clean_up)
        failure_clean_up();
    _Exit(status);
}

void fail(const char *format, ...)
{
    NOTE_ARGUMENTS(format);
    end_failed(EXIT_FAILURE);
}

void fail_usage(const char *format, ...)
{
    NOTE_ARGUMENTS(format);
    end_failed(EXIT_USAGE);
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

json_t *numbers_as_json(const double *numbers, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, json_number_or_null(numbers[i]));
    return list;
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

char *printable_text(const char *text)
{
    json_t *string = json_string(text);
    /* XML forbids U+FFFE and U+FFFF too. */
    bool sound = string && !strstr(text, "\xEF\xBF\xBE") && !strstr(text, "\xEF\xBF\xBF");
    json_decref(string);
    char *copy = format_text("%s", text);
    for (unsigned char *c = (unsigned char *)copy; *c; c++)
        if (*c < ' ' || (*c > '~' && !sound))
            *c = *c < ' ' ? ' ' : '?';
    return copy;
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
