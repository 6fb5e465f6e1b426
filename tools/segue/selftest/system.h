/* What a report says of the computer, and what it must not. */
#ifndef SEGUE_TOOL_SELFTEST_SYSTEM_H
#define SEGUE_TOOL_SELFTEST_SYSTEM_H

#include <jansson.h>

/* The operating system, the processor's kind and the compiler. */
json_t *describe_system(void);

/* A printable copy, to be freed, with "..." for the folders of each path. */
char *without_folders(const char *message);

#endif
