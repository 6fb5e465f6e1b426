/* What the commands that train share: options, the progress bar, checkpoints and interrupts. */
#ifndef SEGUE_TOOL_TRAINING_H
#define SEGUE_TOOL_TRAINING_H

#include "command.h"
#include "progress.h"

#include <segue/training.h>

struct training {
    /* The command sets its defaults here, and the options replace them. */
    segue_trainer_params params;
    segue_graph_params graph_params; /* the precision and the seed */
    bool needs_out;
    bool is_fp32_only;
    bool keeps_log; /* off a terminal, progress is about 20 lines of figures */

    segue_context *context;
    char *out; /* may be NULL */
    bool json;

    segue_training_loop loop;
    char *checkpoint; /* beside `out`, and not kept, if no other was named */
    bool keeps_checkpoint;
    struct progress progress;
    int64_t first_step; /* of this run; -1 before it */
    int64_t logged_step;
    bool resumes;
    double began_ms;
    double most_seconds; /* 0, or when a run is cut short */
    segue_training_fill *fill;
    void *user;
};

/* 0 leaves the choice to the library. */
struct command_option size_option(const char *name, const char *help, int64_t *size, int64_t most);

/* As the library takes it: 0 for its default, and SEGUE_NONE for a true 0. */
double parse_amount(const char *option, const char *value, double bound);

/* Reads the command's own options and the shared ones, and opens the device. */
void training_begin(struct training *training, const struct invocation *call,
                    const struct command_option *own, size_t own_count);

/* Resumes if there is a checkpoint, and takes all the steps, with `fill` and `user` as in
 * segue_training_loop. An interrupt saves a checkpoint and then ends the process. */
segue_training_progress training_run(struct training *training, segue_trainer *trainer,
                                     segue_training_fill *fill, void *user);

/* What comes before and after segue_trainer_run there, for a model that has a call of its own. */
segue_training_loop training_loop(struct training *training);
void training_check(struct training *training, segue_status status,
                    const segue_training_progress *progress);

/* Call it once the model is saved, and all but tensors destroyed. */
void training_end(struct training *training);

#endif
