/* What the cascade commands share: the options that describe the models, and policies' files. */
#ifndef SEGUE_TOOL_CASCADE_SETUP_H
#define SEGUE_TOOL_CASCADE_SETUP_H

#include "log.h"
#include "staging.h"

enum { MAX_MODELS = SEGUE_CASCADE_MAX_NODES };

/* The note that lists the classes' names, as JSON. */
#define CLASSES_NOTE "classes"

struct setup {
    const char *cost_list, *topology, *parent_list;
    struct text_list edge_list;
    uint64_t bins;
    segue_cascade_params params;
    bool json;

    struct log log;
    segue_cascade_graph graph;
    double costs[MAX_MODELS], edge_costs[MAX_MODELS * MAX_MODELS];
    int32_t parents[MAX_MODELS];
    segue_cascade_fitter *fitter;
};

/* Parses the shared options and the command's own, and returns the log's path. */
const char *setup_parse(struct setup *setup, const struct invocation *call,
                        const struct command_option *own, size_t own_count);

/* Makes the graph, and a fitter of the log's first rows. */
void setup_fitter(struct setup *setup, int64_t rows);
void setup_free(struct setup *setup);

/* -1 for a name that is none. */
int find_topology(const char *name);

void save_policy(const segue_cascade *policy, struct staged_files *files, const segue_note *notes);

#endif
