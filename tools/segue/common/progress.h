/* How far a long run has come, on standard error: a bar on a terminal, else a line now and then. */
#ifndef SEGUE_TOOL_PROGRESS_H
#define SEGUE_TOOL_PROGRESS_H

#include "command.h"

struct progress {
    const char *task; /* names the library call that is running */
    bool on_terminal;
    double due_ms; /* nothing is shown before then */
    /* The pass over the data that is under way, and its first report, from which its pace is
     * measured so as to leave out the building of kernels. */
    char stage[32];
    uint64_t done, first_done;
    double first_ms;
};

struct command_option progress_option(const char **mode);

/* "auto" stays silent for the first second. */
struct progress progress_begin(const char *mode);

/* Shows nothing until it is due. `seconds_left` is -1 if unknown. */
void progress_show(struct progress *progress, const char *stage, uint64_t done, uint64_t total,
                   double seconds_left);

/* For segue_context_params.progress, with a struct progress as `user`. */
void progress_report(void *user, const char *stage, uint64_t done, uint64_t total);

#endif
