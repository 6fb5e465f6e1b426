/* Reading what every exit of a network gave for labelled samples, from .npy or CSV files. */
#ifndef SEGUE_TOOL_EXIT_LOGS_H
#define SEGUE_TOOL_EXIT_LOGS_H

#include <segue/early_exit.h>

struct exit_files {
    const char *logits;
    const char *labels; /* NULL if they are a column of the logits' table */
    bool probabilities; /* in place of logits */
};

/* The log is sound, and has no costs. */
segue_exit_log exit_log_read(struct exit_files files);
void exit_log_free(segue_exit_log *log);

#endif
