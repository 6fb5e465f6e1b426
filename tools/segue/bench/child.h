/* Running this program again, so that a failure, a crash or a hang ends only that process. */
#ifndef SEGUE_TOOL_BENCH_CHILD_H
#define SEGUE_TOOL_BENCH_CHILD_H

#include <jansson.h>

/* `line` is its arguments, with spaces between. Returns the list that it prints, and passes on its
 * notes; or returns NULL and sets `reason`, which is to be freed. */
json_t *run_child(const char *line, double most_seconds, char **reason);

#endif
