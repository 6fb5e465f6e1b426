/* Messages, and the end of the process. */
#ifndef SEGUE_TOOL_REPORT_H
#define SEGUE_TOOL_REPORT_H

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

#endif
