/* Trains a model's weights by AdamW, with clipping, warm-up and cosine decay, a moving average and
 * loss scaling. All of a step is decided on the device, so a step never waits for the host.
 *
 * Steps are numbered from 0. If the data is a function of the step, a run that is resumed from a
 * checkpoint on the same device ends with the same bits as an unbroken one. */
#ifndef SEGUE_TRAINING_H
#define SEGUE_TRAINING_H

#include <segue/graph.h>
#include <segue/notes.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_TRAINING_MAX_STEPS INT32_MAX

/* Asks for a true 0, or for none, where 0 means the default. */
#define SEGUE_NONE (-1)

typedef struct segue_trainer segue_trainer;

typedef struct segue_trainer_params {
    int64_t steps; /* 0 means 1,000 */
    /* The rate rises in a line to its peak, and then falls along a cosine to a share of it. */
    double learning_rate;  /* the peak; 0 means 0.001 */
    int64_t warm_up_steps; /* 0 means a twentieth of the steps; or SEGUE_NONE */
    double final_share;    /* 0 means 0.1, and 1 keeps the rate constant; or SEGUE_NONE */
    double beta1, beta2;   /* 0 means 0.9 and 0.999; or SEGUE_NONE */
    double epsilon;        /* 0 means 1e-8 */
    double weight_decay;   /* of parameters of rank 2 or more; 0 means 0.01; or SEGUE_NONE */
    double clip;           /* the gradients' largest global norm; 0 means 1; or SEGUE_NONE */
    double average_decay;  /* of a moving average of the weights, such as 0.999; 0 keeps none */
    /* In mixed precision, the loss scale doubles after this many steps without an overflow. 0 means
     * 2,000. */
    int64_t growth_steps;
    /* A checkpoint is resumed only with the same values above, parameters, shapes of inputs, seed
     * and precision, and the same notes here. So name what else decides the result, such as the
     * data, the number of heads and the rate of dropout. The list is copied. */
    const segue_note *settings;
} segue_trainer_params;

/* `params` may be NULL, for the defaults. */
SEGUE_API segue_status segue_trainer_create(segue_weights *weights,
                                            const segue_trainer_params *params,
                                            segue_trainer **trainer);

/* Call it before destroying its graphs and its weights. NULL is ignored. */
SEGUE_API void segue_trainer_destroy(segue_trainer *trainer);

/* Completes a graph over the trainer's weights, with `loss`, of one element, as its objective. From
 * then on only the trainer runs it. Several graphs, such as one for each length of batch, must
 * agree in precision, seed and loss scale. Add them all before the first step or load. */
SEGUE_API segue_status segue_trainer_add_graph(segue_trainer *trainer, segue_graph *graph,
                                               segue_value *loss);

/* Queues a step on what the graph's inputs hold. It changes only the parameters that are not frozen
 * and that the loss depends on. NULL means the first graph.
 *
 * In mixed precision, a step whose gradients overflow is skipped and halves the loss scale. Any
 * other loss or gradient that is not finite, or a bad value that a kernel meets, ends the training:
 * that step and all later ones change nothing, and the next wait reports SEGUE_BAD_VALUE. */
SEGUE_API segue_status segue_trainer_step(segue_trainer *trainer, segue_graph *graph);

typedef struct segue_training_progress {
    int64_t step, steps; /* how many were taken, which numbers the next one, and of how many */
    int64_t skipped;     /* of those taken */
    /* Of the latest step that was not skipped, or 0. The norm is from before clipping. */
    float loss, gradient_norm, learning_rate;
    float smooth_loss;   /* a moving average over about 20 steps */
    float loss_scale;    /* of the next step */
    double seconds_left; /* estimated by segue_trainer_run; negative if unknown */
} segue_training_progress;

/* Waits for the queued steps. If one has ended the training, the failure names it. */
SEGUE_API segue_status segue_trainer_progress(segue_trainer *trainer,
                                              segue_training_progress *progress);

/* The moving average, for graphs that evaluate it and for saving; or the trained weights
 * themselves, if none is kept. It belongs to the trainer, and follows each step. No graph can be
 * added after this call. */
SEGUE_API segue_status segue_trainer_average(segue_trainer *trainer, segue_weights **average);

/* Waits, then replaces the file atomically with a checkpoint, unless the training has failed. */
SEGUE_API segue_status segue_trainer_save(segue_trainer *trainer, const char *path);

/* Continues from a checkpoint. One that is damaged, newer than this library, or from another model
 * or other settings is refused with SEGUE_BAD_FILE, and nothing changes. */
SEGUE_API segue_status segue_trainer_load(segue_trainer *trainer, const char *path);

/* Writes the step's data to the input tensors. It may set `graph`, by default the first. A failure
 * ends the run with its status, and with `error`'s message or else the context's. */
typedef segue_status segue_training_fill(void *user, int64_t step, segue_graph **graph,
                                         segue_error *error);

typedef struct segue_training_loop {
    segue_training_fill *fill; /* NULL if the inputs stay as they are */
    /* Called before the first step, about five times a second, and after the last step. Returning
     * false stops the run. May be NULL. */
    bool (*report)(void *user, const segue_training_progress *progress);
    void *user;
    /* Stops once this many steps have been taken, such as to evaluate. 0 means all. */
    int64_t until;
    /* NULL for none. If the file exists, a trainer that has taken no step loads it first. It is
     * written now and then, and when the run stops or is complete. */
    const char *checkpoint;
    double checkpoint_seconds; /* 0 means 60 */
} segue_training_loop;

/* Takes the remaining steps and waits for them. A stop is SEGUE_OK, with `progress`, which may be
 * NULL, short of its steps; another call goes on from there. */
SEGUE_API segue_status segue_trainer_run(segue_trainer *trainer, const segue_training_loop *loop,
                                         segue_training_progress *progress);

#ifdef __cplusplus
}
#endif
#endif
