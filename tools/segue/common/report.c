#include "report.h"

#include <errno.h>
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
