/* What the trainers of models that make their own batches share. */
#ifndef SEGUE_NN_TRAINING_OWN_BATCHES_H
#define SEGUE_NN_TRAINING_OWN_BATCHES_H

#include <segue/training.h>

/* Such a model is its trained weights, so an average of them would go unused. */
segue_status segue_nn_check_no_average(const segue_trainer_params *params, segue_error *error);

typedef struct nn_batches {
    segue_training_fill *fill;
    void (*reach)(void *user, int64_t step); /* told before each report; may be NULL */
    void *user;
} nn_batches;

/* segue_trainer_run on these batches. `loop`, which may be NULL, must have no `fill`. */
segue_status segue_nn_train_on(segue_trainer *trainer, nn_batches batches,
                               const segue_training_loop *loop, segue_training_progress *progress,
                               segue_error *error);

#endif
