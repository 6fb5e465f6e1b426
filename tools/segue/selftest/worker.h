/* A process that runs checks, so that a failure or a crash in a driver ends only that process. */
#ifndef SEGUE_TOOL_SELFTEST_WORKER_H
#define SEGUE_TOOL_SELFTEST_WORKER_H

#include "checks.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/types.h>

struct worker {
    pid_t process;
    FILE *output;
    char *said; /* all else that it printed, since the caller last took this */
};

/* The caller must not have used a driver. The worker sends an object for each of these in turn:
 * {"devices": all of them}, {"device": the id of the one opened}, and for each check from `first`
 * on, {"kernel": a name} before each is built and {"outcome": ...} at the end. */
struct worker worker_start(const struct check_list *checks, int64_t first, const char *device,
                           uint64_t seed);

/* The next object, or NULL once the worker has ended. */
json_t *worker_next(struct worker *worker);

/* Waits for it and returns its exit status. That of a crash is 1, with the cause in `said`. */
int worker_finish(struct worker *worker);

#endif
