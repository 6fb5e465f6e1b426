/* Messages, JSON and the end of the process. */
#ifndef SEGUE_TOOL_REPORT_H
#define SEGUE_TOOL_REPORT_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

/* A line on standard error. */
PRINTF_LIKE void note(const char *format, ...);

/* The message in a line that note wrote, or NULL for any other line. */
const char *message_of_note(const char *line);

/* A line on a terminal's standard error that the next status or note replaces. */
PRINTF_LIKE void show_status(const char *format, ...);
void clear_status(void);

/* These note the message and end the process, with status 1 and 2. */
PRINTF_LIKE _Noreturn void fail(const char *format, ...);
PRINTF_LIKE _Noreturn void fail_usage(const char *format, ...);

/* Sets what those two do last. */
void on_failure(void (*clean_up)(void));

/* Fails if anything printed so far did not reach standard output. */
void flush_results(void);

/* Prints and releases `value`. */
void print_json(json_t *value);

/* JSON has no infinities or NaN, so they become null. */
json_t *json_number_or_null(double value);
json_t *numbers_as_json(const double *numbers, int64_t count);

/* Zeroed memory, or failure. */
__attribute__((returns_nonnull)) void *allocate(int64_t count, size_t element_bytes);

/* Returns `items`, which may be NULL, with room for `count`. It grows by doubling. */
__attribute__((returns_nonnull)) void *make_room(void *items, int64_t count, int64_t *capacity,
                                                 size_t element_bytes);

/* A string to be freed. */
PRINTF_LIKE char *format_text(const char *format, ...);

/* A copy, to be freed, that JSON and XML can hold: control characters become spaces, and if the
 * text is not UTF-8, all but ASCII becomes question marks. */
char *printable_text(const char *text);

/* What follows the last slash. */
const char *file_name(const char *path);

#endif
