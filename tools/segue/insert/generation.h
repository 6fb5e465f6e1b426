/* What `insert sample` and `insert eval` share: options, and samples in the order of requests. */
#ifndef SEGUE_TOOL_INSERT_GENERATION_H
#define SEGUE_TOOL_INSERT_GENERATION_H

#include "model.h"
#include "progress.h"

struct generation {
    struct model model;
    segue_insertion_sampling_params params;
    bool json;
    struct progress progress;

    segue_insertion_sample *samples;
    int64_t count, done, unfinished;
    double seconds;
};

/* Reads the command's own options and the shared ones, and opens the model. A command may first
 * make `params` greedy, which --temperature and --top-p undo. */
void generation_begin(struct generation *generation, const struct invocation *call,
                      const struct command_option *own, size_t own_count);

/* Notes how many samples reached the length limit. */
void generation_run(struct generation *generation, const segue_insertion_request *requests,
                    int64_t count);

/* Takes over `report`, and prints it with what is known of the run. */
void generation_report(const struct generation *generation, json_t *report);

void generation_end(struct generation *generation);

#endif
