/* What the commands on logs of logits share: their options, the log, and the fitter. */
#ifndef SEGUE_TOOL_EXIT_SETUP_H
#define SEGUE_TOOL_EXIT_SETUP_H

#include "logs.h"
#include "progress.h"

#include <jansson.h>

/* Each takes the options of those before it too. */
enum exit_needs { NEEDS_LOG, NEEDS_COSTS, NEEDS_FITTER };

struct exit_setup {
    struct exit_files files;
    const char *cost_list, *device;
    segue_exit_params params;
    struct progress progress;
    bool json;

    segue_exit_log log;
    double costs[SEGUE_EXIT_MAX_EXITS];
    segue_exit_fitter *fitter;
};

/* Parses the shared options and the command's own, and returns the operand. */
const char *exit_setup_parse(struct exit_setup *setup, enum exit_needs needs,
                             const struct invocation *call, const struct command_option *own,
                             size_t own_count);

/* Reads the log, and gives it its costs. */
void exit_setup_read(struct exit_setup *setup);

/* Makes a fitter of the log's first samples. It opens the device only if a rule needs it. */
void exit_setup_fitter(struct exit_setup *setup, int64_t samples);

void exit_setup_free(struct exit_setup *setup);

void list_rules(const char *names[SEGUE_EXIT_RULES]);

#endif
