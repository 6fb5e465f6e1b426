/* What the `crf` commands share: their options, the problem, the files and the summary. */
#ifndef SEGUE_TOOL_JOB_H
#define SEGUE_TOOL_JOB_H

#include "command.h"
#include "outputs.h"
#include "problem.h"
#include "progress.h"

struct job {
    segue_context *context;
    struct archive archive;
    struct problem problem;
    segue_semicrf model;
    struct outputs outputs;
    /* For each output that is computed on the device, and copied to its file at the end. */
    segue_tensor *on_device[MAX_OUTPUTS];
    const char *impossibility; /* what a sequence with an infinite total has */
    struct progress progress;
    int64_t chunks, reruns;
    double begin_ms;
    bool json;
};

/* Parses the shared options and the command's own, then opens the problem and the device. */
void job_begin(struct job *job, const struct invocation *call, const struct command_option *own,
               size_t own_count);

/* Each adds NAME.npy and returns the tensor to compute it in. The summary shows the first B values
 * of the first output, which must be float64. */
segue_tensor *job_add_totals(struct job *job, const char *name);
segue_tensor *job_add_on_device(struct job *job, const char *name, segue_dtype dtype,
                                segue_shape shape);
segue_tensor *job_add_by_position(struct job *job, const char *name, segue_shape shape);

/* Checks the status of a call on the model, waits for it, and counts its chunks. */
void job_await(struct job *job, segue_status status);

/* Publishes the files and prints the summary. Returns the exit status. */
int job_finish(struct job *job);

#endif
