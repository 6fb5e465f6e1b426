/* The inside of a trainer. */
#ifndef SEGUE_NN_TRAINING_TRAINER_H
#define SEGUE_NN_TRAINING_TRAINER_H

#include "src/nn/training/optimizer.h"

#include <segue/recording.h>

typedef struct nn_trained_graph {
    segue_graph *graph;
    nn_plan plan;
    segue_recording *step;
    size_t shadows; /* that there were when the step was recorded */
} nn_trained_graph;

struct segue_trainer {
    segue_context *context;
    segue_error *error; /* the context's */
    nn_optimizer optimizer;
    segue_note *settings; /* the user's */
    nn_trained_graph *graphs;
    size_t graph_count;
    segue_tensor *loss;

    bool has_started;
    segue_status start_status;
    segue_error start_failure;

    int64_t step;      /* the next to be queued */
    bool is_in_doubt;  /* when the state was last read, the latest loss was not finite */
    segue_error fault; /* what the bad value was, if one has ended the training */
};

/* Seals the graphs and opens the optimizer, if that is still to be done. */
segue_status segue_trainer_start(segue_trainer *trainer);

/* So that a bad path, name or note fails at once, not after the first minute's work. */
segue_status segue_trainer_try_saving(segue_trainer *trainer, const char *path);

#endif
