/* Child processes, in which a failure, a crash or a hang ends only one piece of the work. */
#ifndef SEGUE_TOOL_PROCESS_H
#define SEGUE_TOOL_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* As fork. The child has these descriptors for its standard output and error, and is killed if
 * this process ends. */
pid_t process_start(int output, int errors);

/* Sets `status` as waitpid does. Returns false if the child had to be killed. */
bool process_await(pid_t child, double most_seconds, int *status);

/* For a child that a signal ended; to be freed. */
char *describe_crash(int status);

#endif
