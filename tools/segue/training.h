/* What the commands that train share: options, the progress bar, checkpoints and interrupts. */
#ifndef SEGUE_TOOL_TRAINING_H
#define SEGUE_TOOL_TRAINING_H

#include "command.h"
#include "progress.h"

#include <segue/training.h>

struct training {
    /* The command sets its defaults here, and the options replace them. */
    segue_trainer_params params;
    bool needs_out;

    segue_context *context;
    segue_graph_params graph_params; /* the precision and the seed */
    const char *out;                 /* may be NULL */
    bool json;

    segue_training_loop loop;
    char *own_checkpoint; /* beside `out`, if no other was named */
    struct progress progress;
    int64_t first_step; /* of this run; -1 before it */
};

/* Reads the command's own options and the shared ones, and opens the device. */
void training_begin(struct training *training, const struct invocation *call,
                    const struct command_option *own, size_t own_count);

/* Resumes if there is a checkpoint, and takes all the steps, with `fill` and `user` as in
 * segue_training_loop. An interrupt saves a checkpoint and then ends the process. */
segue_training_progress training_run(struct training *training, segue_trainer *trainer,
                                     segue_training_fill *fill, void *user);

/* Call it once the model is saved, and all but tensors destroyed. */
void training_end(struct training *training);

#endif
