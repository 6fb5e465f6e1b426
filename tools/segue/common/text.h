/* Making and cleaning strings. */
#ifndef SEGUE_TOOL_TEXT_H
#define SEGUE_TOOL_TEXT_H

#include "report.h"

/* A string to be freed. */
PRINTF_LIKE char *format_text(const char *format, ...);

/* A copy, to be freed, that JSON and XML can hold: control characters become spaces, and if the
 * text is not UTF-8, all but ASCII becomes question marks. */
char *printable_text(const char *text);

/* What follows the last slash. */
const char *file_name(const char *path);

#endif
